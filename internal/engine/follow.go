package engine

import (
	"errors"
	"fmt"

	"github.com/lapwing/lapwing/internal/journal"
)

// A Follower says where a run stands as often as it is asked. It reads each
// record once, and keeps nothing of the calls that are over.
type Follower struct {
	engine  *Engine
	history *history
	each    func(run string, r Record)
}

// Follow returns a Follower that shows each every record of the run and of the
// runs beneath it. A child's records come before its parent's receipt for it.
func (e *Engine) Follow(id string, each func(run string, r Record)) *Follower {
	return &Follower{e, newHistory(id, nil), each}
}

// Status is Engine.Status. After an error, the Follower is of no further use.
func (f *Follower) Status() (Status, error) {
	owned := func() bool { return f.engine.Store.Owned(f.history.id) }
	was := owned()
	if err := f.read(f.history); err != nil {
		return Status{}, err
	}
	s := f.history.status()
	if s.State == Running && !was && !owned() {
		s.State = Interrupted
	}
	return s, nil
}

func (f *Follower) read(h *history) error {
	for r, err := range f.engine.Records(h.id, h.seq) {
		if err != nil {
			return err
		}
		if c := h.calls[r.Call]; r.Kind == KindReceipt && c != nil && c.childID != "" {
			if err := f.readChild(h, c); err != nil {
				return err
			}
		}
		if err := h.apply(&r); err != nil {
			return fmt.Errorf("%w: run %s, record %d: %w", journal.ErrDamaged, h.id, r.Seq, err)
		}
		f.each(h.id, r)
		if r.Kind == KindReceipt {
			if r.Payload = nil; h.calls[r.Call].childID == "" || r.Error == "" { // a repair may start that child again
				delete(h.calls, r.Call)
			}
		}
	}
	for _, c := range h.children {
		if c.receipt == nil {
			if err := f.readChild(h, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Follower) readChild(parent *history, c *entry) error {
	if c.child == nil {
		c.child = newHistory(c.childID, parent.account)
	}
	if err := f.read(c.child); !errors.Is(err, journal.ErrNotFound) { // as in catchUp
		return err
	}
	return nil
}
