package web

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/home"
	"github.com/lapwing/lapwing/internal/journal"
)

var errChanged = errors.New("that request is settled, or is not the one that was shown; nothing was decided")

func (s *Server) status(id string) (status engine.Status, err error) {
	err = s.runs.with(id, func(run *run) error { status = run.Status; return nil })
	return status, err
}

func readBody(r *http.Request, into any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil && err != io.EOF {
		return home.Refuse("bad body: %w", err)
	}
	return nil
}

// decide records a decision on the very request that was shown, and has the run act on it.
func (s *Server) decide(r *http.Request) (any, error) {
	var body struct {
		Request, Shown, Text, Result string
		Verdict                      engine.Verdict
	}
	if err := readBody(r, &body); err != nil {
		return nil, err
	}
	status, err := s.status(r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(status.Requests, func(q engine.Request) bool { return q.ID == body.Request && shown(status, q) == body.Shown }) {
		return nil, errChanged
	}
	var answer struct {
		home.Signed
		Resumed bool `json:"resumed"`
	}
	d := engine.Decision{Request: body.Request, Verdict: body.Verdict, Text: body.Text, Result: body.Result}
	if answer.Signed, err = s.home.Decide(r.Context(), status, d, s.keyPath); err != nil {
		return nil, err
	}
	top, _, _ := strings.Cut(status.ID, "/")
	if answer.Resumed, err = s.wake(top); err != nil { // the decision stands all the same
		answer.Warning = strings.TrimSpace(answer.Warning + " The run has not gone on: " + err.Error())
	}
	return answer, nil
}

// wake resumes a run that has stopped to wait. One that a person cancelled stays so.
func (s *Server) wake(id string) (going bool, err error) {
	status, err := s.status(id)
	if err != nil || status.State != engine.NeedsHuman && status.State != engine.Interrupted {
		return status.State == engine.Running, err
	}
	if going, err = s.goOn(status, nil); err != nil && strings.Contains(err.Error(), journal.ErrOwned.Error()) {
		return true, nil // another process got there first
	}
	return going, err
}

func (s *Server) goOn(status engine.Status, flags []string) (going bool, err error) {
	if why := s.elsewhere(status.Start); why != "" {
		return false, home.Refuse("%s", why)
	}
	return s.commands.Resume(status.ID, flags)
}

// elsewhere says what resumes a run, if that is not for the page to do.
func (s *Server) elsewhere(start engine.Start) string {
	switch _, known := s.home.Engine.Flows[start.Flow]; {
	case start.Parent != "":
		return "it moves with its top-level run"
	case start.Hosted:
		return "its own agent session resumes it, with /lapwing resume"
	case !known:
		return "only the program that started it can resume it"
	}
	return ""
}

func (s *Server) cancel(r *http.Request) (any, error) {
	status, err := s.commands.Cancel(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return s.commands.Report(status), nil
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
	var flags []string
	for d, amount := range body.Budget {
		flags = append(flags, "--max-"+d.String()+"="+amount)
	}
	if body.Repair {
		flags = append(flags, "--repair")
	}
	going, err := s.goOn(status, flags)
	return map[string]bool{"resumed": going}, err
}
