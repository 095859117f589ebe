package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
)

// ErrDiverged means that a flow, played against its own receipts, did not come
// to the outcome that the journal holds.
var ErrDiverged = errors.New("replay diverged")

// A Replayed is what Replay found.
type Replayed struct {
	Recorded, Derived Outcome
	Runs              int // the run and those beneath it
	Records           int64
	// Outdated says that the outcome came from an earlier version of the flow, which
	// this program does not have. It is taken as recorded.
	Outdated bool
}

// Replay checks the chain and the signatures of a run and of every run beneath
// it, and derives each outcome again. It executes nothing and writes nothing.
func (e *Engine) Replay(id string) (Replayed, error) {
	whole := newPlayableHistory(id)
	if err := e.catchUp(whole, Unlimited); err != nil {
		return Replayed{}, err
	}
	found := Replayed{Recorded: whole.outcome, Runs: 1, Records: whole.seq}
	for _, child := range whole.status().Children {
		below, err := e.Replay(child)
		if err != nil {
			return found, err
		}
		found.Runs += below.Runs
		found.Records += below.Records
	}

	found.Outdated = e.outdated(whole) || whole.migrated > whole.changed && whole.outcome.State != Running
	if neverBegan := whole.changed == 0; neverBegan || found.Outdated {
		found.Derived = found.Recorded
		return found, nil
	}
	// What people did after the outcome, such as raising the budget, had no part in it.
	h := whole
	if whole.outcome.State != Running && whole.changed < whole.seq || len(whole.openChildren()) > 0 {
		last := whole.seq
		h = newPlayableHistory(id)
		if whole.outcome.State != Running {
			last = whole.changed
		}
		if err := e.catchUp(h, last); err != nil {
			return found, err
		}
	}
	flow, toolbox, err := e.flow(h)
	if err != nil {
		return found, err
	}
	toolbox.Rule, toolbox.Observe = nil, nil // what rules denied or held is in the journal
	outOfTime := h.elapsed >= h.account.budget.Max(Time)
	run := newRun(context.Background(), &writer{history: h, engine: e}, toolbox, ruleChain{})
	found.Derived = run.play(flow)
	if run.err != nil {
		return found, run.err
	}
	if agree(found.Recorded, found.Derived, whole, outOfTime) {
		return found, nil
	}
	derived := found.Derived.String()
	if derived == found.Recorded.String() {
		derived = "another output"
	}
	return found, fmt.Errorf("%w: run %s is recorded as %s, but its receipts give %s", ErrDiverged, id, found.Recorded, derived)
}

func agree(recorded, derived Outcome, h *history, outOfTime bool) bool {
	switch {
	case recorded.State == Running, recorded.State == Interrupted, recorded.State == Cancelled, recorded.Paused:
		return true // brought about from outside, at any point of the flow
	case recorded.State == Succeeded, recorded.State == Failed:
	case recorded.Inherited, recorded.Unlisted, slices.ContainsFunc(h.openChildren(), movedAlone):
		return derived.State != Succeeded // brought about by another run's journal, which has moved on
	case h.start.Listed && derived.State == Exhausted:
		return true // an effect that waits for an entry is not priced again, though others spend meanwhile
	case recorded.Behind:
		return derived.State != Succeeded // a replay has no rules, and so lets calls go on that waited for a turn
	case outOfTime && h.deputy() != nil && h.deputy().outcome.HandedUp:
		return derived.State != Succeeded // the clock came before its deputy's ending could
	case outOfTime && recorded.Cause == Cause(Time.String()):
		return derived.State != Succeeded // the clock came before a graph's step could pass on a call's failure
	case outOfTime, // by the clock, at any point of the flow
		recorded.Cause == InDoubt && h.start.Parent != "": // by a limit that the request now hides: see holdIfInDoubt
		return derived.State != Succeeded && derived.State != Failed
	}
	return recorded.State == derived.State && recorded.Cause == derived.Cause && bytes.Equal(recorded.Output, derived.Output)
}

// movedAlone reports whether a child run has changed while its parent stood still.
func movedAlone(h *history) bool {
	return h.since.decided || h.outcome.Unlisted || h.start.Deputy && (h.since.raised || h.since.repaired) || h.outcome.State == Cancelled || slices.ContainsFunc(h.openChildren(), movedAlone)
}
