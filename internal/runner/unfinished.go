package runner

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/flow/program"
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
	if r.hasOnlySucceeded(start) {
		return nil
	}
	otherKeysSucceeded := false
	for run, err := range r.sameWork(start, func(engine.Heading) bool { return true }) {
		switch {
		case err != nil:
			return err
		case run.otherKeys && otherKeysSucceeded:
		case run.State == engine.Succeeded && !run.otherKeys:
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

// hasOnlySucceeded reports whether every earlier run of the same work is known to have succeeded.
// It reads none that did, of which a plan that is run on many inputs has thousands.
func (r *Runner) hasOnlySucceeded(start engine.Start) bool {
	for range r.sameWork(start, func(run engine.Heading) bool { return run.State != engine.Succeeded }) {
		return false
	}
	return true
}

// A sameRun is a run of the same job, on what may be the same account.
type sameRun struct {
	engine.Heading
	otherKeys bool
}

// sameWork yields the top-level runs that do what start does, newest first. It reads only those that are wanted.
func (r *Runner) sameWork(start engine.Start, wanted func(engine.Heading) bool) iter.Seq2[sameRun, error] {
	return func(yield func(sameRun, error) bool) {
		job := r.jobOf(start)
		if job == nil {
			return
		}
		runs, err := r.Engine.Headings()
		if err != nil {
			yield(sameRun{}, err)
			return
		}
		for _, run := range runs {
			if run.Parent != "" || run.Flow != start.Flow || run.Title != start.Title || !wanted(run) {
				continue
			}
			earlier, err := r.Engine.StartOf(run.ID)
			if err != nil {
				yield(sameRun{}, err)
				return
			}
			if !bytes.Equal(job, r.jobOf(earlier)) {
				continue
			}
			difference, err := r.Engine.CompareVariables(start, run.ID)
			if difference != engine.OtherValues && !yield(sameRun{run, difference == engine.OtherKeys}, err) {
				return
			}
		}
	}
}

// refuseToRepeat refuses if a run that has not succeeded has had effects, may have, or will go on unasked.
// Code that was put to a person also stays behind their answer: a model must not get round that by sending it again.
func (r *Runner) refuseToRepeat(id string) error {
	s, err := r.Engine.Status(id)
	if err != nil {
		return err
	}
	done, err := r.progressOf(id)
	if err != nil {
		return err
	}
	goesOn := s.State.Unfinished() || s.State == engine.NeedsHuman && s.Ready
	cutOffInPreview := s.State == engine.Cancelled && !done.listed && len(s.Requests) == 0
	isListedCode := s.Start.KeepsList && !cutOffInPreview && strings.HasPrefix(s.Start.Title, program.CodeTitle)
	if done.effects > 0 || goesOn || isListedCode {
		return refuse(&UnfinishedError{Run: s, Effects: done.effects})
	}
	return nil
}

// progress is how far a run has come with its effects.
type progress struct {
	effects int64 // that it has made, or may have
	listed  bool  // it has put a list of some to a person
}

func (r *Runner) progressOf(id string) (progress, error) {
	effects, omitted, err := report.SkimEffects(r.Engine, id)
	p := progress{effects: int64(omitted)}
	for _, e := range effects {
		if e.Status == report.Done || e.Status == report.InDoubt || e.MayHaveHappened {
			p.effects++
		}
		p.listed = p.listed || e.Request != ""
	}
	return p, err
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
