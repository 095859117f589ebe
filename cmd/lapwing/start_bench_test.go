package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/journal/sqlite"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// BenchmarkStart sets a loop in a workspace that has had 2,500 runs against one in a workspace
// that has had 50: from the command until its agent is at work, and until the end of its one lap.
func BenchmarkStart(b *testing.B) {
	type side struct {
		*user
		untilAgent, whole []float64
	}
	few, many := &side{user: newUser(b)}, &side{user: newUser(b)}
	few.haveRuns(50)
	many.haveRuns(2500)
	for b.Loop() {
		for _, s := range []*side{few, many} {
			began := time.Now()
			s.expect("exhausted/laps", "run", "--prompt", "Work.", "--until", "false", "--agent-cmd", "echo more >>src/work", "--max-laps", "1")
			s.whole = append(s.whole, time.Since(began).Seconds()*1000)
			work, err := os.Stat(filepath.Join(s.dir, "src/work"))
			must(b, err)
			s.untilAgent = append(s.untilAgent, work.ModTime().Sub(began).Seconds()*1000)
		}
	}
	b.ReportMetric(testenv.Median(few.untilAgent), "ms/start-after-50")
	b.ReportMetric(testenv.Median(many.untilAgent)/testenv.Median(few.untilAgent), "x-after-50")
	b.ReportMetric(testenv.Median(many.whole)/testenv.Median(few.whole), "x-after-50/whole-run")
}

// haveRuns leaves what so many loops would, each of which changed a file: its place in
// the journal, and its snapshots. Real ones, with their sandboxes, would take ten minutes.
func (u *user) haveRuns(count int) {
	u.write("-- src/work --\n")
	home := filepath.Join(u.root, "state")
	journal, err := sqlite.Open(home)
	must(u, err)
	defer func() { must(u, journal.Close()) }()
	ws, err := workspace.Open(home, u.dir)
	must(u, err)

	verified := engine.Flow{
		Run: func(*engine.Run) (engine.Outcome, error) {
			return engine.Outcome{State: engine.Succeeded, Cause: engine.Verified}, nil
		},
		Tools: func(string, engine.Start) (engine.Toolbox, error) { return engine.Toolbox{}, nil },
	}
	runs := &engine.Engine{Store: journal, Machine: journal.Machine, Flows: map[string]engine.Flow{loop.Name: verified}}
	for i := range count {
		id, err := runs.Create(engine.NewID(), engine.Start{Flow: loop.Name, Title: "Work.", Workspace: u.dir})
		must(u, err)
		_, err = runs.Drive(u.Context(), id, engine.Options{})
		must(u, err)

		release, err := ws.Claim(id)
		must(u, err)
		u.write(fmt.Sprintf("-- src/work --\n%d\n", i))
		_, err = ws.Snapshot(u.Context())
		must(u, err)
		release()
	}
}
