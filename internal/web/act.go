package web

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/spec"
)

func (s *Server) status(id string) (status engine.Status, err error) {
	err = s.runs.with(id, skimmed, func(run *run) error {
		status = run.Status
		return nil
	})
	return status, err
}

func readBody(r *http.Request, into any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil && err != io.EOF {
		return engine.Refuse("bad body: %w", err)
	}
	return nil
}

// decide records a decision on the very request that was shown. The server's waker then resumes the run.
func (s *Server) decide(r *http.Request) (any, error) {
	var body struct {
		Request, Shown, Text, Result string
		Strike                       *string
		Verdict                      engine.DecisionKind
	}
	if err := readBody(r, &body); err != nil {
		return nil, err
	}
	status, q, err := s.findShown(r.PathValue("id"), body.Shown)
	if err != nil {
		return nil, err
	}
	if q.ID != body.Request {
		return nil, errChanged
	}
	d := engine.Decision{Request: body.Request, Kind: body.Verdict, Text: body.Text, Result: body.Result}
	signed, err := s.runner.Decide(r.Context(), status, runner.Decision{Decision: d, Strike: body.Strike, KeyPath: s.keyPath})
	why := s.runner.ResumedElsewhere(status.Start)
	if status.State == engine.Exhausted {
		why = "it needs a larger limit on " + string(status.Cause)
	}
	if why != "" && status.Start.Parent == "" {
		signed.Warning = strings.TrimSpace(signed.Warning + " The run does not go on from here: " + why + ".")
	}
	return signed, err
}

func (s *Server) cancel(r *http.Request) (any, error) {
	rep, err := s.runner.Cancel(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return rep.JSON(), nil
}

func (s *Server) resume(r *http.Request) (any, error) {
	var body struct {
		Budget map[engine.Dimension]string
		Repair bool
	}
	if err := readBody(r, &body); err != nil {
		return nil, err
	}
	status, err := s.status(r.PathValue("id")) // so that what becomes an argument is a run's id
	if err != nil {
		return nil, err
	}
	if why := s.runner.ResumedElsewhere(status.Start); why != "" {
		return nil, engine.Refuse("run %s was left as it is: %s", status.ID, why)
	}
	changes := runner.Changes{Repair: body.Repair}
	for d, amount := range body.Budget {
		changes.Flags = append(changes.Flags, spec.Flag{Name: "max-" + d.String(), Values: []string{amount}})
	}
	going, err := s.resumeRun(status.ID, changes)
	return map[string]bool{"resumed": going}, err
}
