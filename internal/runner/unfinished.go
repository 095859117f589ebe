package runner

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/text"
)

// An UnfinishedError refuses a new run that would repeat the effects of an earlier one.
type UnfinishedError struct {
	Run engine.Status
	// Effects counts those that it has made, or may have.
	Effects int64
}

func (e *UnfinishedError) Error() string {
	return fmt.Sprintf("run %s is the same work with the same input, and is %s after %s. A new run could make the same effects twice. Go on with it:\n  %s\nor pass --again to start anew all the same",
		e.Run.ID, e.Run.Outcome, text.Count(e.Effects, "effect"), strings.Join(report.Next(e.Run), "\n  "))
}

// refuseIfUnfinished looks for an earlier run of the same job on the same account, since the last that
// succeeded, which has had effects or will go on unasked.
//
// A run with other keys may be another account's, or this one's before a rotation. So it is
// taken to be this one's if it is unfinished, and its success makes up only for others like it.
func (r *Runner) refuseIfUnfinished(start engine.Start) error {
	job := r.jobOf(start)
	if job == nil {
		return nil
	}
	runs, err := r.Engine.List("")
	if err != nil {
		return err
	}
	otherKeysSucceeded := false
	for _, run := range runs {
		if run.Parent != "" || run.Flow != start.Flow || run.Title != start.Title {
			continue
		}
		earlier, err := r.Engine.StartOf(run.ID)
		if err != nil {
			return err
		}
		if !bytes.Equal(job, r.jobOf(earlier)) {
			continue
		}
		difference, err := r.Engine.CompareVariables(start, run.ID)
		switch {
		case err != nil:
			return err
		case difference == engine.OtherValues, difference == engine.OtherKeys && otherKeysSucceeded:
		case run.State == engine.Succeeded && difference == engine.SameValues:
			return nil
		case run.State == engine.Succeeded:
			otherKeysSucceeded = true
		default:
			if err := r.refuseToRepeat(run.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

// refuseToRepeat refuses if a run that has not succeeded has had effects, may have, or will go on unasked.
func (r *Runner) refuseToRepeat(id string) error {
	s, err := r.Engine.Status(id)
	if err != nil {
		return err
	}
	effects, omitted, err := report.SkimEffects(r.Engine, id)
	if err != nil {
		return err
	}
	made := int64(omitted)
	for _, e := range effects {
		if e.Status == report.Done || e.Status == report.InDoubt || e.MayHaveHappened {
			made++
		}
	}
	if made > 0 || s.State.Unfinished() || s.State == engine.NeedsHuman && s.Ready {
		return refuse(&UnfinishedError{Run: s, Effects: made})
	}
	return nil
}

func (r *Runner) jobOf(start engine.Start) []byte {
	job := flows.Of(start.Flow).Settings(r.Host, start).Job
	if job == nil {
		return nil
	}
	encoded, _ := json.Marshal(job) // plain data always encodes
	regular := jsontext.Value(encoded)
	_ = regular.Format(jsontext.ReorderRawObjects(true)) // what has no such form stays as it is
	return regular
}

// variablesOf returns the variables that decide where a run's calls go, as far as they are set.
func (r *Runner) variablesOf(start engine.Start) map[string]string {
	return r.Host.Services.Variables(flows.Of(start.Flow).Settings(r.Host, start).Services())
}
