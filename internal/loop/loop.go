// Package loop is the flow that keeps an agent working until a gate passes. Start at
// lap.go, which is one lap.
//
// A file has the two sides of one step. The methods of loop are the flow: they do no I/O,
// and are played again on each resume. The methods of executor are the bodies of its calls,
// which tools.go lists.
package loop

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/service"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// Name is the flow's name in the journal.
const Name = "loop"

// version changes only if a lap's calls are renamed or reordered. Rewording a
// prompt needs no new version.
const version = 1

// An Input is what a loop is pinned to when it starts.
type Input struct {
	spec.Spec
	// Workspace is the spec's folder, or a worktree of it.
	Workspace string `json:"workspace"`
	// ChildBudget is what a task or the built-in agent gets, where it has no limit of its own.
	ChildBudget engine.Budget   `json:"child_budget,omitempty"`
	Catalog     service.Catalog `json:"catalog,omitzero"`
	// Hosted is set if the agent is a session of a CLI that the user started. See hosted.go.
	Hosted bool `json:"hosted,omitempty"`
	// Assignment is set in a loop that is one task of another.
	Assignment *Assignment `json:"assignment,omitempty"`
}

// InputOf returns the input of a run that is a loop.
func InputOf(start engine.Start) (in Input, err error) {
	err = json.Unmarshal(start.Input, &in)
	return in, err
}

func (in Input) start(budget engine.Budget) (engine.Start, error) {
	input, err := json.Marshal(in)
	return engine.Start{
		Flow: Name, Title: text.OneLine(in.title(), 80), Workspace: in.Workspace, Input: input,
		Budget: budget, Grant: slices.Concat(Grant, in.Catalog.Names()), Approvers: in.Approvers, Hosted: in.Hosted,
	}, err
}

// A loop is the flow's state. All of it is rebuilt from receipts on each resume.
type loop struct {
	run   *engine.Run
	spec  Input
	names map[string]int // how often each call name has been used

	n          int      // the lap under way; 0 before the first
	origin     Snapshot // what the work is measured from
	gateOutput span     // what the first gate did to the workspace
	latest     Snapshot
	gate       Verdict // the latest
	slowest    int64   // the gate's longest run, in milliseconds
	laps       []Lap
	notes      string
	talks      []talk
	costliest  engine.Usage // the most that one lap has used

	pinned Pinned
	guard  Guard          // the latest
	undone []Guard        // since the agent was last told
	needs  map[string]int // how many laps have changed each protected file
	roll   gate.Roll

	firstGate span // gateOutput, but also for a loop whose tasks come before its laps
	decided   Decided

	beganGreen bool
	objection  string // the reviewer's, to work that the gate has passed
	objections int    // since a person was last asked

	best     checkpoint // where a replan goes back to
	progress progress
	crashes  int      // in a row
	worked   bool     // some lap did not crash
	response Response // to the last lap's stall, if it was one
}

// A checkpoint is a snapshot and what the gate said of it.
type checkpoint struct {
	lap      int
	snapshot Snapshot
	gate     Verdict
}

// A talk is something that a person was asked, and their answer.
type talk struct{ question, answer string }

func play(r *engine.Run) (engine.Outcome, error) {
	l := &loop{run: r, names: map[string]int{}, needs: map[string]int{}}
	if err := r.Input(&l.spec); err != nil {
		return engine.Outcome{}, err
	}
	if outcome, err := l.begin(); err != nil || outcome.State != "" {
		return outcome, err
	}
	for {
		l.n++
		lap, err := l.lap()
		if err == nil && !l.passed(lap) {
			err = l.decide(lap)
		}
		accepted := false
		if err == nil && l.passed(lap) {
			accepted, err = l.review(lap)
		}
		if err != nil {
			return engine.Outcome{}, err
		}
		if accepted {
			return l.verified(lap)
		}
	}
}

// passed reports whether the gate's latest verdict is on finished work. A gate
// that was green before the lap says nothing of an agent that never got to work.
func (l *loop) passed(lap Lap) bool {
	return l.gate.Green && !lap.Work.Unhooked && (!l.beganGreen && l.objection == "" || lap.completed())
}

func (l *loop) verified(lap Lap) (engine.Outcome, error) {
	detail := fmt.Sprintf("the gate passed on lap %d", l.n)
	if len(lap.Work.Unmetered) > 0 {
		detail += "; " + unmetered(lap.Work.Unmetered)
	}
	commit, err := l.commit()
	if commit != "" {
		detail += "; committed as " + commit
	}
	return engine.Outcome{State: engine.Succeeded, Cause: engine.Verified, Detail: detail, Output: l.output(lap)}, err
}

// output is the agent's closing words or, from a task, what its parent needs.
func (l *loop) output(lap Lap) json.RawMessage {
	var out []byte
	if l.spec.Assignment != nil {
		out, _ = json.Marshal(handBack{lap.Work.Words, l.roll, l.guard.Originals, l.decided}) // plain data always encodes
	} else if lap.Work.Words != "" {
		out, _ = json.Marshal(lap.Work.Words)
	}
	return out
}
