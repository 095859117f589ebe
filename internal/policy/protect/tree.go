package protect

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace"
)

// A tree is the files that a tracer reads, by their paths from the workspace's top.
type tree interface {
	file(name string) (f workspace.File, found bool)
	isFolder(name string) bool
	// names lists the files, in order.
	names() []string
	// target returns the file in the workspace that a symlink leads to, or else name.
	target(name string) string
	// content returns a file's text, through any symlink.
	content(name string) string
}

// A snapshotTree is the workspace as a snapshot has it.
type snapshotTree struct {
	*reader
	snapshot string
	files    map[string]workspace.File
	folders  map[string]bool
}

func newSnapshotTree(r *reader, snapshot string, files []workspace.File) snapshotTree {
	s := snapshotTree{reader: r, snapshot: snapshot, files: map[string]workspace.File{}, folders: map[string]bool{".": true}}
	for _, f := range files {
		s.files[f.Path] = f
		for dir := path.Dir(f.Path); !s.folders[dir]; dir = path.Dir(dir) {
			s.folders[dir] = true
		}
	}
	return s
}

func (s snapshotTree) file(name string) (workspace.File, bool) {
	f, found := s.files[name]
	return f, found
}

func (s snapshotTree) isFolder(name string) bool  { return s.folders[name] }
func (s snapshotTree) names() []string            { return slices.Sorted(maps.Keys(s.files)) }
func (s snapshotTree) content(name string) string { return s.text(s.snapshot, s.target(name)) }

func (s snapshotTree) target(name string) string {
	for hops := 0; hops < maxLinkHops && isLink(s.files[name]); hops++ {
		next := s.text(s.snapshot, name)
		if !path.IsAbs(next) {
			next = path.Join(path.Dir(name), next)
		}
		if next = relative(s.ws.Dir(), next); s.files[next].Path == "" {
			break
		}
		name = next
	}
	return name
}

// maxSource is the size of the largest file that is read from the disk for its imports.
const maxSource = 16 << 20

// A diskTree is the folder of a workspace as it is now. It has what snapshots leave
// out, such as a large dist/, and costs only the files that are asked for.
type diskTree string

func (d diskTree) path(name string) string { return filepath.Join(string(d), name) }

func (d diskTree) file(name string) (workspace.File, bool) {
	info, err := os.Stat(d.path(name))
	return workspace.File{Path: name}, filepath.IsLocal(name) && err == nil && info.Mode().IsRegular()
}

func (d diskTree) isFolder(name string) bool {
	info, err := os.Stat(d.path(name))
	return filepath.IsLocal(name) && err == nil && info.IsDir()
}

func (d diskTree) names() (names []string) {
	_ = fs.WalkDir(os.DirFS(string(d)), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // no command could read it either
		case !entry.IsDir():
			names = append(names, name)
		case oneOf(".git node_modules site-packages", entry.Name()):
			return fs.SkipDir
		}
		return nil
	})
	return names
}

func (d diskTree) target(name string) string {
	if real, inside := files.Below(files.Real(string(d)), files.Real(d.path(name))); inside {
		return real
	}
	return name
}

func (d diskTree) content(name string) string {
	data, _ := files.Read(os.OpenFile, d.path(name), maxSource) // what cannot be read leads nowhere
	return string(data)
}
