package runner

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/text"
)

// A run that waits for a signature has had no effect, so it is in no new run's way. Two lists
// for the same work can so come to be signed, and only the first run to go on may make its own.

// takeLead refuses a run that another has overtaken. Until release is called, which
// must wait for the run to be going, no other run of the same work is let past.
func (r *Runner) takeLead(ctx context.Context, id string, start engine.Start, repair bool) (release func(), err error) {
	job := r.jobOf(start)
	if job == nil || start.Parent != "" {
		return func() {}, nil
	}
	const retry = 20 * time.Millisecond
	lock := flock.New(r.Folder.Lock(fmt.Sprintf("work-%.12x", sha256.Sum256(job))))
	if _, err := lock.TryLockContext(ctx, retry); err != nil {
		return nil, fmt.Errorf("lock the state folder: %w", err)
	}
	release = sync.OnceFunc(func() { _ = lock.Close() })
	s, err := r.Engine.Status(id)
	if err == nil && s.State != engine.Succeeded && (s.Ready || s.State.Unfinished() || repair) {
		err = r.refuseIfOvertaken(s)
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// Work is Engine.Work, unless another run has overtaken one with a list. Machines share no lock,
// so two such runs that are both queued refuse each other, until a person cancels one.
func (r *Runner) Work(ctx context.Context, id string, grace time.Duration) (engine.Status, error) {
	start, err := r.Engine.StartOf(id)
	if err != nil {
		return engine.Status{}, err
	}
	if start.KeepsList {
		s, err := r.Engine.Status(id)
		if err == nil && s.Queued() {
			err = r.refuseIfOvertaken(s)
		}
		if err != nil {
			return engine.Status{}, err
		}
	}
	return r.Engine.Work(ctx, id, grace)
}

// refuseIfOvertaken refuses a run that has had no effect, if another run of the same work has had some
// since this one began, or is about to. One of the two must have a list, and the later must not be meant as a repeat.
func (r *Runner) refuseIfOvertaken(s engine.Status) error {
	own, err := r.progressOf(s.ID)
	if err != nil || own.effects > 0 {
		return err
	}
	overlaps := func(run engine.Heading) bool {
		endedBefore := run.State.Ended() && run.Updated < s.Created.UnixMilli()
		return run.ID != s.ID && !endedBefore
	}
	for run, err := range r.sameWork(s.Start, overlaps) {
		if err != nil {
			return err
		}
		if err := r.refuseIfBehind(s, own, run.ID); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) refuseIfBehind(s engine.Status, own progress, otherID string) error {
	other, err := r.Engine.Status(otherID)
	if err != nil {
		return err
	}
	later := s
	if other.Created.After(s.Created) {
		later = other
	}
	if later.Start.Again {
		return nil
	}
	theirs, err := r.progressOf(otherID)
	if err != nil || !own.listed && !theirs.listed {
		return err
	}
	acted := theirs.effects > 0
	if acted {
		if acted, err = r.sentEffectSince(otherID, s.Created); err != nil {
			return err
		}
	}
	stillPreviewing := other.Start.KeepsList && !theirs.listed
	going := (other.State.Unfinished() || other.Queued()) && !stillPreviewing
	if !acted && !going {
		return nil
	}
	return engine.Refuse("run %s was left as it is: run %s is the same work with the same input, and is %s after %s. This one could make the same effects twice. "+
		"See `lapwing effects %[2]s`, and drop this one with `lapwing cancel %[1]s`. To do the work a second time, start it anew with --again",
		s.ID, otherID, other.Outcome, text.Count(theirs.effects, "effect"))
}

func (r *Runner) sentEffectSince(id string, since time.Time) (sent bool, err error) {
	err = r.Engine.WalkReal(id, func(_ string, record engine.Record) {
		isEffect := record.Kind == engine.KindIntent && record.Class.Irreversible() && !engine.IsClosing(record.Call)
		sent = sent || isEffect && !record.Time().Before(since)
	})
	return sent, err
}
