package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/program"
)

// A plan is previewed by a child run of the same program, in which the engine holds every effect.
// The engine then holds the plan itself to the list that a person signs. This file has the plan's
// part: it starts the previews, and gathers the effects that turn out not to be on the list.

// previewCalls begins the names of those calls.
const previewCalls = "preview"

// ErrNoCopy says that a plan that changes files cannot be previewed, since its run was not granted the means.
var ErrNoCopy = errors.New("the run may not copy its workspace")

// PreviewStart describes a preview of p, for r's call of that name. It has a copy of the workspace made if p needs one.
func PreviewStart(r *engine.Run, name string, p program.Program, grant []string, budget engine.Budget) (engine.Start, error) {
	p.Preview, p.Jobs, p.Held = false, 0, nil
	if program.ChangesFiles(grant) {
		if !slices.Contains(r.Granted(), program.ToolCopy) {
			return engine.Start{}, ErrNoCopy
		}
		made, err := engine.Do[Copy](r, engine.Call{Name: name + "/copy", Tool: program.ToolCopy, Args: name, Free: true})
		if err != nil {
			return engine.Start{}, err
		}
		if p, err = made.move(p); err != nil {
			return engine.Start{}, err
		}
	}
	start, err := p.Start(grant, budget)
	start.Title = "preview of " + start.Title
	start.Preview, start.LooksAhead = true, p.Ahead
	return start, err
}

func (p *plan) preview(name string, ahead bool) (engine.Ended, error) {
	previewed := p.Program
	previewed.Ahead = ahead
	start, err := PreviewStart(p.run, name, previewed, p.held(), engine.Budget{engine.Steps: {Max: program.Steps, Default: true}})
	if err != nil {
		return engine.Ended{}, err
	}
	return engine.Do[engine.Ended](p.run, engine.Child(name, start))
}

// previewFirst returns once a person has signed the list of a plan that asks for a preview.
// If the preview comes to nothing or is rejected, the run fails, and a repair previews it again.
func (p *plan) previewFirst() error {
	for n := 1; p.Preview; n++ {
		name := fmt.Sprint(previewCalls, "/", n)
		ended, err := p.preview(name, false)
		if err != nil {
			return err
		}
		failure := engine.Outcome{Cause: engine.Error, Detail: "its preview failed before any effect: " + ended.Detail}
		if ended.Cause == engine.Denied {
			failure.Cause = engine.Denied
		}
		if ended.State == engine.Succeeded || len(ended.List.Effects) > 0 {
			request := fmt.Sprintf("run %s? Only the effects on this list will be made, each at most once.", p.Source.Entry)
			_, err := engine.Do[string](p.run, engine.Sign(name+"/sign", request, *ended.List))
			if engine.FailureCode(err) != engine.CodeDenied {
				return err
			}
			failure = engine.Outcome{Cause: engine.Denied, Detail: "its list of effects was " + err.Error()}
		}
		if err := p.run.Fail(name, failure); err != nil {
			return err
		}
	}
	return nil
}

// heldTools lists, in a preview, the tools whose mocks the program is to use. Elsewhere it is nil.
func (p *plan) heldTools() []string {
	if !p.run.Previewing() {
		return nil
	}
	return append([]string{}, p.Catalog.Irreversible()...)
}

// namesItems reports whether the program is to say which item of a map each call is for.
func (p *plan) namesItems() bool {
	listed, _ := p.run.Listed()
	return listed || p.run.Previewing()
}

// item returns the request's engine.Call.Item.
func (q request) item() string {
	if q.Item == "" {
		return ""
	}
	return flow.MapItem + digest([]byte(q.Item))
}

// childItem is item for a child run. Outside a map, children are told apart by what they are asked.
func (p *plan) childItem(q request) string {
	if q.Item == "" && p.namesItems() {
		return digest(q.Args)
	}
	return q.item()
}

// strikeAdvice says how to go on from a failure that a strike has brought about, or may have.
func (p *plan) strikeAdvice(t thrown) string {
	_, keeps := p.run.Listed()
	switch {
	case p.Root == "": // its source is in no file, so nobody can change it
	case t.Code == engine.CodeStruck && keeps:
		return "\nA repair alone would fail here again. Change the plan to catch the CallError whose code is \"struck\", " +
			"or to make the call in a `map`, which passes over such an item. Then repair the run."
	case t.Code == "" && p.metStrike:
		return "\nAn item that was struck out leaves a hole in the results of `map`, which reads as undefined. " +
			"If the plan has read one, change it to use `filter`, `forEach` or `map` there. Then repair the run."
	}
	return ""
}

// passOver answers a request that a preview does not carry out.
func (p *plan) passOver(q request, name string, madeUp any) error {
	p.slept = p.slept || q.Op == "sleep"
	p.call(engine.Call{Name: name, Tool: engine.ToolNote, Args: q.Args, StandIn: standIn(q, madeUp)}, p.forward(q))
	return nil
}

// A listWatch is how a plan under a signed list hears that all its calls wait for entries.
type listWatch struct {
	call  *engine.Pending // while it is outstanding
	count int
	asked bool // the program has been told, and has yet to answer
	due   bool // it has nothing more to begin, so a person must be asked
}

func (p *plan) watchName(step string) string {
	return fmt.Sprint(previewCalls, "/", step, "-", p.repeats.repair, "-", p.watch.count)
}

// watchUnlisted starts the watch, if the plan needs one and has none.
func (p *plan) watchUnlisted() {
	w := &p.watch
	if listed, _ := p.run.Listed(); !listed || w.call != nil || w.asked || w.due {
		return
	}
	w.count++
	w.call = p.call(engine.WhenUnlisted(p.watchName("watch")), func(*engine.Pending) {
		w.call, w.asked = nil, true
		p.askToWiden()
	})
}

// afterWidening goes on from the program's answer. A child plan that has nothing more to begin
// comes to a stand, and leaves the asking to the run that keeps the list.
func (p *plan) afterWidening(more bool) {
	p.watch.asked = false
	if more {
		p.watchUnlisted()
	} else {
		_, p.watch.due = p.run.Listed()
	}
}

// signFurther asks for all the effects that wait, and for those that a preview from here shows will follow.
// The engine tells each what the person said.
func (p *plan) signFurther() error {
	var ahead engine.List
	ended, err := p.preview(p.watchName("ahead"), true)
	switch {
	case errors.Is(err, engine.ErrStopped):
		return err
	case err != nil:
		ahead.Unknown = []string{"what will follow, since no preview could be made: " + err.Error()}
	default:
		ahead = *ended.List
	}
	const request = "the plan has come to effects that are not on the signed list: its data has changed, or they use an earlier effect's result."
	if _, err := engine.Do[string](p.run, engine.SignFurther(p.watchName("sign"), request, ahead)); errors.Is(err, engine.ErrStopped) {
		return err
	}
	p.watch.due = false
	p.watchUnlisted()
	return nil
}

// hasCallsUnderWay reports whether the plan waits for anything but its watch.
func (p *plan) hasCallsUnderWay() bool {
	return len(p.waiting) > 1 || len(p.waiting) == 1 && p.watch.call == nil
}

func (p *plan) endWatch() {
	if p.watch.call != nil {
		p.run.Withdraw(p.watch.call)
	}
}
