package engine

import (
	"cmp"
	"fmt"
	"time"
)

// An attempt with an intent and no receipt is in doubt: it may have happened.
// This file decides what becomes of it, by its class, and never guesses.

// repeatable stops a call that must not be tried again without a person, or
// that has been tried too often.
func (r *Run) repeatable(p *Pending) bool {
	c := p.entry
	if c.attempts == 0 || p.isBuiltin() {
		return true
	}
	if c.unknown > 0 {
		p.args = c.args // what was judged and sent, whatever the flow says now
	} else if p.Retries != "" {
		p.args = p.asked // the attempt that it followed may have had others
	}
	if c.doubtful() || c.unknown > 0 && p.tool.Class.Irreversible() {
		if why := r.unsafe(p); why != "" {
			r.ask(p, InDoubt, doubtText(c, r.key(p.Name), why))
			return false
		}
	}
	if c.outOfAttempts() {
		r.fail(p, &Failure{Code: c.lastCode, Message: fmt.Sprintf("%s (gave up after %d attempts)", c.lastFault, c.faults+c.parks)}, Usage{})
		return false
	}
	return true
}

const (
	opaqueReason = "the tool can neither repeat it safely nor look it up"
	strayReason  = "a lookup does not find it"
)

// opaque reports whether the call is in doubt and only a person can settle it.
// A class that the engine does not know is treated so.
func (c *entry) opaque() bool { return c.doubtful() && c.class != Keyed && c.class != Lookup }

// unsafe says why an effect in doubt cannot be settled by machine, or nothing if it can.
func (r *Run) unsafe(p *Pending) string {
	c, tool := p.entry, p.tool
	ttl := cmp.Or(tool.KeyTTL, DefaultKeyTTL)
	switch age := r.now().Sub(time.UnixMilli(c.sent)); {
	case c.opaque() && tool.Class == Keyed && c.inherited > 0:
		return "its retry has other arguments, and so another key"
	case c.opaque():
		return opaqueReason
	case tool.Execute == nil || p.Tool != c.tool || tool.Class != c.class || c.class == Lookup && tool.Lookup == nil:
		return "the tool has changed since it was sent"
	case c.outOfAttempts():
		return fmt.Sprintf("%d attempts to settle it failed", c.faults+c.parks)
	case r.replaying(): // had its key been too old when the run looked, the journal would have the request
	case c.class == Keyed && (age >= ttl || age < 0):
		return fmt.Sprintf("its receiver keeps a key for only %s", ttl)
	}
	return ""
}

// askAboutDoubt puts to a person the calls in doubt that are chosen, and not yet asked about.
func (w *writer) askAboutDoubt(chosen func(*entry) bool, why string) {
	for _, c := range w.sortedCalls(chosen) {
		if c.request == nil {
			w.raise(c.name, c.tool, c.args, InDoubt, doubtText(c, w.key(c.name), why), builtin{})
		}
	}
}

// askAboutAllDoubt leaves no effect in doubt unasked about, here or in any run beneath.
func (w *writer) askAboutAllDoubt() {
	w.askAboutDoubt((*entry).doubtful, "its run is ending")
	w.forEachChild((*writer).askAboutAllDoubt)
}

// holdIfInDoubt holds back an outcome that nothing would follow while an effect is
// in doubt: no resume would ever come to settle it.
func (r *Run) holdIfInDoubt(o Outcome) Outcome {
	if !o.final() || o.State == Exhausted && r.start.Parent == "" {
		return o
	}
	if !r.replaying() {
		r.askAboutAllDoubt()
	}
	for _, q := range r.pending() {
		if q.Kind == InDoubt {
			return Outcome{State: NeedsHuman, Cause: InDoubt, Detail: q.Text}
		}
	}
	return o
}

func doubtText(c *entry, key, why string) string {
	text := fmt.Sprintf("%s (call %s, key %s) may or may not have happened, and %s", c.tool, c.name, key, why)
	if c.stray {
		text += "; the machine that had it in hand fell silent, and may send it yet, so make sure that its process has ended"
	}
	if c.lastFault != "" {
		text += "; the last error was: " + c.lastFault
	}
	return text
}

// lookUp looks for the traces of an attempt in doubt, if its tool can, and
// reports whether it has begun to.
func (r *Run) lookUp(p *Pending) bool {
	if p.entry.unknown == 0 || p.tool.Lookup == nil || p.isBuiltin() {
		return false
	}
	attempt, tool := r.attempt(p), p.tool
	r.launch(func() func() {
		reply, found, err := tool.Lookup(r.ctx, attempt)
		if err == nil && !found && tool.InFlight > 0 {
			select {
			case <-time.After(tool.InFlight):
				reply, found, err = tool.Lookup(r.ctx, attempt)
			case <-r.ctx.Done():
				err = r.ctx.Err()
			}
		}
		return func() {
			switch {
			case err != nil:
				// Whatever its type, a failed lookup says nothing of the attempt.
				r.fault(p, fmt.Errorf("lookup: %s", err.Error()), Usage{})
			case found:
				// It happened, and what it used may be known to nobody.
				reply.Usage = cmp.Or(reply.Usage, p.entry.reserved)
				r.succeed(p, reply)
			case p.entry.stray && p.entry.class == Lookup:
				r.ask(p, InDoubt, doubtText(p.entry, attempt.Key, strayReason))
				r.reviewTurn(p)
			default:
				r.record(Record{Kind: KindAbsent, Call: p.Name})
				r.observeNotDone(p)
				r.todo = append(r.todo, p)
			}
		}
	})
	return true
}
