package loop

import (
	"fmt"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
)

// begin takes stock before any work, and hands out the tasks if there are any.
// It returns an outcome if no lap is called for.
func (l *loop) begin() (engine.Outcome, error) {
	if err := l.baseline(); engine.FailureCode(err) == codeBadInput {
		return badInput(err.Error()), nil
	} else if err != nil {
		return engine.Outcome{}, err
	}
	switch l.beganGreen = l.gate.Green; {
	case len(l.gate.Blame) > 0 && !l.spec.WorkFirst:
		return badInput(fmt.Sprintf(brokenAtStart, strings.Join(l.gate.Blame, "\n  "))), nil
	case len(l.spec.Tasks) > 0:
		return l.tasks()
	case !l.gate.Green, l.spec.WorkFirst:
		return engine.Outcome{}, nil
	case l.spec.AllowGreen:
		return engine.Outcome{State: engine.Succeeded, Cause: engine.AlreadyGreen, Detail: "the gate was green before any work", Output: l.output(Lap{})}, nil
	}
	return badInput("the gate" + greenAtStart), nil
}

func (l *loop) baseline() (err error) {
	if task := l.spec.Assignment; task != nil {
		l.roll, l.decided = task.Roll, task.Decided
	}
	if len(l.spec.Setup) > 0 {
		if _, err = l.snapshot(StepStart, engine.Usage{}); err != nil {
			return err
		}
		if _, err = engine.Do[any](l.run, engine.Call{Name: l.name(StepSetup), Tool: toolSetup, Args: struct{}{}}); err != nil {
			return err
		}
	}
	if l.origin, err = l.snapshot(StepSnapshot, engine.Usage{}); err != nil {
		return err
	}
	originals := l.origin.ID
	if task := l.spec.Assignment; task != nil {
		originals = task.Originals
	}
	if err = l.pin(originals); err != nil {
		return err
	}
	return l.judgeAfresh(StepGate)
}

// rejudge snapshots, guards and gates the workspace as a person has left it.
func (l *loop) rejudge() error {
	before := l.latest
	_, err := l.snapshot(StepRestock, engine.Usage{})
	if err == nil {
		err = l.keepSpec(before)
	}
	if err == nil {
		err = l.enforce(StepTidy, l.latest)
	}
	if err == nil && len(l.guard.Violations) > 0 {
		err = l.askToRepin(l.guard, l.guard.paths(), "protected files changed while the run was waiting")
	}
	if err != nil {
		return err
	}
	return l.judgeAfresh(StepRegate)
}

// judgeAfresh runs the gate, and measures progress from there on.
func (l *loop) judgeAfresh(step string) error {
	err := l.runGate(step)
	l.best = checkpoint{l.n, l.latest, l.gate}
	l.progress = progress{seen: map[string]bool{l.latest.Tree: true}}
	l.crashes, l.response = 0, ""
	return err
}

func badInput(detail string) engine.Outcome {
	return engine.Outcome{State: engine.Failed, Cause: engine.Error, Detail: detail, BadInput: true}
}

const greenAtStart = ` is green before any work, so it cannot tell when the work is done. Choose one:
  a stricter gate, which fails until the task is done
  until: {run: COMMAND, repeat: 20} in the spec, if the test is flaky
  --allow-green, to succeed at once
  --work-first, to let the agent work with the gate guarding against regressions`

const brokenAtStart = `the gate is not just red: Lapwing's sandbox or protection broke it before any work.
  %s
Settings go in the spec or lapwing.yaml. If this is the very fault to be fixed, pass --work-first.`
