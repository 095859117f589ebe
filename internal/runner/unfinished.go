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
	runs, err := r.Engine.Headings()
	if err != nil {
		return err
	}
	// A success matters only if an older run of the job did not succeed, so it is not read until one is found.
	var successes []string
	otherKeysSucceeded := false
	for _, run := range runs {
		if run.Parent != "" || run.Flow != start.Flow || run.Title != start.Title {
			continue
		}
		if run.Succeeded {
			successes = append(successes, run.ID)
			continue
		}
		difference, err := r.compareWith(start, job, run.ID)
		if err != nil {
			return err
		}
		if difference == engine.OtherValues {
			continue
		}
		for _, id := range successes {
			later, err := r.compareWith(start, job, id)
			if err != nil || later == engine.SameValues {
				return err
			}
			otherKeysSucceeded = otherKeysSucceeded || later == engine.OtherKeys
		}
		successes = nil
		if difference == engine.OtherKeys && otherKeysSucceeded {
			continue
		}
		if err := r.refuseToRepeat(run.ID); err != nil {
			return err
		}
	}
	return nil
}

// compareWith says how an earlier run differs from a start, which is for job. Another job counts as other values.
func (r *Runner) compareWith(start engine.Start, job []byte, id string) (engine.Difference, error) {
	earlier, err := r.Engine.StartOf(id)
	if err != nil || !bytes.Equal(job, r.jobOf(earlier)) {
		return engine.OtherValues, err
	}
	return r.Engine.CompareVariables(start, id)
}

// refuseToRepeat refuses if a run that has not succeeded has had effects, may have, or will go on unasked.
func (r *Runner) refuseToRepeat(id string) error {
	s, err := r.Engine.Status(id)
	if err != nil {
		return err
	}
	effects, err := report.ReadEffects(r.Engine, id)
	if err != nil {
		return err
	}
	var made int64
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
	settings := flows.Of(start.Flow).Settings(r.Host, start)
	values := map[string]string{}
	for _, name := range settings.ServiceVariables() {
		if value, set := text.LookupEnv(r.Host.Env, name); set {
			values[name] = value
		}
	}
	return values
}
