package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
)

const (
	// adoptPause is how often a worker looks for runs that have been abandoned.
	adoptPause = time.Second
	// adoptAfter is at how many looks in a row a run must be found so. After a restart
	// of Postgres every run is, for the moment that its owner takes to connect again.
	adoptAfter = 3
)

// adoptAbandoned takes over the runs of workers that are dead or frozen, without waiting to be offered them. A frozen worker's
// polls stay open, so Temporal may offer it the same run again and again, and wait out its silence each time.
// Temporal's next offer to a live worker finds the run as after an outage: owned until it rests.
func (w *node) adoptAbandoned(ctx context.Context) {
	sightings := map[string]int{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(adoptPause):
		}
		runs, err := w.Outbox.Abandoned()
		w.warn("abandoned runs", err)
		earlier := sightings
		sightings = map[string]int{}
		for _, run := range runs {
			sightings[run] = earlier[run] + 1
			if sightings[run] == adoptAfter {
				go w.adopt(ctx, run)
			}
		}
	}
}

// adopt waits for a slot ahead of any new run. If it fails, the run is left to Temporal's offer.
func (w *node) adopt(ctx context.Context, run string) {
	if w.slots.Acquire(ctx, 1) != nil {
		return
	}
	defer w.slots.Release(1)
	start, err := w.Engine.StartOf(run)
	if err == nil && start.Queue != "" && slices.Contains(w.queues(), engine.QueueOf(start.Queue, start.Machine)) {
		_, _ = w.work(ctx, run) // it has warned of any trouble
	}
}
