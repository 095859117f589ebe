package workspace

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/workspace/gitdir"
	"github.com/lapwing/lapwing/internal/workspace/pack"
)

// mirroredFile holds the hash of the refs whose commits were last mirrored.
const mirroredFile = "mirrored"

// RefChange is a ref that is not where a snapshot had it. Was and Now are an
// object's hash, "ref: NAME" for a symbolic ref, or empty where there is none.
type RefChange struct {
	Name string `json:"name"`
	Was  string `json:"was"` // in the target snapshot
	Now  string `json:"now"`
}

// GitDir returns the bare repository that keeps the commits that refs pointed
// to. `git fetch GitDir HASH:refs/heads/NAME` brings one back.
func (w *Workspace) GitDir() string { return w.path("git") }

// putRefs stores the repository's refs and mirrors its objects. Trouble with
// the repository is only noted, since that is when the files matter most.
func (w *Workspace) putRefs(ctx context.Context, out *pack.Writer, repo *gitdir.Repo) (h pack.Hash, notes []string) {
	if repo == nil {
		return out.Put(nil), nil
	}
	refs, err := repo.Refs()
	if err != nil {
		notes = append(notes, fmt.Sprint("git's refs: ", err))
	}
	var list []byte
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		list = fmt.Appendf(list, "%s %s\n", name, refs[name])
	}
	h = out.Put(list)

	// Refs that have not moved reach no new objects.
	if last, _ := os.ReadFile(w.path(mirroredFile)); string(last) == h.String() && err == nil {
		return h, notes
	}
	if err = repo.Mirror(ctx, w.GitDir()); err == nil {
		err = w.writeHint(mirroredFile, []byte(h.String()))
	}
	if err != nil {
		notes = append(notes, fmt.Sprint("git's commits: ", err))
	}
	return h, notes
}

// Refs returns the repository's refs as a snapshot kept them: HEAD and each full
// name, mapped to an object's hash or to "ref: NAME". GitDir holds their commits.
func (w *Workspace) Refs(id string) (map[string]string, error) {
	m, err := w.manifest(id)
	if err != nil {
		return nil, err
	}
	list, err := w.objects.Read(m.refs)
	refs := map[string]string{}
	for line := range strings.Lines(string(list)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		refs[name] = value
	}
	return refs, err
}

// movedRefs lists the refs that differ between two snapshots, by name.
func (w *Workspace) movedRefs(current, target string) ([]RefChange, error) {
	now, err := w.Refs(current)
	if err != nil {
		return nil, err
	}
	was, err := w.Refs(target)
	if err != nil {
		return nil, err
	}
	all := maps.Clone(was)
	maps.Copy(all, now)
	var moved []RefChange
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if was[name] != now[name] {
			moved = append(moved, RefChange{Name: name, Was: was[name], Now: now[name]})
		}
	}
	return moved, nil
}
