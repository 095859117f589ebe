package verdict

import (
	"context"
	"slices"

	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/gate/census"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
	"github.com/lapwing/lapwing/internal/spec"
)

// The names of the trials, as people see them.
const (
	TrialBase      = "base"
	TrialWhole     = "whole"
	TrialClean     = "clean" // its tree is to be laid without its output folders
	trialOldTests  = "old tests"
	trialOldSource = "old source"
	trialPlanted   = "planted test"
)

// MaxTrials is how many times one verdict may run a check, apart from those of clean.go.
const MaxTrials = 4

// A trial is how some of the checks went on one tree.
type trial struct {
	checks  map[int]gate.Verdict // by their index in the gate
	touched []string
}

// try runs the checks for which takesPart is true, and any that may prepare for them.
func (j *judge) try(ctx context.Context, name, tree string, takesPart func(i int) bool) (trial, error) {
	var judged []int
	for i := range j.Checks {
		if takesPart(i) && j.trials[i] < MaxTrials {
			j.trials[i]++
			judged = append(judged, i)
		}
	}
	if len(judged) == 0 {
		return trial{}, nil
	}
	var checks []spec.Check
	place := map[int]int{}
	for i, check := range j.Checks {
		if slices.ContainsFunc(judged, func(later int) bool { return i == later || j.mayPrepare(i, later) }) {
			place[i] = len(checks)
			checks = append(checks, check)
		}
	}
	run, err := j.Try(ctx, name, tree, checks)
	if err != nil {
		return trial{}, err
	}
	t := trial{checks: map[int]gate.Verdict{}, touched: run.Touched}
	for _, i := range judged {
		t.checks[i] = run.Checks[place[i]]
	}
	return t, nil
}

// mayPrepare reports whether a check that is not known to run tests, such as tsc or `npm run build`, may build what a later one runs.
// Without it, that one could fail on the old source for want of a build, and seem to notice the change.
func (j *judge) mayPrepare(i, later int) bool {
	mayBuild := !j.counted(i) && j.Baseline.Purposes[i] != protect.RunsTests && j.Checks[i].Score == nil
	return i < later && mayBuild && j.runsTests(later) && j.Checks[i].Hidden == j.Checks[later].Hidden
}

// counted reports whether a check is judged test by test.
func (j *judge) counted(i int) bool { return j.Whole.Checks[i].Tests != nil }

// runsTests reports whether a check takes part in the rules on tests.
func (j *judge) runsTests(i int) bool {
	return j.Checks[i].Score == nil && (j.counted(i) || j.Baseline.Purposes[i] >= protect.RunsCode)
}

// wasRed reports whether a check was red at the base, known failures aside.
func (j *judge) wasRed(i int) bool {
	base := j.Baseline.Checks[i]
	return !base.Green && (!j.KnownFailures || base.Tests == nil || base.Hidden)
}

func (j *judge) tryOldTests(ctx context.Context) error {
	// An agent wrote the acceptance tests too, so the old ones must hold without them.
	var withoutAcceptance []workspace.Edit
	for _, file := range j.Acceptance {
		withoutAcceptance = append(withoutAcceptance, workspace.Edit{Path: file, From: j.Base})
	}
	if len(j.tests)+len(withoutAcceptance) == 0 {
		return nil // it would be the whole again
	}
	tree, left, err := j.withOldTests(ctx)
	if err != nil {
		return err
	}
	tree, err = j.Workspace.Derive(ctx, tree, withoutAcceptance)
	if err != nil {
		return err
	}
	for _, file := range left {
		j.find(Untriable, "the old tests of "+file+" could not be tried on the new source", file)
	}
	j.oldTests, err = j.try(ctx, trialOldTests, tree, j.runsTests)
	return err
}

func (j *judge) tryOldSource(ctx context.Context) error {
	if len(j.tests) == 0 || len(j.source) == 0 {
		return nil // it would be the base, or the whole, again
	}
	tree, err := j.withOldSource(ctx)
	if err != nil {
		return err
	}
	j.oldSource, err = j.try(ctx, trialOldSource, tree, func(i int) bool { return j.runsTests(i) && !j.Checks[i].Hidden })
	return err
}

// onOldSource returns how a check went with the new tests on the old source, if that is known.
func (j *judge) onOldSource(i int) (gate.Verdict, bool) {
	if len(j.source) == 0 && len(j.tests) > 0 {
		return j.Whole.Checks[i], true
	}
	v, tried := j.oldSource.checks[i]
	return v, tried
}

// tryBase runs again the checks that failed at the base, unless the old source has shown
// the same. What fails only once may be a flake, or may have been fixed outside the tree.
func (j *judge) tryBase(ctx context.Context) error {
	if len(j.source) == 0 && len(j.setup) == 0 && len(j.Acceptance) == 0 && len(j.oldTests.checks) > 0 {
		j.baseNow = j.oldTests // that was the same tree
	}
	tree, err := j.withoutWork(ctx)
	if err != nil {
		return err
	}
	again, err := j.try(ctx, TrialBase, tree, func(i int) bool {
		_, tried := j.baseNow.checks[i]
		return !tried && j.needsBase(i)
	})
	for i, v := range j.baseNow.checks {
		if again.checks == nil {
			again.checks = map[int]gate.Verdict{}
		}
		again.checks[i] = v
	}
	again.touched = slices.Concat(again.touched, j.baseNow.touched)
	j.baseNow = again
	return err
}

func (j *judge) needsBase(i int) bool {
	if j.Baseline.Checks[i].Green || j.cannotRetryBase(i) {
		return false
	}
	fixed := j.fixed(i)
	if len(fixed) == 0 {
		return j.wasRed(i)
	}
	old, tried := j.oldSource.checks[i]
	return !tried || slices.ContainsFunc(fixed, func(t test) bool { return !t.in(old).failing() })
}

// cannotRetryBase reports whether a check that was red at the base cannot be tried there again.
func (j *judge) cannotRetryBase(i int) bool {
	purpose := j.Baseline.Purposes[i]
	switch {
	case j.Checks[i].Repeat > 1 && !j.isEmpty(): // it is there for a failure that comes and goes
		return true
	case j.counted(i):
		return false
	}
	return purpose == protect.Inspects || purpose == protect.RunsCode && j.ReachesOutside && j.isEmpty()
}

// A test is one that a census names.
type test struct {
	census.ID
	file string
}

// An outcome is what became of a test in one trial.
type outcome census.Outcome

func (t test) in(v gate.Verdict) outcome { return outcome(v.Tests.Outcome(t.ID, t.file)) }

func (o outcome) is(oneOf ...census.Outcome) bool { return slices.Contains(oneOf, census.Outcome(o)) }
func (o outcome) passed() bool                    { return o.is(census.Passed) }
func (o outcome) failing() bool                   { return o.is(census.Failed, census.Unbuilt) }
func (o outcome) skipped() bool                   { return o.is(census.Skipped, census.Evaded, census.Deselected) }

// testsOf lists the tests of a check's run, in order.
func testsOf(v gate.Verdict) (tests []test) {
	if v.Tests == nil {
		return nil
	}
	for _, id := range v.Tests.Tests.IDs() {
		if id.Name != "" {
			tests = append(tests, test{id, v.Tests.Tests[id].File})
		}
	}
	return tests
}

// fixed lists the tests of a check that failed at the base, and pass now.
func (j *judge) fixed(i int) []test {
	whole := j.Whole.Checks[i]
	return slices.DeleteFunc(testsOf(whole), func(t test) bool {
		return !t.in(whole).passed() || !t.in(j.Baseline.Checks[i]).failing()
	})
}
