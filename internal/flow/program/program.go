package program

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/spec"
)

// Flow is the name of the flow that runs a Program.
const Flow = "plan"

// Steps is a plan's default limit, since each of its calls is a step.
const Steps = 1_000_000

// Budget is that of a spec, with a plan's default on steps in place of a loop's.
func Budget(b engine.Budget) engine.Budget {
	b = maps.Clone(b)
	if b[engine.Steps].Default {
		b[engine.Steps] = engine.Limit{Max: Steps, Default: true}
	}
	return b
}

// MaxInput is the size of the largest input.
const MaxInput = 16 << 20

// A Program is a plan and its input, as a run is pinned to them.
type Program struct {
	World
	// Root is the folder from which the source's files are named. It is empty for
	// source that never was in a file.
	Root   string          `json:"root,omitempty"`
	Source script.Source   `json:"source"`
	Input  json.RawMessage `json:"input,omitempty"`
	// Held, after a repair, is the part of the run's grant that the plan now asks for.
	Held []string `json:"held,omitempty"`
	// Rules bind the plan and all beneath it, beside any that bind the runs above.
	Rules spec.Rules `json:"rules,omitzero"`
	// Jobs, if set, is how many of its loops may work at once, each in a worktree. Its workspace is then one too.
	Jobs int `json:"jobs,omitempty"`
	// Rehearse makes a dry run's output the account of what it would have done.
	Rehearse bool `json:"rehearse,omitempty"`
	// Preview has the plan previewed first, and its effects held to the list that a person then signs.
	Preview bool `json:"preview,omitempty"`
	// TwinInput, in a preview, is what a child plan's input would be if the made-up results in it were others.
	TwinInput json.RawMessage `json:"twin_input,omitempty"`
}

// OnceInWorkspace is a value of World.OnceScope that no run's id can be.
const OnceInWorkspace = "/"

// CodeTitle begins the title of each run that `lapwing mcp` starts.
const CodeTitle = "execute: "

// Start describes a run of p.
func (p Program) Start(grant []string, budget engine.Budget) (engine.Start, error) {
	p.World = p.Within(grant)
	if p.Rules.Empty() && p.Root != "" && ChangesFiles(grant) {
		p.Rules = p.ChildRules
	}
	if !p.Rules.Empty() {
		grant = append(slices.Clip(grant), ToolJudge)
	}
	input, err := json.Marshal(p)
	return engine.Start{Flow: Flow, Title: p.Source.Entry, Workspace: p.Workspace, Input: input, Grant: grant, Budget: budget, KeepsList: p.Preview}, err
}

var optionalInput = regexp.MustCompile(`export\s+default\s+(async\s*)?(function\s*\w*\s*)?\(\s*\w+\s*\?`)

// InputIsOptional reports whether a plan with no input is to get undefined, and not {}.
func (p Program) InputIsOptional() bool {
	return optionalInput.MatchString(p.Source.Files[p.Source.Entry])
}

// Uses returns the authority that a plan asks for, without running any of it.
func Uses(source script.Source) ([]string, error) {
	uses, _, err := script.Exports(source, "uses")
	return uses, err
}

// Grant returns the tools that the plan asks for, which must be among held if that is not nil.
func (p Program) Grant(held []string) ([]string, error) {
	uses, err := Uses(p.Source)
	if err != nil {
		return nil, err
	}
	grant, err := p.World.Grant(uses, held)
	if err != nil {
		source := p.Source.Files[p.Source.Entry]
		before, _, _ := strings.Cut(source, "const uses")
		err = fmt.Errorf("%s:%d: the plan %w", p.Source.Entry, 1+strings.Count(before, "\n"), err)
	}
	return grant, err
}

// The files that Lapwing adds to a plan's own.
const (
	mainFile  = "lapwing-main.ts"
	inputFile = "lapwing-input.ts"
)

// whole returns the plan's source with the file that starts it.
func (p Program) whole() script.Source {
	files := maps.Clone(p.Source.Files)
	files[mainFile] = fmt.Sprintf("import { start } from \"lapwing/runtime\";\nimport * as plan from %s;\nstart(plan);\n", p.entry())
	return script.Source{Entry: mainFile, Files: files}
}

func (p Program) entry() []byte {
	quoted, _ := json.Marshal("./" + p.Source.Entry) // a string always encodes
	return quoted
}

// Trace leaves Lapwing's own file out of a trace.
func Trace(trace string) string {
	lines := slices.DeleteFunc(strings.Split(trace, "\n"), func(line string) bool { return strings.Contains(line, mainFile) })
	return strings.Join(lines, "\n")
}
