package loop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// An Assignment is what a task's loop is told by the loop that has the tasks.
type Assignment struct {
	Title    string    `json:"title"`
	Roll     gate.Roll `json:"roll,omitzero"`
	Commands []string  `json:"commands,omitempty"` // of the other tasks' gates, which it must not weaken either
	Hidden   []string  `json:"hidden,omitempty"`
	// Originals is the snapshot to pin. It lacks what earlier tasks added to old
	// test files, which only their own gates have passed without.
	Originals string  `json:"originals"`
	Decided   Decided `json:"decided,omitzero"`
}

// handBack is the output of a task's loop.
type handBack struct {
	Words     string    `json:"words,omitempty"`
	Roll      gate.Roll `json:"roll,omitzero"`
	Originals string    `json:"originals"`
	Decided   Decided   `json:"decided,omitzero"`
}

func (in Input) title() string {
	if in.Assignment != nil {
		return in.Assignment.Title
	}
	return in.Title()
}

// tasks gives each task to a child loop in turn. A check that has been green is
// part of every later task's gate. It returns no outcome if the tasks are done
// and the spec's own checks still call for laps.
func (l *loop) tasks() (engine.Outcome, error) {
	var left []int
	for i, task := range l.spec.Tasks {
		if len(l.green(task.Until)) == len(task.Until) && !task.AllowGreen && !task.WorkFirst && !l.spec.AllowGreen && !l.spec.WorkFirst {
			return badInput(fmt.Sprintf("the gate of task %d", i+1) + greenAtStart), nil
		}
		left = append(left, i)
	}
	kept := l.green(l.spec.Until)
	for len(left) > 0 {
		var again []int
		var reasons []string
		cause := engine.Impossible
		for _, i := range left {
			ended, err := l.task(i, kept)
			if err != nil {
				return engine.Outcome{}, err
			}
			if ended.State == engine.Succeeded {
				kept = union(kept, l.spec.Tasks[i].Until)
				continue
			}
			if ended.Cause != engine.Impossible {
				cause = engine.Error
			}
			again = append(again, i)
			reasons = append(reasons, fmt.Sprintf("task %d (run %s) is %s (%s): %s", i+1, ended.ID, ended.State, ended.Cause, text.OneLine(ended.Detail, 300)))
		}
		if left = again; len(left) > 0 {
			detail := fmt.Sprintf("%d of %s verified; the work on the rest was set aside\n%s",
				len(l.spec.Tasks)-len(left), text.Count(len(l.spec.Tasks), "task"), strings.Join(reasons, "\n"))
			if err := l.fail(engine.Outcome{Cause: cause, Detail: detail}); err != nil {
				return engine.Outcome{}, err
			}
		}
	}
	err := l.rejudge()
	if err == nil {
		_, err = l.askAboutRules(nil)
	}
	if l.origin, l.beganGreen = l.latest, false; err != nil || !l.gate.Green {
		return engine.Outcome{}, err
	}
	return engine.Outcome{State: engine.Succeeded, Cause: engine.Verified, Detail: text.Count(len(l.spec.Tasks), "task") + " verified, and then the whole gate"}, nil
}

// task runs one. Work that was not verified is set aside, so that the next task starts clean.
func (l *loop) task(i int, kept []gate.Check) (ended engine.Ended, err error) {
	before, err := l.snapshot(StepRestock, engine.Usage{})
	if err == nil {
		err = l.enforce(StepTidy, before)
	}
	if err != nil {
		return ended, err
	}
	before = l.latest
	start, err := l.assign(l.spec.Tasks[i], kept)
	if err == nil {
		ended, err = engine.Do[engine.Ended](l.run, engine.Child(l.name(fmt.Sprintf("%s/%d", StepTask, i+1)), start))
	}
	if err == nil {
		_, err = l.snapshot(StepRestock, engine.Usage{})
	}
	switch {
	case err != nil:
		return ended, err
	case ended.State != engine.Succeeded:
		return ended, l.restore(StepSetAside, before, 0)
	}
	var back handBack
	if err := json.Unmarshal(ended.Output, &back); err != nil {
		return ended, err
	}
	// The task's own guard has vouched for the files, apart from those additions.
	l.roll, l.decided = back.Roll, back.Decided
	return ended, l.pin(back.Originals)
}

func (l *loop) assign(task spec.Task, kept []gate.Check) (engine.Start, error) {
	in := Input{Spec: l.spec.Spec, Workspace: l.spec.Workspace, Catalog: l.spec.Catalog, Hosted: l.spec.Hosted}
	in.Assignment = &Assignment{task.Title(), l.roll, l.spec.commands(), l.pinned.Hidden, l.pinned.Pins.Snapshot, l.decided}
	in.Prompt, in.Until = strings.TrimSpace(text.Sections(strings.TrimSpace(in.Prompt), task.Prompt)), union(task.Until, kept)
	in.Protect, in.Editable = in.protected(), slices.Concat(in.Editable, task.Editable)
	in.LapTime = cmp.Or(task.LapTime, in.LapTime)
	in.WorkFirst = task.WorkFirst || in.WorkFirst && !task.AllowGreen
	in.AllowGreen = !in.WorkFirst // an earlier task may have done this one too
	in.Tasks, in.Setup, in.Notify, in.OwnRules = nil, nil, nil, false

	budget := maps.Clone(l.spec.ChildBudget)
	maps.Copy(budget, task.Budget)
	return in.start(budget)
}

// protected returns the globs to protect. A task's hold through the tasks before it too.
func (in Input) protected() []string {
	globs := slices.Clone(in.Protect)
	for _, task := range in.Tasks {
		globs = append(globs, task.Protect...)
	}
	return globs
}

// green returns those of checks that the latest gate passed.
func (l *loop) green(checks []gate.Check) []gate.Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c gate.Check) bool {
		i := slices.IndexFunc(l.gate.Checks, func(v gate.Verdict) bool { return v.Run == c.Run })
		return i < 0 || slices.ContainsFunc(l.gate.Checks[i:], func(v gate.Verdict) bool { return v.Run == c.Run && !v.Green })
	})
}

// union returns the checks of a, and those of b that it lacks.
func union(a, b []gate.Check) []gate.Check {
	all := slices.Clone(a)
	for _, check := range b {
		if !slices.ContainsFunc(all, func(c gate.Check) bool { return reflect.DeepEqual(c, check) }) {
			all = append(all, check)
		}
	}
	return all
}
