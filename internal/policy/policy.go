// Package policy says what an agent may not change, in every kind of run.
//
// A [Policy] has two parts. Frozen files are listed, compared and put back by package
// protect: after each lap of a loop, and by a [Guard] around each command of any other run.
// Rules are the project's own code, which package rules runs on each call and on the work
// as a whole.
package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/hook/setup"
	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// A Policy is what one run keeps from its agents. The zero value freezes the files that
// configure Lapwing and agent CLIs, and has no rules.
type Policy struct {
	// Protect has globs for more files to freeze, and Editable for files not to freeze.
	Protect, Editable []string
	// Hidden lists files that agents and rules may not read either.
	Hidden []string
	Rules  spec.Rules
	// Project is the user's own folder, of which the workspace may be a worktree.
	Project string
	// InLap marks work that is part of a loop's lap. The loop puts frozen files back once the
	// lap is over, so that a person can approve a change. Only lapwing.yaml and servers' programs
	// cannot wait for that, since they are read while a lap is paused, or when it is resumed.
	InLap bool
	// Catalog has the outside tools whose results the rules may remember.
	Catalog service.Catalog
	// DryRun keeps rules from reading outside tools.
	DryRun bool
}

// Scope returns what is frozen around each command. env is the user's environment.
func (p Policy) Scope(env []string) protect.Scope {
	if p.InLap {
		return protect.Scope{Editable: p.Editable, ConfigFileOnly: true}
	}
	return protect.Scope{Protect: p.Protect, Editable: p.Editable, Dotenv: setup.ReadsDotenv(p.Project, env)}
}

// ForGate returns what a loop freezes: all of Scope, its spec, and what the commands of its gate and its rules depend on.
func (p Policy) ForGate(commands []string, specFile string, env []string) protect.Config {
	scope := p.Scope(env)
	return protect.Config{Gates: slices.Concat(commands, rules.Commands(p.Rules)), Spec: specFile, Protect: scope.Protect, Editable: scope.Editable, Dotenv: scope.Dotenv}
}

// ReliedOn returns the globs that freeze the files from which the next run's rules will come: the lists
// that rules trust, whether or not they exist yet, and the policies that were compiled in the workspace dir.
func ReliedOn(dir string, set spec.Rules) (globs []string) {
	for _, file := range slices.Concat(rules.TrustedFiles(set), rules.Policies(dir)) {
		if filepath.IsLocal(file) {
			globs = append(globs, text.EscapeGlob(file))
		}
	}
	slices.Sort(globs)
	return slices.Compact(globs)
}

// ServerPrograms returns the globs for the frozen code in Project that the run's own servers, and those of its rules, load.
func (p Policy) ServerPrograms() []string {
	var commands [][]string
	for _, services := range []map[string]spec.Service{p.Catalog.Services, p.Rules.Services} {
		for _, c := range services {
			commands = append(commands, c.Command)
		}
	}
	scope := protect.Scope{Editable: p.Editable}
	return slices.DeleteFunc(protect.ServerGlobs(p.Project, commands, p.Editable), scope.IsEditable)
}

// ScriptGlobs returns the globs that freeze what some shell commands run in the workspace dir,
// as it is now. home is Lapwing's state folder.
func ScriptGlobs(ctx context.Context, home, dir string, commands []string) ([]string, error) {
	if len(commands) == 0 {
		return nil, nil
	}
	ws, err := workspace.Open(home, dir)
	if err != nil {
		return nil, err
	}
	snapshot, err := ws.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return protect.ScriptGlobs(ws, snapshot.ID, commands)
}

// Checker returns the checker of the policy's rules, which the caller closes.
func (p Policy) Checker(env *machine.Environment) *rules.Checker {
	checker := rules.NewChecker(p.Rules, env)
	checker.Hidden = p.Hidden
	checker.Project = p.Project
	checker.DryRun = p.DryRun
	if !p.DryRun { // a mock need have only the fields that its plan reads
		checker.Catalog = p.Catalog
	}
	return checker
}

// Configures reports whether a glob names a file or a folder that configures Lapwing or an
// agent, and that Editable has not unfrozen.
func (p Policy) Configures(glob string) bool {
	scope := protect.Scope{Editable: p.Editable}
	return scope.Freezes(glob) || scope.Freezes(glob+"/*")
}

// PathsRule returns the source of a rule that lets work change only the files that some globs
// match. Whatever they match, it may not change frozen files, or those that a rule trusts.
// The rule also binds a loop that the work starts with an `editable` of its own.
func (p Policy) PathsRule(globs []string) string {
	allowed := rooted(globs)
	sentence := "This task changes no file."
	if len(globs) > 0 {
		sentence = "This task changes only " + strings.Join(globs, ", ") + "."
	}
	trusted := rooted(rules.TrustedFiles(p.Rules))
	return fmt.Sprintf(`import { forbidPaths, onlyPaths, rule } from "lapwing";
const check = [onlyPaths(%s), forbidPaths(%s, { except: %s }), forbidPaths(%s)];
export default rule({ sentence: %s, source: "harness:1", check, allow: [] });
`, toJSON(allowed), toJSON(protect.AlwaysFrozen()), toJSON(rooted(p.Editable)), toJSON(trusted), toJSON(sentence))
}

// rooted turns globs from the workspace's top into those of a rule, which otherwise match at any depth.
func rooted(globs []string) []string {
	all := []string{}
	for _, glob := range globs {
		if glob == "." {
			glob = "**"
		}
		all = append(all, "/"+glob)
	}
	return all
}

func toJSON(v any) []byte {
	encoded, _ := json.Marshal(v) // strings always encode
	return encoded
}
