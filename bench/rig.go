// Package bench measures plans. Each benchmark is a ratio, whose two sides take
// turns so that a busy machine slows both. The comparison with DBOS is in dbos/,
// a module of its own, and needs Postgres's programs. table/ runs them all.
package bench

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"strconv"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/flow/plan"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/journal/sqlite"
	"github.com/lapwing/lapwing/internal/spec"
)

//go:embed plan.ts
var source string

//go:embed stream.ts
var streamSource string

// What plan.ts does: it makes so many calls at once, each a refund of so much.
const (
	Width  = 64
	Amount = 1999
)

// An Order is the argument of the tool.
type Order struct {
	ID     string `json:"order"`
	Amount int    `json:"amount"`
}

// A Receipt is its result.
type Receipt struct {
	Order  string `json:"order"`
	Amount int    `json:"amount"`
}

// Refund is the trivial tool.
func Refund(order Order) Receipt { return Receipt{order.ID, order.Amount} }

var trivial = service.Tool{
	Name: "shop.refund", Class: engine.Keyed,
	Input:  json.RawMessage(`{"type": "object", "properties": {"order": {"type": "string"}, "amount": {"type": "integer"}}, "required": ["order", "amount"]}`),
	Output: json.RawMessage(`{"type": "object", "properties": {"order": {"type": "string"}, "amount": {"type": "integer"}}, "required": ["order", "amount"]}`),
}

// A Rig runs plan.ts as `lapwing run` does: in its own process, with the default
// budget, and on a journal that syncs every commit.
type Rig struct {
	engine.Engine
	// Approvers may decide on the runs that it prepares.
	Approvers []string

	host    *flow.Host
	journal *journal.Journal
	spec    spec.Spec
}

// Open returns a rig with its state in home. If the workspace has a lapwing.yaml,
// shop.refund is the tool that it names; otherwise it is Refund, in this process.
func Open(home, workspace string) (*Rig, error) {
	s, err := config.ForPlan(home, workspace, nil)
	if err != nil {
		return nil, err
	}
	j, err := sqlite.Open(home)
	if err != nil {
		return nil, err
	}
	runs := &engine.Engine{Store: j}
	host := flow.NewHost(runs, home, os.Environ(), func(string) {})
	plans := plan.Flow(host)
	if len(s.Services) == 0 {
		plans = withTrivialTool(plans)
	}
	runs.Flows = map[string]engine.Flow{program.Flow: plans}
	return &Rig{Engine: *runs, host: host, journal: j, spec: s}, nil
}

func withTrivialTool(flow engine.Flow) engine.Flow {
	tools := flow.Tools
	flow.Tools = func(run string, start engine.Start) (engine.Toolbox, error) {
		toolbox, err := tools(run, start)
		toolbox.Tools[trivial.Name] = engine.Tool{Class: trivial.Class, Execute: engine.Func(func(_ context.Context, _ engine.Attempt, order Order) (engine.Reply, error) {
			return engine.Reply{Value: Refund(order)}, nil
		})}
		return toolbox, err
	}
	return flow
}

// Prepare checks the plan, and returns the id of a run that will make so many calls.
func (r *Rig) Prepare(ctx context.Context, calls int) (id string, err error) {
	return r.prepare(ctx, source, strconv.Itoa(calls))
}

// PrepareStream is Prepare for stream.ts, with no limit on its steps.
func (r *Rig) PrepareStream(ctx context.Context, calls, approvals int) (id string, err error) {
	r.spec.Budget[engine.Steps] = engine.Limit{Max: engine.Unlimited}
	return r.prepare(ctx, streamSource, fmt.Sprintf(`{"calls": %d, "approvals": %d}`, calls, approvals))
}

func (r *Rig) prepare(ctx context.Context, code, input string) (id string, err error) {
	catalog := service.Catalog{Tools: []service.Tool{trivial}}
	if len(r.spec.Services) > 0 {
		if catalog, err = program.Discover(ctx, r.host, r.spec.Dir, r.spec.Services, nil); err != nil {
			return "", err
		}
	}
	checked, err := plan.Check(ctx, r.host, plan.Request{Spec: r.spec, Code: code, Catalog: catalog, Input: json.RawMessage(input)}, true)
	if err != nil {
		return "", err
	}
	start, err := checked.Start(r.host)
	if err != nil {
		return "", err
	}
	start.Approvers = r.Approvers
	return r.Create("", start)
}

// Run drives a prepared run to its end, and checks that each of its calls was made and answered.
func (r *Rig) Run(ctx context.Context, id string, calls int) error {
	s, err := r.Drive(ctx, id, engine.Options{})
	if err != nil {
		return err
	}
	if s.Used[engine.Effects] != int64(calls) || string(s.Output) != strconv.Itoa(calls*Amount) {
		return fmt.Errorf("the run is %s after %d effects, with the output %s: %s", s.Outcome, s.Used[engine.Effects], s.Output, s.Detail)
	}
	return nil
}

// Close ends the rig's servers, and closes its journal.
func (r *Rig) Close() error {
	r.host.Services.Close()
	return r.journal.Close()
}
