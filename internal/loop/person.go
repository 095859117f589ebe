package loop

import (
	"context"
	"slices"

	"github.com/lapwing/lapwing/internal/protect"
	"github.com/lapwing/lapwing/internal/verdict"
	"github.com/lapwing/lapwing/internal/workspace"
)

// The workspace is the user's. Gates and reviewers work on copies, so whatever changes
// there outside a lap is a person's doing. It is added to every tree that the loop
// compares with or goes back to. It is then never judged as the agent's, and never undone.

// Joined is the loop's state with a person's changes added.
type Joined struct {
	Trees Trees        `json:"trees"`
	Pins  protect.Pins `json:"pins"`
	Head  string       `json:"head,omitempty"` // if they moved it
}

func (l *loop) join(j *Joined) {
	if j == nil {
		return
	}
	l.trees, l.pinned.Pins = j.Trees, j.Pins
	if j.Head != "" {
		l.head = j.Head
	}
}

// join adds the changes of some spans to the loop's trees and pins. It returns nil if there is nothing to add.
func (x *executor) join(ctx context.Context, args snapshotArgs, spans []span) (*Joined, error) {
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.From == s.To })
	// What snapshots leave out can be pinned anew only if no agent has been at it since it was last checked.
	renew := args.By == byPerson || args.Guarded
	if renew && x.pinnedHere && len(spans) == 0 {
		moved, err := protect.Moved(x.workspace, args.Pins)
		if err != nil || !moved {
			return nil, err
		}
	} else if !renew && len(spans) == 0 {
		return nil, nil
	}

	j := &Joined{Trees: args.Trees}
	inReference, err := x.joinsReference(args, spans)
	if err != nil {
		return nil, err
	}
	for tree, keep := range map[*workspace.Snapshot]func(string) bool{&j.Trees.Base: nil, &j.Trees.Best: nil, &j.Trees.Start: nil, &j.Trees.Reference: inReference} {
		if tree.ID == "" || len(spans) == 0 {
			continue
		}
		id, err := rebase(ctx, x.workspace, tree.ID, spans, keep)
		if err != nil {
			return nil, err
		}
		if *tree, err = x.workspace.Describe(id); err != nil {
			return nil, err
		}
	}
	if j.Head, err = headMovedTo(x.workspace, spans); err != nil {
		return nil, err
	}
	frozen, err := rebase(ctx, x.workspace, args.Pins.Snapshot, spans, nil)
	if err != nil {
		return nil, err
	}
	if renew {
		x.pinnedHere = true
		j.Pins, err = protect.Renew(ctx, x.workspace, args.Pins, frozen)
	} else {
		j.Pins, err = protect.Rebase(ctx, x.workspace, args.Pins, frozen)
	}
	return j, err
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
		_, source, err := verdict.Sort(x.workspace, args.Pins, s.From, s.To)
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
