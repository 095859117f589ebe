package engine

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
)

// Effects whose rules read the same fact take turns, across a tree of runs, or two refunds could
// both pass on "nothing has been refunded". An effect has its turn from when it is judged until
// the journal says how it ended. One in doubt keeps it, since it may be sent again without the rules.
// An effect's identity (once.go) counts as one more of its facts.
//
// A turn is stalled while its effect waits for a person, sleeps, or is in a run that has stopped.
// A run whose calls wait only for stalled turns stops too, with Outcome.Behind.

// A turn is one effect's claim on its facts. It is held, or else waits in the line for one of them.
type turn struct {
	facts  []string
	behind string // the fact in whose line it waits
	ended  bool

	stalled, everStalled bool

	run  *Run // with call, whom to tell while it waits
	call *Pending
}

// A turnTable has the turns of a tree of runs. The ledger's judging lock guards it, and them.
type turnTable struct {
	holders map[string]*turn    // by fact
	lines   map[string][]*turn  // by fact, oldest first
	left    map[[2]string]*turn // by run and call: of effects in doubt whose runs have yet to take them up

	// cleared counts the turns that have ended after a stall. Each may let a child run go on. It needs no lock.
	cleared atomic.Int64
}

// heldByOther returns one of the facts that a turn other than own holds, if there is one.
func (tt *turnTable) heldByOther(facts []string, own *turn) string {
	for _, fact := range facts {
		if holder := tt.holders[fact]; holder != nil && holder != own {
			return fact
		}
	}
	return ""
}

func (tt *turnTable) hold(t *turn) {
	t.behind = ""
	for _, fact := range t.facts {
		tt.holders[fact] = t
	}
}

func (tt *turnTable) wait(t *turn, fact string) {
	t.behind = fact
	tt.lines[fact] = append(tt.lines[fact], t)
}

// end frees what t holds, and hands each fact to the first in its line.
func (tt *turnTable) end(t *turn) {
	if t == nil {
		return
	}
	t.ended = true
	if t.everStalled {
		tt.cleared.Add(1)
	}
	for _, fact := range t.facts {
		if tt.holders[fact] == t {
			delete(tt.holders, fact)
		}
	}
	for _, fact := range t.facts {
		tt.handOn(fact)
	}
}

// handOn gives a turn all of its facts or none, so that no two can wait for each other.
func (tt *turnTable) handOn(fact string) {
	for tt.holders[fact] == nil && len(tt.lines[fact]) > 0 {
		next := tt.lines[fact][0]
		tt.lines[fact] = tt.lines[fact][1:]
		if next.ended {
			continue
		}
		if other := tt.heldByOther(next.facts, nil); other != "" {
			tt.wait(next, other)
			next.run.post(func() {}) // that one may be stalled
			continue
		}
		tt.hold(next)
		next.run.post(func() { next.run.turnHasCome(next) })
	}
	if len(tt.lines[fact]) == 0 {
		delete(tt.lines, fact)
	}
}

// stall wakes the runs that wait for t, so that they can stop.
func (tt *turnTable) stall(t *turn) {
	if t.stalled {
		return
	}
	t.stalled, t.everStalled = true, true
	for _, fact := range t.facts {
		for _, waiting := range tt.lines[fact] {
			waiting.run.post(func() {})
		}
	}
}

// restore gives their turns to the effects in doubt in a run and beneath it.
func (tt *turnTable) restore(h *history) {
	for _, c := range h.calls {
		if facts := c.factsInDoubt(); len(facts) > 0 {
			t := &turn{facts: facts}
			tt.hold(t)
			tt.stall(t)
			tt.left[[2]string{h.id, c.name}] = t
		}
	}
	for _, child := range h.openChildren() {
		tt.restore(child)
	}
}

// factsInDoubt returns what a call must keep its turn on. A person's word that it happened
// lets rules read again, but other calls for its identity need its receipt.
func (c *entry) factsInDoubt() (facts []string) {
	if c.lost() == 0 || !c.doubtful() {
		return nil
	}
	if c.request == nil || c.request.decision == nil {
		facts = c.facts
	}
	identity, _ := identityOf(c.tool, c.name)
	return withIdentity(facts, identity)
}

func withIdentity(facts []string, identity string) []string {
	if identity == "" {
		return facts
	}
	return append(slices.Clip(facts), identity)
}

// withTurns calls use under the lock that guards the turns.
func (r *Run) withTurns(use func(*turnTable)) {
	r.account.judging.Lock()
	defer r.account.judging.Unlock()
	use(&r.account.turns)
}

// openTurns reads the turns from the journal. The top-level run does it for all, since a call
// may be judged before the child run that has an effect in doubt is driven.
func (r *Run) openTurns() {
	if r.start.Parent != "" || r.replaying() {
		return
	}
	r.withTurns(func(tt *turnTable) {
		tt.holders, tt.lines, tt.left = map[string]*turn{}, map[string][]*turn{}, map[[2]string]*turn{}
		tt.restore(r.history)
	})
}

// closeTurns ends the turns of a run that has stopped, except those of its effects in doubt.
func (r *Run) closeTurns() {
	for p := range r.hasTurn {
		r.withTurns(func(tt *turnTable) {
			if p.entry.lost() == 0 {
				tt.end(p.turn)
				return
			}
			tt.stall(p.turn)
			tt.left[[2]string{r.id, p.Name}] = p.turn
		})
	}
}

// takeUpTurn gives p the turn that it was left with when its run last stopped.
func (r *Run) takeUpTurn(p *Pending) {
	if p.turn != nil || p.entry.attempts == 0 || !p.entry.class.Irreversible() {
		return
	}
	r.withTurns(func(tt *turnTable) {
		call := [2]string{r.id, p.Name}
		p.turn = tt.left[call]
		delete(tt.left, call)
	})
}

// needsTurn reports whether p rests on facts, and could change them.
func (r *Run) needsTurn(p *Pending) bool {
	return len(p.facts) > 0 && p.tool.Class.Irreversible() && p.StandIn == nil && !r.start.Preview
}

// awaitsTurn puts p in line if another effect holds one of its facts, and reports whether it did.
// The caller holds the judging lock.
func (r *Run) awaitsTurn(p *Pending) bool {
	tt := &r.account.turns
	fact := tt.heldByOther(p.facts, p.turn)
	if fact == "" || !r.needsTurn(p) {
		return false
	}
	r.getInLine(p, withIdentity(p.facts, p.identity), fact)
	return true
}

// getInLine has p let go of all that it holds, and wait for some facts in the line for one of them.
func (r *Run) getInLine(p *Pending, facts []string, behind string) {
	tt := &r.account.turns
	tt.end(p.turn)
	p.turn = &turn{facts: facts, run: r, call: p}
	tt.wait(p.turn, behind)
	r.inLine[p] = true
}

// takeIdentity gives p the turn for its identity, unless it must wait for that.
func (r *Run) takeIdentity(p *Pending) bool {
	r.withTurns(func(tt *turnTable) {
		switch holder := tt.holders[p.identity]; holder {
		case nil:
			tt.end(p.turn)
			p.turn = &turn{facts: []string{p.identity}}
			tt.hold(p.turn)
		case p.turn:
		default:
			r.getInLine(p, []string{p.identity}, p.identity)
		}
	})
	return !r.inLine[p]
}

// takeTurn gives p the facts that it was permitted on, unless it must wait for them.
// The caller holds the judging lock, and has since before they were read.
func (r *Run) takeTurn(p *Pending) bool {
	if r.awaitsTurn(p) {
		return false
	}
	earlier := p.turn // for the facts of its last judgement
	p.turn = nil
	var facts []string
	if r.needsTurn(p) {
		facts = p.facts
	}
	if facts = withIdentity(facts, p.identity); len(facts) > 0 {
		p.turn = &turn{facts: facts}
		r.account.turns.hold(p.turn)
	}
	r.account.turns.end(earlier)
	return true
}

func (r *Run) turnHasCome(t *turn) {
	if p := t.call; p.turn == t {
		delete(r.inLine, p)
		r.todo = append(r.todo, p)
	}
}

// reviewTurn is for a call that has gone as far down the path as it can. It keeps its turn only if it may have happened.
func (r *Run) reviewTurn(p *Pending) {
	if p.turn == nil {
		delete(r.hasTurn, p)
		return
	}
	r.hasTurn[p] = true
	blocked := len(r.blocked) > 0 && r.blocked[len(r.blocked)-1] == p
	switch {
	case r.inLine[p]:
	case p.entry.lost() == 0:
		r.endTurn(p)
	case blocked, r.timers[p] != nil && p.parks():
		r.withTurns(func(tt *turnTable) { tt.stall(p.turn) })
	default:
		r.withTurns(func(*turnTable) { p.turn.stalled = false })
	}
}

// endTurn lets go of p's facts, or of its place in line.
func (r *Run) endTurn(p *Pending) {
	t := p.turn
	if t == nil {
		return
	}
	p.turn = nil
	delete(r.inLine, p)
	delete(r.hasTurn, p)
	end := func() { r.withTurns(func(tt *turnTable) { tt.end(t) }) }
	if p.entry.attempts == 0 && p.entry.receipt == nil { // a denial comes under the judging lock, so its turn cannot end at once
		end()
		return
	}
	r.after = append(r.after, end) // until its ending is on disk, a crash would have it sent again
}

// leaveLines takes the run's calls out of the lines, and returns them in their order.
func (r *Run) leaveLines() []*Pending {
	waiting := slices.SortedFunc(maps.Keys(r.inLine), func(a, b *Pending) int { return cmp.Compare(a.n, b.n) })
	for _, p := range waiting {
		r.endTurn(p)
	}
	return waiting
}

// expectsTurn reports whether a call waits for a turn that will come while the run stays awake.
func (r *Run) expectsTurn() (expects bool) {
	if len(r.inLine) == 0 {
		return false
	}
	r.withTurns(func(tt *turnTable) {
		for p := range r.inLine {
			if p.turn.behind == "" || !tt.holders[p.turn.behind].stalled {
				expects = true
				return
			}
		}
	})
	return expects
}

// hasWaiting reports whether one of the calls that are blocked, or wait for a time, is chosen.
func (r *Run) hasWaiting(chosen func(*Pending) bool) bool {
	return slices.ContainsFunc(r.blocked, chosen) || slices.ContainsFunc(r.timed(), chosen)
}

// childMayHaveTurn reports whether p's child run stopped behind a turn, and a stalled one has ended since it was driven.
func (r *Run) childMayHaveTurn(p *Pending) bool {
	return p.childIsBehind() && !p.held && p.turnsCleared < r.account.turns.cleared.Load()
}

func (p *Pending) childIsBehind() bool { return p.entry.child != nil && p.entry.child.outcome.Behind }

// wakeChildrenBehind drives such child runs again, and reports whether there were any.
func (r *Run) wakeChildrenBehind() bool {
	if r.account.turns.cleared.Load() == 0 { // as in most runs, which need not look through all their waiting calls
		return false
	}
	if r.ctx.Err() != nil || r.draining() || r.interrupted != nil || !r.hasWaiting(r.childMayHaveTurn) {
		return false
	}
	r.wakeAnswered()
	return true
}

// markBehind completes the outcome of a run that has stopped while its calls wait for turns.
func (r *Run) markBehind(o Outcome) Outcome {
	if len(r.inLine) == 0 && !r.hasWaiting((*Pending).childIsBehind) || r.ctx.Err() != nil {
		return o
	}
	waitsForNothingElse := o.State == Interrupted && r.interrupted == nil && !r.draining()
	switch {
	case !waitsForNothingElse:
	case r.start.Parent != "":
		o = Outcome{State: Sleeping, Detail: "it waits for an effect in doubt, which has the same identity as its own, or whose rules read the same"}
	case !r.replaying(): // the flow no longer makes the call that has the turn
		r.askAboutAllDoubt()
		o = r.whyStopped()
	}
	o.Behind = true
	return o
}
