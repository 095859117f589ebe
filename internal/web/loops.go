package web

import (
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
)

// A loopState is the little that a run keeps of each loop in its tree, itself included.
type loopState struct {
	title   string
	open    []activity // the calls under way, oldest first
	reviews []opinion
}

// An activity is a step that a loop is taking.
type activity struct {
	Lap   int       `json:"lap"`
	Step  string    `json:"step"`
	Since time.Time `json:"since"`

	call   string
	intent int64 // the number of the record that began it
}

// An opinion is what a reviewer said of a lap.
type opinion struct {
	Run     string `json:"run"`
	Title   string `json:"title"` // of that run
	Lap     int    `json:"lap"`
	Verdict string `json:"verdict"`
	Words   string `json:"words"`
}

const (
	sound     = "sound"
	refuted   = "refuted"
	noVerdict = "none"
)

func (r *run) addToLoop(id string, record engine.Record) {
	if record.Kind == engine.KindStart && record.Start.Flow == loop.Name {
		r.loops[id] = &loopState{title: record.Start.Title}
	}
	state := r.loops[id]
	n, step, inLap := loop.Step(record.Call)
	if state == nil || !inLap {
		return
	}
	switch record.Kind {
	case engine.KindIntent, engine.KindReceipt, engine.KindFault, engine.KindAbsent:
		state.open = slices.DeleteFunc(state.open, func(a activity) bool { return a.call == record.Call })
	}
	listens := step == loop.StepParked || step == loop.StepAnswered // for a task's need of a person, which is no work
	if record.Kind == engine.KindIntent && !listens {
		state.open = append(state.open, activity{Lap: n, Step: step, Since: record.Time().UTC(), call: record.Call, intent: record.Seq})
	}
	if record.Kind == engine.KindReceipt && step == loop.StepReview && record.Error == "" {
		review := opinionIn(id, n, record)
		review.Title = state.title
		state.reviews = append(state.reviews, review)
		r.bytes += len(review.Words)
	}
}

func opinionIn(id string, lap int, receipt engine.Record) opinion {
	work, _ := loop.WorkOf(receipt) // one that cannot be read has no verdict
	o := opinion{Run: id, Lap: lap, Verdict: refuted, Words: work.Words}
	switch isSound, given := work.Verdict(); {
	case !given:
		o.Verdict = noVerdict
		o.Words = work.Trouble()
	case isSound:
		o.Verdict = sound
	}
	return o
}

// doing returns the step that the run began last, if it is a loop at work.
func (r *run) doing() *activity {
	state := r.loops[r.ID]
	if r.State != engine.Running || state == nil || len(state.open) == 0 {
		return nil
	}
	return new(state.open[len(state.open)-1])
}

// reviewsOf returns what reviewers said of one of the run's own laps.
func (r *run) reviewsOf(lap int) []opinion {
	reviews := []opinion{}
	if state := r.loops[r.ID]; state != nil {
		for _, review := range state.reviews {
			if review.Lap == lap {
				reviews = append(reviews, review)
			}
		}
	}
	return reviews
}
