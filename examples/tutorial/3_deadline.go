package main

import (
	"context"
	"time"

	"github.com/lapwing/lapwing"
)

// chapterDeadline has a segment that hangs, and heeds no context. Counting steps
// would never catch it; the time budget does.
func chapterDeadline(ctx context.Context, _ string) error {
	graph := churn()
	graph.Budget.Time = 2 * time.Second
	graph.Steps[2].Do = func(*lapwing.Run, *Churn) error {
		time.Sleep(time.Hour)
		return nil
	}
	return show(graph.Run(ctx, Churn{}, lapwing.Options{}))
}
