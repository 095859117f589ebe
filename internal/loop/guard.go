package loop

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/hook/setup"
	"github.com/lapwing/lapwing/internal/protect"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// Pinned is what a run keeps from its agent: files that it may not change, and
// files that it may not see.
type Pinned struct {
	Pins     protect.Pins `json:"pins"`
	Hidden   []string     `json:"hidden,omitempty"`
	Warnings []string     `json:"warnings,omitempty"` // where hiding falls short
}

// A Guard is what came of comparing the workspace with the pins.
type Guard struct {
	protect.Report
	Found string   `json:"found"`         // the snapshot that keeps the violations
	Left  Snapshot `json:"left,omitzero"` // the workspace without them, if there were any
}

func (g Guard) paths() (paths []string) {
	for _, v := range g.Violations {
		paths = append(paths, v.Path)
	}
	return slices.Compact(paths)
}

// Summary names the files that were put back.
func (g Guard) Summary() string { return text.OneLine(text.Some(g.paths(), len(g.paths()), 5), 400) }

// pin protects the files as they are in a snapshot.
func (l *loop) pin(snapshot string) (err error) {
	l.pinned, err = engine.Do[Pinned](l.run, engine.Call{Name: l.name(StepPin), Tool: toolPin, Args: snapshot, Free: true})
	l.guard = Guard{Report: protect.Report{Snapshot: snapshot, Originals: snapshot}}
	if err == nil && snapshot != l.latest.ID {
		err = l.enforce(StepTidy, l.latest)
	}
	return err
}

// enforce undoes the violations in the latest snapshot.
func (l *loop) enforce(step string, since Snapshot) (err error) {
	l.guard, err = engine.Do[Guard](l.run, engine.Call{
		Name: l.name(step), Tool: toolGuard, Args: guardArgs{l.pinned.Pins, l.latest.ID, since.ID}, Free: true,
	})
	if len(l.guard.Violations) > 0 {
		l.latest, l.undone = l.guard.Left, append(l.undone, l.guard)
	}
	return err
}

// keepSpec pins anew the spec and lapwing.yaml, if a person has edited them since a
// snapshot. The run has its own copy of what they said, so nothing is weakened.
func (l *loop) keepSpec(since Snapshot) (err error) {
	paths := slices.DeleteFunc([]string{l.pinned.Pins.Spec, spec.ConfigFile}, func(path string) bool { return !slices.Contains(l.latest.Changed, path) })
	if len(paths) > 0 && !l.gate.Overruled {
		args := repinArgs{l.pinned.Pins, paths, l.latest.ID, since.ID, l.latest.ID}
		l.pinned.Pins, err = engine.Do[protect.Pins](l.run, engine.Call{Name: l.name(StepKeep), Tool: toolRepin, Args: args, Free: true})
	}
	return err
}

// needLaps is how many laps must change one protected file before a person is asked.
const needLaps = 3

// needed counts a lap's violations, and returns them if the agent keeps coming back to one.
func (l *loop) needed(lap Lap) []string {
	paths, insists := lap.Guard.paths(), false
	for _, path := range paths {
		l.needs[path]++
		insists = insists || l.needs[path] == needLaps // once refused, it is not asked again
	}
	if !insists {
		return nil
	}
	return paths
}

// askToRepin asks a person to pin anew files that g put back. Their no is passed on to the agent.
func (l *loop) askToRepin(g Guard, paths []string, why string) error {
	names := text.Some(paths, len(paths), 20)
	ask := engine.Ask(l.name(StepPlead), engine.Approval, fmt.Sprintf(
		"%s: %s.\nApproving pins them anew as they are in snapshot %.12s, or as you have edited them since. See the change with `lapwing diff %s %.12s`.",
		why, names, g.Found, l.run.ID(), g.Found))
	ask.Final = true
	_, err := engine.Do[string](l.run, ask)
	if engine.FailureCode(err) == engine.CodeDenied {
		l.talks = append(l.talks, talk{"May the protected " + names + " change?", "No: " + err.Error()})
		return nil
	}
	if err == nil {
		_, err = l.snapshot(StepRestock, engine.Usage{})
	}
	if err != nil {
		return err
	}
	args := repinArgs{l.pinned.Pins, paths, g.Found, g.Left.ID, l.latest.ID}
	if l.pinned.Pins, err = engine.Do[protect.Pins](l.run, engine.Call{Name: l.name(StepRepin), Tool: toolRepin, Args: args, Free: true}); err != nil {
		return err
	}
	for _, path := range paths {
		delete(l.needs, path)
	}
	l.undone, l.roll = nil, l.roll.Forget(func(file string) bool { return file == "" || slices.Contains(paths, file) })
	l.talks = append(l.talks, talk{"May the protected " + names + " change?", "Yes. That change is in place, and is protected from now on."})
	if _, err = l.snapshot(StepRestock, engine.Usage{}); err != nil {
		return err
	}
	return l.enforce(StepTidy, l.latest)
}

// commands lists every command whose scripts an agent must not rewrite.
func (in Input) commands() (commands []string) {
	for _, check := range in.checks() {
		commands = append(commands, check.Run)
	}
	for _, notice := range in.Notify {
		commands = append(commands, notice.Run)
	}
	for _, name := range slices.Sorted(maps.Keys(in.Services)) {
		commands = append(commands, strings.Join(in.Services[name].Command, " "))
	}
	if in.Review != nil {
		commands = append(commands, in.Review.Agent.Cmd)
	}
	if in.Assignment != nil {
		commands = append(commands, in.Assignment.Commands...)
	}
	return slices.DeleteFunc(commands, func(command string) bool { return strings.TrimSpace(command) == "" })
}

func (x *executor) pin(ctx context.Context, snapshot string) (p Pinned, err error) {
	config := protect.Config{Gates: x.spec.commands(), Spec: x.specFile(), Protect: x.spec.protected(), Editable: x.spec.Editable}
	config.Dotenv = setup.ReadsDotenv(cmp.Or(x.spec.Dir, x.Dir), x.Env)
	if p.Pins, err = protect.Pin(ctx, x.workspace, snapshot, config); err != nil {
		return p, err
	}
	x.guarded = snapshot
	return p, x.hide(ctx, &p, snapshot)
}

type guardArgs struct {
	Pins     protect.Pins `json:"pins"`
	Snapshot string       `json:"snapshot"` // just taken; if empty, one is
	Since    string       `json:"since,omitempty"`
}

func (x *executor) guard(ctx context.Context, args guardArgs) (g Guard, err error) {
	// After a resume, the workspace may have moved on from the snapshot.
	if g.Found = args.Snapshot; g.Found == "" || g.Found != x.taken {
		now, err := x.snapshot(ctx, snapshotArgs{})
		if err != nil {
			return g, err
		}
		g.Found = now.ID
	}
	if g.Report, err = protect.Enforce(ctx, x.workspace, args.Pins, g.Found); err == nil && len(g.Violations) > 0 {
		g.Left, err = x.snapshot(ctx, snapshotArgs{args.Since})
	}
	if err == nil {
		x.guarded = g.Snapshot
	}
	return g, err
}

type repinArgs struct {
	Pins  protect.Pins `json:"pins"`
	Paths []string     `json:"paths"`
	// The snapshots with the change, without it, and as the person has left things.
	Wanted string `json:"wanted"`
	Asked  string `json:"asked"`
	Now    string `json:"now"`
}

// repin prefers a person's own edit of a file to the agent's.
func (x *executor) repin(ctx context.Context, args repinArgs) (protect.Pins, error) {
	edited, err := x.changed(args.Asked, args.Now)
	if err != nil {
		return args.Pins, err
	}
	from := map[string][]string{}
	for _, path := range args.Paths {
		if slices.Contains(edited, path) {
			from[args.Now] = append(from[args.Now], path)
		} else {
			from[args.Wanted] = append(from[args.Wanted], path)
		}
	}
	for snapshot, paths := range from {
		if args.Pins, err = protect.Repin(ctx, x.workspace, args.Pins, snapshot, paths); err != nil {
			break
		}
	}
	return args.Pins, err
}
