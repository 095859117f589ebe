package sim_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
)

// A plan is a generated flow: steps to take, so many at a time.
type plan struct {
	Steps  []step
	Width  int
	Strict bool // the first call that fails, fails the run
	Budget engine.Budget
}

// A step is one call, and the script of how the world treats it.
type step struct {
	Name, Tool    string // the name is unique in the whole tree
	Span          time.Duration
	Lap           bool
	Reserve, Uses int64     // tokens, and as much cost
	Troubles      []trouble // for its first attempts
	Rejected      bool      // if a person is asked
	Child         *plan
}

type trouble int

const (
	none trouble = iota
	busy
	usageLimit
	requestLost
	replyLost
	refused
	troubles
)

var (
	effects = []string{"keyed", "brief", "lookup", "opaque", "guarded"}
	tools   = append([]string{"read", "local", "forbidden"}, effects...)
	menu    = append([]string{"wait", "sleep", "ask", "note", "read", "keyed", "lookup", "opaque"}, tools...)
)

// generate makes a plan of about size calls in all.
func generate(rng *rand.Rand, prefix string, size int) *plan {
	p := &plan{Width: 1 + rng.IntN(4), Strict: rng.IntN(3) == 0, Budget: engine.Budget{}}
	for d, most := range [...]int64{engine.Laps: 2, engine.Steps: 4, engine.Time: 3000, engine.Tokens: 250, engine.Cost: 250, engine.Effects: 3} {
		if rng.IntN(4) == 0 {
			p.Budget[engine.Dimension(d)] = engine.Limit{Max: 1 + rng.Int64N(most)}
		}
	}
	for size > 0 {
		s := step{
			Name: prefix + string(rune('a'+len(p.Steps))), Tool: menu[rng.IntN(len(menu))],
			Span: time.Duration(rng.Int64N(int64(3 * time.Second))), Lap: rng.IntN(3) == 0, Rejected: rng.IntN(4) == 0,
		}
		if rng.IntN(2) == 0 {
			s.Reserve = 1 + rng.Int64N(100)
			s.Uses = 1 + rng.Int64N(s.Reserve*5/4) // now and then more than it said
		}
		for rng.IntN(5) < 2 {
			s.Troubles = append(s.Troubles, busy+trouble(rng.IntN(int(troubles-busy))))
		}
		calls := 1
		if len(prefix) < 2 && rng.IntN(4) == 0 {
			calls = 1 + rng.IntN(min(size, 4))
			s.Tool, s.Child = "child", generate(rng, s.Name, calls)
		}
		p.Steps, size = append(p.Steps, s), size-calls
	}
	return p
}

func (p *plan) start() engine.Start {
	input, _ := json.Marshal(p) // a plan always encodes
	return engine.Start{Flow: "plan", Input: input, Budget: p.Budget, Grant: tools}
}

func (s step) call() engine.Call {
	switch s.Tool {
	case "wait":
		return engine.Wait(s.Name, s.Span)
	case "sleep":
		return engine.Sleep(s.Name, s.Span)
	case "ask":
		return engine.Ask(s.Name, engine.Question, "well?")
	case "note":
		return engine.Note(s.Name, s.Name)
	case "child":
		return engine.Child(s.Name, s.Child.start())
	}
	reserve := engine.Usage{engine.Tokens: s.Reserve, engine.Cost: s.Reserve}
	if s.Lap {
		reserve[engine.Laps] = 1
	}
	return engine.Call{Name: s.Name, Tool: s.Tool, Args: s.Name, Reserve: reserve}
}

// flow plays the plan that is its input. Its output is the results
// in the order that they came, so a replay that saw another order would differ.
func flow(r *engine.Run) (engine.Outcome, error) {
	var p plan
	if err := r.Input(&p); err != nil {
		return engine.Outcome{}, err
	}
	var results []string
	for started := 0; len(results) < len(p.Steps); {
		for ; started < min(len(results)+p.Width, len(p.Steps)); started++ {
			r.Start(p.Steps[started].call())
		}
		done, err := r.Next()
		if err != nil {
			return engine.Outcome{}, err
		}
		var value json.RawMessage
		if err = done.Result(&value); err != nil && p.Strict {
			return engine.Outcome{}, err
		}
		results = append(results, fmt.Sprintf("%s %s %v", done.Name, value, err))
	}
	output, err := json.Marshal(results)
	return engine.Outcome{State: engine.Succeeded, Cause: engine.Completed, Output: output}, err
}
