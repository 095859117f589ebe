package workspace

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
)

var errChanged = errors.New("changed")

// SkippedChangedSince reports whether anything that a snapshot would list as skipped is work, or
// was written after a time, as was any large ignored file or ignored folder of many files.
// Dependencies and caches do not count.
func (w *Workspace) SkippedChangedSince(ctx context.Context, since time.Time) (bool, error) {
	fresh := &walker{Workspace: w, limits: w.limits.withFewIgnored(), past: &history{w: w}}
	top, err := fresh.walk(ctx, gitdir.Find(w.dir), &noNode)
	if err != nil {
		return false, err
	}
	if err := w.limits.apply(top.appendFiles(nil)); err != nil {
		return false, err
	}
	err = w.checkSkipped(top, since)
	if errors.Is(err, errChanged) {
		return true, nil
	}
	return false, err
}

func (w *Workspace) checkSkipped(n *node, since time.Time) error {
	path := filepath.Join(w.dir, n.path)
	switch {
	case n.skipped != "" && !n.ignored, n.kind == regular && unix.Access(path, unix.R_OK) != nil:
		return errChanged
	case n.skipped != "", n.bulk, n.ignored && n.kind == regular && n.size > w.limits.outputFileSize:
		return filepath.WalkDir(path, func(path string, _ fs.DirEntry, err error) error {
			if err == nil && time.Unix(0, stampOf(path).Changed).After(since) {
				return errChanged
			}
			return err
		})
	}
	for i := range n.children {
		if err := w.checkSkipped(&n.children[i], since); err != nil {
			return err
		}
	}
	return nil
}
