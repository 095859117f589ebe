package loop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/workspace"
)

// heartbeat is how often the mark is touched, so that it tells when a crash came.
const heartbeat = 250 * time.Millisecond

// stepAside marks the workspace as it is, for comeBack to return to. Between the
// two run things that must leave no trace: hidden checks, the original tests, a
// reviewer. The mark is on disk, so a crash between them leaves none either.
func (b *bench) stepAside(ctx context.Context) error {
	if b.aside != nil {
		return nil
	}
	now, err := b.workspace.Snapshot(ctx)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(b.mark()), 0o700)
	}
	if err == nil {
		err = renameio.WriteFile(b.mark(), []byte(now.ID), 0o600, renameio.WithTempDir(filepath.Dir(b.mark())))
	}
	if err != nil {
		return err
	}
	back := make(chan struct{})
	b.aside = back
	go func() {
		for {
			select {
			case <-back:
				return
			case now := <-time.After(heartbeat):
				_ = os.Chtimes(b.mark(), now, now)
			}
		}
	}()
	return nil
}

// comeBack undoes all that happened since stepAside, if that was called.
func (b *bench) comeBack() error {
	if b.aside == nil {
		return nil
	}
	defer func() { close(b.aside); b.aside = nil }()
	_, err := b.undo(func(string) bool { return true })
	return err
}

// recoverAside is comeBack after a crash, for whichever run is next in the
// workspace. What has changed since the crash is a person's, and stays.
func (b *bench) recoverAside() (err error) {
	mark, err := os.Stat(b.mark())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	crash := mark.ModTime().Add(2 * heartbeat)
	b.recovered, err = b.undo(func(path string) bool {
		var st unix.Stat_t
		for unix.Lstat(filepath.Join(b.Dir, path), &st) != nil && path != "." { // a folder tells when a file left it
			path = filepath.Dir(path)
		}
		return time.Unix(st.Ctim.Unix()).Before(crash)
	})
	return err
}

// undo puts back the chosen ones of the files that have changed since the mark.
// If there are any, it returns the snapshot that keeps them.
func (b *bench) undo(chosen func(path string) bool) (kept string, err error) {
	ctx := context.Background() // a cancelled run must come back too
	target, err := os.ReadFile(b.mark())
	if err != nil {
		return "", err
	}
	now, err := b.workspace.Snapshot(ctx)
	if err != nil {
		return "", err
	}
	changes, err := b.workspace.Changes(string(target), now.ID)
	var paths []string
	for _, change := range changes {
		if chosen(change.Path) {
			paths, kept = append(paths, change.Path), now.ID
		}
	}
	if err == nil && len(paths) == len(changes) {
		_, err = b.workspace.Restore(ctx, now.ID, string(target))
	} else if err == nil && len(paths) > 0 {
		err = b.workspace.RestorePaths(ctx, now.ID, string(target), paths)
	}
	if _, left := errors.AsType[*workspace.KeptError](err); err != nil && !left {
		return "", fmt.Errorf("go back to snapshot %.12s: %w", target, err)
	}
	return kept, os.Remove(b.mark())
}

func (b *bench) mark() string { return b.Note("aside") }
