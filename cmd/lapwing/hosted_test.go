package main

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lapwing/lapwing/internal/connect/hook"
	"github.com/lapwing/lapwing/internal/text"
)

// counting needs three laps of countOne.
const (
	counting = `-- task.md --
---
until: test "$(wc -l <count)" -ge 3
---
Count.
-- count --
`
	countOne = "echo x >>count"
)

func hostUser(t *testing.T, archive string) *user {
	t.Parallel()
	u := newUser(t)
	u.write(archive)
	return u
}

func TestOnlyTheSessionThatOwnsALoopIsHeld(t *testing.T) {
	u := hostUser(t, counting+pushRule)
	owner, other := u.session("owner"), u.session("other")
	contains(t, owner.types("/lapwing task.md --id r").Message, "run r, lap 1", "15 laps", "guarantees are weaker")
	if a, b := other.types("Hello."), other.stops("Done."); a != (hook.Answer{}) || b != (hook.Answer{}) {
		t.Errorf("the other session was told %+v and %+v", a, b)
	}
	contains(t, other.types("/lapwing task.md").Reason, "workspace busy: run r")
	contains(t, other.types("/lapwing cancel").Reason, "no loop")
	contains(t, owner.types("/lapwing task.md").Reason, "working on run r")

	u.sh("rm -r .lapwing; echo Do nothing. >task.md")
	contains(t, owner.refusal("git push"), "Never push.") // the run has its own copy
	contains(t, owner.stops("All done!").Reason, "Count.", "# Lap 2", "Refused by the project's rules", "task.md")
	contains(t, owner.types("/lapwing status").Reason, "Run r running", "2 of 15 laps")
	contains(t, owner.types("/lapwing cancel").Reason, "cancelled", "/lapwing resume r")
	if a := owner.stops("Bye."); a != (hook.Answer{}) || owner.refusal("ls") != "" {
		t.Errorf("still held: %+v", a)
	}
	if other.works("/lapwing resume r", countOne) != 3 || owner.types("Hello.") != (hook.Answer{}) {
		t.Error("the loop did not pass to the other session")
	}
	u.expect("succeeded/verified", "show", "r")
	u.sh("lapwing replay r")
}

func TestAHeldSessionsToolHookNeverStartsTheWholeProgram(t *testing.T) {
	u := hostUser(t, counting+pushRule)
	u.session("s").types("/lapwing task.md")
	hookSays := func(flags string) string {
		const event = `{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"Bash","tool_input":{"command":"git push"}}`
		out := u.sh("echo '" + event + "' | GODEBUG=inittrace=1 lapwing hook answer claude " + flags + " --within 1m")
		if strings.Contains(out, "/internal/runner ") || strings.Contains(out, "/internal/cli ") {
			t.Errorf("with the flags %q, it started", flags)
		}
		return text.LastLine(out)
	}
	contains(t, hookSays(""), "Never push.")
	if answer := hookSays("--user"); answer != "{}" {
		t.Errorf("the user's hook, which does not hold the session, said %s", answer)
	}
}

func TestAHostedLoopsTasksShareAnApproval(t *testing.T) {
	const spec = "-- task.md --\n---\ntasks:\n- {prompt: One., until: test -e a.sql}\n- {prompt: Two., until: test -e b}\n---\n"
	u := hostUser(t, spec+ruleFile("db", "Ask before migrations.", `askFirst(forbidPaths("*.sql"))`))
	s, write := u.session("s"), hook.Event{Tool: "Write", Input: []byte(`{"file_path": "a.sql", "content": ""}`)}
	s.types("/lapwing task.md --id r")
	contains(t, s.send(hook.Tool, write).Specific.Reason, "needs a person")
	contains(t, s.stops("").Message, "needs_human", "a.sql")
	u.sh("lapwing approve r")
	s.types("/lapwing resume")
	if a := s.send(hook.Tool, write); a != (hook.Answer{}) {
		t.Errorf("%+v", a)
	}
	u.sh(`touch a.sql; echo '{"permissions": {}}' >.claude/settings.local.json`)
	contains(t, s.stops("").Reason, "Two.")
	u.sh("touch b; test -e .claude/settings.local.json")
	contains(t, s.stops("").Message, "succeeded")
}

func TestAnApprovedCallToAToolIsMadeOnce(t *testing.T) {
	u := hostUser(t, counting+ruleFile("ask", "Ask before refunds.", `askFirst(forbidTool("shop.refund"))`))
	s, refund := u.session("s"), hook.Event{Tool: "mcp__shop__refund", Input: []byte(`{"amount": 5}`)}
	s.types("/lapwing task.md --id r")
	contains(t, s.send(hook.Tool, refund).Specific.Reason, "needs a person")
	contains(t, s.stops("").Message, `shop.refund {"amount":5}`)
	u.sh("lapwing approve r")
	s.types("/lapwing resume")
	if a := s.send(hook.Tool, refund); a != (hook.Answer{}) {
		t.Errorf("%+v", a)
	}
	contains(t, s.send(hook.Tool, refund).Specific.Reason, "needs a person")

	// Nor does a lap that ends with no receipt give the approval back.
	u.sh("lapwing cancel r")
	s.stops("")
	driver := u.start("resume", "r")
	u.awaitLog("r", "needs_human")
	driver.wait()
	u.sh("lapwing approve r")
	driver = u.start("resume", "r")
	u.awaitLog("r", "lap 3   with the session")
	s.types("Go on.")
	if a := s.send(hook.Tool, refund); a != (hook.Answer{}) {
		t.Errorf("%+v", a)
	}
	must(t, driver.Process.Signal(syscall.SIGKILL))
	driver.wait()
	contains(t, s.stops("").Reason, "# Lap 4")
	contains(t, s.send(hook.Tool, refund).Specific.Reason, "needs a person", "repeat 2")
}

func TestATotalHoldsAcrossResumesTasksAndHookProcesses(t *testing.T) {
	const spec = "-- task.md --\n---\ntasks:\n- {prompt: One., until: test -e a}\n- {prompt: Two., until: test -e b}\n---\n"
	u := hostUser(t, spec+ruleFile("cap", "Refund at most 100.", `maxTotal("shop.refund", "amount", 100)`))
	refund := func(s *session, amount string, allowed bool) {
		t.Helper()
		reason := s.send(hook.Tool, hook.Event{Tool: "mcp__shop__refund", Input: []byte(`{"amount": ` + amount + "}")}).Specific.Reason
		if allowed && reason != "" || !allowed && !strings.Contains(reason, "at most 100") {
			t.Errorf("a refund of %s: %q", amount, reason)
		}
	}
	s := u.session("s")
	s.types("/lapwing task.md --id r")
	refund(s, "60", true)
	s.types("/lapwing cancel")
	s.types("/lapwing resume")
	refund(s, "60", false)
	refund(s, "30", true)
	u.sh("touch a")
	contains(t, s.stops("").Reason, "Two.")
	refund(s, "30", false)
	refund(s, "10", true)
	u.sh("touch b")
	contains(t, s.stops("").Message, "succeeded")

	alone := u.session("alone")
	refund(alone, "60", true)
	u.sh(`printf '\n{"tool":"sh' >>$(ls $LAPWING_HOME/sessions/*.calls)`) // as a hook that was killed leaves it
	refund(alone, "60", false)
	refund(alone, "40", true)
	refund(alone, "1", false)
}

func TestASessionsHistoryHoldsJustTheCallsThatWereLetThrough(t *testing.T) {
	// "memory" also begins the names of Lapwing's own tools, which have no history.
	u := hostUser(t, ruleFile("cap", "Keep at most 100.", `[askFirst(maxPerCall("memory.add", "n", 50)), maxTotal("memory.add", "n", 100)]`)+
		ruleFile("order", "Add before reading.", `callOrder("memory.add", "memory.read")`))
	s := u.session("s")
	ruling := func(tool, args string) string {
		return s.send(hook.Tool, hook.Event{Tool: "mcp__memory__" + tool, Input: []byte(args)}).Specific.Permission
	}
	got := []string{ruling("add", `{"n": 60}`), ruling("read", "{}"), ruling("add", `{"n": 41}`), ruling("add", `{"n": 40}`)}
	if want := []string{"ask", "", "deny", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASessionsTotalsOutlastPruningAndItsEnd(t *testing.T) {
	u := hostUser(t, ruleFile("cap", "Keep at most 100.", `maxTotal("memory.add", "n", 100)`))
	s := u.session("s")
	add := func() string {
		return s.send(hook.Tool, hook.Event{Tool: "mcp__memory__add", Input: []byte(`{"n": 60}`)}).Specific.Permission
	}
	add()
	contains(t, u.sh("lapwing prune --older-than 0 --resumable"), "session could be resumed", "Removed 0 runs")
	if got := add(); got != "deny" {
		t.Errorf("a call past the total got %q", got)
	}
	if log := u.sh(`lapwing log $(lapwing list | grep -o 'session-[^ ]*')`); strings.Contains(log, "budget") {
		t.Errorf("its log tells of a budget:\n%s", log)
	}
	s.send(hook.End, hook.Event{})
	contains(t, u.sh("lapwing prune --older-than 0"), "Removed 0 runs")
	if got := add(); got != "deny" {
		t.Errorf("once it is resumed, a call past the total got %q", got)
	}
}

func TestAHostedLoopThatCannotStartSaysWhy(t *testing.T) {
	s := hostUser(t, counting).session("s")
	for typed, want := range map[string]string{
		"/lapwing":                       "/lapwing SPEC.md",
		"/lapwing Fix it.":               "no gate",
		"/lapwing lost.md":               "lost.md",
		"/lapwing task.md --max-lap 3":   "--max-laps",
		"/lapwing task.md --agent codex": "the session is the agent",
		"/lapwing --until true Fix it.":  "green before any work",
		"/lapwing resume":                "give the run's id",
	} {
		contains(t, s.types(typed).Reason, want)
		if a := s.stops(""); a != (hook.Answer{}) {
			t.Errorf("held after %s: %+v", typed, a)
		}
	}
}

func TestAHostedLoopChargesOnlyItsOwnTokensAndParksForAPerson(t *testing.T) {
	u := hostUser(t, counting)
	s := u.session("s")
	s.spends(5000)
	s.types("/lapwing task.md --id r --max-tokens 1000")
	s.spends(600)
	if a := s.stops("I wonder.\n\n**ASK:** In what base?"); a.Decision != "" {
		t.Errorf("held while it waits: %+v", a)
	} else {
		contains(t, a.Message, "needs_human", "In what base?", "lapwing answer r")
	}
	u.sh("lapwing answer r Unary.")
	contains(t, s.types("/lapwing resume").Specific.Context, "Answered: Unary.")
	s.spends(600)
	contains(t, s.stops("").Message, "exhausted (tokens)", "1200 of 1000 tokens")
	s.types("/lapwing resume --max-tokens 5000")
	s.spends(1)
	contains(t, s.stops("GIVE UP: I cannot count.").Message, "failed (impossible)", "I cannot count.")
}

func TestAHostedLoopOutlivesItsProcessButNotItsSession(t *testing.T) {
	u := hostUser(t, counting)
	s := u.session("s")
	u.sh("lapwing hook start claude task.md --id r --max-laps 1; lapwing cancel r")
	contains(t, s.types("Hello.").Message, "cancelled")

	driver := u.start("resume", "r", "--max-laps", "9")
	u.awaitLog("r", "lap 2   with the session")
	contains(t, s.types("Go on.").Specific.Context, "# Lap 2")
	must(t, driver.Process.Signal(syscall.SIGKILL))
	driver.wait()
	contains(t, s.stops("Done.").Reason, "# Lap 3", "Lap 2: was interrupted")
	s.send(hook.End, hook.Event{})
	u.expect("cancelled/requested", "show", "r")
}

func TestASessionThatNeverStopsParksItsRun(t *testing.T) {
	u := hostUser(t, strings.Replace(counting, "until:", "budget: {lap_time: 1s}\nuntil:", 1))
	s := u.session("s")
	s.types("/lapwing task.md --id r")
	u.awaitLog("r", "needs_human")
	contains(t, s.refusal("ls"), "End your turn")
	contains(t, s.stops("").Message, "no session ended lap 1")
}

func TestADamagedTieLetsTheUserGoAndNoToolThrough(t *testing.T) {
	u := hostUser(t, counting)
	s := u.session("s")
	s.types("/lapwing task.md --id r")
	u.sh(`for f in $LAPWING_HOME/sessions/*.json; do echo { >$f; done; lapwing cancel r`)
	contains(t, s.refusal("ls"), "could not be checked")
	if a := s.stops(""); a.Decision != "" || !strings.Contains(a.Message, "verified nothing") || s.refusal("ls") != "" {
		t.Errorf("%+v", a)
	}
}
