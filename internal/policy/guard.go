package policy

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
	"github.com/lapwing/lapwing/internal/text"
)

// A Guard keeps the frozen files of one workspace from the file and shell tools. All runs in the
// workspace share it, so that no command takes what another has just written for the original.
//
// It pins the files when a command starts and no other is running. So whatever a person
// changes between commands is kept. It is safe for concurrent use.
type Guard struct {
	home, dir string

	mu        sync.Mutex
	tracker   *protect.Tracker
	running   int      // commands
	marker    *marker  // nil while none is running
	recovered []string // files that Recover has put back
	programs  []string // of the servers of all those runs. Work in a lap does not know those that its loop's rules read.
}

// NewGuard returns the guard of the workspace dir. home is Lapwing's state folder.
func NewGuard(home, dir string) *Guard { return &Guard{home: home, dir: dir} }

// open readies the tracker, which most runs never need.
func (g *Guard) open() error {
	if g.tracker != nil {
		return nil
	}
	ws, err := workspace.Open(g.home, g.dir)
	if err != nil {
		return err
	}
	g.tracker = protect.NewTracker(ws)
	return nil
}

// Recover calls the function [Recover] for the guard's workspace, and remembers what it put back.
func (g *Guard) Recover() (undone []string, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	undone, err = Recover(g.home, g.dir)
	g.recovered = append(g.recovered, undone...)
	return undone, err
}

// For returns the guard as the tools of one run use it.
func (g *Guard) For(p Policy, env *machine.Environment) *RunGuard {
	g.mu.Lock()
	defer g.mu.Unlock()
	programs := slices.Concat(g.programs, p.ServerPrograms())
	slices.Sort(programs)
	programs = slices.Compact(programs)
	g.programs = programs
	return &RunGuard{shared: g, mark: env.Mark(), scope: sync.OnceValue(func() protect.Scope {
		scope := p.Scope(env.Env)
		if p.InLap {
			scope.Programs = programs
		}
		return scope
	})}
}

// A RunGuard is a [Guard] with the policy of one run.
type RunGuard struct {
	shared *Guard
	mark   string // by which the run's processes are found after a crash
	scope  func() protect.Scope
}

// Frozen reports whether a path, from the workspace's top and free of links, may not be written.
func (r *RunGuard) Frozen(path string) (bool, error) {
	g := r.shared
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.open(); err != nil {
		return false, err
	}
	return g.tracker.Freezes(r.scope(), path), nil
}

// Recovered lists the files that were put back for commands that a crash cut off.
func (r *RunGuard) Recovered() []string {
	r.shared.mu.Lock()
	defer r.shared.mu.Unlock()
	return slices.Clone(r.shared.recovered)
}

// BeginCommand is called before a command starts, and end once it and its processes are gone.
// end puts back the frozen files that have changed, and lists them. It is an error if
// there are any and the command also moved git's HEAD.
func (r *RunGuard) BeginCommand(ctx context.Context) (end func() (undone []string, err error), err error) {
	g := r.shared
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.open(); err != nil {
		return nil, err
	}
	if g.running == 0 {
		// A change that an earlier command left, and that could not be undone, must not be pinned.
		if _, err := Recover(g.home, g.dir); err != nil {
			return nil, err
		}
		g.marker = newMarker(g.home, g.dir)
	}
	if err := r.pin(ctx); err != nil {
		return nil, err
	}
	g.running++
	gitMoved := protect.WatchGit(g.dir)
	return func() ([]string, error) {
		undone, err := r.endCommand()
		if err != nil {
			return undone, err
		}
		if len(undone) > 0 && gitMoved() {
			return undone, differsFromGitError(undone)
		}
		return undone, nil
	}, nil
}

// differsFromGitError stops work that would otherwise go on to commit the files that were put back,
// and so revert what git had brought. Git's version cannot be accepted instead: any old branch
// would then be a way to drop a rule.
func differsFromGitError(undone []string) error {
	return fmt.Errorf("the command ran, and moved git's HEAD or stash, but its change to the protected %s was undone: only a person may make it. "+
		"Git may now list that as a change of yours, and committing it would revert git's version. "+
		"To let git change such a file, name it in `editable`", text.Some(undone, len(undone), 5))
}

// pin sees that the marker covers a command of this run, before that starts.
func (r *RunGuard) pin(ctx context.Context) error {
	g := r.shared
	scope := r.scope()
	if !slices.ContainsFunc(g.marker.Scopes, func(pinned protect.Scope) bool { return reflect.DeepEqual(pinned, scope) }) {
		pins, err := g.tracker.Pin(ctx, scope, g.marker.Scopes)
		if err != nil {
			return err
		}
		g.marker.Pins = pins
		g.marker.Scopes = append(g.marker.Scopes, scope)
	}
	if !slices.Contains(g.marker.ProcessMarks, r.mark) {
		g.marker.ProcessMarks = append(g.marker.ProcessMarks, r.mark)
	}
	if err := g.marker.save(); err != nil {
		return fmt.Errorf("record the frozen files: %w", err)
	}
	return nil
}

func (r *RunGuard) endCommand() (undone []string, err error) {
	g := r.shared
	g.mu.Lock()
	defer g.mu.Unlock()
	undone, err = pathsOf(g.tracker.PutBack(r.scope(), g.marker.Began, time.Time{}))
	g.running--
	if g.running > 0 {
		return undone, err
	}
	m := g.marker
	g.marker = nil
	if err != nil { // it is left as a crash would leave it, to be tried again, but with no process to end
		m.ProcessMarks = nil
		return undone, errors.Join(err, m.save(), m.close())
	}
	return undone, errors.Join(m.remove(), m.close())
}

// pathsOf lists the files that were put back. It is an error if any could not be.
func pathsOf(violations []protect.Violation) (paths []string, err error) {
	var stuck []string
	for _, v := range violations {
		paths = append(paths, v.Path)
		if v.Stuck {
			stuck = append(stuck, v.Path)
		}
	}
	if len(stuck) > 0 {
		err = fmt.Errorf("a command changed the protected %s, which could not be put back; check that you may write to its folder", text.Some(stuck, len(stuck), 5))
	}
	slices.Sort(paths)
	return slices.Compact(paths), err
}
