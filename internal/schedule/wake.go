package schedule

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
)

const (
	// atOnce is how many of the runs that a waker has woken may be at work.
	atOnce = 8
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
	parked   []engine.Summary // oldest first; nil until the first look
	woken    map[string]*waking
}

// A waking is the latest attempt on a run.
type waking struct {
	found     string // how the run stood
	pause     time.Duration
	notBefore time.Time
}

// Tick wakes the runs that are ready at now, as far as there is room.
func (w *Waker) Tick(now time.Time) error {
	err := w.look()
	if err != nil {
		return err
	}
	room := atOnce
	for _, run := range w.parked {
		if w.woken[run.ID] != nil && run.State == engine.Running && w.Engine.Store.Owned(run.ID) {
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
		pause := firstPause
		if again {
			pause = min(2*last.pause, longestPause)
		}
		w.woken[run.ID] = &waking{found, pause, now.Add(pause)}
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

// look lists the unfinished runs that are the waker's to wake, if anything has been written since it last did.
func (w *Waker) look() error {
	revision, err := w.Revision()
	if err != nil || w.parked != nil && revision == w.revision {
		return err
	}
	runs, err := w.Engine.List("")
	if err != nil {
		return err
	}
	decided, kept := map[string]bool{}, map[string]bool{}
	for _, run := range runs { // a decision is recorded in the run that asked for it
		if top, _, _ := strings.Cut(run.ID, "/"); run.Decided {
			decided[top] = true
		}
	}
	w.revision, w.parked = revision, []engine.Summary{}
	for _, run := range slices.Backward(runs) {
		_, known := w.Engine.Flows[run.Flow]
		unfinished := run.State == engine.NeedsHuman || run.State.ExitCode() == engine.ExitUnfinished
		if known && unfinished && run.Parent == "" && !run.Paused && !run.Manual && !run.Hosted {
			run.Decided = run.State == engine.NeedsHuman && decided[run.ID]
			w.parked, kept[run.ID] = append(w.parked, run), true
		}
	}
	if w.woken == nil {
		w.woken = map[string]*waking{}
	}
	maps.DeleteFunc(w.woken, func(id string, _ *waking) bool { return !kept[id] })
	return nil
}
