// Package loop is the flow that keeps an agent working until a gate passes.
// lap.go is one lap; tools.go is what its calls do.
package loop

import (
	"encoding/json"
	"fmt"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// Name is the flow's name in the journal.
const Name = "loop"

// version changes only if a lap's calls are renamed or reordered. Rewording a
// prompt needs no new version.
const version = 1

// Start describes a run of s in the workspace dir.
func Start(s spec.Spec, dir string) (engine.Start, error) {
	input, err := json.Marshal(s)
	return engine.Start{
		Flow: Name, Title: text.OneLine(s.Title(), 80), Workspace: dir, Input: input,
		Budget: s.Budget, Grant: grant, Approvers: s.Approvers,
	}, err
}

// A loop is the flow's state. All of it is rebuilt from receipts on each resume.
type loop struct {
	run  *engine.Run
	spec spec.Spec

	n       int // the lap under way; 0 before the first
	latest  Snapshot
	gate    gate.Result // its latest verdict
	slowest int64       // its longest run, in milliseconds
	laps    []Lap
	notes   string
	talks   []talk
	dearest engine.Usage // the most that one lap has used

	beganGreen bool
	best       checkpoint // where a replan goes back to
	progress   progress
	crashes    int      // in a row
	worked     bool     // some lap did not crash
	response   Response // to the last lap's stall, if it was one
}

// A checkpoint is a snapshot and what the gate said of it.
type checkpoint struct {
	lap      int
	snapshot Snapshot
	gate     gate.Result
}

// A talk is something that a person was asked, and their answer.
type talk struct{ question, answer string }

func play(r *engine.Run) (engine.Outcome, error) {
	l := &loop{run: r}
	if err := r.Input(&l.spec); err != nil {
		return engine.Outcome{}, err
	}
	if err := l.takeStock(StepSnapshot, StepGate); engine.FailureCode(err) == codeBadInput {
		return badInput(err.Error()), nil
	} else if err != nil {
		return engine.Outcome{}, err
	}
	switch l.beganGreen = l.gate.Green; {
	case !l.gate.Green || l.spec.WorkFirst:
	case l.spec.AllowGreen:
		return engine.Outcome{State: engine.Succeeded, Cause: engine.AlreadyGreen, Detail: "the gate was green before any work"}, nil
	default:
		return badInput(greenAtStart), nil
	}

	for {
		l.n++
		lap, err := l.lap()
		if err == nil && !l.finished(lap) {
			err = l.decide(lap)
		}
		if err != nil {
			return engine.Outcome{}, err
		}
		if l.finished(lap) {
			return l.verified(lap), nil
		}
	}
}

func badInput(detail string) engine.Outcome {
	return engine.Outcome{State: engine.Failed, Cause: engine.Error, Detail: detail, BadInput: true}
}

const greenAtStart = `the gate is green before any work, so it cannot tell when the work is done. Choose one:
  a stricter gate, which fails until the task is done
  until: {run: COMMAND, repeat: 20} in the spec, if the test is flaky
  --allow-green, to succeed at once
  --work-first, to let the agent work with the gate guarding against regressions`

// finished reports whether the gate's latest verdict ends the run. A gate that
// was green from the start says nothing of an agent that never got to work.
func (l *loop) finished(lap Lap) bool {
	return l.gate.Green && (!l.beganGreen || lap.completed())
}

func (l *loop) verified(lap Lap) engine.Outcome {
	detail := fmt.Sprintf("the gate passed on lap %d", l.n)
	if len(lap.Work.Unmetered) > 0 {
		detail += "; " + unmetered(lap.Work.Unmetered)
	}
	return engine.Outcome{State: engine.Succeeded, Cause: engine.Verified, Detail: detail, Output: output(lap)}
}

// output is the agent's closing words, as the run's output.
func output(lap Lap) json.RawMessage {
	if lap.Work.Words == "" {
		return nil
	}
	words, _ := json.Marshal(lap.Work.Words) // a string always encodes
	return words
}

// takeStock snapshots and gates the workspace as a person has left it: at the
// start, and after they have stepped in. Progress is judged afresh from there.
func (l *loop) takeStock(snapshotStep, gateStep string) error {
	snapshot, err := l.snapshot(snapshotStep, engine.Usage{})
	if err == nil {
		err = l.runGate(gateStep)
	}
	l.best = checkpoint{l.n, snapshot, l.gate}
	l.progress = progress{seen: map[string]bool{snapshot.Tree: true}}
	l.crashes, l.response = 0, ""
	return err
}
