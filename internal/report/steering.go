package report

import (
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/connect/model"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/text"
)

// A Steer is one that a person has given to a run, or to one beneath it.
type Steer struct {
	Run  string    `json:"run"`
	Text string    `json:"text"`
	At   time.Time `json:"at,omitzero"`
	Seen bool      `json:"seen"` // it has been put in some agent's prompt

	nonce string
}

// Steering follows the steers of a tree of runs, record by record.
type Steering struct {
	steers []*Steer
	// due has, by run, the steers for its next prompt. A limit may stop the run before that is sent.
	due map[string][]*Steer
}

// Add takes in a record of a run.
func (s *Steering) Add(run string, r engine.Record) {
	switch r.Kind {
	case engine.KindSteer:
		s.find(*r.Steer).At = r.Time().UTC()
	case engine.KindDelivery:
		s.makeDue(run, r.Delivery.Steers)
	case engine.KindStart:
		if len(s.steers) > 0 {
			s.makeDue(run, loop.CarriedSteers(r))
		}
	case engine.KindIntent:
		if len(s.due[run]) == 0 || !sendsPrompt(r) {
			return
		}
		for _, steer := range s.due[run] {
			steer.Seen = true
		}
		delete(s.due, run)
	}
}

func sendsPrompt(intent engine.Record) bool {
	_, step, _ := loop.Step(intent.Call)
	return roleOfStep[step] != "" || intent.Tool == model.ToolName
}

func (s *Steering) makeDue(run string, steers []engine.Steer) {
	if s.due == nil {
		s.due = map[string][]*Steer{}
	}
	for _, given := range steers {
		s.due[run] = append(s.due[run], s.find(given))
	}
}

// find adds a steer that is new. A child's records may be read before its parent's, and so a delivery before the steer.
func (s *Steering) find(given engine.Steer) *Steer {
	i := slices.IndexFunc(s.steers, func(steer *Steer) bool { return steer.nonce == given.Nonce })
	if i < 0 {
		i = len(s.steers)
		s.steers = append(s.steers, &Steer{Run: given.Run, Text: given.Text, nonce: given.Nonce})
	}
	return s.steers[i]
}

// All returns the steers, oldest first. Those given to a run above the tree have no time, and come first.
func (s *Steering) All() []Steer {
	all := []Steer{}
	for _, steer := range s.steers {
		all = append(all, *steer)
	}
	slices.SortStableFunc(all, func(a, b Steer) int { return a.At.Compare(b.At) })
	return all
}

// readUnseenSteers returns the steers of a run, and of those beneath it, that no agent has received.
func readUnseenSteers(runs *engine.Engine, id string) ([]Steer, error) {
	var steering Steering
	err := runs.FollowSkimming(id, steering.Add).Read()
	return slices.DeleteFunc(steering.All(), func(s Steer) bool { return s.Seen || s.At.IsZero() }), err
}

// unseenSteerLines has a line for each steer that no agent has received.
func (r Report) unseenSteerLines() (lines []string) {
	for _, s := range r.UnseenSteers {
		lines = append(lines, childLabel(r.ID, s.Run)+text.OneLine(s.Text, 300))
	}
	return lines
}
