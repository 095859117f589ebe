package main

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/lapwing/lapwing"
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
	contains(t, u.sh("rm shared one; lapwing rewind spent 1 shared one; cat shared one; lapwing replay asking"), "shared\nfirst")
	u.expect("succeeded/verified", "resume", "spent", "--max-laps", "2")

	u.sh("lapwing cancel asking; git worktree remove --force $LAPWING_HOME/worktrees/dirty")
	contains(t, u.sh("lapwing prune --older-than 0 --resumable --json"), `"removed":["spent","asking","dirty"],"kept":[]`)
	contains(t, u.sh("! lapwing run --id spent --prompt Work. --until false --agent-cmd true 2>&1"), "has ended and been pruned")
	if left := u.sh("ls $LAPWING_HOME/workspaces; lapwing list --json"); left != "[]" {
		t.Errorf("left %s", left)
	}
	run("succeeded/verified", "old", "touch again", "test -e again", "--again")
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

func TestPruneKeepsTheWorktreesThatHoldMoreThanGitDoes(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.sh(`git init -q; git config user.name test; git config user.email test@example.com; echo "commit: true" > lapwing.yaml; git add .; git commit -qm first
		work() { lapwing run --id $1 --worktree --prompt Work. --until "test -e new" --agent-cmd "echo work > new; $2"; }
		work whole true; work keys "echo made > server.key"; work edited true; work visited true; work scheduled true
		cd $LAPWING_HOME/worktrees; echo more >> edited/new
		cd visited; lapwing lap --id guest --prompt Work. --until false --agent-cmd true || test $? = 75
		cd ../scheduled; lapwing schedule add night --cron @yearly --tz UTC --prompt Work. --until true --agent-cmd true`)
	contains(t, u.sh("lapwing prune --older-than 0"), "whole\n", "Removed 1 run,",
		"Kept run keys", "Kept run edited", "run guest works in its worktree", "the schedule night works in its worktree")
	if got := u.sh("git show lapwing/whole:new"); got != "work" {
		t.Errorf("the branch has %q", got)
	}
}

func TestPruneKeepsWhatIsInDoubtOrUnchecked(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	send := lapwing.Tool[int, int]{Name: "send", Do: func(context.Context, string, int) (int, error) { return 0, errors.New("timed out") }}
	g := lapwing.Graph[int]{Name: "g", Uses: []lapwing.Callable{send}, Steps: []lapwing.Step[int]{{Name: "send", Do: func(r *lapwing.Run, _ *int) error {
		_, err := send.Call(r, 1)
		return err
	}}}}
	if r, err := g.Run(t.Context(), 0, lapwing.Options{ID: "doubt", Home: u.root + "/state", Workspace: u.dir}); r.Cause != "in_doubt" {
		t.Fatal(err)
	}
	p := u.start("run", "--id", "killed", "--prompt", "Work.", "--until", "test -e lines", "--agent-cmd", waitingAgent)
	u.awaitFile("started")
	p.killLive()
	u.sh("lapwing cancel doubt; lapwing cancel killed")
	contains(t, u.sh("lapwing prune --older-than 0 --resumable"), "run doubt: an effect of it is in doubt", "run killed: it stopped in mid-lap", "Removed 0 runs")
	u.sh("lapwing resolve doubt --done; lapwing run --id next --prompt Work. --until 'test -e lines' --agent-cmd 'touch lines'")
	contains(t, u.sh("lapwing prune --older-than 0 --resumable"), "Removed 3 runs")
}
