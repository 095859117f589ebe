package sim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/model"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/agent"
	"github.com/lapwing/lapwing/internal/flow/do"
	"github.com/lapwing/lapwing/internal/flow/graph"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/flow/plan"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/spec"
)

// flows returns the real flows, with simulated tools in place of the machine's.
func (p *process) flows() map[string]engine.Flow {
	tools := map[string]engine.Tool{}
	for _, name := range shopTools {
		tools[name] = p.shopTool(name)
	}
	p.addLoopTools(tools)
	p.addQueueTools(tools)
	p.addAgentTools(tools)
	p.addPlanTools(tools)
	p.addDoTools(tools)

	flows := map[string]engine.Flow{
		callsFlow: {Run: p.calls}, graphFlow: graph.Graph{Step: p.graphStep}.Flow(nil),
		loop.Name: loop.Flow(nil), agent.Name: agent.Flow(nil), program.Flow: plan.Flow(nil), do.Name: do.Flow(nil),
	}
	for name, flow := range flows {
		flow.Tools = func(run string, _ engine.Start) (engine.Toolbox, error) {
			if run != root {
				return engine.Toolbox{Tools: tools}, nil
			}
			return engine.Toolbox{Tools: tools, Rule: p.rule}, nil
		}
		flows[name] = flow
	}
	return flows
}

var (
	models   = []model.Choice{{Name: "sim/model", ModelFacts: spec.ModelFacts{Context: 100_000, MaxOutput: 1000}}}
	builtins = slices.Concat(loop.Grant, loop.TaskGrant, []string{toolPrepareLoop, program.ToolCopy})
)

func (j *job) world() program.World {
	return program.World{Models: models, Catalog: catalog(j.Tools), Loops: program.Loops{Grant: builtins}}
}

func encode(v any) json.RawMessage {
	encoded, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return encoded
}

// start describes a run of the job.
func (j *job) start() engine.Start {
	s := engine.Start{Flow: j.Flow, Title: j.Name, Budget: j.Budget, Grant: slices.Concat(builtins, j.Tools), Deputy: j.Deputy}
	switch j.Flow {
	case callsFlow:
		s.Input = encode(j.Name)
	case agent.Name:
		s.Input = encode(agent.Input{Task: j.Name, World: j.world(), Leads: true})
	case loop.Name:
		s.Input = encode(j.loopInput())
	case program.Flow:
		s.Input, s.KeepsList = encode(j.program()), j.Preview
	case do.Name:
		s.Input = encode(do.Input{Task: program.Task{Text: j.Name, World: j.world()}})
		s.Grant = append(s.Grant, doTools...)
	case graphFlow:
		in := graph.Input{Checkpoint: graph.Checkpoint{Next: j.Steps[0].Name}, Children: map[string]graph.Child{}}
		for _, step := range j.Steps {
			if step.Child != nil {
				child := step.Child.start()
				in.Children[graph.ChildKey(loop.Name, step.Name)] = graph.Child{Start: child, Input: child.Input}
			}
		}
		s.Input = encode(in)
	}
	return s
}

func (s Scenario) named(name string) *job {
	all := s.job.all()
	return all[slices.IndexFunc(all, func(j *job) bool { return j.Name == name })]
}

// place returns the job that has a step, and the step's index.
func (s Scenario) place(name string) (*job, int) {
	for _, j := range s.job.all() {
		if i := slices.IndexFunc(j.Steps, func(s step) bool { return s.Name == name }); i >= 0 {
			return j, i
		}
	}
	panic("no step " + name)
}

func (s Scenario) step(name string) step {
	j, i := s.place(name)
	return j.Steps[i]
}

// jobOf says what a run that has just begun is doing.
func (w *world) jobOf(r *run) *job {
	switch {
	case r.start.Flow == program.Flow:
		var p struct{ Input struct{ Name string } }
		_ = json.Unmarshal(r.start.Input, &p) // named fails without it
		return w.named(p.Input.Name)
	case r.start.Flow == agent.Name && r.parent != nil && r.parent.start.Flow == do.Name:
		return &job{Flow: agent.Name, Width: 1}
	case r.start.Flow == agent.Name && r.parent != nil && r.parent.start.Flow == loop.Name:
		if lap, _, _ := loop.Step(r.call); lap <= len(r.parent.job.Laps) {
			return r.parent.job.Laps[lap-1]
		}
		return &job{Flow: agent.Name, Goal: r.parent.job.Name, Width: 1, Gated: true}
	}
	return w.named(strings.TrimSpace(r.start.Title))
}

// deserves reports whether a run has earned the success that it is claiming.
func (w *world) deserves(r *run, cause engine.Cause) bool {
	if r.start.Preview { // it assumes what people say, and nothing rests on its success
		return true
	}
	switch r.start.Flow {
	case loop.Name:
		return w.loopDeserves(r, cause)
	case agent.Name:
		return w.agentDeserves(r)
	case program.Flow:
		if !r.job.verifies() {
			return false
		}
	}
	// The others have no gate, but must leave no call half made.
	for _, c := range r.calls {
		if c.tool != "" && c.latest != engine.KindReceipt {
			return false
		}
	}
	return true
}

// mayFail reports whether a job has any honest way to fail.
func (j *job) mayFail() bool {
	switch j.Flow {
	case callsFlow, graphFlow:
		return j.Strict || slices.ContainsFunc(j.Steps, func(s step) bool { return s.Child != nil && s.Child.Deputy })
	case program.Flow:
		return j.Strict || j.Gated || j.Preview
	}
	return true
}

// calls is a flow that makes a job's steps as they are. Its output is the results
// in the order that they came, so a replay that saw another order would differ.
func (s Scenario) calls(r *engine.Run) (engine.Outcome, error) {
	var name string
	if err := r.Input(&name); err != nil {
		return engine.Outcome{}, err
	}
	j := s.named(name)
	var results []string
	for started := 0; len(results) < len(j.Steps); {
		for ; started < min(len(results)+j.Width, len(j.Steps)); started++ {
			r.Start(j.Steps[started].call())
		}
		done, err := r.Next()
		if err != nil {
			return engine.Outcome{}, err
		}
		var value json.RawMessage
		if err = done.Result(&value); err != nil && j.Strict {
			return engine.Outcome{}, err
		}
		results = append(results, fmt.Sprintf("%s %s %v", done.Name, value, err))
	}
	return engine.Outcome{State: engine.Succeeded, Cause: engine.Completed, Output: encode(results)}, nil
}

func (s step) call() engine.Call {
	switch s.Tool {
	case "wait":
		return engine.Wait(s.Name, s.Span)
	case "sleep":
		return engine.Sleep(s.Name, s.Span)
	case "ask":
		return engine.Ask(s.Name, engine.Question, "well?")
	case "note":
		return engine.Note(s.Name, s.Name)
	case "child":
		return engine.Child(s.Name, s.Child.start())
	}
	reserve := engine.Usage{engine.Tokens: s.Reserve, engine.Cost: s.Reserve}
	if s.Lap {
		reserve[engine.Laps] = 1
	}
	return engine.Call{Name: s.Name, Tool: s.Tool, Args: order{Step: s.Name}, Reserve: reserve}
}

// graphStep is a user's code in a graph. Each node makes some of a job's steps, and is named for the first.
func (s Scenario) graphStep(v *graph.Visit, at graph.Checkpoint) (graph.Checkpoint, error) {
	j, first := s.place(at.Next)
	var results []string
	_ = json.Unmarshal(at.State, &results) // the first node has none
	next := min(first+j.Width, len(j.Steps))
	for _, step := range j.Steps[first:next] {
		var err error
		switch step.Tool {
		case "note":
		case "wait", "sleep":
			err = v.Sleep(step.Span)
		case "ask":
			_, err = v.Ask(engine.Question, step.Name)
		case "child":
			_, err = v.Loop(step.Name, "")
		default:
			_, err = v.Tool(step.Tool, encode(order{Step: step.Name}), classes[step.Tool].Irreversible())
		}
		if err != nil && j.Strict {
			return at, err
		}
		results = append(results, fmt.Sprint(step.Name, err))
	}
	at = (graph.Checkpoint{Next: graph.End, State: encode(results)})
	if next < len(j.Steps) {
		at.Next = j.Steps[next].Name
	}
	return at, nil
}
