package engine

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
)

// A Dimension is one thing that a budget limits.
type Dimension int

// The dimensions. Those with no unit are counts.
const (
	Laps Dimension = iota
	Steps
	Time // milliseconds
	Tokens
	Cost // billionths of a US dollar
	Effects
	dimensions
)

// Dollar is one US dollar in the unit of Cost.
const Dollar = 1_000_000_000

// Unlimited is what is left of a dimension that has no limit.
const Unlimited = math.MaxInt64

var dimensionNames = [dimensions]string{"laps", "steps", "time", "tokens", "cost", "effects"}

// Dimensions lists every dimension, in the order that messages use.
var Dimensions = []Dimension{Laps, Steps, Time, Tokens, Cost, Effects}

func (d Dimension) String() string { return dimensionNames[d] }

// MarshalText lets a dimension be a key in JSON.
func (d Dimension) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (d *Dimension) UnmarshalText(name []byte) error {
	if *d = Dimension(slices.Index(dimensionNames[:], string(name))); *d < 0 {
		return fmt.Errorf("unknown budget %q", name)
	}
	return nil
}

// Format writes an amount of d as a person would: 15, 1h30m, $0.25.
func (d Dimension) Format(amount int64) string {
	switch d {
	case Time:
		span := time.Duration(amount) * time.Millisecond
		if span < time.Minute {
			return span.Round(100 * time.Millisecond).String()
		}
		return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(span.Round(time.Second).String())
	case Cost:
		if amount > 0 && amount < Dollar/100 {
			return "$" + strconv.FormatFloat(float64(amount)/Dollar, 'f', -1, 64)
		}
		return fmt.Sprintf("$%.2f", float64(amount)/Dollar)
	}
	return strconv.FormatInt(amount, 10)
}

// pooled reports whether d adds up through a tree of runs. Laps and steps are
// each run's own, and time passes for all of them at once.
func (d Dimension) pooled() bool { return d >= Tokens }

// Usage is an amount of each dimension: Usage{Laps: 1, Tokens: 800}.
type Usage [dimensions]int64

// Plus adds v to u. It sticks at the largest value rather than wrap around.
func (u Usage) Plus(v Usage) Usage {
	for d := range u {
		u[d] = min(u[d], Unlimited-max(v[d], 0)) + v[d]
	}
	return u
}

// AtLeast raises each dimension of u to that of v.
func (u Usage) AtLeast(v Usage) Usage {
	for d := range u {
		u[d] = max(u[d], v[d])
	}
	return u
}

func (u Usage) minus(v Usage) Usage {
	for d := range u {
		u[d] -= v[d]
	}
	return u
}

// positive is u without its amounts below zero.
func (u Usage) positive() Usage {
	for d := range u {
		u[d] = max(u[d], 0)
	}
	return u
}

// metered is the part of u that is only known after a call.
func (u Usage) metered() Usage { return Usage{Tokens: max(u[Tokens], 0), Cost: max(u[Cost], 0)} }

// counted is the part of u that is known before a call, and charged once
// however many attempts it takes.
func (u Usage) counted() Usage { return Usage{Laps: u[Laps], Steps: u[Steps], Effects: u[Effects]} }

// pooled is the part of u that a parent is charged for.
func (u Usage) pooled() Usage { return Usage{Tokens: u[Tokens], Cost: u[Cost], Effects: u[Effects]} }

// MarshalJSON writes the dimensions that are not zero, by name.
func (u Usage) MarshalJSON() ([]byte, error) { return u.appendJSON(nil), nil }

func (u Usage) appendJSON(out []byte) []byte {
	out = append(out, '{')
	empty := len(out)
	for d, amount := range u {
		if amount == 0 {
			continue
		}
		if len(out) > empty {
			out = append(out, ',')
		}
		out = append(append(append(out, '"'), dimensionNames[d]...), '"', ':')
		out = strconv.AppendInt(out, amount, 10)
	}
	return append(out, '}')
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (u *Usage) UnmarshalJSON(data []byte) error {
	var named struct {
		Laps    int64 `json:"laps"`
		Steps   int64 `json:"steps"`
		Time    int64 `json:"time"`
		Tokens  int64 `json:"tokens"`
		Cost    int64 `json:"cost"`
		Effects int64 `json:"effects"`
	}
	err := jsonv2.Unmarshal(data, &named)
	*u = Usage{named.Laps, named.Steps, named.Time, named.Tokens, named.Cost, named.Effects}
	return err
}

// A Budget holds totals for a run's whole life. A dimension that is absent has
// no limit of the run's own.
type Budget map[Dimension]Limit

// A Limit is the most that a run may use of one dimension.
type Limit struct {
	Max int64 `json:"max"`
	// Default marks a limit that the user did not set. It binds where usage is
	// reported, but usage that goes unreported is no reason to stop.
	Default bool `json:"default,omitempty"`
}

// Max returns the limit on d, or Unlimited.
func (b Budget) Max(d Dimension) int64 {
	if limit, ok := b[d]; ok {
		return limit.Max
	}
	return Unlimited
}

// after returns the totals that leave all of b to a run that has used so much.
func (b Budget) after(used Usage) Budget {
	totals := Budget{}
	for d, limit := range b {
		limit.Max = min(limit.Max, Unlimited-used[d]) + used[d]
		totals[d] = limit
	}
	return totals
}

// Own returns the limits that are each run's own, and that a child so needs for itself.
func (b Budget) Own() Budget { return Budget{Laps: b[Laps], Steps: b[Steps]} }
