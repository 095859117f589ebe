package schedule

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
)

const (
	// atOnce is how many of the runs that a waker has woken may be at work.
	atOnce = 8
	// runsASecond spaces out the looks at a large journal, so that they take a steady share of a core.
	runsASecond = 20_000
	// A run that is found as it was when last woken waits twice as long each time.
	firstPause, longestPause = 5 * time.Second, time.Hour
)

// A Waker resumes the runs that could go on, and that nobody is driving. It goes by
// the runs' summaries, and replays none.
type Waker struct {
	Engine *engine.Engine
	// Revision changes whenever the journal does.
	Revision func() (int64, error)
	// Resume has a run driven by another process, and returns once that has begun.
	Resume func(id, why string) error

	revision int64
	nextLook time.Time
	listed   []engine.Summary
	parked   []engine.Summary // oldest first
	woken    map[string]*wakeAttempt
}

// A wakeAttempt is the latest attempt on a run.
type wakeAttempt struct {
	found     string // how the run stood
	pause     time.Duration
	notBefore time.Time
}

// Tick wakes the runs that are ready at now, as far as there is room.
func (w *Waker) Tick(now time.Time) error {
	err := w.look(now)
	if err != nil {
		return err
	}
	room := atOnce
	for id := range w.woken {
		if w.Engine.Store.Owned(id) && w.present(id).State == engine.Running {
			room--
		}
	}
	for _, run := range w.parked {
		why := reason(run, now)
		if why == "" || room <= 0 {
			continue
		}
		last, found := w.woken[run.ID], why
		if why != interrupted { // a run that gets a little further before each crash is still in trouble
			found = fmt.Sprint(why, run.Wake.UnixMilli(), run.Used)
		}
		again := last != nil && last.found == found
		if again && now.Before(last.notBefore) || w.Engine.Store.Owned(run.ID) {
			continue
		}
		// The list may be old.
		if present := w.present(run.ID); !w.MayResume(present) || reason(present, now) != why {
			continue
		}
		pause := firstPause
		if again {
			pause = min(2*last.pause, longestPause)
		}
		w.woken[run.ID] = &wakeAttempt{found, pause, now.Add(pause)}
		room--
		if refused := w.Resume(run.ID, why); refused != nil {
			err = errors.Join(err, fmt.Errorf("run %s could not be resumed, and is tried again in %s: %w", run.ID, pause, refused))
		}
	}
	return err
}

const interrupted = "it was interrupted"

// reason says why a run could go on if it had no owner, or nothing if it could not.
func reason(run engine.Summary, now time.Time) string {
	switch {
	case run.State == engine.Running, run.State == engine.Interrupted:
		return interrupted
	case run.Decided:
		return "a person has decided"
	case !run.Wake.IsZero() && !run.Wake.After(now):
		return "its sleep is over"
	}
	return ""
}

// look lists the runs that are the waker's to wake, if anything has been written since it last did.
func (w *Waker) look(now time.Time) error {
	revision, err := w.Revision()
	if err != nil || w.woken != nil && (revision == w.revision || now.Before(w.nextLook)) {
		return err
	}
	runs, err := w.Engine.Relist("", w.listed)
	if err != nil {
		return err
	}
	w.listed, runs = runs, withDecisions(slices.Clone(runs))
	w.revision, w.nextLook = revision, (time.Time{})
	if len(runs) >= runsASecond {
		w.nextLook = now.Add(time.Duration(len(runs)/runsASecond) * time.Second)
	}
	w.parked = slices.DeleteFunc(runs, func(run engine.Summary) bool { return run.Parent != "" || !w.MayResume(run) })
	slices.Reverse(w.parked)
	woken := map[string]*wakeAttempt{}
	for _, run := range w.parked {
		if last := w.woken[run.ID]; last != nil {
			woken[run.ID] = last
		}
	}
	w.woken = woken
	return nil
}

// MayResume reports whether a run is of a kind that the waker resumes once it is ready.
func (w *Waker) MayResume(run engine.Summary) bool {
	_, known := w.Engine.Flows[run.Flow]
	return known && !run.State.Ended() && !run.Paused && !run.Manual && !run.Hosted && run.Queue == "" && w.Engine.Here(run.Machine)
}

// withDecisions shows each decision on the top-level run that waits for it.
func withDecisions(runs []engine.Summary) []engine.Summary {
	decided := map[string]bool{}
	for _, run := range runs {
		if run.Decided && run.State == engine.NeedsHuman {
			decided[engine.TopID(run.ID)] = true
		}
	}
	for i, run := range runs {
		runs[i].Decided = run.State == engine.NeedsHuman && decided[run.ID]
	}
	return runs
}

// present returns a run's summary as it is now, or the zero one.
func (w *Waker) present(id string) engine.Summary {
	runs, _ := w.Engine.List(id) // look reports a journal that cannot be read
	if i := slices.IndexFunc(withDecisions(runs), func(run engine.Summary) bool { return run.ID == id }); i >= 0 {
		return runs[i]
	}
	return engine.Summary{}
}
