package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/text"
)

// Where machines share a store, a run may be bound to the one that has its
// workspace (Start.Machine), and may be left to workers (Start.Queue). Anyone may
// watch it, decide on it or cancel it. This file says who may drive it.

// Here reports whether this machine may drive a run that is bound to machine.
func (e *Engine) Here(machine string) bool { return machine == "" || machine == e.Machine }

// CheckHere refuses a run whose workspace and snapshots are on another machine.
func (e *Engine) CheckHere(id string, s Start) error {
	if e.Here(s.Machine) {
		return nil
	}
	return Refuse("run %s has its files on the machine %s; do this there, with the state folder that started it", id, s.Machine)
}

// QueueOf names the queue that a run waits in: the one given, unless only one machine's worker can take it.
func QueueOf(queue, machine string) string {
	if machine != "" {
		return "@" + machine
	}
	return queue
}

// Queued reports whether a run is waiting for a worker, or being driven by one.
func (s Status) Queued() bool {
	return s.Start.Queue != "" && (s.State == Running || s.State == Interrupted || s.Ready && s.State != Cancelled)
}

// queueToWake returns the queue that must hear of the batch: one that makes a run,
// or that may be all that a parked run was waiting for.
func (w *writer) queueToWake() string {
	news := func(r Record) bool {
		ends := r.Kind == KindState && r.Outcome.State == Cancelled
		return r.Kind == KindDecision || w.start.Parent == "" && (r.Kind == KindStart || ends) || r.Kind == KindRemark && r.Call == RemarkQueued
	}
	if w.start.Queue == "" || !slices.ContainsFunc(w.batch, news) {
		return ""
	}
	return QueueOf(w.start.Queue, w.start.Machine)
}

// RemarkQueued records that a person has resumed a run that workers drive.
const RemarkQueued = "queued"

// handOver resumes a run as far as its first step, and leaves that to a worker.
func (w *writer) handOver() error {
	if w.ready() {
		w.leaveInterrupted("it waits for a worker")
	}
	w.record(Record{Kind: KindRemark, Call: RemarkQueued})
	return w.commit()
}

const (
	// maxReason is how much of a worker's reason for declining a run is kept, in bytes.
	maxReason = 600
	// maxDeclines is how many such reasons a run's detail holds.
	maxDeclines = 16
)

// Decline says, in the detail of a run that waits for a worker, why one on this machine will not drive it. Each reason
// is added once and none is replaced, so that offering the run to worker after worker adds nothing to its journal.
func (e *Engine) Decline(id, reason string) error {
	w, err := e.own(newHistory(id, nil))
	if err != nil {
		return err
	}
	defer w.release()
	if w.outcome.State == Cancelled || !w.ready() {
		return nil
	}
	const turnedDown = " turned it down: "
	said := "the worker " + e.Machine + turnedDown + text.OneLine(reason, maxReason)
	var lines []string
	if w.outcome.State == Interrupted && strings.Contains(w.outcome.Detail, turnedDown) {
		lines = strings.Split(w.outcome.Detail, "\n")
	}
	if slices.Contains(lines, said) || len(lines) >= maxDeclines {
		return nil
	}
	w.leaveInterrupted(strings.Join(append(lines, said), "\n"))
	return w.commit()
}

// leaveInterrupted takes a run that is ready as far as its first step.
func (w *writer) leaveInterrupted(detail string) {
	w.transition(Outcome{State: Running})
	w.transition(Outcome{State: Interrupted, Detail: detail})
}

var errDrained = errors.New("its worker was stopped")

// Work is Drive for a worker, which may be asked at any time and any number of
// times: it moves a run only if that is due to move, and never resumes one that was
// cancelled. Ending ctx drains the run, and leaves it interrupted for another worker.
// No call begins after that. Those under way have grace to finish, and effects as long as they need.
func (e *Engine) Work(ctx context.Context, id string, grace time.Duration) (Status, error) {
	w, err := e.own(newPlayableHistory(id))
	if err != nil {
		return Status{}, err
	}
	defer w.release()
	if w.start.Queue == "" || !e.Here(w.start.Machine) { // the id has passed to another run
		return Status{}, fmt.Errorf("%w for this worker: %s", journal.ErrNotFound, id)
	}
	if w.outcome.State == Cancelled {
		return w.status(), nil
	}
	work, cut := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cut(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, func() { cut(errDrained) }) })()
	w.account.drain = ctx
	if err := w.drive(work, ruleChain{}, Options{}); err != nil {
		return Status{}, err
	}
	return w.status(), nil
}

func (r *Run) draining() bool { return r.account.drain.Err() != nil }
