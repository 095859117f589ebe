package report

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/gate/verdict"
)

// JSON is a report as --json prints it. Scripts rely on it: add, and never change.
type JSON struct {
	ID       string           `json:"id"`
	State    engine.State     `json:"state"`
	Cause    *engine.Cause    `json:"cause"`
	Detail   string           `json:"detail"`
	Output   json.RawMessage  `json:"output"`
	Used     Usage            `json:"used"`
	Requests []engine.Request `json:"requests"`

	OutputFrom     string            `json:"output_from,omitempty"` // "agent" if they are its own words, which nobody has checked
	Wake           time.Time         `json:"wake,omitzero"`
	Workspace      string            `json:"workspace,omitempty"`
	Queue          string            `json:"queue,omitempty"`   // of its workers
	Machine        string            `json:"machine,omitempty"` // that it is bound to, on a shared store
	Children       []string          `json:"children,omitempty"`
	Evidence       *verdict.Evidence `json:"evidence,omitempty"`
	PullRequest    string            `json:"pull_request,omitempty"`
	DryRun         *flow.DryRun      `json:"dry_run,omitempty"`
	Effects        []Effect          `json:"effects,omitempty"`
	EffectsOmitted int               `json:"effects_omitted,omitempty"` // all done; `lapwing effects` lists them
	UnseenSteers   []Steer           `json:"unseen_steers,omitempty"`
	Handoff        string            `json:"handoff,omitempty"`
	Next           []string          `json:"next"`
}

// JSON returns the report for scripts.
func (r Report) JSON() JSON {
	j := JSON{
		ID: r.ID, State: r.State, Cause: causeOf(r.Cause), Detail: r.Detail, Output: r.Output, Used: usageOf(r.Used),
		Requests: append([]engine.Request{}, r.Requests...), Wake: r.Wake, Children: r.Children,
		Workspace: r.Start.Workspace, Queue: r.Start.Queue, Machine: r.Start.Machine,
		Evidence: r.Result.Evidence, PullRequest: r.Result.PullRequest,
		DryRun: r.Result.DryRun, Effects: r.Effects, EffectsOmitted: r.EffectsOmitted,
		UnseenSteers: r.UnseenSteers, Handoff: r.Handoff, Next: append([]string{}, r.Next...),
	}
	if r.Result.Words != "" {
		j.OutputFrom = "agent"
	}
	return j
}

// Usage is what a run has used, in the units that scripts see.
type Usage struct {
	Laps    int64   `json:"laps"`
	Steps   int64   `json:"steps"`
	Seconds float64 `json:"seconds"`
	Tokens  int64   `json:"tokens"`
	CostUSD float64 `json:"cost_usd"`
	Effects int64   `json:"effects"`
}

func usageOf(u engine.Usage) Usage {
	return Usage{
		Laps: u[engine.Laps], Steps: u[engine.Steps], Seconds: float64(u[engine.Time]) / 1000,
		Tokens: u[engine.Tokens], CostUSD: float64(u[engine.Cost]) / engine.Dollar, Effects: u[engine.Effects],
	}
}

// causeOf makes no cause a null.
func causeOf(cause engine.Cause) *engine.Cause {
	if cause == "" {
		return nil
	}
	return &cause
}

// A Listing is a run as `list --json` prints it.
type Listing struct {
	ID        string        `json:"id"`
	State     engine.State  `json:"state"`
	Cause     *engine.Cause `json:"cause"`
	Used      Usage         `json:"used"`
	Title     string        `json:"title"`
	Workspace string        `json:"workspace"`
	Created   time.Time     `json:"created"`
	Flow      string        `json:"flow"`
	// LapsBeneath are those of its tasks and other children, which Used leaves out.
	LapsBeneath int64 `json:"laps_beneath,omitempty"`
}

// A Lister has the laps of all the runs beneath each run.
type Lister map[string]int64

// NewLister is given the runs to be listed, with those beneath them.
func NewLister(runs []engine.Summary) Lister {
	beneath := Lister{}
	for _, run := range runs {
		for above := run.Parent; above != "" && run.Used[engine.Laps] > 0; above = parentOf(above) {
			beneath[above] += run.Used[engine.Laps]
		}
	}
	return beneath
}

func parentOf(id string) string { return id[:max(strings.LastIndexByte(id, '/'), 0)] }

// Listing returns a run's line in a list.
func (l Lister) Listing(s engine.Summary) Listing {
	return Listing{
		ID: s.ID, State: s.State, Cause: causeOf(s.Cause), Used: usageOf(s.Used),
		Title: s.Title, Workspace: s.Workspace, Created: time.UnixMilli(s.Created).UTC(), Flow: s.Flow, LapsBeneath: l[s.ID],
	}
}
