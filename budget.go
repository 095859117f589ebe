package lapwing

import (
	"strconv"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/spec"
)

// A Budget holds totals for a run's whole life, across every resume. Zero leaves
// a limit as it is: at its default in a new run, and unchanged in a resumed one.
// To go on with an exhausted run, raise the limit and resume.
//
// Tokens, cost and effects add up through child runs. Time runs only while the
// run is being driven.
type Budget struct {
	// Steps counts a graph's steps, and each call but those to a person.
	Steps int64
	// Laps is for a Loop.
	Laps    int64
	Time    time.Duration
	Tokens  int64
	CostUSD float64
	// Effects counts the calls to tools that are not Read.
	Effects int64
}

// Usage is how much of each part of a Budget a run has used.
type Usage Budget

func usageOf(u engine.Usage) Usage {
	return Usage{
		Steps: u[engine.Steps], Laps: u[engine.Laps], Time: time.Duration(u[engine.Time]) * time.Millisecond,
		Tokens: u[engine.Tokens], CostUSD: float64(u[engine.Cost]) / engine.Dollar, Effects: u[engine.Effects],
	}
}

// flags are settings as the command line gives them, so that both are read in one way.
type flags []spec.Flag

func (f flags) with(name string, values ...string) flags {
	if len(values) == 0 || len(values) == 1 && values[0] == "" {
		return f
	}
	return append(f, spec.Flag{Name: name, Values: values})
}

func (b Budget) flags() (f flags) {
	limit := func(name string, set bool, value string) {
		if set {
			f = f.with("max-"+name, value)
		}
	}
	limit("laps", b.Laps != 0, strconv.FormatInt(b.Laps, 10))
	limit("steps", b.Steps != 0, strconv.FormatInt(b.Steps, 10))
	limit("time", b.Time != 0, b.Time.String())
	limit("tokens", b.Tokens != 0, strconv.FormatInt(b.Tokens, 10))
	limit("cost", b.CostUSD != 0, strconv.FormatFloat(b.CostUSD, 'f', -1, 64))
	limit("effects", b.Effects != 0, strconv.FormatInt(b.Effects, 10))
	return f
}

func (b Budget) limits() (engine.Budget, error) { return spec.Budget(b.flags()) }
