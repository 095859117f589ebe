package ignore

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var names = []string{"a", "b", "ab", "a.b", "A", "1", "é", "a b", "a ", "#a", "!a", "[a]", "]", "-", "*", "{a,b}", `\`}

var globs = []string{
	"*", "*", "**", "***", "?", "??", "a*", "*b", "*.b", "a*b", "*a*", "[ab]", "[!a]", "[^a]", "[a-b]*", "[b-a]", "[]]", "[a-]",
	"[", "[a", `[\]]`, "[[:digit:]]", "[[:upper:][:punct:]]", "[[:bogus:]]", "[[:a]", `\*`, `\#a`, `\!a`, `a\ `, `\\`, `\[a]`, "a  ",
}

// TestAgreesWithGit gives each of many folders a random ignore file, and asks
// git about paths under each.
func TestAgreesWithGit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	segment := func() string { return pick(pick(names...), pick(globs...), pick("a", "b", "**")) }
	dir := t.TempDir()
	texts := map[string]string{}
	var paths []string
	for i := range 500 {
		base := string(rune('a'+i/25)) + string(rune('a'+i%25)) + "/"
		for range 1 + random.IntN(3) {
			texts[base] += pick("", "", "", "!") + pick("", "", "/") + segment() +
				pick("", "", "/"+segment(), "/"+segment()+"/"+segment()) + pick("", "", "/") + pick("\n", "\r\n")
		}
		if err := os.Mkdir(filepath.Join(dir, base), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, base, ".gitignore"), []byte(texts[base]), 0o644); err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			paths = append(paths, base+name, base+"a/"+name, base+name+"/b", base+pick("a/", "b/")+pick(names...)+"/"+name)
		}
	}

	git := exec.Command("sh", "-c", "git init -q && git -c core.ignoreCase=false check-ignore -z --stdin --no-index")
	git.Dir = dir
	git.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	git.Stdin = strings.NewReader(strings.Join(paths, "\x00"))
	out, err := git.Output()
	if err != nil {
		t.Fatal(err)
	}
	ignored := strings.Split(string(out), "\x00")
	slices.Sort(ignored)

	for _, path := range paths {
		base := path[:3]
		rules := New(false).With(base, texts[base])
		got := rules.Match(path, false)
		for i := len(base); i < len(path); i++ {
			got = got || path[i] == '/' && rules.Match(path[:i], true)
		}
		if _, want := slices.BinarySearch(ignored, path); got != want {
			t.Errorf("%q on %q: got %v, want %v", texts[base], path, got, want)
		}
	}
}

func TestManyWildcardsFinish(t *testing.T) {
	rules := New(false).With("", strings.Repeat("*a", 100)+"b*\n"+strings.Repeat("**/a/", 50)+"b*")
	if rules.Match(strings.Repeat("a/", 100)+strings.Repeat("a", 250), false) {
		t.Error("matched a path with no b")
	}
}

func TestAnEscapedPathMatchesOnlyItself(t *testing.T) {
	for path, other := range map[string]string{"a*": "ab", "a?": "ab", "[ab]": "a", `a\b`: "ab", "a ": "a", "!a/#b": "a/b"} {
		rules := New(false).With("", "/"+Escape(path))
		if !rules.Match(path, false) || rules.Match(other, false) {
			t.Errorf("%q is escaped as %q", path, Escape(path))
		}
	}
}
