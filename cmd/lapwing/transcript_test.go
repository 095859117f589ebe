package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/connect/transcript"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/journal/postgres"
	"github.com/lapwing/lapwing/internal/journal/sqlite"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// onlooker reads runs as the page does.
func (u *user) onlooker(j *journal.Journal, err error) *engine.Engine {
	must(u, err)
	u.Cleanup(func() { must(u, j.Close()) })
	return &engine.Engine{Store: j}
}

// transcriptOf returns a lap's entries from `log --json`, and checks that reading by pages gives the same.
func (u *user) transcriptOf(runs *engine.Engine, id string, lap int) (logged []report.TranscriptEntry) {
	u.Helper()
	for line := range strings.Lines(u.sh(fmt.Sprintf("lapwing log %s --lap %d --json", id, lap))) {
		var entry struct {
			Kind    engine.Kind
			Payload json.RawMessage
		}
		must(u, json.Unmarshal([]byte(line), &entry))
		if entry.Kind == report.KindTranscript {
			logged = append(logged, report.TranscriptEntry{})
			must(u, json.Unmarshal(entry.Payload, &logged[len(logged)-1]))
		}
	}
	var paged []report.TranscriptEntry
	for from := ""; ; {
		page, err := report.ReadTranscript(runs, id, lap, from)
		must(u, err)
		if len(page.Entries) == 0 {
			break
		}
		paged = append(paged, page.Entries...)
		from = page.Next
	}
	if !slices.Equal(logged, paged) {
		u.Errorf("the log has %d entries and the pages %d, or they differ", len(logged), len(paged))
	}
	return logged
}

func (u *user) hasOutline(entries []report.TranscriptEntry, want ...string) {
	u.Helper()
	var got []string
	for _, e := range entries {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(e.Attempt, e.Role, e.Kind, e.Tool, e.Text)), " "))
	}
	if !slices.Equal(got, want) {
		u.Errorf("got  %q\nwant %q", got, want)
	}
}

// watchedTask has one task. Its agent blocks in the first lap, and its reviewer the first time that it is started.
const watchedTask = `-- task.md --
---
tasks: [{prompt: Finish., until: test -e done}]
agent_cmd: sh agent.sh
review: {agent_cmd: sh review.sh}
env: [MY_KEY]
writable: ../out
---
-- agent.sh --
if [ $LAPWING_LAP = 1 ]; then
	printf '\033[2Jthe key is made-up'; printf -- '-value\n'
	exec sleep 600
fi
echo finishing >&2
touch done
-- review.sh --
if [ ! -e $OUT/again ]; then echo reading; exec sleep 600; fi
echo VERDICT: sound
`

func TestATranscriptIsLiveAndOutlastsAKill(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) {
		u := hostUser(t, watchedTask)
		u.watchKillAndPrune(u.onlooker(sqlite.Open(u.root + "/state")))
	})
	t.Run("postgres", func(t *testing.T) {
		u := hostUser(t, watchedTask)
		url := testenv.StartPostgres(t).URL
		u.env = append(u.env, "LAPWING_STORE="+url)
		u.watchKillAndPrune(u.onlooker(postgres.Connect(u.root+"/onlooker", url)))
	})
}

func (u *user) watchKillAndPrune(runs *engine.Engine) {
	u.env = append(u.env, "MY_KEY=made-up-value")
	awaitLatest := func(want string) {
		u.await(want, func() bool {
			for r, err := range runs.RecordsBackward("r/1") {
				if err == nil && r.Kind == engine.KindIntent { // there is no such run at first
					latest, _, err := report.LatestEntry(runs, "r/1", r.Seq)
					return err == nil && latest.Text == want
				}
			}
			return false
		})
	}
	kill := func(p *process) {
		must(u, p.Process.Kill())
		p.wait()
		u.await("its owner to be gone", func() bool { return !runs.Store.Owned("r") && !runs.Store.Owned("r/1") })
	}

	driver := u.start("run", "task.md", "--id", "r")
	u.await("the run to have an owner", func() bool { return runs.Store.Owned("r/1") })
	follower := u.command("lapwing", "log", "r", "--follow")
	out, err := follower.StdoutPipe()
	must(u, err)
	must(u, follower.Start())
	lines := bufio.NewScanner(out)
	for !strings.HasSuffix(lines.Text(), "  [r/1] lap 1   │ the key is [secret MY_KEY]") {
		if !lines.Scan() {
			u.Fatalf("the log ended without the agent's line:\n%s", driver.wait().stderr)
		}
	}
	awaitLatest("the key is [secret MY_KEY]")
	kill(driver)
	must(u, follower.Wait())

	driver = u.start("resume", "r")
	awaitLatest("reading")
	kill(driver)
	u.sh("touch $OUT/again")
	u.expect("succeeded/verified", "resume", "r")

	u.hasOutline(u.transcriptOf(runs, "r/1", 1), "1 agent output the key is [secret MY_KEY]")
	u.hasOutline(u.transcriptOf(runs, "r/1", 2), "1 agent output finishing", "2 reviewer output reading", "3 reviewer output VERDICT: sound")
	if latest, found, err := report.LatestEntry(runs, "r/1", 1); found || err != nil {
		u.Errorf("a record that starts no agent is at %+v, %v", latest, err)
	}
	contains(u, u.sh("lapwing replay r"), "as recorded")
	contains(u, u.lapwing("log", "r/1", "--lap", "3").stderr, "no lap 3")

	var intent int64
	for r, err := range runs.Records("r/1", 0) {
		must(u, err)
		if r.Kind == engine.KindIntent && r.Call == "lap/1/agent" {
			intent = r.Seq
		}
	}
	before, _ := runs.StreamLength("r/1", intent)
	u.sh("lapwing prune --older-than 0s")
	if after, err := runs.StreamLength("r/1", intent); before != 1 || after != 0 || err != nil {
		u.Errorf("pruning took the stream from %d items to %d: %v", before, after, err)
	}
}

func TestALapThatPrintsTooMuchKeepsItsEnd(t *testing.T) {
	u := hostUser(t, "")
	// The first line has the secret across the length at which a line is cut.
	const agent = `printf '%16376s%s\n' x $MY_KEY; yes $(printf %02000d 0) | head -n 4000; echo the end; touch done`
	u.write("-- task.md --\n---\nuntil: test -e done\nenv: [MY_KEY]\nagent_cmd: sh agent.sh\n---\nPrint.\n-- agent.sh --\n" + agent)
	u.env = append(u.env, "MY_KEY=made-up-value")
	u.expect("succeeded/verified", "run", "task.md", "--id", "r")

	entries := u.transcriptOf(u.onlooker(sqlite.Open(u.root+"/state")), "r", 1)
	hasGap := slices.ContainsFunc(entries, func(e report.TranscriptEntry) bool { return e.Kind == transcript.Gap })
	if last := entries[len(entries)-1]; !hasGap || last.Text != "the end" || !strings.HasSuffix(entries[0].Text, " x") {
		t.Errorf("of %d entries, the first is %q and the last %+v", len(entries), strings.TrimSpace(entries[0].Text), last)
	}
}

func TestTheBuiltinAgentsTranscriptComesFromItsRecords(t *testing.T) {
	u, _ := builtinUser(t, use("shell", map[string]any{"command": "touch done; echo oops; exit 3"}), say("Made it."))
	u.expect("succeeded/verified", "run", "task.md", "--id", "r")
	u.hasOutline(u.transcriptOf(u.onlooker(sqlite.Open(u.root+"/state")), "r", 1),
		"1 agent tool_call shell touch done; echo oops; exit 3", "1 agent tool_result shell oops [Exit 3.]", "1 agent words Made it.")
	if log := u.sh("lapwing log r"); strings.Count(log, "shell touch done") != 1 {
		t.Errorf("the call is not told once:\n%s", log)
	}
}

func TestAHostedLapKeepsWhatItsHooksHear(t *testing.T) {
	u := hostUser(t, counting+pushRule)
	s := u.session("s")
	s.types("/lapwing task.md --id r")
	s.refusal("ls")
	s.refusal("echo A=made-up >>api/.env")
	refusal := strings.Join(strings.Fields(s.refusal("git push")), " ")
	s.stops("All done!")
	u.sh("lapwing cancel r")
	u.hasOutline(u.transcriptOf(u.onlooker(sqlite.Open(u.root+"/state")), "r", 1), "1 agent tool_call run ls", "1 agent tool_call run echo … api/.env",
		"1 agent tool_call run git push", "1 agent tool_result run refused: "+refusal, "1 agent words All done!")
}
