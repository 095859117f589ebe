package plan

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/rules"
)

// Rules see a plan's calls one by one. These two calls show them all that it
// changed, whichever way it did so.

type judged struct {
	Snapshot string          `json:"snapshot"`
	Broken   []rules.Finding `json:"broken,omitempty"`
}

func (p *plan) judge(name string) (judged, error) {
	return engine.Do[judged](p.run, engine.Call{Name: name, Tool: program.ToolJudge, Args: p.origin, Free: true})
}

// markOrigin notes the workspace as the plan finds it. If a rule may be scoped to a child plan, its children will do the same.
func (p *plan) markOrigin() error {
	grant := p.run.Granted()
	// A repair can give a child rules that it did not start with, but cannot add to its grant.
	if p.Rules.Empty() || p.DryRun || !program.ChangesFiles(grant) || !slices.Contains(grant, program.ToolJudge) {
		return nil
	}
	if p.Rules.Mentions("appliesTo") && p.Rules.Mentions("plans") {
		p.ChildRules = p.Rules
		p.ChildRules.Inherited = true
	}
	before, err := p.judge("rules/before")
	p.origin = before.Snapshot
	return err
}

// judgeChanges keeps a plan from succeeding while its changes break a rule.
func (p *plan) judgeChanges() error {
	if p.origin == "" {
		return nil
	}
	name := fmt.Sprint("rules/after-", p.run.Repair().Number)
	after, err := p.judge(name)
	if err != nil || len(after.Broken) == 0 {
		return err
	}
	ruling := rules.Ruling(after.Broken)
	if ruling.Deny {
		return &engine.Failure{Code: engine.CodeDenied, Message: "the plan's changes break a rule:\n" + ruling.Reason}
	}
	subject := engine.Subject{From: p.origin, To: after.Snapshot}
	_, err = engine.Do[string](p.run, engine.AskAbout(name+"/ask", engine.Approval, "the plan's changes need approval:\n"+ruling.Reason, subject))
	return err
}

// A changeJudge carries out the two calls.
type changeJudge struct {
	env    *flow.Environment
	origin sync.Once
}

// observe tells the rule checker of a call. The first judgement has the snapshot from before the plan.
func (c *changeJudge) observe(call engine.CallEvent) {
	var result judged
	if call.Tool == program.ToolJudge && json.Unmarshal(call.Result, &result) == nil {
		c.origin.Do(func() { c.env.Checker.Since(result.Snapshot) })
	}
	c.env.Checker.Observe(call)
}

// judge takes a snapshot, and judges the change from an earlier one if there is one.
func (c *changeJudge) judge(ctx context.Context, since string) (judged, error) {
	ws, err := workspace.Open(c.env.Home, c.env.Dir)
	if err != nil {
		return judged{}, err
	}
	now, err := ws.Snapshot(ctx)
	if err != nil || since == "" {
		return judged{Snapshot: now.ID}, err
	}
	broken, err := c.env.Checker.State(ctx, since, now.ID)
	return judged{Snapshot: now.ID, Broken: broken}, err
}
