package engine

import (
	"cmp"
	"encoding/json"
)

// A deputy is a child that does its parent's work. Its success is a result, like
// any child's. Any other ending is handed up: the parent stops in the same way, and
// the budget or repair that a person then gives the parent reaches the deputy. So
// the work goes on where it stopped, and is never begun a second time.

// handUp marks the ending of a deputy that is its parent's too. A failure before
// any work stays a result, since there is nothing to go on with.
func (r *Run) handUp(o Outcome) Outcome {
	o.HandedUp = r.start.Deputy && o.final() && o.State != Succeeded && !o.BadInput
	return o
}

// deputy returns the unfinished child that does the run's work, if there is one.
func (h *history) deputy() *history {
	for _, child := range h.openChildren() {
		if child.start.Deputy {
			return child
		}
	}
	return nil
}

// raised reports whether the budget that stopped the run, or its deputy, has grown since.
func (h *history) raised() bool {
	deputy := h.deputy()
	return h.since.raised || deputy != nil && deputy.raised()
}

// amendDeputy passes a person's changes down, and returns what is left for the run itself.
func (w *writer) amendDeputy(o Options) (_ Options, err error) {
	deputy := w.deputy()
	if deputy == nil || o.Repair == nil && len(o.Budget) == 0 {
		return o, nil
	}
	theirs := o
	theirs.Repair, theirs.Accept = nil, nil
	if o.renew {
		theirs.Budget = deputy.start.Budget
	}
	if o.Repair != nil && deputy.outcome.State == Failed {
		theirs.Repair, o.Repair = o.Repair, func(s Start) (json.RawMessage, error) { return s.Input, nil }
	}
	w.forEachChild(func(child *writer) {
		if child.history == deputy {
			err = child.amend(theirs)
		}
	})
	return o, cmp.Or(err, w.err)
}
