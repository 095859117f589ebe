package loop

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/gate/testcode"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
	"github.com/lapwing/lapwing/internal/text"
)

// Protection is what a run keeps from its agent: files that it may not change, and
// files that it may not see.
type Protection struct {
	Pins     protect.Pins `json:"pins"`
	Hidden   []string     `json:"hidden,omitempty"`
	Warnings []string     `json:"warnings,omitempty"` // where hiding falls short, and what earlier runs have left
}

// A PinResult is what a loop records before any work, and keeps for the whole run.
type PinResult struct {
	Protection
	Reference workspace.Snapshot `json:"reference"` // as in Trees
	Branch    string             `json:"branch,omitempty"`
	Head      string             `json:"head,omitempty"`
}

// An Enforcement is what came of comparing the workspace with the pins.
type Enforcement struct {
	protect.Report
	Found string   `json:"found"`         // the snapshot that keeps the violations
	Left  Snapshot `json:"left,omitzero"` // the workspace without them, if there were any
	// Uncommitted is the agent's last commit, if its commits were taken off the branch.
	Uncommitted string `json:"uncommitted,omitempty"`
}

func (g Enforcement) paths() (paths []string) {
	for _, v := range g.Violations {
		paths = append(paths, v.Path)
	}
	return slices.Compact(paths)
}

func (g Enforcement) changedAnything() bool { return len(g.Violations) > 0 || g.Uncommitted != "" }

// Summary names the files that were put back.
func (g Enforcement) Summary() string {
	return text.OneLine(text.Some(g.paths(), len(g.paths()), 5), 400)
}

func (g Enforcement) findings() (findings []verdict.Finding) {
	for _, v := range g.Violations {
		findings = append(findings, verdict.FrozenFinding(v.Path, v.String(), g.Found))
	}
	return findings
}

// pin freezes what the agent may not change, and chooses the tree that its work is compared with.
func (l *loop) pin(args pinArgs) error {
	result, err := engine.Do[PinResult](l.run, engine.Call{Name: l.name(StepPin), Tool: toolPin, Args: args, Free: true})
	l.pinned, l.trees.Reference = result.Protection, result.Reference
	l.branch, l.head = result.Branch, result.Head
	return err
}

// enforce puts back the frozen files that the latest snapshot has changed. undoneInLap is as in enforceArgs.
func (l *loop) enforce(undoneInLap bool) (Enforcement, error) {
	args := enforceArgs{Pins: l.pinned.Pins, Snapshot: l.latest.ID, Since: l.trees.Start.ID, Commits: l.agentCommits(), UndoneInLap: undoneInLap}
	g, err := engine.Do[Enforcement](l.run, engine.Call{Name: l.name(StepGuard), Tool: toolGuard, Args: args, Free: true})
	if g.changedAnything() {
		l.latest = g.Left
	}
	if len(g.Violations) > 0 {
		l.undone = append(l.undone, g)
	}
	return g, err
}

// repin changes what is frozen.
func (l *loop) repin(step string, args repinArgs) (err error) {
	args.Pins, args.Now = l.pinned.Pins, l.latest.ID
	l.pinned.Pins, err = engine.Do[protect.Pins](l.run, engine.Call{Name: l.name(step), Tool: toolRepin, Args: args, Free: true})
	return err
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
		for _, reviewer := range in.Review.Agent.WithSubstitutes() {
			commands = append(commands, reviewer.Cmd)
		}
	}
	if in.Assignment != nil {
		commands = append(commands, in.Assignment.Commands...)
	}
	return slices.DeleteFunc(commands, func(command string) bool { return strings.TrimSpace(command) == "" })
}

func pinner(ws *workspace.Workspace) protect.Pinner {
	return protect.Pinner{Workspace: ws, HasInlineTests: func(source string) bool {
		_, tests := testcode.SplitRust(source)
		return tests != ""
	}}
}

type pinArgs struct {
	Base   string `json:"base"`
	Frozen string `json:"frozen,omitempty"` // has the frozen files, where Base does not
	// Originals has the tests that the work answers to, apart from the files in Spared and those
	// changed in ByPerson. With none, they are those of Base, less what earlier runs have left uncleared.
	Originals      string   `json:"originals,omitempty"`
	OriginalCommit string   `json:"original_commit,omitempty"` // in place of Originals
	Spared         []string `json:"spared,omitempty"`
	ByPerson       span     `json:"by_person,omitzero"`
	Now            string   `json:"now,omitempty"` // the latest snapshot, where Base is not that
}

func (x *executor) pin(ctx context.Context, args pinArgs) (f PinResult, err error) {
	if f.Protection, err = x.freeze(ctx, cmp.Or(args.Frozen, args.Base)); err != nil {
		return f, err
	}
	if args.OriginalCommit != "" {
		if args.Originals, err = x.repo(f.Hidden).Tree(ctx, args.Base, args.OriginalCommit); err != nil {
			return f, err
		}
	}
	var reference string
	if args.Originals == "" {
		reference, err = x.withoutLeftovers(ctx, &f.Protection, args.Base)
	} else {
		reference, err = x.withOriginals(ctx, f.Pins, args)
	}
	if err != nil {
		return f, err
	}
	if f.Reference, err = x.Workspace.Describe(reference); err != nil {
		return f, err
	}
	f.Branch, f.Head, err = x.Workspace.Head(cmp.Or(args.Now, args.Base))
	return f, err
}

func (x *executor) withOriginals(ctx context.Context, pins protect.Pins, args pinArgs) (string, error) {
	spared := args.Spared
	if args.ByPerson != (span{}) {
		theirs, err := changedWork(x.Workspace, args.ByPerson.From, args.ByPerson.To)
		if err != nil {
			return "", err
		}
		spared = append(spared, theirs...)
	}
	return verdict.WithOldTests(ctx, x.Workspace, pins, args.Originals, args.Base, func(file string) bool { return !slices.Contains(spared, file) })
}

// freeze pins the frozen files as a snapshot has them, and works out the hidden ones.
func (x *executor) freeze(ctx context.Context, snapshot string) (p Protection, err error) {
	config := x.Policy.ForGate(x.AsChecksRun(x.spec.commands()), x.specFile(), x.Env)
	if p.Pins, err = pinner(x.Workspace).Pin(ctx, snapshot, config); err != nil {
		return p, err
	}
	x.pinnedHere = true
	if err := x.hide(ctx, &p, snapshot); err != nil {
		return p, err
	}
	// An agent has no honest reason to change what it is not meant to see.
	var hidden []string
	for _, path := range p.Hidden {
		if file, inside := files.Below(x.Dir, path); inside {
			hidden = append(hidden, file)
		}
	}
	if len(hidden) > 0 {
		p.Pins, err = pinner(x.Workspace).Rebase(ctx, p.Pins, snapshot, hidden...)
	}
	return p, err
}

type enforceArgs struct {
	Pins     protect.Pins `json:"pins"`
	Snapshot string       `json:"snapshot"` // just taken; if empty, one is
	Since    string       `json:"since,omitempty"`
	Commits  *commits     `json:"commits,omitempty"` // to take off the branch, if anything is put back
	// UndoneInLap says that something was put back already. The commits may still hold it.
	UndoneInLap bool `json:"undone_in_lap,omitempty"`
}

// enforceAfterLap is enforce at a lap's end. The lap's last snapshot is journaled by now, so its pauses are no longer needed.
func (x *executor) enforceAfterLap(ctx context.Context, args enforceArgs) (Enforcement, error) {
	if err := x.lap.end(); err != nil {
		return Enforcement{}, err
	}
	return x.enforce(ctx, args)
}

// enforceInLap puts frozen files back before a CLI or a command starts in a lap in which any agent has
// worked already. A project's settings for a CLI are among them, and say where the real key goes and
// what a request costs. It returns nil if there was nothing to put back.
func (x *executor) enforceInLap(ctx context.Context, a engine.Attempt, job Job) (*Enforcement, error) {
	isFirst := job.Choice.Turn == 0 && a.Number == 1
	if isFirst || job.Review || x.spec.Hosted {
		return nil, nil
	}
	g, err := x.enforceAcrossPauses(ctx, job.Protection.Pins)
	if err != nil || len(g.Violations) == 0 {
		return nil, err
	}
	return &g, nil
}

// enforceAcrossPauses puts frozen files back in mid-lap, and leaves what a person changed while the lap was paused.
func (x *executor) enforceAcrossPauses(ctx context.Context, pins protect.Pins) (Enforcement, error) {
	frozen, err := rebase(ctx, x.Workspace, pins.Snapshot, x.lap.pauses(), nil)
	if err != nil {
		return Enforcement{}, err
	}
	if frozen != pins.Snapshot {
		pins, err = pinner(x.Workspace).Rebase(ctx, pins, frozen)
		if err != nil {
			return Enforcement{}, err
		}
	}
	return x.enforce(ctx, enforceArgs{Pins: pins})
}

func (x *executor) enforce(ctx context.Context, args enforceArgs) (g Enforcement, err error) {
	g.Found = args.Snapshot
	if g.Found == "" {
		now, err := x.Workspace.Snapshot(ctx)
		if err != nil {
			return g, err
		}
		g.Found = now.ID
	}
	g.Report, err = protect.Enforce(ctx, x.Workspace, args.Pins, g.Found)
	if err != nil || len(g.Violations) == 0 && !args.UndoneInLap {
		return g, err
	}
	if g.Uncommitted, err = x.uncommit(ctx, args.Commits); err != nil {
		return g, err
	}
	g.Left, err = x.takeSnapshot(ctx, args.Since)
	return g, err
}

type repinArgs struct {
	Pins protect.Pins `json:"pins"`
	// Freeze are files to freeze as they are in Now.
	Freeze []string `json:"freeze,omitempty"`
	// Paths are files whose change a person has approved. The snapshots have the
	// workspace with the change, without it, and as the person has left it.
	Paths  []string `json:"paths,omitempty"`
	Wanted string   `json:"wanted,omitempty"`
	Asked  string   `json:"asked,omitempty"`
	Now    string   `json:"now"`
}

// repin prefers a person's own edit of a file to the agent's.
func (x *executor) repin(ctx context.Context, args repinArgs) (protect.Pins, error) {
	if len(args.Paths) == 0 {
		return pinner(x.Workspace).Rebase(ctx, args.Pins, args.Now, args.Freeze...)
	}
	edited, err := changedWork(x.Workspace, args.Asked, args.Now)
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
		if args.Pins, err = pinner(x.Workspace).Repin(ctx, args.Pins, snapshot, paths); err != nil {
			break
		}
	}
	return args.Pins, err
}
