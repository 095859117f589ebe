package protect

import (
	"bytes"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
)

// WatchCopiedRunner is called just before the gate runs in the copy at dir. changed returns
// the files of the installed runner that it wrote or removed there, where the copy has its own.
func (w *Watcher) WatchCopiedRunner(dir string) (changed func() []string) {
	var copied inventory
	for _, a := range w.Areas {
		if a.Base == w.top && a.Why != whyGit && filepath.IsLocal(a.Path) {
			copied.Areas = append(copied.Areas, area{Base: dir, Path: a.Path, Version: a.Version})
		}
	}
	before := copied.scanAreas()
	return func() (paths []string) {
		for i, after := range copied.scanAreas() {
			for file, stamp := range after {
				if stamp != before[i][file] && w.isPatched(copied.Areas[i], file, filepath.Join(dir, file), stamp) {
					paths = append(paths, file)
				}
			}
			for file := range before[i] {
				if _, stays := after[file]; !stays && !w.uses(installing) && w.isOfRunner(file) {
					paths = append(paths, file)
				}
			}
		}
		slices.Sort(paths)
		return slices.Compact(paths)
	}
}

// InOverlays returns the files of the installed runner that the gate wrote where its copy has an overlay.
// layers has, for each such folder of the workspace, the folders that hold what was written to it.
func (w *Watcher) InOverlays(layers map[string][]string) (paths []string) {
	for _, a := range w.Areas {
		for folder, uppers := range layers {
			inner, inside := files.Below(filepath.Join(w.top, folder), filepath.Join(a.Base, a.Path))
			if !inside {
				continue
			}
			for _, upper := range uppers {
				written := area{Base: upper, Path: inner}
				for file, stamp := range written.scan() {
					name := filepath.Join(folder, file)
					if w.isPatched(a, name, filepath.Join(upper, file), stamp) {
						paths = append(paths, name)
					}
				}
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// isPatched judges a file of an area that the gate has written. It is at path, and stands for name in the workspace.
func (w *Watcher) isPatched(a area, name, path string, stamp files.Stamp) bool {
	isReinstalled := w.uses(installing) && (a.Version != "" || w.isAsInstalled(name, path, stamp))
	return !isReinstalled && w.isOfRunner(name)
}

func (w *Watcher) isOfRunner(name string) bool { return !isBytecode(name) && !w.editableOutside(name) }

// isAsInstalled reports whether the file at path has the content that name has in the workspace.
func (w *Watcher) isAsInstalled(name, path string, stamp files.Stamp) bool {
	installed := filepath.Join(w.top, name)
	want, wantErr := contentOf(installed, stampAt(unix.AT_FDCWD, installed))
	got, gotErr := contentOf(path, stamp)
	return wantErr == nil && gotErr == nil && bytes.Equal(got, want)
}
