package sim_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/engine/sim"
)

// keyTTL is how long the receiver of the tool "brief" remembers a key.
const keyTTL = 2 * time.Second

// A world is the receivers of a plan's calls. It keeps its own account of what
// really happened, and complains of anything that the engine should have prevented.
type world struct {
	machine *sim.Machine
	root    *plan
	cancels bool // the person cancels the run now and then

	mu         sync.Mutex
	calls      map[string]*call
	accepted   map[string]time.Time // by key
	budgets    map[*plan]engine.Budget
	used       map[*plan]engine.Usage
	visits     int
	complaints []error
}

type call struct {
	step
	plans              []*plan // its own, and those above it
	attempts, happened int
	counted, approved  bool
	key                string
}

func newWorld(m *sim.Machine, root *plan, cancels bool) *world {
	w := &world{
		machine: m, root: root, cancels: cancels,
		calls: map[string]*call{}, accepted: map[string]time.Time{}, budgets: map[*plan]engine.Budget{}, used: map[*plan]engine.Usage{},
	}
	w.index([]*plan{root})
	return w
}

func (w *world) index(plans []*plan) {
	w.budgets[plans[0]] = maps.Clone(plans[0].Budget)
	for _, s := range plans[0].Steps {
		w.calls[s.Name] = &call{step: s, plans: plans}
		if s.Child != nil {
			w.index(append([]*plan{s.Child}, plans...))
		}
	}
}

func (w *world) complain(format string, args ...any) {
	w.complaints = append(w.complaints, fmt.Errorf(format, args...))
}

func (w *world) Setup() (map[string]engine.Flow, engine.Start) {
	toolbox := engine.Toolbox{
		Tools: map[string]engine.Tool{
			"read":      {Class: engine.Read, Execute: w.execute},
			"local":     {Class: engine.Local, Execute: w.execute},
			"keyed":     {Class: engine.Keyed, Execute: w.execute},
			"brief":     {Class: engine.Keyed, Execute: w.execute, KeyTTL: keyTTL - time.Second},
			"lookup":    {Class: engine.Lookup, Execute: w.execute, Lookup: w.lookup},
			"opaque":    {Execute: w.execute},
			"guarded":   {Execute: w.execute, Approval: true},
			"forbidden": {Execute: w.execute},
		},
		Rule: func(_ context.Context, d engine.Deed) (engine.Ruling, error) {
			return engine.Ruling{Deny: d.Tool == "forbidden"}, nil
		},
	}
	start := w.root.start()
	start.Approvers = approvers
	return map[string]engine.Flow{"plan": {
		Run: flow, Tools: func(string, engine.Start) (engine.Toolbox, error) { return toolbox, nil },
	}}, start
}

// execute is a request on its way to a receiver, and the reply on its way back.
func (w *world) execute(ctx context.Context, a engine.Attempt) (engine.Reply, error) {
	if err := w.travel(ctx, a, "there"); err != nil {
		return engine.Reply{}, err
	}
	reply, outcome := w.receive(a)
	if err := w.travel(ctx, a, "back"); err != nil {
		return engine.Reply{}, err
	}
	return reply, outcome
}

func (w *world) lookup(ctx context.Context, a engine.Attempt) (engine.Reply, bool, error) {
	err := w.travel(ctx, a, "lookup")
	w.mu.Lock()
	defer w.mu.Unlock()
	_, found := w.accepted[a.Key]
	return engine.Reply{Value: a.Call}, found, err
}

func (w *world) travel(ctx context.Context, a engine.Attempt, way string) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(sim.Jitter(sim.Jitter(600*time.Millisecond, a.Call, "pace")+1, a.Call, a.Number, way)):
	}
	if w.machine.Down() {
		return sim.ErrCrashed
	}
	return nil
}

func (w *world) receive(a engine.Attempt) (engine.Reply, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c, trouble := w.calls[a.Call], none
	w.vet(c, a)
	if c.attempts++; c.attempts <= len(c.Troubles) {
		trouble = c.Troubles[c.attempts-1]
	}
	switch trouble {
	case busy:
		return engine.Reply{}, &engine.Retry{Message: "busy"}
	case usageLimit:
		return engine.Reply{}, &engine.Retry{Message: "usage limit", After: c.Span, Park: true}
	case refused:
		return engine.Reply{}, &engine.Failure{Message: "refused"}
	case requestLost:
		return engine.Reply{}, errors.New("request lost")
	}

	// An overshoot is nothing that the engine could have prevented.
	used := engine.Usage{engine.Tokens: min(c.Uses, c.Reserve), engine.Cost: min(c.Uses, c.Reserve)}
	seen, known := w.accepted[a.Key]
	if duplicate := known && (c.Tool == "keyed" || c.Tool == "brief" && time.Since(seen) < keyTTL); !duplicate {
		w.accepted[a.Key] = time.Now()
		c.happened++
		if slices.Contains(effects, c.Tool) {
			used[engine.Effects] = 1
		}
	}
	w.spend(c, used)
	if trouble == replyLost {
		return engine.Reply{}, errors.New("reply lost")
	}
	return engine.Reply{Value: a.Call, Usage: engine.Usage{engine.Tokens: c.Uses, engine.Cost: c.Uses}}, nil
}

// vet complains of an attempt that should never have been sent.
func (w *world) vet(c *call, a engine.Attempt) {
	if c.Tool == "forbidden" || c.Tool == "guarded" && !c.approved {
		w.complain("%s was sent without authority", c.Name)
	}
	if c.key != "" && c.key != a.Key {
		w.complain("%s changed its key", c.Name)
	}
	c.key = a.Key
	var latest engine.Kind
	for _, r := range w.machine.Log() {
		if r.Call == c.Name {
			if latest = r.Kind; latest == engine.KindReceipt {
				break
			}
		}
	}
	if latest != engine.KindIntent {
		w.complain("%s was sent when its record on disk was %q", c.Name, latest)
	}
}

// spend adds to what has really been used, and complains of a budget that it passes.
func (w *world) spend(c *call, pooled engine.Usage) {
	for i, p := range c.plans {
		used := w.used[p].Plus(pooled)
		if i == 0 && !c.counted {
			used[engine.Steps]++
			if c.Lap {
				used[engine.Laps]++
			}
		}
		w.used[p] = used
		for _, d := range engine.Dimensions {
			if limit := w.budgets[p].Max(d); used[d] > limit {
				w.complain("%s takes %s to %d, past a budget of %d", c.Name, d, used[d], limit)
			}
		}
	}
	c.counted = true
}

// Check compares the journal with what happened.
func (w *world) Check(s engine.Status) error {
	told := map[string]bool{} // by call: whether the journal says that it happened
	asked, limits := map[string]string{}, map[string]int64{}
	var reported int64
	for _, r := range w.machine.Log() {
		switch r.Kind {
		case engine.KindStart:
			limits[r.Run] = r.Start.Budget.Max(engine.Time)
		case engine.KindBudget:
			limits[r.Run] = r.Budget.Max(engine.Time)
		case engine.KindIntent:
			if r.Elapsed >= limits[r.Run] {
				w.complain("%s began after its time was up", r.Call)
			}
		case engine.KindRequest:
			asked[r.Run+r.Request.ID] = r.Call
		case engine.KindDecision:
			told[asked[r.Run+r.Decision.Request]] = r.Decision.Verdict == engine.Done
		case engine.KindReceipt:
			told[r.Call] = r.Error == ""
			if r.Tool != engine.ToolChild {
				reported += r.Usage[engine.Tokens]
			}
		}
	}
	for name, c := range w.calls {
		if slices.Contains(effects, c.Tool) && (c.happened > 1 || told[name] != (c.happened == 1)) {
			w.complain("the effect %s happened %d times, and the journal says %t", name, c.happened, told[name])
		}
	}
	least := w.used[w.root]
	least[engine.Tokens] = max(least[engine.Tokens], reported)
	for _, d := range engine.Dimensions {
		if s.Used[d] < least[d] {
			w.complain("the run is charged %d of %s, and used %d", s.Used[d], d, least[d])
		}
	}
	if s.State == engine.Failed && !w.root.Strict {
		w.complain("the run failed: %s", s.Detail)
	}
	return errors.Join(w.complaints...)
}
