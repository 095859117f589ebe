package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
)

// A SecretSearch finds the entries under a folder that IsSecret suspects or whose paths end in one of
// Suffixes, and the config of each repository there. It leaves out installed packages, caches and the
// folder Skip. It reads no content, and lists again only the folders that have changed since its last Find.
type SecretSearch struct {
	Top, Skip string
	Suffixes  []string

	top searchedFolder
}

// A searchedFolder is what a search found in one folder.
type searchedFolder struct {
	path     string
	isOutput bool

	stamp   files.Stamp // zero unless the rest holds for as long as the folder has it
	entries []fs.DirEntry
	found   []string
	folders []*searchedFolder
}

// Find looks at as many names as a workspace may have, those nearest the top first.
func (s *SecretSearch) Find() (found []string) {
	s.top.path = s.Top
	left := int(defaultLimits.names)
	for queue := []*searchedFolder{&s.top}; len(queue) > 0 && left > 0; queue = queue[1:] {
		dir := queue[0]
		if dir.stamp == (files.Stamp{}) || dir.stamp != stampOf(dir.path) {
			s.list(dir, left)
		}
		left -= len(dir.entries)
		found = append(found, dir.found...)
		queue = append(queue, dir.folders...)
	}
	return found
}

// list reads up to limit names of a folder.
func (s *SecretSearch) list(dir *searchedFolder, limit int) {
	entries, stamp := entriesOf(dir.path, limit)
	// Where stamps cannot be trusted, as in a container, this at least spares judging each name again.
	isSame := func(a, b fs.DirEntry) bool { return a.Name() == b.Name() && a.IsDir() == b.IsDir() }
	if slices.EqualFunc(entries, dir.entries, isSame) {
		dir.stamp = stamp
		return
	}
	known := map[string]*searchedFolder{}
	for _, inner := range dir.folders {
		known[inner.path] = inner
	}
	*dir = searchedFolder{path: dir.path, isOutput: dir.isOutput, stamp: stamp, entries: entries}

	isCache := dir.path != s.Top && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return marksCache(e.Name()) })
	for _, e := range entries {
		path := filepath.Join(dir.path, e.Name())
		if !e.IsDir() {
			// A build copies keys from the project's resources, and must be able to remove them again.
			mayBeOwn := !dir.isOutput || strings.HasPrefix(e.Name(), ".env")
			endsIn := func(suffix string) bool { return strings.HasSuffix(path, suffix) }
			if mayBeOwn && IsSecret(path[len(s.Top):]) || slices.ContainsFunc(s.Suffixes, endsIn) {
				dir.found = append(dir.found, path)
			}
			continue
		}
		switch group, _ := groupOf(e.Name()); {
		case e.Name() == ".git":
			dir.found = append(dir.found, filepath.Join(path, "config"))
		case isCache, group.isCache, group.purpose == dependencies, path == s.Skip:
		case known[path] != nil:
			dir.folders = append(dir.folders, known[path])
		default:
			dir.folders = append(dir.folders, &searchedFolder{path: path, isOutput: dir.isOutput || group.purpose == plainOutput})
		}
	}
}

// entriesOf returns up to limit entries of a folder, or none if it cannot be read.
// The stamp is zero unless it will change when they do.
func entriesOf(dir string, limit int) ([]os.DirEntry, files.Stamp) {
	started := time.Now()
	stamp := stampOf(dir)
	f, err := files.OpenFolderAt(unix.AT_FDCWD, dir, dir, 0)
	if err != nil {
		return nil, files.Stamp{}
	}
	defer func() { _ = f.Close() }()
	entries, _ := f.ReadDir(limit)
	if len(entries) == limit || !stamp.Is(unix.S_IFDIR) || !settledBy(stamp, started) || !keepsFolderTimes(int(f.Fd())) {
		return entries, files.Stamp{}
	}
	return entries, stamp
}
