package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/connect/agents"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/testkit/clitest"
	"github.com/lapwing/lapwing/internal/testkit/mockmodel"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// cliUser has the pytest project, and one real agent CLI that talks to a mock model.
func cliUser(t *testing.T, name string, script ...mockmodel.Reply) (*user, *mockmodel.Server, []string) {
	t.Parallel()
	u, mock := userOf(t, pyProject), mockmodel.Start(t, script...)
	u.env = slices.Concat(clitest.Env(t, name, mock), []string{"LAPWING_HOME=" + u.root + "/state"})
	u.prependPath(testenv.Runners(t) + "/venv/bin")
	return u, mock, []string{"run", "--id", "r", "--prompt", "Fix mul.", "--until", "pytest -q"}
}

func TestEachAgentCLITakesAProjectFromRedToGreen(t *testing.T) {
	for _, name := range agents.Names() {
		t.Run(name, func(t *testing.T) {
			fix, words := clitest.Shell(name, "echo $((6*7))nd; "+pyProject.fix+"; touch ../escaped"), mockmodel.Reply{Text: "Fixed."}
			fix.Usage, words.Usage = mockmodel.Usage{Input: 1000, Output: 20}, mockmodel.Usage{Input: 2000, Output: 3}
			u, mock, run := cliUser(t, name, fix, words)

			e := u.expect("succeeded/verified", run...)
			contains(t, e.stderr, "agent   "+name, "sandbox bubblewrap", "lap 1   │ run echo ", "Fixed.")
			out, err := u.command("lapwing", "log", "r", "--lap", "1").Output()
			must(t, err)
			log := string(out)
			contains(t, log, "42nd", `lap 1   │ says "Fixed."`)
			if strings.Count(log, "│ run ") != 1 {
				t.Errorf("the call is not told once:\n%s", log)
			}
			contains(t, strings.Join(mock.Requests()[0].User, "\n"), "Fix mul.", "assert 5 == 6")
			if shown := u.expect("succeeded/verified", "show", "r"); shown.Used.Tokens != 3023 {
				t.Errorf("the journal has %d tokens", shown.Used.Tokens)
			}
			u.sh("test ! -e ../escaped")
		})
	}
}

func TestABadLoginFailsAtOnce(t *testing.T) {
	u, _, run := cliUser(t, "claude", clitest.BadLogin())
	if e := u.expect("failed/error", run...); e.Used.Laps != 1 || !strings.Contains(e.Detail, "cannot work") {
		t.Errorf("%+v", e)
	}
}

func TestAUsageLimitSleepsUntilItsResetAndChargesNoLap(t *testing.T) {
	reset := time.Now().Add(2 * time.Hour).Truncate(time.Minute)
	u, _, run := cliUser(t, "codex", clitest.UsageLimit("codex", reset))
	p := u.start(run...)
	u.awaitLog("r", "sleeping until")
	e := u.expect("sleeping/", "show", "r")
	if late := e.Wake.Sub(reset); late < 0 || late > 2*time.Minute || e.Used.Laps != 0 {
		t.Errorf("wakes at %s for a reset at %s, with %d laps charged", e.Wake, reset, e.Used.Laps)
	}
	u.lapwing("cancel", "r")
	if p.wait().exit != 130 {
		t.Error("the sleeping run was not cancelled")
	}
}

func TestAFeatureGoesFromASentenceToVerified(t *testing.T) {
	for _, box := range []string{"bubblewrap", "landlock"} {
		for _, place := range []string{"in place", "in a worktree"} {
			t.Run(box+"/"+place, func(t *testing.T) {
				_, err := sandbox.Detect(box)
				testenv.Need(t, err == nil, box)
				t.Parallel()
				u, mock := greenUser(t, pyProject, ""), mockmodel.StartFunc(t, addsBye)
				u.env = slices.Concat(clitest.Env(t, "claude", mock), []string{"LAPWING_HOME=" + u.root + "/state", "LAPWING_SANDBOX=" + box})
				u.prependPath(testenv.Runners(t) + "/venv/bin")
				u.sh("git config user.name test; git config user.email test@example.com")
				run, work := []string{"run", "--id", "r", "--prompt", "Add bye().", "--until", "pytest -q"}, "git diff"
				if place == "in a worktree" {
					run, work = append(run, "--worktree"), "git diff --exit-code; git -C $LAPWING_HOME/worktrees/r diff"
				}

				e := u.expect("succeeded/verified", run...)
				contains(t, e.stderr, "sandbox "+box, "lap 1   no test fails without the change", "lap 2   the reviewer could not refute the work")
				hasName(t, e.Evidence.RedToGreen, "test_bye")
				contains(t, u.sh(work), "+def bye", "+def test_bye")
			})
		}
	}
}

// addsBye is a model that writes a feature, adds its test only when asked, and as a reviewer finds that sound.
func addsBye(r mockmodel.Request) mockmodel.Reply {
	prompt := strings.Join(r.User, "\n")
	switch {
	case strings.Contains(prompt, "# Review"):
		return mockmodel.Reply{Text: "VERDICT: sound"}
	case len(r.Results) > 0:
		return mockmodel.Reply{Text: "Done."}
	case strings.Contains(prompt, "# Lap 2"):
		return clitest.Shell("claude", pyByeTest)
	}
	return clitest.Shell("claude", pyBye)
}
