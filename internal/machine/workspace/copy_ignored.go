package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
)

// CopyIgnored gives dir, which is another working tree of the same repository, the workspace's
// ignored files and folders, as a Copy at that path would have them. It replaces nothing, and
// returns the paths that it made, from the top of dir, and those too large to copy, which it linked.
func (w *Workspace) CopyIgnored(ctx context.Context, dir string) (made, linked []string, err error) {
	// With no history, the ignore rules count as they are, whatever a run has seen before.
	top, _, err := w.walk(ctx, gitdir.Find(w.dir), &history{w: w}, &noNode)
	if err != nil {
		return nil, nil, fmt.Errorf("copy ignored files: %w", err)
	}
	c := &ignoredCopier{planner: newPlanner(w, CopyOptions{}, files.Real(dir))}
	root := c.plan(top)
	l := &syncer{move: c.move}
	if err := l.run(ctx, c.move.To, &root, nil); err != nil {
		return nil, nil, fmt.Errorf("copy ignored files: %w", err)
	}
	for _, passthrough := range c.passthroughs {
		linked = append(linked, strings.TrimPrefix(passthrough.Source, w.dir+"/"))
	}
	return c.made, linked, nil
}

// An ignoredCopier plans CopyIgnored.
type ignoredCopier struct {
	*planner
	made []string
}

// plan returns what to add to the other tree's folder for n.
func (c *ignoredCopier) plan(n *node) item {
	it := folderItem(n.name, addedTo)
	for i := range n.children {
		child := &n.children[i]
		there := stampOf(filepath.Join(c.move.To, child.path))
		isFree := there == files.Stamp{}
		var inner item
		switch {
		case child.kind == absent:
		case child.ignored && isFree:
			inner = c.ignored(child)
			if inner.kind != absent {
				c.made = append(c.made, child.path)
			}
		case child.kind == folder && there.Is(unix.S_IFDIR), child.kind == folder && isFree && ignoresItself(child):
			inner = c.plan(child)
			inner.perm = child.perm
		}
		if inner.kind != absent && (inner.syncMode != addedTo || len(inner.children) > 0) {
			it.children = append(it.children, inner)
		}
	}
	return it
}

// ignoresItself reports whether n is a folder such as .husky/_, which holds the rule that hides all its files.
func ignoresItself(n *node) bool {
	return slices.ContainsFunc(n.children, func(c node) bool { return c.name == ".gitignore" && c.ignored })
}

func (c *ignoredCopier) ignored(n *node) item {
	path := filepath.Join(c.dir, n.path)
	switch {
	case path == c.home, !n.isDir() && isDisposableFile(n.name):
		return item{}
	case !n.isDir():
		return c.liveFile(path, true)
	case n.kind == unread, purposeOf(path) != otherFiles, c.isTooLarge(countFiles(n)):
		return c.liveFolder(path)
	}
	it := folderItem(n.name, unwatched)
	it.perm = n.perm
	for i := range n.children {
		if inner := c.ignored(&n.children[i]); inner.kind != absent {
			it.children = append(it.children, inner)
		}
	}
	return it
}

// countFiles counts all the files under a folder.
func countFiles(n *node) fileCount {
	var sum fileCount
	for _, file := range n.appendFiles(nil) {
		sum = sum.plus(fileCount{files: 1, bytes: file.size})
	}
	return sum
}
