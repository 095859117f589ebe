package protect

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/workspace"
)

// An area is a frozen file or folder that snapshots leave out, such as an
// installed package or git's hooks. One that has no files must stay missing.
type area struct {
	Base string // the workspace, or a git folder
	Path string // from Base
	Name string // from the workspace
	Why  string
	// Version is set for a package that the runner merely depends on. Installing
	// something else may bring another version of it, which is let be.
	Version string
	Read    bool                // Files has been filled in
	Files   map[string]original // by path from Base
}

type original struct {
	Hash  string
	Stamp files.Stamp
}

// survey finds the areas of a workspace.
func (l *ledger) survey(top string, p Pins, folders []workspace.Folder) {
	added := map[string]bool{}
	add := func(base, file, why, version string) {
		a := area{Base: base, Path: relative(base, file), Name: relative(top, files.From(base, file)), Why: why, Version: version}
		if covers(p.Protect, a.Name) {
			a.Version = ""
		}
		if !p.lifts(a.Name) && !added[a.Name] {
			l.Areas, added[a.Name] = append(l.Areas, a), true
		}
	}
	for base, names := range gitControls(top) {
		for _, file := range names {
			add(base, file, whyGit, "")
		}
	}
	for _, f := range folders {
		if !f.Unread {
			continue
		}
		for file, version := range p.runnerFiles(files.From(top, f.Path)) {
			add(top, file, whyRunner, version)
		}
		for _, file := range p.loadedFirst(files.From(top, f.Path)) {
			l.trust(top, file)
			if path.Base(path.Dir(file)) == ".bin" || isRunner(path.Base(file)) {
				add(top, file, whyRunner, "")
			}
		}
		for _, pattern := range p.Protect {
			if base, _ := doublestar.SplitPattern(pattern); within(pattern, f.Path) || strings.HasSuffix(pattern, "/**") && within(base, f.Path) {
				if path.Base(f.Path) != "__pycache__" {
					add(top, f.Path, whyAsked, "")
				}
			} else if within(f.Path, base) {
				matches, _ := doublestar.Glob(os.DirFS(top), pattern, doublestar.WithNoFollow()) // the pattern is valid
				for _, file := range matches {
					add(top, file, whyAsked, "")
				}
			}
		}
	}
	slices.SortFunc(l.Areas, func(a, b area) int { return strings.Compare(a.Name, b.Name) })
}

// scan stamps the files that the area has now. It follows a symlink to a
// package, but leaves out the packages nested in one.
func (a *area) scan() map[string]files.Stamp {
	stamps := map[string]files.Stamp{}
	var visit func(parent int, name, file string)
	visit = func(parent int, name, file string) {
		s := stampAt(parent, name)
		var dir *os.File
		if s.Is(unix.S_IFDIR) || s.Is(unix.S_IFLNK) && file == a.Path {
			dir = openFolder(parent, name)
		}
		if dir == nil {
			if s != (files.Stamp{}) {
				stamps[file] = s
			}
			return
		}
		defer func() { _ = dir.Close() }()
		names, _ := dir.Readdirnames(0) // what cannot be listed counts as deleted
		for _, name := range names {
			if name != "node_modules" && (name[0] != '.' || !strings.HasSuffix(name, asideSuffix)) {
				visit(int(dir.Fd()), name, file+"/"+name)
			}
		}
	}
	visit(unix.AT_FDCWD, a.Base+"/"+a.Path, a.Path)
	return stamps
}

// scanAreas scans every area, in the ledger's order.
func (l *ledger) scanAreas() []map[string]files.Stamp {
	return inParallel(l.Areas, func(a area) map[string]files.Stamp { return a.scan() })
}

func (a *area) capture(put func([]byte) string) error {
	if a.Read {
		return nil
	}
	a.Read, a.Files = true, map[string]original{}
	for file, s := range a.scan() {
		data, err := contentOf(filepath.Join(a.Base, file), s)
		if err != nil {
			return err
		}
		if s.SettlesAt().After(time.Now()) {
			s.Changed = 0 // a write in the same tick would not show, so always read it
		}
		a.Files[file] = original{put(data), s}
	}
	return nil
}

// differences says what has happened to each file of the area that is not as it was.
func (b *bench) differences(a *area, stamps map[string]files.Stamp) map[string]string {
	found := map[string]string{}
	for file, s := range stamps {
		was, ok := a.Files[file]
		if !ok {
			found[file] = "added"
		} else if s != was.Stamp && !b.matches(a, file, s) {
			found[file] = "changed"
		}
	}
	for file := range a.Files {
		if _, ok := stamps[file]; !ok && !isBytecode(file) {
			found[file] = "deleted"
		}
	}
	maps.DeleteFunc(found, func(file, _ string) bool { return b.lifts(relative(b.top, files.From(a.Base, file))) })
	if len(found) > 0 && a.Version != "" {
		if version := versionOf(files.From(a.Base, a.Path)); len(stamps) == 0 || version != "" && version != a.Version {
			return nil
		}
	}
	return found
}

func (b *bench) matches(a *area, file string, s files.Stamp) bool {
	was := a.Files[file]
	data, err := contentOf(filepath.Join(a.Base, file), s)
	if err != nil || s.Mode&^0o077 != was.Stamp.Mode&^0o077 { // the rest follows the installer's umask
		return false
	}
	if a.Why == whyGit && path.Base(file) == "config" {
		config, err := b.ws.Kept(was.Hash)
		return b.check(err) && slices.Equal(gitSettings(string(config)), gitSettings(string(data)))
	}
	return hashOf(data) == was.Hash
}

func isBytecode(file string) bool { return strings.Contains(file, "__pycache__/") }

// enforceOutside undoes what has changed where snapshots do not look.
func (e *enforcer) enforceOutside(ctx context.Context) error {
	for i, stamps := range e.scanAreas() {
		if err := ctx.Err(); err != nil {
			return err
		}
		e.restoreArea(&e.Areas[i], stamps)
	}
	var known []workspace.Folder
	if slices.ContainsFunc(e.folders, func(f workspace.Folder) bool { return f.Unread }) {
		var err error
		if known, err = e.ws.Folders(e.Snapshot); err != nil {
			return err
		}
	}
	for _, f := range e.folders {
		var found []Violation
		switch {
		case path.Base(f.Path) == "__pycache__" && e.uses("python"):
			e.dropBytecode(f.Path)
		case !f.Unread:
		case slices.Contains(known, f):
			found = e.vetInstalls(f.Path)
		default:
			found = append(e.vetInstalls(f.Path), e.search(f.Path)...)
		}
		for _, v := range found {
			if !e.trusts(e.top, v.Path) && !e.lifts(v.Path) && e.Files[v.Path] == "" {
				v.Stuck = v.Stuck || setAside(e.top, v.Path) != nil
				e.note(v)
			}
		}
	}
	return e.err
}

func (e *enforcer) restoreArea(a *area, stamps map[string]files.Stamp) {
	if a.Why == whyGit && !exists(a.Base) {
		return // a repository that is gone runs nothing
	}
	found := e.differences(a, stamps)
	if len(found) == 0 {
		return
	}
	if real, err := filepath.EvalSymlinks(files.From(a.Base, a.Path)); err == nil && !within(a.Base, real) && list(real) != nil {
		// It has become a way out of the workspace, and nothing is written there.
		e.note(Violation{Path: a.Name, What: "replaced by a symlink", Why: a.Why, Stuck: setAside(a.Base, a.Path) != nil})
		found = e.differences(a, a.scan())
	}
	reported := 0
	for _, file := range slices.Sorted(maps.Keys(found)) {
		v := Violation{Path: relative(e.top, files.From(a.Base, file)), What: found[file], Why: a.Why}
		var err error
		if isBytecode(file) { // Python writes it again, so a planted file need not be told from a real one
			if err = inRoot(a.Base, func(root *os.Root) error { return root.Remove(file) }); err == nil {
				continue
			}
		} else if err = setAside(a.Base, file); found[file] != "added" {
			data, keptErr := e.ws.Kept(a.Files[file].Hash)
			if err = errors.Join(err, keptErr); err == nil {
				err = create(a.Base, file, data, a.Files[file].Stamp)
			}
		}
		if v.Stuck = err != nil; v.Stuck || reported < violationsShown { // a whole package may be missing
			e.note(v)
			reported++
		}
	}
}

// dropBytecode empties a __pycache__. Python trusts a compiled file that names
// its source's size and time, and so would run a planted or a stale one.
func (e *enforcer) dropBytecode(folder string) {
	err := inRoot(e.top, func(root *os.Root) (err error) {
		for _, file := range glob(files.From(e.top, folder), "*.pyc") {
			err = errors.Join(err, root.Remove(relative(e.top, file)))
		}
		return err
	})
	if err != nil {
		e.note(Violation{Path: folder, What: "holds bytecode that cannot be removed", Why: whyShadow, Stuck: true})
	}
}
