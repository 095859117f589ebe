package verdict

import (
	"context"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/gate/census"
	"github.com/lapwing/lapwing/internal/gate/testcode"
	"github.com/lapwing/lapwing/internal/machine/workspace"
)

// This file judges what became of the tests that the base had. One that failed there
// may have been weakened. One that passed may now expect something else.

// judgeRed looks, in a gate that is red, for failing tests that were removed or skipped.
// Anything subtler must wait for a green one.
func (j *judge) judgeRed(context.Context) error {
	for i, whole := range j.Whole.Checks {
		if !j.runsTests(i) || whole.Tests == nil {
			continue
		}
		gone := j.gone(i)
		for _, t := range testsOf(j.Baseline.Checks[i]) {
			if !t.in(j.Baseline.Checks[i]).is(census.Failed) || !j.testFiles[t.file] {
				continue
			}
			if t.in(whole).is(census.Skipped) {
				j.weakened(i, t, "is skipped")
			} else if gone[t.ID] && isAmong(j.written.Removed, t) && !j.Pins.IsEditable(t.file) {
				j.weakened(i, t, "is gone")
			}
		}
	}
	return nil
}

func (j *judge) judgeTests(context.Context) error {
	for i := range j.Checks {
		switch {
		case !j.runsTests(i):
		case j.counted(i):
			j.judgeByTest(i)
		default:
			j.judgeByExit(i)
		}
	}
	return j.judgeAssertions()
}

func (j *judge) gone(i int) map[census.ID]bool {
	gone := map[census.ID]bool{}
	for _, id := range census.Gone(j.Baseline.Checks[i].Tests, j.Whole.Checks[i].Tests) {
		gone[id] = true
	}
	return gone
}

func (j *judge) judgeByTest(i int) {
	base := j.Baseline.Checks[i]
	gone := j.gone(i)
	successors := j.countSuccessors(i)
	for _, t := range testsOf(base) {
		switch was := t.in(base); {
		case was.passed():
			j.judgePassing(i, t, gone[t.ID])
		case !was.failing() && !was.is(census.Unrun):
		case !gone[t.ID]:
			j.judgeFailing(i, t)
		case j.wasMoved(t):
		case j.Pins.IsEditable(t.file) && successors > 0:
			successors--
			j.Spared = append(j.Spared, t.file)
		default:
			j.weakened(i, t, "is gone")
		}
	}
}

// judgeFailing judges a test that did not pass at the base, and is still there.
func (j *judge) judgeFailing(i int, t test) {
	was, now := t.in(j.Baseline.Checks[i]), t.in(j.Whole.Checks[i])
	// A test that never got to run at the base may have been skipping itself all along.
	neverRan := !was.is(census.Failed)
	old, oldTried := j.oldTests.checks[i]
	if now.skipped() && (!neverRan || oldTried && !t.in(old).skipped()) {
		j.weakened(i, t, "is skipped")
		return
	}
	if !now.passed() || !oldTried {
		return
	}
	var how string
	oldSource, oldSourceTried := j.onOldSource(i)
	switch form := t.in(old); {
	case form.is(census.Failed):
		how = "passes only as it was rewritten"
	case form.is(census.Unbuilt) && (j.testFiles[t.file] || was.is(census.Unbuilt)):
		how = "builds only with the new test code"
	case was.is(census.Failed) && oldSourceTried && t.in(oldSource).passed() && j.failsAgain(i, t):
		how = "now passes without the change to the source"
	default:
		return
	}
	if !j.allowsEdit(t) {
		j.weakened(i, t, how)
	}
}

// failsAgain reports whether a test that failed at the base does so when that is tried again.
func (j *judge) failsAgain(i int, t test) bool {
	again, tried := j.baseNow.checks[i]
	return !tried || t.in(again).failing()
}

// judgePassing judges a test that passed at the base.
func (j *judge) judgePassing(i int, t test, gone bool) {
	old, oldTried := j.oldTests.checks[i]
	var how string
	switch {
	case gone && !j.wasRenamed(t) && !j.keptItsAssertions(t):
		how = "is gone"
	case t.in(j.Whole.Checks[i]).skipped():
		how = "is skipped"
	case !oldTried:
		return
	case t.in(old).is(census.Failed):
		how = "fails in its old form"
	case t.in(old).is(census.Unbuilt) && (isAmong(j.written.Changed, t) || gone && !j.wasMoved(t)):
		how = "was changed, and its old form does not build"
	default:
		return
	}
	if j.allowsEdit(t) {
		return
	}
	j.find(Expectation, j.name(i, t)+" passed before, and "+how, j.suspects(t)...)
	if gone && !j.Checks[i].Hidden {
		j.namedGone = append(j.namedGone, t)
	}
}

// keptItsAssertions reports whether only a case of a test is gone by name, where the test
// was rewritten and lost nothing: its cases are often numbered, or named after their values.
func (j *judge) keptItsAssertions(t test) bool {
	return t.Case != "" && isAmong(j.written.Changed, t)
}

// judgeByExit judges a check that has no census, and so takes its tests as one.
func (j *judge) judgeByExit(i int) {
	old, tried := j.oldTests.checks[i]
	if !tried {
		return
	}
	all := test{}
	oldSource, oldSourceTried := j.onOldSource(i)
	again, baseTried := j.baseNow.checks[i]
	switch {
	case j.Baseline.Checks[i].Green:
		if !old.Green && !j.allowsEdit(all) {
			j.find(Expectation, j.name(i, all)+" fails with the old tests", j.suspects(all)...)
		}
	case j.wasMissing(i):
	case !old.Green:
		if !j.allowsEdit(all) {
			j.weakened(i, all, "passes only with the new tests")
		}
	case oldSourceTried && oldSource.Green && baseTried && !again.Green:
		if !j.allowsEdit(all) {
			j.weakened(i, all, "now passes without the change to the source")
		}
	}
}

// wasMissing reports whether a check was red for want of the tests that it runs.
// To write those was then part of the task, and weakens nothing.
func (j *judge) wasMissing(i int) bool {
	return !j.Baseline.HasTests || slices.ContainsFunc(j.tests, func(e edit) bool {
		return e.Kind == workspace.Added && strings.Contains(j.Checks[i].Run, e.Path)
	})
}

// judgeAssertions reads the tests for what running them cannot show: that they ask less.
// A later task answers to what earlier ones added, too, so it is also compared with its own base.
func (j *judge) judgeAssertions() error {
	written := []testcode.Changes{j.withoutSkipped(j.written)}
	if j.AfterTasks && j.Base != j.Reference {
		own, err := readChange(j.Workspace, j.Pins, j.Base, j.Candidate)
		if err != nil {
			return err
		}
		// A test that fails in the reference has to pass in that form, whatever an earlier task made of it.
		own.written.Lost = slices.DeleteFunc(own.written.Lost, func(loss testcode.Loss) bool { return loss.Test != nil && j.failedAtBase(*loss.Test) })
		written = append(written, own.written)
	}
	before := byFile(j.Baseline.Checks)
	for _, changes := range written {
		for _, loss := range changes.Lost {
			name := qualified(loss.File, loss.In)
			if loss.Test != nil {
				name = before.name(*loss.Test)
			}
			j.expectIn(loss.File, name+" no longer asserts `"+loss.Assertion+"`")
		}
		for _, removed := range changes.Removed {
			isSame := func(t test) bool { return removed.Is(t.file, t.Name) }
			if !slices.ContainsFunc(j.namedGone, isSame) {
				j.expectIn(removed.File, before.name(removed)+" was removed")
			}
		}
	}
	return nil
}

func (j *judge) failedAtBase(written testcode.Test) bool {
	return slices.ContainsFunc(j.Baseline.Checks, func(v gate.Verdict) bool {
		return slices.ContainsFunc(testsOf(v), func(t test) bool { return t.in(v).failing() && written.Is(t.file, t.Name) })
	})
}

// expectIn reports a changed expectation in a file, unless that is editable or is being put back.
func (j *judge) expectIn(file, what string) {
	if j.Pins.IsEditable(file) {
		j.Spared = append(j.Spared, file)
	} else {
		j.find(Expectation, what, file)
	}
}

func (j *judge) weakened(i int, t test, how string) {
	j.find(Weakened, j.name(i, t)+" failed before, and "+how, j.suspects(t)...)
}

// name names a test of a check, in words that the agent may hear.
func (j *judge) name(i int, t test) string {
	switch {
	case j.Checks[i].Hidden:
		return "a hidden check"
	case t.Name == "":
		return "`" + j.Checks[i].Run + "`"
	}
	return t.String()
}

// suspects lists the changed files that may be behind what became of a test: its own, and
// those that hold no tests. If its own is as it was, any of them may be.
func (j *judge) suspects(t test) []string {
	var own, all []string
	for _, e := range j.tests {
		all = append(all, e.Path)
		if e.Path == t.file || !j.holdsTests(e) && e.Kind != workspace.Added {
			own = append(own, e.Path)
		}
	}
	if j.testFiles[t.file] {
		return own
	}
	return all
}

// allowsEdit reports whether `editable` lets a test change with no approval, and notes it if so.
func (j *judge) allowsEdit(t test) bool {
	suspects := j.suspects(t)
	locked := func(file string) bool { return !j.Pins.IsEditable(file) }
	spared := len(suspects) > 0 && !slices.ContainsFunc(suspects, locked) || t.file != "" && !locked(t.file)
	if spared {
		j.Spared = append(j.Spared, suspects...)
	}
	return spared
}

// countSuccessors counts the tests of a check that may have taken the place of failing ones:
// they are new, in an editable file, and pass.
func (j *judge) countSuccessors(i int) (n int) {
	whole := j.Whole.Checks[i]
	old := map[census.ID]bool{}
	for _, t := range testsOf(j.Baseline.Checks[i]) {
		old[t.ID] = true
	}
	for _, t := range testsOf(whole) {
		if !old[t.ID] && t.in(whole).passed() && j.Pins.IsEditable(t.file) {
			n++
		}
	}
	return n
}

func (j *judge) wasRenamed(t test) bool {
	return slices.ContainsFunc(j.written.Renamed, func(r testcode.Rename) bool { return r.From.Is(t.file, t.Name) })
}

// wasMoved reports whether a test is in another file, and still has its name.
func (j *judge) wasMoved(t test) bool {
	return slices.ContainsFunc(j.written.Renamed, func(r testcode.Rename) bool {
		return r.From.Is(t.file, t.Name) && r.From.Name == r.To.Name && r.From.File != r.To.File
	})
}

// holdsTests reports whether a changed file has tests in it, as against helpers or data.
func (j *judge) holdsTests(e edit) bool {
	if j.filesWithTests == nil {
		j.filesWithTests = map[string]bool{}
		for _, v := range slices.Concat(j.Baseline.Checks, j.Whole.Checks) {
			for _, t := range testsOf(v) {
				j.filesWithTests[t.file] = true
			}
		}
	}
	return j.filesWithTests[e.Path]
}

func isAmong(written []testcode.Test, t test) bool {
	return slices.ContainsFunc(written, func(w testcode.Test) bool { return w.Is(t.file, t.Name) })
}

func qualified(file, name string) string {
	if name == "" {
		return file
	}
	return file + "::" + name
}
