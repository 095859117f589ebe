package workspace

import (
	"slices"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/machine/workspace/pack"
)

// Any object may be named as a snapshot or a folder. It is refused, or read as something that encodes to the same.
func FuzzStoredObject(f *testing.F) {
	f.Add(manifest{pack.Sum(nil), pack.Sum([]byte("refs"))}.encode())
	f.Add(entry{name: "b", kind: folder}.appendTo(entry{name: "a", kind: regular, ignored: true, perm: 0o644, size: 7}.appendTo(nil)))
	f.Fuzz(func(t *testing.T, data []byte) {
		w := &Workspace{objects: pack.NewStore(t.TempDir())}
		put := func(data []byte) pack.Hash {
			writer := w.objects.NewWriter()
			defer writer.Close()
			h := writer.Put(data)
			if err := writer.Commit(); err != nil {
				t.Fatal(err)
			}
			return h
		}
		h := put(data)
		if m, err := w.manifest(h.String()); err == nil && !slices.Equal(m.encode(), data) {
			t.Errorf("%q was taken for the snapshot %q", data, m.encode())
		}
		entries, err := w.children(entry{kind: folder, hash: h})
		if err != nil {
			return
		}
		var tree []byte
		for _, e := range entries {
			tree = e.appendTo(tree)
		}
		if again, err := w.children(entry{kind: folder, hash: put(tree)}); err != nil || !slices.Equal(again, entries) || len(tree) != len(data) {
			t.Errorf("%+v came back as %+v, %v", entries, again, err)
		}
	})
}

// Each line of a hunk is the one that its number names, in the text before, the text after, or both.
func FuzzHunks(f *testing.F) {
	f.Add("--- a\n1\n2\n3\n4\n5\n6\n7\n\n", "@@ -1,1 +1,1 @@\r\n1\n2\n3\n4\n5\n6\n7\n\\")
	f.Fuzz(func(t *testing.T, before, after string) {
		all := hunks([]byte(before), []byte(after))
		if (len(all) == 0) != (before == after) {
			t.Errorf("got %+v", all)
		}
		was, now := strings.Split(before, "\n"), strings.Split(after, "\n")
		for _, h := range all {
			next := func(lines []string, number *int, want string) {
				if got := lines[*number-1]; got != want {
					t.Errorf("line %d is %q, and the hunk has %q", *number, got, want)
				}
				*number++
			}
			for _, line := range h.Lines {
				if line[0] == ' ' || line[0] == '-' {
					next(was, &h.Old, line[1:])
				}
				if line[0] == ' ' || line[0] == '+' {
					next(now, &h.New, line[1:])
				}
			}
		}
	})
}
