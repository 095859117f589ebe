package prune

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/flow/plan"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy"
	"github.com/lapwing/lapwing/internal/spec"
)

// workIn says why a run's worktree must stay, if it has one that must. It compares
// snapshots: git would run whatever an agent had put in the repository's settings.
func (p *pruner) workIn(ctx context.Context, run engine.Status) string {
	tree := p.Host.Worktree(run.ID)
	if _, err := os.Lstat(tree); errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	if user, err := p.userOf(tree, run.ID); err != nil {
		return err.Error()
	} else if user != "" {
		return user + " works in its worktree"
	}
	why := fmt.Sprintf("its worktree may have work in it; once you have what you want, run `git worktree remove --force %s`", tree)
	history, err := loop.Read(p.Engine.Records(run.ID, 0))
	if err != nil || len(history.Laps) == 0 || run.Start.Workspace != tree {
		return why
	}
	scratch, err := os.MkdirTemp(p.Host.Home, "pruning-")
	if err != nil {
		return why
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	ws, err := workspace.Open(scratch, tree)
	if err != nil {
		return why
	}
	now, err := ws.Snapshot(ctx)
	in, _ := loop.InputOf(run.Start)
	first, last := history.Laps[0].End, history.Laps[len(history.Laps)-1].End
	if len(in.Tasks) > 0 { // their work came with no lap of the run's own, and was then judged as a whole
		last.Tree, last.ID = history.Gate.Judgement.Evidence.Tree, history.Gate.Judgement.Evidence.Snapshot
	}
	committed := in.Commit && run.State == engine.Succeeded && now.Tree == last.Tree && p.noSecrets(tree, first.ID, last.ID)
	if err != nil || !committed && now.Tree != first.Tree || !p.onlyLent(ctx, ws, run.ID) {
		return why
	}
	return ""
}

// onlyLent reports whether a worktree's skipped and large ignored files all came from the checkout, and are as they came.
func (p *pruner) onlyLent(ctx context.Context, ws *workspace.Workspace, run string) bool {
	var lentAt time.Time // with no record, nothing was lent
	if record, err := os.Stat(p.Host.CheckoutFile(run)); err == nil {
		lentAt = record.ModTime()
	}
	changed, err := ws.SkippedChangedSince(ctx, lentAt)
	return err == nil && !changed
}

// noSecrets reports whether a run's work is sure to hold none of the files that a commit leaves out.
func (p *pruner) noSecrets(tree, from, to string) bool {
	ws, err := workspace.Open(p.Host.Home, tree)
	if err != nil {
		return false
	}
	changes, err := ws.Changes(from, to)
	return err == nil && !slices.ContainsFunc(changes, func(c workspace.Change) bool { return c.Secret && !c.Ignored })
}

// userOf names a schedule, or a run other than owner, whose folder is in owner's worktree.
func (p *pruner) userOf(tree, owner string) (string, error) {
	runs, listing := p.Engine.List("")
	schedules, err := p.Schedules().List()
	for _, run := range runs {
		if id := engine.TopID(run.ID); id != owner && !p.gone[id] && files.Within(tree, run.Workspace) {
			return "run " + id, nil
		}
	}
	for _, s := range schedules {
		if files.Within(tree, s.Dir) {
			return "the schedule " + s.Name, nil
		}
	}
	return "", errors.Join(listing, err)
}

func (p *pruner) removeFiles(id string) (err error) {
	p.Host.Environment(id, "", spec.Reach{}).Release(engine.Succeeded) // any scratch folder that a crash left
	paths := []string{p.Folder.Handoff(id), p.Folder.DetachedLog(id), p.Folder.SearchPath(id)}
	for _, tree := range append(p.Host.TaskTrees(id), id) {
		paths = append(paths, p.Host.Worktree(tree), p.Host.CheckoutFile(tree))
	}
	for _, path := range paths {
		err = errors.Join(err, sandbox.Discard(path))
	}
	return err
}

// sweep drops, in each workspace's store, the snapshots that no run needs now.
func (p *pruner) sweep(ctx context.Context) error {
	stores, err := workspace.Stored(p.Host.Home)
	if err != nil {
		return err
	}
	var trees index
	for _, ws := range stores {
		freed, err := ws.Sweep(ctx, p.DryRun, func(mention func([]byte)) ([]string, error) {
			if err := trees.refresh(p); err != nil {
				return nil, err
			}
			marked, _ := os.ReadFile(loop.MarkFile(p.Host.Host, ws.Dir())) // there is seldom one
			mention(marked)
			for _, file := range policy.MarkerFiles(p.Host.Home) {
				marker, _ := os.ReadFile(file) // its command may have just ended
				mention(marker)
			}
			return p.needs(trees.at(ws.Dir()), mention)
		})
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			p.keep("the snapshots of "+ws.Dir(), err.Error())
		}
		p.Bytes += freed
	}
	return nil
}

func (p *pruner) needs(runs []string, mention func([]byte)) ([]string, error) {
	for _, id := range runs {
		if engine.TopID(id) == id && p.Journal.Owned(id) { // one that only reads takes snapshots with no claim
			return nil, fmt.Errorf("run %s is at work", id)
		}
		pauses, _ := os.ReadFile(loop.LapFile(p.Host.Host, id)) // most runs have no open lap
		mention(pauses)
		gaps, _ := os.ReadFile(plan.GapFile(p.Host.Host, id)) // nor any gap
		mention(gaps)
		for r, err := range p.Engine.Store.Read(id, 0) {
			if err != nil {
				return nil, err
			}
			mention(r.Body)
			mention(r.Payload)
		}
	}
	return runs, nil
}

// An index finds the runs that are kept, by workspace.
type index struct {
	revision int64
	tops     map[string]map[string]bool // by workspace
	members  map[string][]string        // by top-level run
}

func (x *index) refresh(p *pruner) error {
	revision, err := p.Journal.Revision()
	if err != nil || x.tops != nil && revision == x.revision {
		return err
	}
	runs, err := p.Engine.List("")
	if err != nil {
		return err
	}
	*x = index{revision, map[string]map[string]bool{}, map[string][]string{}}
	for _, run := range runs {
		if p.DryRun && p.gone[engine.TopID(run.ID)] {
			continue
		} else if x.tops[run.Workspace] == nil {
			x.tops[run.Workspace] = map[string]bool{}
		}
		x.tops[run.Workspace][engine.TopID(run.ID)] = true
		x.members[engine.TopID(run.ID)] = append(x.members[engine.TopID(run.ID)], run.ID)
	}
	return nil
}

// at returns every run of each tree that has a run in dir.
func (x *index) at(dir string) (runs []string) {
	for id := range x.tops[dir] {
		runs = append(runs, x.members[id]...)
	}
	return runs
}
