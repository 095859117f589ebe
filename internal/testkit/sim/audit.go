package sim

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/flow/program"
)

// An audit holds the engine to its guarantees: at each attempt, at each record
// that lands, and when the run is over.
type audit struct {
	runs       map[string]*run
	complaints []error
	lists
	refusedKeys map[string]bool
}

// A run is what the world knows of one.
type run struct {
	id      string
	start   engine.Start // with the budget now in force
	parent  *run
	call    string // of its parent's, that started it
	job     *job
	used    engine.Usage // in truth, and as far as the engine could have prevented it
	elapsed int64
	calls   map[string]*call
	asked   map[string]*call // by request
	passed  string           // what a loop's workspace held when its gate last passed it
	sound   string           // and when its reviewer did
}

type call struct {
	tool, step, key, child string
	request                string // its words
	latest                 engine.Kind
	counted, approved      bool
	told                   bool // the journal says that it happened
	unsure                 bool // or that it failed, and may have happened
	standIn                bool
	reopened               bool
}

func newAudit() audit {
	return audit{runs: map[string]*run{}, lists: newLists(), refusedKeys: map[string]bool{}}
}

func (a *audit) complain(format string, args ...any) {
	a.complaints = append(a.complaints, fmt.Errorf(format, args...))
}

func (r *run) named(name string) *call {
	if r.calls[name] == nil {
		r.calls[name] = &call{}
	}
	return r.calls[name]
}

// vet complains of an attempt that should never have been sent.
func (w *world) vet(tool string, a engine.Attempt) {
	c := w.runs[a.Run].named(a.Call)
	for r := w.runs[a.Run]; r != nil; r = r.parent {
		if !slices.Contains(r.start.Grant, tool) {
			w.complain("%s %s was sent, though run %s is not granted %s", a.Run, a.Call, r.id, tool)
		}
	}
	if w.runs[a.Run].start.Preview && slices.Contains(effects, tool) {
		w.complain("%s %s was sent in a preview", a.Run, a.Call)
	}
	if tool == forbidden || tool == guarded && !c.approved && !w.runs[a.Run].start.Listed {
		w.complain("%s %s was sent without authority", a.Run, a.Call)
	}
	if c.latest != engine.KindIntent {
		w.complain("%s %s was sent when its record on disk was %q", a.Run, a.Call, c.latest)
	}
	if w.refusedKeys[a.Key] && c.mustRekey(w.runs[a.Run]) {
		w.complain("%s %s was sent again with a key that was refused", a.Run, a.Call)
	}
	if c.key != "" && c.key != a.Key && !c.reopened {
		w.complain("%s %s changed its key", a.Run, a.Call)
	}
	c.key = a.Key
}

// mustRekey is false for a plan, which may try once more the key that other runs share for an identity.
func (c *call) mustRekey(r *run) bool {
	return r.start.Flow != program.Flow && slices.Contains(effects, c.tool)
}

// spend adds a step to what has really been used, and complains of a budget that it passes.
func (w *world) spend(a engine.Attempt, u engine.Usage) {
	for _, d := range []engine.Dimension{engine.Tokens, engine.Cost} {
		u[d] = min(u[d], a.Reserved[d]) // a tool's overshoot is nothing that the engine could have prevented
	}
	c := w.runs[a.Run].named(a.Call)
	u[engine.Steps] = 1
	if c.counted {
		u[engine.Steps], u[engine.Laps] = 0, 0
	}
	c.counted = true
	for r := w.runs[a.Run]; r != nil; r = r.parent {
		r.used = r.used.Plus(u)
		for _, d := range engine.Dimensions {
			if limit := r.start.Budget.Max(d); u[d] > 0 && r.used[d] > limit {
				w.complain("%s %s takes the %s of run %s to %d, past a budget of %d", a.Run, a.Call, d, r.id, r.used[d], limit)
			}
		}
		u[engine.Steps], u[engine.Laps] = 0, 0
	}
}

// inspect sees each record as it lands.
func (w *world) inspect(e entry) {
	if e.Kind == engine.KindStart {
		w.begin(e)
	}
	r := w.runs[e.run]
	if e.Elapsed < r.elapsed {
		w.complain("run %s was given time back", r.id)
	}
	r.elapsed = e.Elapsed
	c := r.named(e.Call)
	c.latest = e.Kind
	w.inspectList(e)
	switch e.Kind {
	case engine.KindBudget:
		r.start.Budget = e.Budget
	case engine.KindIntent, engine.KindRequest, engine.KindReopen:
		var o order
		c.tool, c.child = e.Tool, e.Child
		c.standIn = e.StandIn != ""
		if e.Kind == engine.KindReopen {
			c.reopened, c.approved = true, c.approved || r.named(e.Retries).approved
			r.named(e.Retries).unsure = false
			c.unsure, c.key = true, e.Key
		}
		if slices.Contains(shopTools, e.Tool) && json.Unmarshal(e.Payload, &o) == nil {
			c.step = o.Step
		}
		if e.Request != nil {
			r.asked[e.Request.ID], c.request = c, e.Request.Text
		} else if e.Kind == engine.KindIntent && e.Elapsed > r.start.Budget.Max(engine.Time) {
			w.complain("%s %s began after its time was up", r.id, e.Call)
		}
	case engine.KindDecision:
		c = r.asked[e.Decision.Request]
		c.told, c.approved = e.Decision.Kind == engine.Done, c.approved || e.Decision.Kind == engine.Approve
		if e.Decision.Kind == engine.Approve && r.start.Flow == loop.Name {
			w.tree(r).allow(c.request)
		}
	case engine.KindReceipt:
		c.told, c.unsure = e.Error == "" && !c.standIn && e.StandIn == "", e.Doubt
		if e.Refused && !e.Doubt {
			w.refusedKeys[c.key] = true
			c.key = ""
		}
	case engine.KindState:
		if e.Outcome.State == engine.Succeeded && !w.deserves(r, e.Outcome.Cause) {
			w.complain("run %s succeeded without its gate", r.id)
		}
	}
}

func (w *world) begin(e entry) {
	r := &run{id: e.run, start: *e.Start, parent: w.runs[e.Start.Parent], calls: map[string]*call{}, asked: map[string]*call{}}
	r.start.Input, w.runs[r.id] = e.Payload, r
	if r.parent != nil {
		for name, c := range r.parent.calls {
			if c.child == r.id {
				r.call = name
			}
		}
		for _, tool := range r.start.Grant {
			if !slices.Contains(r.parent.start.Grant, tool) {
				w.complain("run %s is granted %s, which its parent lacks", r.id, tool)
			}
		}
	}
	r.job = w.jobOf(r)
}

// settle compares the journal of a run that is over with what happened.
func (w *world) settle(s engine.Status) {
	told, unsure, reported := map[string]int{}, map[string]bool{}, int64(0)
	keys := map[string]bool{} // calls in several runs may have one, and are then one effect
	for _, r := range w.runs {
		for _, c := range r.calls {
			if c.told && slices.Contains(effects, c.tool) && !keys[c.key] {
				keys[c.key] = c.key != ""
				told[c.step]++
			}
			unsure[c.step] = unsure[c.step] || c.unsure
		}
	}
	for _, j := range w.job.all() {
		for _, step := range j.Steps {
			if n := w.happened[step.Name]; n < told[step.Name] || n > told[step.Name] && !unsure[step.Name] {
				w.complain("the effect %s happened %d times, and the journal says %d", step.Name, n, told[step.Name])
			}
		}
	}
	for _, e := range w.log {
		if e.Kind == engine.KindReceipt && e.Tool != engine.ToolChild {
			reported += e.Usage[engine.Tokens]
		}
	}
	least := w.runs[root].used
	least[engine.Tokens] = max(least[engine.Tokens], reported)
	for _, d := range engine.Dimensions {
		if s.Used[d] < least[d] {
			w.complain("the run is charged %d of %s, and used %d", s.Used[d], d, least[d])
		}
	}
	if s.State == engine.Failed && !w.job.mayFail() {
		w.complain("the run failed: %s", s.Detail)
	}
}
