package rules

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
)

// State judges the work between two snapshots, and the commits made between them.
func (w *Checker) State(ctx context.Context, from, to string) ([]Finding, error) {
	return w.judge(ctx, func(ctx context.Context, o outline) ([]Finding, error) {
		if !o.judges("change", "done", "commit") {
			return nil, nil
		}
		ws, err := workspace.Open(w.h.Home, w.h.Dir)
		if err != nil {
			return nil, err
		}
		sp := span{before: snapshot{ws, from}, after: snapshot{ws, to}}
		s := w.scene(sp.before, sp.after)
		if err := sp.open(s); err != nil {
			return nil, err
		}
		if o.judges("change", "done") {
			err = sp.addFiles(ctx, s, o)
		}
		if o.judges("commit") && err == nil {
			err = sp.addCommits(ctx, s)
		}
		if err != nil {
			return nil, err
		}
		findings, err := w.show(ctx, "", s)
		if err != nil || !o.judges("change") {
			return findings, err
		}
		hidden, err := w.committed(ctx, sp)
		for _, f := range hidden {
			if !slices.Contains(findings, f) {
				f.Detail += ", as committed"
				findings = append(findings, f)
			}
		}
		return findings, err
	})
}

// A span is the time between two snapshots.
type span struct {
	before, after snapshot
	was, is       map[string]string // refs
	// The snapshots' own copy of the repository, whose config no agent can write.
	repo   repo
	shared bool // its other branches belong to other working trees
}

func (sp *span) open(s *scene) (err error) {
	ws := sp.before.ws
	var failed error
	sp.was, err = ws.Refs(sp.before.id)
	sp.is, failed = ws.Refs(sp.after.id)
	s.branch, _ = headOf(sp.is)
	sp.repo.git = directGit(ws.GitDir(), []string{"GIT_DIR=.", "GIT_CONFIG_NOSYSTEM=1"})
	if found := gitdir.Find(ws.Dir()); found != nil {
		private, common := found.Dirs()
		sp.repo.prefix = prefixIn(found, ws.Dir())
		sp.shared = private != common
	}
	return errors.Join(err, failed)
}

// addFiles adds what has changed. See ignored.go for the files that git ignores.
func (sp *span) addFiles(ctx context.Context, s *scene, o outline) error {
	changes, err := sp.before.ws.Changes(sp.before.id, sp.after.id)
	if err != nil {
		return err
	}
	var paths []string
	for _, c := range changes {
		switch {
		case !c.Ignored || c.Secret:
			paths = append(paths, c.Path)
		case o.mayName(c.Path) && o.holds(sp.ignoredFile(c)):
			s.Ignored = append(s.Ignored, file{Path: c.Path, Kind: c.Kind})
		}
	}
	s.Done = true
	s.Files, err = describe(ctx, sp.before, sp.after, paths)
	return err
}

// addCommits adds those that a branch or HEAD has gained, and that no ref held before.
func (sp *span) addCommits(ctx context.Context, s *scene) error {
	var old []string
	for _, hash := range sp.was {
		if !strings.HasPrefix(hash, "ref: ") {
			old = append(old, "^"+hash)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sp.is)) {
		branch, isBranch := strings.CutPrefix(name, "refs/heads/")
		others := sp.shared || strings.HasPrefix(branch, "lapwing/")
		if name == "HEAD" {
			branch = ""
		} else if !isBranch || others && branch != s.branch {
			continue
		}
		if hash := sp.is[name]; hash != sp.was[name] && !strings.HasPrefix(hash, "ref: ") {
			if err := sp.repo.addCommits(ctx, s, branch, append(slices.Clip(old), hash)); err != nil {
				return err
			}
		}
	}
	return nil
}

// committed judges HEAD's files, if it has gained content that the working tree
// lacks: a change may have been committed, and then undone there alone.
func (w *Checker) committed(ctx context.Context, sp span) ([]Finding, error) {
	_, was := headOf(sp.was)
	_, is := headOf(sp.is)
	if was == is || is == "" {
		return nil, nil
	}
	head := sp.repo.tree(is)
	paths, err := differing(ctx, sp.repo.tree(was), head)
	if err != nil {
		return nil, err
	}
	if undone, err := unequal(ctx, sp.after, head, paths); len(undone) == 0 || err != nil {
		return nil, err
	}
	// What the user had left uncommitted is not the agent's doing.
	if paths, err = unequal(ctx, sp.before, head, paths); err != nil {
		return nil, err
	}
	s := w.scene(sp.before, head)
	if s.Files, err = describe(ctx, sp.before, head, paths); err != nil {
		return nil, err
	}
	return w.show(ctx, "", s)
}
