package web

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/report"
)

func (s *Server) report(_ *http.Request, run *run) (any, error) {
	rep, err := report.Read(s.runner.Host, run.Status)
	return rep.JSON(), err
}

// An overview is what the page shows of a run each second. Unlike a report, it
// reads no record again, and lists neither requests nor children.
type overview struct {
	State     engine.State   `json:"state"`
	Cause     engine.Cause   `json:"cause"`
	Detail    string         `json:"detail"`
	Wake      time.Time      `json:"wake,omitzero"`
	Workspace string         `json:"workspace,omitempty"`
	Next      []string       `json:"next"`
	DryRun    bool           `json:"dry_run,omitempty"`
	Paused    bool           `json:"paused,omitempty"` // between laps
	Title     string         `json:"title"`
	Flow      string         `json:"flow"`
	Parent    string         `json:"parent,omitempty"`
	Created   time.Time      `json:"created"`
	Elsewhere string         `json:"elsewhere,omitempty"` // why the page cannot resume it
	Output    string         `json:"output_text,omitempty"`
	Budget    []meter        `json:"budget"`
	Laps      []lap          `json:"laps"`
	Tools     []tally        `json:"tools"`
	Counts    map[string]int `json:"counts"`

	Work      string    `json:"work,omitempty"`     // the run that does its work, if that is another
	Snapshot  string    `json:"snapshot,omitempty"` // its latest
	Doing     *activity `json:"doing,omitempty"`
	Steerable bool      `json:"steerable"`
	Steers    []steer   `json:"steers"`
}

// A meter is one dimension of a budget, written as the command line writes it.
type meter struct {
	Name  string  `json:"name"`
	Used  string  `json:"used"`
	Max   string  `json:"max,omitempty"`
	Share float64 `json:"share"`
}

func (s *Server) overview(_ *http.Request, run *run) (any, error) {
	if run.settings == nil {
		run.settings = new(flows.Of(run.Start.Flow).Settings(s.runner.Host, run.Start))
		run.hasAgent = flows.Of(run.Start.Flow).HasAgent(run.Start)
	}
	o := overview{
		State: run.State, Cause: run.Cause, Detail: run.Detail, Wake: run.Wake, Workspace: run.Start.Workspace,
		Next: report.Next(run.Status), DryRun: run.settings.DryRun, Paused: run.Paused,
		Title: run.Start.Title, Flow: run.Start.Flow, Parent: run.Start.Parent, Created: run.Created.UTC(),
		Elsewhere: s.runner.ResumedElsewhere(run.Start), Output: readable(report.OutputOf(run.Status)), Budget: []meter{}, Laps: []lap{}, Tools: []tally{},
		Counts: map[string]int{
			"calls": len(run.calls) + run.omittedCalls, "effects": len(run.effects) + run.omittedEffects,
			"denials": len(run.denials), "children": run.beneath, "requests": len(run.Requests),
		},
	}
	if run.childrenSeen != len(run.Children) { // only a new child can be a new deputy
		run.childrenSeen = len(run.Children)
		run.work, _ = report.WorkingRun(s.runner.Host, run.Status)
	}
	if run.work != run.ID {
		o.Work = run.work
	}
	o.Snapshot = run.loopHistory.Latest
	o.Doing = run.doing()
	o.Steerable = run.State != engine.Succeeded && run.hasAgent
	o.Steers = run.latestSteers()
	if tasks := len(run.currentBoard().Tasks()); tasks > 0 {
		o.Counts["tasks"] = tasks
	}
	for _, d := range engine.Dimensions {
		m := meter{Name: d.String(), Used: d.Format(run.Used[d])}
		limit, limited := run.Start.Budget[d]
		if limited {
			m.Max, m.Share = d.Format(limit.Max), float64(run.Used[d])/float64(max(limit.Max, 1))
		}
		if run.Used[d] > 0 || limited && !limit.Default || d == engine.Time || d == engine.Steps {
			o.Budget = append(o.Budget, m)
		}
	}
	for _, l := range run.loopHistory.Laps {
		o.Laps = append(o.Laps, run.lapOf(l))
	}
	for _, t := range run.tools {
		o.Tools = append(o.Tools, *t)
	}
	slices.SortFunc(o.Tools, func(a, b tally) int { return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.Tool, b.Tool)) })
	return o, nil
}
