package workspace

import (
	"fmt"
	"slices"
	"strings"
)

// ChangeKind says what happened to a file.
type ChangeKind string

// The kinds of change. A new mode, or a file that became a symlink, is Modified.
const (
	Added    ChangeKind = "added"
	Modified ChangeKind = "modified"
	Deleted  ChangeKind = "deleted"
)

// Change is a file or symlink that differs between two snapshots. Folders are
// not listed, except one that holds work and could not be read.
type Change struct {
	Path string     `json:"path"`
	Kind ChangeKind `json:"kind"`
	// Ignored is set only if neither snapshot counts the file as work, so a
	// new ignore rule cannot hide a change.
	Ignored bool `json:"ignored,omitempty"`
	// Secret keeps a file's content out of diffs, and the file out of commits.
	Secret bool `json:"secret,omitempty"`
	// Unkept says that one side's content is not held. What cannot be
	// compared is reported as Modified.
	Unkept bool `json:"unkept,omitempty"`
}

// Changes lists what differs between two snapshots, sorted by path. Its cost
// follows what changed, not the size of the workspace.
func (w *Workspace) Changes(from, to string) ([]Change, error) {
	pairs, err := w.changedFiles(from, to)
	if err != nil {
		return nil, fmt.Errorf("compare snapshots: %w", err)
	}
	var changes []Change
	for _, p := range pairs {
		changes = append(changes, p.change())
	}
	return changes, nil
}

func (p pair) change() Change {
	c := Change{
		Path:    p.path,
		Kind:    Modified,
		Ignored: !p.from.isWork() && !p.to.isWork(),
	}
	c.Secret = IsSecret(p.path) && (c.Ignored || !isKeyFixture(p.path))
	if p.from.kind == absent {
		c.Kind = Added
	} else if p.to.kind == absent {
		c.Kind = Deleted
	}
	for _, e := range []entry{p.from, p.to} {
		c.Unkept = c.Unkept || e.kind != absent && !e.stored()
	}
	return c
}

// changedFiles returns the pairs behind Changes, with folders taken as absent.
func (w *Workspace) changedFiles(from, to string) ([]pair, error) {
	tops, err := w.tops(from, to)
	if err != nil {
		return nil, err
	}
	var pairs []pair
	err = w.compare(tops, func(p pair) error {
		for _, e := range []*entry{&p.from, &p.to} {
			if e.kind == folder || e.kind == unread && e.ignored {
				*e = entry{}
			}
		}
		if p.from.isFile() || p.to.isFile() || p.from.kind == unread || p.to.kind == unread {
			pairs = append(pairs, p)
		}
		return nil
	})
	slices.SortFunc(pairs, func(a, b pair) int { return strings.Compare(a.path, b.path) })
	return pairs, err
}

// compare visits every path under p that differs, a folder before its contents.
func (w *Workspace) compare(p pair, visit func(pair) error) error {
	pairs, err := w.differences(p)
	if err != nil {
		return err
	}
	for _, p := range pairs {
		if err := visit(p); err != nil {
			return err
		}
		if err := w.compare(p, visit); err != nil {
			return err
		}
	}
	return nil
}
