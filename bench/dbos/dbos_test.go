// Package dbos_test compares Lapwing with DBOS Transact. It is a module of its own,
// so that nobody who installs Lapwing downloads DBOS.
package dbos_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/lapwing/lapwing/bench"
)

const calls = 100 * bench.Width

// BenchmarkDurableCalls makes the same calls to the same tool, 64 at once, from a
// TypeScript plan and from DBOS workflows in Go. DBOS does so in two ways: one
// workflow that fans out, as the plan does, and 64 workflows that each take a step
// at a time. Lapwing's time includes bundling the plan and starting its process,
// and it writes two records a call to DBOS's one.
func BenchmarkDurableCalls(b *testing.B) {
	rig, err := bench.Open(b.TempDir(), b.TempDir())
	must(b, err)
	defer func() { must(b, rig.Close()) }()
	unsynced := openInMemory(b)

	ctx, err := dbos.NewContext(b.Context(), dbos.Config{
		AppName:     "bench",
		DatabaseURL: fmt.Sprintf("%s pool_max_conns=%d", startPostgres(b), bench.Width+8), // no step waits for a connection
		Logger:      slog.New(slog.DiscardHandler),
	})
	must(b, err)
	dbos.RegisterWorkflow(ctx, fanOut)
	dbos.RegisterWorkflow(ctx, inTurn)
	must(b, dbos.Launch(ctx))
	defer func() { must(b, dbos.Shutdown(ctx, time.Minute)) }()
	runWorkflows(b, ctx, inTurn, bench.Width, 10) // opens the connections

	var plan, planInMemory, oneWorkflow, manyWorkflows time.Duration
	for b.Loop() {
		plan += timePlan(b, rig)
		planInMemory += timePlan(b, unsynced)
		oneWorkflow += timed(func() { runWorkflows(b, ctx, fanOut, 1, calls) })
		manyWorkflows += timed(func() { runWorkflows(b, ctx, inTurn, bench.Width, calls/bench.Width) })
	}
	made := float64(b.N * calls)
	b.ReportMetric(made/plan.Seconds(), "plan-calls/s")
	b.ReportMetric(made/oneWorkflow.Seconds(), "fan-out-steps/s")
	b.ReportMetric(made/manyWorkflows.Seconds(), "64-workflows-steps/s")
	b.ReportMetric(float64(oneWorkflow)/float64(plan), "x-fan-out")
	b.ReportMetric(float64(manyWorkflows)/float64(plan), "x-64-workflows")
	b.ReportMetric(float64(manyWorkflows)/float64(planInMemory), "ceiling-x-64-workflows")
}

// openInMemory returns a rig whose syncs take no time. No way of overlapping them with other work could beat it.
func openInMemory(b *testing.B) *bench.Rig {
	home, err := os.MkdirTemp("/dev/shm", "lapwing-bench")
	must(b, err)
	b.Cleanup(func() { must(b, os.RemoveAll(home)) })
	rig, err := bench.Open(home, b.TempDir())
	must(b, err)
	b.Cleanup(func() { must(b, rig.Close()) })
	return rig
}

func timePlan(b *testing.B, rig *bench.Rig) time.Duration {
	id, err := rig.Prepare(b.Context(), calls)
	must(b, err)
	return timed(func() { must(b, rig.Run(b.Context(), id, calls)) })
}

func refund(n int) dbos.Step[bench.Receipt] {
	return func(context.Context) (bench.Receipt, error) {
		return bench.Refund(bench.Order{ID: fmt.Sprint("o", n+1), Amount: bench.Amount}), nil
	}
}

// fanOut keeps 64 steps under way in one workflow, as the plan does.
func fanOut(ctx dbos.Context, steps int) (sum int, err error) {
	underWay := make([]<-chan dbos.StepOutcome[bench.Receipt], steps)
	for n := range steps + bench.Width {
		if oldest := n - bench.Width; oldest >= 0 {
			outcome := <-underWay[oldest]
			if outcome.Err != nil {
				return 0, outcome.Err
			}
			sum += outcome.Result.Amount
		}
		if n < steps {
			if underWay[n], err = dbos.Go(ctx, refund(n)); err != nil {
				return 0, err
			}
		}
	}
	return sum, nil
}

// inTurn takes one step at a time.
func inTurn(ctx dbos.Context, steps int) (sum int, err error) {
	for n := range steps {
		receipt, err := dbos.RunAsStep(ctx, refund(n))
		if err != nil {
			return 0, err
		}
		sum += receipt.Amount
	}
	return sum, nil
}

// runWorkflows runs so many copies of a workflow at once, and checks their results.
func runWorkflows(b *testing.B, ctx dbos.Context, workflow dbos.Workflow[int, int], copies, steps int) {
	var handles []dbos.WorkflowHandle[int]
	for range copies {
		handle, err := dbos.RunWorkflow(ctx, workflow, steps)
		must(b, err)
		handles = append(handles, handle)
	}
	for _, handle := range handles {
		sum, err := handle.GetResult()
		must(b, err)
		if sum != steps*bench.Amount {
			b.Fatalf("%d steps refunded %d", steps, sum)
		}
	}
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
