package home

import (
	"context"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/loop"
	"github.com/lapwing/lapwing/internal/spec"
)

// StartLoop describes a new run of s in the workspace dir, once it has dealt with
// any protected files that the last loop there left changed.
func (h *Home) StartLoop(ctx context.Context, s spec.Spec, dir string) (engine.Start, error) {
	start, err := loop.Start(ctx, h.Host, s, dir)
	if err == nil {
		err = loop.CheckLast(ctx, h.Engine, h.Dir, dir)
	}
	return start, err
}
