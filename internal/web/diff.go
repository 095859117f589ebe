package web

import (
	"slices"

	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
)

// A reply defers a file that would take it past about maxDiff bytes, or whose own patch is over maxFileDiff.
// So a generated file neither slows the page nor crowds out the rest.
const (
	maxDiff     = 1 << 20
	maxFileDiff = 128 << 10
)

// A fileDiff is what happened to one file, as page/diff.js draws it.
type fileDiff struct {
	Path string               `json:"path"`
	Kind workspace.ChangeKind `json:"kind"`
	// Side is "test" or "setup", for a file that decides what the gate asks.
	Side    string           `json:"side,omitempty"`
	Note    string           `json:"note,omitempty"` // a new mode, or why no lines are shown
	Added   int              `json:"added"`
	Removed int              `json:"removed"`
	Hunks   []workspace.Hunk `json:"hunks,omitempty"`
	// Deferred says that its lines are to be asked for by its path. They may not have been counted.
	Deferred bool `json:"deferred,omitempty"`
}

// diffSnapshots returns what changed between two snapshots: tests first, then setup, then source.
// If paths are given, it returns only those files. The pins may be empty.
func diffSnapshots(ws *workspace.Workspace, pins protect.Pins, from, to string, paths ...string) ([]fileDiff, error) {
	changes, err := ws.FileDiffs(from, to)
	if err != nil {
		return nil, err
	}
	sideOf := pins.Sides()
	bySide := map[protect.Side][]workspace.FileDiff{}
	for _, c := range changes {
		if len(paths) == 0 || slices.Contains(paths, c.Path) {
			side := sideOf(c.Path)
			bySide[side] = append(bySide[side], c)
		}
	}
	names := map[protect.Side]string{protect.Tests: "test", protect.Setup: "setup"}
	files := []fileDiff{}
	left := maxDiff
	for _, side := range []protect.Side{protect.Tests, protect.Setup, protect.Source} {
		for _, c := range bySide[side] {
			file := fileDiff{Path: c.Path, Kind: c.Kind, Side: names[side], Deferred: left <= 0}
			if !file.Deferred {
				size, err := file.read(c)
				if err != nil {
					return nil, err
				}
				left -= min(size, maxFileDiff)
				if size > maxFileDiff && len(paths) == 0 {
					file.Hunks, file.Deferred = nil, true
				}
			}
			files = append(files, file)
		}
	}
	return files, nil
}

// read fills in the file's lines, and returns what that cost in bytes.
func (f *fileDiff) read(c workspace.FileDiff) (size int, err error) {
	const perFile = 1 << 10 // opening one is work, however small its patch
	patch, err := c.Patch()
	f.Note, f.Hunks = patch.Note, patch.Hunks
	size = perFile
	for _, h := range f.Hunks {
		for _, line := range h.Lines {
			size += len(line) + 1
			switch line[0] {
			case '+':
				f.Added++
			case '-':
				f.Removed++
			}
		}
	}
	return size, err
}
