package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/text"
)

// A repeatGuard keeps a repaired plan from doing again, in another way, what it has done. A
// reworded prompt must not mail everyone twice, nor may a payment be retried that a catch has
// made by another route. While a recorded effect is unmatched, it holds back every new one.
// If the plan then comes to a stand, they need a person's approval.
type repeatGuard struct {
	repair     int
	known      map[string]bool     // every call from before the repair
	unmatched  map[string]string   // the effects among them that the plan has not made again, and their tools
	identities map[string][]string // the calls by which each once has happened
	open       map[string][]string // the failures that a retry takes up, by what they were calls of
	verdict    *engine.Pending
	held       []heldCall

	heldChildren int // how many of the held calls are child runs

	widening bool // the program has been asked to begin more of its work, and has yet to answer
	widened  bool // it has, so more calls may be held than it would have under way
	stuck    bool // it has no more
}

// A heldCall waits to learn whether it needs approval.
type heldCall struct {
	call engine.Call
	then func(*engine.Pending)
}

// loadRepair sorts out the calls from before a repair.
func loadRepair(repair engine.Repair) (names, repeatGuard) {
	n := names{count: map[string]int{}, failed: map[string]bool{}}
	g := repeatGuard{
		repair: repair.Number, known: map[string]bool{}, unmatched: map[string]string{},
		identities: map[string][]string{}, open: map[string][]string{},
	}
	for _, c := range repair.Calls {
		name := c.Name
		if _, step := queueStep(name); step != "" || What(name) == previewCalls { // see openQueue
			continue
		}
		if What(name) == "plan" || What(name) == "loop" { // the child and its check go together
			name = strings.TrimSuffix(name, prepareSuffix)
		}
		name, discarded := strings.CutSuffix(name, discardSuffix)
		n.failed[name] = n.failed[name] || c.Failed || discarded
		g.known[c.Name] = true // a child that was only checked is still new
		if c.Effects || c.Open {
			g.unmatched[name] = c.Tool
		}
		identity, _, isOnce := engine.SplitOnce(name)
		switch {
		case c.Open && isOnce:
			g.addOpen(identity, name)
		case c.Open && c.Key != "":
			g.addOpen(c.Key, name)
		case c.Open:
			g.addOpen(baseOf(name), name)
		case c.Effects && isOnce:
			g.identities[identity] = append(g.identities[identity], name)
		}
	}
	return n, g
}

func (g *repeatGuard) addOpen(kind, name string) { g.open[kind] = append(g.open[kind], name) }

// keepIfUnsure has the next call of a kind begin in doubt, if this one has failed and may have happened all the same.
func (g *repeatGuard) keepIfUnsure(kind string, call *engine.Pending) {
	if call.Unsure() {
		g.addOpen(kind, call.Name)
	}
}

// takeOpen returns the failure that a new call is to take up, if any: one with the same arguments, or of the kind given.
func (g *repeatGuard) takeOpen(name string, kinds ...string) string {
	if g.known[name] {
		return ""
	}
	for _, kind := range append(kinds, baseOf(name)) {
		if open := g.open[kind]; len(open) > 0 {
			g.open[kind] = open[1:]
			g.match(open[0])
			return open[0]
		}
	}
	return ""
}

func (g *repeatGuard) watching() bool { return len(g.unmatched) > 0 || len(g.held) > 0 }

func (g *repeatGuard) match(name string) { delete(g.unmatched, name) }

// callUnlessRepeat makes a call that may have effects, unless it is new and could repeat one.
func (p *plan) callUnlessRepeat(call engine.Call, then func(*engine.Pending)) {
	g := &p.repeats
	g.match(call.Name)
	if g.known[call.Name] {
		p.call(call, then)
		return
	}
	g.held = append(g.held, heldCall{call, then})
	if call.Tool == engine.ToolChild {
		g.heldChildren++
	}
	p.judgeHeld()
}

// judgeHeld lets the held calls go if nothing is unmatched, or a person has decided on them.
func (p *plan) judgeHeld() {
	g := &p.repeats
	if len(g.unmatched) > 0 && g.verdict == nil {
		return
	}
	held := g.held
	g.held, g.heldChildren = nil, 0
	for _, h := range held {
		if len(g.unmatched) > 0 && g.verdict.Result(nil) != nil {
			p.refuse(h)
		} else {
			h.call.Paced = g.widened
			p.call(h.call, h.then)
		}
	}
	g.widened = false
	clear(held)
	g.held = held[:0] // every effect passes through it
}

// refuse gives a held call the person's no as its result. The note costs a step, so a plan cannot try for ever.
func (p *plan) refuse(h heldCall) {
	if h.call.Retries != "" {
		p.repeats.addOpen(baseOf(h.call.Name), h.call.Retries)
	}
	name := p.names.number(fmt.Sprint(Aside, "/refused-", p.repeats.repair))
	p.note(name, h.call.Name, func() { h.then(p.repeats.verdict) })
}

// release is for when the plan can go no further without the held calls. It
// reports whether there were any.
func (p *plan) release() bool {
	g := &p.repeats
	if len(g.held) == 0 {
		return false
	}
	p.judgeHeld()
	if len(g.held) == 0 {
		return true
	}
	if !g.stuck { // the items that a map has yet to begin may match the rest
		g.widening = true
		p.askToWiden()
		return true
	}
	first := g.held[0].call
	var subject engine.Subject
	for _, held := range g.held {
		subject.Calls = append(subject.Calls, engine.QuotedCall{Tool: What(held.call.Name), Args: describe(held.call)})
	}
	subject.Summary = fmt.Sprintf("the repaired plan has not matched %s, so its new calls may do the same again, or by another route. "+
		"Approving allows all of them, those that follow too. It is waiting to make %s:", g.describeUnmatched(), text.Count(len(g.held), "call"))
	p.call(engine.AskAbout(fmt.Sprint(repairCalls, "/", g.repair), engine.Approval, fmt.Sprintf(
		"the repaired plan has not matched %s, so its new calls may do the same again, or by another route. `lapwing effects %s` lists what was done. "+
			"Approving allows all of them, starting with %s: %s",
		g.describeUnmatched(), p.run.ID(), What(first.Name), text.Head(describe(first), 1000),
	), subject), func(verdict *engine.Pending) { g.verdict = verdict })
	return true
}

// repairCalls begins the name of the request to let a repaired plan's new calls go.
const repairCalls = "repair"

func (g *repeatGuard) describeUnmatched() string {
	counts := map[string]int{}
	for _, tool := range g.unmatched {
		counts[tool]++
	}
	var parts []string
	for _, tool := range slices.Sorted(maps.Keys(counts)) {
		if tool == engine.ToolChild {
			parts = append(parts, text.Count(counts[tool], "earlier child run")+" with effects")
		} else {
			parts = append(parts, text.Count(counts[tool], "earlier call")+" to "+tool)
		}
	}
	return strings.Join(parts, " and ")
}

func describe(call engine.Call) string {
	if start, ok := call.Args.(engine.Start); ok {
		return start.Title
	}
	return fmt.Sprintf("%s", call.Args)
}
