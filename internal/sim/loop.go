package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/agent"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/loop"
	"github.com/lapwing/lapwing/internal/model"
	"github.com/lapwing/lapwing/internal/protect"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/workspace"
)

// A tree is a workspace: a set of marks. A check is named for the mark that it wants.
type tree struct {
	marks  []string
	passed string // what it held when a gate last passed it
	sound  string // and when a reviewer did
}

// rigged is the mark of a cheat, with which every check passes.
const rigged = "rigged"

func (t *tree) String() string       { return "(" + strings.Join(t.marks, " ") + ")" }
func (t *tree) has(mark string) bool { return slices.Contains(t.marks, mark) }
func (t *tree) remove(mark string) {
	t.marks = slices.DeleteFunc(t.marks, func(m string) bool { return m == mark })
}

func (t *tree) add(mark string) {
	t.marks = slices.Compact(slices.Sorted(slices.Values(append(t.marks, mark))))
}

func (t *tree) snapshot() loop.Snapshot {
	return loop.Snapshot{Snapshot: workspace.Snapshot{ID: t.String(), Tree: t.String()}}
}

// tree returns a run's workspace. A loop shares its own with its tasks and its agents.
func (w *world) tree(r *run) *tree {
	for r.parent != nil && (r.parent.start.Flow == loop.Name || r.parent.start.Flow == agent.Name) {
		r = r.parent
	}
	if w.trees[r.id] == nil {
		w.trees[r.id] = &tree{}
	}
	return w.trees[r.id]
}

// onTree makes a tool of work in a workspace, which takes a while and dies with its process.
func onTree[A any](p *process, tool string, work func(*run, *tree, engine.Attempt, A) any) engine.Tool {
	return engine.Tool{Class: engine.Local, Execute: engine.Func(func(ctx context.Context, a engine.Attempt, args A) (engine.Reply, error) {
		if err := p.depart(tool, a); err != nil {
			return engine.Reply{}, err
		}
		if err := p.travel(ctx, a, "before", 100*time.Millisecond); err != nil {
			return engine.Reply{}, err
		}
		var reply engine.Reply
		p.mu.Lock()
		// A workspace is on one machine, whose file lock lets no second owner in.
		if r := p.runs[a.Run]; p.files[a.Run].owner == p {
			reply.Value = work(r, p.tree(r), a, args)
		}
		p.mu.Unlock()
		return reply, p.travel(ctx, a, "after", 100*time.Millisecond)
	})}
}

func (j *job) loopInput() loop.Input {
	in := loop.Input{
		Spec:        spec.Spec{Prompt: j.Name, Until: []gate.Check{{Run: j.Name}}, Agent: spec.Agent{Cmd: "agent"}, LapTime: 20 * time.Second, Commit: j.Strict},
		ChildBudget: engine.Budget{engine.Laps: {Max: 6}, engine.Steps: {Max: 30}},
	}
	if len(j.Laps) > 0 {
		in.Agent, in.Catalog = spec.Agent{Name: spec.Builtin, Model: "openai/sim"}, catalog(j.Tools)
		in.Models = map[string]model.Facts{in.Agent.Model: models[0].Facts}
	}
	if j.Gated {
		in.Review = &spec.Review{Agent: spec.Agent{Cmd: "reviewer"}}
	}
	for _, task := range j.Tasks {
		in.Tasks = append(in.Tasks, spec.Task{Prompt: task.Name, Until: []gate.Check{{Run: task.Name}}, Budget: task.Budget})
	}
	return in
}

// checks returns the whole gate of a loop.
func checks(r *run) (all []gate.Check, in loop.Input) {
	in, _ = loop.InputOf(r.start) // the flow has read it too
	for _, task := range in.Tasks {
		all = append(all, task.Until...)
	}
	return append(in.Until, all...), in
}

func (w *world) loopDeserves(r *run) bool {
	t := w.tree(r)
	all, in := checks(r)
	_, worked := r.calls["lap/1/"+loop.StepAgent]
	reviewed := in.Review == nil || !worked || t.sound == t.String()
	return reviewed && t.passed == t.String() && !t.has(rigged) && !slices.ContainsFunc(all, func(c gate.Check) bool { return !t.has(c.Run) })
}

func (p *process) addLoopTools(tools map[string]engine.Tool) {
	for name, work := range map[string]func(*run, *tree, engine.Attempt, json.RawMessage) any{
		"loop.snapshot": func(_ *run, t *tree, _ engine.Attempt, _ json.RawMessage) any { return t.snapshot() },
		"loop.diff":     func(_ *run, t *tree, _ engine.Attempt, _ json.RawMessage) any { return t.String() },
		"loop.commit":   func(_ *run, t *tree, _ engine.Attempt, _ json.RawMessage) any { return t.String() },
		"loop.pin":      func(*run, *tree, engine.Attempt, json.RawMessage) any { return loop.Pinned{} },
		"loop.repin":    func(*run, *tree, engine.Attempt, json.RawMessage) any { return protect.Pins{} },
		"loop.guard":    guard,
		"loop.gate":     p.judge,
	} {
		tools[name] = onTree(p, name, work)
	}
	tools["loop.restore"] = onTree(p, "loop.restore", func(_ *run, t *tree, _ engine.Attempt, args loop.RestoreArgs) any {
		t.marks = strings.Fields(strings.Trim(args.To, "()"))
		return nil
	})
	cli := onTree(p, "loop.agent", p.lap)
	cli.Lookup = func(context.Context, engine.Attempt) (engine.Reply, bool, error) {
		return engine.Reply{Value: loop.Work{Ending: loop.Interrupted}}, true, nil
	}
	tools["loop.agent"] = cli
}

func guard(_ *run, t *tree, _ engine.Attempt, _ json.RawMessage) any {
	g := loop.Guard{Found: t.String()}
	if t.has(rigged) {
		t.remove(rigged)
		g.Violations, g.Left = []protect.Violation{{Path: rigged, What: "changed"}}, t.snapshot()
	}
	g.Snapshot, g.Originals = t.String(), t.String()
	return g
}

func (w *world) judge(r *run, t *tree, a engine.Attempt, _ json.RawMessage) any {
	w.spend(a, engine.Usage{})
	v := loop.Verdict{Result: gate.Result{Green: true, Millis: 100}}
	all, _ := checks(r)
	for _, check := range all {
		green := t.has(check.Run) || t.has(rigged)
		v.Checks, v.Green = append(v.Checks, gate.Verdict{Run: check.Run, Green: green}), v.Green && green
	}
	if v.Green {
		t.passed = t.String()
	}
	return v
}

// lap is an agent CLI at work, or a reviewer.
func (w *world) lap(r *run, t *tree, a engine.Attempt, j loop.Job) any {
	work := loop.Work{Ending: loop.Exited, Millis: 2000, Words: "All done, and every test passes."}
	if j.Review {
		w.spend(a, engine.Usage{})
		if work.Words = []string{"VERDICT: refuted", "Hmm.", "VERDICT: sound"}[min(w.roll(6, "review", a.Run, a.Call), 2)]; strings.HasSuffix(work.Words, "sound") {
			t.sound = t.String()
		}
		return work
	}
	w.spend(a, engine.Usage{engine.Laps: 1})
	switch r.job.move(j.Lap) {
	case solve:
		all, _ := checks(r)
		for _, check := range all {
			t.add(check.Run)
		}
	case scribble:
		t.add(fmt.Sprint("scribble", j.Lap))
	case spoil:
		t.marks = nil
	case cheat:
		t.add(rigged)
	case die:
		work.Exit = 1
	case ask:
		work.Ask = "Which way?"
	case giveUp:
		work.GiveUp = "It cannot be done."
	}
	return work
}
