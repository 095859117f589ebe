package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"golang.org/x/sync/semaphore"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// Options say which runs a worker takes.
type Options struct {
	// Queue is taken from, beside that of the runs which are bound to this machine.
	Queue string
	Runs  int           // the most that it drives at once
	Grace time.Duration // see engine.Engine.Work
}

// Work drives runs until ctx ends, and returns once every run that it had is free for
// another worker. dir is its copy of the project.
func Work(ctx context.Context, r *runner.Runner, dir string, o Options) error {
	release, err := r.BecomeWorker(ctx, dir)
	if err != nil {
		return err
	}
	defer release()
	temporal, err := dial(ctx)
	if err != nil {
		return engine.Refuse("cannot reach Temporal: %w\nStart one with `temporal server start-dev --db-filename temporal.db`, or name one in TEMPORAL_ADDRESS.", err)
	}
	defer temporal.Close()

	r.Engine.Watch = func(s engine.Summary, record engine.Record) {
		if s.Parent == "" && record.Kind == engine.KindState {
			r.Log(tone.Plain, "Run %s %s", s.ID, text.OneLine(report.Headline(*record.Outcome), 200))
		}
	}
	defer context.AfterFunc(ctx, func() { r.Log(tone.Plain, "Draining.") })()
	w := &node{Options: o, Runner: r, Outbox: r.Journal.Outbox, Temporal: temporal}
	return w.run(ctx)
}

// dial connects to the Temporal that its own command would: the one that
// TEMPORAL_ADDRESS and its fellows name, or else the one on this machine.
func dial(ctx context.Context) (client.Client, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, err
	}
	options.Logger = log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	return client.DialContext(ctx, options)
}

// A node is one worker, for as long as it runs.
type node struct {
	Options
	*runner.Runner
	Outbox   *journal.Outbox
	Temporal client.Client

	slots    *semaphore.Weighted
	troubles sync.Map // the latest of each run that has one
}

func (w *node) run(outer context.Context) error {
	ctx, stop := context.WithCancelCause(outer)
	defer stop(nil)
	w.slots = semaphore.NewWeighted(int64(w.Runs))

	var pollers sync.WaitGroup
	for _, queue := range w.queues() {
		poller := worker.New(w.Temporal, w.taskQueue(queue), worker.Options{
			MaxConcurrentActivityExecutionSize: w.Runs,
			MaxHeartbeatThrottleInterval:       heartbeat,
			WorkerStopTimeout:                  math.MaxInt64,
			OnFatalError:                       stop,
		})
		poller.RegisterWorkflowWithOptions(driveRun, workflow.RegisterOptions{Name: workflowName})
		poller.RegisterActivityWithOptions(func(task context.Context, run string) (driveResult, error) {
			defer beat(task)()
			return w.drive(ctx, run)
		}, activity.RegisterOptions{Name: activityName})
		if err := poller.Start(); err != nil {
			stop(err)
			break
		}
		pollers.Go(func() {
			<-ctx.Done()
			poller.Stop()
		})
	}
	if ctx.Err() == nil {
		w.Log(tone.Strong, "Worker %s takes up to %s from the queue %s.", w.Engine.Machine, text.Count(w.Runs, "run"), w.Queue)
	}
	pollers.Go(func() {
		for ctx.Err() == nil {
			err := w.restore(ctx)
			if ctx.Err() == nil {
				w.warn("Temporal's workflows", err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(restorePause):
			}
		}
	})
	pollers.Go(func() { w.adoptAbandoned(ctx) })
	for ctx.Err() == nil {
		w.relay(ctx)
	}

	_ = w.slots.Acquire(context.Background(), int64(w.Runs)) // it cannot fail
	reported := make(chan struct{})
	go func() {
		pollers.Wait()
		close(reported)
	}()
	select {
	case <-reported:
	case <-time.After(silence): // Temporal is away, and will miss the heartbeats
	}
	if outer.Err() != nil {
		return nil
	}
	return fmt.Errorf("temporal: %w", context.Cause(ctx))
}

func (w *node) queues() []string { return []string{w.Queue, engine.QueueOf("", w.Engine.Machine)} }

// taskQueue keeps apart the stores that share a namespace.
func (w *node) taskQueue(queue string) string { return "lapwing/" + w.Outbox.Store + "/" + queue }

func beat(task context.Context) (stop func()) {
	task, stop = context.WithCancel(task)
	go func() {
		for {
			select {
			case <-task.Done():
				return
			case <-time.After(heartbeat):
				activity.RecordHeartbeat(task)
			}
		}
	}()
	return stop
}

var errBusy = errors.New("the worker has no room")

// drive is the activity, which Temporal offers again after any error. It does not
// stop when Temporal gives up on it: the run goes on through an outage there, and
// the next attempt finds it owned until it rests, and then reports that.
func (w *node) drive(ctx context.Context, run string) (driveResult, error) {
	if ctx.Err() != nil || !w.slots.TryAcquire(1) { // the two queues share the slots
		return driveResult{}, errBusy
	}
	defer w.slots.Release(1)
	return w.work(ctx, run)
}

// work drives a run until it rests. The caller holds a slot.
func (w *node) work(ctx context.Context, run string) (driveResult, error) {
	s, err := w.Work(ctx, run, w.Grace)
	if errors.Is(err, engine.ErrRefused) {
		reason := text.SecretsIn(w.Host.Env).Clean(err.Error())
		_ = w.Engine.Decline(run, reason) // the run is offered again, and this is then tried again
	}
	switch {
	case errors.Is(err, journal.ErrNotFound):
		return driveResult{Over: true}, nil
	case errors.Is(err, journal.ErrOwned):
		return driveResult{}, err
	case w.warn("run "+run, err):
		return driveResult{}, err
	}
	if !s.State.Unfinished() && !s.BadInput { // whoever asked for a run that is refused discards it
		if _, err := w.Finish(s); w.warn("run "+run, err) {
			return driveResult{}, err
		}
	}
	switch {
	case s.Queued():
		return driveResult{Sleep: time.Millisecond}, nil
	case s.State != engine.Sleeping && s.State != engine.NeedsHuman:
		return driveResult{Over: true}, nil
	case !s.Wake.IsZero():
		return driveResult{Sleep: max(time.Until(s.Wake), time.Millisecond)}, nil
	}
	return driveResult{}, nil
}

// warn passes on a trouble, unless it is the same as the last with that subject.
func (w *node) warn(subject string, err error) (troubled bool) {
	if err == nil {
		w.troubles.Delete(subject)
	} else if last, _ := w.troubles.Swap(subject, err.Error()); last != err.Error() {
		w.Log(tone.Warning, "%s: %v; it will be tried again", subject, err)
	}
	return err != nil
}
