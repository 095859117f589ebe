package workspace

import (
	"regexp"
	"strings"
	"testing"
)

// claimAndSnap takes a snapshot as a run's first is taken.
func (b fixture) claimAndSnap() Snapshot {
	b.t.Helper()
	release, err := b.Claim("run")
	must(b.t, err)
	defer release()
	return b.snap()
}

var (
	quotedCommand = regexp.MustCompile("`([^`]*)`")
	shortHash     = regexp.MustCompile(`\b[0-9a-f]{12}\b`)
)

// damage returns what Damage says, less hashes and git's commands, and those commands as a script.
func (b fixture) damage(from Snapshot) (said, gitCommands string) {
	b.t.Helper()
	sentences, err := b.Damage(from.ID, from.ID, b.snap().ID)
	must(b.t, err)
	said = quotedCommand.ReplaceAllStringFunc(strings.Join(sentences, "\n"), func(command string) string {
		if !strings.HasPrefix(command, "`git") {
			return command
		}
		gitCommands += strings.Trim(command, "`") + "\n"
		return "GIT"
	})
	return shortHash.ReplaceAllString(said, "HASH"), gitCommands
}

func TestIgnoredFilesSurviveGitClean(t *testing.T) {
	b := newFixture(t, `printf '*.db\n*.log\ndata\nbuild\nenv\ntmp\n' >.gitignore; mkdir -p data build env tmp node_modules/m
		head -c 9000000 /dev/urandom >dev.db; (cd data; seq 600 | xargs touch); touch x.log build/x env/pyvenv.cfg tmp/x tmp/my.db; `+commitAll)
	const content = "cksum dev.db data/* tmp/my.db"
	want := b.sh(content)
	first := b.claimAndSnap()
	equal(t, b.snap().ID, first.ID)
	b.sh("git clean -qfdx")
	said, _ := b.damage(first)
	equal(t, said, "600 files in the ignored folder data were deleted or overwritten; `lapwing rewind ID HASH data` brings them back.\n"+
		"The ignored file dev.db was deleted; `lapwing rewind ID HASH dev.db` brings it back.\n"+
		"The ignored file tmp/my.db was deleted; `lapwing rewind ID HASH tmp/my.db` brings it back.")
	b.rewind(first)
	equal(t, b.sh(content), want)
	said, _ = b.damage(first)
	equal(t, said, "")

	freed, err := b.Sweep(t.Context(), false, func(func([]byte)) ([]string, error) { return nil, nil })
	must(t, err)
	equal(t, freed > 9000000, true)
}

func TestLargeIgnoredFileIsStoredOnlyAfterAClaim(t *testing.T) {
	b := newFixture(t, "echo '*.db' >.gitignore; seq 100 >dev.db")
	b.limits.ignoredFileSize = 10
	first := b.claimAndSnap()
	b.sh("seq 101 >dev.db")
	lap := b.snap()
	file, err := b.Stat(lap.ID, "dev.db")
	must(t, err)
	equal(t, file.Hash, "")

	// A rewind claims the workspace, so it keeps what it overwrites.
	current := b.claimAndSnap()
	_, err = b.Restore(t.Context(), current.ID, first.ID)
	must(t, err)
	equal(t, b.sh("tail -n1 dev.db; rm dev.db"), "100")
	said, _ := b.damage(lap)
	equal(t, said, "The ignored file dev.db was deleted; the latest content cannot be brought back, but `lapwing rewind ID HASH dev.db` gives what was kept at the run's start.")
}

func TestRemovingWhatAnEarlierLapMadeIsNoDamage(t *testing.T) {
	b := newFixture(t, "echo '*.db' >.gitignore; seq 100 >users.db")
	b.limits.ignoredFileSize = 10
	base := b.claimAndSnap()
	b.sh("seq 200 >large.db; echo 1 >small.db")
	lap := b.snap()
	b.sh("rm *.db")
	sentences, err := b.Damage(base.ID, lap.ID, b.snap().ID)
	must(t, err)
	equal(t, shortHash.ReplaceAllString(strings.Join(sentences, "\n"), "HASH"),
		"The ignored file users.db was deleted; `lapwing rewind ID HASH users.db` brings it back.")
}

func TestBuildingAnNpmPackageIsNoDamage(t *testing.T) {
	b := newFixture(t, "echo lib >.gitignore; mkdir -p lib js/lib; touch js/package.json lib/mine js/lib/index.js")
	first := b.snap()
	b.sh("echo 2 | tee lib/mine >js/lib/index.js")
	said, _ := b.damage(first)
	equal(t, said, "The ignored file lib/mine was overwritten; `lapwing rewind ID HASH lib/mine` brings it back.")
}

func TestDamageIsBoundedAndFrank(t *testing.T) {
	b := newFixture(t, `printf '*.db\ndata\n' >.gitignore; mkdir data; touch data/1 data/2 data/3 -- -a.db "$(printf 'a\n.db')" b.db c.db d.db; seq 100 >huge`)
	b.limits.ignoredFolders.each, b.limits.fileSize = 2, 100
	first := b.claimAndSnap()
	b.sh("rm -r data huge ./*.db")
	said, _ := b.damage(first)
	equal(t, said, "The ignored folder data was deleted; no snapshot holds the content, so it cannot be brought back.\n"+
		"The file huge was deleted; no snapshot holds the content, so it cannot be brought back.\n"+
		"The ignored file -a.db was deleted; `lapwing rewind ID HASH ./-a.db` brings it back.\n"+
		"The ignored file \"a\\012.db\" was deleted; `lapwing rewind ID HASH` brings it back.\n"+
		"The ignored file b.db was deleted; `lapwing rewind ID HASH b.db` brings it back.\n"+
		"Files were deleted or overwritten in 2 more places; `lapwing rewind ID HASH` brings back all that were kept, and undoes the work since.")
}

func TestDamageToRefsIsRepairedByItsCommands(t *testing.T) {
	b := newFixture(t, "echo 1 >a; "+commitAll+`git checkout -qb 'si$de'; git commit -q --allow-empty -m side; git tag -am v1 v1; git checkout -q main
		git commit -q --allow-empty -m second; for i in 2 3; do echo $i >a; git stash -q; done; git gc -q`)
	const refs = "git show-ref; git stash list --format=%H"
	before := b.snap()
	b.sh("git commit -q --allow-empty -m third; git commit -q --allow-empty -m fourth; git branch new; echo 4 >a; git stash -q")
	said, _ := b.damage(before)
	equal(t, said, "")

	b.sh("git stash drop -q")
	want := b.sh(refs)
	before = b.snap()
	b.sh("git branch -qD 'si$de'; git tag -d v1; git reset -q --hard HEAD~3; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now")
	said, commands := b.damage(before)
	equal(t, said, `The branch main was moved from HASH to HASH; GIT brings it back.
The branch si$de was deleted; GIT brings it back.
The tag v1 was deleted; GIT brings it back.
The stash entry HASH was dropped; GIT brings it back.
The stash entry HASH was dropped; GIT brings it back.`)
	b.sh(commands)
	equal(t, b.sh(refs), want)

	b.sh("git stash drop -q stash@{1}; git branch -qD new")
	want = b.sh(refs)
	before = b.snap()
	b.sh("rm -rf .git")
	said, commands = b.damage(before)
	equal(t, strings.HasPrefix(said, "The git repository was removed."), true)
	b.sh(commands)
	equal(t, b.sh(refs), want)
}

func TestRemovingANestedRepositoryIsDamage(t *testing.T) {
	b := newFixture(t, "printf 'build\\nnotes\\n' >.gitignore; for d in a/b notes stays build/dep; do git init -q $d; done")
	first := b.snap()
	b.sh("rm -rf a/b/.git notes build")
	said, _ := b.damage(first)
	equal(t, said, "The nested git repository in a/b, notes was removed or moved; no snapshot holds its history.")
	equal(t, b.snap().Tree, first.Tree)
	equal(t, len(b.rewind(first).Refs), 0)
}

func TestFastForwardThroughPackedCommitsIsNoDamage(t *testing.T) {
	b := newFixture(t, "echo 1 >a; "+commitAll)
	// Git stores commits with like messages as changes to each other, and names the base in one of two ways.
	for _, byOffset := range []string{"true", "false"} {
		before := b.snap()
		b.sh(`for i in 1 2 3 4; do git commit -q --allow-empty -m "$(seq 300) $i"; done
			git -c repack.useDeltaBaseOffset=` + byOffset + ` repack -qadf; git verify-pack -v .git/objects/pack/*.idx | grep -q 'commit .* 1 '`)
		said, _ := b.damage(before)
		equal(t, said, "")
	}
	before := b.snap()
	b.sh("git commit -q --amend --allow-empty -m other; git gc -q")
	said, _ := b.damage(before)
	equal(t, said, "The branch main was moved from HASH to HASH; GIT brings it back.")
}
