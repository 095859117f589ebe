package workspace

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace/pack"
)

// appendFiles appends the files and symlinks under n.
func (n *node) appendFiles(files []*node) []*node {
	for i := range n.children {
		if c := &n.children[i]; c.stored() {
			files = append(files, c)
		} else {
			files = c.appendFiles(files)
		}
	}
	return files
}

// putFiles gives every file its hash, and reads those that may have changed.
// Without storeBulk, a bulk file is kept only if the store has its content already.
func (w *Workspace) putFiles(ctx context.Context, out *pack.Writer, files []*node, started time.Time, storeBulk bool) error {
	hashOnly := func(n *node) bool { return n.bulk && !storeBulk }
	lostNothing := w.objects.Generation() == w.stats.generation
	var stale []*node
	for _, n := range files {
		if !n.stored() {
			continue
		}
		if n.vouched && (n.wasStored && lostNothing || hashOnly(n) || w.objects.Has(n.content)) {
			n.hash = n.content
		} else {
			stale = append(stale, n)
		}
	}
	root, err := w.openRoot()
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()

	var readers errgroup.Group
	var next atomic.Int64
	for range parallelism() {
		readers.Go(func() error {
			for i := next.Add(1); i <= int64(len(stale)) && ctx.Err() == nil; i = next.Add(1) {
				n := stale[i-1]
				n.put(root, out, hashOnly(n))
			}
			return ctx.Err()
		})
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	for _, n := range stale {
		w.stats.remember(n, started)
	}
	for _, n := range files {
		if n.kind == regular && hashOnly(n) && !w.objects.Has(n.hash) {
			n.skip("ignored and bulky, and changed since the run started or resumed")
		}
	}
	return nil
}

// put stores the content of the file or symlink n, or records why it cannot.
func (n *node) put(root *os.Root, out *pack.Writer, hashOnly bool) {
	if n.kind == symlink {
		target, err := root.Readlink(n.path)
		if err != nil {
			n.fail(err)
			return
		}
		n.hash = out.Put([]byte(target))
		n.size = int64(len(target))
		return
	}
	f, info, err := files.Open(root.OpenFile, n.path)
	if err != nil {
		n.fail(err)
		return
	}
	defer func() { _ = f.Close() }()
	// A file that has grown since the walk is read to its new end, within reason.
	switch {
	case info.Size() > max(2*n.size, 1<<20):
		n.skip("growing while it was read")
	case hashOnly:
		n.hash, n.size, err = pack.SumOf(io.LimitReader(f, info.Size()))
	default:
		n.hash, n.size, err = out.PutFile(f, info.Size())
	}
	if err != nil {
		n.fail(err)
	}
}

// treeWriter stores the folders of a snapshot, from the leaves up.
type treeWriter struct {
	store                       func(tree []byte) pack.Hash
	skippedWork, skippedIgnored []string
	unseen                      []string
	tree, workTree              []byte // used again for each folder
}

// put stores the folder n, and returns a hash of the work under it.
func (t *treeWriter) put(n *node) (work pack.Hash, holdsWork bool) {
	type subfolder struct {
		work      pack.Hash
		holdsWork bool
	}
	var subfolders []subfolder
	for i := range n.children {
		c := &n.children[i]
		if c.kind == folder {
			work, holdsWork := t.put(c)
			subfolders = append(subfolders, subfolder{work, holdsWork})
		}
		if c.kind != absent {
			t.note(c)
		}
	}

	t.tree = t.tree[:0]
	t.workTree = t.workTree[:0]
	for i := range n.children {
		c := &n.children[i]
		asWork := c.entry
		counts := c.isWork()
		switch c.kind {
		case absent:
			continue
		case folder:
			asWork.perm = 0
			asWork.hash = subfolders[0].work
			counts = subfolders[0].holdsWork
			subfolders = subfolders[1:]
		case unkept:
			asWork.hash = pack.Hash{} // it is made of times
		}
		t.tree = c.appendTo(t.tree)
		if counts {
			t.workTree = asWork.appendTo(t.workTree)
		}
	}
	n.hash = t.store(t.tree)
	if bytes.Equal(t.tree, t.workTree) {
		return n.hash, len(t.workTree) > 0
	}
	return pack.Sum(t.workTree), len(t.workTree) > 0
}

func (t *treeWriter) note(n *node) {
	if n.kind == unread && !n.ignored && len(t.unseen) < maxSkipped {
		t.unseen = append(t.unseen, quote(n.path))
	}
	list := &t.skippedWork
	if n.ignored {
		list = &t.skippedIgnored
	}
	if n.skipped != "" && len(*list) < maxSkipped {
		*list = append(*list, quote(n.path)+": "+n.skipped)
	}
}
