package loop

import (
	"context"
	"errors"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
)

// RestoreArgs say which snapshot replaces which.
type RestoreArgs struct {
	From string `json:"from"`
	To   string `json:"to"`
	Lap  int    `json:"lap"` // that To is the end of

	// Tests, if set, limits it to the tests in these files. KeepTests has it leave all tests alone.
	KeepTests bool         `json:"keep_tests,omitempty"`
	Tests     []string     `json:"tests,omitempty"`
	Pins      protect.Pins `json:"pins,omitzero"`
	// Base, if set, has earlier tasks' tests. Those of Tests that differ from it go back only that far.
	Base string `json:"base,omitempty"`
	// Task, if set, is a task's run, whose work is to be undone. It knows better than To what a person did meanwhile.
	Task string `json:"task,omitempty"`
	// Carry, if set, is a commit whose change is to be made again, in place of going to To.
	Carry string `json:"carry,omitempty"`
	// Shelf, if set, is the same for a change between snapshots.
	Shelf   span     `json:"shelf,omitzero"`
	Commits *commits `json:"commits,omitempty"`
}

// Restored is what a restore did.
type Restored struct {
	Left        Snapshot `json:"left"` // the workspace after it, and what it changed
	Kept        []string `json:"kept,omitempty"`
	Uncommitted string   `json:"uncommitted,omitempty"` // as in an Enforcement
}

// restore undoes work in the latest snapshot, and takes the agent's commits off the
// branch, since they may hold it too. What a person did has joined args.To, and so stays.
func (l *loop) restore(step string, args RestoreArgs) error {
	args.From = l.latest.ID
	args.Commits = l.agentCommits()
	restored, err := engine.Do[Restored](l.run, engine.Call{Name: l.name(step), Tool: toolRestore, Args: args, Free: true})
	if err == nil {
		l.latest = restored.Left
	}
	return err
}

func (x *executor) restore(ctx context.Context, args RestoreArgs) (r Restored, err error) {
	if args.Task != "" {
		if err := x.aimAtTaskBase(ctx, &args); err != nil {
			return r, err
		}
	}
	if args.Carry != "" {
		if err := x.aimAtCarry(ctx, &args); err != nil {
			return r, err
		}
	}
	if args.Shelf.To != "" {
		if args.To, err = rebase(ctx, x.Workspace, args.From, []span{args.Shelf}, nil); err != nil {
			return r, err
		}
	}
	if r.Kept, err = x.restoreFiles(ctx, args); err != nil {
		return r, err
	}
	if r.Uncommitted, err = x.uncommit(ctx, args.Commits); err != nil {
		return r, err
	}
	r.Left, err = x.takeSnapshot(ctx, args.From)
	return r, err
}

func (x *executor) restoreFiles(ctx context.Context, args RestoreArgs) (kept []string, err error) {
	if args.KeepTests {
		if args.To, err = verdict.OnlyTests(ctx, x.Workspace, args.Pins, args.To, args.From); err != nil {
			return nil, err
		}
	}
	if len(args.Tests) == 0 {
		restored, err := x.Workspace.RestoreWork(ctx, args.From, args.To)
		return restored.Kept, err
	}
	target, err := x.withTestsPutBack(ctx, args)
	if err != nil {
		return nil, err
	}
	err = x.Workspace.RestorePaths(ctx, args.From, target, args.Tests)
	if left, ok := errors.AsType[*workspace.KeptError](err); ok {
		return left.Paths, nil
	}
	return nil, err
}

func (x *executor) withTestsPutBack(ctx context.Context, args RestoreArgs) (target string, err error) {
	var own []string
	if args.Base != "" {
		if own, err = changedWork(x.Workspace, args.Base, args.From); err != nil {
			return "", err
		}
	}
	toReference := func(file string) bool { return slices.Contains(args.Tests, file) && !slices.Contains(own, file) }
	target, err = verdict.WithOldTests(ctx, x.Workspace, args.Pins, args.To, args.From, toReference)
	if err != nil || len(own) == 0 {
		return target, err
	}
	toBase := func(file string) bool { return slices.Contains(args.Tests, file) && slices.Contains(own, file) }
	return verdict.WithOldTests(ctx, x.Workspace, args.Pins, args.Base, target, toBase)
}

// aimAtTaskBase has a restore undo only what a task's laps did.
func (x *executor) aimAtTaskBase(ctx context.Context, args *RestoreArgs) error {
	task, err := Read(x.runs.Records(args.Task, 0))
	if err != nil || task.Base == "" {
		return err
	}
	if args.Commits != nil {
		args.Commits.Head = task.Head
		if task.Head == task.noted.Commit { // it had succeeded, and is being sent back
			args.Commits.Head = task.committedOn
		}
	}
	args.To, err = task.withoutLaps(ctx, x.Workspace, LapFile(x.Host, args.Task), args.From)
	return err
}

// withoutLaps returns a snapshot just taken, less what the laps of a run that has stopped did.
func (a History) withoutLaps(ctx context.Context, ws *workspace.Workspace, lapFile, now string) (string, error) {
	spans, err := a.sinceAgent(ctx, ws, lapFile, now)
	if err != nil {
		return "", err
	}
	return rebase(ctx, ws, a.Base, spans, nil)
}
