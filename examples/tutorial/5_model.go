package main

import (
	"context"
	"fmt"

	"github.com/lapwing/lapwing"
)

// chapterModel lets a model choose each next step. The bodies, the invariants and
// the ten-step budget are those of the first chapter.
func chapterModel(ctx context.Context, name string) error {
	model := lapwing.Model(name)
	choices := []string{"compute", "segment", "report"}
	thenChoose := func(body func(*lapwing.Run, *Churn) error) func(*lapwing.Run, *Churn) error {
		return func(r *lapwing.Run, s *Churn) (err error) {
			if err := body(r, s); err != nil {
				return err
			}
			s.Phase, err = model.Call(r, fmt.Sprintf(prompt, len(s.Accounts), s.Overall, len(s.Segments)))
			return err
		}
	}

	graph := churn()
	graph.Name = "steered-churn"
	graph.Uses = []lapwing.Callable{model}
	graph.Steps = []lapwing.Step[Churn]{
		{Name: "load", Do: thenChoose(load), Next: choices, Route: phase},
		{Name: "compute", Do: thenChoose(compute), Next: choices, Route: phase},
		{Name: "segment", Do: thenChoose(segment), Next: choices, Route: phase},
		{Name: "report", Do: report},
	}
	return show(graph.Run(ctx, Churn{}, lapwing.Options{}))
}

const prompt = `You are steering a churn report. It needs the overall rate (compute), then the
rate of each plan (segment), and is then written (report).
So far: %d accounts, an overall rate of %d%%, %d segments.
Answer with the next step alone: compute, segment or report.`
