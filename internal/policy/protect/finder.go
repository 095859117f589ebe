package protect

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace/ignore"
)

const maxIgnoreFile = 16 << 20

// A finder searches a workspace for the files that are frozen wherever they are, such as
// AGENTS.md. It runs around every command, so it lists only the folders that have changed.
type finder struct {
	top     string
	scope   Scope
	folders map[string]*listing
	// found only grows, so that no file can be unfrozen by adding its folder to .gitignore.
	found map[string]bool
	seen  map[string]bool // files whose names have been matched, which is slower than listing them
}

// A listing is what a finder remembers of one folder.
type listing struct {
	stamp      files.Stamp
	ignored    *ignore.Rules
	subfolders []string
}

func newFinder(top string, scope Scope) *finder {
	return &finder{top: top, scope: scope, folders: map[string]*listing{}, found: map[string]bool{}, seen: map[string]bool{}}
}

// known returns the files found so far, searching only if it never has.
func (f *finder) known() []string {
	if len(f.folders) == 0 {
		return f.search()
	}
	return slices.Sorted(maps.Keys(f.found))
}

// search returns the frozen files that the workspace has, or has had since the first search.
func (f *finder) search() []string {
	if f.scope.ConfigFileOnly && len(f.scope.Programs) == 0 {
		return nil
	}
	queue := []string{"."}
	for i := 0; i < len(queue); i++ {
		folder := queue[i]
		known := f.folders[folder]
		if known == nil || known.stamp != stampOf(filepath.Join(f.top, folder)) {
			f.folders[folder] = f.list(folder)
		}
		queue = append(queue, f.folders[folder].subfolders...)
	}
	return slices.Sorted(maps.Keys(f.found))
}

// list reads one folder, whose parent has been read, and notes its frozen files.
func (f *finder) list(folder string) *listing {
	dir := filepath.Join(f.top, folder)
	l := &listing{stamp: stampOf(dir), ignored: ignore.New(false)}
	if l.stamp.SettlesAt().After(time.Now()) {
		l.stamp.Changed = 0 // a new file in the same tick would not show, so list it again
	}
	prefix := ""
	if folder != "." {
		if exists(dir + "/.git") { // a submodule or a clone, whose files are another project's
			return l
		}
		prefix = folder + "/"
		l.ignored = f.folders[path.Dir(folder)].ignored
	}
	if patterns, err := files.Read(os.OpenFile, dir+"/.gitignore", maxIgnoreFile); err == nil {
		l.ignored = l.ignored.With(prefix, string(patterns))
	}
	entries, _ := os.ReadDir(dir) // an agent could not read it either
	for _, entry := range entries {
		name := prefix + entry.Name()
		switch {
		case !entry.IsDir():
			if !f.seen[name] && f.scope.Freezes(name) {
				f.found[name] = true
			}
			f.seen[name] = true
		case !oneOf(".git node_modules site-packages", entry.Name()) && !l.ignored.Match(name, true):
			l.subfolders = append(l.subfolders, name)
		}
	}
	return l
}
