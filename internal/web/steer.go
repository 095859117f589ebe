package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
)

func (s *Server) steer(r *http.Request) (any, error) {
	var body struct{ Text string }
	if err := readBody(r, &body); err != nil {
		return nil, err
	}
	return s.runner.Steer(r.Context(), r.PathValue("id"), body.Text, s.keyPath)
}

// A steer is one that a person has given to a run, or to one beneath it.
type steer struct {
	Run   string    `json:"run"`
	Title string    `json:"title,omitempty"` // of that run, if it is a loop in this tree
	Text  string    `json:"text"`
	At    time.Time `json:"at,omitzero"`
	Seen  bool      `json:"seen"` // it has been put in some agent's prompt

	nonce string
}

func (r *run) addSteering(record engine.Record) {
	switch record.Kind {
	case engine.KindSteer:
		r.steerOf(*record.Steer).At = record.Time().UTC()
	case engine.KindDelivery:
		for _, delivered := range record.Delivery.Steers {
			r.steerOf(delivered).Seen = true
		}
	}
}

// steerOf finds or adds a steer. A child's records may be read before its parent's, and so a delivery before the steer.
func (r *run) steerOf(given engine.Steer) *steer {
	i := slices.IndexFunc(r.steers, func(s *steer) bool { return s.nonce == given.Nonce })
	if i >= 0 {
		return r.steers[i]
	}
	s := &steer{Run: given.Run, Text: given.Text, nonce: given.Nonce}
	r.steers = append(r.steers, s)
	r.bytes += len(s.Text)
	return s
}

// latestSteers returns the last few, oldest first. Those given to a run above this one have no time, and come first.
func (r *run) latestSteers() []steer {
	steers := []steer{}
	for _, s := range r.steers {
		if state := r.loops[s.Run]; state != nil {
			s.Title = state.title
		}
		steers = append(steers, *s)
	}
	slices.SortStableFunc(steers, func(a, b steer) int { return a.At.Compare(b.At) })
	return steers[max(len(steers)-engine.SteersInForce, 0):]
}
