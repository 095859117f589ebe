package loop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/harness"
	"github.com/lapwing/lapwing/internal/protect"
	"github.com/lapwing/lapwing/internal/rules"
	"github.com/lapwing/lapwing/internal/sandbox"
	"github.com/lapwing/lapwing/internal/text"
)

// A Verdict is the gate's result, with what the loop saw around it.
type Verdict struct {
	gate.Result
	Overruled bool            `json:"overruled,omitempty"` // over the protected files
	Refused   []string        `json:"refused,omitempty"`   // hosts that the sandbox kept it from
	Blame     []string        `json:"blame,omitempty"`     // before any work: how Lapwing itself made it red
	Recovered string          `json:"recovered,omitempty"` // as in a Snapshot
	Broken    []rules.Finding `json:"broken,omitempty"`    // the first few objections of the rules to the work
	// Unseen is a trial of the hidden checks before any work, for a person and for the roll.
	Unseen  []gate.Verdict `json:"unseen,omitempty"`
	Touched []string       `json:"touched,omitempty"` // files that may hold tests of the agent's own
	Undone  *Guard         `json:"undone,omitempty"`  // violations from between a guard and a resume
}

func (l *loop) runGate(step string) (err error) {
	args := gateArgs{Lap: l.n, Origin: l.origin.ID, Pinned: l.pinned, Guard: l.guard.Report, Roll: l.roll, ruleArgs: ruleArgs{l.firstGate, l.decided}}
	if l.gate, err = engine.Do[Verdict](l.run, engine.Call{Name: l.name(step), Tool: toolGate, Args: args}); err != nil {
		return err
	}
	if l.gate.Undone != nil {
		l.undone = append(l.undone, *l.gate.Undone)
	}
	l.slowest = max(l.slowest, l.gate.Millis)
	if l.roll == nil {
		l.roll = gate.NewRoll(gate.Result{Checks: slices.Concat(l.gate.Checks, l.gate.Unseen)})
	} else {
		l.roll = l.roll.Grow(l.gate.Result, l.gate.Touched)
	}
	return nil
}

// checks returns the whole gate: the spec's own checks, and those of its tasks.
func (in Input) checks() []gate.Check {
	all := in.Until
	for _, task := range in.Tasks {
		all = union(all, task.Until)
	}
	return all
}

func isHidden(c gate.Check) bool { return c.Hidden }

var testFile = regexp.MustCompile(`(?i)test|spec|\.rs$`)

type gateArgs struct {
	Lap    int            `json:"lap"`
	Origin string         `json:"origin"`
	Pinned Pinned         `json:"pinned"`
	Guard  protect.Report `json:"guard"`
	Roll   gate.Roll      `json:"roll,omitzero"` // nil before any work
	ruleArgs
}

// runGate judges the workspace. Where the agent added to test files, it judges
// it a second time with the originals in their place.
func (x *executor) runGate(ctx context.Context, args gateArgs) (v Verdict, err error) {
	var undone *Guard
	recovered := x.recovered
	if x.guarded != args.Guard.Snapshot {
		g, err := x.guard(ctx, guardArgs{Pins: args.Pinned.Pins})
		if err != nil {
			return v, err
		}
		if args.Guard = g.Report; len(g.Violations) > 0 {
			undone = &g
		}
	}
	x.guarded = ""
	touched, err := x.changed(args.Origin, args.Guard.Snapshot)
	if err != nil {
		return v, err
	}
	touched = slices.DeleteFunc(touched, func(path string) bool { return !testFile.MatchString(path) })
	defer func(work string) {
		if v.Touched, v.Undone, v.Recovered, err = touched, undone, recovered, errors.Join(err, x.revertToMark()); err == nil {
			err = x.judgeState(ctx, &v, args.ruleArgs, work)
		}
	}(args.Guard.Snapshot)

	if v, err = x.judge(ctx, args); err != nil {
		return v, err
	}
	if args.Guard.Stuck() {
		v.overrule("a change to them could not be undone", args.Guard.Explain())
	}
	if !v.Green || len(args.Guard.Extended) == 0 {
		return v, nil
	}
	if err = errors.Join(x.revertToMark(), x.markWorkspace(ctx)); err == nil {
		err = args.Guard.UseOriginals(ctx, x.workspace)
	}
	if err != nil {
		return v, err
	}
	args.Guard.Snapshot = args.Guard.Originals
	original, err := x.judge(ctx, args)
	if original.Millis += v.Millis; original.Green {
		v.Millis = original.Millis
		return v, err
	}
	for i := range original.Checks {
		if check := &original.Checks[i]; !check.Green {
			check.Why += " with the original " + text.OneLine(text.Some(args.Guard.Extended, len(args.Guard.Extended), 3), 200) + " in place of yours"
		}
	}
	return original, err
}

// judge runs the checks once, and watches the protected files meanwhile.
func (x *executor) judge(ctx context.Context, args gateArgs) (v Verdict, err error) {
	watcher, err := protect.Watch(ctx, x.workspace, args.Pinned.Pins, args.Guard.Snapshot)
	if err != nil {
		return v, err
	}
	reports, err := x.Fresh("reports")
	if err != nil {
		return v, err
	}
	role := harness.Role{Name: "gate", Writable: []string{reports}, Hidden: args.Pinned.Hidden, Env: []string{"LAPWING_LAP=" + strconv.Itoa(args.Lap)}}
	room, err := x.Room(role)
	if err != nil {
		return v, err
	}
	defer room.Close()

	host := gate.Host{Dir: x.Dir, Scratch: reports, Env: room.Env, Roll: args.Roll, Secrets: x.Secrets, Live: x.Live, Shell: room.Shell}
	host.HiddenShell = func(ctx context.Context, script string, env []string, out io.Writer) (sandbox.Exit, error) {
		return x.hiddenShell(ctx, role, script, env, out)
	}
	if v.Result, err = gate.Run(ctx, host, x.spec.checks()); err != nil {
		return v, err
	}
	if v.Refused = room.Refused(); args.Roll == nil {
		for _, check := range v.Red() {
			v.Blame = append(v.Blame, x.Blame(ctx, room, check.Run, check.Digest)...)
		}
	}
	if args.Roll == nil && len(v.Blame) == 0 && slices.ContainsFunc(v.Checks, func(c gate.Verdict) bool { return c.Waiting }) {
		trial, err := gate.Run(ctx, host, slices.DeleteFunc(slices.Clone(x.spec.checks()), func(c gate.Check) bool { return !c.Hidden }))
		if v.Unseen = trial.Checks; err != nil {
			return v, err
		}
	}

	changed, err := watcher.Changed(ctx)
	if names := (Guard{Report: protect.Report{Violations: changed}}); len(changed) > 0 {
		v.overrule(names.Summary()+" changed while the gate ran", "")
		if args.Roll == nil {
			v.Blame = append(v.Blame, fmt.Sprintf("it changes the protected %s; allow that with --editable %s", names.Summary(), text.ShellWord(changed[0].Path)))
		}
	}
	v.Blame = slices.Compact(v.Blame)
	return v, err
}

// hiddenShell runs a hidden check where nothing that it leaves behind reaches the agent.
func (x *executor) hiddenShell(ctx context.Context, role harness.Role, script string, env []string, out io.Writer) (sandbox.Exit, error) {
	if err := x.markWorkspace(ctx); err != nil {
		return sandbox.Exit{}, err
	}
	role.Name, role.Readable, role.Hidden = "hidden", role.Hidden, nil
	role.Env = append(slices.Clip(role.Env), "PYTHONDONTWRITEBYTECODE=1") // snapshots leave caches alone
	room, err := x.Room(role)
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer room.Close()
	return room.Shell(ctx, script, env, out)
}

// overrule makes the gate red over the protected files, whatever its checks said.
func (v *Verdict) overrule(why, more string) {
	v.Green, v.Overruled, v.Checks = false, true, append(v.Checks, gate.Verdict{Run: "protected files", Why: why, Digest: more})
}
