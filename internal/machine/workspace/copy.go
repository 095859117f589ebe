package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lapwing/lapwing/internal/files"
)

// errNotSynced is the answer to any question about a copy that holds no snapshot yet.
var errNotSynced = errors.New("no snapshot has been laid in the copy")

// A Copy is a folder that holds one snapshot after another, so that commands can
// run on them away from the user's files. docs/internals/sandbox.md says what it holds.
//
// Sync plans a tree of items (copy_plan.go, copy_git.go), makes the disk match it
// (copy_sync.go), and saves it with each file's stamp (copy_index.go). Several
// Copy values, in any process, may use one folder in turn, but not at once.
type Copy struct {
	w       *Workspace
	folder  string
	options CopyOptions

	index        *index
	passthroughs []Passthrough
	rules        *ignoreRules
	omitted      []string
}

// CopyOptions says how commands will see a copy.
type CopyOptions struct {
	// Mounted is set if they see it at the workspace's own path.
	Mounted bool
	// Overlays is set if a mount can also keep what they write apart from the folder that it shows.
	Overlays bool
	// GitDir is the git folder that the workspace is known to belong to, if any. An
	// agent can point a .git file anywhere, so no other is read outside the workspace.
	GitDir string
	// Writable lists the paths that the user lets commands write to.
	Writable []string
	// Redact, if set, takes the credentials out of git's settings.
	Redact func(config string) string
}

// A Passthrough is a file or folder that a copy shows without holding it. A mounted copy
// has a mount point for it, and any other a link.
type Passthrough struct {
	Path     string // absolute, as it would be if the copy were the workspace
	Source   string
	Writable bool
	Overlaid bool // what is written must not reach Source
}

// Copy returns the copy that is kept in folder. It creates nothing.
func (w *Workspace) Copy(folder string, options CopyOptions) *Copy {
	return &Copy{w: w, folder: files.Real(folder), options: options}
}

// Root returns the folder that stands for "/". The copy lies as deep in it as the
// workspace does, among links to the workspace's neighbours.
func (c *Copy) Root() string { return filepath.Join(c.folder, "root") }

// Dir returns the folder that stands for the workspace.
func (c *Copy) Dir() string { return filepath.Join(c.Root(), c.w.dir) }

// Passthroughs returns what the last Sync did not copy, less what has been omitted since.
func (c *Copy) Passthroughs() []Passthrough {
	return slices.DeleteFunc(slices.Clone(c.passthroughs), func(passthrough Passthrough) bool {
		return slices.ContainsFunc(c.omitted, func(path string) bool { return files.Within(path, passthrough.Path) })
	})
}

// Sync makes the copy hold a snapshot, and undoes what commands did to its files.
// It writes only what differs.
func (c *Copy) Sync(ctx context.Context, snapshot string) error {
	return c.sync(ctx, snapshot, syncOptions{})
}

// SyncWithoutOutput is Sync that leaves out the snapshot's [Workspace.OutputFolders], and what commands have built in any.
func (c *Copy) SyncWithoutOutput(ctx context.Context, snapshot string) error {
	return c.sync(ctx, snapshot, syncOptions{withoutOutput: true})
}

// SyncAfterTouched is Sync for a copy that nothing can have written to since Touched
// was called. It does not look again at what that found intact.
func (c *Copy) SyncAfterTouched(ctx context.Context, snapshot string) error {
	return c.sync(ctx, snapshot, syncOptions{trustIntact: true})
}

type syncOptions struct{ trustIntact, withoutOutput bool }

func (c *Copy) sync(ctx context.Context, snapshot string, o syncOptions) (err error) {
	defer func() {
		if err != nil {
			c.index = nil
			err = fmt.Errorf("copy snapshot: %w", err)
		}
	}()
	before := c.loadIndex()
	p := newPlanner(c.w, c.options, c.Dir())
	p.withoutOutput = o.withoutOutput
	root, err := p.plan(snapshot)
	if err != nil {
		return err
	}
	if before == nil {
		before = &index{snapshot: snapshot}
		if err := removeAll(c.folder); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(c.Root(), ownerAccess); err != nil {
		return err
	}
	// Without an index the next Sync starts from nothing, so a crash below does no harm.
	if err := removeAll(c.indexFile()); err != nil {
		return err
	}

	c.rules = &ignoreRules{w: c.w, snapshot: snapshot}
	l := &syncer{objects: c.w.objects, move: p.move, top: c.Dir(), rules: c.rules, trustIntact: o.trustIntact}
	// What was built from nothing would otherwise stay in place of the snapshot's output.
	l.dropOutput = o.withoutOutput || before.withoutOutput || c.removesWork(before.snapshot, snapshot)
	if err := l.run(ctx, c.Root(), &root, &before.root); err != nil {
		return err
	}
	c.index = &index{snapshot: snapshot, withoutOutput: o.withoutOutput, root: root, saved: before.saved}
	c.passthroughs = p.passthroughs
	c.omitted = nil
	if err := c.saveIndex(); err != nil {
		return err
	}
	return l.newest.settle(ctx)
}

// removesWork reports whether going from one snapshot to another may delete a file of work.
func (c *Copy) removesWork(from, to string) bool {
	changes, err := c.w.Changes(from, to)
	return err != nil || slices.ContainsFunc(changes, func(c Change) bool { return c.Kind == Deleted && !c.Ignored })
}

// Omit takes files and folders out of the copy until the next Sync, except for what
// lies in the paths to spare. All are absolute, as in the workspace. If an earlier
// call took out something else, the snapshot is synced again first.
func (c *Copy) Omit(ctx context.Context, paths, spare []string) error {
	if c.index == nil {
		return errNotSynced
	}
	if slices.ContainsFunc(c.omitted, func(path string) bool { return !slices.Contains(paths, path) }) {
		if err := c.sync(ctx, c.index.snapshot, syncOptions{withoutOutput: c.index.withoutOutput}); err != nil {
			return err
		}
	}
	c.omitted = paths
	var newest settleTimer
	if err := c.omit(c.w.dir, c.top(), paths, spare, &newest); err != nil {
		return fmt.Errorf("hide files in the copy: %w", err)
	}
	return newest.settle(ctx)
}

// omit does Omit's work in the folder that stands for dir.
func (c *Copy) omit(dir string, it *item, paths, spare []string, newest *settleTimer) error {
	onDisk := filepath.Join(c.Root(), dir)
	if files.Real(onDisk) != onDisk { // a command has put a link on the way
		return nil
	}
	for i := range it.children {
		child := &it.children[i]
		path := filepath.Join(dir, child.name)
		holds := func(outer string) bool { return files.Within(outer, path) }
		liesIn := func(inner string) bool { return inner != path && files.Within(path, inner) }
		hidden := slices.ContainsFunc(paths, holds)
		switch {
		case hidden && !slices.ContainsFunc(spare, liesIn):
			if slices.Contains(spare, path) && !slices.Contains(paths, path) {
				continue
			}
			if err := removeAll(filepath.Join(onDisk, child.name)); err != nil {
				return err
			}
			child.kind = absent
			child.children = nil
			it.stamp = stampOf(onDisk)
			newest.see(it.stamp)
		case hidden || slices.ContainsFunc(paths, liesIn):
			if err := c.omit(path, child, paths, spare, newest); err != nil {
				return err
			}
		}
	}
	return nil
}

// top returns the item that stands for the workspace.
func (c *Copy) top() *item {
	it := &c.index.root
	for _, name := range namesIn(c.w.dir) {
		it = it.child(name)
	}
	return it
}
