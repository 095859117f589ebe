package protect

import (
	"bytes"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
)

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
					isReinstalled := w.uses(installing) && (a.Version != "" || w.isAsInstalled(name, filepath.Join(upper, file), stamp))
					if !isReinstalled && !isBytecode(file) && !w.editableOutside(name) {
						paths = append(paths, name)
					}
				}
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// isAsInstalled reports whether the file at path has the content that name has in the workspace.
func (w *Watcher) isAsInstalled(name, path string, stamp files.Stamp) bool {
	installed := filepath.Join(w.top, name)
	want, wantErr := contentOf(installed, stampAt(unix.AT_FDCWD, installed))
	got, gotErr := contentOf(path, stamp)
	return wantErr == nil && gotErr == nil && bytes.Equal(got, want)
}
