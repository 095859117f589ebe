package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// whyStopped says why a run whose flow still wants results can get no more.
func (r *Run) whyStopped() Outcome {
	if cause := context.Cause(r.ctx); cause != nil && !errors.Is(cause, errDrained) {
		return r.whyCutShort(cause)
	}
	if r.interrupted != nil {
		return Outcome{State: Interrupted, Detail: r.interrupted.Error()}
	}
	if r.draining() {
		return Outcome{State: Interrupted, Detail: errDrained.Error()}
	}
	if deputy := r.deputy(); deputy != nil && deputy.outcome.HandedUp {
		o := deputy.outcome
		o.At, o.HandedUp = "", false
		if o.State == Exhausted {
			o.LimitOf = r.id
		}
		return o
	}
	var short *shortage
	for _, p := range r.blocked {
		if lacks := cmp.Or(p.short, p.childShort); lacks != nil && (short == nil || lacks.before(*short)) {
			short = lacks
		}
	}
	if short != nil {
		return r.exhausted(*short)
	}

	o := Outcome{State: Interrupted} // only a replay gets no further than this
	if timed := r.timed(); len(timed) > 0 && timed[0].parks() {
		o = Outcome{State: Sleeping, Detail: timed[0].reason(), Wake: timed[0].wake().UTC()}
		o.Timer = timed[0].Tool == ToolTimer || timed[0].entry.child != nil && timed[0].entry.child.outcome.Timer
	}
	if slices.ContainsFunc(r.blocked, func(p *Pending) bool { return p.paused }) {
		o = Outcome{State: Sleeping, Detail: "it has more to do, and waits to be driven again", Paused: true}
	}
	if r.hasUnlisted() && !r.start.KeepsList {
		o.State, o.Cause, o.Detail, o.Unlisted = NeedsHuman, Approval, "it has effects that are not on the signed list", true
	}
	if requests := r.pending(); len(requests) > 0 {
		o.State, o.Cause, o.Detail = NeedsHuman, requests[0].Kind, requests[0].Text
	}
	return o
}

func (r *Run) whyCutShort(cause error) Outcome {
	if up, ok := errors.AsType[timeUp](cause); ok {
		return r.exhausted(shortage{dimension: Time, run: up.run})
	}
	if errors.Is(cause, errRequested) {
		return Outcome{State: Cancelled, Cause: Requested, Detail: cause.Error()}
	}
	return Outcome{State: Cancelled, Cause: Signal, Detail: cause.Error()}
}

func (r *Run) exhausted(short shortage) Outcome {
	d := short.dimension
	o := Outcome{State: Exhausted, Cause: Cause(d.String()), Inherited: short.run != r.id, LimitOf: short.run, Needs: short.needs}
	if o.Inherited {
		o.Detail = fmt.Sprintf("the %s budget of a run above this one is used up", d)
		return o
	}
	used := r.used()
	used[Time] = r.elapsedAt(time.Now())
	limit := r.account.budget.Max(d)
	o.Detail = fmt.Sprintf("the %s budget is used up: %s of %s", d, d.Format(used[d]), d.Format(limit))
	if used[d] < limit {
		o.Detail = fmt.Sprintf("too little of the %s budget is left to go on: %s of %s used", d, d.Format(used[d]), d.Format(limit))
	}
	return o
}

// reason says what a parked call is waiting for.
func (p *Pending) reason() string {
	if child := p.entry.child; child != nil {
		return child.outcome.Detail
	}
	if p.entry.lastFault != "" {
		return p.entry.lastFault
	}
	return "it waits for a timer"
}
