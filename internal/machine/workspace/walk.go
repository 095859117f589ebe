package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sort"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
	"github.com/lapwing/lapwing/internal/machine/workspace/pack"
)

// node is an entry on its way into a snapshot.
type node struct {
	entry
	path     string
	stamp    files.Stamp
	skipped  string // why it is not kept, if the user should hear of it
	output   bool   // an ignored file that a tool can make again
	bulk     bool   // an ignored file that is stored only when a run has just claimed the workspace
	hasGit   bool   // a folder below the top that has a .git folder
	children []node

	// vouched says that, for as long as the stamp stays the same, so do a file's content and a folder's names.
	vouched   bool
	wasStored bool      // the last snapshot held the same content
	content   pack.Hash // of a file that is vouched for, even if it is not kept
}

// noNode is what an earlier walk has for a name that it did not see.
var noNode node

// child returns the node of that name in a folder, or else noNode. It is quickest if that is at the place guess.
func (n *node) child(name string, guess int) *node {
	if guess < len(n.children) && n.children[guess].name == name {
		return &n.children[guess]
	}
	i := sort.Search(len(n.children), func(i int) bool { return n.children[i].name >= name })
	if i == len(n.children) || n.children[i].name != name {
		return &noNode
	}
	return &n.children[i]
}

func (n *node) has(name string) bool { return n.child(name, 0) != &noNode }

// skip records that n exists but that its content is not kept.
func (n *node) skip(reason string) {
	n.skipped = reason
	n.children = nil
	if n.isDir() {
		n.kind = unread
		n.vouched = false
	} else {
		n.kind = unkept
		n.hash = pack.Sum(appendStamp(nil, n.stamp))
	}
}

// fail skips n for an error, or drops it if it has vanished.
func (n *node) fail(err error) {
	if errors.Is(err, fs.ErrNotExist) {
		n.kind = absent
		n.children = nil
		n.vouched = false
		return
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	n.skip(err.Error())
}

// walker lists a workspace and sorts work from the rest. It reads no content,
// so a folder that is too large is refused quickly.
type walker struct {
	*Workspace
	limits   limits
	past     *history
	started  time.Time
	group    *errgroup.Group
	names    atomic.Int64
	indexErr atomic.Pointer[error]
}

func parallelism() int { return min(runtime.GOMAXPROCS(0), 16) }

// foldersAtOnce is how many goroutines share a walk. Most folders take less time than waking
// a thread does, so each processor needs others that are ready when it has finished one.
func foldersAtOnce() int { return max(parallelism(), 8) }

// walk lists the workspace. If ignored folders take it over the limit, it tries
// again with few of their files, since they are no reason to refuse it. before is the top of an earlier walk.
func (w *Workspace) walk(ctx context.Context, repo *gitdir.Repo, past *history, before *node) (*node, *walker, error) {
	first := &walker{Workspace: w, limits: w.limits, past: past}
	top, err := first.walk(ctx, repo, before)
	if !errors.Is(err, ErrTooLarge) {
		return top, first, err
	}
	second := &walker{Workspace: w, limits: w.limits.withFewIgnored(), past: past}
	top, err = second.walk(ctx, repo, before)
	return top, second, err
}

// namesLeft is how many more names the ignored folders in one parent may hold.
type namesLeft struct{ ignored, output int }

func (w *walker) walk(ctx context.Context, repo *gitdir.Repo, before *node) (*node, error) {
	if w.dir == w.home {
		return nil, fmt.Errorf("%s is Lapwing's state folder; set LAPWING_HOME to another", w.dir)
	}
	dir, err := openDir(unix.AT_FDCWD, w.dir, w.dir)
	if err != nil {
		return nil, err
	}
	top := &node{entry: entry{kind: folder}}
	w.started = time.Now()
	w.group, ctx = errgroup.WithContext(ctx)
	w.group.SetLimit(foldersAtOnce())
	w.group.Go(func() error { return w.list(ctx, dir, top, before, topScope(repo, w.dir), 0) })
	if err := w.group.Wait(); err != nil {
		return nil, err
	}
	if top.kind != folder {
		return nil, fmt.Errorf("%s cannot be listed: %s", w.dir, top.skipped)
	}
	return top, nil
}

// list fills in the folder n and everything under it, and closes dir. before is n in an earlier walk.
func (w *walker) list(ctx context.Context, dir *os.File, n, before *node, s scope, depth int) error {
	defer func() { _ = dir.Close() }()
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := w.readNames(dir, n, before); err != nil {
		n.fail(err)
		return nil
	}
	if depth > 0 && slices.ContainsFunc(cacheMarks, n.has) && !w.pinned(s, n.path, "", true) {
		n.ignored = true
		n.skip("")
		return nil
	}
	if w.names.Add(int64(len(n.children))) > w.limits.names {
		return fmt.Errorf("%w: over %d files in %s; %s", ErrTooLarge, w.limits.names, w.dir, tooLargeAdvice)
	}
	hasDotGit := depth > 0 && n.has(".git")
	// A .git that is a file holds no history, and a clone among build output can be made again.
	if hasDotGit && (!n.ignored || !s.output) {
		n.hasGit = stampOf(filepath.Join(dir.Name(), ".git")).Is(unix.S_IFDIR)
	}
	if hasDotGit && !s.ignored {
		if nested := gitdir.At(dir.Name()); nested != nil {
			s = topScope(nested, dir.Name())
		}
	}
	if !s.ignored && n.has(".gitignore") {
		s.rules = s.rules.With(s.prefix, gitdir.IgnoreFile(dir.Name()))
	}

	fd := int(dir.Fd())
	left := namesLeft{ignored: w.limits.ignoredFolders.siblings, output: w.limits.outputFolders.siblings}
	for i := range n.children {
		c := &n.children[i]
		name := c.name
		if name == ".git" || !c.stat(fd) {
			continue
		}
		was := before.child(name, i)
		ruledOut := s.ignores(name, c.isDir())
		c.ignored = ruledOut && !w.pinned(s, c.path, name, c.isDir())
		if !c.isDir() {
			c.output = c.ignored && isOutputFile(c.entry, s.output)
			c.recall(was)
			continue
		}
		inner := s.enter(name, ruledOut)
		if ruledOut && w.tracks(s, name) { // a submodule
			c.ignored, inner.ignored, inner.cache = false, false, false
		}
		if sub := w.open(dir, c, &inner, depth+1, &left); sub != nil {
			list := func() error { return w.list(ctx, sub, c, was, inner, depth+1) }
			if !w.group.TryGo(list) {
				if err := list(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// readNames gives the folder n its children, in order, with only their names and paths.
func (w *walker) readNames(dir *os.File, n, before *node) error {
	if before.kind == folder && before.vouchesFor(n.stamp) {
		n.vouched = true
		n.children = make([]node, len(before.children))
		for i := range n.children {
			n.children[i].name = before.children[i].name
			n.children[i].path = before.children[i].path
		}
		return nil
	}
	names, err := dir.Readdirnames(int(w.limits.names) + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	slices.Sort(names)
	hasStamp := n.path != ""
	n.vouched = hasStamp && settledBy(n.stamp, w.started) && keepsFolderTimes(int(dir.Fd()))
	n.children = make([]node, len(names))
	for i, name := range names {
		n.children[i].name = name
		n.children[i].path = join(n.path, name)
	}
	return nil
}

// open returns the subfolder n if it is to be listed, and otherwise skips it.
func (w *walker) open(parent *os.File, n *node, s *scope, depth int, left *namesLeft) *os.File {
	path := filepath.Join(parent.Name(), n.name)
	switch {
	case path == w.home || n.ignored && s.cache:
		n.ignored = true
		n.skip("")
		return nil
	case depth > w.limits.depth:
		n.skip(fmt.Sprintf("over %d folders deep", w.limits.depth))
		return nil
	case n.ignored && !s.small:
		limit := w.limits.ignoredFolders.each
		shared := &left.ignored
		if s.output {
			limit = w.limits.outputFolders.each
			shared = &left.output
		}
		limit = min(limit, *shared)
		count := countNames(parent, n.name, limit)
		*shared -= min(count, limit)
		s.small = count <= limit
		if !s.small {
			n.bulky = !s.output
			n.skip("ignored folder with many files")
			return nil
		}
	}
	dir, err := openDir(int(parent.Fd()), n.name, path)
	if err != nil {
		n.fail(err)
	}
	return dir
}

// pinned reports whether a name in s is work whatever the rules say: git
// tracks it, or it was work earlier in the run. An empty name is s itself.
func (w *walker) pinned(s scope, path, name string, isDir bool) bool {
	if isDir && name != "" {
		name += "/"
	}
	return w.tracks(s, name) || w.past.wasWork(path, isDir)
}

func (w *walker) tracks(s scope, name string) bool {
	if s.repo == nil {
		return false
	}
	tracked, err := s.repo.Tracks(s.prefix + name)
	if err != nil {
		w.indexErr.Store(new(err))
	}
	return tracked
}

// stat fills in n from the folder fd and reports whether there is anything to
// record. Sockets, FIFOs and devices hold no work.
func (n *node) stat(fd int) bool {
	st, err := files.StampAt(fd, n.name)
	if err != nil {
		n.fail(err)
		return n.kind != absent
	}
	n.stamp = st
	n.perm = fs.FileMode(st.Mode).Perm()
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		n.kind = regular
		n.size = st.Size
	case unix.S_IFLNK:
		n.kind = symlink
		n.size = st.Size
		n.perm = fs.ModePerm
	case unix.S_IFDIR:
		n.kind = folder
	}
	return n.kind != absent
}

// countNames counts what lies under a subfolder, stopping soon after limit.
// A cache counts as empty, since the walk will not enter it.
func countNames(parent *os.File, name string, limit int) int {
	dir, err := openDir(int(parent.Fd()), name, filepath.Join(parent.Name(), name))
	if err != nil {
		return 0
	}
	defer func() { _ = dir.Close() }()
	entries, _ := dir.ReadDir(limit + 1)
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return marksCache(e.Name()) }) {
		return 0
	}
	count := len(entries)
	for _, e := range entries {
		if count <= limit && e.IsDir() && e.Name() != ".git" && !isCache(e.Name(), true) {
			count += countNames(dir, e.Name(), limit-count)
		}
	}
	return count
}

// openDir opens a folder within the folder fd, and never through a symlink.
func openDir(fd int, name, path string) (*os.File, error) {
	return files.OpenFolderAt(fd, name, path, unix.O_NOFOLLOW)
}
