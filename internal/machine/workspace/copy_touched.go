package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
)

// Touched lists the files that were written since Sync, sorted by path. It goes by change
// times, which no command can set, so a file that was rewritten and then restored is
// Modified. Caches, build output, dependencies and .git are left out.
func (c *Copy) Touched(ctx context.Context) ([]Change, error) {
	if c.index == nil {
		return nil, errNotSynced
	}
	c.top().forgetIntact()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(foldersAtOnce())
	f := &touchFinder{Copy: c, dir: c.Dir(), group: group}
	group.Go(func() error { return f.subfolder(ctx, "", c.top(), stampOf(f.dir), false) })
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("look for changes in the copy: %w", err)
	}
	slices.SortFunc(f.changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return f.changes, nil
}

// A touchFinder compares a copy with its index. Its paths start at the workspace's top.
type touchFinder struct {
	*Copy
	dir   string
	group *errgroup.Group

	mu      sync.Mutex
	changes []Change
}

func (f *touchFinder) report(path string, kind ChangeKind, ignored bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changes = append(f.changes, Change{Path: path, Kind: kind, Ignored: ignored, Secret: IsSecret(path)})
}

// subfolder looks at what is now where Sync left a folder.
func (f *touchFinder) subfolder(ctx context.Context, path string, it *item, now files.Stamp, parentChanged bool) error {
	if !now.Is(unix.S_IFDIR) {
		f.reportAll(path, it, Deleted)
		return f.added(ctx, path, now)
	}
	// Moving a folder away and back leaves its files' stamps alone. It changes the parent,
	// and sets the folder's change time but, unlike a new name, not its modification time.
	moved := parentChanged && now != it.stamp && (now.Changed != now.Modified || now.Inode != it.stamp.Inode)
	return f.folder(ctx, path, it, now != it.stamp, moved)
}

func (f *touchFinder) folder(ctx context.Context, path string, it *item, changed, moved bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	dir, err := openDir(unix.AT_FDCWD, f.dir+"/"+path, path)
	if err != nil { // a command has closed it
		f.reportAll(path, it, Modified)
		return nil
	}
	defer func() { _ = dir.Close() }()
	fd := int(dir.Fd())
	for i := range it.children {
		child := &it.children[i]
		if child.kind == absent || child.syncMode != watched || child.name == ".git" {
			continue
		}
		now, _ := files.StampAt(fd, child.name) // zero if there is nothing
		child.intact = now == child.stamp && !moved
		if err := f.child(ctx, path, child, now, changed, moved); err != nil {
			return err
		}
	}
	if !changed {
		return nil
	}
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return err
	}
	for _, name := range names {
		if it.child(name) != nil {
			continue
		}
		now, _ := files.StampAt(fd, name)
		if err := f.added(ctx, join(path, name), now); err != nil {
			return err
		}
	}
	return nil
}

// child compares one item in the folder dir, which may have changed or been moved.
func (f *touchFinder) child(ctx context.Context, dir string, it *item, now files.Stamp, changed, moved bool) error {
	switch {
	case it.kind == folder:
		path := join(dir, it.name)
		look := func() error {
			if moved && now.Is(unix.S_IFDIR) {
				return f.folder(ctx, path, it, true, true)
			}
			return f.subfolder(ctx, path, it, now, changed)
		}
		if !f.group.TryGo(look) {
			return look()
		}
	case it.intact:
	case now == files.Stamp{}, now.Is(unix.S_IFDIR):
		f.report(join(dir, it.name), Deleted, it.ignored)
		return f.added(ctx, join(dir, it.name), now)
	default:
		f.report(join(dir, it.name), Modified, it.ignored)
	}
	return nil
}

func (f *touchFinder) reportAll(path string, it *item, kind ChangeKind) {
	for i := range it.children {
		switch child := &it.children[i]; {
		case child.stored():
			f.report(join(path, child.name), kind, child.ignored)
		case child.syncMode == watched:
			f.reportAll(join(path, child.name), child, kind)
		}
	}
}

// added reports the files at a path where Sync left none.
func (f *touchFinder) added(ctx context.Context, path string, now files.Stamp) error {
	name := path[strings.LastIndexByte(path, '/')+1:]
	onDisk := f.dir + "/" + path
	switch {
	case now == files.Stamp{}, name == ".git":
	case !now.Is(unix.S_IFDIR):
		if !isCache(name, false) {
			f.report(path, Added, f.rules.ignores(path, false))
		}
	case f.rules.purposeOfNew(onDisk, path) == otherFiles:
		for _, name := range listNames(onDisk, int(f.w.limits.names)) {
			if err := f.added(ctx, join(path, name), stampOf(onDisk+"/"+name)); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// forgetIntact drops what an earlier Touched found, since a later one may not get as far.
func (it *item) forgetIntact() {
	it.intact = false
	for i := range it.children {
		it.children[i].forgetIntact()
	}
}
