// Package graph is the flow behind the public Go package, with its types taken
// off. The state is journaled after each step, so a resume plays no finished step
// again: only the one that was under way, against the receipts of its calls.
package graph

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/model"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// flowPrefix and a graph's name make the name of its flow.
const flowPrefix = "graph/"

// End is where the edge that ends a run leads.
const End = "end"

// FlowOf returns the name in the journal of a graph's flow.
func FlowOf(name string) string { return flowPrefix + name }

// NameOf is the inverse of FlowOf.
func NameOf(flow string) (name string, ok bool) { return strings.CutPrefix(flow, flowPrefix) }

// A Checkpoint is where a run stands between two steps.
type Checkpoint struct {
	Next string `json:"next"`
	// State is left out of the journal after a step that did not change it.
	State json.RawMessage `json:"state,omitempty"`
}

// An Input is what a graph is pinned to when it starts.
type Input struct {
	Checkpoint
	// World is set if the graph calls a model or starts child runs.
	World    *program.World            `json:"world,omitempty"`
	Models   map[string][]model.Choice `json:"models,omitempty"`
	Children map[string]Child          `json:"children,omitempty"`
	// Rules judge the children's calls to outside tools, so that a total holds for them all together.
	Rules spec.Rules `json:"rules,omitzero"`
}

// A Child is a loop or a plan that a graph may start.
type Child struct {
	Start engine.Start    `json:"start"`
	Input json.RawMessage `json:"input"`
}

// A Graph is a user's code.
type Graph struct {
	Version int
	Tools   map[string]engine.Tool
	// Step does the step that at leads to, on a goroutine of its own.
	Step func(v *Visit, at Checkpoint) (Checkpoint, error)
}

// Flow returns the graph, with its calls carried out on host.
func (g Graph) Flow(host *flow.Host) engine.Flow {
	return engine.Flow{Version: g.Version, Run: g.play, Tools: func(run string, start engine.Start) (engine.Toolbox, error) {
		var in Input
		if err := json.Unmarshal(start.Input, &in); err != nil || in.World == nil {
			return engine.Toolbox{Tools: g.Tools}, err
		}
		world, _ := in.World.At(host, start.Grant, "")
		needs := world.Needs(nil)
		needs.Policy.Rules = in.Rules
		needs.Policy.Catalog.Tools = in.childTools()
		if program.ChangesFiles(start.Grant) {
			needs.Claim = flow.Own // on behalf of its children
		}
		toolbox := world.Toolbox(host, host.NewEnvironment(run, needs), "")
		toolbox.Rule = forOutsideCalls(run, toolbox.Rule)
		maps.Copy(toolbox.Tools, g.Tools)
		toolbox.Tools[ToolCheck] = in.checker(host.Cache)
		return toolbox, nil
	}}
}

// A step's calls are named step/3/compute/OP/DIGEST-N. Its checkpoint is step/3/compute.
const (
	stepPrefix  = "step/"
	beginSuffix = "/begin"
)

func (g Graph) play(r *engine.Run) (engine.Outcome, error) {
	var in Input
	if err := r.Input(&in); err != nil {
		return engine.Outcome{}, err
	}
	at, n := in.Checkpoint, 0
	for at.Next != End {
		n++
		name := fmt.Sprintf("%s%d/%s", stepPrefix, n, at.Next)
		var after Checkpoint
		if !r.Finished(name) {
			var err error
			if after, err = g.step(r, &in, name, at); err != nil {
				return engine.Outcome{}, fmt.Errorf("step %s: %w", at.Next, err)
			}
			if bytes.Equal(after.State, at.State) {
				after.State = nil
			}
		}
		after, err := engine.Do[Checkpoint](r, engine.Note(name, after))
		if err != nil {
			return engine.Outcome{}, err
		}
		at.advance(after)
	}
	return engine.Outcome{State: engine.Succeeded, Cause: engine.Completed, Detail: "the graph ended after " + text.Count(n, "step"), Output: at.State}, nil
}

func (at *Checkpoint) advance(to Checkpoint) {
	at.Next = to.Next
	if to.State != nil {
		at.State = to.State
	}
}

// step pays for a step, once however often it is begun, and then serves it.
func (g Graph) step(r *engine.Run, in *Input, name string, at Checkpoint) (Checkpoint, error) {
	begin := engine.Note(name+beginSuffix, nil)
	begin.Free = false
	v := newVisit(r, in, name+"/", r.Finished(begin.Name))
	defer v.cancel()
	if _, err := engine.Do[any](r, begin); err != nil {
		return Checkpoint{}, err
	}
	return v.serve(func() (Checkpoint, error) { return g.Step(v, at) })
}
