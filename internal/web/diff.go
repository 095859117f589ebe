package web

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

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
	Side    string `json:"side,omitempty"`
	Note    string `json:"note,omitempty"` // a new mode, or why no lines are shown
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Hunks   []hunk `json:"hunks,omitempty"`
	// Deferred says that its lines are to be asked for by its path. They may not have been counted.
	Deferred bool `json:"deferred,omitempty"`
}

// A hunk's lines each begin with " ", "+", "-" or "\", as in a patch.
type hunk struct {
	Old   int      `json:"old"` // the number of its first line, before
	New   int      `json:"new"`
	Lines []string `json:"lines"`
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
	patch, notShown, err := c.Patch()
	if notShown != "" {
		f.Note = notShown + ", not shown"
	}
	for _, part := range parseDiff(patch) { // there are two if its type has changed
		f.Note = cmp.Or(part.Note, f.Note)
		f.Added += part.Added
		f.Removed += part.Removed
		f.Hunks = append(f.Hunks, part.Hunks...)
	}
	return perFile + len(patch), err
}

// parseDiff reads a unified diff, with or without git's headers. It may be cut short.
// Lines that belong to no file are passed over.
func parseDiff(patch string) []fileDiff {
	files := []fileDiff{}
	var before, after int // the lines that the hunk has yet to give, of each side
	for line := range strings.Lines(patch) {
		line = strings.TrimSuffix(line, "\n")
		inHunk := before > 0 || after > 0
		if !inHunk && beginsFile(files, line) {
			files = append(files, fileDiff{Kind: workspace.Modified})
		}
		if len(files) == 0 {
			continue
		}
		f := &files[len(files)-1]
		switch {
		case len(f.Hunks) > 0 && strings.HasPrefix(line, `\`):
			f.addLine(line)
		case inHunk:
			line = cmp.Or(line, " ") // editors trim a blank line of context
			f.addLine(line)
			if line[0] != '+' {
				before--
			}
			if line[0] != '-' {
				after--
			}
		case strings.HasPrefix(line, "@@ -"):
			var h hunk
			was, now, _ := strings.Cut(line[len("@@ -"):], " +")
			h.Old, before = lineRange(was)
			h.New, after = lineRange(now)
			f.Hunks = append(f.Hunks, h)
		default:
			f.addHeader(line)
		}
	}
	return files
}

func beginsFile(files []fileDiff, line string) bool {
	betweenFiles := len(files) == 0 || len(files[len(files)-1].Hunks) > 0
	return strings.HasPrefix(line, "diff ") || betweenFiles && strings.HasPrefix(line, "--- ")
}

// lineRange reads "12,3", or "12" for one line.
func lineRange(s string) (first, count int) {
	count = 1
	_, _ = fmt.Sscanf(s, "%d,%d", &first, &count)
	return first, count
}

func (f *fileDiff) addLine(line string) {
	last := &f.Hunks[len(f.Hunks)-1]
	last.Lines = append(last.Lines, line)
	switch line[0] {
	case '+':
		f.Added++
	case '-':
		f.Removed++
	}
}

func (f *fileDiff) addHeader(line string) {
	switch word, rest, _ := strings.Cut(line, " "); {
	case line == "--- /dev/null":
		f.Kind = workspace.Added
	case line == "+++ /dev/null":
		f.Kind = workspace.Deleted
	case word == "---":
		f.Path = strings.TrimPrefix(unquotePath(rest), "a/")
	case word == "+++":
		f.Path = strings.TrimPrefix(unquotePath(rest), "b/")
	case line == "new file mode 120000":
		f.Note = "symlink"
	case line == "new file mode 100755", line == "new mode 100755":
		f.Note = "executable"
	case line == "new mode 100644":
		f.Note = "executable bit removed"
	}
}

// unquotePath undoes git's spelling of a name, whose escapes are also Go's.
func unquotePath(name string) string {
	name, _, _ = strings.Cut(name, "\t")
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}
