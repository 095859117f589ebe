// Package workspace keeps snapshots of a folder, so that no work is ever lost.
//
// Snapshots live in a content-addressed store under Lapwing's state folder.
// The package never runs git and never writes to the user's repository.
// docs/reference/snapshots.md states what is kept, and docs/internals/snapshots.md the store's format.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/state"
	"github.com/lapwing/lapwing/internal/machine/workspace/pack"
)

// format is the version of the store that this release reads and writes.
const format = 1

// lockPoll is how often a writer that waits for a lock tries it again.
const lockPoll = 5 * time.Millisecond

// ErrDamaged marks a snapshot whose stored bytes are missing or have changed.
var ErrDamaged = pack.ErrDamaged

// Workspace is a folder and the store of its snapshots. It is safe for
// concurrent use, and any number of processes may read while one writes.
type Workspace struct {
	home, dir string
	store     string
	objects   *pack.Store
	limits    limits
	cache     treeCache
	latest    atomic.Pointer[Snapshot] // the last that was taken here, as Describe gives it

	writing sync.Mutex // held with the store's file lock; guards stats
	stats   *statCache
}

// Open returns the workspace at dir, with its store under the state folder
// home. It creates nothing, and dir need not exist for snapshots to be read.
func Open(home, dir string) (*Workspace, error) {
	home, homeErr := filepath.Abs(home)
	dir, dirErr := filepath.Abs(dir)
	if err := errors.Join(homeErr, dirErr); err != nil {
		return nil, fmt.Errorf("open workspace: %w", err)
	}
	home, dir = files.Real(home), files.Real(dir)
	store := state.Folder(home).Snapshots(key(dir))
	w := &Workspace{home: home, dir: dir, store: store, limits: defaultLimits}
	w.objects = pack.NewStore(w.path("packs"))
	if _, err := w.checkFormat(); err != nil {
		return nil, fmt.Errorf("open workspace: %w", err)
	}
	return w, nil
}

// Dir returns the workspace's absolute path, free of symlinks.
func (w *Workspace) Dir() string { return w.dir }

// path returns the path of a file in the store.
func (w *Workspace) path(name ...string) string {
	return filepath.Join(w.store, filepath.Join(name...))
}

// key turns any string into a file name.
func key(s string) string { return pack.Sum([]byte(s)).String()[:32] }

func (w *Workspace) checkFormat() (exists bool, err error) {
	text, err := os.ReadFile(w.path("format"))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	switch version, _ := strconv.Atoi(strings.TrimSpace(string(text))); {
	case version > format:
		return true, fmt.Errorf("%s has snapshot format %d and this Lapwing reads format %d; upgrade Lapwing", w.store, version, format)
	case version < 1:
		return true, fmt.Errorf("%w: %s names no format", ErrDamaged, w.path("format"))
	}
	return true, nil
}

// create makes the store if need be. The format file comes last, so that
// its presence vouches for the rest.
func (w *Workspace) create() error {
	if exists, err := w.checkFormat(); exists || err != nil {
		return err
	}
	if err := os.MkdirAll(w.path("packs"), 0o700); err != nil {
		return err
	}
	if err := w.writeDurably("dir", w.dir+"\n"); err != nil {
		return err
	}
	for _, dir := range []string{filepath.Dir(w.store), w.home} {
		if err := pack.SyncDir(dir); err != nil {
			return err
		}
	}
	return w.writeDurably("format", strconv.Itoa(format)+"\n")
}

func (w *Workspace) writeDurably(name, text string) error {
	if err := files.Write(w.path(name), []byte(text), 0o600); err != nil {
		return err
	}
	return pack.SyncDir(w.store)
}

// writeHint replaces a file that a power cut may damage without harm.
// The caller holds the store's lock.
func (w *Workspace) writeHint(name string, data []byte) error {
	path, temp := w.path(name), w.path("hint.tmp")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(temp, data, 0o600); err != nil {
		return errors.Join(err, os.Remove(temp))
	}
	return os.Rename(temp, path)
}

// lock makes the caller the only one to write to the store or to restore.
func (w *Workspace) lock(ctx context.Context) (unlock func(), err error) {
	if err := w.create(); err != nil {
		return nil, err
	}
	lock := flock.New(w.path("lock"))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	w.writing.Lock()
	return func() {
		w.writing.Unlock()
		_ = lock.Unlock()
	}, nil
}

// openRoot confines file operations to the workspace.
func (w *Workspace) openRoot() (*os.Root, error) {
	if info, err := os.Lstat(w.dir); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", w.dir)
	}
	return os.OpenRoot(w.dir)
}
