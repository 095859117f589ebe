package plan

import (
	"cmp"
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
	// From is what the workspace was compared with, if that is not the first snapshot itself.
	From string `json:"from,omitempty"`
	// Unscoped, in the first result, says that no rule is left for a child plan to judge its changes by.
	Unscoped bool `json:"unscoped,omitempty"`
}

func (p *plan) judge(name string) (judged, error) {
	return engine.Do[judged](p.run, engine.Call{Name: name, Tool: program.ToolJudge, Args: p.origin, Free: true})
}

// markOrigin notes the workspace as the plan finds it, unless the plan is a child that no rule is scoped to.
// It hands the rules down if one may yet be scoped to a plan beneath it.
func (p *plan) markOrigin() error {
	grant := p.run.Granted()
	// A repair can give a child rules that it did not start with, but cannot add to its grant.
	if p.Rules.Empty() || p.DryRun || !program.ChangesFiles(grant) || !slices.Contains(grant, program.ToolJudge) {
		return nil
	}
	before, err := p.judge("rules/before")
	p.origin = before.Snapshot
	if !before.Unscoped {
		p.ChildRules = p.Rules
		p.ChildRules.Inherited = true
	}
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
	subject := engine.Subject{From: cmp.Or(after.From, p.origin), To: after.Snapshot}
	_, err = engine.Do[string](p.run, engine.AskAbout(name+"/ask", engine.Approval, "the plan's changes need approval:\n"+ruling.Reason, subject))
	return err
}

// A changeJudge carries out the two calls.
type changeJudge struct {
	env       *flow.Environment
	origin    sync.Once
	inherited bool // its rules are a copy of its parent's
}

// observe tells the rule checker of a call. The first judgement has the snapshot from before the plan.
func (c *changeJudge) observe(call engine.CallEvent) {
	var result judged
	if call.Tool == program.ToolJudge && json.Unmarshal(call.Result, &result) == nil {
		c.origin.Do(func() { c.env.Checker.Since(result.Snapshot) })
	}
	c.env.Checker.Observe(call)
}

// judge judges the change from an earlier snapshot. With none, it takes the first.
func (c *changeJudge) judge(ctx context.Context, since string) (judged, error) {
	if since == "" {
		return c.begin(ctx)
	}
	ws, now, err := c.snapshot(ctx)
	if err != nil {
		return judged{}, err
	}
	from, err := c.withGaps(ctx, ws, since)
	if err != nil {
		return judged{}, err
	}
	result := judged{Snapshot: now}
	if from != since {
		result.From = from
	}
	result.Broken, err = c.env.Checker.State(ctx, from, now)
	return result, err
}

func (c *changeJudge) begin(ctx context.Context) (judged, error) {
	here, beneath, err := c.env.Checker.ScopedChanges(ctx)
	result := judged{Unscoped: !beneath}
	if err != nil || c.inherited && !here {
		return result, err
	}
	_, result.Snapshot, err = c.snapshot(ctx)
	return result, err
}

func (c *changeJudge) snapshot(ctx context.Context) (*workspace.Workspace, string, error) {
	ws, err := workspace.Open(c.env.Home, c.env.Dir)
	if err != nil {
		return nil, "", err
	}
	now, err := ws.Snapshot(ctx)
	return ws, now.ID, err
}
