package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/lapwing/lapwing/internal/journal"
)

// A run can stop where its flow cannot act: when it is exhausted, or is cancelled while parked.
// What must be done at any stop, such as telling a person, is a closing call. It takes the call
// path like any other, but needs no grant, costs nothing, and never waits for a person.

// A ClosingCall is made once for each stop of a run.
type ClosingCall struct {
	// Name tells the closing calls of one stop apart.
	Name string
	Tool string
	Body Tool
	Args any
}

// closingPrefix begins the name of a closing call: closing/STOP/NAME/TRY.
const closingPrefix = "closing/"

// IsClosing reports whether a call in the journal is a closing call.
func IsClosing(call string) bool { return strings.HasPrefix(call, closingPrefix) }

// leaseTimeout bounds the wait for the owner of a stopped run to release it.
const leaseTimeout = 10 * pollInterval

var errWanted = errors.New("another process wants the run")

// Close makes the closing calls that are due for a run's latest stop. One that has succeeded
// is not made again; one that failed, or that a crash cut off, is. It returns their failures.
// A run that is not stopped is left to whoever stops it next, and one that another process is closing, to that.
func (e *Engine) Close(ctx context.Context, id string, due func(Status) ([]ClosingCall, error)) error {
	w, err := e.ownToClose(ctx, id)
	if errors.Is(err, errWanted) {
		return nil
	} else if err != nil {
		return err
	}
	release := sync.OnceFunc(w.release)
	defer release()
	if w.readInbox() {
		w.cancelParked(Requested)
	}
	if err := w.commit(); err != nil || w.outcome.State.Unfinished() {
		return err
	}
	calls, err := due(w.status())
	if err != nil {
		return err
	}

	r := newRun(ctx, w, Toolbox{}, ruleChain{})
	r.closing = true
	r.grace = ctx
	r.cancel = func(error) {} // a call under way is left to finish, even if its receipt cannot be written
	defer r.releaseOnMessage(release)()
	err = r.makeClosingCalls(calls)
	if errors.Is(r.err, errWanted) {
		return nil
	}
	return cmp.Or(r.err, err)
}

// ownToClose is own, but waits out an owner that has a stopped run for a moment, as a decision does.
// It returns errWanted if the owner is driving the run, or is making its closing calls.
func (e *Engine) ownToClose(ctx context.Context, id string) (*writer, error) {
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	w, owned := e.waitToOwn(ctx, newHistory(id, nil))
	if !errors.Is(owned, journal.ErrOwned) {
		return w, owned
	}
	h, err := e.load(id)
	if err != nil {
		return nil, err
	}
	if h.outcome.State.Unfinished() {
		return nil, errWanted
	}
	for r, err := range e.Records(id, h.changed) {
		if err == nil && IsClosing(r.Call) {
			return nil, errWanted
		}
	}
	return nil, owned
}

func (r *Run) makeClosingCalls(calls []ClosingCall) error {
	var started []*Pending
	for _, c := range calls {
		identity := fmt.Sprintf("%s%d/%s", closingPrefix, r.changed, c.Name)
		started = append(started, r.Start(Call{Name: r.nextTry(identity), Tool: c.Tool, Args: c.Args, Key: derive(r.start.Seed, identity), body: &c.Body}))
	}
	var failures []error
	for _, p := range started {
		if err := r.Await(p); err != nil {
			return err
		}
		failures = append(failures, p.Result(nil))
	}
	return errors.Join(failures...)
}

// nextTry names the first try at a closing call that has not failed.
func (h *history) nextTry(identity string) string {
	for try := 1; ; try++ {
		name := fmt.Sprintf("%s/%d", identity, try)
		if receipt := h.entry(name).receipt; receipt == nil || receipt.Error == "" {
			return name
		}
	}
}

// releaseOnMessage releases the run's lease as soon as its inbox has a message. A notification's
// command may itself approve or resume the run, and would otherwise wait for its own end.
func (r *Run) releaseOnMessage(release func()) (stop func()) {
	ctx, stop := context.WithCancel(r.ctx)
	look := func() {
		if unread, _ := r.engine.Store.Inbox(r.id); len(unread) > 0 && r.commit() == nil {
			r.err = errWanted
			release()
		}
	}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pollInterval):
				r.post(look)
			}
		}
	}()
	return stop
}

// ownFromCloser is own, but also takes a stopped run from a process that holds it only to make
// closing calls. It posts an empty message, on which that process releases it.
func (e *Engine) ownFromCloser(ctx context.Context, h *history) (*writer, error) {
	w, owned := e.own(h)
	if !errors.Is(owned, journal.ErrOwned) {
		return w, owned
	}
	now, err := e.load(h.id)
	if err != nil || now.outcome.State.Unfinished() {
		return nil, owned
	}
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	if err := e.send(ctx, h.id, message{}); err != nil {
		return nil, owned
	}
	return e.own(h)
}
