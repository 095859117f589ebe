package ignore

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// Git 2.39 matches what precedes a pattern's first wildcard by itself, so that a**/b is read as a and then **/b.
// Its manual has such asterisks stand for one, and Rules follows that.
var globstarAfterPrefix = regexp.MustCompile(`(?m)^[^*?[\\\n]*[^/*?[\\\n]\*\*`)

// A path is ignored if, and only if, git says so.
func FuzzAgreesWithGit(f *testing.F) {
	f.Add("*.o\n!a/b.o\n", "a/b.o")
	f.Add("\ufeff/a/**/[[:digit:]-z]?\\ \r\n", "a/x/1b ")
	f.Add("**/a/\n[!a-c]*\n", "b/a/c")
	f.Add("a\\/b\n", "a/b")
	f.Add("a[/x]b\n", "axb")
	dir := f.TempDir()
	if _, err := testenv.Git(dir, "", "init", "-q"); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text, path string) {
		if !fs.ValidPath(path) || path == "." || strings.Contains(text+path, "\x00") || strings.Contains(path, ".git") || len(path) > 200 {
			t.Skip()
		}
		if globstarAfterPrefix.MatchString(strings.TrimPrefix(text, "\ufeff")) {
			t.Skip()
		}
		if err := os.WriteFile(filepath.Join(dir, ".gitignore"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		out, _ := testenv.Git(dir, "./"+path, "-c", "core.ignoreCase=false", "check-ignore", "-z", "--stdin", "--no-index")
		rules := New(false).With("", text)
		ignored := rules.Match(path, false)
		for i := range len(path) {
			ignored = ignored || path[i] == '/' && rules.Match(path[:i], true)
		}
		if ignored != (out != "") {
			t.Errorf("under %q, %q is ignored: %t, and git says otherwise", text, path, ignored)
		}
	})
}
