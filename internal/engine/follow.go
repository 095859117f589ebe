package engine

import (
	"errors"

	"github.com/lapwing/lapwing/internal/journal"
)

// A Follower says where a run stands as often as it is asked. It reads each
// record once, and keeps nothing of the calls that are over.
type Follower struct {
	engine  *Engine
	history *history
	each    func(run string, r Record)
	skims   bool
}

// Follow returns a Follower that shows each every record of the run and of the
// runs beneath it. A child's records come before its parent's receipt for it.
func (e *Engine) Follow(id string, each func(run string, r Record)) *Follower {
	return &Follower{engine: e, history: newHistory(id, nil), each: each}
}

// FollowSkimming is Follow, but begins each run with Skim.
func (e *Engine) FollowSkimming(id string, each func(run string, r Record)) *Follower {
	f := e.Follow(id, each)
	f.skims = true
	return f
}

// Walk shows each the records that a run and those beneath it have so far, as Follow does.
func (e *Engine) Walk(id string, each func(run string, r Record)) error {
	return e.Follow(id, each).Read()
}

// Read shows the records that are new since the last time.
func (f *Follower) Read() error { return f.read(f.history) }

// Status is Engine.Status. After an error, the Follower is of no further use.
func (f *Follower) Status() (Status, error) { return f.engine.statusAfter(f.history, f.read) }

func (f *Follower) read(h *history) error {
	for r, err := range f.engine.unseenBy(h, f.skims) {
		if err != nil {
			return err
		}
		c := h.calls[r.Call]
		endsChild := r.Kind == KindReceipt && c != nil && c.childID != ""
		if endsChild {
			if err := f.readChild(h, c); err != nil {
				return err
			}
			if endingIn(&r).fellShort() {
				c.failedRun = c.child
			}
		}
		if err := h.applyStored(&r); err != nil {
			return err
		}
		f.each(h.id, r)
		if endsChild { // its entry stays, since a repair may start that child again
			c.receipt.Payload = nil
		} else if r.Kind == KindReceipt {
			delete(h.calls, r.Call)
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
		c.child = parent.newChild(c.childID)
	}
	if err := f.read(c.child); !errors.Is(err, journal.ErrNotFound) { // as in catchUp
		return err
	}
	return nil
}
