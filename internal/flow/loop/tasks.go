package loop

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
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
	Title    string   `json:"title"`
	Commands []string `json:"commands,omitempty"` // of the other tasks' gates, which it must not weaken either
	Hidden   []string `json:"hidden,omitempty"`
	// OfPlan says that no loop is above it, and so it works out for itself what is hidden.
	OfPlan bool `json:"of_plan,omitempty"`
	// Originals is set for a task whose gate was red before any work. It has the tests that the
	// run began with, and the changes to them that were approved: earlier tasks' other changes
	// have passed only those tasks' own gates. The first Own checks are then this task's.
	Originals string  `json:"originals,omitempty"`
	Own       int     `json:"own,omitempty"`
	Decided   Decided `json:"decided,omitzero"`

	// Alone says that the task has a worktree to itself. OriginalCommit then stands in for
	// Originals, but for the files in Spared.
	Alone          bool     `json:"alone,omitempty"`
	OriginalCommit string   `json:"original_commit,omitempty"`
	Spared         []string `json:"spared,omitempty"`
	Carry          *Carry   `json:"carry,omitempty"`
}

// taskOutput is the output of a task's loop.
type taskOutput struct {
	Words   string   `json:"words,omitempty"`
	Base    string   `json:"base,omitempty"`   // as in Trees
	Spared  []string `json:"spared,omitempty"` // test files that later tasks take as they now are
	Decided Decided  `json:"decided,omitzero"`
	Commit  string   `json:"commit,omitempty"`
	// Known has, for a task in a queue, the checks that failed as known_failures allows before its work.
	Known []gate.Verdict `json:"known,omitempty"`
}

func (in Input) title() string {
	if in.Assignment != nil {
		return in.Assignment.Title
	}
	if in.Issue != nil {
		return in.Issue.Title
	}
	return in.Title()
}

// isAlone reports whether the loop is a task with a worktree to itself.
func (in Input) isAlone() bool { return in.Assignment != nil && in.Assignment.Alone }

// taskCall names the next call for a step of a task.
func (l *loop) taskCall(step string, i int) string { return l.name(fmt.Sprintf("%s/%d", step, i+1)) }

// lapsLeft puts a count of them in the journal, and returns what is there. A repair can change
// the budget that it was worked out from, and a replay must still decide as the run did.
func lapsLeft(run *engine.Run, call string, count int64) (int64, error) {
	return engine.Do[int64](run, engine.Note(call, count))
}

// childBudget is what a loop beneath this one gets, with any limit that a person has changed since the start.
func (l *loop) childBudget() engine.Budget {
	budget := maps.Clone(l.spec.ChildBudget)
	for d, limit := range l.run.ChangedLimits() {
		if _, passedOn := budget[d]; passedOn {
			budget[d] = limit
		}
	}
	return budget
}

func (l *loop) taskBudget(i int) engine.Budget {
	budget := l.childBudget()
	maps.Copy(budget, l.spec.Tasks[i].Budget)
	return budget
}

// gateOf returns a task's own checks, or else the spec's.
func (in Input) gateOf(task spec.Task) []spec.Check {
	if len(task.Until) == 0 {
		return in.Until
	}
	return task.Until
}

// settingsOf lays a task's settings over the spec's.
func (in Input) settingsOf(task spec.Task) spec.Spec {
	s := in.Spec
	s.Prompt = strings.TrimSpace(text.Sections(strings.TrimSpace(s.Prompt), task.Prompt))
	if task.Item != nil {
		s.Prompt += "\n\nLeave " + in.Checklist + " as it is. Lapwing ticks the boxes once the gate has passed."
	}
	s.Until = in.gateOf(task)
	s.Editable = slices.Concat(s.Editable, task.Editable)
	s.LapTime = cmp.Or(task.LapTime, s.LapTime)
	s.TestsFirst = s.TestsFirst || task.TestsFirst
	s.WorkFirst = task.WorkFirst || s.WorkFirst && !task.AllowGreen
	// That the spec's gate is green says nothing of one task among several.
	s.AllowGreen = !s.WorkFirst && (task.AllowGreen || s.AllowGreen && len(task.Until) > 0)
	s.Tasks, s.Waits, s.Checklist = nil, nil, ""
	s.Setup = nil
	s.Notify = nil
	s.OwnRules = false
	return s
}

// childInput returns the input of a loop that does a task for this one.
func (l *loop) childInput(task spec.Task) Input {
	in := Input{Spec: l.spec.settingsOf(task), Workspace: l.spec.Workspace, ChildBudget: l.spec.ChildBudget, Catalog: l.spec.Catalog, Hosted: l.spec.Hosted}
	in.Assignment = &Assignment{Title: task.Title(), Commands: l.spec.commands(), Hidden: l.pinned.Hidden, Decided: l.decided}
	in.Protect = l.spec.protected()
	return in
}

// assignment returns the input for a task of the backlog. Its caller adds the checks that have been green.
func (l *loop) assignment(i int, b *backlog) Input {
	task := l.spec.Tasks[i]
	in := l.childInput(task)
	if !b.beganRed[i] {
		return in
	}
	in.Assignment.Originals = l.trees.Reference.ID
	in.Assignment.Own = len(task.Until)
	// If its gate was red and is now green, an earlier task or a person has done this one too, unless it flaked.
	if !in.TestsFirst && !in.WorkFirst && (b.worked || l.latest.Tree != b.start) {
		in.AllowGreen = true
	}
	return in
}

// protected returns the globs to protect. A task's hold through the tasks before it too.
func (in Input) protected() []string {
	globs := slices.Clone(in.Protect)
	for _, task := range in.Tasks {
		globs = append(globs, task.Protect...)
	}
	if filepath.IsLocal(in.Checklist) { // only Lapwing says that a task is done
		globs = append(globs, text.EscapeGlob(in.Checklist))
	}
	return globs
}

// green returns those of checks that the latest gate passed.
func (l *loop) green(checks []spec.Check) []spec.Check {
	isRed := func(v gate.Verdict) bool { return !v.Green && (!l.spec.KnownFailures || !isKnownFailure(v)) }
	return slices.DeleteFunc(slices.Clone(checks), func(c spec.Check) bool {
		i := slices.IndexFunc(l.gate.Checks, func(v gate.Verdict) bool { return v.Run == c.Run })
		return i < 0 || slices.ContainsFunc(l.gate.Checks[i:], func(v gate.Verdict) bool { return v.Run == c.Run && isRed(v) })
	})
}

// union returns the checks of a, and those of b that it lacks.
func union(a, b []spec.Check) []spec.Check {
	all := slices.Clone(a)
	for _, check := range b {
		if !slices.ContainsFunc(all, func(c spec.Check) bool { return c.Run == check.Run && reflect.DeepEqual(c, check) }) {
			all = append(all, check)
		}
	}
	return all
}
