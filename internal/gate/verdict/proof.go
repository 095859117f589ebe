package verdict

import (
	"context"
	"slices"

	"github.com/lapwing/lapwing/internal/gate/census"
	"github.com/lapwing/lapwing/internal/gate/testcode"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text"
)

// judgeProof looks for something that fails without the change, and passes with it.
func (j *judge) judgeProof(context.Context) error {
	j.proof = j.findProof()
	j.Proven = len(j.proof) > 0
	if j.Proven {
		j.Rebuilt = ""
	}
	var redWithoutTests bool
	for i, check := range j.Checks {
		if j.wasRed(i) && j.cannotRetryBase(i) && check.Repeat <= 1 {
			redWithoutTests = true
		}
	}
	j.Empty = j.isEmpty() && !redWithoutTests
	return nil
}

func (j *judge) findProof() (proof []string) {
	for i := range j.Checks {
		proof = slices.Concat(proof, j.provenByOldSource(i), j.provenByBase(i))
	}
	return proof
}

// provenByOldSource names the tests of a check that notice when the new source is taken away.
func (j *judge) provenByOldSource(i int) (proof []string) {
	old, tried := j.oldSource.checks[i]
	whole := j.Whole.Checks[i]
	if !tried {
		return nil
	}
	if !j.counted(i) {
		if !old.Green && j.mayNotice() {
			return []string{j.name(i, test{})}
		}
		return nil
	}
	for _, t := range testsOf(whole) {
		if t.in(whole).passed() && j.notices(i, t, t.in(old)) {
			proof = append(proof, t.String())
		}
	}
	return proof
}

// notices reports whether what became of a test on the old source shows the change.
func (j *judge) notices(i int, t test, onOldSource outcome) bool {
	atBase := t.in(j.Baseline.Checks[i])
	switch {
	case onOldSource.is(census.Failed) && j.provesNothing(t):
		return false
	case onOldSource.is(census.Failed):
		// If the same test passed on the same source before, it has only flaked.
		return !atBase.passed() || isAmong(j.written.Changed, t) || j.supportChanged(t) || j.Checks[i].Repeat > 1
	case onOldSource.is(census.Unbuilt), onOldSource.is(census.Absent) && j.isInNewSource(t):
		return slices.ContainsFunc(j.newForms(), func(w testcode.Test) bool {
			return w.Is(t.file, t.Name) && testcode.Exercises(w, j.sourceText())
		})
	}
	return false
}

// newForms lists the tests that the change has added, rewritten or renamed, as they are now.
func (j *judge) newForms() []testcode.Test {
	tests := slices.Concat(j.written.Added, j.written.Changed)
	for _, rename := range j.written.Renamed {
		tests = append(tests, rename.To)
	}
	return tests
}

// provesNothing reports whether a test that the work wrote would fail on the old source whatever the new one does.
func (j *judge) provesNothing(t test) bool {
	return slices.ContainsFunc(slices.Concat(j.written.Added, j.written.Changed), func(w testcode.Test) bool {
		return w.Is(t.file, t.Name) && testcode.ProvesNothing(w, j.sourceText())
	})
}

// supportChanged reports whether a test may expect more through what it does not hold
// itself: a table at the top of its file, a helper or a fixture.
func (j *judge) supportChanged(t test) bool {
	return j.testFiles[t.file] || slices.ContainsFunc(j.tests, func(e edit) bool { return !j.holdsTests(e) })
}

// isInNewSource reports whether a test is inline in a new file, which the old source lacks.
func (j *judge) isInNewSource(t test) bool {
	return slices.ContainsFunc(j.source, func(e edit) bool { return e.Path == t.file && e.Kind == workspace.Added })
}

// mayNotice stands in for a census. A check that fails on the old source may merely not
// build there, so where the tests that changed can be read, one must use the new source.
func (j *judge) mayNotice() bool {
	written := j.newForms()
	return len(written) == 0 || slices.ContainsFunc(written, func(w testcode.Test) bool { return testcode.Exercises(w, j.sourceText()) })
}

// provenByBase names what failed at the base, passes now, and did not only fail by chance.
func (j *judge) provenByBase(i int) (proof []string) {
	base := j.Baseline.Checks[i]
	fixed := j.fixed(i)
	if base.Green || len(fixed) == 0 && !j.wasRed(i) {
		return nil
	}
	again, tried := j.baseNow.checks[i]
	if !tried {
		again, tried = j.oldSource.checks[i]
	}
	if j.cannotRetryBase(i) || again.Green && j.dependenciesChanged() {
		again = base
		tried = true
		if j.counted(i) || j.Checks[i].Repeat > 1 || j.isEmpty() {
			j.notChecked("that " + text.OneLine(j.name(i, test{}), 100) + " would still fail without the change: that cannot be tried again")
		}
	}
	if !tried || again.Green && !j.KnownFailures {
		return nil
	}
	for _, t := range fixed {
		if t.in(again).failing() {
			proof = append(proof, t.String())
		}
	}
	// With no test to name, the check failed for its exit code, its score, or tests that have since been renamed.
	if len(fixed) == 0 && !again.Green {
		return []string{j.name(i, test{})}
	}
	return proof
}

// dependenciesChanged reports whether the work changed what the project depends on. The
// base is then tried with other dependencies than it had, which may be the very fix.
func (j *judge) dependenciesChanged() bool {
	return slices.ContainsFunc(j.setup, func(e edit) bool { return j.Pins.ChangesDependencies(e.Path, e.old, e.new) })
}
