package protect

import (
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
	"github.com/lapwing/lapwing/internal/machine/workspace"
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

// findAreas finds the areas of a workspace.
func (l *inventory) findAreas(top string, p Pins, folders []workspace.Folder) {
	added := map[string]bool{}
	add := func(base, file, why, version string) {
		a := area{Base: base, Path: relative(base, file), Name: relative(top, files.From(base, file)), Why: why, Version: version}
		if covers(p.Protect, a.Name) {
			a.Version = ""
		}
		if !p.editableOutside(a.Name) && !added[a.Name] {
			l.Areas = append(l.Areas, a)
			added[a.Name] = true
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
			isSetAside := name[0] == '.' && strings.HasSuffix(name, asideSuffix)
			isBuildCache := strings.HasSuffix(name, ".tsbuildinfo") // vitest --typecheck writes one into its own package
			if name != "node_modules" && !isSetAside && !isBuildCache {
				visit(int(dir.Fd()), name, file+"/"+name)
			}
		}
	}
	visit(unix.AT_FDCWD, a.Base+"/"+a.Path, a.Path)
	return stamps
}

// scanAreas scans every area, in the inventory's order.
func (l *inventory) scanAreas() []map[string]files.Stamp {
	return inParallel(l.Areas, func(a area) map[string]files.Stamp { return a.scan() })
}

func (a *area) capture(put func([]byte) string) error {
	if a.Read {
		return nil
	}
	a.Read = true
	a.Files = map[string]original{}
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
func (in *inspector) differences(a *area, stamps map[string]files.Stamp) map[string]string {
	found := map[string]string{}
	for file, s := range stamps {
		was, ok := a.Files[file]
		if !ok {
			found[file] = "added"
		} else if s != was.Stamp && !in.matches(a, file, s) {
			found[file] = "changed"
		}
	}
	for file := range a.Files {
		if _, ok := stamps[file]; !ok && !isBytecode(file) {
			found[file] = "deleted"
		}
	}
	maps.DeleteFunc(found, func(file, _ string) bool { return in.exempt(relative(in.top, files.From(a.Base, file))) })
	if len(found) > 0 && a.Version != "" {
		if version := versionOf(files.From(a.Base, a.Path)); len(stamps) == 0 || version != "" && version != a.Version {
			return nil
		}
	}
	return found
}

func (in *inspector) matches(a *area, file string, s files.Stamp) bool {
	was := a.Files[file]
	data, err := contentOf(filepath.Join(a.Base, file), s)
	if err != nil || s.Mode&^0o077 != was.Stamp.Mode&^0o077 { // the rest follows the installer's umask
		return false
	}
	if a.Why == whyGit && path.Base(file) == "config" {
		config, err := in.ws.Kept(was.Hash)
		return in.check(err) && slices.Equal(gitSettings(string(config)), gitSettings(string(data)))
	}
	return hashOf(data) == was.Hash
}

func isBytecode(file string) bool { return strings.Contains(file, "__pycache__/") }
