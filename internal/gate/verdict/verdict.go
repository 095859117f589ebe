// Package verdict decides what a change proves, by running it. It keeps the change
// whole, and tries the gate on up to four trees:
//
//	whole       new source, new tests   Is the gate green?
//	old tests   new source, old tests   Does the work hold without the agent's test code?
//	old source  old source, new tests   Do the agent's tests notice the change?
//	planted     whole, and a test that must fail   Can a test fail at all?
//
// A check that was red at the base may have the base tried again in place of the last.
// Where build output may hide the change, some are tried again without it: see clean.go.
// [Judge] runs the trials and reports what they found; [FindingLog.Next] says what follows
// from that. docs/reference/verdict.md has the rules in full.
package verdict

import (
	"context"
	"slices"

	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// A Case is a change to be judged. Its trees are snapshots of Workspace.
type Case struct {
	Workspace *workspace.Workspace
	Pins      protect.Pins
	Secrets   *text.Secrets
	Checks    []spec.Check

	// Base is the tree that the work started from, and Candidate the tree with the work.
	Base, Candidate string
	// Reference is the tree that the work is compared with. It is Base, less any edits to
	// tests that an earlier agent made and that nobody has approved.
	Reference string
	// Acceptance lists the files in which Reference has acceptance tests that Base lacks.
	Acceptance []string
	// AfterTasks says that the edits to tests which Reference lacks have passed earlier tasks' verdicts.
	AfterTasks bool
	// Baseline is the gate's result on Reference, and Whole its result on Candidate.
	Baseline Baseline
	Whole    Run
	// Unseen lists the folders of the candidate that its snapshot could not look into.
	Unseen []string

	// WholeOnly skips the further trials, where the work cannot succeed whatever they show.
	WholeOnly bool
	// KnownFailures lets tests that failed at the base go on failing.
	KnownFailures bool
	// ReachesOutside says that the agent could change what lies beyond the workspace.
	ReachesOutside bool

	// Try runs some of the checks on a tree, in their order.
	Try func(ctx context.Context, trial, tree string, checks []spec.Check) (Run, error)
}

// A Run is how the checks went on one tree.
type Run struct {
	gate.Result
	// Touched lists the files of the tree that were written meanwhile, even if they were restored.
	Touched []string `json:"touched,omitempty"`
}

// A Baseline is the run of every check, hidden ones too, before any work.
type Baseline struct {
	Run
	Purposes []protect.Purpose `json:"purposes"`            // of each check
	HasTests bool              `json:"has_tests,omitempty"` // the project has test files
}

// A Judgement is what the trials found.
type Judgement struct {
	Findings []Finding `json:"findings,omitempty"`
	// Tried says that the gate was green, and the further trials were made.
	Tried bool `json:"tried,omitempty"`
	// Empty says that nothing which can be committed has changed, and that the gate's
	// being green therefore shows nothing.
	Empty bool `json:"empty,omitempty"`
	// Proven says that a test or a check fails without the change, and passes with it.
	Proven bool `json:"proven,omitempty"`
	// Rebuilt names, if nothing is proven, ignored build output that has changed with the source.
	Rebuilt string `json:"rebuilt,omitempty"`
	// Spared lists the editable test files whose changes would otherwise need approval.
	Spared   []string `json:"spared,omitempty"`
	Evidence Evidence `json:"evidence"`
}

// A judge is one case under way.
type judge struct {
	Case
	*change
	Judgement

	found          map[string]int  // the index of each finding, by its kind and its files
	filesWithTests map[string]bool // the files in which some census has a test; see holdsTests
	proof          []string        // what fails without the change
	// namedGone has the tests that are gone and that a finding names, so that none names them twice.
	namedGone []test

	trials []int // how many times each check has run
	// The trials that were run, by check. A check that took no part has no entry.
	oldTests, oldSource, baseNow trial
}

// Judge says what a change proves. It runs further trials only if the whole is green.
// An error means that there is no verdict.
func Judge(ctx context.Context, c Case) (Judgement, error) {
	j, err := newJudge(c)
	if err != nil {
		return Judgement{}, err
	}
	steps := []func(context.Context) error{j.judgeRed}
	if c.Whole.Green && !c.WholeOnly {
		j.Tried = true
		steps = []func(context.Context) error{j.tryOldTests, j.tryOldSource, j.tryBase, j.tryClean, j.judgeTests, j.judgeProof, j.judgeSource}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return Judgement{}, err
		}
	}
	if err := j.finishFindings(); err != nil {
		return Judgement{}, err
	}
	if err := j.gatherEvidence(); err != nil {
		return Judgement{}, err
	}
	return j.Judgement, nil
}

func newJudge(c Case) (*judge, error) {
	change, err := readChange(c.Workspace, c.Pins, c.Reference, c.Candidate)
	if err != nil {
		return nil, err
	}
	j := &judge{Case: c, change: change, found: map[string]int{}, trials: slices.Repeat([]int{1}, len(c.Checks))}
	for _, folder := range c.Unseen {
		j.find(Untriable, "a folder could not be read, so nothing in it was judged: "+folder)
	}
	return j, nil
}
