package workspace

import (
	"context"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
	"github.com/lapwing/lapwing/internal/machine/workspace/pack"
)

// Bounds on Snapshot.Skipped and Snapshot.Unseen, which go in the journal.
const (
	maxSkipped     = 8
	maxSkippedText = 300
)

// Snapshot is the state of a workspace at one moment.
type Snapshot struct {
	// ID names everything kept: work, ignored files and refs.
	ID string `json:"id"`
	// Tree is a hash of the work alone: no ignored files, caches, empty
	// folders, refs or times. Two laps with the same Tree made no progress.
	Tree string `json:"tree"`
	// Skipped gives the first few things that were not kept, as "path: reason",
	// with work before ignored files.
	Skipped []string `json:"skipped,omitempty"`
	// Unseen names the first few folders of work that were too deep or could not
	// be read. Tree says nothing of what they hold. The names are for showing.
	Unseen []string `json:"unseen,omitempty"`
}

// Snapshot saves the workspace, and is durable by the time it returns. If it
// fails or is killed, earlier snapshots are unharmed.
func (w *Workspace) Snapshot(ctx context.Context) (Snapshot, error) {
	s, err := w.snapshot(ctx)
	if err != nil {
		return Snapshot{}, fmt.Errorf("take snapshot: %w", err)
	}
	return s, nil
}

func (w *Workspace) snapshot(ctx context.Context) (Snapshot, error) {
	unlock, err := w.lock(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	defer unlock()
	past, err := w.refresh()
	if err != nil {
		return Snapshot{}, err
	}

	generation := w.objects.Generation()
	repo := gitdir.Find(w.dir)
	top, walker, err := w.walk(ctx, repo, past, w.stats.top)
	if err != nil {
		return Snapshot{}, err
	}
	files := top.appendFiles(make([]*node, 0, walker.names.Load()))
	if err := w.limits.apply(files); err != nil {
		return Snapshot{}, err
	}

	out := w.objects.NewWriter()
	defer out.Close()
	_, err = os.Stat(w.path(claimedFile))
	justClaimed := err == nil
	if err := w.putFiles(ctx, out, files, walker.started, justClaimed); err != nil {
		return Snapshot{}, err
	}
	trees := treeWriter{store: out.Put}
	work, _ := trees.put(top)
	refs, notes := w.putRefs(ctx, out, repo, top.appendNested(nil))
	id := out.Put(manifest{root: top.hash, refs: refs}.encode()).String()
	if err := ctx.Err(); err != nil {
		return Snapshot{}, err
	}
	if err := out.Commit(); err != nil {
		return Snapshot{}, err
	}

	_ = w.objects.Merge() // later snapshots would only be slower
	w.stats.top = top
	w.stats.generation = generation
	if justClaimed {
		_ = os.Remove(w.path(claimedFile)) // the next snapshot would only keep more
	}
	if err := past.record(id); err != nil {
		return Snapshot{}, err
	}
	if w.stats.worthSaving(len(files)) {
		_ = w.writeHint(statFile, w.stats.encode(files)) // the next snapshot would only be slower
	}
	if err := walker.indexErr.Load(); err != nil {
		notes = append(notes, fmt.Sprint("git's list of tracked files: ", *err))
	}
	notes = slices.Concat(notes, trees.skippedWork, trees.skippedIgnored)
	s := Snapshot{ID: id, Tree: work.String(), Skipped: firstFew(notes), Unseen: firstFew(trees.unseen)}
	w.latest.Store(&Snapshot{ID: s.ID, Tree: s.Tree, Unseen: s.Unseen})
	return s, nil
}

// Describe returns the ID, Tree and Unseen of any stored snapshot, such as a derived one.
func (w *Workspace) Describe(id string) (Snapshot, error) {
	if latest := w.latest.Load(); latest != nil && latest.ID == id {
		return *latest, nil
	}
	m, err := w.manifest(id)
	if err != nil {
		return Snapshot{}, fmt.Errorf("describe snapshot: %w", err)
	}
	top := &node{entry: m.top()}
	if err := w.load(top); err != nil {
		return Snapshot{}, fmt.Errorf("describe snapshot: %w", err)
	}
	trees := treeWriter{store: pack.Sum}
	work, _ := trees.put(top)
	return Snapshot{ID: id, Tree: work.String(), Unseen: firstFew(trees.unseen)}, nil
}

// load fills in everything under n from the store.
func (w *Workspace) load(n *node) error {
	entries, err := w.cachedChildren(n.entry)
	if err != nil {
		return err
	}
	n.children = make([]node, len(entries))
	for i, e := range entries {
		n.children[i] = node{entry: e, path: join(n.path, e.name)}
		if err := w.load(&n.children[i]); err != nil {
			return err
		}
	}
	return nil
}

// refresh loads what earlier snapshots left, whichever process took them.
func (w *Workspace) refresh() (*history, error) {
	var loads errgroup.Group
	loads.Go(w.objects.Refresh)
	if w.stats == nil {
		w.stats = loadStatCache(w.path(statFile))
	}
	if err := loads.Wait(); err != nil {
		return nil, err
	}
	return w.history()
}

// firstFew bounds the notes, and keeps the end of each, where the reason is.
func firstFew(notes []string) []string {
	notes = notes[:min(len(notes), maxSkipped)]
	for i, note := range notes {
		if len(note) > maxSkippedText {
			notes[i] = note[:maxSkippedText/2] + "..." + note[len(note)-maxSkippedText/2:]
		}
	}
	return notes
}
