package loop

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/gate/census"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
)

// baseline runs every check on the tree that the work will be compared with, and
// looks for faults that would cost laps though no agent could fix them.
func (g *gateRun) baseline(ctx context.Context) (v Verdict, err error) {
	g.inspect = func(ctx context.Context, copied *machine.Copy, box *machine.Sandbox, check gate.Verdict) {
		v.Skips = append(v.Skips, g.blameSkips(box, check)...)
		if !check.Green && !check.Hidden {
			v.Blame = slices.Concat(v.Blame, g.Blame(ctx, box, check.Run, check.Digest), copied.Blame(check.Digest), faultsOfReport(check))
		}
		v.Blame = append(v.Blame, g.missingProgram(box, check)...)
	}
	run, err := g.try(ctx, verdict.TrialBase, g.args.Tree, g.spec.checks())
	if err != nil {
		return v, err
	}
	purposes, err := g.purposes()
	if err != nil {
		return v, err
	}
	g.excuseEarlierTasks(&run, purposes)
	v.Blame = slices.Compact(slices.Sorted(slices.Values(v.Blame)))
	v.Skips = slices.Compact(slices.Sorted(slices.Values(v.Skips)))
	v.Result, v.HiddenChecks = holdBackHidden(run.Result)
	tree, err := g.Workspace.Describe(g.args.Tree)
	if err != nil {
		return v, err
	}
	v.Judgement.Evidence = verdict.EvidenceOf(tree, run.Result)

	v.Baseline = &verdict.Baseline{Run: run, Purposes: purposes}
	for i := range run.Checks {
		v.Baseline.Checks[i].Digest = "" // it goes in the arguments of every later gate
	}
	all, err := g.Workspace.Files(g.args.Tree)
	side := g.args.Protection.Pins.Sides()
	v.Baseline.HasTests = slices.ContainsFunc(all, func(f workspace.File) bool { return !f.Ignored && side(f.Path) == protect.Tests })
	return v, err
}

func (g *gateRun) purposes() (purposes []protect.Purpose, err error) {
	for _, check := range g.spec.checks() {
		purpose, err := protect.PurposeOf(g.Workspace, g.args.Tree, check.Run)
		if err != nil {
			return nil, err
		}
		purposes = append(purposes, purpose)
	}
	return purposes, nil
}

// excuseEarlierTasks is for a task that answers to the run's original tests. An earlier
// task's check may need tests that those lack. That it fails without them proves nothing.
func (g *gateRun) excuseEarlierTasks(run *verdict.Run, purposes []protect.Purpose) {
	task := g.spec.Assignment
	if task == nil || task.Own == 0 {
		return
	}
	run.Green = true
	for i, v := range run.Checks {
		if i >= task.Own && !v.Green && (!g.spec.KnownFailures || !isKnownFailure(v)) {
			run.Checks[i] = gate.Verdict{Run: v.Run, Hidden: v.Hidden, Green: true}
			purposes[i] = protect.Inspects
		}
		run.Green = run.Green && run.Checks[i].Green
	}
}

// holdBackHidden returns a result as a lap would give it, where hidden checks wait while
// a visible one is red. It returns apart those that would have waited.
func holdBackHidden(r gate.Result) (_ gate.Result, unseen []gate.Verdict) {
	r.Checks = slices.Clone(r.Checks)
	if !slices.ContainsFunc(r.Checks, func(v gate.Verdict) bool { return !v.Green && !v.Hidden }) {
		return r, nil
	}
	for i, v := range r.Checks {
		if v.Hidden {
			unseen = append(unseen, v)
			r.Checks[i] = gate.Verdict{Run: v.Run, Hidden: true, Waiting: true}
		}
	}
	return r, withoutTests(gate.Result{Checks: unseen}).Checks
}

// faultsOfReport says what is wrong with a red check's report, as against the project.
func faultsOfReport(check gate.Verdict) []string {
	if check.Tests != nil && check.Tests.BadReport {
		return []string{check.Tests.Flaw + "; have the runner write JUnit XML, or set `report: off` to judge the check by its exit code"}
	}
	return nil
}

// blameSkips says which of the things that the sandbox hides a check's skipped tests look for.
func (g *gateRun) blameSkips(box *machine.Sandbox, check gate.Verdict) (lines []string) {
	const filesRead = 50
	if check.Tests == nil {
		return nil
	}
	reasons, homes := map[string]bool{}, map[string]bool{}
	for _, test := range check.Tests.Tests {
		if test.Outcome == census.Skipped || test.Outcome == census.Evaded {
			reasons[test.Reason], homes[test.File] = true, true
		}
	}
	if len(homes) == 0 {
		return nil
	}
	var code strings.Builder
	names := slices.Sorted(maps.Keys(homes))
	for _, file := range names[:min(len(names), filesRead)] {
		data, _ := g.Workspace.ReadFile(g.args.Tree, file) // its runner may not have said where it is
		code.Write(data)
	}
	for _, why := range g.BlameSkips(box, strings.Join(slices.Sorted(maps.Keys(reasons)), "\n"), code.String()) {
		lines = append(lines, "tests that may be skipping themselves because of the sandbox: "+why)
	}
	return lines
}
