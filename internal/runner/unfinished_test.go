package runner

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/spec"
)

// A payer is a project whose plans call shop.pay once, and then do as the test says.
type payer struct {
	*project
	refusal  *engine.Failure // of the payment, if set
	then     func(*engine.Run) error
	payments int
}

func newPayer(t *testing.T) *payer {
	p := &payer{project: newProject(t, "true")}
	pay := engine.Tool{Execute: func(context.Context, engine.Attempt) (engine.Reply, error) {
		if p.refusal != nil {
			return engine.Reply{}, p.refusal
		}
		p.payments++
		return engine.Reply{}, nil
	}}
	p.Engine.Flows[program.Flow] = engine.Flow{
		Tools: func(string, engine.Start) (engine.Toolbox, error) {
			return engine.Toolbox{Tools: map[string]engine.Tool{"shop.pay": pay}}, nil
		},
		Run: func(r *engine.Run) (engine.Outcome, error) {
			if listed, _ := r.Listed(); listed {
				list := engine.List{Effects: []engine.Effect{{Tool: "shop.pay"}}}
				if _, err := engine.Do[any](r, engine.Sign("sign", "Go?", list)); err != nil {
					return engine.Outcome{}, err
				}
			}
			if _, err := engine.Do[any](r, engine.Call{Name: "pay", Tool: "shop.pay"}); err != nil {
				return engine.Outcome{}, err
			}
			return engine.Outcome{State: engine.Succeeded, Cause: engine.Completed}, p.then(r)
		},
	}
	return p
}

func succeeds(*engine.Run) error { return nil }

func fails(*engine.Run) error { return errors.New("boom") }

func asks(r *engine.Run) error {
	_, err := engine.Do[string](r, engine.Ask("ask", engine.Question, "Well?"))
	return err
}

func (p *payer) draft(id string, preview bool) Draft {
	plan := program.Program{Preview: preview}
	plan.Workspace, plan.Project = p.dir, p.dir
	plan.Catalog = service.Catalog{
		Services: map[string]spec.Service{"shop": {Env: map[string]string{"TENANT": "$TENANT", "KEY": "$SHOP_KEY"}}},
		Tools:    []service.Tool{{Name: "shop.pay"}},
	}
	start, err := plan.Start([]string{"shop.pay"}, nil)
	must(p.T, err)
	start.Title = program.CodeTitle + "pay"
	start.Approvers, err = p.Approvers(nil)
	must(p.T, err)
	return Draft{ID: id, Start: start}
}

// runAgain runs the plan with some variables, whatever has run before.
func (p *payer) runAgain(id, env string, then func(*engine.Run) error) {
	p.Helper()
	p.Host.Services.Env, p.then = strings.Fields(env), then
	must(p.T, p.create(id, p.draft(id, false).Start, true))
	_, err := p.Engine.Drive(p.Context(), id, engine.Options{})
	must(p.T, err)
}

// isBlockedBy checks which run, if any, is in the way of a new one with some variables.
func (p *payer) isBlockedBy(env, want string) {
	p.Helper()
	p.Host.Services.Env = strings.Fields(env)
	got := ""
	err := p.refuseIfUnfinished(p.draft("", false).Start)
	if unfinished, ok := errors.AsType[*UnfinishedError](err); ok {
		got, err = unfinished.Run.ID, nil
	}
	if got != want || err != nil {
		p.Errorf("with %s, the run in the way is %q, want %q (error: %v)", env, got, want, err)
	}
}

func TestOnlyRunsOnTheSameAccountBlockOrClearTheWay(t *testing.T) {
	t.Parallel()
	p := newPayer(t)
	p.runAgain("live", "TENANT=live SHOP_KEY=a", fails)
	p.isBlockedBy("TENANT=test SHOP_KEY=a", "")
	p.isBlockedBy("TENANT=live SHOP_KEY=rotated", "live")
	p.runAgain("test", "TENANT=test SHOP_KEY=a", succeeds)
	p.runAgain("other-key", "TENANT=live SHOP_KEY=b", succeeds)
	p.isBlockedBy("TENANT=live SHOP_KEY=a", "live")
	p.runAgain("again", "TENANT=live SHOP_KEY=a", succeeds)
	p.isBlockedBy("TENANT=live SHOP_KEY=a", "")
	p.isBlockedBy("TENANT=live SHOP_KEY=rotated", "")
}

func TestAnEffectThatSurelyDidNothingBlocksNoRun(t *testing.T) {
	t.Parallel()
	p := newPayer(t)
	p.refusal = &engine.Failure{Message: "HTTP 400"}
	p.runAgain("refused", "", succeeds)
	p.isBlockedBy("", "")
	p.refusal = &engine.Failure{Message: "timed out", Unsure: true}
	p.runAgain("unsure", "", succeeds)
	p.isBlockedBy("", "unsure")
}

func (p *payer) codeMode() *CodeMode {
	return &CodeMode{runner: p.Runner, settings: spec.Spec{Dir: p.dir}}
}

// turnsDown returns a check that code mode has answered with an error that names the run r, and says why.
func (p *payer) turnsDown(why string) func(string, error) {
	return func(_ string, err error) {
		p.Helper()
		if err == nil || !strings.Contains(err.Error(), "lapwing resume r") || !strings.Contains(err.Error(), why) {
			p.Errorf("got %v, want an error with %q", err, why)
		}
	}
}

func TestCodeThatAsksForAPreviewDoesNotGoOnWithARunThatHadNone(t *testing.T) {
	t.Parallel()
	p := newPayer(t)
	p.runAgain("r", "", asks)
	m := p.codeMode()
	p.turnsDown("without a preview")(m.start(t.Context(), p.draft("second", true)))
	m.Preview = true
	p.turnsDown("without a preview")(m.Resume(t.Context(), "r"))
}

func TestCodeModeDoesNotUndoACancellation(t *testing.T) {
	t.Parallel()
	p := newPayer(t)
	p.runAgain("r", "", asks)
	_, err := p.Cancel(t.Context(), "r")
	must(t, err)
	p.then = succeeds
	p.turnsDown("cancelled/requested")(p.codeMode().start(t.Context(), p.draft("second", false)))
	p.turnsDown("cancelled/requested")(p.codeMode().Resume(t.Context(), "r"))
}

func TestTheSameCodeIsARetryForADayAfterItsRunsLastRecord(t *testing.T) {
	for age, goesOn := range map[time.Duration]bool{23 * time.Hour: true, 25 * time.Hour: false} {
		s := engine.Status{Outcome: engine.Outcome{State: engine.Failed}, Updated: time.Now().Add(-age)}
		if why := whyNotGoOn(s, false); (why == "") != goesOn {
			t.Errorf("after %s: %q", age, why)
		}
	}
}
