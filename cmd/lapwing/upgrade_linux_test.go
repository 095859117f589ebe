package main

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/testkit/mockmodel"
)

var (
	record   = flag.String("record", "", "stop runs halfway, and keep all their files as testdata/upgrade/`NAME`.tgz")
	recorder = flag.String("recorder", "", "record with the `PROGRAM` of an earlier release, which must be named lapwing")
)

// A halfwayRun is how a release stops a run, and how any later one must finish it.
type halfwayRun struct {
	id, files     string
	before, after cast
	stop, finish  func(u *user)
}

// halfway has a run of each flow.
var halfway = []halfwayRun{
	{
		id: "loop",
		files: noTodos + `-- fixtures/want --
2
-- task.md --
---
until: grep -qxf fixtures/want count
agent_cmd: echo $LAPWING_LAP >count; echo 1 >fixtures/want
protect: [fixtures/**]
---
Count.
`,
		stop: func(u *user) { u.expect("exhausted/laps", "run", "task.md", "--id", "loop", "--max-laps", "1") },
		finish: func(u *user) {
			// The agent changes the protected file for a second time, and the person prefers their own version.
			u.expect("needs_human/approval", "resume", "loop", "--max-laps", "2")
			u.sh("echo 3 >>fixtures/want; lapwing approve loop")
			u.expect("succeeded/verified", "resume", "loop")
			contains(u, u.sh("lapwing diff loop 2; lapwing rewind loop 1; echo count $(cat count)"), "-1\n+2", "count 1")
		},
	},
	{
		id:     "agent",
		before: cast{worker: []mockmodel.Reply{use("remember", map[string]any{"note": "done is a file."}), use("ask", map[string]any{"question": "May I?"})}},
		after:  cast{worker: []mockmodel.Reply{writes("done", ""), say("Made it.")}},
		stop: func(u *user) {
			u.expect("needs_human/question", "run", "--id", "agent", "--prompt", "Make done.", "--until", "test -f done")
		},
		finish: func(u *user) {
			u.sh("lapwing answer agent Yes.")
			if e := u.expect("succeeded/verified", "resume", "agent"); e.Used.Laps != 1 || e.Used.Tokens != 4400 {
				u.Errorf("used %+v", e.Used)
			}
			contains(u, u.sh("lapwing memory"), "done is a file.")
		},
	},
	{
		id: "plan",
		files: `-- plan.ts --
import { infer, map, tools } from "lapwing";
export const uses = ["shop.refund", "shop.close_account"];
export default async function () {
  const order = await infer("Which order?");
  await map([order, "o2"], (order) => tools.shop.refund({ order }, { once: order }));
  await tools.shop.close_account({ customer: "c1" });
  await tools.shop.refund({ order }, { once: order });
}
`,
		before: cast{worker: replies("o1")},
		stop:   func(u *user) { u.expect("needs_human/approval", "run", "plan.ts", "--id", "plan") },
		finish: func(u *user) {
			u.sh("lapwing approve plan")
			u.expect("succeeded/completed", "resume", "plan")
			u.ledgerIs("refund o1", "refund o2", "close_account c1")
		},
	},
	{
		id: "long", // enough calls for a checkpoint
		files: `-- plan.ts --
import { log, tools } from "lapwing";
export const uses = ["shop.close_account"];
export default async function () {
  for (let i = 0; i < 1200; i++) log("line");
  await tools.shop.close_account({ customer: "c1" });
}
`,
		stop: func(u *user) { u.expect("needs_human/approval", "run", "plan.ts", "--id", "long") },
		finish: func(u *user) {
			records := u.sh("lapwing log long --json")
			if strings.Count(records, `"call":"log/`) != 2*1200 || !strings.Contains(records, `"checkpoint"`) {
				u.Errorf("its records are not whole: %.2000s", records)
			}
			u.sh("lapwing approve long")
			u.expect("succeeded/completed", "resume", "long")
			u.ledgerIs("close_account c1")
		},
	},
	{
		id:     "do",
		before: cast{proposer: replies(planHarness), author: replies(refunding(`["o1", "o2", "o3"]`)), reviewer: replies(soundPlan)},
		stop: func(u *user) {
			u.expect("needs_human/approval", "do", "Refund three.", "--id", "do")
			u.sh("lapwing approve do")
			u.expect("exhausted/effects", "resume", "do")
		},
		finish: func(u *user) {
			u.expect("succeeded/completed", "resume", "do", "--max-effects", "3")
			u.ledgerIs("refund o1", "refund o2", "refund o3")
		},
	},
}

func TestRunsThatAnEarlierReleaseLeftGoOn(t *testing.T) {
	t.Parallel()
	// A run holds the path of its workspace, so the files must be where they were.
	const root = "/tmp/lapwing-upgrade"
	lock := flock.New(root + ".lock")
	must(t, lock.Lock())
	t.Cleanup(func() { must(t, lock.Close()) })
	arrive := func(t *testing.T) *user {
		must(t, sandbox.Discard(root))
		must(t, os.Mkdir(root, 0o700))
		u := userAt(t, root)
		u.withChecker()
		return u
	}
	in := func(u user, t *testing.T, project string, models cast) *user {
		u.TB, u.dir = t, filepath.Join(u.dir, project)
		u.env = append(mockmodel.Strict{}.Start(t, models.script()).Env(), u.env...)
		return &u
	}
	folder, err := filepath.Abs("testdata/upgrade")
	must(t, err)
	runs := slices.Concat(halfway, halfwayLoops)

	if *record != "" {
		t.Run("record", func(t *testing.T) {
			u := arrive(t)
			toRecord := halfway
			if *recorder != "" {
				toRecord = runs // only an earlier release stops loops where they need a migration
				u.program = *recorder
				u.prependPath(filepath.Dir(*recorder))
			}
			for _, run := range toRecord {
				t.Run(run.id, func(t *testing.T) {
					u := in(*u, t, run.id, run.before)
					u.write(shopConfig + "network: none\n" + run.files)
					run.stop(u)
				})
			}
			must(t, u.command("tar", "-C", root, "--numeric-owner", "--exclude=state/scratch", "-czf", filepath.Join(folder, *record+".tgz"), "project", "state").Run())
		})
	}

	releases, _ := filepath.Glob(folder + "/*.tgz")
	finished := map[string]bool{}
	for _, release := range releases {
		t.Run(strings.TrimSuffix(filepath.Base(release), ".tgz"), func(t *testing.T) {
			u := arrive(t)
			must(t, u.command("tar", "-C", root, "--no-same-owner", "-xzf", release).Run())
			for _, run := range runs {
				if _, err := os.Stat(filepath.Join(u.dir, run.id)); err != nil {
					continue // it is in another archive
				}
				finished[run.id] = true
				t.Run(run.id, func(t *testing.T) {
					u := in(*u, t, run.id, run.after)
					contains(t, u.sh("lapwing replay "+run.id), "as recorded")
					run.finish(u)
					contains(t, u.sh("lapwing replay "+run.id), "as recorded")
				})
			}
		})
	}
	if len(finished) != len(runs) {
		t.Errorf("the archives have only %d of the %d runs", len(finished), len(runs))
	}
}
