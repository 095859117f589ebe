package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// DefaultQueue is the queue of a remote run, and of a worker, that names none.
const DefaultQueue = "default"

// CheckQueue refuses a queue that cannot be used. who is what needs it.
func CheckQueue(who, queue string) error {
	if err := engine.CheckName("queue", queue); err != nil {
		return err
	}
	if SharedStore() == "" {
		return engine.Refuse("%s needs a store that machines share; set %s to a URL like postgres://USER:PASSWORD@HOST/DATABASE", who, machine.StoreVariable)
	}
	return nil
}

// enqueue leaves a new run to a queue's workers. Only one that touches no file may leave this machine.
func (r *Runner) enqueue(start *engine.Start, queue string) {
	start.Queue = queue
	if !flows.Of(start.Flow).Settings(r.Host, *start).Portable {
		start.Machine = r.Engine.Machine
	}
}

// BecomeWorker makes this process the state folder's one worker, until release is called.
// dir stands in for the workspace of a portable run whose own is not here.
func (r *Runner) BecomeWorker(ctx context.Context, dir string) (release func(), err error) {
	// A second would share its file locks, and so could not take over from it if it froze.
	lock := flock.New(r.Folder.Lock("worker"))
	release = func() { _ = lock.Close() }
	briefly, cancel := context.WithTimeout(ctx, time.Second) // HasWorker tries the lock too
	defer cancel()
	if locked, _ := lock.TryLockContext(briefly, 10*time.Millisecond); !locked {
		release()
		return nil, engine.Refuse("another `lapwing worker` has this state folder; raise its --runs, or set LAPWING_HOME to another folder")
	}
	r.isWorker = true
	r.Host.StandIn = dir
	r.Host.Live = func(string) {}
	return release, nil
}

// HasWorker reports whether a worker is running with this state folder.
func (r *Runner) HasWorker() bool {
	lock := flock.New(r.Folder.Lock("worker"))
	defer func() { _ = lock.Close() }()
	free, _ := lock.TryRLock()
	return !free
}

// resumeRemote hands a run back to its workers, and follows it unless d is for the background.
func (r *Runner) resumeRemote(ctx context.Context, id string, d DriveOptions, o engine.Options) (s engine.Status, detached bool, err error) {
	f := r.follow(id, d.watcher())
	if err := f.skip(); err != nil {
		return s, false, err
	}
	if err := r.handBack(ctx, id, o); err != nil {
		return s, false, err
	}
	s, err = r.Engine.Status(id)
	if err != nil || !worthWaiting(s) {
		return s, false, err
	}
	o.Began()
	if d.Detach || d.Detached {
		return s, true, nil
	}
	s, err = f.await(ctx)
	return s, false, err
}

func (r *Runner) handBack(ctx context.Context, id string, o engine.Options) error {
	const maxTries = 100
	_, err := r.Engine.Drive(ctx, id, o)
	// A worker that is only looking at a stopped run has it for a moment.
	for tries := 0; errors.Is(err, journal.ErrOwned) && tries < maxTries; tries++ {
		if now, _ := r.Engine.Status(id); now.Queued() {
			break
		}
		_, err = r.Engine.Drive(ctx, id, o)
	}
	// After a decision, a worker is usually there first. That loses nothing, unless there were changes to record.
	if errors.Is(err, journal.ErrOwned) && len(o.Budget) == 0 && o.Repair == nil && len(o.Accept) == 0 {
		return nil
	}
	return err
}

// worthWaiting reports whether to keep following a remote run: whether a local `lapwing run` would not yet have returned.
func worthWaiting(s engine.Status) bool {
	return s.Queued() || s.State == engine.Sleeping && (!s.Timer || time.Until(s.Wake) <= DefaultMaxWait)
}

// A remoteRun shows a watcher the records of a run that a worker drives.
type remoteRun struct {
	runner   *Runner
	follower *engine.Follower
	runs     map[string]engine.Summary
	skipping bool
}

func (r *Runner) follow(id string, watcher Watcher) *remoteRun {
	f := &remoteRun{runner: r, runs: map[string]engine.Summary{}}
	f.follower = r.Engine.Follow(id, func(run string, record engine.Record) {
		if record.Start != nil {
			f.runs[run] = engine.Summary{ID: run, Flow: record.Start.Flow, Parent: record.Start.Parent}
		} else if !f.skipping {
			watcher.Watch(f.runs[run], record)
		}
	})
	return f
}

// skip passes over what has happened so far.
func (f *remoteRun) skip() error {
	f.skipping = true
	defer func() { f.skipping = false }()
	return f.follower.Read()
}

// await returns when the run stops, or ctx ends. The run goes on regardless.
func (f *remoteRun) await(ctx context.Context) (engine.Status, error) {
	const interval, unclaimed = 100 * time.Millisecond, 15 * time.Second
	waitingSince, warned := time.Now(), false
	for {
		s, err := f.follower.Status()
		if err != nil || !worthWaiting(s) {
			return s, err
		}
		top := f.runs[s.ID]
		top.State, top.Wake, top.Used, top.Budget = s.State, s.Wake, s.Used, s.Start.Budget
		f.runs[s.ID] = top
		if s.State == engine.Running || !s.Queued() {
			waitingSince, warned = time.Now(), false
		} else if time.Since(waitingSince) > unclaimed && !warned {
			warned = true
			f.runner.warn("No worker has taken the run yet. They may be busy, or none running; one that turns it down says why in `lapwing show %s`.", s.ID)
		}
		select {
		case <-ctx.Done():
			f.runner.say(tone.Plain, fmt.Sprintf("No longer watching. The run goes on; `lapwing cancel %s` stops it.", s.ID))
			return s, nil
		case <-time.After(interval):
		}
	}
}
