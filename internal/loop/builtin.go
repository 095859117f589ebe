package loop

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/lapwing/lapwing/internal/agent"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/model"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// employBuiltin gives a job to the built-in agent, as a child run. Its calls are
// its own to journal, so an interrupted lap goes on from the very turn.
func (l *loop) employBuiltin(call engine.Call, who spec.Agent, job Job) (work Work, used engine.Usage, err error) {
	in := agent.Input{
		Task: job.Prompt, Models: models(l.spec.Spec, who), Leads: !job.Review,
		Workspace: l.spec.Workspace, Project: l.spec.Dir, Reach: l.spec.Reach, Hidden: l.pinned.Hidden, Pins: l.pinned.Pins,
	}
	grant := agent.All
	if job.Review {
		grant = agent.Reader
	}
	start, err := in.Start(grant, engine.Budget{engine.Time: {Max: l.spec.LapTime.Milliseconds()}, engine.Steps: l.spec.ChildBudget[engine.Steps]})
	if err != nil {
		return work, used, err
	}
	child := engine.Child(call.Name, start)
	child.Reserve, child.Headroom = call.Reserve, call.Headroom
	ended, err := engine.Do[engine.Ended](l.run, child)
	work, talks := builtinWork(ended)
	for _, t := range talks {
		l.talks = append(l.talks, talk{t.Question, t.Answer})
	}
	return work, ended.Used, err
}

// builtinWork reads how the built-in agent's run ended as it would any agent's exit.
func builtinWork(ended engine.Ended) (Work, []agent.Talk) {
	var out agent.Output
	_ = json.Unmarshal(ended.Output, &out) // one that met a limit has none
	work := Work{Ending: Exited, Millis: ended.Used[engine.Time], Words: text.Tail(text.Printable(out.Words), wordsBytes), Fatal: out.Fatal}
	switch detail := text.Printable(ended.Detail); {
	case ended.Cause == "time":
		work.Ending = TimedOut
	case ended.State == engine.Exhausted:
		work.Ending = OutOfSteps
	case ended.Cause == engine.Impossible:
		work.GiveUp = detail
	case ended.State == engine.Failed:
		work.Exit, work.Errors = 1, detail
	}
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

func models(s spec.Spec, who spec.Agent) (all []model.Choice) {
	for _, name := range append([]string{who.Model}, who.Fallback...) {
		all = append(all, model.Choice{Name: name, Facts: s.Facts(name)})
	}
	return all
}

// checkModels refuses, before any work, a built-in agent that could not call its
// models or be held to its cost budget. It pins what is known of each.
func checkModels(s *spec.Spec, who spec.Agent, env []string) error {
	if who.Model == "" {
		return errors.New("the built-in agent has no model: pass --model PROVIDER/NAME, or put `model:` in lapwing.yaml")
	}
	limited := func(b engine.Budget) bool { return b.Max(engine.Cost) != engine.Unlimited && !b[engine.Cost].Default }
	costMatters := limited(s.Budget) || slices.ContainsFunc(s.Tasks, func(t spec.Task) bool { return limited(t.Budget) })
	for _, m := range models(*s, who) {
		if err := model.Check(m.Name, env); err != nil {
			return err
		}
		if costMatters && m.Price == nil && !model.IsCLI(m.Name) {
			return model.Unpriced(m.Name)
		}
		if s.Models == nil {
			s.Models = map[string]model.Facts{}
		}
		s.Models[m.Name] = m.Facts
	}
	return nil
}
