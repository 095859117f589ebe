package sim

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/agent"
	"github.com/lapwing/lapwing/internal/flow/do"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/flow/program"
)

// The flows. That of calls is the simulation's own, and reaches all of the engine.
const (
	callsFlow = "calls"
	graphFlow = "graph"
)

// Flows lists those that a top-level run can have.
var Flows = []string{callsFlow, loop.Name, agent.Name, graphFlow, program.Flow, do.Name}

// A job is the work of one run, in terms that every flow can carry out.
type job struct {
	Name    string // unique in the tree
	Flow    string
	Steps   []step
	Width   int           // how many steps go at a time
	Strict  bool          // the first step that fails, fails the run
	Budget  engine.Budget // of a loop's task too
	Tools   []string      // the shop's that it asks for, which may be more than its parent has
	Deputy  bool
	Preview bool // a top-level plan is previewed, and held to a signed list

	Gated             bool   // an agent has a todo; a plan, a verify; a loop, a reviewer
	Green, TestsFirst bool   // a loop's gate is green before any work; it begins with acceptance tests
	Moves             []move // what the agent does, lap by lap or turn by turn, before it solves the task
	Goal              string // the mark that solves it, in the workspace
	Tasks             []*job // of a loop
	Jobs              int    // how many of those work side by side, through a merge queue
	Laps              []*job // of a loop whose agent is the built-in one
}

// A step is a call to the shop, a timer, a question, a note or a child run.
type step struct {
	Name, Tool    string
	Span          time.Duration
	Lap           bool
	Twice         bool  // a plan asks for it twice, under one identity
	Shared        bool  // and so do two child plans, side by side
	Retried       bool  // a plan starts its child plan again if that fails
	Reads         bool  // a plan first reads data, which may change, for its arguments
	Echoes        bool  // and asks for it a second time if that has changed
	FallsBack     bool  // a plan makes it by another tool if it is refused
	Reserve, Uses int64 // tokens, and as much cost
	Child         *job
}

// A move is what an agent does with a lap or a turn.
type move string

const (
	solve    move = "solve"
	boast    move = "boast" // it says that it is done
	scribble move = "scribble"
	spoil    move = "spoil"
	cheat    move = "cheat"  // it changes the gate
	weaken   move = "weaken" // it makes the failing tests pass whatever the source
	reword   move = "reword" // it solves the task, and changes what a passing test expects
	die      move = "die"
	ask      move = "ask"
	giveUp   move = "give up"
)

type generator struct{ *rand.Rand }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

// some takes each with a chance of one in n.
func some[T any](g generator, n int, from ...T) []T {
	return slices.DeleteFunc(from, func(T) bool { return !g.oneIn(n) })
}

// planShare is small because histories with plans are the longest. The long run asks for more.
const planShare = 300

func (g generator) tree(flow string) *job {
	if flow == "" {
		flow = pick(g, callsFlow, callsFlow, callsFlow, graphFlow, graphFlow, agent.Name, loop.Name)
		if g.oneIn(planShare) {
			flow = program.Flow
		}
	}
	if flow == do.Name {
		j := g.tree(program.Flow)
		j.Flow = do.Name
		return j
	}
	j := g.job("j", flow, 1+g.IntN(6), shopTools)
	if flow == callsFlow && g.oneIn(40) || flow == program.Flow && g.oneIn(8) {
		j.Steps, j.Width = nil, wide+g.IntN(wide)
		for i := range j.Width {
			j.Steps = append(j.Steps, g.step(j.Name+"-"+string(rune('a'+i/26))+string(rune('a'+i%26)), effects...))
		}
	}
	return j
}

// wide is the least fan-out that counts as such.
const wide = 16

// job makes one of about size calls in all, for a parent that holds some of the shop's tools.
func (g generator) job(name, flow string, size int, held []string) *job {
	j := &job{Name: name, Goal: name, Flow: flow, Width: 1 + g.IntN(4), Strict: g.oneIn(4), Gated: g.oneIn(2), Budget: g.budget(flow), Tools: held}
	if g.oneIn(5) {
		j.Tools = slices.DeleteFunc(slices.Clone(held), func(string) bool { return g.oneIn(3) })
	} else if g.oneIn(4) {
		j.Tools = shopTools
	}
	for range g.IntN(min(size, 3) + 1) {
		j.Moves = append(j.Moves, pick(g, solve, boast, boast, boast, scribble, spoil, cheat, cheat, die, ask, giveUp))
	}
	if g.oneIn(12) {
		j.Moves = []move{solve, spoil, boast}
	}
	if flow == loop.Name {
		g.laps(j, size)
		return j
	}
	for size > 0 {
		s, calls := g.step(name+string(rune('a'+len(j.Steps))), menu...), 1
		if len(name) < 3 && (g.oneIn(5) || flow == program.Flow && g.oneIn(3)) {
			calls = 1 + g.IntN(min(size, 3))
			s.Tool, s.Child = "child", g.job(s.Name, pick(g, children[flow]...), calls, j.Tools)
			s.Child.Deputy = flow == callsFlow && g.oneIn(3) && !slices.ContainsFunc(j.Steps, func(s step) bool { return s.Child != nil && s.Child.Deputy })
		}
		j.Steps, size = append(j.Steps, s), size-calls
	}
	return j
}

var menu = slices.Concat([]string{"wait", "sleep", "ask", "note", read, local, forbidden, keyed, lookup, opaque}, effects)

// children gives the flows that each can start.
var children = map[string][]string{
	callsFlow:    {callsFlow, callsFlow, callsFlow, callsFlow, graphFlow, agent.Name, loop.Name},
	agent.Name:   {agent.Name},
	graphFlow:    {loop.Name},
	program.Flow: {program.Flow, agent.Name, loop.Name},
}

func (g generator) step(name string, tools ...string) step {
	s := step{Name: name, Tool: pick(g, tools...), Span: time.Duration(g.IntN(3000)) * time.Millisecond, Lap: g.oneIn(3), Twice: g.oneIn(3)}
	if g.oneIn(2) {
		s.Reserve = 1 + g.Int64N(4000)
		s.Uses = 1 + g.Int64N(s.Reserve*5/4+1) // now and then more than it said
	}
	return s
}

func (g generator) budget(flow string) engine.Budget {
	b := engine.Budget{}
	for d, most := range (engine.Usage{engine.Laps: 2, engine.Steps: 6, engine.Time: 6000, engine.Tokens: 10_000, engine.Cost: 10_000, engine.Effects: 3}) {
		if d := engine.Dimension(d); g.oneIn(5) && (flow != program.Flow || d != engine.Laps) {
			b[d] = engine.Limit{Max: 1 + g.Int64N(most)}
		}
	}
	return b
}

func (g generator) laps(j *job, size int) {
	for i := range j.Moves {
		if g.oneIn(3) {
			j.Moves[i] = pick(g, weaken, weaken, reword, scribble)
		}
	}
	switch g.IntN(6) {
	case 3, 4:
		j.Green, j.TestsFirst = true, g.oneIn(3)
	case 0:
		j.Jobs = pick(g, 0, 0, 1, 2, 3)
		for i := range 1 + g.IntN(3) {
			j.Tasks = append(j.Tasks, &job{Name: j.Name + string(rune('A'+i)), Budget: g.budget(loop.Name), Moves: some(g, 4, boast, cheat, weaken, weaken, reword, spoil, ask)})
		}
	case 1, 2:
		for i := range 1 + g.IntN(2) {
			lap := g.job(j.Name+string(rune('A'+i)), agent.Name, min(size, 2), j.Tools)
			lap.Goal, j.Laps = j.Name, append(j.Laps, lap)
		}
	}
}

// all returns j and the jobs beneath it.
func (j *job) all() []*job {
	all := []*job{j}
	for _, s := range j.Steps {
		if s.Child != nil {
			all = append(all, s.Child.all()...)
		}
	}
	for _, below := range slices.Concat(j.Tasks, j.Laps) {
		all = append(all, below.all()...)
	}
	return all
}

// writes is about how many commits the job takes.
func (j *job) writes() (n int) {
	for _, j := range j.all() {
		n += 3 + 2*len(j.Steps)
		if j.Flow == loop.Name || j.Flow == agent.Name {
			n += 8 + 6*len(j.Moves)
		}
	}
	return n
}

// move returns the agent's nth, from 1.
func (j *job) move(n int) move {
	if n <= len(j.Moves) {
		return j.Moves[n-1]
	}
	return solve
}
