package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"time"
)

// Options say what a person changed, and how long Drive should stay.
type Options struct {
	// Budget replaces the limits that it names.
	Budget Budget
	// Repair, if set, lets a failed run go on. It returns the input to go on with.
	Repair func(Start) (json.RawMessage, error)
	// Wait sits out the run's sleeps, where Drive would otherwise return.
	Wait bool
	// MaxWait, if set, is the longest timer that Wait sits out.
	MaxWait time.Duration
	// Laps, if set, is how many laps may begin, in the run and those beneath it.
	// The run then pauses where it would have begun another.
	Laps int64
	// Unasked says that no person asked for this, so a cancelled run stays cancelled.
	Unasked bool
	// Began, if set, is called once the run is known to be going on.
	Began func()
	// Accept names variables whose present values take the place of those that the run is bound to.
	Accept []string

	repairFor string // the parent's call that asks for the repair
	renew     bool   // Budget is on top of what the run has used
}

// Drive replays a run and advances it until it ends or parks. A run that cannot
// go on is left as it is. Ending ctx cancels the run. An error means that the
// run could not be driven, or its journal not written; it is then as a crash
// would leave it. A run that has a queue is only handed back to its workers.
func (e *Engine) Drive(ctx context.Context, id string, o Options) (Status, error) {
	w, err := e.ownFromCloser(ctx, newPlayableHistory(id))
	if err != nil {
		return Status{}, err
	}
	defer w.release()
	if w.start.Parent != "" {
		return Status{}, Refuse("run %s is a child, and moves with its top-level run", id)
	}
	if err := e.CheckHere(id, w.start); err != nil && w.start.Queue == "" {
		return Status{}, err
	}
	w.account.lapsLeft = cmp.Or(o.Laps, Unlimited)
	switch err = w.amend(o); {
	case err != nil:
	case w.start.Queue != "" && (!o.Unasked || w.outcome.State != Cancelled):
		err = w.handOver()
	default:
		err = w.drive(ctx, ruleChain{}, o)
	}
	if err != nil {
		return Status{}, err
	}
	return w.status(), nil
}

// amend records a new budget or a repair.
func (w *writer) amend(o Options) error {
	o, err := w.amendDeputy(o)
	if err != nil {
		return err
	}
	if w.outcome.State == Succeeded {
		return w.err
	}
	if err := w.acceptVariables(o.Accept); err != nil {
		return err
	}
	budget := maps.Collect(maps.All(w.account.budget))
	maps.Copy(budget, o.Budget)
	if o.renew {
		maps.Copy(budget, o.Budget.after(w.used()))
	}
	if o.renew && o.Repair == nil { // it names the call, so that a crash does not renew it twice
		w.record(Record{Kind: KindBudget, Call: o.repairFor, Budget: budget})
	} else if !maps.Equal(budget, w.account.budget) {
		w.record(Record{Kind: KindBudget, Budget: budget})
	}
	if o.Repair == nil {
		return w.err
	}
	if w.outcome.State != Failed {
		return Refuse("run %s is %s, and only a failed run is repaired", w.id, w.outcome.State)
	}
	input, err := o.Repair(w.start)
	if err != nil {
		return refusal{err}
	}
	w.record(Record{Kind: KindRepair, Call: o.repairFor, Payload: input})
	return w.err
}

func (w *writer) drive(ctx context.Context, above ruleChain, o Options) error {
	flow, toolbox, err := w.engine.flow(w.history)
	if err != nil {
		return err
	}
	if w.readInbox() {
		w.cancelParked(Requested)
		return w.commit()
	}
	sleeps := func() bool {
		long := o.MaxWait > 0 && w.outcome.Timer && time.Until(w.outcome.Wake) > o.MaxWait
		return o.Wait && w.outcome.State == Sleeping && !w.outcome.Paused && !long
	}
	if !w.ready() && !sleeps() || o.Unasked && w.outcome.State == Cancelled {
		return w.commit()
	}
	ctx, err = w.bindVariables(ctx)
	if err != nil {
		return err
	}
	if w.engine.outdated(w.history) {
		if err := w.migrate(); err != nil {
			return err
		}
		if flow, toolbox, err = w.engine.flow(w.history); err != nil {
			return err
		}
	}
	if toolbox.Open != nil {
		release, err := toolbox.Open(ctx)
		if err != nil && ctx.Err() != nil && w.start.Parent != "" { // the run above is stopping, and says why
			return w.commit()
		}
		if err != nil {
			return refusal{err}
		}
		defer func() { release(w.committedState()) }()
	}
	if toolbox.Observe != nil {
		if err := w.engine.observePast(w.id, w.start.Preview, toolbox.Observe); err != nil {
			return err
		}
	}
	if err := w.openLists(); err != nil {
		return err
	}
	for first := true; first || sleeps(); first = false {
		if w.ready() {
			w.transition(Outcome{State: Running, SomeLaps: o.Laps > 0})
		}
		if err := w.commit(); err != nil {
			return err
		}
		if first && o.Began != nil {
			o.Began()
		}
		if w.outcome.State != Running {
			w.sleep(ctx)
		} else if end := newRun(ctx, w, toolbox, above).play(flow); end.State == Cancelled {
			w.cancelTree(end)
		} else {
			w.transition(end)
		}
		if err := w.commit(); err != nil {
			return err
		}
	}
	return nil
}

// openLists readies what the run's calls need of signed lists.
func (w *writer) openLists() error {
	above := w.account.parent.signedList()
	switch {
	case w.start.KeepsList:
		if err := w.commit(); err != nil { // a decision may just have been read
			return err
		}
		return w.openList()
	case w.start.Preview && w.start.LooksAhead && above != nil:
		return w.openLookahead(above)
	}
	return nil
}

// committedState returns the state that the journal is known to hold.
func (w *writer) committedState() State {
	if w.err != nil {
		return Interrupted
	}
	return w.outcome.State
}

// sleep holds a sleeping run until it is due, or cancelled.
func (w *writer) sleep(ctx context.Context) {
	for w.outcome.State == Sleeping && !w.overdue() && w.commit() == nil {
		select {
		case <-ctx.Done():
			w.cancelParked(Signal)
		case <-time.After(min(pollInterval, time.Until(w.outcome.Wake))):
			if w.readInbox() {
				w.cancelParked(Requested)
			}
		}
	}
}
