package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/testkit/clitest"
	"github.com/lapwing/lapwing/internal/testkit/mockmodel"
)

// queueUser has a repository in which task N is to make the file fN, and an agent that runs the script with N in $n.
func queueUser(t testing.TB, tasks int, settings, script string) *user {
	u := newUser(t)
	spec := "---\nuntil: sh check.sh\nwritable: " + u.out + "\nagent_cmd: sh " + u.out + "/agent.sh\n" + settings + "tasks:\n"
	for n := 1; n <= tasks; n++ {
		spec += fmt.Sprintf("  - {id: t%d, prompt: Make f%d., until: test -f f%d}\n", n, n, n)
	}
	agent := `prompt=$(cat); n=$(echo "$prompt" | sed -n 's/.*Make f\([0-9]*\)\..*/\1/p' | head -1)
again() { echo "$prompt" | grep -q 'conflicts with other tasks'; }
` + script
	must(t, os.WriteFile(u.out+"/agent.sh", []byte(agent), 0o644))
	// The gate is red if two tasks have claimed one port, which no merge of text can see.
	u.write("-- task.md --\n" + spec + "---\n-- check.sh --\ntest -z \"$(cat port* | sort | uniq -d)\"\n-- port0 --\n0\n-- list --\nfirst\n")
	u.sh("git init -qb main; git add -A; git commit -qm start")
	return u
}

// conflicting has each fifth task append to one file, and each fifth but one claim the lowest free port.
const conflicting = `echo $n >f$n
case $((n % 5)) in
1) git show HEAD:list >list; echo $n >>list;;
2) rm -f port$n; echo $(($(cat port* | sort -n | tail -1) + 1)) >next; mv next port$n;;
esac`

// checkBranch checks that each task has landed once, in a commit that passes, and that nothing is left behind.
func (u *user) checkBranch(id string, tasks int) {
	u.Helper()
	branch := "lapwing/" + id
	u.is("git rev-list --count main.."+branch+"; git log --format=%s main.."+branch+" | sort -u | wc -l", fmt.Sprint(tasks, tasks))
	u.is("git ls-tree --name-only "+branch+" | grep -c '^f[0-9]'", fmt.Sprint(tasks))
	u.sh(`git clone -q . $OUT/clone; cd $OUT/clone; for c in $(git rev-list main..origin/` + branch + `); do git checkout -q $c; sh check.sh; done`)
	u.is("git status --porcelain; git worktree list | wc -l; find .git -name '*.lock'; ls $LAPWING_HOME/worktrees | grep + || true", "2")
	contains(u, u.sh("lapwing replay "+id), "as recorded")
}

func TestConflictsInTextAndInTestsGoBackToTheirAgents(t *testing.T) {
	t.Parallel()
	u := queueUser(t, 7, "", conflicting)
	e := u.expect("succeeded/verified", "run", "task.md", "--jobs", "7", "--id", "r")
	contains(t, e.stderr, "sent back: its changes to list conflict", "sent back: together with the tasks that have landed, the gate is red", "task 3 landed as")
	u.checkBranch("r", 7)
	u.is("git show lapwing/r:list | sort", "1 6 first")
	u.is("git rev-parse lapwing/r", e.Evidence.Commit)
	u.is("lapwing show r | grep -c '^[0-9]  *landed'", "7")
	contains(t, u.sh("lapwing diff r"), "f7")
	contains(t, u.sh("cat $LAPWING_HOME/handoffs/r.md"), "## Tasks", "7. Make f7. (run r/", ")\n   landed as")
	u.is("lapwing prune --older-than 0s >$OUT/said 2>&1; ls $LAPWING_HOME/worktrees", "")
}

func TestATaskIsShownWithItsRun(t *testing.T) {
	t.Parallel()
	u := queueUser(t, 2, "", `if [ $n$LAPWING_LAP = 21 ]; then echo '{"ask": "Which?"}' >$LAPWING_REPORT; else touch f$n; fi`)
	u.sh(`sed -i.old 's/id: t1,/id: t1, after: t2,/' task.md; rm task.md.old; git commit -qam order`)
	contains(t, u.expect("needs_human/question", "run", "task.md", "--jobs", "2", "--id", "r").stderr, "[r/1] tasks   task 2 waiting for a person")
	u.sh("lapwing answer r This.")
	lines := []string{"[r/1] tasks   task 2 working\n", "[r/1] tasks   task 2 landed", "[r/2] tasks   task 1 landed"}
	contains(t, u.expect("succeeded/verified", "resume", "r").stderr, lines...)
	contains(t, u.sh("lapwing log r"), lines...)
	contains(t, u.sh("lapwing log r/1"), `loop "Make f2." created`)
	contains(t, u.sh("cat $LAPWING_HOME/handoffs/r.md"), "1. Make f1. (run r/2)", "2. Make f2. (run r/1)")
	u.is("lapwing list | awk 'NR == 2 { print $3 }'", "3")
	contains(t, u.sh("lapwing list --json"), `"laps_beneath":3`)
}

func TestATaskThatAsksOrFailsHoldsUpOnlyThoseAfterIt(t *testing.T) {
	t.Parallel()
	u := queueUser(t, 5, "budget: {laps: 2}\n", `case $n in
1) echo "$prompt" | grep -q Blue && touch f1 || echo '{"ask": "Which colour?"}' >$LAPWING_REPORT;;
2) test -e $OUT/fixed && touch f2 || echo wrong >>other;;
*) touch f$n;;
esac`)
	u.sh("sed -i.old 's/id: t3,/id: t3, after: t1,/; s/id: t4,/id: t4, after: [t2],/' task.md; rm task.md.old; git commit -qam after")
	e := u.expect("needs_human/question", "run", "task.md", "--jobs", "1", "--id", "r")
	u.is("git log --format=%s main..lapwing/r", "Make f5.")
	contains(t, u.sh("git log -1 lapwing/r"), "Lapwing-Tree: "+e.Evidence.Tree)
	contains(t, e.stderr, `(question), about "Make f1."`)
	contains(t, u.sh("cat $LAPWING_HOME/handoffs/r.md"), "Which colour?")
	contains(t, u.sh("lapwing show r"), "waiting for a person", "set aside", "landed")
	contains(t, u.sh("lapwing diff r/2"), "+wrong")

	u.sh("lapwing answer r Blue.")
	contains(t, u.expect("failed/error", "resume", "r").Detail, "3 of 5 tasks verified", "come after those: task 4")
	u.sh("touch $OUT/fixed")
	u.expect("succeeded/verified", "resume", "r", "--repair")
	u.checkBranch("r", 5)
}

var queueKills = flag.Int("queue-kills", 12, "how often to kill a run that has a merge queue; it has a task for every four kills, and at least seven")

func TestTheMergeQueueSurvivesKills(t *testing.T) {
	t.Parallel()
	tasks := max(*queueKills/4, 7)
	u := queueUser(t, tasks, "budget: {laps: 100}\n", conflicting)
	args := []string{"run", "task.md", "--jobs", "8", "--id", "r"}
	records := func() int {
		out, _ := u.command("lapwing", "log", "r", "--json").Output() // there is no run at first
		return bytes.Count(out, []byte("\n"))
	}
	kills := 0
	for ; kills < *queueKills; kills++ {
		// By the journal and not the clock, so that the kills are spread over the run on any machine.
		target := records() + 1 + rand.IntN(8)
		p := u.start(args...)
		ended := make(chan ending, 1)
		go func() { ended <- p.wait() }()
		u.await("progress", func() bool { return len(ended) > 0 || records() >= target })
		_ = p.Process.Kill()
		if e := <-ended; e.exit == 0 {
			break
		} else if e.exit > 0 {
			t.Fatalf("exit %d\n%s", e.exit, e.stderr)
		}
		args = []string{"resume", "r"}
	}
	t.Logf("%d tasks, %d kills", tasks, kills)
	u.expect("succeeded/verified", "resume", "r")
	u.checkBranch("r", tasks)
}

func TestAChecklistIsTickedAsItsTasksSucceed(t *testing.T) {
	for _, flags := range []string{"--commit", "--jobs=2"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			u := userOf(t, pyProject)
			u.write("-- TODO.md --\n# Greetings\n\n- [x] Add old\n- [ ] Add bye\n  It says so.\n- [ ] Add hi\n")
			u.sh(pyProject.fix + "; git add -A; git commit -qm list")
			agent := `n=$(grep -o 'Add \(bye\|hi\)' | head -1 | cut -c5-); echo "def twice(x): return 2 * x" >$n.py
printf 'def test_it():\n    import %s\n    assert %s.twice(2) == 4\n' $n $n >tests/test_$n.py`
			args := []string{"run", "--tasks", "TODO.md", "--until", "pytest -q", "--agent-cmd", agent, flags}
			e := u.expect("succeeded/verified", args...)
			hasName(t, e.Evidence.RedToGreen, "test_hi")
			hasName(t, e.Evidence.RedToGreen, "test_bye")
			u.is("git log --format=%s -2 "+e.Evidence.Commit+" | sort", "Add bye Add hi")
			contains(t, u.sh("git log -1 "+e.Evidence.Commit), "Without this change, these fail:")
			if flags == "--jobs=2" { // the ticks are on the branch, and the user's checkout is untouched
				u.is("git show "+e.Evidence.Commit+":TODO.md | grep -cF '[x]'; git status --porcelain", "3")
				return
			}
			u.is("grep -cF '[x]' TODO.md", "3")
			u.expect("succeeded/already_green", args...)
		})
	}
}

func TestTheBuiltinAgentDoesTasks(t *testing.T) {
	for _, jobs := range []string{"", "jobs: 1\n"} {
		t.Run(jobs, func(t *testing.T) {
			touch := func(file string) mockmodel.Reply { return use("shell", map[string]any{"command": "touch " + file}) }
			u, _ := builtinUser(t, touch("a"), say("Done."), touch("b"), say("Done."))
			u.write("-- task.md --\n---\nmodel: compat/m\n" + jobs + "tasks: [{prompt: A., until: test -f a}, {prompt: B., until: test -f b}]\n---\n")
			u.sh("git init -q; git add -A; git commit -qm start")
			u.expect("succeeded/verified", "run", "task.md")
		})
	}
}

func TestAnAgentCLIDoesTasksSideBySide(t *testing.T) {
	t.Parallel()
	mock := mockmodel.StartFunc(t, func(r mockmodel.Request) mockmodel.Reply {
		file := regexp.MustCompile(`Make (f\d)`).FindStringSubmatch(strings.Join(r.User, "\n"))
		if file == nil || len(r.Results) > 0 {
			return say("Done.")
		}
		return clitest.Shell("claude", "touch "+file[1])
	})
	u := queueUser(t, 2, "", "")
	u.sh("sed -i.old 's/^agent_cmd:.*/agent: claude/' task.md; rm task.md.old; git commit -qam claude")
	u.env = slices.Concat(clitest.Env(t, "claude", mock), []string{"LAPWING_HOME=" + u.root + "/state"})
	u.expect("succeeded/verified", "run", "task.md", "--jobs", "2", "--id", "r")
	u.is("git ls-tree --name-only lapwing/r f1 f2; git rev-list --count main..lapwing/r", "f1 f2 2")
}

func TestTasksInACycleAreRefused(t *testing.T) {
	t.Parallel()
	u := queueUser(t, 2, "", "")
	u.sh("sed -i.old 's/id: t1,/id: t1, after: t2,/; s/id: t2,/id: t2, after: t1,/' task.md")
	if e := u.lapwing("run", "task.md"); e.exit != 2 || !strings.Contains(e.stderr, "cycle") {
		t.Errorf("exit %d: %s", e.exit, e.stderr)
	}
}

func TestAPersonsCommitsAreKeptByTheQueue(t *testing.T) {
	t.Parallel()
	u := queueUser(t, 1, "", `test -e f1 || echo '{"ask": "Like this?"}' >$LAPWING_REPORT; touch f1`)
	u.sh("sed -i.old 's/until: test -f f1/until: test -f f1 -a -f g1/' task.md; rm task.md.old; git commit -qam both")
	u.expect("needs_human/question", "run", "task.md", "--jobs", "1", "--id", "r")
	u.sh(`cd $LAPWING_HOME/worktrees/r+1; touch g1; git add -A; git commit -qm theirs
		cd ../r; touch mine; git add -A; git commit -qm mine; lapwing answer r Yes.`)
	contains(t, u.expect("needs_human/approval", "resume", "r").Requests[0].Text, "changed since the last task landed")
	u.sh("lapwing approve r")
	u.expect("succeeded/verified", "resume", "r")
	u.is("git ls-tree --name-only lapwing/r f1 g1 mine", "f1 g1 mine")
}

func TestARepairWithMoreLapsDoesNotRewriteWhatTheQueueDecided(t *testing.T) {
	t.Parallel()
	u := queueUser(t, 2, "", "touch f$n; git show HEAD:list >list; echo $n >>list")
	contains(t, u.expect("failed/error", "run", "task.md", "--jobs", "2", "--max-laps", "1", "--id", "r").Detail, "has no lap left")
	u.expect("succeeded/verified", "resume", "r", "--repair", "--max-laps", "5")
	u.checkBranch("r", 2)
}

func TestATasksWorktreeHasTheProjectsOwnHooks(t *testing.T) {
	t.Parallel()
	u := queueUser(t, 1, "", "touch f$n")
	u.write("-- .githooks/commit-msg --\n#!/bin/sh\necho 'Hooked: yes' >>$1\n")
	u.sh("chmod +x .githooks/*; git add -A; git commit -qm hooks; git config core.hooksPath .githooks")
	u.expect("succeeded/verified", "run", "task.md", "--jobs", "1", "--id", "r")
	contains(t, u.sh("git log -1 lapwing/r"), "Hooked: yes")
	u.is("git diff --name-only main lapwing/r", "f1")
}

func TestATaskThatWasDoneAlreadyIsJudgedOnTheBranch(t *testing.T) {
	t.Parallel()
	u := queueUser(t, 1, "", "")
	// The second check waits in its own worktree until the first task, which breaks it, has landed.
	u.write(`-- task.md --
---
agent_cmd: if grep -q First; then touch f1; rm port0; else touch port0; fi
tasks:
  - {prompt: First., until: test -f f1}
  - prompt: Second.
    allow_green: true
    until: case $LAPWING_RUN in r/*) until test -e $OUT/landed; do sleep 0.1; done;; esac; test -f port0
writable: ` + u.out + `
---
`)
	u.sh("git commit -qam tasks")
	p := u.start("run", "task.md", "--jobs", "2", "--id", "r")
	u.awaitLog("r", "task 1 landed")
	u.sh("touch $OUT/landed")
	if e := p.wait(); e.exit != 0 {
		t.Fatal(e.stderr)
	}
	u.is("git log --format=%s main..lapwing/r; git ls-tree --name-only lapwing/r f1 port0", "Second. First. f1 port0")
}

func TestATaskWhoseChangeHasLandedAlreadyMakesNoCommit(t *testing.T) {
	t.Parallel()
	u := queueUser(t, 2, "", "touch f1 f2")
	contains(t, u.expect("succeeded/verified", "run", "task.md", "--jobs", "2", "--id", "r").stderr, "landed, with nothing to change")
	u.is("git rev-list --count main..lapwing/r", "1")
}

func TestLaterTasksGetTheLapsThatAResumeGives(t *testing.T) {
	t.Parallel()
	u := queueUser(t, 2, "", `echo '{"cost_usd": 1}' >$LAPWING_REPORT; test $n = 1 && touch f1 || echo $LAPWING_LAP >>$OUT/laps`)
	u.expect("exhausted/cost", "run", "task.md", "--jobs", "1", "--max-cost", "1", "--id", "r")
	u.expect("failed/error", "resume", "r", "--max-cost", "5", "--max-laps", "2")
	u.is("cat $OUT/laps", "1 2")
}

func TestATerminalHasALineForEachTask(t *testing.T) {
	t.Parallel()
	u := queueUser(t, 2, "", "until test -e $OUT/seen; do sleep 0.05; done; touch f$n")
	screen := u.terminal("lapwing run task.md --jobs 1 --id r")
	board := regexp.MustCompile(`task 1 +working +r/1 +Make f1\.\s+task 2 +waiting +Make f2\.`)
	var shown strings.Builder
	for !board.MatchString(shown.String()) {
		_, err := io.CopyN(&shown, screen, 1)
		must(t, err)
	}
	u.sh("touch $OUT/seen")
	_, _ = io.Copy(io.Discard, screen) // a terminal that closes gives an error
	u.expect("succeeded/verified", "show", "r")
}
