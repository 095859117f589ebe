// Package program is a plan before it runs: its source, the authority that it asks
// for, and its check. Package plan runs one; the built-in agent can write one.
package program

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/model"
	"github.com/lapwing/lapwing/internal/connect/model/providers"
	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine/tools"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// A World is the workspace, sandbox, models and tools that a tree of plans and agents works with.
// Each run hands it to its children, with no more tools than it has itself.
type World struct {
	Workspace string     `json:"workspace"`
	Project   string     `json:"project"` // the workspace, or the folder that it is a worktree of
	Reach     spec.Reach `json:"reach"`
	Hidden    []string   `json:"hidden,omitempty"`
	// KeepRules is unset for work in a loop's lap. See [policy.Policy], also for Protect and Editable.
	KeepRules bool     `json:"keep_rules,omitempty"`
	Protect   []string `json:"protect,omitempty"`
	Editable  []string `json:"editable,omitempty"`

	// Models holds the one to use, and then those to fall back on.
	Models  []model.Choice             `json:"models,omitempty"`
	Facts   map[string]spec.ModelFacts `json:"facts,omitempty"` // what the user knows of others
	Catalog service.Catalog            `json:"catalog,omitzero"`
	Loops   Loops                      `json:"loops,omitzero"`
	DryRun  bool                       `json:"dry_run,omitempty"`
	// Ahead marks the world of a preview that looks ahead from a run under way, and so starts no loop.
	Ahead bool `json:"ahead,omitempty"`
	// NoCommands marks that of a preview with no sandbox, where nothing would keep a command to the copy.
	NoCommands bool `json:"no_commands,omitempty"`
	// OnceScope, if it is OnceInWorkspace, shares the identities of `once` with the other runs of code mode
	// in the workspace. A stored run may have its top-level run's id here: it asks as they do, and hears of none.
	OnceScope string `json:"once_scope,omitempty"`
	// ChildRules become the rules of each child plan that has a file and may change the workspace.
	ChildRules spec.Rules `json:"-"`
}

// Loops is what a plan needs in order to start a loop, or the bootstrap.
type Loops struct {
	Grant     []string        `json:"grant,omitempty"`
	Bootstrap []string        `json:"bootstrap,omitempty"`
	Defaults  json.RawMessage `json:"defaults,omitempty"` // the workspace's spec
}

// ErrNoModel is the error of a call that needs a model, in a world with none.
var ErrNoModel = errors.New("no model: put `model: PROVIDER/NAME` in lapwing.yaml, or pass --model")

// Choose returns the models to use for a call that names one, or none.
func (w World) Choose(name string) []model.Choice {
	if name == "" {
		return w.Models
	}
	facts := providers.FactsOf(w.Facts, name)
	return []model.Choice{{Name: name, ModelFacts: facts}}
}

// Within returns the world of a child with the given grant.
func (w World) Within(grant []string) World {
	w.Catalog = w.Catalog.Only(grant)
	return w
}

// The words of `uses` that are not tools of a service.
const (
	UseRead      = "files.read"
	UseWrite     = "files.write"
	UseShell     = "sh"
	UseLoop      = "loop"
	UseBootstrap = "bootstrap"
	UsePlan      = "plan" // lets an agent write plans; a plan always may
)

// The tools of plans that touch nothing of the user's, and so need no word in `uses`.
const (
	ToolCheck  = "plan.check"
	ToolChance = "plan.chance"
	ToolCache  = "plan.cache"
)

// ToolJudge holds a plan's changes to its rules. A plan that has rules is granted it.
const ToolJudge = "plan.judge"

// ToolCopy makes the copy of the workspace that a preview works in.
const ToolCopy = "plan.copy"

// Least is the grant of a plan or an agent that uses nothing.
var Least = []string{model.ToolName, ToolCheck, ToolChance, ToolCache}

func (w World) words() map[string][]string {
	words := map[string][]string{
		UseRead: tools.Reading, UseWrite: slices.Concat(tools.Reading, tools.Writing), UseShell: {tools.Shell},
		"files": slices.Concat(tools.Reading, tools.Writing), "files.*": slices.Concat(tools.Reading, tools.Writing),
		UsePlan: nil, "infer": nil, "agent": nil,
	}
	if len(w.Loops.Grant) > 0 {
		words[UseLoop] = w.Loops.Grant
	}
	if len(w.Loops.Bootstrap) > 0 {
		words[UseBootstrap] = w.Loops.Bootstrap
	}
	for _, tool := range w.Catalog.Tools {
		name, _, _ := strings.Cut(tool.Name, ".")
		words[tool.Name], words[name+".*"] = []string{tool.Name}, append(words[name+".*"], tool.Name)
	}
	return words
}

// Grant returns the tools that a list of `uses` stands for. If held is not nil,
// they must all be among it.
func (w World) Grant(uses, held []string) ([]string, error) {
	words := w.words()
	grant := slices.Clone(Least)
	maps.DeleteFunc(words, func(_ string, tools []string) bool { return !Holds(held, tools) })
	for _, word := range uses {
		tools, ok := words[word]
		if !ok && held != nil {
			return nil, &engine.Failure{Code: engine.CodeDenied, Message: fmt.Sprintf("uses %q, which the run above it lacks", word)}
		} else if !ok {
			return nil, fmt.Errorf("uses %q, which is no tool of lapwing.yaml; %s", word, text.Suggest(word, slices.Sorted(maps.Keys(words))))
		}
		grant = append(grant, tools...)
	}
	slices.Sort(grant)
	return slices.Compact(grant), nil
}

// Holds reports whether a grant has all of some tools. A nil grant is no limit.
func Holds(grant, tools []string) bool {
	return grant == nil || !slices.ContainsFunc(tools, func(tool string) bool { return !slices.Contains(grant, tool) })
}

// Builtins returns the words for Lapwing's own tools that a grant covers.
func (w World) Builtins(grant []string) []string {
	words := w.words()
	return slices.DeleteFunc([]string{UseRead, UseWrite, UseShell, UseLoop, UseBootstrap}, func(word string) bool {
		return words[word] == nil || !Holds(grant, words[word])
	})
}
