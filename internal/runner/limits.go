package runner

import (
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
)

// checkLimits refuses new limits with which a run could not go on, before any of them is saved.
// Limits that the run has already are no change, so the same command can be given again.
func (r *Runner) checkLimits(id string, limits engine.Budget) error {
	if len(limits) == 0 {
		return nil
	}
	run, err := r.Engine.Status(id)
	if err != nil || run.State == engine.Succeeded {
		return err
	}
	deputies, err := r.exhaustedDeputies(run)
	if err != nil {
		return err
	}
	runs := append(deputies, run)
	changes := func(s engine.Status, d engine.Dimension) bool {
		limit, given := limits[d]
		return given && limit.Max != s.Start.Budget.Max(d)
	}
	changed := false
	for _, s := range runs {
		for _, d := range engine.Dimensions {
			if changes(s, d) && limits.Max(d) < s.Used[d] {
				return engine.Refuse("run %s has used %s of its %s budget, so a limit of %s is too small; nothing was changed. Limits are totals for the run's whole life",
					id, d.Format(s.Used[d]), d, d.Format(limits.Max(d)))
			}
			changed = changed || changes(s, d)
		}
	}
	if !changed || run.State != engine.Exhausted {
		return nil
	}

	var d engine.Dimension
	_ = d.UnmarshalText([]byte(run.Cause)) // every cause of exhaustion is a dimension
	_, given := limits[d]
	if !given && run.Ready { // an earlier resume has raised it
		return nil
	}
	// The limit that was met is the innermost that is a run's own.
	stopped := runs[max(slices.IndexFunc(runs, func(s engine.Status) bool { return !s.Inherited }), 0)]
	tooSmall := max(stopped.Used[d], stopped.Needs-1)
	if !run.Ready {
		tooSmall = max(tooSmall, stopped.Start.Budget.Max(d))
	}
	if given && limits.Max(d) > tooSmall {
		return nil
	}
	return engine.Refuse("run %s needs a limit on %s of more than %s to go on; nothing was changed. Limits are totals for the run's whole life", id, d, d.Format(tooSmall))
}

// exhaustedDeputies returns the runs beneath an exhausted one that do its work and have stopped with it, innermost first.
// New limits reach them too.
func (r *Runner) exhaustedDeputies(run engine.Status) ([]engine.Status, error) {
	if run.State != engine.Exhausted {
		return nil, nil
	}
	beneath, err := r.Engine.List(run.ID + "/")
	if err != nil {
		return nil, err
	}
	for _, child := range beneath {
		if child.Parent != run.ID || child.State != engine.Exhausted {
			continue
		}
		s, err := r.Engine.Status(child.ID)
		if err != nil {
			return nil, err
		}
		if s.HandedUp {
			inner, err := r.exhaustedDeputies(s)
			return append(inner, s), err
		}
	}
	return nil, nil
}
