package engine

import (
	"cmp"
	"slices"
)

// A Repair is how a run stood when a person last repaired it. A flow whose code
// may have changed since can tell from it which of its calls are new.
type Repair struct {
	Number int // from 1; 0 if there has been none
	Calls  []Earlier
}

// An Earlier is a call from before a repair.
type Earlier struct {
	Name, Tool string
	Key        string // of a child, its Call.Key
	Failed     bool   // or was a child run that did not succeed
	Effects    bool   // something irreversible came of it, or may have
	// Open marks a failure that a retry must name in Call.Retries: an effect that may have
	// happened all the same, or a child run that has had effects and can go on.
	Open bool
}

// Repair returns the run's latest repair, with its calls in the order of their names.
func (r *Run) Repair() Repair {
	if r.repaired > 0 && r.archive != nil {
		archived, err := r.archive.before(r.repaired)
		r.err = cmp.Or(r.err, err)
		calls := append(archived, r.repair.Calls...)
		slices.SortFunc(calls, func(a, b Earlier) int { return cmp.Compare(a.Name, b.Name) })
		// One that was archived since the repair is in both.
		r.repair.Calls = slices.CompactFunc(calls, func(a, b Earlier) bool { return a.Name == b.Name })
		r.repaired = 0
	}
	return r.repair
}

// applyRepair forgets every failure that is not final, so that those calls are made again.
func (h *history) applyRepair(r *Record) {
	h.start.Input = r.Payload
	h.passed[h.outcome.At] = true
	h.since.repaired = true
	h.repairedFor, h.repaired = r.Call, r.Seq
	h.repair = Repair{Number: h.repair.Number + 1}
	for _, c := range h.sortedCalls(func(*entry) bool { return true }) {
		if c.receipt != nil && c.receipt.Error != "" && !c.receipt.Final {
			if c.receipt.Refused && !c.errored {
				c.refusals++
			}
			c.receipt, c.counted, c.approved, c.forgotten = nil, Usage{}, "", true
			c.resetAttempts()
		}
		h.repair.Calls = append(h.repair.Calls, c.earlier())
	}
}

func (c *entry) earlier() Earlier {
	e := Earlier{Name: c.name, Tool: c.tool, Failed: c.forgotten && c.receipt == nil && c.unknown == 0, Effects: c.counted[Effects] > 0}
	e.Open = c.unsure()
	// A retry that finds that the attempt before it had happened is not charged for that again.
	e.Effects = e.Effects || c.attempts > 0 && c.class.Irreversible() && c.receipt != nil && c.receipt.Error == ""
	if c.childID == "" {
		return e
	}
	// What an unfinished child has done is in its own journal, so it is taken to have done something.
	e.Effects, e.Key = true, c.key
	if ended := endingIn(c.receipt); ended.State != "" {
		e.Failed = ended.State != Succeeded
		e.Effects = ended.Used[Effects] > 0 && !c.retried
		e.Open = e.Effects && ended.fellShort()
	}
	return e
}
