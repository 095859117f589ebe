package machine

import (
	"os"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/machine/workspace"
)

// addWorktree makes the run's worktree, which must want for nothing but what is given as the start of a warning.
func (r *rig) addWorktree(warned ...string) string {
	r.Helper()
	tree := r.h.Worktree("run")
	r.user("git worktree add -q -b work " + tree)
	warnings, err := r.h.PrepareWorktree(r.Context(), "run", r.checkout)
	r.must(err)
	said, _, _ := strings.Cut(strings.Join(warnings, "\n"), ", which")
	r.equal(said, strings.Join(warned, ""))
	r.equal(r.user("git -C "+tree+" status --porcelain"), "")
	return tree
}

func TestAWorktreeHasTheCheckoutsIgnoredFilesAndHooks(t *testing.T) {
	inEachSandbox(t, func(r *rig) {
		r.write(".gitignore", ".env\n*.db\ndata/\n")
		r.write("web/index.js", "")
		r.write(".husky/pre-commit", "echo hook ran")
		r.user("git add .; git commit -qm first")
		r.write(".husky/_/.gitignore", "*")
		r.write(".husky/_/pre-commit", "#!/bin/sh\nsh .husky/pre-commit")
		r.write("web/node_modules/a/v", "dependency\n")
		r.user(`chmod +x .husky/_/pre-commit; git config core.hooksPath .husky/_
			echo A=1 >.env; head -c 2000000 /dev/zero >dev.db; touch draft notes; echo notes >>.gitignore
			mkdir data; cd data; seq 600 | xargs touch`)

		tree := r.addWorktree("The worktree lacks notes")
		r.start(tree)
		out, _ := r.run(r.h.Sandbox, Role{Name: "agent"}, "cat .env web/node_modules/a/v; ls; git commit -q --allow-empty -m second")
		r.equal(out, "A=1\ndependency\ndata\ndev.db\nweb\nhook ran")
		r.equal(r.skippedChanged(tree), "as it came")

		out, _ = r.run(r.h.Sandbox, Role{Name: "agent"}, "for f in .env dev.db data/1 web/node_modules/a/v; do echo spoilt >$f; done")
		r.equal(out, "")
		r.equal(r.skippedChanged(tree), "changed")
		r.equal(r.user("cat .env data/1 web/node_modules/a/v; wc -c <dev.db; git worktree remove "+tree), "A=1\ndependency\n2000000")
	})
}

// skippedChanged asks what prune asks.
func (r *rig) skippedChanged(tree string) string {
	r.Helper()
	record, err := os.Stat(r.h.CheckoutFile("run"))
	r.must(err)
	ws, err := workspace.Open(r.h.Home, tree)
	r.must(err)
	changed, err := ws.SkippedChangedSince(r.Context(), record.ModTime())
	r.must(err)
	if changed {
		return "changed"
	}
	return "as it came"
}

// addNestedSubmodules commits lib and lib/deep, and removes the repositories that they came from.
func (r *rig) addNestedSubmodules() {
	r.user(`git init -q ../deep; cd ../deep; echo deep >d; git add .; git commit -qm deep
		git init -q ../lib; cd ../lib; echo .env >.gitignore; git submodule -q add ../deep deep; git add .; git commit -qm lib
		cd ../project; git submodule -q add ../lib lib; git submodule -q update --init --recursive; git commit -qm first
		echo setting >lib/.env; rm -rf ../lib ../deep`)
}

func TestAWorktreeHasTheCheckoutsSubmodules(t *testing.T) {
	inEachSandbox(t, func(r *rig) {
		r.addNestedSubmodules()
		config := r.user("cat .git/config")
		tree := r.addWorktree()
		r.start(tree)
		const script = "cat lib/deep/d lib/.env; git submodule -q foreach --recursive git log --format=%s"
		out, _ := r.run(r.h.Sandbox, Role{Name: "agent"}, script)
		r.equal(out, "deep\nsetting\nlib\ndeep")
		r.trial(r.snapshot(), "git submodule -q update --init --recursive; "+script, "deep\nsetting\nlib\ndeep")

		if _, ok := r.run(r.h.Sandbox, Role{Name: "agent"}, "git -C lib config core.pager planted"); ok && r.sandbox == "bubblewrap" {
			r.Fatal("the agent changed the config of the worktree's submodule")
		}
		r.equal(r.user("git worktree remove --force "+tree+"; git status --porcelain; cat .git/config"), config)
	})
}

func TestASubmoduleWhoseCommitIsMissingIsAWarning(t *testing.T) {
	r := newRig(t, "off")
	r.addNestedSubmodules()
	tree := r.h.Worktree("run")
	r.user("git update-index --cacheinfo 160000," + strings.Repeat("1", 40) + ",lib; git commit -qm second; git worktree add -q -b work " + tree)
	warnings, err := r.h.PrepareWorktree(t.Context(), "run", r.checkout)
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "submodule lib") {
		t.Fatalf("got %q, %v", warnings, err)
	}
	r.equal(r.user("git -C "+tree+" status --porcelain"), "")
}

func TestAHiddenCheckInTheCheckoutStaysThere(t *testing.T) {
	inEachSandbox(t, func(r *rig) {
		r.user("echo hidden >.gitignore; git add .; git commit -qm first; mkdir hidden; echo echo real >hidden/check")
		r.start(r.addWorktree())
		first := r.snapshot()
		role := Role{Name: "agent", Hidden: []string{r.checkout + "/hidden"}}
		out, _ := r.run(r.h.Sandbox, role, "ls; mkdir hidden; echo echo planted >hidden/check")
		r.equal(out, "")
		r.must(r.copy.Lay(r.Context(), r.snapshot()))
		out, _ = r.run(r.copy.Sandbox, Role{Name: "hidden", Readable: role.Hidden}, "sh "+r.checkout+"/hidden/check")
		r.equal(out, "real")

		r.must(r.copy.Lay(r.Context(), first))
		out, _ = r.run(r.copy.Sandbox, role, "ls")
		r.equal(out, "")
	})
}

func TestACheckThatNamesTheCheckoutTestsTheWorktree(t *testing.T) {
	inEachSandbox(t, func(r *rig) {
		r.write("inner.sh", "cat "+r.checkout+"/a")
		r.user("echo old | tee a >gone; git add .; git commit -qm first; echo echo mine >untracked.sh")
		r.env = append(r.env, "PROJECT="+r.checkout)
		r.start(r.addWorktree())
		r.run(r.h.Sandbox, Role{Name: "agent"}, "echo new >a; rm gone; echo echo planted >untracked.sh")

		script := strings.ReplaceAll("cat @/a $PROJECT/a; test ! -e @/gone; sh @/untracked.sh; cd @; cat a; git log --format=%s", "@", r.checkout)
		r.trial(r.snapshot(), script, "new\nnew\nmine\nnew\nfirst")
		if r.sandbox == "off" {
			return
		}
		out, ok := r.run(r.copy.Sandbox, Role{Name: "gate"}, "sh inner.sh")
		if blame := r.copy.Blame(out); ok || len(blame) != 1 || !strings.Contains(blame[0], "in a worktree") {
			r.Errorf("passed: %t, printed %q, blamed %q", ok, out, blame)
		}
	})
}

func TestACheckoutWithManyUntrackedFilesIsHiddenToo(t *testing.T) {
	r := newRig(t, "bubblewrap")
	r.write("inner.sh", "cat "+r.checkout+"/a")
	r.user("echo old >a; git add .; git commit -qm first; seq 100 310 | xargs touch")
	r.start(r.addWorktree())
	r.must(r.copy.Lay(r.Context(), r.snapshot()))
	if out, ok := r.run(r.copy.Sandbox, Role{Name: "gate"}, "sh inner.sh"); ok {
		r.Errorf("the check read %q", out)
	}
	out, _ := r.run(r.copy.Sandbox, Role{Name: "gate"}, "cat "+r.checkout+"/100 "+r.checkout+"/310")
	if blame := r.copy.Blame(out); len(blame) != 1 || !strings.Contains(blame[0], "readable: "+r.checkout+"/310") {
		r.Errorf("printed %q, blamed %q", out, blame)
	}

	r.h.Reach.Readable = []string{r.checkout + "/310"}
	if out, ok := r.run(r.copy.Sandbox, Role{Name: "gate"}, "cat "+r.checkout+"/310"); !ok {
		r.Errorf("with the remedy, it printed %q", out)
	}
}
