// Package report tells people and scripts about runs. A [Report] is read once from the
// journal, and the terminal, --json, the hand-off, notifications and the page all show it.
// What is particular to a flow comes from that flow's descriptor.
package report

import (
	"os"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/machine/state"
)

// A Report has a run's status, its results, and the commands to run next.
type Report struct {
	engine.Status
	Result flow.Result
	// Effects is the account of what it has moved, less EffectsOmitted that were done.
	Effects        []Effect
	EffectsOmitted int
	// UnseenSteers are those that no agent has received.
	UnseenSteers []Steer
	// Next lists the commands that would take the run further, or show what it did.
	Next []string
	// Handoff is the path of the hand-off file from the run's last stop, if this machine has it.
	Handoff string

	askers   map[string]string // for each of the first requests that a child has made, that child's title
	uncalled []string          // the irreversible tools that a failed run was granted, and never came to
}

// Read returns the report on a run whose status has just been read.
// With an error, the report may lack its Result and its Effects.
func Read(host *flow.Host, s engine.Status) (Report, error) {
	s.Output = OutputOf(s)
	r := Report{Status: s, Next: Next(s), askers: askersOf(host, s)}
	handoff := state.Folder(host.Home).Handoff(s.ID)
	if _, err := os.Stat(handoff); err == nil {
		r.Handoff = handoff
	}
	// The run's own outcome stands for its deputy's, so the deputy's calls need not be read.
	work := s
	work.ID, work.Start = WorkingRun(host, s)
	var err error
	r.Result, err = flows.Of(work.Start.Flow).Result(host, work)
	if err != nil || r.Result.DryRun != nil {
		return r, err
	}
	err = r.skim(host.Runs)
	if s.State == engine.Failed && s.Used[engine.Effects] > 0 {
		r.uncalled = slices.DeleteFunc(flows.Of(work.Start.Flow).Settings(host, work.Start).Catalog.Irreversible(), func(tool string) bool {
			return slices.ContainsFunc(r.Effects, func(e Effect) bool { return e.Tool == tool })
		})
	}
	return r, err
}

// skim reads the account of effects, and what became of any steers.
func (r *Report) skim(runs *engine.Engine) (err error) {
	steered := false // few runs are, so the rest are read only once
	r.Effects, r.EffectsOmitted, err = readAccount(func(id string, each func(string, engine.Record)) error {
		return runs.SkimReal(id, func(run string, record engine.Record) {
			steered = steered || record.Kind == engine.KindSteer
			each(run, record)
		})
	}, r.ID)
	if err != nil || !steered {
		return err
	}
	r.UnseenSteers, err = readUnseenSteers(runs, r.ID)
	return err
}

func askersOf(host *flow.Host, s engine.Status) map[string]string {
	titles := map[string]string{}
	for _, q := range s.Requests[:min(len(s.Requests), requestsShown)] {
		if child, _, fromChild := strings.Cut(q.ID, "/"); fromChild {
			start, _ := host.Runs.StartOf(s.ID + "/" + child) // a request can do without a title
			titles[q.ID] = start.Title
		}
	}
	return titles
}

// WorkingRun returns the run that does the work of s: its deputy if it has one, and otherwise s itself.
func WorkingRun(host *flow.Host, s engine.Status) (id string, start engine.Start) {
	deputy := flows.Of(s.Start.Flow).Deputy(host, s.ID)
	if deputy == "" {
		return s.ID, s.Start
	}
	start, err := host.Runs.StartOf(deputy)
	if err != nil { // it is about to begin
		return s.ID, s.Start
	}
	return deputy, start
}
