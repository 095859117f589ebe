package web

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
	"github.com/lapwing/lapwing/internal/runner"
)

// requestDetails are what a person needs beside a request's text. They follow from the request,
// from the records before it and from snapshots, none of which can change, so a page asks once.
type requestDetails struct {
	// Task is the title of the run that asks, if that is one beneath.
	Task   string         `json:"task,omitempty"`
	Change *subjectChange `json:"change,omitempty"`
	// NoChange says why the change cannot be shown, as when it was made on another machine.
	NoChange string       `json:"no_change,omitempty"`
	List     *effectTable `json:"list,omitempty"`
	Calls    []effectRow  `json:"calls,omitempty"`
	Lap      *askingLap   `json:"lap,omitempty"`
	// ResultLike is the form of the result that an effect in doubt needs, if it happened.
	ResultLike string `json:"result_like,omitempty"`
}

// A subjectChange is the work that a request is about: the files in question, and the others.
type subjectChange struct {
	InQuestion []fileDiff `json:"in_question"`
	Rest       []fileDiff `json:"rest"`
}

// An askingLap is how the lap went after which a loop asks.
type askingLap struct {
	N      int         `json:"n"`
	Words  string      `json:"words"`
	Checks []checkLine `json:"checks"`
}

type checkLine struct {
	Run    string `json:"run"`
	Green  bool   `json:"green"`
	Why    string `json:"why,omitempty"`
	Output string `json:"output,omitempty"` // if it is red
}

func (s *Server) details(r *http.Request) (any, error) {
	status, q, err := s.findShown(r.PathValue("id"), r.PathValue("shown"))
	if err != nil {
		return nil, err
	}
	var d requestDetails
	var dir string
	err = s.runs.with(runner.Asker(status, q.ID), skimmed, func(asker *run) error {
		dir, d.Lap = asker.Start.Workspace, lapThatAsks(asker, q)
		if asker.Start.Title != status.Start.Title {
			d.Task = asker.Start.Title
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if q.List != nil {
		d.List = tableOf(*q.List)
	}
	if q.Kind == engine.InDoubt {
		sample, err := s.runner.SampleResult(status, q)
		if err != nil {
			return nil, err
		}
		d.ResultLike = string(sample)
	}
	if q.Subject == nil {
		return d, nil
	}
	for _, call := range q.Subject.Calls {
		d.Calls = append(d.Calls, effectRow{Tool: call.Tool, Args: argumentsOf(json.RawMessage(call.Args))})
	}
	if q.Subject.From != "" && q.Subject.To != "" {
		d.Change, err = s.changeOf(dir, *q.Subject, r.FormValue("path"))
		if err != nil {
			d.NoChange = err.Error()
		}
	}
	return d, nil
}

func lapThatAsks(asker *run, q engine.Request) *askingLap {
	n, _, inLap := loop.Step(q.Call)
	if q.Subject == nil || !inLap || n >= len(asker.loopHistory.Laps) {
		return nil
	}
	l := asker.loopHistory.Laps[n]
	out := &askingLap{N: n, Words: l.Work.Words, Checks: []checkLine{}}
	for _, c := range l.Gate.Checks {
		switch {
		case c.Waiting:
		case c.Green:
			out.Checks = append(out.Checks, checkLine{Run: c.Run, Green: true})
		default:
			out.Checks = append(out.Checks, checkLine{Run: c.Run, Why: c.Why, Output: c.Digest})
		}
	}
	return out
}

// changeOf reads a subject's change or, if only is set, one file of it.
func (s *Server) changeOf(dir string, subject engine.Subject, only string) (*subjectChange, error) {
	ws, err := workspace.Open(s.runner.Host.Home, dir)
	if err != nil {
		return nil, err
	}
	if only != "" {
		files, err := namedFiles(ws, subject, []string{only})
		return &subjectChange{InQuestion: files}, err
	}
	// These are read by themselves, so that a large change elsewhere defers none of them.
	inQuestion, err := namedFiles(ws, subject, subject.Paths)
	if err != nil {
		return nil, err
	}
	all, err := diffSnapshots(ws, protect.Pins{}, subject.From, subject.To)
	if err != nil {
		return nil, err
	}
	rest := slices.DeleteFunc(all, func(f fileDiff) bool { return slices.Contains(subject.Paths, f.Path) })
	return &subjectChange{InQuestion: inQuestion, Rest: rest}, nil
}

// namedFiles has a line for every one of paths, also for those that a run's diff leaves out.
func namedFiles(ws *workspace.Workspace, subject engine.Subject, paths []string) ([]fileDiff, error) {
	if len(paths) == 0 {
		return []fileDiff{}, nil
	}
	files, err := diffSnapshots(ws, protect.Pins{}, subject.From, subject.To, paths...)
	if err != nil {
		return nil, err
	}
	ignored, err := ws.IgnoredDiffs(subject.From, subject.To, paths)
	if err != nil {
		return nil, err
	}
	left := maxDiff
	for _, c := range ignored {
		file := fileDiff{Path: c.Path, Kind: c.Kind, Deferred: left <= 0}
		if !file.Deferred {
			size, err := file.read(c)
			if err != nil {
				return nil, err
			}
			left -= size
		}
		files = append(files, file)
	}
	listed := map[string]bool{}
	for _, file := range files {
		listed[file.Path] = true
	}
	for _, path := range paths {
		if !listed[path] {
			files = append(files, fileDiff{Path: path, Kind: workspace.Modified, Note: "the snapshots hold no change to show"})
		}
	}
	return files, nil
}
