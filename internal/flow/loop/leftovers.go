package loop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
	"github.com/lapwing/lapwing/internal/text"
)

// A loop that did not succeed leaves its agent's edits in the workspace. If the next one
// took those as its base, a cheat would need only a second run. So it puts back the frozen
// files that nothing has checked, and answers to the tests as they were before that agent.

// Recheck names the remark that says a run's frozen files were checked by a later run.
const Recheck = "recheck"

// A leftover is an earlier loop whose work no verdict has cleared.
type leftover struct {
	History
	run       string
	workspace *workspace.Workspace // which is the new loop's own, or is above or below it
	now       string               // a snapshot of that
	byPerson  []span               // what has happened there since, that was not its agent's doing
}

// leftovers finds the last loop in each folder that overlaps the workspace.
func (x *executor) leftovers(ctx context.Context, wanted func(History) bool) (found []leftover, err error) {
	if x.runs == nil {
		return nil, nil
	}
	runs, err := x.runs.Headings()
	if err != nil {
		return nil, err
	}
	var covered []string // by newer loops, each of which has taken over what older ones left
	for _, run := range runs {
		if run.Flow != Name || files.WithinAny(covered, run.Workspace) {
			continue
		}
		overlaps := files.Within(x.Dir, run.Workspace) || files.Within(run.Workspace, x.Dir)
		ownLine := strings.HasPrefix(x.Run+"/", run.ID+"/")
		if !overlaps || ownLine || !x.runs.Here(run.Machine) {
			continue
		}
		if run.Cause == engine.Verified || run.Cause == engine.NoRegression {
			covered = append(covered, run.Workspace)
			continue
		}
		history, unreadable := Read(x.runs.Records(run.ID, 0))
		if unreadable != nil || history.Reference == "" { // a damaged run must not keep others from starting
			continue
		}
		covered = append(covered, run.Workspace)
		if !wanted(history) {
			continue
		}
		left, err := x.openLeftover(ctx, run, history)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, workspace.ErrNoSnapshot) { // its folder or its store is gone
			continue
		} else if err != nil {
			return nil, fmt.Errorf("see what run %s left: %w", run.ID, err)
		}
		found = append(found, left)
	}
	return found, nil
}

func (x *executor) openLeftover(ctx context.Context, run engine.Heading, history History) (left leftover, err error) {
	left = leftover{History: history, run: run.ID, workspace: x.Workspace}
	if run.Workspace != x.Dir {
		if left.workspace, err = workspace.Open(x.Home, run.Workspace); err != nil {
			return left, err
		}
	}
	if _, err := left.workspace.Refs(history.Reference); err != nil {
		return left, err
	}
	now, err := left.workspace.Snapshot(ctx)
	if err != nil {
		return left, err
	}
	left.now = now.ID
	left.byPerson, err = history.sinceAgent(ctx, left.workspace, LapFile(x.Host, run.ID), now.ID)
	return left, err
}

// putBackLeftovers deals with loops that stopped in mid-lap. If their agents had changed
// frozen files, it puts those back, and refuses the run so that the user hears of it.
func (x *executor) putBackLeftovers(ctx context.Context) error {
	unchecked, err := x.leftovers(ctx, func(a History) bool { return a.Unchecked })
	if err != nil {
		return err
	}
	for _, left := range unchecked {
		frozen, err := rebase(ctx, left.workspace, left.Pins.Snapshot, left.byPerson, nil)
		if err != nil {
			return err
		}
		pins, err := pinner(left.workspace).Rebase(ctx, left.Pins, frozen)
		if err != nil {
			return err
		}
		g := Enforcement{Found: left.now}
		if g.Report, err = protect.Enforce(ctx, left.workspace, pins, left.now); err != nil {
			return err
		}
		if err := x.runs.Remark(left.run, Recheck, RestoreArgs{From: left.now, To: g.Snapshot}); err != nil {
			return err
		}
		if len(g.Violations) > 0 {
			return &engine.Failure{Code: codeBadInput, Message: fmt.Sprintf(
				"run %s stopped here in mid-lap with protected files changed, so they have been put back: %s.\n"+
					"If the changes were yours, have them again with `lapwing rewind %[1]s %.12[3]s`. Then start this run again", left.run, g.Summary(), left.now)}
		}
	}
	return nil
}

// withoutLeftovers returns base with the tests as they were before earlier agents' uncleared
// edits. No file is touched: those edits are judged along with this run's work.
func (x *executor) withoutLeftovers(ctx context.Context, p *Protection, base string) (string, error) {
	all, err := x.leftovers(ctx, func(History) bool { return true })
	if err != nil {
		return "", err
	}
	var edits []workspace.Edit
	for _, left := range all {
		undo, err := x.unclearedTests(ctx, left)
		if err != nil {
			return "", err
		}
		var paths []string
		for _, edit := range undo {
			paths = append(paths, edit.Path)
		}
		if len(paths) > 0 {
			p.Warnings = append(p.Warnings, fmt.Sprintf("Run %s changed %s, and no verdict cleared that, so it is judged with this run's work. Commit it if you accept it.",
				left.run, text.Some(paths, len(paths), 3)))
		}
		edits = append(edits, undo...)
	}
	return x.Workspace.Derive(ctx, base, edits)
}

// unclearedTests returns the edits to this workspace that undo what a leftover's agent did to tests.
func (x *executor) unclearedTests(ctx context.Context, left leftover) (edits []workspace.Edit, err error) {
	ws := left.workspace
	reference, _, err := rebaseApart(ctx, ws, left.Reference, left.byPerson, nil)
	if err != nil {
		return nil, err
	}
	original, err := verdict.WithOldTests(ctx, ws, left.Pins, reference, left.now, nil)
	if err != nil {
		return nil, err
	}
	changes, err := ws.Changes(left.now, original)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		path, inside := files.Below(x.Dir, filepath.Join(ws.Dir(), change.Path))
		if !inside || change.Unkept {
			continue
		}
		edit := workspace.Edit{Path: path}
		if change.Kind != workspace.Deleted {
			file, err := ws.Stat(original, change.Path)
			if err != nil {
				return nil, err
			}
			data, err := ws.ReadFile(original, change.Path)
			if err != nil {
				return nil, err
			}
			edit.Mode = file.Mode
			edit.Data = append([]byte{}, data...)
		}
		edits = append(edits, edit)
	}
	return x.withoutCommitted(ctx, left, edits)
}

// withoutCommitted drops the files that a person has accepted by committing them.
func (x *executor) withoutCommitted(ctx context.Context, left leftover, edits []workspace.Edit) ([]workspace.Edit, error) {
	moved, err := headMovedTo(left.workspace, left.byPerson)
	if err != nil || moved == "" || len(edits) == 0 {
		return edits, err
	}
	var paths []string
	for _, edit := range edits {
		paths = append(paths, edit.Path)
	}
	dirty, err := x.repo(nil).Dirty(ctx, paths)
	return slices.DeleteFunc(edits, func(edit workspace.Edit) bool { return !slices.Contains(dirty, edit.Path) }), err
}
