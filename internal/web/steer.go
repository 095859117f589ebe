package web

import (
	"net/http"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/report"
)

func (s *Server) steer(r *http.Request) (any, error) {
	var body struct{ Text string }
	if err := readBody(r, &body); err != nil {
		return nil, err
	}
	return s.runner.Steer(r.Context(), r.PathValue("id"), body.Text, s.keyPath)
}

type steer struct {
	report.Steer
	Title string `json:"title,omitempty"` // of its run, if that is a loop in this tree
}

func (r *run) withTitles(given []report.Steer) []steer {
	steers := []steer{}
	for _, s := range given {
		titled := steer{Steer: s}
		if state := r.loops[s.Run]; state != nil {
			titled.Title = state.title
		}
		steers = append(steers, titled)
	}
	return steers
}

// latestSteers returns the last few, oldest first.
func (r *run) latestSteers() []steer {
	all := r.steering.All()
	return r.withTitles(all[max(len(all)-engine.SteersInForce, 0):])
}
