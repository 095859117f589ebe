package loop

import (
	"context"
	"errors"
	"slices"

	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
)

// The workspace is the user's. Gates and reviewers work on copies, so whatever changes
// there outside a lap is a person's doing. It is added to every tree that the loop
// compares with or goes back to. It is then never undone, and is judged with the agent's work
// only where the two cannot be told apart.

// Joined is the loop's state with a person's changes added.
type Joined struct {
	Trees Trees        `json:"trees"`
	Pins  protect.Pins `json:"pins"`
	Head  string       `json:"head,omitempty"` // if they moved it
	// Shared lists the files in which their edit cannot be told from the agent's.
	Shared []string `json:"shared,omitempty"`
	// AmongTasks says that the changes may come from tasks that have had turns in the workspace: their work, or their ticks.
	AmongTasks bool `json:"among_tasks,omitempty"`
	// Pauses are those of the lap that has just ended, for a rewind to tell a person's edits from earlier rewinds.
	Pauses []span `json:"pauses,omitempty"`
}

func (l *loop) join(j *Joined) {
	if j == nil {
		return
	}
	l.trees, l.pinned.Pins = j.Trees, j.Pins
	l.shared = append(l.shared, j.Shared...)
	if j.Head != "" {
		l.head = j.Head
	}
}

// leaveSharedInPlace has a person asked about a weakened test in a file that they have
// edited too, since to put that back would undo their edit.
func (l *loop) leaveSharedInPlace() {
	isShared := func(file string) bool { return slices.Contains(l.shared, file) }
	for i, f := range l.gate.Judgement.Findings {
		if f.Kind == verdict.Weakened && slices.ContainsFunc(f.Paths, isShared) {
			l.gate.Judgement.Findings[i].Kind = verdict.Expectation
		}
	}
}

// join adds the changes of some spans to the loop's trees and pins. It returns nil if there is nothing to add.
func (x *executor) join(ctx context.Context, args snapshotArgs, spans []span) (*Joined, error) {
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.From == s.To })
	// What snapshots leave out can be pinned anew only if no agent has been at it since it was last checked.
	renew := args.By == byPerson || args.Enforced
	if renew && x.pinnedHere && len(spans) == 0 {
		moved, err := protect.Moved(x.Workspace, args.Pins)
		if err != nil || !moved {
			return nil, err
		}
	} else if !renew && len(spans) == 0 {
		return nil, nil
	}

	j := &Joined{Trees: args.Trees, AmongTasks: x.spec.Checklist != "" || x.spec.Assignment != nil && !x.spec.isAlone()}
	if err := x.joinTrees(ctx, j, args, spans); err != nil {
		return nil, err
	}
	var err error
	if j.Head, err = headMovedTo(x.Workspace, spans); err != nil {
		return nil, err
	}
	frozen, err := rebase(ctx, x.Workspace, args.Pins.Snapshot, spans, nil)
	if err != nil {
		return nil, err
	}
	if renew {
		x.pinnedHere = true
		j.Pins, err = pinner(x.Workspace).Renew(ctx, args.Pins, frozen)
	} else {
		j.Pins, err = pinner(x.Workspace).Rebase(ctx, args.Pins, frozen)
	}
	return j, err
}

// joinTrees adds a person's changes to each of the trees. Where an edit of theirs cannot be told from
// the agent's, the trees to go back to take the whole file, and those to judge by take none of it.
func (x *executor) joinTrees(ctx context.Context, j *Joined, args snapshotArgs, spans []span) error {
	if len(spans) == 0 {
		return nil
	}
	inReference, err := x.joinsReference(args, spans)
	if err != nil {
		return err
	}
	for _, each := range []struct {
		tree   *workspace.Snapshot
		keep   func(file string) bool
		judges bool
	}{{&j.Trees.Base, nil, true}, {&j.Trees.Reference, inReference, true}, {&j.Trees.Best, nil, false}, {&j.Trees.Start, nil, false}} {
		id := each.tree.ID
		var shared []string
		switch {
		case id == "":
			continue
		case each.judges:
			id, shared, err = rebaseApart(ctx, x.Workspace, id, spans, each.keep)
		default:
			id, err = rebase(ctx, x.Workspace, id, spans, each.keep)
		}
		if err != nil {
			return err
		}
		j.Shared = append(j.Shared, shared...)
		if *each.tree, err = x.Workspace.Describe(id); err != nil {
			return err
		}
	}
	return nil
}

// joinsReference says which of a person's changes the work is measured from. The rest help
// it along, and so are part of what the verdict is on: their fix to the source of a gate
// that began red, and their own version of a frozen file that they were asked about.
func (x *executor) joinsReference(args snapshotArgs, spans []span) (func(file string) bool, error) {
	helps := map[string]bool{}
	side := args.Pins.Sides()
	for _, file := range args.Approving {
		helps[file] = side(file) != protect.Tests
	}
	for _, s := range spans {
		if !args.BeganRed {
			break
		}
		_, source, err := verdict.Sort(x.Workspace, args.Pins, s.From, s.To)
		if err != nil {
			return nil, err
		}
		for _, file := range source {
			helps[file] = true
		}
	}
	return func(file string) bool { return !helps[file] }, nil
}

// rebase returns a snapshot with the changes of each span made to it in turn.
func rebase(ctx context.Context, ws *workspace.Workspace, onto string, spans []span, keep func(file string) bool) (id string, err error) {
	id = onto
	for _, s := range spans {
		if id, err = ws.Rebase(ctx, id, s.From, s.To, keep); err != nil {
			return "", err
		}
	}
	return id, nil
}

// rebaseApart is rebase, but leaves alone and names the files that would bring an agent's changes with them.
func rebaseApart(ctx context.Context, ws *workspace.Workspace, onto string, spans []span, keep func(file string) bool) (id string, shared []string, err error) {
	id = onto
	for _, s := range spans {
		merged, err := ws.Rebase(ctx, id, s.From, s.To, keep)
		if err != nil {
			return "", nil, err
		}
		byAgent, err1 := changedWork(ws, id, s.From)
		taken, err2 := changedWork(ws, id, merged)
		leftOut, err3 := changedWork(ws, merged, s.To)
		if err := errors.Join(err1, err2, err3); err != nil {
			return "", nil, err
		}
		var undo []workspace.Edit
		for _, file := range taken {
			_, isAgents := slices.BinarySearch(byAgent, file)
			_, isLeftOut := slices.BinarySearch(leftOut, file)
			if isAgents && !isLeftOut {
				shared = append(shared, file)
				undo = append(undo, workspace.Edit{Path: file, From: id})
			}
		}
		if id, err = ws.Derive(ctx, merged, undo); err != nil {
			return "", nil, err
		}
	}
	return id, shared, nil
}

// headMovedTo returns the commit that HEAD last moved to within some spans, if it moved.
func headMovedTo(ws *workspace.Workspace, spans []span) (head string, err error) {
	for _, s := range spans {
		_, was, err := ws.Head(s.From)
		if err != nil {
			return "", err
		}
		_, now, err := ws.Head(s.To)
		if err != nil {
			return "", err
		}
		if now != was {
			head = now
		}
	}
	return head, nil
}
