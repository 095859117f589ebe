package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/files"
)

func TestTreeFollowsWorkAlone(t *testing.T) {
	b := newFixture(t, "echo '*.log' >.gitignore; echo 1 >a; "+commitAll)
	first := b.snap()
	b.sh(`touch a x.log x.pyc; mkfifo pipe; git commit -q --allow-empty -m second
		mkdir -p empty p/__pycache__ node_modules/m env target
		touch p/__pycache__/x node_modules/m/x env/pyvenv.cfg env/x target/CACHEDIR.TAG`)
	second := b.snap()
	equal(t, second.Tree, first.Tree)
	equal(t, b.changed(first, second), "added (x.log), added (x.pyc)")
	equal(t, len(second.Skipped), 0)

	seen := map[string]bool{first.Tree: true}
	for _, edit := range []string{"echo 2 >a", "chmod +x a", "mv a b", "rm b; ln -s 2 b", "touch empty/c"} {
		b.sh(edit)
		tree := b.snap().Tree
		equal(t, seen[tree], false)
		seen[tree] = true
	}
}

func TestEditThatKeepsSizeAndTimeIsCaught(t *testing.T) {
	b := newFixture(t, "echo one >a; touch -t 200101010000 a")
	var first Snapshot
	for first = b.snap(); !b.stats.top.child("a", 0).vouched; { // until the file is old enough to be cached
		first = b.snap()
	}
	equal(t, loadStatCache(b.path(statFile)).top.child("a", 0).vouched, true)

	b.sh("echo two >a; touch -t 200101010000 a")
	equal(t, b.changed(first, b.at(".").snap()), "modified a")
	equal(t, b.changed(first, b.snap()), "modified a")

	must(t, os.WriteFile(b.path(statFile), []byte("not a cache"), 0o600))
	equal(t, b.changed(first, b.at(".").snap()), "modified a")
}

func TestNamesThatComeAndGoInACachedFolderAreCaught(t *testing.T) {
	for script, want := range map[string]string{
		"touch d/e/new":                       "added d/e/new",
		"rm d/e/a":                            "deleted d/e/a",
		"mv d/e/a d/e/c":                      "deleted d/e/a, added d/e/c",
		"echo two >d/e/b":                     "modified d/e/b",
		"mv d/e d/f; mkdir d/e; mv d/f/a d/e": "deleted d/e/b, added d/f/b",
	} {
		b := newFixture(t, "mkdir -p d/e; echo one >d/e/a; echo one >d/e/b; touch -t 200101010000 d/e d")
		for !settledBy(stampOf(b.dir+"/d"), time.Now()) {
			time.Sleep(10 * time.Millisecond)
		}
		first := b.snap()
		equal(t, b.at(".").snap().ID, first.ID)
		b.sh(script + "; touch -t 200101010000 d/e d")
		equal(t, b.changed(first, b.snap()), want)
	}
}

func TestCachedFileIsStoredAgainOnceItsPackIsLost(t *testing.T) {
	b := newFixture(t, "echo one >a")
	for b.snap(); !b.stats.top.child("a", 0).wasStored; {
		b.snap()
	}
	must(t, os.RemoveAll(b.path("packs")))
	must(t, os.Mkdir(b.path("packs"), 0o700))
	content, err := b.ReadFile(b.snap().ID, "a")
	must(t, err)
	equal(t, string(content), "one\n")
}

func TestFileChangedWithinATickIsNotCached(t *testing.T) {
	fine, coarse := time.Unix(1000, 1), time.Unix(1000, 0)
	equal(t, settledBy(files.Stamp{Changed: fine.UnixNano()}, fine.Add(10*time.Millisecond)), false)
	equal(t, settledBy(files.Stamp{Changed: fine.UnixNano()}, fine.Add(time.Second)), true)
	equal(t, settledBy(files.Stamp{Changed: coarse.UnixNano()}, coarse.Add(2*time.Second)), false)
}

func TestWorkStaysWorkForTheRun(t *testing.T) {
	b := newFixture(t, "mkdir t; echo 1 >t/a; echo 1 >t/b")
	claim := func(run string) {
		release, err := b.Claim(run)
		must(t, err)
		release()
	}
	claim("r1")
	first := b.snap()
	b.sh("rm t/b; echo 1 >later")
	b.snap()
	b.sh("echo '*' >.gitignore; echo 2 >t/a; echo 2 >t/b; touch t/CACHEDIR.TAG")
	const remembered = "(.gitignore) later (t/CACHEDIR.TAG) t/a t/b"
	equal(t, b.listed(b.at(".").snap()), remembered)

	claim("r2")
	afresh := b.snap()
	equal(t, b.listed(afresh), "(.gitignore) (later)")
	equal(t, b.changed(first, afresh), "added (.gitignore), added (later), modified t/a, modified t/b")

	claim("r1")
	equal(t, b.listed(b.snap()), remembered)
}

func TestNewIgnoredFolderOfManyFilesCountsAsChanged(t *testing.T) {
	b := newFixture(t, "echo results >.gitignore; mkdir results; touch results/1 results/2 results/3")
	b.limits.outputFolders.each = 2
	for since, want := range map[time.Time]bool{{}: true, time.Now().Add(time.Hour): false} {
		changed, err := b.SkippedChangedSince(t.Context(), since)
		must(t, err)
		equal(t, changed, want)
	}
}

func TestLimitsSkipAndSaySo(t *testing.T) {
	b := newFixture(t, `printf 'i*\n.env\n' >.gitignore; mkdir -p i-small i-bulky/d d/d/d
		seq 100 >huge; seq 20 >i-big; touch i-small/a i-bulky/d/1 i-bulky/d/2 d/d/d/f; seq 5 >.env; echo 1 >i1; echo 22 >i2`)
	b.limits.fileSize = 100
	b.limits.ignoredFileSize = 20
	b.limits.bulkSize = 2
	b.limits.ignoredFolders.each = 2
	b.limits.ignoredFiles = 3
	b.limits.depth = 2
	first := b.snap()
	equal(t, strings.Join(first.Skipped, "\n"), `d/d/d: over 2 folders deep
huge: over 100 bytes
i-big: ignored, and past 2 bytes of large ignored files
i-bulky: ignored folder with many files
i2: ignored, and past 2 bytes of large ignored files`)
	for path, want := range map[string]error{
		".env": nil, "i-small/a": nil, "huge": ErrUnkept, "i-bulky/d/1": ErrUnkept,
		"none": fs.ErrNotExist, "huge/x": fs.ErrNotExist, "d": fs.ErrNotExist,
	} {
		_, err := b.ReadFile(first.ID, path)
		equal(t, errors.Is(err, want), true)
	}

	b.sh("seq 101 >huge")
	equal(t, b.changed(first, b.snap()), "modified huge")
	b.sh("for i in $(seq 30); do cp huge $(printf %0250d $i); done")
	equal(t, len(b.snap().Skipped), maxSkipped)
}

func TestTooLargeIsRefusedBeforeAnythingIsStored(t *testing.T) {
	b := newFixture(t, "mkdir d; seq 10 >d/1; touch d/2 d/3")
	for _, shrink := range []func(){func() { b.limits.names = 3 }, func() { b.limits.workSize = 10 }} {
		b.limits = defaultLimits
		shrink()
		_, err := b.Snapshot(t.Context())
		equal(t, errors.Is(err, ErrTooLarge), true)
		packs, _ := os.ReadDir(b.path("packs"))
		equal(t, len(packs), 0)
	}
}

func TestUnreadablePathsAreReportedAndLeft(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read anything")
	}
	b := newFixture(t, "mkdir d; echo 1 >d/a; echo 1 >f")
	first := b.snap()
	b.sh("echo 2 >f; chmod 0 d f")
	second := b.snap()
	equal(t, strings.Join(second.Skipped, ", "), "d: permission denied, f: permission denied")
	equal(t, b.changed(first, second), "added d, modified d/a, modified f")
	equal(t, strings.Join(b.rewind(first).Kept, " "), "f")
	equal(t, b.sh("chmod 600 f; cat d/a f"), "1\n2")
}

func TestFilesMayVanishDuringTheWalk(t *testing.T) {
	b := newFixture(t, "echo 1 >stays")
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			default:
				_ = os.MkdirAll(filepath.Join(b.dir, "d/e"), 0o755)
				_ = os.WriteFile(filepath.Join(b.dir, "d/e/f"), nil, 0o644)
				_ = os.RemoveAll(filepath.Join(b.dir, "d"))
			}
		}
	}()
	defer func() { close(stop); <-stopped }()
	for range 50 {
		s := b.snap()
		equal(t, strings.TrimPrefix(b.listed(s), "d/e/f "), "stays")
		equal(t, strings.Join(s.Skipped, ""), "")
	}
}

func TestStateFolderInsideTheWorkspaceIsPrivateAndLeftOut(t *testing.T) {
	dir := newFixture(t, "echo 1 >a").dir
	b := openFixture(t, filepath.Join(dir, "state"), dir)
	first := b.snap()
	equal(t, b.snap().ID, first.ID)
	equal(t, b.listed(first), "a")
	equal(t, b.sh("find state -perm -g+r -o -perm -o+r"), "")
}

func TestIsSecret(t *testing.T) {
	for _, path := range strings.Fields(`.env a/.env.local .ENV prod.env tls/server.pem a.key id_rsa .netrc
		.npmrc .aws/credentials gcp-credentials.json config/secrets.yml .ssh/config .docker/config.json`) {
		if !IsSecret(path) {
			t.Errorf("%s is secret", path)
		}
	}
	for _, path := range strings.Fields(`.env.example .env.local.sample example.env id_rsa.pub env.go
		credentials.go credentials/load.py secrets.py key.go package.json`) {
		if IsSecret(path) {
			t.Errorf("%s is not secret", path)
		}
	}
}
