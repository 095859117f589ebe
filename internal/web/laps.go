package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/agent"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text"
)

// A lap is a line in the list of them. Lap 0 is the gate before any work.
type lap struct {
	N        int           `json:"n"`
	Agent    string        `json:"agent,omitempty"` // how it stopped
	Response loop.Response `json:"response,omitempty"`
	Changed  string        `json:"changed,omitempty"`
	PutBack  string        `json:"put_back,omitempty"`
	Snapshot string        `json:"snapshot,omitempty"`
	Gate     *gateSummary  `json:"gate,omitempty"`
	Decided  *decided      `json:"decided,omitempty"`
	Seconds  float64       `json:"seconds"`
	Tokens   int64         `json:"tokens"`
	CostUSD  float64       `json:"cost_usd"`
}

type gateSummary struct {
	Green   bool `json:"green"`
	Red     int  `json:"red"` // checks
	Tests   int  `json:"tests"`
	Failing int  `json:"failing"` // tests, with those that are missing or newly skipped
}

func (r *run) lapOf(l loop.Lap) lap {
	out := lap{
		N: l.N, Response: l.Response, PutBack: l.Enforcement.Summary(), Snapshot: l.End.ID,
		Seconds: float64(l.Work.Millis) / 1000, Tokens: l.Used[engine.Tokens], CostUSD: dollars(l.Used),
	}
	if l.Work.Ending != "" {
		out.Agent = l.Work.String()
	}
	if l.N > 0 && l.End.ID != "" {
		out.Changed = l.End.Summary()
	}
	if len(l.Gate.Checks) > 0 {
		out.Gate = &gateSummary{Green: l.Gate.Green, Red: len(l.Gate.Red())}
		out.Gate.Failing, out.Gate.Tests = countTests(l.Gate.Result)
		out.Decided = new(r.whatDecided(l))
	}
	return out
}

// decided says what a lap came to. A green gate is only the first thing that it needs.
type decided struct {
	Words string `json:"words"`
	Tone  string `json:"tone"` // good, warn or bad; none for a plain fact
}

func (r *run) whatDecided(l loop.Lap) decided {
	judgement := l.Gate.Judgement
	reviews := r.reviewsOf(l.N)
	ended := r.State == engine.Succeeded && l.N == len(r.loopHistory.Laps)-1
	switch admission := l.Gate.Admission; {
	case l.N == 0 && l.Gate.Green:
		return decided{Words: "green"}
	case l.N == 0:
		return decided{Words: redWords(l.Gate.Result)}
	case ended && r.Cause == engine.Verified:
		return decided{"verified", "good"}
	case ended:
		return decided{"accepted", "good"}
	case admission != nil && admission.Objection == "":
		return decided{"tests admitted", "good"}
	case admission != nil:
		return decided{"tests refused", "bad"}
	case len(l.PutBack) > 0:
		return decided{"tests put back", "bad"}
	case !l.Gate.Green:
		return decided{redWords(l.Gate.Result), "bad"}
	case len(reviews) > 0 && reviews[len(reviews)-1].Verdict == refuted:
		return decided{"reviewer sent it back", "warn"}
	case len(reviews) > 0 && reviews[len(reviews)-1].Verdict == noVerdict:
		return decided{"green, no review", "warn"}
	case len(judgement.Findings) > 0, len(l.Enforcement.Violations) > 0:
		return decided{"green, with findings", "warn"}
	case judgement.Empty:
		return decided{"green, no change", "warn"}
	case judgement.Tried && !judgement.Proven:
		return decided{"green, unproven", "warn"}
	}
	return decided{"green", "good"}
}

func redWords(result gate.Result) string {
	failing, total := countTests(result)
	if failing == 0 {
		return "red"
	}
	return fmt.Sprintf("%d of %d fail", failing, total)
}

func countTests(result gate.Result) (failing, total int) {
	for _, c := range result.Checks {
		if c.Tests != nil {
			failing += c.Tests.Wanting()
			total += c.Tests.Total
		}
	}
	return failing, total
}

type lapDetail struct {
	lap
	Prompt  string   `json:"prompt"`
	Child   string   `json:"child,omitempty"` // the built-in agent's run
	Words   string   `json:"words"`
	Errors  string   `json:"errors"`
	Notes   string   `json:"notes"`
	Checks  []check  `json:"checks"`
	Failing []string `json:"failing"`
	// Findings say why a green gate may not be enough. Evidence has only the lists that are not empty.
	Findings []string  `json:"findings"`
	Evidence []names   `json:"evidence"`
	Reviews  []opinion `json:"reviews"`
	// MoreOutput says that some red check printed more than Checks has.
	MoreOutput bool `json:"more_output,omitempty"`
}

type names struct {
	Heading  string   `json:"heading"`
	Names    []string `json:"names"`
	Alarming bool     `json:"alarming,omitempty"`
	Supports bool     `json:"supports,omitempty"`
}

type check struct {
	Run     string `json:"run"`
	Green   bool   `json:"green"`
	Hidden  bool   `json:"hidden"`
	Waiting bool   `json:"waiting"`
	Why     string `json:"why"`
	Output  string `json:"output"`
}

func checksOf(verdicts []gate.Verdict) []check {
	checks := []check{}
	for _, c := range verdicts {
		checks = append(checks, check{c.Run, c.Green, c.Hidden, c.Waiting, c.Why, c.Digest})
	}
	return checks
}

// listsOf returns those of the evidence that are not empty.
func listsOf(e verdict.Evidence) []names {
	lists := []names{}
	for _, row := range e.Rows() {
		if len(row.Names) > 0 {
			lists = append(lists, names{row.Heading, row.Names, row.Alarming, row.Supports})
		}
	}
	return lists
}

func (r *run) lap(n string) (loop.Lap, error) {
	if n, err := strconv.Atoi(n); err == nil && n >= 0 && n < len(r.loopHistory.Laps) {
		return r.loopHistory.Laps[n], nil
	}
	return loop.Lap{}, fmt.Errorf("%w: %s has no lap %.20q", journal.ErrNotFound, r.ID, n)
}

func (s *Server) lap(r *http.Request, run *run) (any, error) {
	l, err := run.lap(r.PathValue("n"))
	if err != nil {
		return nil, err
	}
	d := lapDetail{
		lap: run.lapOf(l), Words: l.Work.Words, Errors: l.Work.Errors, Notes: l.Work.Notes,
		Checks: checksOf(slices.Concat(l.Gate.Checks, l.Gate.HiddenChecks)), Failing: append([]string{}, l.Gate.Failing()...),
		Findings: []string{}, Evidence: listsOf(l.Gate.Judgement.Evidence), Reviews: run.reviewsOf(l.N),
	}
	for _, f := range l.Gate.Judgement.Findings {
		d.Findings = append(d.Findings, f.String())
	}
	if admission := l.Gate.Admission; admission != nil && admission.Objection != "" {
		d.Findings = append(d.Findings, admission.Objection)
	}
	kept, err := s.runner.Engine.StreamLength(run.ID, run.gates[l.N])
	if err != nil {
		return nil, err
	}
	d.MoreOutput = kept > 0
	if seq, begun := run.prompts[l.N]; begun {
		d.Prompt, d.Child, err = s.prompt(run.ID, seq)
	}
	return d, err
}

// output gives all that was kept of what one of a lap's checks printed.
func (s *Server) output(r *http.Request, run *run) (any, error) {
	l, err := run.lap(r.PathValue("n"))
	if err != nil {
		return nil, err
	}
	checks := slices.Concat(l.Gate.Checks, l.Gate.HiddenChecks)
	i, err := number("check", r.FormValue("check"), 0, maxPage)
	if err != nil {
		return nil, err
	}
	if i >= len(checks) {
		return nil, fmt.Errorf("%w: lap %d has no check %d", journal.ErrNotFound, l.N, i)
	}
	kept, err := loop.KeptOutput(s.runner.Engine, run.ID, run.gates[l.N], checks[i].Run)
	return map[string]string{"output": cmp.Or(kept, checks[i].Digest)}, err
}

// prompt returns what a lap's agent was given. The built-in agent has that as the input of its own run.
func (s *Server) prompt(id string, seq int64) (prompt, child string, err error) {
	intent, err := s.read(id, seq)
	if err != nil {
		return "", "", err
	}
	if intent.Child == "" {
		var job loop.Job
		err = json.Unmarshal(intent.Payload, &job)
		return job.Prompt, "", err
	}
	start, err := s.read(intent.Child, 1)
	if errors.Is(err, journal.ErrNotFound) { // it is about to begin
		return "", "", nil
	}
	var in agent.Input
	err = cmp.Or(err, json.Unmarshal(start.Payload, &in))
	return text.Sections(in.Background, in.Evidence, in.Task), intent.Child, err
}

func (s *Server) diff(r *http.Request, run *run) (any, error) {
	l, err := run.lap(r.PathValue("n"))
	if err != nil {
		return nil, err
	}
	var patch clipped
	if l.Start.ID != "" && l.End.ID != "" {
		ws, err := workspace.Open(s.runner.Host.Home, run.Start.Workspace)
		if err != nil {
			return nil, err
		}
		if err := ws.Diff(&patch, l.Start.ID, l.End.ID); err != nil && !patch.cut {
			return nil, err
		}
	}
	return map[string]any{"diff": patch.kept.String(), "cut": patch.cut}, nil
}

// clipped keeps the first maxText bytes, and then stops its writer.
type clipped struct {
	kept bytes.Buffer
	cut  bool
}

func (c *clipped) Write(p []byte) (int, error) {
	n, _ := c.kept.Write(p[:min(len(p), maxText-c.kept.Len())])
	if n < len(p) {
		c.cut = true
		return n, bytes.ErrTooLarge
	}
	return n, nil
}
