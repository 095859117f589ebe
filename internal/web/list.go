package web

import (
	"net/http"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/report"
)

// list gives the top-level runs that match, and how many there are in each state.
func (s *Server) list(r *http.Request) (any, error) {
	all, err := s.runs.all()
	if err != nil {
		return nil, err
	}
	state := engine.State(r.FormValue("state"))
	matches := s.search(all, r.FormValue("q"))
	var found []*engine.Summary
	states := map[engine.State]int{}
	for i, run := range all {
		if run.Parent != "" || !matches(run) {
			continue
		}
		states[run.State]++
		if state == "" || run.State == state {
			found = append(found, &all[i])
		}
	}
	lister := report.NewLister(all)
	p, err := paged(r, found, func(run *engine.Summary) (report.Listing, error) { return lister.Listing(*run), nil })
	return struct {
		page[report.Listing]
		States map[engine.State]int `json:"states"`
	}{p, states}, err
}

func (s *Server) children(r *http.Request) (any, error) {
	id := r.PathValue("id")
	if _, err := s.runner.Journal.Record(id, 1); err != nil {
		return nil, err
	}
	tree, err := s.runner.Engine.List(id + "/")
	if err != nil {
		return nil, err
	}
	report.SortTree(tree)
	lister := report.NewLister(tree)
	return paged(r, tree, func(run engine.Summary) (report.Listing, error) { return lister.Listing(run), nil })
}
