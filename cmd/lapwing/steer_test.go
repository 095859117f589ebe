package main

import (
	"strings"
	"testing"
)

func TestSteeringACommandThatIsAtWork(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("-- lapwing.yaml --\nwritable: " + u.out + "\n")
	agent := "if grep -q 'Name it done' -; then touch done; else " + waitFor("working") + "; fi"
	p := u.start("run", "--id", "r", "--json", "--prompt", "Make a file.", "--until", "test -f done", "--agent-cmd", agent)
	u.meanwhile("working", "lapwing steer r 'Name it done.' --json >$OUT/said 2>&1")
	if e := p.wait(); e.Cause != "verified" || e.Used.Laps != 2 || strings.Contains(e.stderr, "No agent has received") {
		t.Fatal(e.stderr)
	}
	contains(t, u.sh("cat $OUT/said"), "Recorded: steering for run r, signed by SHA256:", "at its next lap", `"running"`)
	contains(t, u.sh("lapwing replay r; lapwing log r"), "as recorded", "steering signed by SHA256:", `steering delivered to lap/2/agent: "Name it done."`)
	if e := u.lapwing("steer", "r", "More."); e.exit != 2 || !strings.Contains(e.stderr, "has succeeded") {
		t.Errorf("exit %d: %s", e.exit, e.stderr)
	}
}

func TestAnEndingNamesASteerThatNoAgentReceived(t *testing.T) {
	t.Parallel()
	for ending, agent := range map[string]string{"succeeded": "touch done", "exhausted": "true"} {
		u := newUser(t)
		u.write("-- lapwing.yaml --\nwritable: " + u.out + "\n")
		p := u.start("run", "--id", "r", "--json", "--prompt", "Work.", "--until", "test -f done", "--max-laps", "1", "--agent-cmd", waitFor("working")+"; "+agent)
		u.meanwhile("working", "lapwing steer r 'Use tabs.'")
		contains(t, p.wait().stderr, "Run r "+ending, "No agent has received this steering:\n  │ Use tabs.")
		contains(t, p.stdout.String(), `"unseen_steers":[{"run":"r","text":"Use tabs."`)
		contains(t, u.sh("cat $LAPWING_HOME/handoffs/r.md"), "## Steering that no agent has received", "Use tabs.")
	}
}

func TestSteeringTheBuiltinAgentWhileItIsParked(t *testing.T) {
	const guidance = "Leave it empty."
	u, mock := builtinUser(t,
		use("ask", map[string]any{"question": "May I?"}), say("Not yet."),
		use("shell", map[string]any{"command": "touch done"}), say("Made it."))
	u.expect("needs_human/question", "run", "task.md", "--id", "r")
	contains(t, u.sh("lapwing steer r '"+guidance+"' 2>&1"), "still waits for a decision", "Next: lapwing answer r")
	u.expect("needs_human/question", "resume", "r")
	u.sh("lapwing answer r 'You may.'")
	u.expect("succeeded/verified", "resume", "r")

	for i, turn := range []string{"--lap 1 --turn 1", "--lap 1 --turn 2", "--lap 2 --turn 1", "--lap 2 --turn 2"} {
		sent, logged := mock.Requests()[i].User, u.sh("lapwing log r "+turn)
		if want := min(i, 1); strings.Count(strings.Join(sent, "\n"), guidance) != want || strings.Count(logged, guidance) != want {
			t.Errorf("%s: want the steering %d times in %q, and in\n%s", turn, want, sent, logged)
		}
		for _, block := range sent {
			contains(t, logged, strings.TrimSpace(block))
		}
	}
	contains(t, u.sh("lapwing replay r; lapwing log r"), "as recorded", "[r/1] steering delivered to turn/2/1/model", "[r/2] steering delivered to turn/1/3/model")
}
