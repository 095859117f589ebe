package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/report"
)

// DefaultMaxWait is the sleep past which a run is left parked, with no process.
const DefaultMaxWait = 5 * time.Minute

// DriveOptions say where a run is to be driven, and who watches. The zero value drives it
// in this process, unwatched, until it ends or parks.
type DriveOptions struct {
	// Detach leaves the run to a process of its own, or to its workers, and returns once it is going.
	Detach bool
	// Detached is set in the process that Detach starts.
	Detached bool
	// Queue, if set, leaves a new run to that queue's workers.
	Queue string
	// Laps, if set, is how many laps to do before pausing.
	Laps int64
	// MaxWait takes the place of DefaultMaxWait.
	MaxWait time.Duration
	Watcher Watcher
}

// A Watcher follows a run for whoever asked for it.
type Watcher interface {
	// Began is called once the run is known to be going on.
	Began(id string, start engine.Start, resumed bool)
	// Watch sees each record of the run and of those beneath it, from several goroutines.
	Watch(engine.Summary, engine.Record)
	// Stopped is called before anyone else is notified, which can take a while.
	Stopped(report.Report)
}

type noWatcher struct{}

func (noWatcher) Began(string, engine.Start, bool)    {}
func (noWatcher) Watch(engine.Summary, engine.Record) {}
func (noWatcher) Stopped(report.Report)               {}

func (d DriveOptions) watcher() Watcher {
	if d.Watcher == nil {
		return noWatcher{}
	}
	return d.Watcher
}

// A Result is how Start or Resume left a run.
type Result struct {
	report.Report
	// Detached says that another process has taken the run on.
	Detached bool
}

// Start creates a run and has it driven. One that is refused before any work leaves nothing behind.
func (r *Runner) Start(ctx context.Context, draft Draft, d DriveOptions) (Result, error) {
	s, err := r.start(ctx, draft, d)
	if errors.Is(err, engine.ErrRefused) && draft.undo != nil {
		err = errors.Join(err, draft.undo())
	}
	if err != nil {
		return Result{}, err
	}
	return r.finishUnlessDetached(s, d, d.Detach)
}

func (r *Runner) start(ctx context.Context, draft Draft, d DriveOptions) (engine.Status, error) {
	id, start := draft.ID, draft.Start
	if d.Queue != "" {
		r.enqueue(&start, d.Queue)
	}
	err := r.create(id, start, draft.Again)
	if errors.Is(err, journal.ErrExists) && !errors.Is(err, engine.ErrRefused) {
		return engine.Status{}, engine.Refuse("%w; go on with `lapwing resume %s`, or choose another --id", err, id)
	} else if err != nil {
		return engine.Status{}, err
	}
	s, err := r.driveNew(ctx, id, start, d)
	if s.BadInput {
		err = engine.Refuse("%s", s.Detail)
	}
	if errors.Is(err, engine.ErrRefused) {
		return s, errors.Join(err, r.Engine.Discard(id), os.RemoveAll(r.Folder.SearchPath(id)))
	}
	return s, err
}

// create looks for an unfinished run and makes the new one in one step, so that two commands at once do not both pass.
func (r *Runner) create(id string, start engine.Start, again bool) error {
	_, err := r.Engine.StartOf(id)
	if taken := err == nil; !again && !taken {
		lock := flock.New(r.Folder.Lock("start"))
		if err := lock.Lock(); err != nil {
			return fmt.Errorf("lock the state folder: %w", err)
		}
		defer func() { _ = lock.Close() }()
		if err := r.refuseIfPruned(id); err != nil {
			return err
		}
		if err := r.refuseIfUnfinished(start); err != nil {
			return err
		}
	}
	start.Again = again
	_, err = r.Engine.Create(id, start)
	return err
}

func (r *Runner) driveNew(ctx context.Context, id string, start engine.Start, d DriveOptions) (engine.Status, error) {
	began := func() { d.watcher().Began(id, start, false) }
	switch {
	case d.Queue != "" && d.Detach:
		began()
		return r.Engine.Status(id)
	case d.Queue != "":
		began()
		return r.follow(id, d.watcher()).await(ctx)
	case d.Detach:
		going, err := r.Spawn(id, Changes{})
		if err != nil {
			return engine.Status{}, err
		}
		if going {
			began()
		}
		return r.awaitFirstLap(ctx, id, start)
	}
	return r.drive(ctx, id, d, engine.Options{Began: began})
}

// drive advances a run in this process.
func (r *Runner) drive(ctx context.Context, id string, d DriveOptions, o engine.Options) (engine.Status, error) {
	if d.Watcher != nil {
		r.Engine.Watch = d.Watcher.Watch
	}
	o.Wait, o.MaxWait, o.Laps = true, cmp.Or(d.MaxWait, DefaultMaxWait), d.Laps
	began := o.Began
	o.Began = func() {
		r.rememberPath(id)
		began()
	}
	s, err := r.Engine.Drive(ctx, id, o)
	if err != nil && !errors.Is(err, engine.ErrRefused) && !errors.Is(err, journal.ErrOwned) {
		err = fmt.Errorf("run %s stopped: %w", id, err)
	}
	return s, err
}

// finishUnlessDetached finishes a run, unless another process has it now.
func (r *Runner) finishUnlessDetached(s engine.Status, d DriveOptions, detached bool) (Result, error) {
	if detached {
		rep, err := report.Read(r.Host, s)
		return Result{Report: rep, Detached: true}, err
	}
	rep, err := r.finish(s, d.watcher().Stopped)
	return Result{Report: rep}, err
}
