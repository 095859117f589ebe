package web

import (
	"net/http"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/report"
)

// stoppedShown is how many of the latest runs that stopped short are in the inbox.
const stoppedShown = 8

type inbox struct {
	Requests []request        `json:"requests"` // the oldest run's first
	More     bool             `json:"more"`
	Waiting  []waitingRun     `json:"waiting"` // every run that has requests, whatever the limit
	Stopped  []report.Listing `json:"stopped"`
	Problems []string         `json:"problems"` // with runs that could not be read
}

type waitingRun struct {
	report.Listing
	Requests int `json:"requests"`
}

func (s *Server) inbox(r *http.Request) (any, error) {
	limit, err := number("limit", r.FormValue("limit"), pageSize, maxPage)
	if err != nil {
		return nil, err
	}
	perRun, err := number("per_run", r.FormValue("per_run"), limit, maxPage)
	if err != nil {
		return nil, err
	}
	all, err := s.runs.all()
	if err != nil {
		return nil, err
	}
	lister := report.NewLister(all)
	in := inbox{Requests: []request{}, Waiting: []waitingRun{}, Stopped: []report.Listing{}, Problems: []string{}}
	for _, run := range slices.Backward(all) {
		stopped := run.State == engine.Failed || run.State == engine.Exhausted || run.State == engine.Interrupted
		if run.Parent == "" && stopped && len(in.Stopped) < stoppedShown {
			in.Stopped = append(in.Stopped, lister.Listing(run))
		}
	}
	for _, run := range all {
		status, err := s.waiting(run)
		if err != nil {
			in.Problems = append(in.Problems, err.Error())
		}
		open := len(status.Requests)
		if open == 0 {
			continue
		}
		in.Waiting = append(in.Waiting, waitingRun{lister.Listing(run), open})
		listed := min(open, perRun, limit-len(in.Requests))
		in.More = in.More || listed < open
		for _, q := range status.Requests[:listed] {
			in.Requests = append(in.Requests, s.requestOf(status, q, isBrief(r)))
		}
	}
	return in, nil
}

// waiting returns a top-level run with the requests that are worth a person's
// time. Those of a cancelled run are only its effects in doubt.
func (s *Server) waiting(summary engine.Summary) (status engine.Status, err error) {
	if summary.Parent != "" || summary.State == engine.Succeeded || summary.State == engine.Failed {
		return status, nil
	}
	now := moment{summary.Created, summary.Updated, summary.State, summary.Used}
	if then, _ := s.quiet.Load(summary.ID); then == now {
		return status, nil
	}
	if status, err = s.status(summary.ID); err != nil {
		return status, err
	}
	if status.State == engine.Cancelled {
		status.Requests = slices.DeleteFunc(slices.Clone(status.Requests), func(q engine.Request) bool { return q.Kind != engine.InDoubt })
	}
	resting := status.State != engine.Running && status.State != engine.NeedsHuman // which may ask again having used nothing
	if resting && len(status.Requests) == 0 && status.Used == summary.Used && status.State == summary.State {
		s.quiet.Store(summary.ID, now)
	}
	return status, nil
}

// A moment marks a run that is at rest. It gains no request without moving on from there.
type moment struct {
	created int64
	updated int64
	state   engine.State
	used    engine.Usage
}
