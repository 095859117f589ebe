package loop

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// A gateRun runs the trials of one verdict, each on a copy of its tree.
type gateRun struct {
	*executor
	args    gateArgs
	watcher *protect.Watcher

	refused  []string // hosts that the sandbox kept the checks from
	missed   []string // how red checks lacked the project's secrets, in the whole
	tampered []string // frozen files that were written during the whole, and are not at the baseline
	// inspect, if set, sees each check's verdict while its sandbox is still open.
	inspect func(context.Context, *machine.Copy, *machine.Sandbox, gate.Verdict)
}

func (x *executor) newGateRun(ctx context.Context, args gateArgs) (*gateRun, error) {
	backend, _ := x.Backend() // with none, the run is unconfined
	gitIsReadOnly := !x.Reach.Unconfined && backend.GuardsFiles()
	watcher, err := protect.Watch(ctx, x.Workspace, args.Protection.Pins, args.Tree, gitIsReadOnly)
	return &gateRun{executor: x, args: args, watcher: watcher}, err
}

// try runs checks on a tree. Every visible one runs, so that the agent hears of all that is
// wrong at once. In the whole, the hidden ones follow only if those are green.
func (g *gateRun) try(ctx context.Context, trial, tree string, checks []spec.Check) (verdict.Run, error) {
	began := time.Now()
	run := verdict.Run{Result: gate.Result{Green: true, Checks: make([]gate.Verdict, len(checks))}}
	for _, hidden := range []bool{false, true} {
		var places []int
		for i, check := range checks {
			if check.Hidden == hidden {
				places = append(places, i)
				run.Checks[i] = gate.Verdict{Run: check.Run, Hidden: hidden, Waiting: true}
			}
		}
		if len(places) == 0 || !run.Green && trial == verdict.TrialWhole {
			continue
		}
		if err := g.tryOnCopy(ctx, trial, tree, checks, places, &run); err != nil {
			return run, err
		}
	}
	run.Millis = time.Since(began).Milliseconds()
	return run, nil
}

// tryOnCopy runs the checks at some places of the gate, which are all hidden or all not. Hidden
// ones have a copy of their own, so that nothing which they leave can reach the agent.
func (g *gateRun) tryOnCopy(ctx context.Context, trial, tree string, checks []spec.Check, places []int, run *verdict.Run) error {
	reports, err := g.Fresh("reports")
	if err != nil {
		return err
	}
	role := machine.Role{Name: "gate", Writable: []string{reports}, Hidden: g.args.Protection.Hidden, Env: []string{"LAPWING_LAP=" + strconv.Itoa(g.args.Lap)}}
	if checks[places[0]].Hidden {
		role.Name = "hidden"
		role.Readable = role.Hidden
		role.Hidden = nil
	}
	copied := g.copy(role.Name)
	lay := copied.Lay
	if trial == verdict.TrialClean {
		lay = copied.LayWithoutOutput
	}
	if err := lay(ctx, tree); err != nil {
		return err
	}
	box, err := copied.Sandbox(role)
	if err != nil {
		return err
	}
	defer box.Close()
	patchedRunner := g.watcher.WatchCopiedRunner(copied.Dir())

	host := g.hostFor(trial)
	host.KnownFailures = host.KnownFailures && role.Name != "hidden" // see isKnownFailure
	host.Dir = copied.Dir()
	host.Seen = copied.Seen()
	host.Scratch = reports
	host.Env = box.Env
	host.Shell = box.Shell
	for _, i := range places {
		v, err := gate.Try(ctx, checks[i], host, gate.DigestBytes/len(checks))
		if err != nil {
			return err
		}
		run.Checks[i], run.Green = v, run.Green && v.Green
		if trial == verdict.TrialWhole && !v.Green && !v.Hidden {
			g.missed = append(g.missed, g.MissedSecrets(box, v.Run, v.Digest)...)
		}
		if g.inspect != nil {
			g.inspect(ctx, copied, box, v)
		}
	}
	touched, err := copied.Touched(ctx)
	if err != nil || role.Name == "hidden" { // it may copy in whatever it likes
		return err
	}
	g.refused = slices.Compact(slices.Sorted(slices.Values(append(g.refused, box.Refused()...))))
	g.noteTouched(trial, copied, touched, patchedRunner(), run)
	return nil
}

func (g *gateRun) hostFor(trial string) gate.Host {
	host := gate.Host{Secrets: g.Secrets, Live: g.Live}
	if trial == verdict.TrialWhole || g.args.Baseline == nil {
		host.KeepOutput = g.args.keepOutput
	}
	if g.args.Baseline == nil {
		host.KeepGoing = true // so that as many tests as can be are known from the start
		return host
	}
	host.Base = &g.args.Baseline.Result
	if g.args.Known != nil {
		host.Base = g.args.Known
	}
	if trial == verdict.TrialWhole {
		host.KnownFailures, host.KeepGoing = g.spec.KnownFailures, g.spec.KnownFailures || g.args.Acceptance
	} else {
		host.Live, host.KeepGoing = nil, true // their failures are expected, and would only mislead whoever is watching
	}
	return host
}

func (g *gateRun) noteTouched(trial string, copied *machine.Copy, touched []workspace.Change, ofRunner []string, run *verdict.Run) {
	frozen := g.watcher.InCopy(copied.Dir(), touched)
	side := g.args.Protection.Pins.Sides()
	for _, change := range touched {
		if slices.Contains(frozen, change.Path) || change.Kind != workspace.Added && !change.Ignored && side(change.Path) == protect.Tests {
			run.Touched = append(run.Touched, change.Path)
		}
	}
	ofRunner = append(ofRunner, g.watcher.InOverlays(copied.Overlays())...)
	frozen = append(frozen, ofRunner...)
	run.Touched = append(run.Touched, ofRunner...)
	if trial == verdict.TrialWhole {
		g.tampered = slices.DeleteFunc(frozen, func(file string) bool { return slices.Contains(g.args.Baseline.Touched, file) })
	}
}

// objectTo makes the gate red if it changed frozen files while it ran: some in its copy, or the shared ones given.
func (g *gateRun) objectTo(v *Verdict, shared []string) {
	paths := slices.Concat(g.tampered, shared)
	if len(paths) == 0 {
		return
	}
	names := text.OneLine(text.Some(paths, len(paths), 5), 400)
	v.overrule(names+" changed while the gate ran", "")
	if g.args.Baseline == nil {
		v.Blame = append(v.Blame, "it changes the protected "+names+"; allow that with --editable "+text.ShellWord(paths[0]))
	}
}
