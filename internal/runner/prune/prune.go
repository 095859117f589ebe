// Package prune removes finished runs from a state folder, with all that only they need.
package prune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/runner/session"
)

// Grace is how long a run that could be resumed is kept, whatever Options.OlderThan says.
const Grace = 7 * 24 * time.Hour

// SessionGrace is how long after its last call a session is taken to be resumable, whatever the Options say.
const SessionGrace = 90 * 24 * time.Hour

// Options say which runs go.
type Options struct {
	// OlderThan is how long ago a run must have had its last record.
	OlderThan time.Duration
	// Resumable lifts Grace.
	Resumable bool
	DryRun    bool
	Now       time.Time
}

// A Report says what was removed, or would be.
type Report struct {
	Removed []string `json:"removed"`
	// Kept holds the runs that are old enough and the snapshots that are unneeded, but that stay.
	Kept []Kept `json:"kept"`
	// Bytes leaves out the journal's share in a dry run.
	Bytes int64 `json:"bytes"`
}

// Kept is a run or a workspace, and why it was left.
type Kept struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

type pruner struct {
	*runner.Runner
	Options
	Report
	scheduled map[string]string // the names of schedules, by their latest runs
	sessions  map[string]string // the files of sessions, by their runs
	gone      map[string]bool
}

// Run prunes. If it is killed, every run is whole or gone, and the next one frees the rest.
func Run(ctx context.Context, h *runner.Runner, o Options) (Report, error) {
	p := &pruner{Runner: h, Options: o, Report: Report{Removed: []string{}, Kept: []Kept{}}, scheduled: map[string]string{}, gone: map[string]bool{}}
	err := p.prune(ctx)
	return p.Report, err
}

func (p *pruner) prune(ctx context.Context) error {
	before := p.journalSize()
	if err := p.removeRuns(ctx); err != nil {
		return err
	}
	if !p.Journal.Alone() {
		p.keep("all snapshots", "this state folder has served another store, whose runs may need them")
	} else if err := p.sweep(ctx); err != nil {
		return err
	}
	if p.DryRun {
		return nil
	}
	err := p.Journal.Compact()
	p.Bytes += max(before-p.journalSize(), 0)
	return err
}

func (p *pruner) removeRuns(ctx context.Context) error {
	schedules, err := p.Schedules().List()
	if err != nil {
		return err
	}
	for _, s := range schedules {
		p.scheduled[s.Run] = s.Name
	}
	runs, err := p.Engine.List("")
	if err != nil {
		return err
	}
	// A session names its run before it makes it, so this misses none of those listed.
	p.sessions, err = session.Runs(p.Folder)
	if err != nil {
		return err
	}
	for _, run := range slices.Backward(runs) {
		tooNew := p.Now.Sub(time.UnixMilli(run.Created)) < p.OlderThan
		if run.Parent != "" || !p.Engine.Here(run.Machine) || !run.State.Ended() || tooNew {
			continue
		}
		if err := errors.Join(p.consider(ctx, run.ID), ctx.Err()); err != nil {
			return err
		}
	}
	return p.forgetSessions()
}

// forgetSessions removes the files of old sessions whose runs are gone, or that made no call to record.
func (p *pruner) forgetSessions() error {
	for run, file := range p.sessions {
		info, err := os.Stat(file)
		if err != nil || p.DryRun || p.Now.Sub(info.ModTime()) < SessionGrace {
			continue
		}
		if _, err := p.Engine.StartOf(run); !errors.Is(err, journal.ErrNotFound) {
			continue
		}
		if err := os.RemoveAll(file); err != nil {
			return err
		}
	}
	return nil
}

func (p *pruner) keep(what, why string) { p.Kept = append(p.Kept, Kept{what, why}) }

// consider removes a run, unless there is reason to keep it. The run is judged under
// its lease, so nobody can resume it between the two.
func (p *pruner) consider(ctx context.Context, id string) error {
	lease := &journal.Lease{}
	var err error
	if !p.DryRun {
		lease, err = p.Journal.Own(id)
	}
	if errors.Is(err, journal.ErrOwned) || errors.Is(err, journal.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	defer lease.Release()

	run, err := p.Engine.Status(id)
	var last engine.Record
	for r, damage := range p.Engine.Records(id, 0) {
		last, err = r, cmp.Or(err, damage)
	}
	var why string
	switch age := p.Now.Sub(last.Time()); {
	case err != nil:
		why = err.Error()
	case !run.State.Ended() || age < p.OlderThan:
		return nil
	case p.sessions[id] != "" && age < SessionGrace:
		why = "its agent's session could be resumed, and the rules count their totals from it"
	case run.State != engine.Succeeded && age < Grace && !p.Resumable:
		why = "it could still be resumed; pass --resumable to remove it"
	case slices.ContainsFunc(run.Requests, func(q engine.Request) bool { return q.Kind == engine.InDoubt }):
		why = fmt.Sprintf("an effect of it is in doubt; see `lapwing show %s`", id)
	case p.scheduled[id] != "":
		why = "it is the latest run of the schedule " + p.scheduled[id]
	case run.State != engine.Succeeded && p.unchecked(id):
		why = "it stopped in mid-lap, and the next loop in its workspace needs it to check the protected files"
	default:
		why = p.workIn(ctx, run)
	}
	if why != "" {
		p.keep("run "+id, why)
		return nil
	}
	if !p.DryRun {
		if err := p.RetireID(id); err != nil {
			return err
		}
		// Its files go first, since nothing would lead to them afterwards.
		if err := p.removeFiles(id); err != nil {
			return err
		}
		if err := p.Journal.DiscardTree(lease); err != nil {
			return err
		}
	}
	p.Removed, p.gone[id] = append(p.Removed, id), true
	return nil
}

// unchecked reports whether a loop in the run's tree is one whose frozen files the next loop there has yet to check.
func (p *pruner) unchecked(id string) bool {
	runs, err := p.Engine.List(id)
	return err != nil || slices.ContainsFunc(runs, func(run engine.Summary) bool {
		if engine.TopID(run.ID) != id {
			return false
		}
		_, missing := os.Stat(run.Workspace)
		history, err := loop.Read(p.Engine.Records(run.ID, 0))
		return (history.Unchecked || err != nil) && missing == nil
	})
}

func (p *pruner) journalSize() (size int64) {
	for _, name := range []string{"journal.db", "journal.db-wal"} {
		if info, err := os.Stat(filepath.Join(p.Host.Home, name)); err == nil {
			size += info.Size()
		}
	}
	return size
}
