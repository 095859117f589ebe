package workspace

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
)

// packageFolders hold installed packages, like the folders whose purpose is dependencies, but a copy does not treat them so.
var packageFolders = strings.Fields("deps pods bower_components .yarn .pnpm-store .bundle venv .venv site-packages __pypackages__ .m2")

// IsByproduct reports whether an ignored file is of a kind that builds and tests write as they run. Databases and
// installed packages are not, whatever they are called. Nor is what a person has named, in f.Path[from:to],
// unless that is surely a build's output: tmp and generated may hold anything.
func (f File) IsByproduct(from, to int) bool {
	folders, name := path.Split(f.Path)
	if files.MatchesAny(databaseFiles, strings.ToLower(name)) {
		return false
	}
	isNamed := from <= len(folders) && to == len(f.Path)
	start := 0
	for folder := range strings.SplitSeq(folders, "/") {
		end := start + len(folder)
		group, found := groupOf(strings.ToLower(folder))
		switch {
		case !found:
		case group.purpose == dependencies, slices.Contains(packageFolders, strings.ToLower(folder)):
			return isCache(name, false)
		case group.purpose == otherFiles && from <= start && end <= to:
			isNamed = true
		default:
			return true
		}
		start = end + len("/")
	}
	if isNamed {
		return isCache(name, false)
	}
	return isOutputFile(entry{name: name, perm: f.Mode.Perm(), size: f.Size}, false)
}

// Visibility is what snapshots make of a file.
type Visibility int

// The kinds of visibility.
const (
	AsWork    Visibility = iota
	AsIgnored            // they have it, as an ignored file
	Unseen               // it is in a cache, or in an ignored folder of many files
)

// VisibilityOf foresees what snapshots of the workspace dir would make of a new file there.
func VisibilityOf(dir, file string) Visibility {
	s := topScope(gitdir.Find(dir), dir)
	names := strings.Split(file, "/")
	for i, name := range names {
		if !s.ignored {
			s.rules = s.rules.With(s.prefix, gitdir.IgnoreFile(dir))
		}
		isDir := i < len(names)-1
		wasIgnored := s.ignored
		s = s.enter(name, s.ignores(name, isDir))
		if isDir && (s.cache || isMarkedCache(filepath.Join(dir, name)) || s.ignored && !wasIgnored && hasManyNames(dir, name, s.output)) {
			return Unseen
		}
		dir = filepath.Join(dir, name)
	}
	if s.ignored {
		return AsIgnored
	}
	return AsWork
}

func isMarkedCache(folder string) bool {
	return slices.ContainsFunc(cacheMarks, func(mark string) bool {
		_, err := os.Lstat(filepath.Join(folder, mark))
		return err == nil
	})
}

// hasManyNames reports whether an ignored folder in dir is too large to be looked into.
func hasManyNames(dir, name string, isOutput bool) bool {
	limit := defaultLimits.ignoredFolders.each
	if isOutput {
		limit = defaultLimits.outputFolders.each
	}
	parent, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer func() { _ = parent.Close() }()
	return countNames(parent, name, limit) > limit
}
