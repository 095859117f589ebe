package machine

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

func TestATrialRunsOnItsSnapshotAndLeavesTheCheckout(t *testing.T) {
	inEachSandbox(t, func(r *rig) {
		r.user("echo old >a; mkdir d; echo b >d/b; echo next door >../sibling")
		old := r.snapshot()
		r.user("echo new >a")
		r.snapshot()

		r.trial(old, `cat a ../sibling "$PWD/a" `+r.checkout+`/a; pwd`, "old\nnext door\nold\nold\n"+r.copy.Seen())
		r.equal(r.touched(), "")
		r.trial(old, "echo spoilt >a; rm -r d; touch c", "")
		r.equal(r.touched(), "modified a\nadded c\ndeleted d/b")
		r.trial(old, "cat a d/b; ls", "old\nb\na\nd")
		r.equal(r.user("cat a; ls"), "new\na\nd")

		r.h.Release(engine.Succeeded)
		r.equal(r.user("ls ../../home/state/scratch; cat ../sibling"), "next door")
	})
}

func TestLayTrustsTouchedOnlyIfNothingCanHaveWrittenSince(t *testing.T) {
	inEachSandbox(t, func(r *rig) {
		r.user("mkdir d; echo kept >d/a")
		id := r.snapshot()
		isUndone := func(write func()) {
			r.trial(id, "cat d/a", "kept")
			r.equal(r.touched(), "")
			write()
			r.trial(id, "cat d/a", "kept")
		}
		fromOutside := func() { r.write(r.copy.Dir()+"/d/a", "spoilt") }
		isUndone(fromOutside)

		r.copy.Private = true
		isUndone(func() { r.run(r.copy.Sandbox, Role{Name: "gate"}, "echo spoilt >d/a") })
		if r.sandbox != "bubblewrap" {
			isUndone(fromOutside)
		}
	})
}

func TestHiddenFilesAreOutOfReachInACopy(t *testing.T) {
	inEachSandbox(t, func(r *rig) {
		r.user("mkdir -p checks/open; echo secret >checks/a; echo shown >checks/open/b; echo secret >one")
		id := r.snapshot()
		r.must(r.copy.Lay(r.Context(), id))
		role := Role{Name: "gate", Hidden: []string{r.checkout + "/checks", "one"}, Readable: []string{"checks/open"}}
		out, _ := r.run(r.copy.Sandbox, role, "cat checks/a one checks/open/b 2>/dev/null")
		r.equal(out, "shown")
		r.equal(r.touched(), "")

		out, _ = r.run(r.copy.Sandbox, Role{Name: "hidden"}, "cat checks/a one")
		r.equal(out, "secret\nsecret")
		r.equal(r.user("cat checks/a one"), "secret\nsecret")
	})
}

func TestReachingForTheCheckoutIsRefusedAndBlamed(t *testing.T) {
	r := newRig(t, "landlock")
	r.write("check.sh", "cat "+r.checkout+"/check.sh")
	r.must(r.copy.Lay(t.Context(), r.snapshot()))
	out, ok := r.run(r.copy.Sandbox, Role{Name: "gate"}, "sh check.sh")
	if blame := r.copy.Blame(out); ok || len(blame) != 1 || !strings.Contains(blame[0], "absolute path") {
		t.Fatalf("passed: %t, printed %q, blamed %q", ok, out, blame)
	}
	if blame := r.copy.Blame("cat: " + r.copy.Dir() + "/x: Permission denied"); len(blame) > 0 {
		t.Fatalf("a file of the copy was blamed on the checkout: %q", blame)
	}
}

func TestRemovingMountedDependenciesIsBlamed(t *testing.T) {
	r := newRig(t, "bubblewrap")
	r.user("mkdir -p node_modules/a")
	r.must(r.copy.Lay(t.Context(), r.snapshot()))
	out, _ := r.run(r.copy.Sandbox, Role{Name: "gate"}, "rm -r node_modules")
	if blame := r.copy.Blame(out); len(blame) != 1 || !strings.Contains(blame[0], "`setup`") {
		t.Fatalf("printed %q, blamed %q", out, blame)
	}
}

func TestATrialLeavesTheUsersDependenciesAsTheyWere(t *testing.T) {
	test := func(r *rig) {
		r.user("mkdir -p node_modules/a node_modules/b .venv; touch .venv/pyvenv.cfg; echo mine | tee node_modules/a/v node_modules/b/v >.venv/v")
		const show = "cat node_modules/*/v .venv/v"
		id := r.snapshot()
		r.trial(id, "echo spoilt | tee node_modules/a/v >.venv/v; rm -r node_modules/b", "")
		r.equal(r.user(show), "mine\nmine\nmine")
		next, _ := r.run(r.copy.Sandbox, Role{Name: "other"}, show)
		r.equal(next, "spoilt\nspoilt")
		r.trial(id, show, "mine\nmine\nmine")
	}
	inEachSandbox(t, test)
	t.Run("no overlays", func(t *testing.T) {
		r := newRig(t, "bubblewrap")
		r.copy.openFiles(false)
		test(r)
	})
	t.Run("overlays that fail", func(t *testing.T) {
		r := newRig(t, "bubblewrap")
		r.user("mkdir -p node_modules/.mounted")
		// The kernel will not uncover what a mount hides, as an overlay on its parent would.
		err := unix.Mount("tmpfs", r.checkout+"/node_modules/.mounted", "tmpfs", 0, "")
		testenv.Need(t, err == nil, "to mount a file system")
		defer func() { r.must(unix.Unmount(r.checkout+"/node_modules/.mounted", unix.MNT_DETACH)) }()
		test(r)
		if len(r.copy.Overlays()) > 0 {
			t.Error("the overlays did not fail")
		}
	})
}

func TestADataSetThatIsLentIsReadOnlyUnlessTheUserSaysSo(t *testing.T) {
	r := newRig(t, "bubblewrap")
	r.user("echo data/ >.gitignore; mkdir data; cd data; seq 20001 | xargs touch")
	r.must(r.copy.Lay(t.Context(), r.snapshot()))
	out, _ := r.run(r.copy.Sandbox, Role{Name: "gate"}, "rm data/1")
	if blame := r.copy.Blame(out); len(blame) != 1 || !strings.Contains(blame[0], "`writable: data`") {
		t.Fatalf("printed %q, blamed %q", out, blame)
	}

	r.h.Reach.Writable = []string{r.checkout + "/data"}
	r.copy = r.h.Copy(r.ws, "granted")
	r.trial(r.snapshot(), "rm data/1 && echo removed", "removed")
}

func TestOutputThatIsTooLargeToCopyStaysAsTheUserHasIt(t *testing.T) {
	for _, backend := range []string{"bubblewrap", "landlock"} {
		t.Run(backend, func(t *testing.T) {
			r := newRig(t, backend)
			r.user("echo logs/ >.gitignore; mkdir -p logs/old; cd logs; truncate -s 2G old/huge; echo mine | tee test.log >old/kept; seq 600 | xargs touch")
			r.trial(r.snapshot(), "echo more | tee logs/new >>logs/test.log; cat logs/test.log logs/old/kept", "mine\nmore\nmine")
			out, ok := r.run(r.copy.Sandbox, Role{Name: "gate"}, "rm logs/old/kept")
			if blame := r.copy.Blame(out); !ok && !strings.Contains(strings.Join(blame, ""), "`writable: logs`") {
				t.Errorf("printed %q, blamed %q", out, blame)
			}
			r.equal(r.user("cat logs/test.log logs/old/kept; test ! -e logs/new"), "mine\nmine")
		})
	}
}

func TestBytecodeThatATrialLeavesAmongDependenciesDoesNotLast(t *testing.T) {
	inEachSandbox(t, func(r *rig) {
		r.user("mkdir -p .venv/runner; touch .venv/pyvenv.cfg .venv/runner/main.py")
		id := r.snapshot()
		r.trial(id, "mkdir .venv/runner/__pycache__; touch .venv/runner/__pycache__/main.pyc", "")
		r.trial(id, "ls .venv/runner", "main.py")
	})
}

func TestAnOldSnapshotGetsTodaysDependencies(t *testing.T) {
	inEachSandbox(t, func(r *rig) {
		r.user("printf 'vendor/\nbig.db\n' >.gitignore; head -c 2000000 /dev/zero >big.db; git add .; git commit -qm first")
		old := r.snapshot()
		r.user("mkdir -p node_modules/a vendor; echo 1 >node_modules/a/v; cd vendor; seq 600 | xargs touch")
		r.snapshot()
		r.trial(old, "cat node_modules/a/v; ls vendor | wc -l; wc -c <big.db; echo >big.db", "1\n600\n2000000")
		r.user("echo 2 >node_modules/a/v")
		r.trial(old, "cat node_modules/a/v; wc -c <big.db; touch node_modules/a/cache; git status --porcelain", "2\n2000000\n?? node_modules/")
		r.equal(r.touched(), "")
	})
}

func TestALinkInTheCheckoutBringsNothingHiddenIntoACopy(t *testing.T) {
	inEachSandbox(t, func(r *rig) {
		r.user("mkdir -p pkg/node_modules ~/.ssh/node_modules; echo key >~/.ssh/node_modules/key; touch pkg/a")
		old := r.snapshot()
		r.user(`rm -r pkg; ln -s ~/.ssh pkg; git init -q --bare ~/.ssh/repo; mkdir sub; echo "gitdir: $HOME/.ssh/repo" >sub/.git; touch sub/a`)
		r.trial(old, "ls pkg", "a")
		r.trial(r.snapshot(), "test -f sub/.git", "")
	})
}

func TestTheStateFolderMayLieInTheWorkspace(t *testing.T) {
	inEachSandbox(t, func(r *rig) {
		r.checkout = r.root + "/home"
		r.user("echo old >a; mkdir .ssh; echo key >.ssh/id")
		r.start(r.checkout)
		old := r.snapshot()
		r.user("echo new >a")
		reports, err := r.h.Fresh("reports")
		r.must(err)
		r.must(r.copy.Lay(r.Context(), old))
		out, _ := r.run(r.copy.Sandbox, Role{Name: "gate", Writable: []string{reports}}, "cp a "+reports+"/a; cat .ssh/id 2>/dev/null")
		if r.sandbox != "off" {
			r.equal(out, "")
		}
		r.equal(r.user("cat "+reports+"/a"), "old")
		r.equal(r.touched(), "")
	})
}

func TestGitWorksInACopyAndChangesNothing(t *testing.T) {
	const questions = "git status --porcelain; git describe --tags --dirty; git branch --show-current; git log --format=%s; git diff --name-only; git -C lib log --format=%s; git -C lib status --porcelain"
	places := map[string]string{
		"top":                     "code/project",
		"subfolder":               "code/project/app",
		"worktree":                "home/state/worktrees/run",
		"subfolder of a worktree": "home/state/worktrees/run/app",
	}
	inEachSandbox(t, func(r *rig) {
		r.user(`git init -q ../lib; cd ../lib; touch l; git add .; git commit -qm library; cd ../project
			mkdir app other; touch app/a a other/b; echo '*.log' >.gitignore
			git submodule -q add ../lib lib; git submodule -q add --name second ../lib app/lib; git add .; git commit -qm first; git tag v1
			git worktree add -q -b work ~/state/worktrees/run; git -C ~/state/worktrees/run submodule -q update --init`)
		for name, place := range places {
			r.Log(name)
			dir := r.root + "/" + place
			inDir := "cd " + dir + "; "
			r.user(inDir + "echo edit >a; touch new x.log lib/stray")
			r.start(dir)
			id, want := r.snapshot(), r.user(inDir+questions)
			r.trial(id, questions, want)
			r.equal(r.touched(), "")
			r.trial(id, "git add a new; git commit -qm trial; git tag v2; git log -1 --format=%s", "trial")
			r.equal(r.user(inDir+questions), want)
			r.trial(id, questions, want)
			r.user(inDir + "git checkout -q a; rm new lib/stray")
		}
	})
}
