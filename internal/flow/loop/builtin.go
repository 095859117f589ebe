package loop

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/agent"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// callBuiltin gives a job to the built-in agent, as a child run. Its calls are
// its own to journal, so an interrupted lap goes on from the very turn.
func (l *loop) callBuiltin(call engine.Call, who spec.Agent, job Job) (work Work, used engine.Usage, err error) {
	world := program.World{
		Workspace: l.spec.Workspace, Project: l.spec.Dir, Reach: l.spec.Reach, Hidden: l.pinned.Hidden, Editable: l.spec.Editable,
		Models: config.Choices(l.spec.Spec, who), Facts: l.spec.Models, Catalog: l.spec.Catalog,
	}
	in := agent.Input{Task: job.Prompt, World: world, Pins: l.pinned.Pins, Impatient: job.Choice.HasNext}
	in.Replaceable = job.Choice.HasNext || job.Choice.OthersLimited
	grant := agent.Reader
	if !job.Review {
		in.Task = job.brief.task
		in.Evidence = job.brief.evidence
		in.Background = job.brief.background
		grant = slices.Concat(agent.All, l.spec.Catalog.Names())
		in.Leads = true
		in.Plans = slices.Contains(l.spec.Uses, program.UsePlan)
	}
	start, err := in.Start(grant, engine.Budget{engine.Time: {Max: l.spec.LapTime.Milliseconds()}, engine.Steps: l.spec.ChildBudget[engine.Steps]})
	if err != nil {
		return work, used, err
	}
	child := engine.Child(call.Name, start)
	child.Reserve, child.Headroom = call.Reserve, call.Headroom
	ended, err := engine.Do[engine.Ended](l.run, child)
	l.effects.Count += ended.Used[engine.Effects] // they are listed once the lap ends
	work, talks := builtinWork(ended)
	for _, t := range talks {
		l.talks = append(l.talks, AnsweredQuestion{t.Question, t.Answer})
	}
	return work, ended.Used, err
}

// builtinWork reads how the built-in agent's run ended as it would any agent's exit.
func builtinWork(ended engine.Ended) (Work, []agent.AnsweredQuestion) {
	var out agent.Output
	_ = json.Unmarshal(ended.Output, &out) // one that met a limit has none
	work := Work{Ending: Exited, Millis: ended.Used[engine.Time], Words: text.Tail(text.Printable(out.Words), wordsBytes), Fatal: out.Fatal}
	detail := text.Printable(ended.Detail)
	switch {
	case ended.Cause == "time":
		work.Ending = TimedOut
	case ended.State == engine.Exhausted:
		work.Ending = OutOfSteps
	case ended.Cause == engine.Impossible:
		work.GiveUp = detail
	case out.Unavailable:
		work.Ending, work.Exit, work.Errors = Unavailable, 1, detail
	case ended.State == engine.Failed:
		work.Exit, work.Errors = 1, detail
	}
	work.strikeKeys()
	return work, out.Talks
}

// WorkOf reads the receipt of an agent's or a reviewer's call.
func WorkOf(r engine.Record) (work Work, err error) {
	if r.Tool != engine.ToolChild {
		err = json.Unmarshal(r.Payload, &work)
		return work, err
	}
	var ended engine.Ended
	err = json.Unmarshal(r.Payload, &ended)
	work, _ = builtinWork(ended)
	return work, err
}

// discover lists the tools of lapwing.yaml for the built-in agent: all, or those that the spec uses.
func discover(ctx context.Context, host *flow.Host, s spec.Spec) (service.Catalog, error) {
	if !slices.ContainsFunc(s.Agent.WithSubstitutes(), func(who spec.Agent) bool { return who.Name == spec.Builtin }) {
		return service.Catalog{}, nil
	}
	catalog, err := program.Discover(ctx, host, s.Dir, s.Services, s.Uses)
	if err != nil || s.Uses == nil {
		return catalog, err
	}
	grant, err := program.World{Catalog: catalog}.Grant(s.Uses, nil)
	if err != nil {
		return catalog, fmt.Errorf("the spec %w", err)
	}
	return catalog.Only(grant), nil
}
