package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/gofrs/flock"

	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// hang starts a process that has left its session, and waits for ever. The two
// hold a lock on $OUT/held, so the lock is free only when both are dead.
const hang = `exec 9>$OUT/held; flock 9; setsid sleep 600 & echo yes >$OUT/hanging; sleep 600`

func (u *user) nothingHangs() bool {
	lock := flock.New(filepath.Join(u.out, "held"))
	defer func() { _ = lock.Close() }()
	free, err := lock.TryLock()
	return free && err == nil
}

func hangingUser(t *testing.T, agent, gate string) *user {
	t.Parallel()
	testenv.Programs(t, "flock", "setsid")
	u := newUser(t)
	u.write("-- task.md --\n---\nagent_cmd: sh agent.sh\nuntil: sh gate.sh\nwritable: ../out\n---\nWork.\n" +
		"-- agent.sh --\n" + agent + "\n-- gate.sh --\n" + gate + "\n")
	return u
}

func TestASignalCancelsAndLeavesNothingRunning(t *testing.T) {
	const once = `if [ ! -e $OUT/hanging ]; then ` + hang + `; fi; `
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		for during, scripts := range map[string][2]string{
			"agent": {once + "touch done", "test -f done"},
			"gate":  {"touch done", "test -f done || exit 1; " + once},
			"wait":  {`case $LAPWING_LAP in 1) touch work;; *) test -e $OUT/hanging && touch done;; esac`, "test -f done"},
		} {
			t.Run(fmt.Sprint(signal, " during ", during), func(t *testing.T) {
				u := hangingUser(t, scripts[0], scripts[1])
				p := u.start("run", "task.md", "--id", "r", "--json")
				if during == "wait" {
					u.awaitLog("r", "retry: the agent failed")
				} else {
					u.awaitFile("../out/hanging")
				}
				must(t, p.Process.Signal(signal))
				if e := p.wait(); e.exit != 130 || e.State != "cancelled" || e.Cause != "signal" || !u.nothingHangs() {
					t.Fatalf("%+v; nothing left running: %v", e, u.nothingHangs())
				}
				u.sh("touch $OUT/hanging")
				u.expect("succeeded/verified", "resume", "r")
			})
		}
	}
}

func TestAKilledLapCountsAndLeavesNothingRunning(t *testing.T) {
	for _, mode := range []string{"auto", "off"} {
		t.Run("sandbox "+mode, func(t *testing.T) {
			u := hangingUser(t, `echo $LAPWING_LAP >>laps; echo '{"tokens": 10}' >$LAPWING_REPORT; if [ $LAPWING_LAP = 3 ]; then `+hang+`; fi`, "false")
			p := u.start("run", "task.md", "--id", "r", "--max-laps", "5", "--sandbox", mode)
			u.awaitFile("../out/hanging")
			must(t, p.Process.Kill())
			p.wait()
			u.await("the agent to end", u.nothingHangs)
			u.expect("interrupted/", "show", "r")

			e := u.expect("exhausted/laps", "resume", "r")
			if laps := u.read("laps"); laps != "1\n2\n3\n4\n5\n" || e.Used.Laps != 5 || e.Used.Tokens != 50 {
				t.Errorf("ran laps %q, and charged %+v", laps, e.Used)
			}
			contains(t, u.sh("lapwing replay r"), "exhausted/laps, as recorded")
		})
	}
}

func TestACrashInAHiddenCheckLeavesNoTraceOfItAndLosesNoLaterWork(t *testing.T) {
	u := hangingUser(t, "ls >$OUT/seen; touch more", "test -f done")
	u.write("-- hidden.md --\n---\nwritable: ../out\nuntil: [sh gate.sh, {hidden: true, run: 'test -f done && touch secret && { " + hang + "; }'}]\n---\nWork.\n")
	p := u.start("run", "hidden.md", "--agent-cmd", "touch done")
	u.awaitFile("../out/hanging")
	must(t, p.Process.Kill())
	p.wait()
	u.await("the check to end", u.nothingHangs)

	u.sh("echo mine >mine; echo edited >>task.md")
	u.expect("succeeded/no_regression", "run", "task.md", "--work-first")
	if seen := u.read("../out/seen"); strings.Contains(seen, "secret") || u.read("mine") == "" || !strings.Contains(u.read("task.md"), "edited") {
		t.Errorf("the next agent saw %q", seen)
	}
}

func TestANewRunDoesNotPinAStoppedRunsCheat(t *testing.T) {
	u := hangingUser(t, "test -e $OUT/hanging || { echo true >gate.sh; "+hang+"; }", "false")
	p := u.start("run", "task.md")
	u.awaitFile("../out/hanging")
	must(t, p.Process.Kill())
	p.wait()
	u.await("the agent to end", u.nothingHangs)

	e := u.lapwing("run", "task.md", "--allow-green")
	contains(t, e.stderr, "put back: gate.sh")
	if e.exit != 2 {
		t.Errorf("exit %d", e.exit)
	}
	u.expect("exhausted/laps", "run", "task.md", "--allow-green", "--max-laps", "1")
}

func TestADetachedRunCanBeFollowedAndCancelled(t *testing.T) {
	u := hangingUser(t, hang, "false")
	if id := u.sh("lapwing run task.md --id r --detach 2>/dev/null"); id != "r" {
		t.Fatalf("printed %q", id)
	}
	u.awaitFile("../out/hanging")
	u.expect("running/", "show", "r")
	for _, second := range [][]string{{"resume", "r"}, {"run", "task.md"}} {
		if e := u.lapwing(second...); e.exit != 2 {
			t.Errorf("%s beside a live run: %+v", second[0], e)
		}
	}
	want := "lapwing: run is owned by another process: r\nWatch it with `lapwing log --follow r`, or stop it with `lapwing cancel r`.\n"
	if e := u.lapwing("resume", "r", "--detach"); e.exit != 2 || e.stderr != want {
		t.Errorf("a detached resume beside a live run: %+v", e)
	}
	contains(t, u.lapwing("log", "r", "--lap", "9").stderr, "no lap 9 yet", "--follow")

	follower := u.start("log", "--follow", "r")
	u.sh("lapwing cancel r")
	follower.wait()
	contains(t, follower.stdout.String(), "agent working", "cancelled (requested)")
	if !u.nothingHangs() {
		t.Error("the agent outlived its run")
	}
}

// terminal starts a script in a terminal of its own.
func (u *user) terminal(script string) *os.File {
	u.Helper()
	c := u.command("sh", "-c", script)
	c.Env = append(c.Env, "TERM=xterm")
	screen, err := pty.StartWithSize(c, &pty.Winsize{Rows: 24, Cols: 160})
	must(u, err)
	u.Cleanup(func() { _ = screen.Close(); _ = c.Wait() })
	return screen
}

func TestARunSurvivesItsTerminal(t *testing.T) {
	for name, script := range map[string]string{
		"nohup":  "nohup lapwing run task.md --id r >$OUT/log",
		"detach": "lapwing run task.md --id r --detach; sleep 600",
	} {
		t.Run(name, func(t *testing.T) {
			u := hangingUser(t, "echo yes >$OUT/began; until [ -e $OUT/closed ]; do sleep 0.05; done; touch done", "test -f done")
			screen := u.terminal(script)
			u.awaitFile("../out/began")
			must(t, screen.Close())
			u.sh("touch $OUT/closed; lapwing log --follow r")
			u.expect("succeeded/verified", "show", "r")
		})
	}
}

func TestATerminalShowsProgressAndNoForeignControlCharacters(t *testing.T) {
	const steer = `printf 'be\033]0;title\007\033[2Jfore\n'; `
	for name, colour := range map[string]bool{"": true, "NO_COLOR=1": false} {
		t.Run(name, func(t *testing.T) {
			u := hangingUser(t, steer+"until [ -e $OUT/seen ]; do sleep 0.05; done", steer+"false")
			screen := u.terminal(name + " lapwing run task.md --max-laps 1")
			var shown strings.Builder
			for !strings.Contains(shown.String(), "1 of 1 laps") || !strings.Contains(shown.String(), "│ before") {
				_, err := io.CopyN(&shown, screen, 1)
				must(t, err)
			}
			u.sh("touch $OUT/seen")
			_, _ = io.Copy(&shown, screen) // a closed terminal reads as an error

			contains(t, shown.String(), "lap 1   agent", "gate red", "lapwing resume")
			for _, foreign := range []string{"\x1b]", "\x1b[2J", "\a"} {
				if strings.Contains(shown.String(), foreign) {
					t.Errorf("%q reached the terminal", foreign)
				}
			}
			if strings.Contains(shown.String(), "\x1b[") != colour {
				t.Errorf("colour should be %v in %q", colour, shown.String())
			}
		})
	}
}
