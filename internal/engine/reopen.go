package engine

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// A call can take up what an earlier one left unfinished: see Call.Retries.
//
// An error reply ends a call, but does not prove that nothing happened. So a retry begins in
// doubt about the earlier attempt, and doubt.go settles that as it would a lost reply.
// A child run that failed is repaired and goes on, so that it makes no effect a second time.

// unsure reports whether the call failed, may have happened all the same, and has had no retry.
func (c *entry) unsure() bool { return c.errored && !c.retried }

// lost counts the attempts in doubt that the call has made itself.
func (c *entry) lost() int { return c.unknown - c.inherited }

// mayHaveHappened reports whether an effect that ends with this receipt could have happened, though it failed.
func (c *entry) mayHaveHappened(receipt *Record) bool {
	open := c.unknown
	if receipt.Refused {
		open--
	}
	return receipt.Error != "" && receipt.Code != CodeBadResult && c.class.Irreversible() && open > 0
}

// Unsure reports whether a finished call is an effect that failed, and may have happened all the same.
func (p *Pending) Unsure() bool { return p.err == nil && p.taken && p.entry.errored }

// Refused reports whether a finished call is an effect that was tried, and surely did nothing.
func (p *Pending) Refused() bool {
	return p.err == nil && p.taken && p.entry.receipt.Refused && !p.entry.errored
}

// reopen puts a retry in doubt about the attempt that it follows.
func (r *Run) reopen(p *Pending) {
	earlier := p.entry // a repair has dropped its receipt
	if p.entry.attempts == 0 {
		earlier = r.calls[p.Retries]
	}
	if earlier == nil || !earlier.unsure() || r.failing || r.closing {
		return
	}
	if r.hasOwnEntry(p, earlier) {
		return
	}
	class := earlier.class
	if class == Keyed && callKey(p.Tool, p.args, "") != callKey(earlier.tool, earlier.args, "") {
		class = Opaque // a key stands for one set of arguments
	}
	event := CallEvent{Run: r.id, Call: p.Name, Tool: earlier.tool, Args: earlier.args}
	r.record(Record{
		Kind: KindReopen, Call: p.Name, Retries: earlier.name, Tool: earlier.tool, Class: class,
		Key: r.key(earlier.name), Item: r.itemOf(p), Payload: earlier.args,
	})
	r.observe(event)
}

// hasOwnEntry reports whether p only looks like a retry: it is for another item, and a person has signed or struck an entry for it.
// After a repair, items may have other names.
func (r *Run) hasOwnEntry(p *Pending, earlier *entry) bool {
	list, item := r.account.signedList(), r.itemOf(p)
	if list == nil || earlier.listed == "" || earlier.item == item || earlier.repairs < r.repair.Number {
		return false
	}
	list.mu.Lock()
	defer list.mu.Unlock()
	return list.left[earlier.listed] > 0 || list.strikes.isNextStruck(list.strikes.group(earlier.listed, item))
}

func (h *history) applyReopen(r *Record) {
	c, earlier := h.entry(r.Call), h.entry(r.Retries)
	earlier.retried = true
	c.byRepair = earlier.repairs < h.repair.Number
	c.errored, c.retried = false, false
	c.item = r.Item
	c.tool, c.class, c.key, c.args = r.Tool, r.Class, r.Key, r.Payload
	c.sent, c.lastFault, c.listed = earlier.sent, earlier.lastFault, earlier.listed
	c.attempts = max(c.attempts, 1)
	c.unknown, c.inherited = 1, 1
}

// failsAgain reports whether a repair has sent the key of an attempt which ended in an error, and got an error too.
// A flow's own retry just fails again, since the flow may know what to do about that.
func (r *Run) failsAgain(p *Pending, failure *Failure) bool {
	c := p.entry
	return c.class == Keyed && c.inherited > 0 && c.byRepair && failure.Code != CodeBadResult && !r.closing
}

// askAboutRetry leaves such a retry to a person. Its receiver may have saved the first error, and then no
// repair with that key could succeed or show what happened. If nothing did, the next attempt has a new key.
func (r *Run) askAboutRetry(p *Pending, failure *Failure, used Usage) {
	const why = "its key was answered with an error again, which the receiver may have saved; if it did not happen, it is sent with a new key"
	r.record(Record{
		Kind: KindFault, Call: p.Name, Error: asStored(cmp.Or(failure.Message, "failed")), Code: asStored(failure.Code),
		Usage: used.metered(), Doubt: failure.Unsure, Spent: true,
	})
	r.ask(p, InDoubt, doubtText(p.entry, r.key(p.Name), why))
	r.reviewTurn(p)
}

// failedChild returns the call whose child run p is to go on with, if there is one.
func (r *Run) failedChild(p *Pending) *entry {
	earlier := r.calls[p.Retries]
	if earlier == nil || earlier.retried || !endingIn(earlier.receipt).fellShort() {
		return nil
	}
	return earlier
}

// fellShort reports whether a child run has ended in a way that a person can mend.
func (e Ended) fellShort() bool { return e.State == Failed || e.State == Exhausted }

// MustGoOn reports whether a retry of the child run must take it up where it stopped.
func (e Ended) MustGoOn() bool { return e.fellShort() && (e.Acted || e.Unsure) }

// hasActed is Ended.Acted for a run beneath r. An effect that was refused does not count, so that
// a retry can read afresh. One that a preview or a dry run stood in for does, so that it is listed once.
func (r *Run) hasActed(h *history) bool {
	for _, c := range h.calls { // the archive takes none of a tool's first calls
		succeeded := c.receipt != nil && (c.receipt.Error == "" || c.receipt.Code == CodeBadResult)
		isEffect := c.attempts > 0 && c.class.Irreversible() || c.stoodIn && r.tools[c.tool].Class.Irreversible()
		unsettled := c.receipt == nil && c.doubtful() // a person may have said that it happened, after its run had stopped for good
		if c.errored || unsettled || succeeded && isEffect {
			return true
		}
		if ended := endingIn(c.receipt); ended.Acted || ended.Unsure {
			return true
		}
	}
	return slices.ContainsFunc(h.openChildren(), r.hasActed)
}

// endingIn returns how a receipt says that a child run ended, or the zero value.
func endingIn(receipt *Record) (ended Ended) {
	if receipt != nil && receipt.Tool == ToolChild {
		_ = json.Unmarshal(receipt.Payload, &ended) // a receipt with an error has none
	}
	return ended
}

// adoptChild makes c the call of a child run that has been another's.
func (h *history) adoptChild(c *entry) {
	i, known := h.places[c.childID]
	if !known {
		h.places[c.childID] = len(h.children)
		h.children = append(h.children, c)
		return
	}
	earlier := h.children[i]
	earlier.retried = true
	h.children[i] = c
	c.adopted = true
	c.byRepair = earlier.repairs < h.repair.Number
	c.child, earlier.failedRun = earlier.failedRun, nil
	if c.child == nil && earlier.receipt != nil { // reading the child's records will charge this again
		h.account.refund(earlier.receipt.Usage.pooled())
	}
}

// repairFor gives a child run the input and the allowance of its parent's new call, unless that is done already.
// After a person's repair the allowance is a total, as any budget is. A flow's own retry gets all of it again.
func (w *writer) repairFor(call string, s Start) error {
	if w.repairedFor == call || !w.outcome.final() {
		return nil
	}
	o := Options{Budget: s.Budget, repairFor: call, renew: w.retriedByFlow}
	// A deputy's limits are its own. An allowance that is as it was must not take back what retries have added.
	if !o.renew && (w.deputy() != nil || maps.Equal(s.Budget, w.start.Budget)) {
		o.Budget = nil
	}
	if w.outcome.State == Failed {
		o.Repair = func(failed Start) (json.RawMessage, error) {
			if failed.Flow != s.Flow { // its deputy
				return failed.Input, nil
			}
			return s.Input, nil
		}
	}
	if err := w.amend(o); err != nil {
		return err
	}
	return w.commit()
}
