package plan

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/testkit/flowtest"
)

func TestAnIdentityLastsWhileItsRunCanGoOnAndForADayAfterItsLastRecord(t *testing.T) {
	ago := func(hours int) int64 { return time.Now().Add(-time.Duration(hours) * time.Hour).UnixMilli() }
	o := &otherRuns{run: "new", scope: program.OnceInWorkspace}
	for name, c := range map[string]struct {
		state   engine.State
		updated int64
		want    bool
	}{
		"parked for days, and just ended": {engine.Succeeded, ago(1), true},
		"ended long ago":                  {engine.Succeeded, ago(25), false},
		"failed":                          {engine.Failed, ago(25), true},
		"cancelled":                       {engine.Cancelled, ago(25), true},
		"exhausted":                       {engine.Exhausted, ago(25), true},
	} {
		run := engine.Summary{ID: "old", Flow: program.Flow, Title: program.CodeTitle, Created: ago(72), Updated: c.updated, State: c.state}
		if got := o.inScope(run); got != c.want {
			t.Errorf("%s: in scope is %v", name, got)
		}
	}
}

// payingProject has plans whose shop.pay counts its calls.
func payingProject(t *testing.T) (*flowtest.Project, *atomic.Int64) {
	p, paid := newProject(t, ""), &atomic.Int64{}
	plans := Flow(p.Host)
	tools := plans.Tools
	plans.Tools = func(run string, start engine.Start) (engine.Toolbox, error) {
		toolbox, err := tools(run, start)
		toolbox.Tools["shop.pay"] = engine.Tool{Execute: func(context.Context, engine.Attempt) (engine.Reply, error) {
			return engine.Reply{Value: paid.Add(1)}, nil
		}}
		return toolbox, err
	}
	p.Host.Runs.Flows[program.Flow] = plans
	return p, paid
}

// payOnce describes a plan that pays for the identity "it".
func payOnce(p *flowtest.Project, scope string) engine.Start {
	source, err := program.FromText(`import { tools } from "lapwing";
		export const uses = ["shop.pay"];
		export default () => tools.shop.pay({}, { once: "it" });`)
	p.Must(err)
	plan := program.Program{World: WorldOf(p.Settings()), Source: source}
	plan.OnceScope = scope
	plan.Catalog = service.Catalog{
		Services: map[string]spec.Service{"shop": {}},
		Tools:    []service.Tool{{Name: "shop.pay", Input: json.RawMessage(`{"type":"object"}`)}},
	}
	grant, err := plan.Grant(nil)
	p.Must(err)
	start, err := plan.Start(grant, nil)
	p.Must(err)
	return start
}

func TestExecutesThatRunSideBySidePayOnce(t *testing.T) {
	p, paid := payingProject(t)
	execute := payOnce(p, "r")
	p.Host.Runs.Flows["agents"] = engine.Flow{
		Tools: func(string, engine.Start) (engine.Toolbox, error) { return engine.Toolbox{}, nil },
		Run: func(r *engine.Run) (engine.Outcome, error) {
			for _, name := range []string{"a", "b", "c", "d"} {
				r.Start(engine.Child(name, execute))
			}
			return engine.Outcome{State: engine.Succeeded, Cause: engine.Completed}, nil
		},
	}
	_, err := p.Host.Runs.Create("r", engine.Start{Flow: "agents", Grant: execute.Grant})
	p.Must(err)
	for _, id := range p.Drive("r", "succeeded/completed").Children {
		child, err := p.Host.Runs.Status(id)
		p.Must(err)
		returns(t, child, "1")
	}
	if paid.Load() != 1 {
		t.Errorf("%d payments", paid.Load())
	}
}

func TestAChildOfAnExecuteTakesTheTurnForItsWholeTree(t *testing.T) {
	t.Parallel()
	p, trees := newProject(t, ""), &openTrees{}
	// Neither program's text says that it uses once.
	open := func(run, parent string) (*otherRuns, func(engine.State)) {
		own := &otherRuns{host: p.Host, run: run, scope: program.OnceInWorkspace, start: engine.Start{Parent: parent, Workspace: p.Dir}}
		others, open := trees.join(own, program.Program{}, func(context.Context) (func(engine.State), error) { return func(engine.State) {}, nil })
		release, err := open(t.Context())
		p.Must(err)
		return others, release
	}
	first, releaseFirst := open("a", "")
	second, releaseSecond := open("b", "")
	defer releaseSecond(engine.Succeeded)
	child, releaseChild := open("a/1", "a")
	if child != first {
		t.Error("the child reads the other runs for itself")
	}
	_, err := child.find(t.Context(), "it")
	p.Must(err)
	releaseChild(engine.Succeeded)

	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := second.find(brief, "it"); err == nil {
		t.Error("another execute did not wait for the turn")
	}
	releaseFirst(engine.Succeeded)
	_, err = second.find(t.Context(), "it")
	p.Must(err)
}
