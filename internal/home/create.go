package home

import (
	"context"
	"errors"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/loop"
	"github.com/lapwing/lapwing/internal/plan"
	"github.com/lapwing/lapwing/internal/program"
	"github.com/lapwing/lapwing/internal/workspace"
)

// Create makes a top-level run, for the engine to drive, once it has dealt with any
// protected files that the last loop in the workspace left changed.
func (h *Home) Create(ctx context.Context, id string, start engine.Start) (string, error) {
	if err := h.checkLast(ctx, id, start); err != nil {
		return "", engine.Refuse("%w", err)
	}
	return h.Engine.Create(id, start)
}

func (h *Home) checkLast(ctx context.Context, id string, start engine.Start) error {
	if _, err := h.Journal.Record(id, 1); err == nil {
		return nil // no run begins: the caller must hear that the id is taken, and resume that one
	}
	isPlan := start.Flow == program.Flow
	if isPlan {
		if p, _ := plan.PinnedOf(start); p.DryRun {
			return nil
		}
	}
	err := loop.CheckLast(ctx, h.Engine, h.Dir, start)
	if _, busy := errors.AsType[*workspace.BusyError](err); busy && isPlan && start.Queue != "" {
		return nil // its worker waits for the workspace
	}
	return err
}
