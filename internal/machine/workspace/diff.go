package workspace

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// maxDiffSize is the largest file whose lines Diff shows.
const maxDiffSize = 2 << 20

// Diff writes the work that changed between two snapshots as a patch for
// `git apply`. Ignored files are left out. Secret, binary and huge files are
// only named, in "#" lines before the patch, which git passes over.
//
// File content is written as it is: a terminal needs it made safe first.
func (w *Workspace) Diff(out io.Writer, from, to string) error {
	if err := w.diff(out, from, to); err != nil {
		return fmt.Errorf("diff snapshots: %w", err)
	}
	return nil
}

func (w *Workspace) diff(out io.Writer, from, to string) error {
	pairs, err := w.changedFiles(from, to)
	if err != nil {
		return err
	}
	var shown []pair
	for _, p := range pairs {
		c := p.change()
		if c.Ignored {
			continue
		}
		reason, err := w.whyNotShown(p, c)
		if err != nil {
			return err
		}
		if reason == "" {
			shown = append(shown, p)
		} else if _, err := fmt.Fprintf(out, "# %s: %s (%s, not shown)\n", c.Kind, quote(p.path), reason); err != nil {
			return err
		}
	}
	for _, p := range shown {
		if err := w.writePatch(out, p); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workspace) whyNotShown(p pair, c Change) (string, error) {
	switch {
	case c.Secret:
		return "secret", nil
	case c.Unkept:
		return "not kept", nil
	case max(p.from.size, p.to.size) > maxDiffSize:
		return "large", nil
	case p.from.hash == p.to.hash && gitMode(p.from) == gitMode(p.to):
		return fmt.Sprintf("mode %o to %o", p.from.perm, p.to.perm), nil
	}
	before, after, err := w.contents(p)
	if bytes.IndexByte(before, 0) >= 0 || bytes.IndexByte(after, 0) >= 0 {
		return "binary", err
	}
	return "", err
}

func (w *Workspace) contents(p pair) (before, after []byte, err error) {
	if p.from.stored() {
		before, err = w.objects.Read(p.from.hash)
	}
	if p.to.stored() && err == nil {
		after, err = w.objects.Read(p.to.hash)
	}
	return before, after, err
}

func (w *Workspace) writePatch(out io.Writer, p pair) error {
	if p.changesType() {
		// Git spells a change of type as a deletion and an addition.
		if err := w.writePatch(out, pair{path: p.path, from: p.from}); err != nil {
			return err
		}
		p.from = entry{}
	}
	before, after, err := w.contents(p)
	if err != nil {
		return err
	}
	a, b := quote("a/"+p.path), quote("b/"+p.path)
	patch := fmt.Appendf(nil, "diff --git %s %s\n", a, b)
	switch was, now := gitMode(p.from), gitMode(p.to); {
	case p.from.kind == absent:
		a = "/dev/null"
		patch = fmt.Appendf(patch, "new file mode %s\n", now)
	case p.to.kind == absent:
		b = "/dev/null"
		patch = fmt.Appendf(patch, "deleted file mode %s\n", was)
	case was != now:
		patch = fmt.Appendf(patch, "old mode %s\nnew mode %s\n", was, now)
	}
	// This algorithm takes O(n log n) time on any input. Its first line is a
	// header of its own.
	_, hunks, _ := bytes.Cut(diff.Diff(label(a), before, label(b), after), []byte("\n"))
	_, err = out.Write(append(patch, hunks...))
	return err
}

func (p pair) changesType() bool { return p.from.stored() && p.to.stored() && p.from.kind != p.to.kind }

// The modes that git knows for a file.
const (
	modePlain      = "100644"
	modeExecutable = "100755"
	modeSymlink    = "120000"
)

func gitMode(e entry) string {
	switch {
	case e.kind == symlink:
		return modeSymlink
	case e.perm&0o100 != 0:
		return modeExecutable
	}
	return modePlain
}

// label marks the end of a name that has spaces, as patch programs expect.
func label(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

// quote spells a path as git does, so that it is one line of printable ASCII.
func quote(path string) string {
	var quoted []byte
	for _, c := range []byte(path) {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ' || c > '~':
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	if len(quoted) == len(path) {
		return path
	}
	return `"` + string(quoted) + `"`
}
