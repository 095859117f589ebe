package loop

import (
	"context"
	"errors"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/gate/census"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/spec"
)

// A Verdict is the gate's result on one tree, with what the trials and the rules made of it.
type Verdict struct {
	gate.Result
	Judgement verdict.Judgement `json:"judgement,omitzero"`
	Refused   []string          `json:"refused,omitempty"` // hosts that the sandbox kept it from
	Missed    []string          `json:"missed,omitempty"`  // how it lacked the secrets that the sandbox blanks
	Broken    []rules.Finding   `json:"broken,omitempty"`  // the first few objections of the rules to the work
	// Untouched says that every failure was there at the base, and that the work has not affected it.
	Untouched bool `json:"untouched,omitempty"`
	// Admission is set for acceptance tests.
	Admission *verdict.Admission `json:"admission,omitempty"`

	// The rest is set for a baseline.
	Baseline *verdict.Baseline `json:"baseline,omitempty"`
	Blame    []string          `json:"blame,omitempty"` // why it is red, where no agent could fix that
	Skips    []string          `json:"skips,omitempty"` // how the sandbox makes tests skip themselves
	// HiddenChecks has the hidden checks' results where other checks were red. Only a person sees them.
	HiddenChecks []gate.Verdict `json:"unseen,omitempty"`
}

// checks returns the whole gate: the spec's own checks, and those of its tasks.
func (in Input) checks() []spec.Check {
	all := in.Until
	for _, task := range in.Tasks {
		all = union(all, task.Until)
	}
	return all
}

func isHidden(c spec.Check) bool { return c.Hidden }

type gateArgs struct {
	Tree string `json:"tree"` // to judge
	// WholeOnly spares the further trials. Acceptance says that Tree holds acceptance tests, and no work.
	WholeOnly  bool   `json:"whole_only,omitempty"`
	Acceptance bool   `json:"acceptance,omitempty"`
	Stuck      string `json:"stuck,omitempty"` // tells of frozen files that could not be put back

	// The rest is the loop's state. With no Baseline, this run is to be that.
	Lap        int               `json:"lap"`
	Protection Protection        `json:"pinned"`
	Base       string            `json:"base,omitempty"`
	Reference  string            `json:"reference,omitempty"`
	Baseline   *verdict.Baseline `json:"baseline,omitempty"`
	Known      *gate.Result      `json:"known,omitempty"`
	Unseen     []string          `json:"unseen,omitempty"` // as in a workspace.Snapshot
	Decided    Decided           `json:"decided,omitzero"`
	Admitted   []string          `json:"admitted,omitempty"` // files with acceptance tests

	keepOutput func(check, output string) // set by the executor, as in gate.Host
}

// runBaseline runs the gate on the reference. Only the first time costs a step.
func (l *loop) runBaseline(step string) (Verdict, error) {
	args := gateArgs{Tree: l.trees.Reference.ID, Protection: l.pinned}
	v, err := engine.Do[Verdict](l.run, engine.Call{Name: l.name(step), Tool: toolGate, Args: args, Free: step != StepGate})
	if err != nil {
		return v, err
	}
	l.baseline, l.baselineOf = *v.Baseline, l.trees.Reference.Tree
	l.slowest = max(l.slowest, v.Millis)
	return v, nil
}

// runGate makes a tree's verdict the latest.
func (l *loop) runGate(step string, args gateArgs) error {
	// A loop that only hands out tasks leaves their work to their own verdicts.
	if l.baselineOf != l.trees.Reference.Tree && l.n > 0 {
		if _, err := l.runBaseline(StepBase); err != nil {
			return err
		}
	}
	args.Lap = l.n
	args.Protection = l.pinned
	args.Unseen = l.latest.Unseen
	args.Decided = l.decided
	args.Admitted = l.acceptance.files
	args.Base = l.trees.Base.ID
	args.Reference = l.trees.Reference.ID
	args.Baseline = &l.baseline
	args.Known = l.known
	v, err := engine.Do[Verdict](l.run, engine.Call{Name: l.name(step), Tool: toolGate, Args: args})
	if err != nil {
		return err
	}
	l.gate = v
	l.verdicts++
	l.slowest = max(l.slowest, v.Millis)
	return nil
}

// runGate judges a tree on a copy, and leaves the workspace alone.
func (x *executor) runGate(ctx context.Context, args gateArgs) (v Verdict, err error) {
	g, err := x.newGateRun(ctx, args)
	if err != nil {
		return v, err
	}
	if args.Baseline == nil {
		v, err = g.baseline(ctx)
	} else {
		v, err = g.judge(ctx)
	}
	// What the gate did to the installed runner is put back, whatever came of it.
	tampered, restoring := g.watcher.Shared(context.WithoutCancel(ctx))
	if err = errors.Join(err, restoring); err != nil {
		return v, err
	}
	g.objectTo(&v, tampered)
	v.Refused = g.refused
	v.Missed = g.missed
	v.Result = withoutTests(v.Result)
	return v, nil
}

// judge runs the whole, puts it to the rules, and has package verdict do the rest.
func (g *gateRun) judge(ctx context.Context) (v Verdict, err error) {
	args := g.args
	whole, err := g.try(ctx, verdict.TrialWhole, args.Tree, g.spec.checks())
	if err != nil {
		return v, err
	}
	v.Result = whole.Result
	v.Checks = slices.Clone(whole.Checks)
	if args.Stuck != "" {
		v.overrule("a change to them could not be undone", args.Stuck)
	}
	c := verdict.Case{
		Workspace: g.Workspace, Pins: args.Protection.Pins, Secrets: g.Secrets, Checks: g.spec.checks(),
		Base: args.Base, Reference: args.Reference, Candidate: args.Tree, Unseen: args.Unseen,
		Acceptance: args.Admitted, AfterTasks: g.spec.Assignment != nil,
		Baseline: *args.Baseline, Whole: whole, Try: g.try,
		KnownFailures: g.spec.KnownFailures, ReachesOutside: g.reachesOutside(),
	}
	if args.Acceptance {
		admission, err := verdict.Admit(c)
		v.Admission = &admission
		if err != nil {
			return v, err
		}
	} else if err := g.judgeState(ctx, &v, args); err != nil {
		return v, err
	}
	c.WholeOnly = args.WholeOnly || args.Acceptance || !v.Green
	if v.Judgement, err = verdict.Judge(ctx, c); err != nil {
		return v, err
	}
	v.Untouched = !g.spec.KnownFailures && failsAsBefore(args.Baseline.Result, whole.Result, v.Judgement.Evidence.TestsChanged)
	return v, nil
}

// failsAsBefore reports whether a gate is red only for the very tests that failed at
// the base, and none of those is among the changed tests.
func failsAsBefore(base, now gate.Result, changed []string) bool {
	for i, v := range now.Checks {
		if v.Green || v.Waiting {
			continue
		}
		if v.Tests == nil || v.Tests.Failed.Count == 0 || v.Tests.Flaw != "" {
			return false
		}
		for id, test := range v.Tests.Tests {
			if test.Outcome != census.Failed {
				continue
			}
			if base.Checks[i].Tests.Outcome(id, test.File) != census.Failed || slices.Contains(changed, census.ID{Suite: id.Suite, Name: id.Name}.String()) {
				return false
			}
		}
	}
	return !now.Green
}

// reachesOutside reports whether the agent was given a way to change more than the workspace.
func (x *executor) reachesOutside() bool {
	r := x.Reach
	usual := sandbox.DefaultHosts(x.Env, x.Dir)
	ownHost := slices.ContainsFunc(r.Network.Hosts, func(host string) bool { return !slices.Contains(usual, host) })
	return r.Unconfined || len(r.Writable)+len(r.Sockets)+len(x.spec.Catalog.Tools) > 0 || r.Network.Mode == spec.NetworkOpen || ownHost
}

// withoutTests leaves out the list of every test, which only a baseline needs to keep.
func withoutTests(r gate.Result) gate.Result {
	r.Checks = slices.Clone(r.Checks)
	for i, v := range r.Checks {
		if v.Tests != nil {
			counts := *v.Tests
			counts.Tests = nil
			r.Checks[i].Tests = &counts
		}
	}
	return r
}

// overrule makes the gate red over the frozen files, whatever its checks said.
func (v *Verdict) overrule(why, more string) {
	v.Green = false
	v.Checks = append(v.Checks, gate.Verdict{Run: "protected files", Why: why, Digest: more})
}
