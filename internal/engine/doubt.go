package engine

import (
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
	if c.unknown > 0 && c.class.Irreversible() {
		if why := r.unsafe(p); why != "" {
			r.ask(p, InDoubt, doubtText(c, r.key(p.Name), why))
			return false
		}
	}
	if c.faults >= maxFaults {
		r.fail(p, &Failure{c.lastCode, fmt.Sprintf("%s (gave up after %d attempts)", c.lastFault, c.faults)}, Usage{})
		return false
	}
	return true
}

const opaqueReason = "the tool can neither repeat it safely nor look it up"

// unsafe says why an effect in doubt cannot be settled by machine, or nothing if it can.
func (r *Run) unsafe(p *Pending) string {
	c, tool := p.entry, p.tool
	switch age := time.Since(time.UnixMilli(c.sent)); {
	case c.class == Opaque:
		return opaqueReason
	case tool.Execute == nil || tool.Class != c.class || c.class == Lookup && tool.Lookup == nil:
		return "the tool is no longer of the class that it was sent under"
	case c.faults >= maxFaults:
		return fmt.Sprintf("%d attempts to settle it failed", c.faults)
	case c.class == Keyed && tool.KeyTTL > 0 && (age >= tool.KeyTTL || age < 0) && !r.replaying():
		return fmt.Sprintf("its receiver keeps a key for only %s", tool.KeyTTL)
	}
	return ""
}

func doubtText(c *entry, key, why string) string {
	text := fmt.Sprintf("%s (call %s, key %s) may or may not have happened, and %s", c.tool, c.name, key, why)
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
				r.succeed(p, reply)
			default:
				r.record(Record{Kind: KindAbsent, Call: p.Name})
				r.todo = append(r.todo, p)
			}
		}
	})
	return true
}
