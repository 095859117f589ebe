package runner

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/spec"
)

// Changes are what a person asks for as a run goes on.
type Changes struct {
	// Flags may set new limits and, with Repair, another prompt or agent.
	Flags []spec.Flag
	// Repair lets a failed run go on.
	Repair bool
	// Accept names variables whose new values the run is to be bound to.
	Accept []string
	// Unasked marks a resume that no person asked for, and that must not undo a cancellation.
	Unasked bool
}

// Resume has a run driven from where it stopped. One that cannot go on does no work,
// and is finished again, which makes up for any notification that was lost.
func (r *Runner) Resume(ctx context.Context, id string, c Changes, d DriveOptions) (Result, error) {
	start, _ := r.Engine.StartOf(id) // driving it says what is wrong
	if !d.Detached {
		return r.resume(ctx, id, start, c, d, func() { d.watcher().Began(id, start, true) })
	}
	answer := openHandshake()
	result, err := r.resume(ctx, id, start, c, d, func() { answer(true, nil) })
	answer(false, err)
	return result, err
}

func (r *Runner) resume(ctx context.Context, id string, start engine.Start, c Changes, d DriveOptions, began func()) (Result, error) {
	o, err := r.optionsFor(ctx, id, start, c)
	if err != nil {
		return Result{}, err
	}
	release, err := r.takeLead(ctx, id, start, c.Repair)
	if err != nil {
		return Result{}, err
	}
	defer release()
	o.Began = func() {
		release()
		began()
	}

	var s engine.Status
	var detached bool
	switch {
	case start.Queue != "":
		s, detached, err = r.resumeRemote(ctx, id, d, o)
	case d.Detach:
		release() // for the process that is to drive it
		s, detached, err = r.resumeDetached(id, c, o.Began)
	default:
		s, err = r.drive(ctx, id, d, o)
	}
	release()
	if err != nil {
		return Result{}, err
	}
	return r.finishUnlessDetached(s, d, detached)
}

// optionsFor checks a person's changes, and puts them in the engine's terms.
func (r *Runner) optionsFor(ctx context.Context, id string, start engine.Start, c Changes) (engine.Options, error) {
	_, haveCode := r.Engine.Flows[start.Flow]
	if how := flows.Of(start.Flow).ResumedBy(id, start); how != "" && !haveCode {
		return engine.Options{}, engine.Refuse("run %s is another program's, and was left untouched; %s", id, how)
	}
	budget, err := spec.Budget(c.Flags)
	if err != nil {
		return engine.Options{}, refuse(err)
	}
	if err := r.checkLimits(id, budget); err != nil {
		return engine.Options{}, err
	}
	o := engine.Options{Budget: budget, Unasked: c.Unasked, Accept: c.Accept}
	if c.Repair {
		// The run that failed may be a deputy, of another flow.
		o.Repair = func(failed engine.Start) (json.RawMessage, error) {
			return flows.Of(failed.Flow).Repair(ctx, r.Host, failed, c.Flags)
		}
		return o, nil
	}
	for _, flag := range c.Flags {
		if !flag.IsLimit() {
			return o, engine.Refuse("--%s changes what the run does, so it needs --repair, and a run that failed", flag.Name)
		}
	}
	return o, nil
}

func (r *Runner) resumeDetached(id string, c Changes, began func()) (s engine.Status, going bool, err error) {
	going, err = r.Spawn(id, c)
	if err != nil {
		return s, false, err
	}
	if going {
		began()
	}
	s, err = r.Engine.Status(id)
	return s, going, err
}

// Lap does the next lap of the loop that req names, and starts that if there is none yet.
func (r *Runner) Lap(ctx context.Context, req Request, d DriveOptions) (Result, error) {
	d.Laps = 1
	start, err := r.Engine.StartOf(req.ID)
	if errors.Is(err, journal.ErrNotFound) {
		draft, err := r.Draft(ctx, req)
		if err != nil {
			return Result{}, err
		}
		return r.Start(ctx, draft, d)
	} else if err != nil {
		return Result{}, err
	}
	if !flows.Of(start.Flow).StartedFrom(start, req.Dir, req.Path) {
		return Result{}, engine.Refuse("run %s was not started from this spec in this folder (see `lapwing show %[1]s`); choose another --id", req.ID)
	}
	return r.Resume(ctx, req.ID, Changes{Flags: spec.Limits(req.Flags)}, d)
}

// ResumedElsewhere says what resumes a run, if that is not for a server or its page to do.
func (r *Runner) ResumedElsewhere(start engine.Start) string {
	_, haveCode := r.Engine.Flows[start.Flow]
	switch {
	case start.Parent != "":
		return "it moves with its top-level run"
	case start.Hosted:
		return "its own agent session resumes it, with /lapwing resume"
	case !haveCode:
		return "only the program that started it can resume it"
	}
	return ""
}
