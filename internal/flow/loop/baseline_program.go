package loop

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/policy/protect"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// A gate whose program is missing may be honest work: the task may be to write that program, or the agent
// may install it among the project's dependencies. This file tells those cases from the rest.

var (
	// programNotFound matches how shells, env, timeout and make say so. A shell's last words are
	// also those for a script that it was to read, so they count only for an absolute path.
	programNotFound = lazy.Regexp(`(?m)([\w./+-]+): (?:[Cc]ommand )?not found$` +
		`|(?:\benv:|\bmake(?:\[\d+\])?:|failed to run command) ['‘]?([\w./+-]+)['’]?: No such file` +
		`|: (/[\w./+-]+): No such file`)
	// extendsPath matches what has a script find programs in the project.
	extendsPath = lazy.Regexp(`\b(PATH|activate|npm|npx|yarn|pnpm|bunx?|uvx?|poetry|pipenv|pdm|hatch|conda|pixi|tox|nox|bundle|composer|direnv|mise)\b`)
	// pythonManifest matches the files that say what belongs in a virtual environment.
	pythonManifest = lazy.Regexp(`(^|/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|tox\.ini)$|requirements.*\.(txt|in)$`)
)

// toolchains are programs that come with the machine, and not with a project's dependencies.
var toolchains = strings.Fields("go cargo rustc node npm npx java javac mvn gradle dotnet swift ruby bundle php composer make gcc g++ clang cc docker git bash")

// missingProgram says so if a check of the baseline is red for want of a program that no agent can be expected to supply.
func (g *gateRun) missingProgram(box *machine.Sandbox, check gate.Verdict) []string {
	said := programNotFound().FindAllStringSubmatch(check.Digest, -1)
	couldNotStart := check.Exit == exitNotFound || strings.Contains(check.Digest, "] Error 127") // make has exit codes of its own
	if check.Green || !couldNotStart || len(said) == 0 {
		return nil
	}
	program := cmp.Or(said[len(said)-1][1:]...)
	frozen := g.frozenCommands(check)
	switch {
	case !mentions(frozen, filepath.Base(program)): // the agent can change what calls it
		return nil
	case strings.Contains(program, "/"):
		if _, err := os.Stat(program); err == nil || g.MayWrite(program) {
			return nil
		}
		return []string{fmt.Sprintf("%s is not on this machine; is the gate mistyped? Otherwise install it", text.ShellWord(program))}
	case !slices.Contains(toolchains, program) && g.maySupply(program, frozen, box.Env):
		return nil
	}
	return []string{fmt.Sprintf("%s is not on PATH; is the gate mistyped? Otherwise install it, or activate the environment that has it", text.ShellWord(program))}
}

// frozenCommands returns a check's command, and the text of the gate's scripts that the agent may not change.
func (g *gateRun) frozenCommands(check gate.Verdict) string {
	pins := g.args.Protection.Pins
	scripts := slices.Clone(pins.Scripts)
	if len(pins.Tasks) > 0 {
		scripts = append(scripts, "package.json")
	}
	return check.Run + "\n" + g.readAll(slices.DeleteFunc(scripts, pins.IsEditable))
}

// maySupply reports whether the agent could put a program where the commands would find it, and has reason to.
func (g *gateRun) maySupply(program, commands string, env []string) bool {
	if slices.ContainsFunc(extendsPath().FindAllString(commands, -1), func(word string) bool { return word != program }) {
		return true
	}
	for _, folder := range filepath.SplitList(text.Getenv(env, "PATH")) {
		if !g.MayWrite(folder) {
			continue
		}
		// An active virtual environment is on PATH for any gate, so it would excuse every slip of the keys.
		if _, err := os.Stat(filepath.Join(folder, "..", "pyvenv.cfg")); err != nil || g.isKnown(program) {
			return true
		}
	}
	return false
}

// isKnown reports whether a program is a usual runner or linter, or one that a task or the project's dependencies name.
func (g *gateRun) isKnown(program string) bool {
	purpose, err := protect.PurposeOf(g.Workspace, g.args.Tree, program)
	if err != nil || purpose != protect.RunsCode {
		return true
	}
	files, err := g.Workspace.Files(g.args.Tree)
	if err != nil {
		return true
	}
	var manifests []string
	for _, f := range files {
		if !f.Ignored && pythonManifest().MatchString(f.Path) {
			manifests = append(manifests, f.Path)
		}
	}
	texts := []string{g.spec.Prompt, g.readAll(manifests)}
	for _, task := range g.spec.Tasks {
		texts = append(texts, task.Prompt)
	}
	return mentions(strings.Join(texts, "\n"), program)
}

// readAll joins the text of some files of the tree. One that cannot be read has none.
func (g *gateRun) readAll(paths []string) string {
	var all strings.Builder
	for _, path := range paths {
		data, _ := g.Workspace.ReadFile(g.args.Tree, path)
		all.Write(data)
		all.WriteByte('\n')
	}
	return all.String()
}

func mentions(text, word string) bool {
	return regexp.MustCompile(`(?i)(^|\W)` + regexp.QuoteMeta(word) + `(\W|$)`).MatchString(text)
}
