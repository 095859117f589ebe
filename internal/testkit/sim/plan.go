package sim

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/sjson"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/do"
	"github.com/lapwing/lapwing/internal/flow/plan"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/machine/script"
)

//go:embed plan.ts
var planText string

var planSource = script.Source{Entry: "plan.ts", Files: map[string]string{"plan.ts": planText}}

const toolPrepareLoop = "plan.loop"

func (j *job) isPlan() bool { return j.Flow == program.Flow || j.Flow == do.Name }

// varyPlan adds what only plans do to a top-level job, and to the plans beneath it.
func (g generator) varyPlan(top *job) {
	top.Preview = top.Flow == program.Flow && g.oneIn(2)
	for _, j := range top.all() {
		if !j.isPlan() {
			continue
		}
		j.Strict = j.Strict || j.Flow != do.Name && g.oneIn(4) // a plan that fails in its preview only goes back to its author
		for i := range j.Steps {
			s := &j.Steps[i]
			if slices.Contains(effects, s.Tool) {
				s.Reads, s.FallsBack = g.oneIn(3), !s.Twice && g.oneIn(3)
				s.Echoes = (top.Preview || top.Flow == do.Name) && !s.Reads && !s.Twice && g.oneIn(4)
			}
		}
	}
}

// repeatInChildren has child plans come to effects that may have been made already.
func (g generator) repeatInChildren(top *job) {
	for _, j := range top.all() {
		for i := range j.Steps {
			s := &j.Steps[i]
			s.Shared = s.Twice && !s.Reads && j.Width < wide && g.oneIn(2)
			s.Retried = s.Child != nil && g.oneIn(2)
		}
	}
}

func (j *job) program() program.Program {
	return program.Program{World: j.world(), Source: planSource, Input: encode(j.planInput()), Preview: j.Preview}
}

// mend is a person's repair. A third of plans are reworded by it, so that their effects have other arguments.
func (w *world) mend(s engine.Start) (json.RawMessage, error) {
	if s.Flow != program.Flow || w.roll(3, "reword", w.visits) > 0 {
		return s.Input, nil
	}
	return sjson.SetBytes(slices.Clone(s.Input), "input.wording", fmt.Sprint(w.visits))
}

// verifies says whether a plan's verify is to pass.
func (j *job) verifies() bool { return !j.Gated || len(j.Moves) < 2 }

// planInput is the job as plan.ts takes it.
func (j *job) planInput() any {
	type object = map[string]any
	var steps []object
	for _, s := range j.Steps {
		step := object{"name": s.Name, "tool": s.Tool, "millis": s.Span.Milliseconds(), "twice": s.Twice, "reads": s.Reads, "echoes": s.Echoes, "fallsBack": s.FallsBack}
		step["shared"], step["retried"] = s.Shared, s.Retried
		if child := s.Child; child != nil {
			budget := object{}
			for d, limit := range child.Budget {
				switch d {
				case engine.Time:
					budget[d.String()] = fmt.Sprint(1+limit.Max/1000, "s")
				case engine.Cost:
					budget[d.String()] = float64(limit.Max) / engine.Dollar
				default:
					budget[d.String()] = limit.Max
				}
			}
			step["tool"], step["budget"], step["uses"] = child.Flow, budget, append([]string{program.UseLoop}, child.Tools...)
			step["input"] = child.planInput()
		}
		steps = append(steps, step)
	}
	return object{"name": j.Name, "steps": steps, "width": j.Width, "strict": j.Strict, "verifies": j.verifies()}
}

func (p *process) addPlanTools(tools map[string]engine.Tool) {
	// The source of a child plan is only the list of what it uses. No type checker runs.
	tools[program.ToolCheck] = engine.Tool{Class: engine.Read, Execute: engine.Func(func(ctx context.Context, a engine.Attempt, d program.Draft) (engine.Reply, error) {
		var uses []string
		_ = json.Unmarshal([]byte(d.Source), &uses) // plan.ts wrote it
		if err := p.travel(ctx, a, "check", 100*time.Millisecond); err != nil {
			return engine.Reply{}, err
		}
		grant, err := (&job{Tools: shopTools}).world().Grant(uses, d.Held)
		return engine.Reply{Value: program.Checked{Source: planSource, Grant: grant}}, err
	})}
	tools[program.ToolCopy] = onTree(p, program.ToolCopy, func(*run, *tree, engine.Attempt, string) any { return plan.Copy{} })
	tools[toolPrepareLoop] = onTree(p, toolPrepareLoop, func(_ *run, _ *tree, _ engine.Attempt, options struct{ Prompt string }) any {
		start := p.named(options.Prompt).start()
		return plan.Prepared{Start: start, Input: start.Input}
	})
}
