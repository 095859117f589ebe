package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace/pack"
)

// syncMode is how Sync treats what commands have done in a folder.
type syncMode byte

const (
	watched   syncMode = iota // it is undone, and Touched reports it
	unwatched                 // it is undone
	shared                    // files that commands wrote stay, and the others follow the plan
	untouched                 // all of it stays; the folder is filled only when it is made
	addedTo                   // the folder is not a copy's: the plan only adds to it
)

// staleTime is the time of files that may be build output. Every source is newer, so
// no tool takes them to be up to date. Zip files can hold no date before 1980.
var staleTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// An item is a file, link or folder that a copy is to hold, or holds.
type item struct {
	entry                // the hash tells one content from another, wherever that comes from
	syncMode syncMode    // of a folder
	stamp    files.Stamp // as Sync left it
	children []item      // in order of name
	// hasExtras says that Sync found names in the folder which it may have left there.
	hasExtras bool
	// intact says that Touched found it as Sync left it. That says nothing of what a folder holds, and is never saved.
	intact bool
	origin *origin // nil for what is in the store; never saved
}

// An origin is where an item's content comes from, if not from the store.
type origin struct {
	data     []byte        // the content itself, or a link's target
	path     string        // or a file to copy
	modified time.Time     // the time to give it
	moved    bool          // the file's mentions of the workspace are to name the copy
	seed     func() []item // for an untouched folder, what it starts with
}

// child returns the item of that name in a folder, or nil.
func (it *item) child(name string) *item {
	i := sort.Search(len(it.children), func(i int) bool { return it.children[i].name >= name })
	if i == len(it.children) || it.children[i].name != name || it.children[i].kind == absent {
		return nil
	}
	return &it.children[i]
}

func folderItem(name string, syncMode syncMode, children ...item) item {
	slices.SortFunc(children, byName)
	return item{entry: entry{name: name, kind: folder, perm: 0o755}, syncMode: syncMode, children: children}
}

func textItem(name, text string) item {
	data := []byte(text)
	return item{entry: entry{name: name, kind: regular, perm: 0o644, hash: pack.Sum(data)}, origin: &origin{data: data}}
}

func linkItem(name, target string) item {
	it := textItem(name, target)
	it.kind = symlink
	return it
}

func byName(a, b item) int { return strings.Compare(a.name, b.name) }

// stampOf returns the zero stamp for what is not there.
func stampOf(path string) files.Stamp {
	stamp, _ := files.StampAt(unix.AT_FDCWD, path)
	return stamp
}

func exists(path ...string) bool { return stampOf(filepath.Join(path...)) != files.Stamp{} }

func namesIn(path string) []string {
	return strings.FieldsFunc(path, func(c rune) bool { return c == '/' })
}

// listNames returns up to limit names in a folder, in order. What cannot be listed is empty.
func listNames(path string, limit int) []string {
	dir, err := openDir(unix.AT_FDCWD, path, path)
	if err != nil {
		return nil
	}
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(limit)
	slices.Sort(names)
	return names
}

// removeAll is os.RemoveAll, also for folders that a command has made read-only.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, ownerAccess) // if this matters, removing fails below
		}
		return nil
	})
	return os.RemoveAll(path)
}
