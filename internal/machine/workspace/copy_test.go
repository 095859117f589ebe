package workspace

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A copyFixture is a workspace and a copy of it.
type copyFixture struct {
	fixture
	copy *Copy
}

func newCopyFixture(t testing.TB, script string) *copyFixture {
	b := &copyFixture{fixture: newFixture(t, script)}
	b.copy = b.newCopy()
	return b
}

// newCopy returns the copy as another process would have it.
func (b *copyFixture) newCopy() *Copy { return b.Copy(filepath.Join(b.home, "copy"), CopyOptions{}) }

func (b *copyFixture) id() string {
	s, err := b.Snapshot(b.t.Context())
	must(b.t, err)
	return s.ID
}

// trial syncs a snapshot, and runs a script in the copy, which must print want.
func (b *copyFixture) trial(id, script, want string) {
	b.t.Helper()
	must(b.t, b.copy.Sync(b.t.Context(), id))
	b.run(script, want)
}

func (b *copyFixture) run(script, want string) {
	b.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = b.copy.Dir()
	out, err := cmd.CombinedOutput()
	if got := strings.Join(strings.Fields(string(out)), " "); err != nil || got != want {
		b.t.Fatalf("%s: %v\n got: %s\nwant: %s", script, err, got, want)
	}
}

func (b *copyFixture) wantTouched(want string) {
	b.t.Helper()
	changes, err := b.copy.Touched(b.t.Context())
	must(b.t, err)
	var got []string
	for _, c := range changes {
		got = append(got, fmt.Sprint(c.Kind, " ", c.Path, map[bool]string{true: " (ignored)"}[c.Ignored]))
	}
	if strings.Join(got, ", ") != want {
		b.t.Fatalf("touched:\n got: %s\nwant: %s", strings.Join(got, ", "), want)
	}
}

func TestTouchedSeesWhatLayThenUndoes(t *testing.T) {
	b := newCopyFixture(t, "printf '*.log\nbuild/\n' >.gitignore; mkdir -p d/e ../outside; echo a >a; echo f >d/e/f; ln -s a link; echo safe >../outside/f")
	id := b.id()
	outside := filepath.Join(b.dir, "../outside")
	for script, want := range map[string]string{
		"cat a >/dev/null": "",
		"cp -p a ../saved; echo b >a; cp -p ../saved a":                                                  "modified a",
		"mv d away; mkdir d; rmdir d; mv away d":                                                         "modified d/e/f",
		"touch d/temp temp; rm d/temp temp":                                                              "",
		"chmod +x a; ln -sf d link":                                                                      "modified a, modified link",
		"rm a; mkdir a; touch a/b; rm -r d; touch d":                                                     "deleted a, added a/b, added d, deleted d/e/f",
		"rm -r d/e; ln -s " + outside + " d/e":                                                           "added d/e, deleted d/e/f",
		"rm a; mkfifo a; touch 'odd\nname' x.log":                                                        "modified a, added odd\nname, added x.log (ignored)",
		"mkdir -p dist/x; touch dist/x/y; chmod -R -w .":                                                 "modified .gitignore, modified a, modified d/e/f, added dist/x/y",
		"mkdir d/__pycache__ .pytest_cache; touch d/__pycache__/f.pyc d/f.pyc .pytest_cache/v .coverage": "",
	} {
		for _, sync := range []func(context.Context, string) error{b.copy.Sync, b.copy.SyncAfterTouched} {
			b.trial(id, script, "")
			b.wantTouched(want)
			must(t, sync(t.Context(), id))
			b.run("find . | LC_ALL=C sort; cat link d/e/f; test ! -x a; cat "+outside+"/f", ". ./.gitignore ./a ./d ./d/e ./d/e/f ./link a f safe")
			b.wantTouched("")
		}
	}
}

func TestSyncAfterTouchedFollowsTheSnapshotAndKeepsWatching(t *testing.T) {
	b := newCopyFixture(t, "mkdir -p d/e kept; echo 1 >d/e/f; echo 1 >d/g; echo 1 >kept/h; echo 1 >kept/i")
	b.trial(b.id(), "echo x >d/g", "")
	b.wantTouched("modified d/g")
	b.sh("echo 2 >d/e/f")
	id := b.id()
	must(t, b.copy.SyncAfterTouched(t.Context(), id))
	b.run("cat d/e/f d/g kept/h; echo x >kept/h", "2 1 1")
	b.wantTouched("modified kept/h")

	// A plain Sync takes nothing on trust.
	b.run("echo x >kept/i", "")
	b.trial(id, "cat kept/h kept/i", "1 1")
}

func TestLayWritesOnlyWhatDiffersWhoeverLaidLast(t *testing.T) {
	b := newCopyFixture(t, "echo same >same; echo 1 >file; echo .env >.gitignore; touch .env")
	one := b.id()
	b.sh("echo 2 >file")
	two := b.id()
	b.trial(one, "cat file; test .env -ot same", "1")
	same := filepath.Join(b.copy.Dir(), "same")
	stamp := stampOf(same)

	parent := b.copy
	b.copy = b.newCopy()
	b.trial(two, "cat file; test file -nt same", "2")
	b.copy = parent
	b.trial(one, "cat file", "1")
	if stampOf(same) != stamp {
		t.Fatal("a file that did not differ was written")
	}
}

func TestLayIsRightAfterACrash(t *testing.T) {
	b := newCopyFixture(t, "echo 1 >file")
	one := b.id()
	b.sh("echo 2 >file")
	two := b.id()
	b.trial(one, "echo x >file", "")

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if b.copy.Sync(cancelled, two) == nil {
		t.Fatal("a cancelled Sync succeeded")
	}
	if _, err := b.copy.Touched(t.Context()); err == nil {
		t.Fatal("Touched answered for a copy that was half laid")
	}
	b.trial(one, "cat file", "1")

	must(t, os.Truncate(b.copy.indexFile(), 200))
	b.copy = b.newCopy()
	b.trial(two, "cat file", "2")
}

func TestBuildOutputFollowsTheSnapshotUntilATrialBuildsIt(t *testing.T) {
	b := newCopyFixture(t, "printf 'dist/\nbuild/\n' >.gitignore; mkdir dist; echo 1 >dist/a; echo 1 >dist/b; touch source extra dist/x.tsbuildinfo")
	one := b.id()
	b.sh("echo 2 >dist/a; echo 2 >dist/b")
	two := b.id()
	b.sh("rm extra")
	fewer := b.id()

	b.trial(one, "ls dist; cat dist/a; test dist/a -ot source; echo built >dist/b; echo built >dist/c; mkdir -p build/__pycache__; touch build/o", "a b 1")
	b.wantTouched("")
	b.trial(two, "cat dist/*; ls build", "2 built built o")
	b.trial(two, "cat dist/*; ls build", "2 built built o")
	b.trial(fewer, "cat dist/*; ls", "2 2 dist source")
}

func TestASyncWithoutOutputNeitherFindsNorLeavesAny(t *testing.T) {
	b := newCopyFixture(t, "printf 'dist/\nbuild/\n' >.gitignore; mkdir dist; echo mine >dist/a; touch source")
	id := b.id()
	b.trial(id, "mkdir build; touch build/o dist/b", "")
	must(t, b.copy.SyncWithoutOutput(t.Context(), id))
	b.run("ls; mkdir dist; echo built >dist/a", "source")
	b.copy = b.newCopy()
	b.trial(id, "cat dist/*", "mine")
}

func TestNoBytecodeIsBroughtAndWhatATrialInstallsStays(t *testing.T) {
	b := newCopyFixture(t, "git init -q; mkdir __pycache__; touch a.py a.pyc __pycache__/a.pyc; git add -f __pycache__")
	id := b.id()
	b.trial(id, "ls; mkdir node_modules env; touch node_modules/a env/pyvenv.cfg", "a.py")
	b.wantTouched("")
	b.trial(id, "ls node_modules env", "env: pyvenv.cfg node_modules: a")
}

func TestWhatIsTooLargeToCopyIsLent(t *testing.T) {
	b := newCopyFixture(t, "printf 'data/\n*.bin\n' >.gitignore; mkdir data; truncate -s 2G model.bin data/set; cd data; seq 600 | xargs touch")
	b.trial(b.id(), "test -L model.bin; test -L data/set; test -f model.bin; ls data | wc -l", "601")
	if passthroughs := b.copy.Passthroughs(); len(passthroughs) != 2 || passthroughs[0].Writable || passthroughs[1].Writable {
		t.Fatalf("got loans %+v", passthroughs)
	}
}

func TestFilesThatWereMovedAsideAreNotBrought(t *testing.T) {
	b := newCopyFixture(t, "mkdir .lapwing-aside; touch .lapwing-aside/only-copy")
	b.copy = b.Copy(filepath.Join(b.home, "mounted"), CopyOptions{Mounted: true})
	b.trial(b.id(), "ls -A", "")
	equal(t, len(b.copy.Passthroughs()), 0)
}

func TestDataSetIsLentWhole(t *testing.T) {
	b := newCopyFixture(t, "echo data/ >.gitignore; mkdir -p data ../tree; cd data; seq 200 | xargs truncate -s 6M")
	b.limits.ignoredSize, b.limits.bulkSize = 0, 0
	b.trial(b.id(), "find data -type l | wc -l", "200")
	equal(t, len(b.copy.Passthroughs()), 1)

	_, linked, err := b.CopyIgnored(t.Context(), filepath.Join(b.dir, "../tree"))
	must(t, err)
	equal(t, strings.Join(linked, " "), "data")
	equal(t, b.sh("find ../tree/data -type l | wc -l"), "200")
}

func TestMoveTakesOnlyWholePaths(t *testing.T) {
	m := Move{From: "/app", To: "/copy/app", Stays: func(path string) bool { return path == "/app/stays" }}
	for _, text := range []string{"@", "@/a:@/b", "PATH=@/bin", `cd "@" && cat '@/x y'`, "cc -I@/include", "file://@/x", "#!@/bin/python", "${X:-@}", "[@]"} {
		if got, want := m.Apply(strings.ReplaceAll(text, "@", m.From)), strings.ReplaceAll(text, "@", m.To); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for _, text := range []string{"/apple", "/app.old", "/usr/app", "./app", "$HOME/app", "${HOME}/app", `"$HOME"/app`, "$(pwd)/app", "*/app", "http://host/app", "/copy/app", "/app/stays"} {
		if got := m.Apply(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}
