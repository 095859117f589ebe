package runner

import (
	"io"
	"strconv"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/report"
)

// Snapshots are the states of a workspace that a run has kept.
type Snapshots struct {
	runner  *Runner
	run     string
	work    string // the run that has the laps, which is run or its deputy
	store   *workspace.Workspace
	laps    loop.History
	shelved string // the snapshot with its work, if it is a task whose work is out of the workspace
}

// Snapshots opens the store that holds a run's snapshots.
func (r *Runner) Snapshots(id string) (*Snapshots, error) {
	s, err := r.Engine.Status(id)
	if err != nil {
		return nil, err
	}
	if err := r.Engine.CheckHere(id, s.Start); err != nil {
		return nil, err
	}
	work, _ := report.WorkingRun(r.Host, s)
	laps, err := loop.Read(r.Engine.Records(work, 0))
	if err != nil {
		return nil, err
	}
	if laps.Latest == "" || laps.Laps[0].End.ID == "" {
		return nil, engine.Refuse("run %s has no snapshots", id)
	}
	shelved, err := loop.ShelvedWork(r.Engine, s)
	if err != nil {
		return nil, err
	}
	store, err := workspace.Open(r.Host.Home, s.Start.Workspace)
	return &Snapshots{runner: r, run: id, work: work, store: store, laps: laps, shelved: shelved}, err
}

// Diff returns a function that writes a patch: of all that the run changed, or, if at is
// given, of the lap with that number or up to the snapshot with that id.
func (s *Snapshots) Diff(at ...string) (write func(io.Writer) error, err error) {
	from, to, warning := s.laps.AllWork(s.shelved)
	switch {
	case len(at) == 0:
		if warning != "" {
			s.runner.warn("%s", warning)
		}
	case isSnapshot(at[0]):
		if to, err = s.store.Resolve(at[0]); err != nil {
			return nil, refuse(err)
		}
	default:
		lap, err := s.lap(at[0], 1)
		if err != nil {
			return nil, err
		}
		from, to = lap.Start.ID, lap.End.ID
	}
	return func(out io.Writer) error { return s.store.Diff(out, from, to) }, nil
}

// isSnapshot tells a prefix of a snapshot's id from a lap's number.
func isSnapshot(at string) bool {
	const shortestPrefix = 8
	return len(at) >= shortestPrefix
}

// lap returns the lap of that number, if it has its snapshot.
func (s *Snapshots) lap(number string, least int) (loop.Lap, error) {
	last := len(s.laps.Laps) - 1
	if s.laps.Laps[last].End.ID == "" {
		last--
	}
	n, err := strconv.Atoi(number)
	if err != nil || n < least || n > last {
		return loop.Lap{}, engine.Refuse("no lap %q: the run has snapshots from 0, before any work, to %d", number, last)
	}
	return s.laps.Laps[n], nil
}
