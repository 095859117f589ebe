package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"
)

// This file serves a flow that hosts a user's Go code, which may take any time
// and need not do the same thing twice.

// Context ends when the run is cancelled, or its time is up.
func (r *Run) Context() context.Context { return r.ctx }

// Finished reports whether the journal has a receipt for a call.
func (r *Run) Finished(call string) bool {
	c := r.find(call)
	return c != nil && c.receipt != nil
}

// Begun returns the calls that the journal knows under a prefix, in the order of their names.
func (r *Run) Begun(prefix string) (calls []Earlier) {
	if r.archive != nil {
		r.err = cmp.Or(r.err, errors.New("a flow with BulkAfter cannot list its calls"))
	}
	for _, c := range r.sortedCalls(func(c *entry) bool { return strings.HasPrefix(c.name, prefix) }) {
		calls = append(calls, c.earlier())
	}
	return calls
}

// Receive waits for a value from another goroutine, while the run goes on hearing
// its inbox and spending its time. No call may be outstanding.
func Receive[T any](r *Run, from <-chan T) (value T, err error) {
	for !r.stopped {
		r.readMail()
		if r.commit() != nil {
			r.abandon()
			break
		}
		select {
		case value = <-from:
			if r.ctx.Err() == nil { // or else the value may only be word of that
				return value, nil
			}
		case <-r.signal:
		case <-r.ctx.Done():
			r.stopped = true
		}
	}
	return value, ErrStopped
}
