package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// waitingAgent works once the file go exists.
const waitingAgent = `echo x >> started; until test -e go; do sleep 0.05; done; echo x >> lines`

// missNight makes it as if the machine had been off through many of a schedule's times.
func (u *user) missNight(name string) {
	path := u.root + "/state/schedules/" + name + ".json"
	data, err := os.ReadFile(path)
	must(u, err)
	must(u, os.WriteFile(path, regexp.MustCompile(`"since": ".*"`).ReplaceAll(data, []byte(`"since": "2020-01-01T00:00:00Z"`)), 0o600))
}

func (u *user) awaitState(command, words string) {
	u.Helper()
	u.await(words, func() bool { return strings.Contains(u.sh("lapwing "+command), words) })
}

func TestServeAndCronShareOneFiring(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.lapwing("schedule", "add", "night", "--cron", "0 0 29 2 *", "--tz", "UTC", "--prompt", "Work.", "--until", "test -e lines", "--agent-cmd", waitingAgent)
	u.missNight("night")
	u.serve()
	u.awaitFile("started")

	u.missNight("night")
	line := strings.SplitN(strings.Split(u.sh("lapwing schedule print night"), "\n")[1], " ", 6)[5]
	cron := func() string {
		c := u.command("/bin/sh", "-c", line)
		c.Dir, c.Env = "/", []string{"HOME=" + u.root + "/home", "PATH=/usr/bin:/bin"}
		out, err := c.CombinedOutput()
		must(t, err)
		return string(out)
	}
	if e := u.lapwing("schedule", "fire", "night"); cron() != "" || e.exit != 2 || !strings.Contains(e.stderr, "never overlap") {
		t.Fatalf("a second firing: exit %d\n%s", e.exit, e.stderr)
	}
	u.write("-- go --\n")
	u.awaitState("schedule list", "succeeded/verified")
	u.await("the firing's end", func() bool { return !strings.Contains(u.sh("cat $LAPWING_HOME/schedules/night.json"), "2020-") })
	if cron() != "" || u.read("started") != "x\n" {
		t.Errorf("missed times fired again: %q", u.read("started"))
	}
	u.missNight("night")
	u.await("cron's own firing", func() bool { return strings.Contains(cron()+u.sh("lapwing schedule list"), "already_green") })
}

func TestServeResumesOnlyWhatIsItsToResume(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	crash := func(verb, id string) {
		u.sh("mkdir " + id)
		in := *u
		in.dir += "/" + id
		p := in.start(verb, "--id", id, "--prompt", "Work.", "--until", `test "$(wc -l < lines)" -ge 2`, "--agent-cmd", waitingAgent)
		in.awaitFile("started")
		must(t, p.Process.Kill())
		p.wait()
		in.write("-- go --\n")
	}
	crash("lap", "bylap")
	crash("run", "whole")
	u.serve()
	u.awaitState("show whole", "succeeded")
	u.expect("interrupted/", "show", "bylap")
}

func TestServeTakesAScheduledPlanThroughASleepAndAnApproval(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.withChecker()
	u.write(`-- plan.ts --
import { approve, sleep } from "lapwing";
export default async function (input: { n: number }) {
  await approve("Go on?");
  await sleep(10);
  return input.n + 1;
}`)
	u.sh(`lapwing schedule add sum plan.ts --cron @yearly --tz UTC --input '{"n": 41}'`)
	id := u.expect("needs_human/approval", "schedule", "fire", "sum").ID
	contains(t, u.sh("lapwing schedule list"), "paused by its run")
	u.serve()
	u.sh("lapwing approve " + id)
	u.awaitState("show --json "+id, `"output":42`)
	contains(t, u.sh("lapwing schedule list --json"), `"paused":false`)
}

func TestAWakingThatComesTooLateLeavesARunCancelled(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.expect("sleeping/", "lap", "--id", "r", "--prompt", "Work.", "--until", `test "$(wc -l < lines)" -ge 2`, "--agent-cmd", "echo x >> lines")
	u.sh("lapwing cancel r")
	u.expect("cancelled/requested", "resume", "r", "--unasked")
	u.expect("succeeded/verified", "resume", "r")
}

func TestAScheduledRunIsWokenWithItsOwnPath(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(`-- bin/agent --
#!/bin/sh
if test $LAPWING_LAP = 1; then echo '{"ask": "How?"}' > $LAPWING_REPORT; else touch done; fi
`)
	u.sh(`chmod +x bin/agent; PATH=$PWD/bin:$PATH lapwing schedule add night --cron @yearly --tz UTC --prompt Work. --until "test -e done" --agent-cmd agent`)
	id := u.expect("needs_human/question", "schedule", "fire", "night").ID
	u.serve()
	u.sh("lapwing answer " + id + " So.")
	u.awaitState("show "+id, "succeeded")
}
