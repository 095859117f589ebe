package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"golang.org/x/sync/errgroup"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal/sqlite"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// BenchmarkCluster makes trivial durable calls, 64 at a time, in three ways. Lapwing's times are those of its whole command.
func BenchmarkCluster(b *testing.B) {
	const calls, width, steps = 20_000, 64, 10
	m := newTeam(b, fmt.Sprintf(`-- plan.ts --
import { map, random } from "lapwing";
export default async () => (await map([...Array(%d).keys()], () => random(), { concurrency: %d })).length;
`, calls, width))
	m.worker("worker")

	temporal, err := client.Dial(client.Options{HostPort: m.temporal.Address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	must(b, err)
	defer temporal.Close()
	step := func(context.Context) error { return nil }
	stepwise := func(ctx workflow.Context) (err error) {
		for i := 0; i < steps && err == nil; i++ {
			err = workflow.ExecuteActivity(workflow.WithStartToCloseTimeout(ctx, time.Minute), step).Get(ctx, nil)
		}
		return err
	}
	plain := worker.New(temporal, "plain", worker.Options{})
	plain.RegisterWorkflow(stepwise)
	plain.RegisterActivity(step)
	must(b, plain.Start())
	defer plain.Stop()

	var alone, remote, activities []float64
	for b.Loop() {
		alone = append(alone, calls*1000/testenv.Millis(func() { m.expect("succeeded/completed", "run", "plan.ts") }))
		remote = append(remote, calls*1000/testenv.Millis(func() { m.expect("succeeded/completed", "run", "plan.ts", "--remote") }))
		activities = append(activities, width*steps*1000/testenv.Millis(func() {
			var all errgroup.Group
			for range width {
				all.Go(func() error {
					run, err := temporal.ExecuteWorkflow(b.Context(), client.StartWorkflowOptions{TaskQueue: "plain"}, stepwise)
					if err != nil {
						return err
					}
					return run.Get(b.Context(), nil)
				})
			}
			must(b, all.Wait())
		}))
	}
	b.ReportMetric(testenv.Median(remote), "calls/s")
	b.ReportMetric(testenv.Median(remote)/testenv.Median(alone), "x-postgres")
	b.ReportMetric(testenv.Median(remote)/testenv.Median(activities), "x-temporal")
}

// BenchmarkFrozenWorker times the move of a run from a worker that gets SIGSTOP to another, with the default silence.
func BenchmarkFrozenWorker(b *testing.B) {
	var slowest float64
	for b.Loop() {
		m := newTeam(b, refundsForEver)
		m.env = append(m.env, "LAPWING_STORE="+m.postgres.URL)
		frozen := m.worker("frozen")
		m.sh("lapwing run plan.ts --remote --detach --id r")
		m.await("a refund", func() bool { return m.effects() > 0 })
		m.workerAtWork("other")
		must(b, frozen.Process.Signal(syscall.SIGSTOP))
		slowest = max(slowest, testenv.Millis(func() { m.awaitMove("r", "other") }))
		m.sh("lapwing cancel r")
	}
	b.ReportMetric(slowest/1000, "s-to-move")
}

// BenchmarkParked compares `serve` among 10,000 runs that wait for a person with `serve` among 1,000.
func BenchmarkParked(b *testing.B) {
	for b.Loop() {
		fewMB, fewMillis := amongParked(b, 1000)
		manyMB, manyMillis := amongParked(b, 10_000)
		b.ReportMetric(manyMB, "MB")
		b.ReportMetric(manyMB/fewMB, "x-memory")
		b.ReportMetric(manyMillis, "ms-to-wake")
		b.ReportMetric(manyMillis/fewMillis, "x-wake")
	}
}

// amongParked returns the peak memory of `serve`, and the median time from an approval to the end of its run.
func amongParked(b *testing.B, parked int) (megabytes, millis float64) {
	u := newUser(b)
	u.withChecker()
	u.write("-- plan.ts --\nimport { approve } from \"lapwing\";\nexport default () => approve(\"Go?\");\n")
	woken := numbered("w%d", 9)
	for _, id := range woken {
		u.expect("needs_human/approval", "run", "plan.ts", "--id", id)
	}
	j, err := sqlite.Open(u.root + "/state")
	must(b, err)
	defer func() { must(b, j.Close()) }()
	e := &engine.Engine{Store: j, Flows: map[string]engine.Flow{"plan": {
		Version: 1,
		Tools:   func(string, engine.Start) (engine.Toolbox, error) { return engine.Toolbox{}, nil },
		Run: func(r *engine.Run) (engine.Outcome, error) { // it parks as that plan does, and sooner
			_, err := engine.Do[any](r, engine.Ask("approve", engine.Approval, "Go?"))
			return engine.Outcome{}, err
		},
	}}}
	like, err := e.Status(woken[0])
	must(b, err)
	for _, id := range numbered("p%d", parked-len(woken)) {
		if _, err = e.Create(id, like.Start); err == nil {
			_, err = e.Drive(b.Context(), id, engine.Options{})
		}
		must(b, err)
	}

	s := u.serve()
	defer s.stop()
	var times []float64
	for _, id := range woken {
		u.sh("lapwing approve " + id)
		times = append(times, testenv.Millis(func() {
			u.await(id, func() bool { run, _ := e.Status(id); return run.State == engine.Succeeded })
		}))
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process.Pid))
	must(b, err)
	kilobytes, err := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(string(status))[1], 64)
	must(b, err)
	return kilobytes / 1024, testenv.Median(times)
}
