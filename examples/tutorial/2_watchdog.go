package main

import (
	"context"

	"github.com/lapwing/lapwing"
)

// chapterWatchdog has a compute that forgets to advance. The budget of ten steps ends the run.
func chapterWatchdog(ctx context.Context, _ string) error {
	graph := churn()
	graph.Steps[1].Do = func(_ *lapwing.Run, s *Churn) error {
		s.Overall = rate(s.Accounts)
		return nil // s.Phase is still "compute"
	}
	return show(graph.Run(ctx, Churn{}, lapwing.Options{}))
}
