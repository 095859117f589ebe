package workspace

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (b fixture) patch(from, to Snapshot) string {
	var out strings.Builder
	must(b.t, b.Diff(&out, from.ID, to.ID))
	return out.String()
}

func TestGitAppliesTheDiff(t *testing.T) {
	b := newFixture(t, `echo 1 >gone; : >gone-empty; echo 1 >mode; echo 1 >to-link; ln -s x to-file; ln -s x link
		echo 1 >to-dir; mkdir was-dir; echo 1 >was-dir/f; echo 1 >'a space'; echo 1 >'q"uo\te é'; printf 'a\r\nb\r\n' >crlf`)
	random := rand.New(rand.NewPCG(1, 2))
	scribble := func() {
		pieces := []string{"a\n", "b\n", "\n", "-- x\n", "\xff\n", "c", "1\n2\n3\n4\n5\n6\n7\n"}
		for i := range 100 {
			text := ""
			for range random.IntN(12) {
				text += pieces[random.IntN(len(pieces))]
			}
			must(t, os.WriteFile(filepath.Join(b.dir, fmt.Sprint("text", i)), []byte(text), 0o644))
		}
	}
	scribble()
	from := b.snap()
	b.sh(`rm -r gone* to-* link was-dir; : >new-empty; chmod +x mode; ln -s x to-link; echo 2 >to-file; ln -s y link
		mkdir to-dir; echo 2 >to-dir/f; echo 2 >was-dir; echo 2 >'a space'; echo 2 >'q"uo\te é'; printf 'a\r\nc\r\n' >crlf
		echo 2 >"$(printf 'new\nline')"; : >'empty space'; echo KEY=1 >.env`)
	scribble()
	to := b.snap()
	must(t, os.WriteFile(filepath.Join(b.dir, "../patch"), []byte(b.patch(from, to)), 0o644))

	b.rewind(from)
	b.sh("git init -q; git apply ../patch")
	equal(t, b.changed(b.snap(), to), "added .env")
}

func TestDiffOnlyNamesSomeFilesAndOutlivesTheWorkspace(t *testing.T) {
	b := newFixture(t, "echo '*.log' >.gitignore; echo KEY=1 >.env; seq 3 >a; echo 1 >private")
	from := b.snap()
	b.sh(`echo KEY=2 >.env; seq 2 4 >a; echo 1 >x.log; printf 'a\0' >bin; seq 400000 >big; chmod 600 private`)
	to := b.snap()
	must(t, os.RemoveAll(b.dir))

	equal(t, b.at(".").patch(from, to), `# modified: .env (secret, not shown)
# added: big (large, not shown)
# added: bin (binary, not shown)
# modified: private (mode 644 to 600, not shown)
diff --git a/a b/a
--- a/a
+++ b/a
@@ -1,3 +1,3 @@
-1
 2
 3
+4
`)
}

func TestAFilesPatchHasItsHunksAndItsMode(t *testing.T) {
	b := newFixture(t, `echo 1 >gone; chmod +x gone; echo 1 >off; chmod +x off; echo 1 >on; printf x >to-link; seq 20 >two`)
	from := b.snap()
	b.sh(`rm gone to-link; chmod -x off; chmod +x on; ln -s x to-link; printf '\0' >bin; { echo '@@ -7,7 +7,7 @@'; seq 19; } >two`)
	files, err := b.FileDiffs(from.ID, b.snap().ID)
	must(t, err)
	var got []string
	for _, file := range files {
		patch, err := file.Patch()
		must(t, err)
		got = append(got, fmt.Sprintf("%s %v", file.Path, patch))
	}
	equal(t, strings.Join(got, "\n"), `bin {[] binary, not shown}
gone {[{1 0 [-1]}] }
off {[] executable bit removed}
on {[] executable}
to-link {[{1 0 [-x \ No newline at end of file]} {0 1 [+x \ No newline at end of file]}] symlink}
two {[{1 1 [+@@ -7,7 +7,7 @@  1  2  3]} {17 18 [ 17  18  19 -20]}] }`)
}
