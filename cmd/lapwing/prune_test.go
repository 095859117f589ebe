package main

import (
	"strconv"
	"strings"
	"testing"
)

func (u *user) stateKB() int {
	kb, err := strconv.Atoi(strings.Fields(u.sh("du -sk $LAPWING_HOME"))[0])
	must(u, err)
	return kb
}

func TestPrune(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	run := func(outcome, id, agent, until string, flags ...string) {
		u.expect(outcome, append([]string{"run", "--id", id, "--prompt", "Work.", "--agent-cmd", agent, "--until", until}, flags...)...)
	}
	u.sh("git init -q; echo shared > shared; mkdir tests; echo 'test -e two' > tests/check.sh; git add .; git commit -qm first; head -c 6000000 /dev/urandom > big")
	run("succeeded/verified", "old", "rm big", "test ! -e big")
	run("exhausted/laps", "spent", "if test -e one; then touch two; else echo first > one; fi", "sh tests/check.sh", "--max-laps", "1")
	run("needs_human/question", "asking", `echo '{"ask": "How?"}' > $LAPWING_REPORT`, "false")
	run("succeeded/verified", "dirty", "echo work > new", "test -e new", "--worktree")
	run("succeeded/already_green", "clean", "true", "true", "--worktree", "--allow-green")

	if e := u.lapwing("prune", "--older-than", "soon"); e.exit != 2 {
		t.Errorf("a bad age: exit %d", e.exit)
	}
	contains(t, u.sh("lapwing prune"), "Removed 0 runs")
	before := u.stateKB()
	contains(t, u.sh("lapwing prune --older-than 0 --dry-run; lapwing diff old"), "old\nclean\n", "Would remove 2 runs, and free 6.0 MB")
	contains(t, u.sh("lapwing prune --older-than 0"), "old\nclean\n", "Kept run spent: it could still be resumed", "Kept run dirty: its worktree may have work", "Removed 2 runs")
	if after := u.stateKB(); after > before-5500 {
		t.Errorf("the state folder went from %d KB to %d", before, after)
	}
	if left := u.sh("ls $LAPWING_HOME/worktrees $LAPWING_HOME/handoffs | xargs -n1 basename | xargs"); left != "handoffs: asking.md dirty.md spent.md worktrees: dirty" {
		t.Errorf("left %s", left)
	}

	// What stays is whole, though it shared a pack with what went.
	contains(t, u.sh("rm shared one; lapwing rewind spent 1; cat shared one; lapwing replay asking"), "shared\nfirst")
	u.expect("succeeded/verified", "resume", "spent", "--max-laps", "2")

	u.sh("lapwing cancel asking; git worktree remove --force $LAPWING_HOME/worktrees/dirty")
	contains(t, u.sh("lapwing prune --older-than 0 --resumable --json"), `"removed":["spent","asking","dirty"],"kept":[]`)
	if left := u.sh("ls $LAPWING_HOME/workspaces; lapwing list --json"); left != "[]" {
		t.Errorf("left %s", left)
	}
	run("succeeded/verified", "old", "touch again", "test -e again")
}

func TestPruneLeavesWhatIsInUse(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.sh("lapwing schedule add night --cron @yearly --tz UTC --prompt Work. --until true --agent-cmd true; lapwing schedule fire night")
	p := u.start("run", "--id", "live", "--json", "--prompt", "Work.", "--until", "test -e lines", "--agent-cmd", waitingAgent)
	u.awaitFile("started")
	contains(t, u.sh("lapwing prune --older-than 0 --resumable"), "latest run of the schedule night", "run live is working in", "Removed 0 runs")
	u.write("-- go --\n")
	if e := p.wait(); e.State != "succeeded" {
		t.Error(e.stderr)
	}
}
