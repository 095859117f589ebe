package workspace

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// A FileDiff is one file's part of what Diff writes. Its content is read only if Patch is called.
type FileDiff struct {
	Change
	store *Workspace
	pair  pair
}

// FileDiffs lists the files that Diff would tell of, sorted by path.
func (w *Workspace) FileDiffs(from, to string) ([]FileDiff, error) {
	pairs, err := w.changedFiles(from, to)
	if err != nil {
		return nil, fmt.Errorf("diff snapshots: %w", err)
	}
	var diffs []FileDiff
	for _, p := range pairs {
		if c := p.change(); !c.Ignored {
			diffs = append(diffs, FileDiff{c, w, p})
		}
	}
	return diffs, nil
}

// A Patch is what happened within one file.
type Patch struct {
	Hunks []Hunk
	// Note tells of a new mode, or why no lines are shown.
	Note string
}

// A Hunk has lines that each begin with " ", "+", "-" or "\", as in a unified diff.
type Hunk struct {
	Old   int      `json:"old"` // the number of its first line, before
	New   int      `json:"new"`
	Lines []string `json:"lines"`
}

// Patch reads the file, unless it is one that Diff only names.
func (d FileDiff) Patch() (Patch, error) {
	reason, err := d.store.whyNotShown(d.pair, d.Change)
	if err != nil {
		return Patch{}, err
	}
	if reason != "" {
		return Patch{Note: reason + ", not shown"}, nil
	}
	before, after, err := d.store.contents(d.pair)
	if err != nil {
		return Patch{}, err
	}
	patch := Patch{Note: modeNote(d.pair)}
	if d.pair.changesType() { // a link's target and a file's text have no line in common
		patch.Hunks = hunks(before, nil)
		before = nil
	}
	patch.Hunks = append(patch.Hunks, hunks(before, after)...)
	return patch, nil
}

func modeNote(p pair) string {
	was, now := gitMode(p.from), gitMode(p.to)
	switch {
	case p.to.kind == absent, was == now:
		return ""
	case now == modeSymlink:
		return "symlink"
	case now == modeExecutable:
		return "executable"
	case was == modeExecutable:
		return "executable bit removed"
	}
	return ""
}

// hunks splits up what the library gives only as text. No line of a hunk begins with "@", or comes before the first.
func hunks(before, after []byte) (all []Hunk) {
	for line := range strings.Lines(string(diff.Diff("", before, "", after))) {
		if line[0] == '@' {
			var h Hunk
			_, _ = fmt.Sscanf(line, "@@ -%d,%d +%d", &h.Old, new(int), &h.New) // it always writes both counts
			all = append(all, h)
		} else if len(all) > 0 {
			last := &all[len(all)-1]
			last.Lines = append(last.Lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return all
}
