package home

import (
	"context"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/loop"
	"github.com/lapwing/lapwing/internal/plan"
	"github.com/lapwing/lapwing/internal/program"
)

// Create makes a top-level run, for the engine to drive, once it has dealt with any
// protected files that the last loop in the workspace left changed.
func (h *Home) Create(ctx context.Context, id string, start engine.Start) (string, error) {
	if p, _ := plan.PinnedOf(start); start.Flow != program.Flow || !p.DryRun {
		if err := loop.CheckLast(ctx, h.Engine, h.Dir, start); err != nil {
			return "", engine.Refuse("%w", err)
		}
	}
	return h.Engine.Create(id, start)
}
