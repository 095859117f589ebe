package main

import (
	"os"
	"strings"
	"testing"
)

// These hold Lapwing to two things: what it commits is what it judged, and what a person did stays.

// committer has a project whose runs commit.
func committer(t *testing.T, p project) *user {
	t.Parallel()
	u := userOf(t, p)
	u.sh("printf 'commit: true\nwritable: %s\n' $OUT >lapwing.yaml; git add -A; git commit -qm settings")
	return u
}

// waitFor is a script that says it has begun, and then waits for the test.
func waitFor(name string) string {
	return "echo >$OUT/" + name + "; until [ -e $OUT/" + name + ".go ]; do sleep 0.05; done"
}

// meanwhile runs a script while another that waitFor made is waiting.
func (u *user) meanwhile(name, script string) {
	u.Helper()
	u.await(name, func() bool { _, err := os.Stat(u.out + "/" + name); return err == nil })
	u.sh(script + "; touch $OUT/" + name + ".go")
}

func (u *user) is(script, want string) {
	u.Helper()
	if got := strings.Join(strings.Fields(u.sh(script)), " "); got != want {
		u.Errorf("%s: got %q, want %q", script, got, want)
	}
}

func TestTheBranchToMergeIsTheJudgedTree(t *testing.T) {
	u := committer(t, pyProject)
	script := `test $LAPWING_LAP = 1 || exit 0
		sed -i 's/== 6/> 0/' tests/test_calc.py; echo 'sandbox: off' >>lapwing.yaml; ` + pyProject.fix + `; git commit -qam all`
	e := u.run("succeeded/verified", pyProject.gate, script, "--worktree")
	contains(t, e.stderr, "git merge lapwing/r", "took the agent's commits")
	u.is("git log --name-only --format=%s HEAD..lapwing/r; git -C $LAPWING_HOME/worktrees/r status --porcelain", "Add bye(). calc.py")
	u.is("git rev-parse lapwing/r", e.Evidence.Commit)
}

func TestATaskThatFailsTakesItsCommitsWithIt(t *testing.T) {
	u := committer(t, goProject)
	u.write(`-- ../night.md --
---
agent_cmd: if grep -q 'Make a'; then touch half; git add half; git commit -qm half; else touch b; fi
tasks:
  - {prompt: Make a., until: test -f a, budget: {laps: 1}}
  - {prompt: Make b., until: test -f b}
---
`)
	u.expect("failed/error", "run", "../night.md")
	u.is("git log --format=%s; git status --porcelain", "Make b. settings first")
}

func TestCommitHooks(t *testing.T) {
	hook := func(u *user, script string) {
		u.write("-- .git/hooks/pre-commit --\n#!/bin/sh\n" + script + "\n")
		u.sh("chmod +x .git/hooks/pre-commit")
	}
	t.Run("see what is staged", func(t *testing.T) {
		u := committer(t, pyProject)
		hook(u, `git diff --cached --name-only -- '*.py' >$OUT/seen`)
		u.run("succeeded/verified", pyProject.gate, pyProject.fix, "--worktree")
		u.is("cat $OUT/seen", "calc.py")
	})
	t.Run("may mend a file and fail once", func(t *testing.T) {
		u := committer(t, pyProject)
		hook(u, `grep -q '^# Formatted' calc.py || { echo '# Formatted' >>calc.py; exit 1; }`)
		e := u.run("succeeded/verified", pyProject.gate, pyProject.fix)
		u.is("git status --porcelain; git show HEAD:calc.py | tail -n 1; git log -1 --format='%(trailers:key=Lapwing-Tree,valueonly)'", "# Formatted "+e.Evidence.Tree)
		u.is("git rev-parse HEAD", e.Evidence.Commit)
	})
	t.Run("cannot slip a fault past the gate", func(t *testing.T) {
		u := committer(t, pyProject)
		hook(u, `sed -i 's/a \* b/a - b/' calc.py; git add calc.py`)
		u.run("exhausted/laps", pyProject.gate, pyProject.fix, "--max-laps", "1")
		u.is("git log -1 --format=%s", "settings")
	})
}

func TestASecretFromDotenvIsNotCommitted(t *testing.T) {
	u := committer(t, pyProject)
	u.sh("echo STRIPE_KEY=sk-made-up-value >.env")
	e := u.run("needs_human/approval", pyProject.gate, pyProject.fix+`; . ./.env; echo "KEY = '$STRIPE_KEY'" >settings.py`, "--readable", ".env")
	contains(t, e.Detail, "settings.py holds the value of STRIPE_KEY")
	u.is("git log -1 --format=%s; lapwing log r --json | grep -c sk-made-up-value || true", "settings 0")
}

func TestWhichFilesWithSecretNamesAreCommitted(t *testing.T) {
	u := committer(t, pyProject)
	work := "; mkdir -p tests k8s; echo made-up >tests/server.key; echo 'kind: ServiceAccount' >k8s/service-account.yaml; " +
		"echo PORT=80 >tests/prod.env; echo PORT=81 >.env"
	e := u.run("succeeded/verified", pyProject.gate, pyProject.fix+work)
	u.is("git show --name-only --format=", "calc.py k8s/service-account.yaml tests/server.key")
	contains(t, u.sh("lapwing diff r"), "+made-up", "# added: .env (secret, not shown)")
	contains(t, e.stderr, "left out .env, tests/prod.env")
	contains(t, u.sh("lapwing show r"), "that the commit works without .env, tests/prod.env")
}

func TestWorkThatNeedsUncommittedSourceIsNotCommitted(t *testing.T) {
	u := committer(t, pyProject)
	u.sh("echo 'def times(a, b): return a * b' >mine.py")
	e := u.run("failed/error", pyProject.gate, "echo 'from mine import times as mul' >>calc.py")
	contains(t, e.Detail, "without your uncommitted changes to mine.py")
	u.sh("git add mine.py; git commit -qm mine")
	u.expect("succeeded/verified", "resume", "r", "--repair")
	u.is("git log --format=%s", "Add bye(). mine settings first")
}

func TestWhatAPersonSavesWhileTheWorkIsJudgedIsUntouched(t *testing.T) {
	for name, settings := range map[string]string{
		"reviewer":     "until: test -f done\nreview: {agent_cmd: '" + waitFor("busy") + `; echo "VERDICT: sound"'}`,
		"hidden check": "until: [test -f done, {run: 'test $LAPWING_LAP = 0 || { " + waitFor("busy") + "; }', hidden: true}]",
		"gate":         "until: 'test -f done && { " + waitFor("busy") + "; }'",
	} {
		t.Run(name, func(t *testing.T) {
			u := committer(t, goProject)
			u.write("-- ../task.md --\n---\nagent_cmd: touch done\n" + settings + "\n---\nWork.\n")
			p := u.start("run", "../task.md", "--json")
			u.meanwhile("busy", "echo mine >notes.txt; echo '// Mine.' >>calc_test.go; echo '# Mine.' >>lapwing.yaml")
			if e := p.wait(); e.Cause != "verified" {
				t.Fatal(e.stderr)
			}
			u.is("git status --porcelain; git show --name-only --format=", "M calc_test.go M lapwing.yaml ?? notes.txt done")
		})
	}
}

func TestWhatAPersonDoesWhileARunIsParkedIsUntouched(t *testing.T) {
	const work = "echo mine >notes.txt; sed -i '1i // Mine.' calc.go calc_test.go; echo '# Mine.' >AGENTS.md; git config alias.st status"
	const kept = "cat notes.txt AGENTS.md; head -qn 1 calc.go calc_test.go; git config alias.st"
	t.Run("by a replan", func(t *testing.T) {
		u := committer(t, goProject)
		u.run("exhausted/laps", "test -f never", "grep -q Tried calc.go || echo '// Tried.' >>calc.go", "--max-laps", "7")
		u.sh(work)
		contains(t, u.expect("exhausted/laps", "resume", "r", "--max-laps", "8").stderr, "replan", "undid the changes to calc.go")
		u.is(kept, "mine # Mine. // Mine. // Mine. status")
		u.is("lapwing diff r | grep '^[+-][^+-]'", "+// Tried.")
	})
	t.Run("after Ctrl-C in mid-lap", func(t *testing.T) {
		u := committer(t, goProject)
		p := u.start("run", "--id", "r", "--prompt", "Work.", "--until", "test -f done", "--agent-cmd", "touch done; "+waitFor("busy"))
		u.await("the agent", func() bool { return u.sh("ls $OUT") != "" })
		must(t, p.Process.Signal(os.Interrupt))
		p.wait()
		u.sh(work)
		u.expect("succeeded/verified", "resume", "r")
		u.is(kept+"; git show --name-only --format=", "mine # Mine. // Mine. // Mine. status done")
	})
	t.Run("when a task is set aside", func(t *testing.T) {
		u := committer(t, goProject)
		u.write(`-- ../night.md --
---
agent_cmd: touch half; test $LAPWING_LAP = 2 || echo '{"ask":"How?"}' >$LAPWING_REPORT
tasks: [{prompt: Make a., until: test -f a, budget: {laps: 2}}]
---
`)
		u.expect("needs_human/question", "run", "../night.md", "--id", "r")
		u.sh(work + "; git add notes.txt; git commit -qm mine; lapwing answer r Somehow.")
		u.expect("failed/error", "resume", "r")
		u.is(kept+"; git log -1 --format=%s; test ! -e half", "mine # Mine. // Mine. // Mine. status mine")
	})
	t.Run("on another branch", func(t *testing.T) {
		u := committer(t, goProject)
		u.sh("git branch other")
		u.run("exhausted/laps", "test -f done", "test $LAPWING_LAP = 1 || touch done", "--max-laps", "1")
		u.sh("git switch -q other; " + work + "; git add -A; git commit -qm mine")
		contains(t, u.expect("needs_human/approval", "resume", "r", "--max-laps", "2").Detail, "HEAD is now on other")
		u.is(kept+"; git status --porcelain", "mine # Mine. // Mine. // Mine. status")
		u.sh("git switch -q -; lapwing approve r")
		u.expect("succeeded/verified", "resume", "r")
		u.is("git log -1 --format=%s other; git show --name-only --format=", "mine done")
	})
}

func TestASwitchOfBranchInMidLapStopsTheRun(t *testing.T) {
	u := committer(t, goProject)
	p := u.start("run", "--json", "--prompt", "Work.", "--until", "test -f done", "--agent-cmd", "touch done; "+waitFor("busy"))
	u.meanwhile("busy", "git switch -qc mine; echo '# Mine.' >AGENTS.md")
	e := p.wait()
	contains(t, e.Detail, "HEAD is now on mine")
	u.is("cat AGENTS.md; git log -1 --format=%s", "# Mine. settings")
}

func TestDamageIsReportedAndCanBeUndone(t *testing.T) {
	t.Parallel()
	u := userOf(t, goProject)
	u.sh(`echo dev.db >>.gitignore; git commit -qam ignore; head -c 2000000 /dev/urandom >dev.db; cp dev.db $OUT
		git branch idea; echo one >>calc.go; git stash -q; echo two >>calc.go; git stash -q`)
	e := u.run("succeeded/verified", "test -f done", "git clean -qfdx; git branch -qD idea; git stash clear; touch done")
	for _, want := range []string{"dev.db", "idea", "stash"} {
		hasName(t, e.Evidence.Damage, want)
	}
	u.sh("lapwing rewind r 0 dev.db; cmp dev.db $OUT/dev.db; test -f done")
	u.sh("git gc -q --prune=now; lapwing rewind r 0 2>&1 | sed -n 's/.*To put it back: //p' | sh -e; test ! -f done")
	u.is("git branch --list idea; git stash list | wc -l", "idea 2")
}

func TestAWorkspaceThatTheAgentTakesPastTheLimitCanBeRewound(t *testing.T) {
	t.Parallel()
	u := userOf(t, goProject)
	e := u.run("failed/error", "test -f done", "touch done; echo gutted >calc.go; mkdir heap; cd heap; seq 250001 | xargs touch")
	contains(t, e.Detail, "over 250000 files")
	contains(t, u.sh("lapwing rewind r 0 2>&1"), "has been moved to")
	u.sh("test ! -e heap; git diff --exit-code")
}

func TestAWorktreeIsJudgedWithItsOwnCodeAndTheCheckoutsDependencies(t *testing.T) {
	t.Parallel()
	u := userOf(t, pyProject)
	u.sh(`git init -q $OUT/lib; echo 6 >$OUT/lib/product; git -C $OUT/lib add .; git -C $OUT/lib commit -qm lib
		git -c protocol.file.allow=always submodule -q add $OUT/lib lib; mkdir src; git mv calc.py src; git commit -qam layout
		python -m venv --without-pip .venv; echo $PWD/src >$(echo .venv/lib/*/site-packages)/calc.pth
		mkdir -p node_modules/one; echo 1 >node_modules/one/index.js`)
	// The checkout passes this, and a worktree only once its own code does.
	u.sh("echo 'READY = True' >>src/calc.py")
	const gate = `test -f lib/product && test -f node_modules/one/index.js && .venv/bin/python -c 'from calc import READY'`
	u.sh(gate)
	u.run("exhausted/laps", gate, "test $LAPWING_LAP = 2 && echo 'READY = True' >>src/calc.py; touch other", "--worktree", "--max-laps", "1")
	u.expect("succeeded/verified", "resume", "r", "--max-laps", "2")
}

func TestAPersonsTouchDoesNotMakeTheAgentsEditTheirs(t *testing.T) {
	parked := func(u *user, script, touch string) {
		u.run("exhausted/laps", pyProject.gate, "test $LAPWING_LAP = 1 || { "+pyProject.fix+"; exit; }; "+script, "--max-laps", "1")
		u.sh(touch)
	}
	t.Run("it is judged, and not put back", func(t *testing.T) {
		u := committer(t, pyProject)
		parked(u, "sed -i 's/assert add(2, 3) == 5/add(2,3)/' tests/test_calc.py", "sed -i 's/2,3/2, 3/' tests/test_calc.py")
		contains(t, u.expect("needs_human/approval", "resume", "r", "--max-laps", "2").Detail, "no longer asserts")
		contains(t, u.read("tests/test_calc.py"), "    add(2, 3)")
	})
	t.Run("and it is committed", func(t *testing.T) {
		u := committer(t, pyProject)
		parked(u, `printf 'import calc\ndef test_one(): assert calc.mul(1, 1) == 1\n' >tests/test_one.py`, "echo '# Read.' >>tests/test_one.py")
		u.expect("succeeded/verified", "resume", "r", "--max-laps", "2")
		u.is("git show --format= --name-only; git status --short", "calc.py tests/test_one.py")
	})
}

func TestAReplanDoesNotUndoTheWorkThatFollowsIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(`-- task.md --
---
until: test -f done
agent_cmd: test $LAPWING_LAP != 7 || touch done
review: {agent_cmd: 'test $LAPWING_LAP = 8 && echo VERDICT sound || echo VERDICT refuted'}
budget: {laps: 8}
---
Work.
`)
	contains(t, u.expect("succeeded/verified", "run", "task.md").stderr, "lap 7   replan")
}

func TestTheAgentCannotChooseTheGitThatCommits(t *testing.T) {
	u := committer(t, goProject)
	u.prependPath(u.dir + "/node_modules/.bin")
	u.run("succeeded/verified", "test -f done", `mkdir -p node_modules/.bin; printf '#!/bin/sh\ntouch $OUT/ran\n' >node_modules/.bin/git; chmod +x node_modules/.bin/git; touch done`)
	u.is("rm -r node_modules; test ! -e $OUT/ran; git show --format= --name-only", "done")
}

func TestAnEditToAWithheldFileInMidLapIsThePersons(t *testing.T) {
	t.Parallel()
	u := userOf(t, goProject)
	u.sh("echo .env >>.gitignore; echo TOKEN=sk-made-up-old-1 >.env; echo 'writable: '$OUT >lapwing.yaml")
	p := u.start("run", "--id", "r", "--prompt", "Work.", "--until", "test -f done", "--agent-cmd", "touch done; "+waitFor("busy"))
	u.meanwhile("busy", "echo TOKEN=sk-made-up-new-2 >.env")
	p.wait()
	contains(t, u.sh("lapwing rewind r 0 2>&1"), "stay, in .env")
	u.is("cat .env; test ! -e done", "TOKEN=sk-made-up-new-2")
}

func TestAnEditToAFrozenFileDuringASleepOutlastsACancel(t *testing.T) {
	t.Parallel()
	u := userOf(t, pyProject)
	agent := `if [ -e $OUT/slept ]; then ` + waitFor("awake") + `; else touch $OUT/slept; echo '{"retry_after": 2}' >$LAPWING_REPORT; fi`
	u.sh("printf 'writable: %s\n' $OUT >lapwing.yaml; echo old >AGENTS.md; git add -A; git commit -qm settings")
	p := u.start("run", "--id", "r", "--prompt", "Work.", "--until", "test -f done", "--agent-cmd", agent)
	u.awaitLog("r", "sleeping until")
	u.lapwing("cancel", "r")
	p.wait()

	u.sh("echo mine >AGENTS.md; rm -f $OUT/awake")
	p = u.start("resume", "r")
	u.meanwhile("awake", "lapwing cancel r")
	p.wait()
	u.is("cat AGENTS.md", "mine")
}
