package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// A State is where a run stands: under way, or at one of the five outcomes.
type State string

// The states. docs/reference/outcomes.md says what each means.
const (
	Running     State = "running"
	Sleeping    State = "sleeping"
	Interrupted State = "interrupted" // nobody is driving it, and nobody ended it
	Succeeded   State = "succeeded"
	Failed      State = "failed"
	Exhausted   State = "exhausted"
	NeedsHuman  State = "needs_human"
	Cancelled   State = "cancelled"
)

// A Cause says why a run is in its state. That of an exhausted run is the name
// of a Dimension.
type Cause string

// The causes. The table of transitions says which state each goes with.
const (
	Verified     Cause = "verified"
	NoRegression Cause = "no_regression"
	AlreadyGreen Cause = "already_green"
	Completed    Cause = "completed"
	Impossible   Cause = "impossible"
	Error        Cause = "error"
	Denied       Cause = "denied"
	Approval     Cause = "approval"
	Question     Cause = "question"
	InDoubt      Cause = "in_doubt"
	Stalled      Cause = "stalled"
	Signal       Cause = "signal"
	Requested    Cause = "requested"
)

// exitUnfinished is the exit code for a run that has more to do.
const exitUnfinished = 75

// transitions is the whole state machine. Every change of state is checked
// against it, both when it is written and when it is read back.
var transitions = map[State]struct {
	exit   int
	causes []Cause
	next   []State
	// ready says whether driving the run could get it any further.
	ready func(*history) bool
}{
	Running: {
		exit: exitUnfinished, causes: []Cause{""},
		next: []State{Sleeping, Interrupted, Succeeded, Failed, Exhausted, NeedsHuman, Cancelled},
	},
	Interrupted: {
		exit: exitUnfinished, causes: []Cause{""},
		next:  []State{Running, Cancelled},
		ready: func(*history) bool { return true },
	},
	Sleeping: {
		exit: exitUnfinished, causes: []Cause{""},
		next:  []State{Running, Cancelled},
		ready: func(h *history) bool { return h.overdue() || h.outcome.Paused || h.childBehind() },
	},
	Succeeded: {
		exit: 0, causes: []Cause{Verified, NoRegression, AlreadyGreen, Completed},
		ready: func(*history) bool { return false },
	},
	Failed: {
		exit: 1, causes: []Cause{Impossible, Error, Denied},
		next:  []State{Running},
		ready: func(h *history) bool { return h.since.repaired },
	},
	Exhausted: {
		exit: 3, causes: []Cause{"laps", "steps", "time", "tokens", "cost", "effects"},
		next:  []State{Running},
		ready: func(h *history) bool { return h.raised() || h.outcome.Inherited },
	},
	NeedsHuman: {
		exit: 4, causes: []Cause{Approval, Question, InDoubt, Stalled},
		next: []State{Running, Cancelled},
		ready: func(h *history) bool {
			return h.hasDecision() || h.overdue() || h.outcome.Paused || h.outcome.Unlisted || h.childBehind()
		},
	},
	Cancelled: {
		exit: 130, causes: []Cause{Signal, Requested},
		next:  []State{Running},
		ready: func(h *history) bool { return !h.inDoubt() },
	},
}

// ExitCode is the code with which the command line reports s.
func (s State) ExitCode() int { return transitions[s].exit }

// Unfinished reports whether s is none of the five outcomes.
func (s State) Unfinished() bool { return s.ExitCode() == exitUnfinished }

// Ended reports whether a run in s has nothing to do, and waits for no timer or decision.
func (s State) Ended() bool { return !s.Unfinished() && s != NeedsHuman }

func (s State) leadsTo(next State) bool { return slices.Contains(transitions[s].next, next) }

func checkTransition(from State, to Outcome) error {
	if !from.leadsTo(to.State) || !slices.Contains(transitions[to.State].causes, to.Cause) {
		return fmt.Errorf("no transition from %s to %s", from, to)
	}
	return nil
}

// An Outcome is a state with its reasons.
type Outcome struct {
	State  State  `json:"state"`
	Cause  Cause  `json:"cause,omitempty"`
	Detail string `json:"detail,omitempty"` // for a person
	// Output is what the flow returned. In the journal it is the record's payload.
	Output json.RawMessage `json:"-"`
	// Wake is when a timer of the parked run falls due.
	Wake time.Time `json:"wake,omitzero"`
	// Timer says that the flow chose that wait, where otherwise a fault did.
	Timer bool `json:"timer,omitempty"`
	// Paused marks a run that waits for no time, but to be driven again. See Options.Laps.
	Paused bool `json:"paused,omitempty"`
	// SomeLaps marks a running run whose drive is for some laps only.
	SomeLaps bool `json:"rationed,omitempty"`
	// Stray marks the interruption of an owner on another machine, which may be
	// only frozen or cut off. What it had under way could still arrive.
	Stray bool `json:"stray,omitempty"`
	// Inherited marks a child run that was stopped by something above it, and so
	// has no result for its parent yet.
	Inherited bool `json:"inherited,omitempty"`
	// Unlisted marks a child run that waits for a run above it to have more effects signed.
	Unlisted bool `json:"unlisted,omitempty"`
	// Behind marks a run with calls that wait for the turn of an effect in doubt, which may be another run's.
	Behind bool `json:"behind,omitempty"`
	// HandedUp marks a deputy's ending, with which its parent has stopped too.
	HandedUp bool `json:"handed_up,omitempty"`
	// LimitOf names the run whose budget an exhausted run has met: its own, or one above it.
	LimitOf string `json:"limit_of,omitempty"`
	// Needs is the least that this limit must be for the run to go on, if that is known.
	Needs int64 `json:"needs,omitempty"`
	// At names the place in the flow that a repair lets it pass. See Run.Fail.
	At string `json:"at,omitempty"`
	// BadInput marks a failure that came before any work, and is the user's to mend.
	BadInput bool `json:"bad_input,omitempty"`
}

func (o Outcome) String() string {
	if o.Cause == "" {
		return string(o.State)
	}
	return string(o.State) + "/" + string(o.Cause)
}

// final reports whether a child run's outcome is a result for its parent.
func (o Outcome) final() bool {
	return !o.HandedUp && (o.State == Succeeded || o.State == Failed || o.State == Exhausted && !o.Inherited)
}
