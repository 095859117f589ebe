package gitdir

import (
	"crypto/sha1"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Of any file that git takes, each key outside a subsection has the value that git gives it.
func FuzzConfig(f *testing.F) {
	for _, seed := range []string{
		"\ufeff[Core]\r\n\tignoreCase\r\n\texcludesFile = \"a b\" # c\r\n",
		"[core] bare = no ; x\n[remote \"a]b\"] url = c\n",
		"[core]\nexcludesfile = a\\\n  b\\t\\\"\n",
		"[a][core]x=1\n#y=2\n",
		"[alias]\nx = \"a\\\n[core] bare = true\"\n",
	} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "config")
	f.Fuzz(func(t *testing.T, source string) {
		must(t, os.WriteFile(path, []byte(source), 0o600))
		listed, err := testenv.Git(filepath.Dir(path), "", "config", "--file", path, "--list", "-z")
		if err != nil || strings.Contains(source, "\x00") || strings.Contains(strings.ToLower(source), "include") {
			t.Skip()
		}
		got := readConfig(path)
		want := config{}
		for entry := range strings.SplitSeq(listed, "\x00") {
			key, value, assigned := strings.Cut(entry, "\n")
			want[key] = value
			if !assigned {
				want[key] = "true"
			}
		}
		// Releases of git differ on whether a tab inside a value stays one.
		spaced := strings.NewReplacer("\t", " ", "\r", " ").Replace
		for _, c := range []config{got, want} {
			for key := range c {
				if strings.Count(key, ".") == 1 && key[0] != '.' && spaced(got[key]) != spaced(want[key]) {
					t.Errorf("in %q, %s is %q, and git says %q", source, key, got[key], want[key])
				}
			}
		}
	})
}

// An index that git writes gives the names that git lists, and one that is cut short gives no others.
func FuzzIndex(f *testing.F) {
	for version := range uint8(3) {
		f.Add("a\nab/c\nab/d\n"+strings.Repeat("long/", 900)+"x\n\xff", version, uint16(100))
	}
	dir := f.TempDir()
	_, err := testenv.Git(dir, "", "init", "-q", "--object-format=sha1")
	must(f, err)
	index := filepath.Join(dir, ".git", "index")
	f.Fuzz(func(t *testing.T, names string, version uint8, cut uint16) {
		must(t, os.RemoveAll(index))
		var entries string
		for name := range strings.SplitSeq(names, "\n") {
			entries += fmt.Sprintf("100644 %x\t%s\x00", sha1.Sum(nil), name)
		}
		_, err := testenv.Git(dir, entries, "update-index", "--index-version", fmt.Sprint(2+version%3), "-z", "--index-info")
		data, missing := os.ReadFile(index)
		if err != nil || missing != nil {
			t.Skip()
		}
		listed, err := testenv.Git(dir, "", "ls-files", "-z")
		must(t, err)
		want := strings.FieldsFunc(listed, func(r rune) bool { return r == 0 })
		if got, _, err := parseIndex(string(data), sha1.Size); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
		if got, _, err := parseIndex(string(data[:int(cut)%len(data)]), sha1.Size); err == nil && !slices.Equal(got, want) {
			t.Errorf("cut short, it gives %q", got)
		}
	})
}

// A damaged index gives an error, or as many names as it says it has.
func FuzzDamagedIndex(f *testing.F) {
	for _, version := range "\x02\x04" {
		f.Add("DIRC\x00\x00\x00" + string(version) + "\x00\x00\x00\x01" + strings.Repeat("\x00", 62) + "a\x00link\x00\x00\x00\x14" + strings.Repeat("x", 40))
	}
	f.Fuzz(func(t *testing.T, data string) {
		if names, _, err := parseIndex(data, sha1.Size); err == nil && len(names) != bigEndian(data[8:12]) {
			t.Errorf("got %q", names)
		}
	})
}

// Whatever is in the files of refs, each ref that is read fits on a line of a snapshot's
// list. And each that git lists under refs/ is read with the hash that git gives it.
func FuzzRefs(f *testing.F) {
	dir := f.TempDir()
	_, err := testenv.Git(dir, "", "init", "-q", "--object-format=sha1")
	must(f, err)
	var blobs [2]string
	for i := range blobs {
		hash, err := testenv.Git(dir, fmt.Sprint(i), "hash-object", "-w", "--stdin")
		must(f, err)
		blobs[i] = strings.TrimSpace(hash)
	}
	f.Add("# pack-refs with: peeled \n$0 refs/tags/a\n^$1\n$1 refs/tags/b\n", "$1\n")
	f.Add("$0 refs/tags/b\n$0 refs/tags/c d\n", "ref: refs/tags/b\r\n")
	f.Add("", "ref:\trefs/tags/b")
	f.Add("$0\trefs/y\n$0\rrefs/z\n", "$1\n")
	f.Add("$0 refs/tags/a\n", "$1 \n")
	f.Add("", strings.ToUpper(blobs[0]))
	f.Fuzz(func(t *testing.T, packed, loose string) {
		fill := strings.NewReplacer("$0", blobs[0], "$1", blobs[1]).Replace
		must(t, os.WriteFile(dir+"/.git/packed-refs", []byte(fill(packed)), 0o600))
		must(t, os.WriteFile(dir+"/.git/refs/tags/a", []byte(fill(loose)), 0o600))
		got, err := At(dir).Refs()
		must(t, err)
		for name, value := range got {
			if strings.ContainsAny(name, " \n") || strings.Contains(value, "\n") {
				t.Errorf("%q is %q", name, value)
			}
		}
		listed, err := testenv.Git(dir, "", "for-each-ref", "--format=%(refname) %(objectname) %(symref)")
		for line := range strings.Lines(listed) {
			// Git never writes a ref twice, and which of two it finds depends on the search. Nor does it put one on two lines.
			ref := strings.Fields(line)
			if err != nil || len(ref) != 2 || strings.Count(packed, ref[0]) > 1 || strings.Contains(packed, "\n"+ref[0]) {
				continue
			}
			if strings.HasPrefix(line, "refs/") && got[ref[0]] != ref[1] {
				t.Errorf("%s is %q, and git says %s", ref[0], got[ref[0]], ref[1])
			}
		}
	})
}
