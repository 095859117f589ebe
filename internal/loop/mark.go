package loop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/harness"
	"github.com/lapwing/lapwing/internal/workspace"
)

// heartbeat is how often the mark is touched, so that it tells when a crash came.
const heartbeat = 250 * time.Millisecond

// markWorkspace marks the workspace as it is, for revertToMark to return to. Between the
// two run things that must leave no trace: hidden checks, the original tests, a
// reviewer. The mark is on disk, so a crash between them leaves none either.
func (x *executor) markWorkspace(ctx context.Context) error {
	if x.marked != nil {
		return nil
	}
	now, err := x.workspace.Snapshot(ctx)
	if err == nil {
		err = files.Write(x.mark(), []byte(now.ID), 0o600)
	}
	if err != nil {
		return err
	}
	back := make(chan struct{})
	x.marked = back
	go func() {
		for {
			select {
			case <-back:
				return
			case now := <-time.After(heartbeat):
				_ = os.Chtimes(x.mark(), now, now)
			}
		}
	}()
	return nil
}

// revertToMark undoes all that happened since markWorkspace, if that was called.
func (x *executor) revertToMark() error {
	if x.marked == nil {
		return nil
	}
	defer func() { close(x.marked); x.marked = nil }()
	_, err := x.undo(func(string) bool { return true })
	return err
}

// revertAfterCrash is revertToMark after a crash, for whichever run is next in the
// workspace. What has changed since the crash is a person's, and stays.
func (x *executor) revertAfterCrash() (err error) {
	mark, err := os.Stat(x.mark())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	crash := mark.ModTime().Add(2 * heartbeat)
	x.recovered, err = x.undo(func(path string) bool {
		var st unix.Stat_t
		for unix.Lstat(filepath.Join(x.Dir, path), &st) != nil && path != "." { // a folder tells when a file left it
			path = filepath.Dir(path)
		}
		return time.Unix(st.Ctim.Unix()).Before(crash)
	})
	return err
}

// undo puts back the chosen ones of the files that have changed since the mark.
// If there are any, it returns the snapshot that keeps them.
func (x *executor) undo(chosen func(path string) bool) (kept string, err error) {
	ctx := context.Background() // a cancelled run must come back too
	target, err := os.ReadFile(x.mark())
	if err != nil {
		return "", err
	}
	now, err := x.workspace.Snapshot(ctx)
	if err != nil {
		return "", err
	}
	changes, err := x.workspace.Changes(string(target), now.ID)
	var paths []string
	for _, change := range changes {
		if chosen(change.Path) {
			paths, kept = append(paths, change.Path), now.ID
		}
	}
	if err == nil && len(paths) == len(changes) {
		_, err = x.workspace.Restore(ctx, now.ID, string(target))
	} else if err == nil && len(paths) > 0 {
		err = x.workspace.RestorePaths(ctx, now.ID, string(target), paths)
	}
	if _, left := errors.AsType[*workspace.KeptError](err); err != nil && !left {
		return "", fmt.Errorf("go back to snapshot %.12s: %w", target, err)
	}
	return kept, os.Remove(x.mark())
}

func (x *executor) mark() string { return MarkFile(x.Harness) }

// MarkFile is where a workspace's mark is. It holds the id of the snapshot to go back to.
func MarkFile(h *harness.Harness) string { return h.WorkspaceFile("aside") }
