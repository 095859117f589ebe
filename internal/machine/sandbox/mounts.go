package sandbox

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
)

// A Mount shows a file or folder at another path, in place of whatever is there.
type Mount struct {
	// Both must exist, and be absolute and free of links.
	Path     string `json:"path"`
	Source   string `json:"source"`
	Writable bool   `json:"writable,omitempty"`
	// Overlay, if set, is a folder that gets what commands write, in place of Source. It
	// keeps that until it is discarded. Where overlays cannot be mounted, Source is read-only.
	Overlay string `json:"overlay,omitempty"`
}

// Layers returns the folders that hold what commands have written to the mount's overlay.
func (m Mount) Layers() (layers []string) {
	slots, _ := os.ReadDir(m.Overlay) // there is none before the first command
	for _, slot := range slots {
		layers = append(layers, filepath.Join(m.Overlay, slot.Name(), "upper"))
	}
	return layers
}

// CanOverlay reports whether a Mount may have an Overlay, as far as is known before it is tried.
func (b Backend) CanOverlay() bool { return b.CanMount() && !b.noOverlays }

// LacksOverlays reports whether a command of the Box has found that they cannot be mounted.
func (b *Box) LacksOverlays() bool { return b.noOverlays.Load() }

// CanMount reports whether a Policy may have Mounts under this back end.
func (b Backend) CanMount() bool { return b.Name() == "bubblewrap" }

// GitDir returns the git folder that a workspace belongs to, which all of its working
// trees share. It is empty if there is none, or if a command may have planted the way there.
func GitDir(workspace string) string {
	if r := findRepository(workspace); r.verified {
		return r.common
	}
	return ""
}

// Source returns where the file is that commands find at a real path, given a policy's mounts.
func Source(mounts []Mount, path string) string {
	m := mountAt(mounts, path)
	return m.Source + strings.TrimPrefix(path, m.Path)
}

// covers reports whether a mount shows something else where path is.
func (p Policy) covers(path string) bool {
	m := mountAt(p.Mounts, path)
	return m.Source != m.Path
}

// mountAt returns the innermost mount that holds path, or the zero Mount.
func mountAt(mounts []Mount, path string) (innermost Mount) {
	for _, m := range mounts {
		if files.Within(m.Path, path) && len(m.Path) > len(innermost.Path) {
			innermost = m
		}
	}
	return innermost
}
