package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/machine/workspace"
)

// CommitArgs says what to commit.
type CommitArgs struct {
	Snapshot string   `json:"snapshot"`
	Paths    []string `json:"paths"` // files; one that Snapshot lacks is deleted
	Message  string   `json:"message"`
}

// Committed is the outcome of a Commit.
type Committed struct {
	// Name is the commit's full hash. It is empty if HookChanged is set, or if the
	// branch is unborn and there was nothing to commit.
	Name string `json:"name,omitempty"`
	Tree string `json:"tree,omitempty"` // the hash of its git tree
	// HookChanged says that a hook changed the files or what was staged, so nothing was
	// committed. The hook's changes are on disk.
	HookChanged bool `json:"mended,omitempty"`
}

// Commit makes an unsigned commit of HEAD and the snapshot's content for the paths,
// and leaves the index clean for those. The user's other work stays as it is, staged or
// not. If HEAD has that content already, it is returned, so a call may be repeated after
// a crash. A hook that refuses is an error with the hook's output.
func (r Repo) Commit(ctx context.Context, args CommitArgs) (Committed, error) {
	done, err := Batched(ctx, r, func(r Repo) (Committed, error) {
		c := &commit{Repo: r, CommitArgs: args}
		return c.make(ctx)
	})
	if err != nil {
		return Committed{}, fmt.Errorf("commit: %w", err)
	}
	return done, nil
}

// A commit is a commit in progress. It takes the steps of `git commit` one by one, because
// that command would put a tree on the branch that a hook had changed and nobody judged.
type commit struct {
	Repo
	CommitArgs
	onBranch, parent string
	folder           string // the workspace's prefix

	staging index
	before  string          // a snapshot of the disk before any hook
	differs map[string]bool // the files in which that differs from Snapshot
	tree    string          // what is to be committed
	entries listing         // of tree
}

func (c *commit) make(ctx context.Context) (Committed, error) {
	if err := c.locate(ctx); err != nil {
		return Committed{}, err
	}
	var err error
	if c.staging, err = c.tempIndex(ctx, c.parent); err != nil {
		return Committed{}, err
	}
	defer c.staging.remove()
	parentTree, err := c.staging.tree(ctx)
	if err != nil {
		return Committed{}, err
	}
	if err := c.stage(ctx); err != nil {
		return Committed{}, err
	}
	if c.tree == parentTree {
		return Committed{Name: c.parent, Tree: c.tree}, c.cleanIndex(ctx)
	}
	if err := c.checkNoMerge(); err != nil {
		return Committed{}, err
	}

	hooks, err := c.hooks(ctx)
	if err != nil {
		return Committed{}, err
	}
	message, refusal := hooks.beforeCommit(ctx, c.staging, c.Message)
	changed, err := c.hookChanged(ctx, refusal != nil)
	if err != nil || changed {
		return Committed{HookChanged: changed}, err
	}
	if refusal != nil {
		return Committed{}, refusal
	}
	name, err := c.publish(ctx, hooks, message)
	if err != nil {
		return Committed{}, err
	}
	hooks.afterCommit(ctx)
	return c.confirm(ctx, name)
}

// locate finds where the commit goes, and refuses paths that cannot be in it.
func (c *commit) locate(ctx context.Context) (err error) {
	if c.onBranch, err = c.branch(ctx); err != nil {
		return err
	}
	if c.parent, err = c.resolve(ctx, "HEAD"); err != nil {
		return err
	}
	if c.folder, err = c.prefix(ctx); err != nil {
		return err
	}
	committed, err := c.list(ctx, c.parent)
	if err != nil {
		return err
	}
	for _, file := range c.Paths {
		if !filepath.IsLocal(file) || path.Clean(file) != file {
			return fmt.Errorf("%q is not a path within the workspace", file)
		}
		if inner := committed.submoduleAt(file); inner != "" {
			return fmt.Errorf("%q is in the submodule %q; commit it there yourself", file, inner)
		}
		for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
			if _, err := os.Lstat(filepath.Join(c.Workspace.Dir(), dir, ".git")); err == nil {
				return fmt.Errorf("%q is in the nested repository %q; commit it there yourself", file, dir)
			}
		}
	}
	return nil
}

// checkNoMerge refuses to commit a part of a merge or the like, as git does.
func (c *commit) checkNoMerge() error {
	for _, command := range []string{"merge", "cherry-pick", "revert"} {
		marker := strings.ToUpper(strings.ReplaceAll(command, "-", "_")) + "_HEAD"
		if _, err := os.Lstat(filepath.Join(filepath.Dir(c.staging.dir), marker)); err == nil {
			return fmt.Errorf("a %[1]s is under way; finish it, or end it with `git %[1]s --abort`", command)
		}
	}
	return nil
}

// stage puts the snapshot's files in the temporary index, and stores that as a tree.
func (c *commit) stage(ctx context.Context) (err error) {
	if c.before, c.differs, err = c.changedSince(ctx, c.Snapshot); err != nil {
		return err
	}
	var fromDisk, others []string
	stored := listing{}
	for _, file := range c.Paths {
		f, err := c.Workspace.Stat(c.Snapshot, file)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			others = append(others, file)
		case err != nil:
			return err
		case !c.differs[file]: // the usual case, which takes one command for all
			fromDisk = append(fromDisk, file)
		default:
			others = append(others, file)
			if stored[file], err = c.store(ctx, f); err != nil {
				return err
			}
		}
	}
	if err := c.staging.set(ctx, c.folder, others, stored); err != nil {
		return err
	}
	if _, err := c.staging.git(ctx, joinRecords(fromDisk), "update-index", "--add", "--replace", "-z", "--stdin"); err != nil {
		return err
	}
	if c.tree, err = c.staging.tree(ctx); err != nil {
		return err
	}
	if c.entries, err = c.list(ctx, c.tree); err != nil {
		return err
	}
	// Git passes over a name that it forbids, such as .GIT, and still succeeds.
	for _, file := range c.Paths {
		if _, err := c.Workspace.Stat(c.Snapshot, file); err == nil && c.entries[file] == (entry{}) {
			return fmt.Errorf("git does not allow the path %q", file)
		}
	}
	return nil
}

// store gives git a file from the snapshot, through the filters that its path has.
func (c *commit) store(ctx context.Context, f workspace.File) (entry, error) {
	data, err := c.Workspace.ReadFile(c.Snapshot, f.Path)
	if err != nil {
		return entry{}, err
	}
	mode := modeFile
	filters := "--path=" + f.Path
	switch {
	case f.Mode&fs.ModeSymlink != 0:
		mode = modeSymlink
		filters = "--no-filters"
	case f.Mode&0o100 != 0:
		mode = modeExecutable
	}
	hash, err := c.staging.git(ctx, string(data), "hash-object", "-w", "--stdin", filters)
	return entry{mode: mode, hash: strings.TrimSpace(hash)}, err
}

// changedSince takes a snapshot, and returns it with the files that differ from an earlier one.
func (c *commit) changedSince(ctx context.Context, earlier string) (now string, changed map[string]bool, err error) {
	s, err := c.Workspace.Snapshot(ctx)
	if err != nil {
		return "", nil, err
	}
	changes, err := c.Workspace.Changes(earlier, s.ID)
	changed = map[string]bool{}
	for _, change := range changes {
		changed[change.Path] = true
	}
	return s.ID, changed, err
}

// hookChanged reports whether the files or the staged tree have changed since they were staged.
// What a hook changed only in the index is written to the disk, if no other edit is there.
func (c *commit) hookChanged(ctx context.Context, refused bool) (bool, error) {
	_, changed, err := c.changedSince(ctx, c.before)
	if err != nil {
		return false, err
	}
	tree, err := c.staging.tree(ctx)
	if err != nil {
		return false, err
	}
	if tree == c.tree {
		// A formatter that fails because it reformatted some other tracked file passes the next time.
		for file := range changed {
			if _, tracked := c.entries[file]; tracked && refused {
				return true, nil
			}
		}
		return slices.ContainsFunc(c.Paths, func(file string) bool { return changed[file] }), nil
	}
	staged, err := c.list(ctx, tree)
	if err != nil {
		return false, err
	}
	// A hook such as `git add -u` stages the user's other work too, which changes nothing of this commit.
	differs := slices.ContainsFunc(c.Paths, func(file string) bool { return changed[file] || staged[file] != c.entries[file] })
	for file := range changed {
		differs = differs || staged[file] != c.entries[file]
	}
	if !differs {
		return false, nil
	}
	var stagedOnly []string
	for _, file := range c.Paths {
		if e, ok := staged[file]; ok && e != c.entries[file] && !changed[file] && !c.differs[file] {
			stagedOnly = append(stagedOnly, file)
		}
	}
	_, err = c.staging.git(ctx, joinRecords(stagedOnly), "checkout-index", "--force", "-z", "--stdin")
	return true, err
}

// publish makes the commit, and puts it on the branch unless that has moved meanwhile.
func (c *commit) publish(ctx context.Context, h hooks, message string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", c.tree}
	if c.parent != "" {
		args = append(args, "-p", c.parent)
	}
	name, err := c.plumbing(ctx, h.identity, message, args...)
	if err != nil {
		return "", err
	}
	name = strings.TrimSpace(name)
	branch, err := c.branch(ctx)
	if err != nil {
		return "", err
	}
	if branch != c.onBranch {
		return "", fmt.Errorf("the workspace left %s while the hooks ran", describe(c.onBranch))
	}
	subject, _, _ := strings.Cut(message, "\n")
	// Hooks stay on here, so that a reference-transaction hook can refuse.
	if _, err := h.git(ctx, h.identity, nil, "update-ref", "-m", "commit: "+subject, refOf(c.onBranch), name, c.parent); err != nil {
		return "", err
	}
	return name, c.cleanIndex(ctx)
}

// cleanIndex gives the repository's own index the committed entries.
func (c *commit) cleanIndex(ctx context.Context) error {
	own := c.staging
	own.dir = ""
	return own.reset(ctx, c.folder, c.Paths, c.entries)
}

// confirm takes the commit back if a post-commit hook has changed it or its files.
func (c *commit) confirm(ctx context.Context, name string) (Committed, error) {
	_, changed, err := c.changedSince(ctx, c.before)
	if err != nil {
		return Committed{}, err
	}
	tip, err := c.resolve(ctx, refOf(c.onBranch))
	if err != nil {
		return Committed{}, err
	}
	if tip == "" {
		return Committed{}, fmt.Errorf("a hook removed %s, which had the commit %s", describe(c.onBranch), name)
	}
	tree, err := c.line(ctx, "rev-parse", tip+"^{tree}")
	if err != nil {
		return Committed{}, err
	}
	if tree == c.tree && !slices.ContainsFunc(c.Paths, func(file string) bool { return changed[file] }) {
		return Committed{Name: tip, Tree: tree}, nil
	}
	_, err = c.uncommit(ctx, c.onBranch, c.parent)
	return Committed{HookChanged: true}, err
}
