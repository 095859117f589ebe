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
	m, err := w.manifest(id)
	if err != nil {
		return nil, fmt.Errorf("list snapshot: %w", err)
	}
	var files []File
	err = w.compare(pair{to: m.top()}, func(p pair) error {
		if !p.to.isFile() {
			return nil
		}
		file := File{Path: p.path, Mode: p.to.perm, Size: p.to.size, Ignored: p.to.ignored}
		if p.to.stored() {
			file.Hash = p.to.hash.String()
		}
		if p.to.kind == symlink {
			file.Mode |= fs.ModeSymlink
		}
		files = append(files, file)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list snapshot: %w", err)
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files, nil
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
	m, err := w.manifest(id)
	if err != nil {
		return nil, err
	}
	names, err := split(path)
	if err != nil {
		return nil, err
	}
	e := m.top()
	for _, name := range names {
		entries, err := w.children(e)
		if err != nil {
			return nil, err
		}
		e = child(e, entries, name)
	}
	switch e.kind {
	case regular, symlink:
		return w.objects.Read(e.hash)
	case unkept, unknown:
		return nil, ErrUnkept
	}
	return nil, fs.ErrNotExist
}
