package workspace

import (
	"fmt"
	"slices"
)

// IgnoredDiffs lists those of some paths that FileDiffs leaves out because git ignores them.
func (w *Workspace) IgnoredDiffs(from, to string, paths []string) ([]FileDiff, error) {
	pairs, err := w.changedFiles(from, to)
	if err != nil {
		return nil, fmt.Errorf("diff snapshots: %w", err)
	}
	var diffs []FileDiff
	for _, p := range pairs {
		if c := p.change(); c.Ignored && slices.Contains(paths, c.Path) {
			diffs = append(diffs, FileDiff{c, w, p})
		}
	}
	return diffs, nil
}
