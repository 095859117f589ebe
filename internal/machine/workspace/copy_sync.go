package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace/pack"
)

// A syncer makes the disk match a plan. No command is running meanwhile, and it enters
// only what it has seen to be a folder, so it follows no link that one has left.
type syncer struct {
	objects *pack.Store
	move    Move
	top     string // the folder that stands for the workspace
	rules   *ignoreRules
	// dropOutput is set when a source has gone, since what was built from it would linger.
	dropOutput bool
	// trustIntact is set if what Touched found intact must still be so.
	trustIntact bool

	group  *errgroup.Group
	newest settleTimer
}

// run makes the folder dir, which held had, hold want, and fills in want's stamps.
// Once l.newest has settled, any further write will change them.
func (l *syncer) run(ctx context.Context, dir string, want, had *item) error {
	group, groupCtx := errgroup.WithContext(ctx)
	l.group = group
	group.SetLimit(foldersAtOnce())
	group.Go(func() error { return l.folder(groupCtx, dir, want, had) })
	return group.Wait()
}

func (l *syncer) folder(ctx context.Context, path string, want, had *item) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if had == nil {
		had = &item{}
	}
	dir, err := openDir(unix.AT_FDCWD, path, path)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	fd := int(dir.Fd())

	// Removals go first, for the sake of names that a file system may not tell apart by case.
	names, err := l.namesOnDisk(dir, want, had)
	if err != nil {
		return err
	}
	for _, name := range names {
		if want.child(name) != nil {
			continue
		}
		if err := l.unplanned(ctx, path+"/"+name, want.syncMode, had.child(name)); err != nil {
			return err
		}
	}
	for i := range want.children {
		child := &want.children[i]
		old := had.child(child.name)
		if l.trustIntact && old != nil && keepIntact(child, old) {
			continue
		}
		found, _ := files.StampAt(fd, child.name) // zero if there is nothing
		if child.kind == folder {
			err = l.subfolder(ctx, path+"/"+child.name, child, old, found)
		} else {
			err = l.file(path, want.syncMode, child, old, found)
		}
		if err != nil {
			return err
		}
	}
	want.stamp, err = files.StampAt(fd, ".")
	l.newest.see(want.stamp)
	return err
}

// keepIntact reports whether had, with all that is in it, is intact and is what is wanted. If so, want has its stamps.
func keepIntact(want, had *item) bool {
	isSame := had.same(want.entry) && had.name == want.name && had.ignored == want.ignored && had.syncMode == want.syncMode
	if !had.intact || !isSame || had.hasExtras || len(had.children) != len(want.children) {
		return false
	}
	for i := range want.children {
		if !keepIntact(&want.children[i], &had.children[i]) {
			return false
		}
	}
	want.stamp = had.stamp
	return true
}

// namesOnDisk returns the names in a folder that may have to go. It lists the folder
// only if a name can have come since the last Sync, or if that Sync may have left some.
func (l *syncer) namesOnDisk(dir *os.File, want, had *item) (names []string, err error) {
	now, err := files.StampAt(int(dir.Fd()), ".")
	if err != nil {
		return nil, err
	}
	if now != had.stamp || had.hasExtras || want.syncMode != had.syncMode {
		names, err = dir.Readdirnames(-1)
		for _, name := range names {
			want.hasExtras = want.hasExtras || want.child(name) == nil
		}
		return names, err
	}
	for i := range had.children {
		if name := had.children[i].name; i >= len(want.children) || want.children[i].name != name {
			names = append(names, name)
		}
	}
	want.hasExtras = len(names) > 0
	return names, nil
}

// file writes a file or link in the folder dir.
func (l *syncer) file(dir string, syncMode syncMode, want, had *item, found files.Stamp) error {
	asLeft := had != nil && had.stamp == found
	switch {
	case asLeft && found != files.Stamp{} && had.same(want.entry) && had.ignored == want.ignored:
		want.stamp = found
		return nil
	case !asLeft && found.Is(unix.S_IFREG) && syncMode == shared && !l.dropOutput:
		return nil // a command built it; with no stamp, it will count as that next time too
	}
	path := dir + "/" + want.name
	if found != (files.Stamp{}) {
		if err := removeAll(path); err != nil {
			return err
		}
	}
	if err := l.write(path, want); err != nil {
		return err
	}
	want.stamp = stampOf(path)
	l.newest.see(want.stamp)
	return nil
}

func (l *syncer) subfolder(ctx context.Context, path string, want, had *item, found files.Stamp) error {
	isNew := !found.Is(unix.S_IFDIR)
	if isNew {
		if err := removeAll(path); err != nil {
			return err
		}
		if err := os.Mkdir(path, ownerAccess); err != nil {
			return err
		}
	}
	if perm := want.perm | ownerAccess; isNew || want.syncMode != addedTo && fs.FileMode(found.Mode).Perm() != perm {
		if err := os.Chmod(path, perm); err != nil {
			return err
		}
	}
	if want.syncMode == untouched {
		if !isNew || want.origin == nil {
			return dropBytecode(path)
		}
		want = new(folderItem(want.name, unwatched, want.origin.seed()...))
	}
	syncFolder := func() error { return l.folder(ctx, path, want, had) }
	if l.group.TryGo(syncFolder) {
		return nil
	}
	return syncFolder()
}

// unplanned deals with something that is on disk and not in the plan. It goes, unless
// a command built or installed it.
func (l *syncer) unplanned(ctx context.Context, path string, syncMode syncMode, had *item) error {
	found := stampOf(path)
	switch {
	case syncMode == addedTo:
		return nil
	case had != nil && had.syncMode == shared && found.Is(unix.S_IFDIR):
		if err := l.folder(ctx, path, &item{syncMode: shared}, had); err != nil {
			return err
		}
		_ = os.Remove(path) // it stays if commands have files in it
		return nil
	case syncMode == shared && !l.dropOutput && (had == nil || had.stamp != found):
		return dropBytecode(path)
	case syncMode != watched || !found.Is(unix.S_IFDIR) || had != nil && had.syncMode != untouched:
		return removeAll(path)
	}
	switch purpose := l.rules.purposeOfNew(path, strings.TrimPrefix(path, l.top+"/")); {
	case purpose == dependencies && had == nil:
		return nil
	case purpose == managedBuild, purpose == plainOutput && !l.dropOutput:
		return dropBytecode(path)
	}
	return removeAll(path)
}

// dropBytecode removes Python's bytecode from build output. Python takes a source of
// the same size, written in the same second, to be unchanged.
func dropBytecode(path string) error {
	if isCargoTarget(path) { // large, and it has none
		return nil
	}
	return filepath.WalkDir(path, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil: // unreadable, so nothing is sure about it
			return removeAll(path)
		case d.Name() == "__pycache__" && d.IsDir():
			if err := removeAll(path); err != nil {
				return err
			}
			return fs.SkipDir
		case d.Name() == "__pycache__", strings.HasSuffix(d.Name(), ".pyc") && !d.IsDir():
			return removeAll(path)
		}
		return nil
	})
}

// A settleTimer follows the latest change among some stamps.
type settleTimer struct {
	mu      sync.Mutex
	settles time.Time
}

func (c *settleTimer) see(s files.Stamp) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := s.SettlesAt(); at.After(c.settles) {
		c.settles = at
	}
}

// maxSettling bounds the wait where the file system's clock runs ahead of ours.
const maxSettling = 3 * time.Second

// settle waits until any write must change the stamps that were seen.
func (c *settleTimer) settle(ctx context.Context) error {
	select {
	case <-time.After(min(time.Until(c.settles), maxSettling)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
