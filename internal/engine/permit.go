package engine

import (
	"fmt"
	"slices"
	"strings"
)

// permit checks the grant, then the rules, then the approval. If an earlier
// attempt may have taken effect, only the grant is checked: a denial now could not undo it.
func (r *Run) permit(p *Pending) bool {
	if p.isBuiltin() || p.permitted {
		return true
	}
	granted := r.closing || slices.Contains(r.start.Grant, p.Tool)
	if !granted || p.tool.Execute == nil && p.StandIn == nil {
		r.deny(p, fmt.Sprintf("the tool %s is not granted to this run", p.Tool))
		return false
	}
	if p.entry.lost() > 0 || p.entry.unknown > 0 && p.tool.Lookup != nil {
		return true
	}
	if len(r.rules) > 0 {
		r.account.judging.Lock()
		defer r.account.judging.Unlock()
		if r.awaitsTurn(p) { // reading now would be in vain
			return false
		}
		p.facts = nil
	}
	event := CallEvent{Run: r.id, Call: p.Name, Tool: p.Tool, Args: p.args, Local: p.tool.Class == Local, InDoubt: p.entry.inherited > 0, reused: p.isReused()}
	p.approval, p.caveat = "", ""
	if !p.isReused() { // or it was judged when it was made
		why, allowed := r.applyRules(p, event)
		if !allowed || !r.approved(p, why) {
			return false
		}
	}
	if len(r.rules) > 0 && !r.takeTurn(p) {
		return false
	}
	if q := p.entry.request; q != nil {
		event.Approved = q.rulesReason()
	}
	p.permitted = true
	r.observe(event)
	return true
}

// applyRules reports whether the rules let p go on, and why it needs approval, if it does.
func (r *Run) applyRules(p *Pending, event CallEvent) (why string, allowed bool) {
	if p.tool.Approval {
		why = needsApproval
	}
	for _, rule := range r.rules {
		ruling, err := rule.judge(r.ctx, event)
		r.noteFacts(p, ruling.Facts)
		switch {
		case r.ctx.Err() != nil:
			return "", r.alive(p)
		case err != nil:
			r.unjudged(p, err)
			return "", false
		case ruling.Deny:
			r.deny(p, RuleDenial+ruling.Reason)
			return "", false
		case ruling.Ask:
			why = withReason(why, ruling.Reason)
		}
	}
	return why, true
}

// approved reports whether p has any approval that it needs, or leaves that to a list's signature. Otherwise it asks for one.
func (r *Run) approved(p *Pending, why string) bool {
	keyed := why // the part of the reason that an entry of a list must have too
	if p.second.why != "" {
		why = withReason(why, p.second.why)
	}
	if p.second.inDoubt {
		keyed = why
	}
	switch {
	case why == "":
	case r.defersApproval(p):
		p.approval = noteFor(why)
		p.caveat = strings.TrimPrefix(p.approval, noteFor(keyed))
	case p.entry.approved != digest(p.args) || p.reasonChanged(why):
		r.ask(p, Approval, p.Tool+why)
		return false
	}
	return true
}

// noteFor words why a call needs approval for its entry in a list.
func noteFor(why string) string {
	if why == "" {
		return ""
	}
	return "it" + asStored(why)
}

// defersApproval reports whether p is not made for real, or is made only with an entry that a person has signed.
func (r *Run) defersApproval(p *Pending) bool {
	return p.StandIn != nil || r.start.Preview && p.tool.Class != Read || r.start.Listed && p.isEffect()
}
