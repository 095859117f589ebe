package main

import (
	"fmt"
	"testing"

	"github.com/lapwing/lapwing"
)

const countingAgent = "echo lap >>laps"

// runners each take task.md to its end, and return the run's id and how often they were called on.
var runners = map[string]func(u *user) (id string, calls int){
	"a shell, whose state moves between jobs": func(u *user) (string, int) {
		calls := 1
		for ; u.lapwing("lap", "task.md", "--id", "r").exit == 75; calls++ {
			u.sh("cd ..; tar -cf job.tar project state; chmod -R u+w state; rm -r project state; tar -xf job.tar")
		}
		return "r", calls
	},
	"a stop hook": func(u *user) (string, int) { return u.underStopHook("r", countingAgent, "task.md").ID, 0 },
	"/lapwing":    func(u *user) (string, int) { return u.underSlashCommand("r", countingAgent, "task.md").ID, 0 },
	"a schedule": func(u *user) (string, int) {
		u.sh("lapwing schedule add s task.md --cron @daily --one-lap")
		for calls := 1; ; calls++ {
			if e := u.lapwing("schedule", "fire", "s", "--json"); e.exit != 75 {
				return e.ID, calls
			}
		}
	},
	"the Go package": func(u *user) (string, int) {
		_, _ = lapwing.Loop{Spec: "task.md"}.Run(u.Context(), lapwing.Options{ID: "r", Home: u.root + "/state", Workspace: u.dir}) // show says how it went
		return "r", 0
	},
}

func TestOneSpecEndsAlikeUnderEveryRunner(t *testing.T) {
	for name, run := range runners {
		for budget, want := range map[int]string{5: "succeeded/verified", 2: "exhausted/laps"} {
			t.Run(name+"/"+want, func(t *testing.T) {
				t.Parallel()
				u, laps := newUser(t), min(budget, 3)
				u.write(fmt.Sprintf("-- laps --\n-- task.md --\n---\nuntil: test $(wc -l <laps) -ge 3\nagent_cmd: %s\nbudget: {laps: %d}\n---\nCount to three.\n", countingAgent, budget))
				id, calls := run(u)
				e := u.lapwing("show", id, "--json")
				if e.State+"/"+e.Cause != want || e.Used.Laps != laps || len(u.read("laps")) != laps*len("lap\n") || calls != 0 && calls != laps {
					t.Errorf("after %d calls, %q and %d laps, it is %s/%s: %s", calls, u.read("laps"), e.Used.Laps, e.State, e.Cause, e.Detail)
				}
				u.sh("lapwing replay " + id)
			})
		}
	}
}
