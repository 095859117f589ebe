package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/runner/schedule"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// KeepRunning fires schedules and wakes runs until ctx ends. The work is done by detached
// processes, so it outlives the server, and no run can bring the server down.
func (r *Runner) KeepRunning(ctx context.Context) {
	waker := &schedule.Waker{Engine: r.Engine, Revision: r.Journal.Revision, Resume: r.wake}
	var firing sync.Map // names of schedules
	var both sync.WaitGroup
	both.Go(func() { r.everySecond(ctx, waker.Tick) })
	both.Go(func() { r.everySecond(ctx, func(now time.Time) error { return r.fireDue(now, &firing) }) })
	both.Wait()
}

// ResumeForServer has a run resumed in the background with this process's environment, but with its
// own PATH: the user's shell may have had a virtual environment active. It reports whether the run goes on.
func (r *Runner) ResumeForServer(id string, c Changes) (going bool, err error) {
	if path := r.storedPath(id); path != "" {
		return r.Spawn(id, c, "PATH="+path)
	}
	return r.Spawn(id, c)
}

// storedPath returns the PATH that a run was last driven with. If none is kept, as when its
// process died before it drove the run, the schedule that started it has the one that it was given.
func (r *Runner) storedPath(id string) string {
	if path, err := os.ReadFile(r.Folder.SearchPath(id)); err == nil {
		return string(path)
	}
	all, _ := r.Schedules().List() // KeepRunning reports those that cannot be read
	if i := slices.IndexFunc(all, func(s schedule.Schedule) bool { return s.Run == id }); i >= 0 {
		return all[i].Path
	}
	return ""
}

// ServerResumes reports whether a server is running that resumes a run once it is ready.
func (r *Runner) ServerResumes(id string) bool {
	if r.PageAddress() == "" {
		return false
	}
	waker := &schedule.Waker{Engine: r.Engine}
	runs, _ := r.Engine.List(id) // the server cannot read them either
	return slices.ContainsFunc(runs, func(run engine.Summary) bool { return run.ID == id && waker.MayResume(run) })
}

// rememberPath keeps this process's PATH for ResumeForServer.
func (r *Runner) rememberPath(id string) {
	file := r.Folder.SearchPath(id)
	path := text.Getenv(r.Host.Env, "PATH")
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(path), 0o600)); err != nil {
		r.say(tone.Warning, "If `lapwing serve` resumes this run, it will have the server's PATH: "+err.Error())
	}
}

func (r *Runner) wake(id, why string) error {
	going, err := r.ResumeForServer(id, Changes{Unasked: true})
	if going {
		r.Log(tone.Plain, "Resumed run %s: %s.", id, why)
	}
	return err
}

// Log says something with the time, for a process that runs for days.
func (r *Runner) Log(t tone.Tone, format string, args ...any) {
	r.say(t, report.Clock(time.Now())+"  "+fmt.Sprintf(format, args...))
}

// everySecond reports each trouble once, however long it lasts.
func (r *Runner) everySecond(ctx context.Context, tick func(time.Time) error) {
	said := ""
	for ctx.Err() == nil {
		if err := tick(time.Now()); err == nil {
			said = ""
		} else if err.Error() != said {
			said = err.Error()
			r.Log(tone.Warning, "%s", said)
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

// refire is the least time between two firings of one schedule. It stays due while
// cron is firing it, or if its file cannot be written.
const refire = 30 * time.Second

// fireDue starts a firing of each schedule that is due, and is not among those firing.
func (r *Runner) fireDue(now time.Time, firing *sync.Map) error {
	all, unread := r.Schedules().List()
	errs := []error{unread}
	for _, s := range all {
		if _, busy := firing.Load(s.Name); busy || !s.Due(now) {
			continue
		}
		firing.Store(s.Name, true)
		rested := time.After(refire)
		child, err := r.startFiring(s.Name)
		go func() {
			if err == nil {
				_ = child.Wait() // the run and the schedule say how it went
			}
			<-rested
			firing.Delete(s.Name)
		}()
		if err != nil {
			errs = append(errs, fmt.Errorf("fire schedule %s: %w", s.Name, err))
			continue
		}
		r.Log(tone.Plain, "Schedule %s is due.", s.Name)
	}
	return errors.Join(errs...)
}

func (r *Runner) startFiring(name string) (*exec.Cmd, error) {
	child, err := DetachedCommand("schedule", "fire", "--if-due", name)
	if err != nil {
		return nil, err
	}
	log, err := openLog(r.Folder.ScheduleLog(name), os.O_WRONLY|os.O_TRUNC)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	child.Stderr = log
	return child, child.Start()
}
