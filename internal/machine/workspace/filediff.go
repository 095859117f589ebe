package workspace

import (
	"bytes"
	"fmt"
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

// Patch returns the file's patch or, for one that Diff only names, the reason, such as "binary".
func (d FileDiff) Patch() (patch, notShown string, err error) {
	notShown, err = d.store.whyNotShown(d.pair, d.Change)
	if notShown != "" || err != nil {
		return "", notShown, err
	}
	var out bytes.Buffer
	err = d.store.writePatch(&out, d.pair)
	return out.String(), "", err
}
