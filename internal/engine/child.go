package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/journal"
)

// maxDepth bounds a tree of runs, so that a flow that starts itself comes to an end.
const maxDepth = 32

// Child is a call that drives a child run to its end. s.Budget is the child's
// allowance and s.Grant its authority, which must be within its parent's. The
// result is an Ended, also when the child fails or meets a limit of its own.
func Child(name string, s Start) Call {
	return Call{Name: name, Tool: ToolChild, Args: s, builtin: builtin{child: &s}}
}

// TopID returns the id of the top-level run that a run is, or is beneath. A child's id is its parent's, a slash and a number.
func TopID(id string) string {
	top, _, _ := strings.Cut(id, "/")
	return top
}

// Ended is the result of a Child call.
type Ended struct {
	ID     string          `json:"id"`
	State  State           `json:"state"`
	Cause  Cause           `json:"cause"`
	Detail string          `json:"detail,omitempty"`
	Output json.RawMessage `json:"output,omitempty"`
	Used   Usage           `json:"used"`
	// Acted says that it, or a run beneath it, has had an effect or may have. To start it afresh would repeat that.
	Acted bool `json:"acted,omitempty"`
	// Unsure is how stored receipts may say so, of an effect that failed and may have happened all the same.
	Unsure bool `json:"unsure,omitempty"`
	// List is what it would have done, if it was a preview.
	List *List `json:"list,omitempty"`
}

func (r *Run) beginChild(p *Pending) {
	c := p.entry
	if p.held {
		r.blocked = append(r.blocked, p)
		return
	}
	if c.child == nil || c.child.seq == 0 {
		if why := r.whyNotStart(p.builtin.child); why != "" {
			r.deny(p, why)
			return
		}
	}
	intent := Record{Class: Local, Key: p.Key, Child: fmt.Sprintf("%s/%d", r.id, len(r.children)+1)}
	if earlier := r.failedChild(p); earlier != nil {
		intent.Child, intent.Retries = earlier.childID, earlier.name
	}
	if c.childID == "" && !r.reserve(p, &intent) {
		return
	}
	if c.child == nil {
		c.child = r.newChild(c.childID)
		if c.adopted { // what it has spent must count again before the intent's refund does
			r.err = errors.Join(r.err, r.engine.catchUp(c.child, Unlimited))
		}
	}
	if r.replaying() {
		r.childStopped(p)
		return
	}
	start := *p.builtin.child
	start.Parent, start.Tree, start.Approvers = r.id, cmp.Or(r.start.Tree, r.start.Seed), r.start.Approvers
	start.Queue, start.Machine = r.start.Queue, r.start.Machine
	start.Preview, start.Listed = start.Preview || r.start.Preview, r.start.Listed
	start.Item = r.itemOf(p)
	d := childDrive{start: start, rules: r.ruleChain, retriedByFlow: r.retriedByFlow}
	if c.adopted {
		d.repairFor = p.Name
		d.retriedByFlow = d.retriedByFlow || !c.byRepair
	}
	for _, q := range r.requests {
		if q.Call == start.ListFrom {
			d.list = append(d.list, q)
		}
	}
	if left, _ := r.timeLeft(p.Headroom[Time]); p.Headroom[Time] > 0 && left < start.Budget.Max(Time) { // it must end in time for what follows
		d.start.Budget = maps.Collect(maps.All(start.Budget))
		d.start.Budget[Time] = Limit{Max: max(left, 1)}
	}
	child := c.child
	p.turnsCleared = r.account.turns.cleared.Load()
	r.launch(func() func() {
		err := r.engine.driveChild(r, child, d)
		return func() {
			switch {
			case errors.Is(err, ErrRefused) && child.seq <= 1: // it never began
				r.fail(p, &Failure{Message: err.Error()}, Usage{})
			case err != nil:
				r.err = errors.Join(r.err, err)
			default:
				r.childStopped(p)
			}
		}
	})
}

// whyNotStart says why this run may not start a child, if it may not.
func (r *Run) whyNotStart(child *Start) string {
	if _, ok := r.engine.Flows[child.Flow]; !ok {
		return fmt.Sprintf("unknown flow %q", child.Flow)
	}
	for _, tool := range child.Grant {
		if !slices.Contains(r.start.Grant, tool) {
			return fmt.Sprintf("a child run cannot be granted %s, which its parent lacks", tool)
		}
	}
	depth := 0
	for at := r.account; at != nil; at = at.parent {
		depth++
	}
	if depth >= maxDepth {
		return fmt.Sprintf("runs nest no deeper than %d", maxDepth)
	}
	return ""
}

// A childDrive is what a child's goroutine needs of its parent.
type childDrive struct {
	start     Start
	rules     ruleChain
	list      []*request // see Start.ListFrom
	repairFor string     // the parent's call, if it takes up a child that failed

	retriedByFlow bool // as in writer
}

func (e *Engine) driveChild(parent *Run, h *history, d childDrive) error {
	if h.seq == 0 {
		if err := e.create(h.id, d.start); err != nil && !errors.Is(err, journal.ErrExists) {
			return err
		}
	}
	w, err := e.waitToOwn(parent.ctx, h)
	if err != nil {
		return err
	}
	defer w.release()
	// A takeover fences the children that were owned at the time. This one may not have been.
	if err := e.Store.Holds(parent.lease); err != nil {
		return err
	}
	w.retriedByFlow = d.retriedByFlow
	if d.repairFor != "" {
		if err := w.repairFor(d.repairFor, d.start); err != nil {
			return err
		}
	}
	if h.outcome.final() && !h.ready() {
		return nil
	}
	w.inheritedList = d.list
	if d.start.Preview && !parent.start.Preview {
		rules, closeRules, err := d.rules.forPreview(e, h.id)
		defer closeRules()
		if err != nil {
			return err
		}
		d.rules = rules
	}
	return w.drive(parent.ctx, d.rules, Options{})
}

// childStopped gives the flow a child's result, or has the call wait for
// whatever the child is waiting for.
func (r *Run) childStopped(p *Pending) {
	child := p.entry.child
	o := child.outcome
	p.unlisted = o.Unlisted
	switch {
	case o.final() && !child.ready():
		r.finishChild(p)
		return
	case r.failing:
		r.take(p)
		return
	case o.HandedUp:
	case o.State == NeedsHuman && r.tellParked(p):
	case o.State == Exhausted:
		p.childShort = &shortage{run: o.LimitOf, needs: o.Needs}
		r.err = errors.Join(r.err, p.childShort.dimension.UnmarshalText([]byte(o.Cause)))
	case o.Paused:
		p.paused = true
	case !o.Wake.IsZero():
		r.wakeAt(p, o.Wake)
		return
	}
	r.blocked = append(r.blocked, p)
}

func (r *Run) finishChild(p *Pending) {
	child := p.entry.child
	o := child.outcome
	ended := Ended{ID: child.id, State: o.State, Cause: o.Cause, Detail: o.Detail, Output: o.Output, Used: child.used()}
	ended.Acted = r.hasActed(child)
	var unread error
	if child.start.Preview && !r.start.Preview {
		ended.List, unread = r.engine.readPreview(child.id, o)
	}
	value, err := json.Marshal(ended)
	r.err = errors.Join(r.err, unread, err)
	r.finish(p, Record{Payload: value, Usage: ended.Used.pooled()})
}

// isAnswered reports whether a person has answered what a waiting call is waiting
// for, in this run's journal or in that of a run beneath it.
func (r *Run) isAnswered(p *Pending) bool {
	if q := p.entry.request; q != nil {
		return q.decision != nil && p.short == nil
	}
	if p.builtin.forAnswer {
		return r.childIsAnswered(p.builtin.watched.entry.child) || p.builtin.watched.entry.child.overdue()
	}
	return !p.held && r.childIsAnswered(p.entry.child) || r.childMayHaveTurn(p)
}

func (r *Run) childIsAnswered(child *history) bool {
	if child == nil || child.outcome.State != NeedsHuman {
		return false
	}
	waiting := len(child.pending())
	r.err = errors.Join(r.err, r.engine.catchUp(child, Unlimited))
	return len(child.pending()) < waiting
}
