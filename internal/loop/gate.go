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
func (b *bench) runGate(ctx context.Context, args gateArgs) (v Verdict, err error) {
	var undone *Guard
	recovered := b.recovered
	if b.guarded != args.Guard.Snapshot {
		g, err := b.guard(ctx, guardArgs{Pins: args.Pinned.Pins})
		if err != nil {
			return v, err
		}
		if args.Guard = g.Report; len(g.Violations) > 0 {
			undone = &g
		}
	}
	b.guarded = ""
	touched, err := b.changed(args.Origin, args.Guard.Snapshot)
	if err != nil {
		return v, err
	}
	touched = slices.DeleteFunc(touched, func(path string) bool { return !testFile.MatchString(path) })
	defer func(work string) {
		if v.Touched, v.Undone, v.Recovered, err = touched, undone, recovered, errors.Join(err, b.comeBack()); err == nil {
			err = b.judgeState(ctx, &v, args.ruleArgs, work)
		}
	}(args.Guard.Snapshot)

	if v, err = b.judge(ctx, args); err != nil {
		return v, err
	}
	if args.Guard.Stuck() {
		v.overrule("a change to them could not be undone", args.Guard.Explain())
	}
	if !v.Green || len(args.Guard.Extended) == 0 {
		return v, nil
	}
	if err = errors.Join(b.comeBack(), b.stepAside(ctx)); err == nil {
		err = args.Guard.UseOriginals(ctx, b.workspace)
	}
	if err != nil {
		return v, err
	}
	args.Guard.Snapshot = args.Guard.Originals
	original, err := b.judge(ctx, args)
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
func (b *bench) judge(ctx context.Context, args gateArgs) (v Verdict, err error) {
	watcher, err := protect.Watch(ctx, b.workspace, args.Pinned.Pins, args.Guard.Snapshot)
	if err != nil {
		return v, err
	}
	reports, err := b.Fresh("reports")
	if err != nil {
		return v, err
	}
	role := harness.Role{Name: "gate", Writable: []string{reports}, Hidden: args.Pinned.Hidden, Env: []string{"LAPWING_LAP=" + strconv.Itoa(args.Lap)}}
	room, err := b.Room(role)
	if err != nil {
		return v, err
	}
	defer room.Close()

	host := gate.Host{Dir: b.Dir, Scratch: reports, Env: room.Env, Roll: args.Roll, Secrets: b.Secrets, Live: b.Live, Shell: room.Shell}
	host.HiddenShell = func(ctx context.Context, script string, env []string, out io.Writer) (sandbox.Exit, error) {
		return b.hiddenShell(ctx, role, script, env, out)
	}
	if v.Result, err = gate.Run(ctx, host, b.spec.checks()); err != nil {
		return v, err
	}
	if v.Refused = room.Refused(); args.Roll == nil {
		for _, check := range v.Red() {
			v.Blame = append(v.Blame, b.Blame(ctx, room, check.Run, check.Digest)...)
		}
	}
	if args.Roll == nil && len(v.Blame) == 0 && slices.ContainsFunc(v.Checks, func(c gate.Verdict) bool { return c.Waiting }) {
		trial, err := gate.Run(ctx, host, slices.DeleteFunc(slices.Clone(b.spec.checks()), func(c gate.Check) bool { return !c.Hidden }))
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
func (b *bench) hiddenShell(ctx context.Context, role harness.Role, script string, env []string, out io.Writer) (sandbox.Exit, error) {
	if err := b.stepAside(ctx); err != nil {
		return sandbox.Exit{}, err
	}
	role.Name, role.Readable, role.Hidden = "hidden", role.Hidden, nil
	role.Env = append(slices.Clip(role.Env), "PYTHONDONTWRITEBYTECODE=1") // snapshots leave caches alone
	room, err := b.Room(role)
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

// setup runs the spec's set-up commands, as the gate's own role.
func (b *bench) setup(ctx context.Context, _ struct{}) (output string, err error) {
	room, err := b.Room(harness.Role{Name: "gate"})
	if err != nil {
		return "", err
	}
	defer room.Close()
	for _, script := range b.spec.Setup {
		last := &text.Last{Max: errorsBytes}
		out := b.lines(last)
		limited, cancel := context.WithTimeout(ctx, gate.DefaultTimeout)
		exit, err := room.Shell(limited, script, nil, out)
		cancel()
		if out.Flush(); err != nil || ctx.Err() != nil {
			return "", errors.Join(err, context.Cause(ctx))
		}
		if output = last.String(); exit.Code != 0 || exit.Stopped {
			message := fmt.Sprintf("setup failed at `%s` (exit %d):\n%s", text.OneLine(script, 200), exit.Code, text.Quote(output))
			for _, reason := range b.Blame(ctx, room, script, output) {
				message += "\nIn the sandbox, " + reason
			}
			return "", &engine.Failure{Code: codeBadInput, Message: message}
		}
	}
	return output, nil
}
