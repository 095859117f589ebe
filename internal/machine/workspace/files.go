package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// ErrUnkept marks a path whose content a snapshot does not hold, because it
// was too large, unreadable, or in a bulky ignored folder.
var ErrUnkept = errors.New("not kept in the snapshot")

// File is a file or symlink in a snapshot.
type File struct {
	Path    string      `json:"path"`
	Hash    string      `json:"hash"` // SHA-256 of the content or a symlink's target, in hex; empty if not kept
	Mode    fs.FileMode `json:"mode"` // permission bits, and fs.ModeSymlink
	Size    int64       `json:"size"`
	Ignored bool        `json:"ignored,omitempty"`
}

// Files lists a snapshot's files and symlinks, sorted by path.
func (w *Workspace) Files(id string) ([]File, error) {
	var files []File
	err := w.visitAll(id, func(dir string, e *entry) {
		if e.isFile() {
			files = append(files, e.file(join(dir, e.name)))
		}
	})
	if err != nil {
		return nil, fmt.Errorf("list snapshot: %w", err)
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files, nil
}

func (e entry) file(path string) File {
	file := File{Path: path, Mode: e.perm, Size: e.size, Ignored: e.ignored}
	if e.stored() {
		file.Hash = e.hash.String()
	}
	if e.kind == symlink {
		file.Mode |= fs.ModeSymlink
	}
	return file
}

// Folder is a folder in a snapshot.
type Folder struct {
	Path   string
	Mode   fs.FileMode // permission bits
	Unread bool        // a cache, bulky or unreadable: the snapshot does not know what it holds
}

// Folders lists a snapshot's folders, each before those in it.
func (w *Workspace) Folders(id string) ([]Folder, error) {
	var folders []Folder
	err := w.visitAll(id, func(dir string, e *entry) {
		if e.isDir() {
			folders = append(folders, Folder{Path: join(dir, e.name), Mode: e.perm, Unread: e.kind == unread})
		}
	})
	if err != nil {
		return nil, fmt.Errorf("list snapshot: %w", err)
	}
	return folders, nil
}

// OutputFolders lists a snapshot's ignored folders, such as dist, in which a build leaves what it once made.
func (w *Workspace) OutputFolders(id string) ([]string, error) {
	var folders []string
	err := w.visitAll(id, func(dir string, e *entry) {
		if e.isDir() && e.ignored && purposeOf(w.dir+"/"+join(dir, e.name)) == plainOutput {
			folders = append(folders, join(dir, e.name))
		}
	})
	if err != nil {
		return nil, fmt.Errorf("list snapshot: %w", err)
	}
	return folders, nil
}

// visitAll visits each entry of a snapshot, with the path of the folder that has it. A folder comes before its contents.
func (w *Workspace) visitAll(id string, visit func(dir string, e *entry)) error {
	var list func(dir string, e entry) error
	list = func(dir string, e entry) error {
		entries, err := w.cachedChildren(e)
		if err != nil {
			return err
		}
		for i := range entries {
			c := &entries[i]
			visit(dir, c)
			if c.kind != folder {
				continue
			}
			if err := list(join(dir, c.name), *c); err != nil {
				return err
			}
		}
		return nil
	}
	m, err := w.manifest(id)
	if err != nil {
		return err
	}
	return list("", m.top())
}

// Stat describes one file or symlink. The error is fs.ErrNotExist if no file
// had that path, and ErrUnkept if it lies in a folder that was not read.
func (w *Workspace) Stat(id, path string) (File, error) {
	e, err := w.lookup(id, path)
	switch {
	case err != nil:
	case e.isFile():
		return e.file(path), nil
	case e.kind == unknown:
		err = ErrUnkept
	default:
		err = fs.ErrNotExist
	}
	return File{}, &fs.PathError{Op: "stat", Path: path, Err: err}
}

// ReadFile returns a file's content in a snapshot, or a symlink's target. The
// error is fs.ErrNotExist if no file had that path, and ErrUnkept if the
// snapshot cannot say what it held.
func (w *Workspace) ReadFile(id, path string) ([]byte, error) {
	data, err := w.readFile(id, path)
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return data, nil
}

func (w *Workspace) readFile(id, path string) ([]byte, error) {
	e, err := w.lookup(id, path)
	if err != nil {
		return nil, err
	}
	switch e.kind {
	case regular, symlink:
		return w.objects.Read(e.hash)
	case unkept, unknown:
		return nil, ErrUnkept
	}
	return nil, fs.ErrNotExist
}
