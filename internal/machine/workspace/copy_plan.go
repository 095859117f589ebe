package workspace

import (
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
)

const (
	// maxLinks is the most names in one folder that get a link each.
	maxLinks = 5_000
	// maxPassthroughFiles is the most files in one ignored folder that are passed through one by one. Each takes a mount.
	maxPassthroughFiles = 100
)

// A planner works out the items of a copy, from a snapshot and from the workspace
// as it is now. It writes nothing.
type planner struct {
	*Workspace
	options      CopyOptions
	move         Move // from the workspace to where commands see the copy
	copyQuota    copyQuota
	passthroughs []Passthrough
	// withoutOutput leaves out the ignored folders of plain output.
	withoutOutput bool
}

func newPlanner(w *Workspace, options CopyOptions, dir string) *planner {
	p := &planner{Workspace: w, options: options, copyQuota: defaultQuota}
	if !options.Mounted {
		p.move = Move{From: w.dir, To: dir}
	}
	return p
}

// plan returns the item that stands for "/".
func (p *planner) plan(snapshot string) (item, error) {
	m, err := p.manifest(snapshot)
	if err != nil {
		return item{}, err
	}
	// An old snapshot runs with today's dependencies, and the latest one knows where those are.
	past, err := p.history()
	if err != nil {
		return item{}, err
	}
	latest := m.top()
	if len(past.tops) > 0 {
		latest = past.tops[len(past.tops)-1]
	}
	top := m.top()
	top.name = filepath.Base(p.dir)
	top.perm = 0o755
	it, err := p.stored(p.dir, top, latest, watched)
	for dir := p.dir; dir != "/"; dir = filepath.Dir(dir) {
		it = p.ancestor(filepath.Dir(dir), it)
	}
	return it, err
}

// stored plans a folder that the snapshot holds. latest is the same folder in the latest snapshot.
func (p *planner) stored(dir string, e, latest entry, syncMode syncMode) (item, error) {
	entries, err := p.cachedChildren(e)
	if err != nil {
		return item{}, err
	}
	current, err := p.cachedChildren(latest)
	if err != nil {
		return item{}, err
	}
	it := item{entry: e, syncMode: syncMode, children: make([]item, 0, len(entries))}
	add := func(child item) {
		if child.kind != absent {
			it.children = append(it.children, child)
		}
	}
	for _, c := range entries {
		switch {
		case c.isDir():
			inner, err := p.folder(dir+"/"+c.name, c, child(latest, current, c.name), syncMode)
			if err != nil {
				return item{}, err
			}
			add(inner)
		case c.ignored && isDisposableFile(c.name):
		case c.kind == unkept:
			add(p.liveFile(dir+"/"+c.name, c.ignored))
		default:
			add(item{entry: c})
		}
	}
	inOrder := len(it.children)
	for _, c := range current {
		if !c.isDir() || !c.ignored || child(e, entries, c.name).kind != absent {
			continue
		}
		if path := dir + "/" + c.name; c.kind == unread || comesFromWorkspace(path) {
			add(p.liveFolder(path))
		}
	}
	if !e.ignored {
		add(p.git(dir, ""))
	}
	if len(it.children) > inOrder {
		slices.SortFunc(it.children, byName)
	}
	return it, nil
}

// folder plans one of a snapshot's folders, read or not.
func (p *planner) folder(dir string, e, latest entry, syncMode syncMode) (item, error) {
	switch {
	case e.name == "__pycache__": // even if git tracks it, since bytecode can stand in for any source
		return item{}, nil
	case e.kind == unread, e.ignored && (latest.kind == unread || comesFromWorkspace(dir)):
		return p.liveFolder(dir), nil
	case !e.ignored:
		return p.stored(dir, e, latest, syncMode)
	case p.withoutOutput && purposeOf(dir) == plainOutput:
		return item{}, nil
	}
	lacking, err := p.unkeptUnder(e)
	if err != nil {
		return item{}, err
	}
	if p.isTooLarge(lacking) {
		return p.liveFolder(dir), nil
	}
	if purposeOf(dir) == plainOutput {
		syncMode = shared
	}
	return p.stored(dir, e, latest, syncMode)
}

// A fileCount counts the files in a folder that would be copied from the workspace itself.
type fileCount struct{ files, bytes int64 }

func (t fileCount) plus(other fileCount) fileCount {
	return fileCount{t.files + other.files, t.bytes + other.bytes}
}

// isTooLarge reports whether a folder's files can be neither copied nor passed through one by one,
// as with a data set. The folder is then treated as one that no snapshot looks into.
func (p *planner) isTooLarge(t fileCount) bool {
	return t.files > maxPassthroughFiles && t.bytes > p.copyQuota.bytes
}

// unkeptUnder counts the files under a folder whose content the snapshot lacks.
func (p *planner) unkeptUnder(e entry) (fileCount, error) {
	if e.kind == unkept {
		return fileCount{files: 1, bytes: e.size}, nil
	}
	entries, err := p.cachedChildren(e)
	if err != nil {
		return fileCount{}, err
	}
	var sum fileCount
	for _, c := range entries {
		inner, err := p.unkeptUnder(c)
		if err != nil {
			return fileCount{}, err
		}
		sum = sum.plus(inner)
	}
	return sum, nil
}

// comesFromWorkspace reports whether an ignored folder is taken from the workspace even if the snapshot holds it.
func comesFromWorkspace(dir string) bool {
	purpose := purposeOf(dir)
	return purpose != otherFiles && purpose != plainOutput || isMavenTarget(dir)
}

// isMavenTarget reports whether dir is Maven's output, which is never copied: Maven would run any class that it found there.
func isMavenTarget(dir string) bool {
	return filepath.Base(dir) == "target" && exists(filepath.Dir(dir), "pom.xml")
}

// liveFolder plans an ignored folder from the workspace as it is now.
func (p *planner) liveFolder(dir string) item {
	name := filepath.Base(dir)
	if files.Real(dir) != dir || !stampOf(dir).Is(unix.S_IFDIR) { // a link could lead to what commands must not see
		return item{}
	}
	if dir == p.home {
		return folderItem(name, untouched)
	}
	switch purpose := purposeOf(dir); {
	case purpose == disposable, purpose == plainOutput && p.withoutOutput:
		return item{}
	case purpose == managedBuild:
		it := folderItem(name, untouched)
		it.origin = &origin{seed: func() []item { return p.seed(dir) }}
		return it
	case isMavenTarget(dir):
		return folderItem(name, shared)
	case purpose == plainOutput:
		children, _ := p.scan(dir, scanOptions{syncMode: shared, output: true, copyQuota: &p.copyQuota})
		return folderItem(name, shared, children...)
	case p.options.Mounted && (slices.Contains(p.options.Writable, dir) || !isMadeByTools(dir)):
		return p.lend(dir)
	case p.options.Overlays:
		p.passthroughs = append(p.passthroughs, Passthrough{Path: dir, Source: dir, Writable: true, Overlaid: true})
		return folderItem(name, untouched)
	case purpose == dependencies:
		// Through a link, node would find the workspace's own packages in the checkout,
		// and `uv run` would point the user's environment at the copy.
		children, _ := p.scan(dir, scanOptions{syncMode: unwatched, moved: holdsAbsolutePaths})
		return folderItem(name, unwatched, children...)
	}
	if children, ok := p.scan(dir, scanOptions{syncMode: unwatched, copyQuota: &p.copyQuota}); ok {
		return folderItem(name, unwatched, children...)
	}
	if p.options.Mounted {
		return p.lend(dir)
	}
	return p.linkFolder(dir)
}

// lend shows a folder without copying it. No snapshot holds it, so it is read-only unless the user has named it.
func (p *planner) lend(dir string) item {
	return p.passThrough(dir, dir, slices.Contains(p.options.Writable, dir))
}

// linkFolder plans a folder that is too large to copy, where nothing can be mounted.
func (p *planner) linkFolder(dir string) item {
	link := p.lend(dir)
	names := listNames(dir, maxLinks+1)
	if len(names) > maxLinks {
		return link
	}
	// Tests add to a log, or to a cache, that lies beside a huge one. So what is small there is copied.
	var quota copyQuota
	if isMadeByTools(dir) && !slices.Contains(p.options.Writable, dir) {
		quota = linkedFolderQuota
	}
	// An ignore rule that ends in a slash matches a folder of links, but no link to a folder.
	it := folderItem(filepath.Base(dir), unwatched)
	for _, name := range names {
		it.children = append(it.children, p.copyOrLink(filepath.Join(dir, name), &quota))
	}
	return it
}

// copyOrLink plans a copy of a file or folder if the quota allows, and else a link to it.
func (p *planner) copyOrLink(path string, quota *copyQuota) item {
	name := filepath.Base(path)
	stamp := stampOf(path)
	switch {
	case path == p.home || !quota.take(stamp.Size):
	case stamp.Is(unix.S_IFDIR):
		if children, ok := p.scan(path, scanOptions{syncMode: unwatched, copyQuota: quota}); ok {
			return folderItem(name, unwatched, children...)
		}
	case stamp.Is(unix.S_IFREG):
		return p.fileItem(path, stamp)
	}
	return linkItem(name, path)
}

// isMadeByTools reports whether commands are likely to write in an ignored folder.
func isMadeByTools(dir string) bool {
	return purposeOf(dir) == dependencies || isOutputFolder(filepath.Base(dir))
}

// liveFile plans a file from the workspace as it is now.
func (p *planner) liveFile(path string, ignored bool) item {
	if dir := filepath.Dir(path); files.Real(dir) != dir {
		return item{}
	}
	stamp := stampOf(path)
	if stamp.Size > p.limits.ignoredFileSize && !p.copyQuota.take(stamp.Size) {
		return p.passThrough(path, path, false)
	}
	it := p.fileItem(path, stamp)
	it.ignored = ignored
	return it
}

// passThrough shows source at path without copying it.
func (p *planner) passThrough(path, source string, writable bool) item {
	p.passthroughs = append(p.passthroughs, Passthrough{Path: path, Source: source, Writable: writable})
	name := filepath.Base(path)
	switch {
	case !p.options.Mounted:
		return linkItem(name, source)
	case stampOf(source).Is(unix.S_IFDIR):
		return folderItem(name, untouched)
	}
	return textItem(name, "")
}

// ancestor plans a folder above the workspace, in which inner leads to the copy.
// Links stand for all else, so that a path such as ../library still resolves.
func (p *planner) ancestor(dir string, inner item) item {
	children := []item{inner}
	// A repository further out, such as one of dotfiles around the state folder, is not the workspace's.
	if repo := gitdir.Find(p.dir); repo != nil && repo.Top == dir {
		if git := p.git(dir, p.dir); git.kind != absent {
			children = append(children, git)
		}
	}
	if p.options.Mounted {
		return folderItem(filepath.Base(dir), unwatched, children...)
	}
	for _, name := range listNames(dir, maxLinks) {
		path := filepath.Join(dir, name)
		switch name {
		case inner.name, ".git":
		case "target": // Cargo builds every member of a workspace there
		case ".gitignore", ".gitattributes": // git follows no link to these
			if it := p.fileItem(path, stampOf(path)); it.kind != absent {
				children = append(children, it)
			}
		default:
			children = append(children, linkItem(name, path))
		}
	}
	return folderItem(filepath.Base(dir), unwatched, children...)
}

// readSmall returns the text of a regular file that is no link, or nothing.
func readSmall(path string) string {
	if !stampOf(path).Is(unix.S_IFREG) {
		return ""
	}
	data, _ := files.Read(os.OpenFile, path, maxRewritten)
	return string(data)
}
