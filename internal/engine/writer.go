package engine

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/lapwing/lapwing/internal/journal"
)

// A writer adds records to a run that it owns. A record takes effect on the
// history at once, and on the world only after commit: nothing may be executed
// or shown to the flow on the strength of a record that is still in the batch.
type writer struct {
	*history
	engine *Engine
	lease  *journal.Lease // nil in a replay, which writes nothing

	batch    []Record
	consumed []int64
	err      error // the first failure; nothing is written after it

	written time.Time // of the latest record

	inheritedList []*request // see Start.ListFrom
	// retriedByFlow says that the run, or one above it, goes on because a flow called it again, and not for a person's repair.
	retriedByFlow bool
	listsRead     map[*request]bool
}

// own takes the lease on a run and brings its history up to date.
func (e *Engine) own(h *history) (*writer, error) {
	lease, err := e.Store.Own(h.id)
	if err != nil {
		return nil, err
	}
	w := &writer{history: h, engine: e, lease: lease}
	if err := e.catchUp(h, Unlimited); err != nil {
		w.release()
		return nil, err
	}
	if h.outcome.State == Running { // its owner died
		w.transition(Outcome{State: Interrupted, Stray: lease.Foreign})
	}
	return w, nil
}

func (w *writer) release() { w.lease.Release() }

// forEachChild changes each unfinished child run, none of which may be under way.
func (w *writer) forEachChild(change func(child *writer)) {
	for _, h := range w.openChildren() {
		if h.seq > 0 && w.err == nil {
			w.err = w.changeChild(h, change)
		}
	}
}

func (w *writer) changeChild(h *history, change func(child *writer)) error {
	child, err := w.engine.own(h)
	if err != nil {
		return err
	}
	defer child.release()
	if err := w.engine.Store.Holds(w.lease); err != nil { // as in driveChild
		return err
	}
	change(child)
	return child.commit()
}

func (w *writer) record(r Record) {
	if w.err != nil {
		return
	}
	w.written = time.Now()
	r.At, r.Elapsed = w.written.UnixMilli(), w.elapsedAt(w.written)
	w.batch = append(w.batch, r)
	w.err = w.apply(&w.batch[len(w.batch)-1])
}

// elapsedAt reads the time budget from the monotonic clock, so that setting the
// machine's clock neither spends it nor gives it back.
func (w *writer) elapsedAt(now time.Time) int64 {
	if w.account.clock.IsZero() {
		return w.elapsed
	}
	return now.Sub(w.account.clock).Milliseconds()
}

// transition changes the run's state. The time budget runs only while it is running.
func (w *writer) transition(to Outcome) {
	w.checkpointIfDue(true)
	w.record(Record{Kind: KindState, Outcome: &to, Payload: to.Output})
	w.account.clock = time.Time{}
	if to.State == Running {
		w.account.clock = w.written.Add(-time.Duration(w.elapsed) * time.Millisecond)
	}
}

func (w *writer) dirty() bool { return len(w.batch) > 0 || len(w.consumed) > 0 }

// commit puts the batch on disk.
func (w *writer) commit() error {
	return w.commitWith(func(b journal.Batch) error { return w.engine.Store.Append(w.lease, b) })
}

func (w *writer) commitWith(store func(journal.Batch) error) error {
	if w.err != nil || !w.dirty() {
		return w.err
	}
	w.checkpointIfDue(false)
	summary := w.summary()
	b := journal.Batch{Consumed: w.consumed, Wake: w.queueToWake()}
	if b.Records, w.err = encode(w.batch); w.err != nil {
		return w.err
	}
	if b.Summary, w.err = json.Marshal(&summary); w.err != nil {
		return w.err
	}
	if w.err = store(b); w.err != nil {
		return w.err
	}
	w.account.confirm()
	w.account.identities.committed(w.id, w.batch)
	w.archiveSettled()
	summary.Budget, summary.Seed = w.account.budget, cmp.Or(w.start.Tree, w.start.Seed)
	for _, watch := range []func(Summary, Record){w.engine.Watch, w.engine.Trace} {
		if watch == nil {
			continue
		}
		for _, r := range w.batch {
			watch(summary, r)
		}
	}
	clear(w.batch) // of its payloads
	w.batch, w.consumed = w.batch[:0], nil
	return nil
}
