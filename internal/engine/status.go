package engine

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/journal"
)

// A Summary is a run's line in a list. The store keeps the latest beside the run.
type Summary struct {
	ID         string    `json:"-"`
	Flow       string    `json:"flow"`
	Title      string    `json:"title,omitempty"`
	Workspace  string    `json:"workspace,omitempty"`
	Parent     string    `json:"parent,omitempty"`
	Created    int64     `json:"created"`           // Unix milliseconds
	Updated    int64     `json:"updated,omitempty"` // when its last record was made; an earlier release kept no such time
	State      State     `json:"state"`
	Cause      Cause     `json:"cause,omitempty"`
	Wake       time.Time `json:"wake,omitzero"`
	Paused     bool      `json:"paused,omitempty"`
	Hosted     bool      `json:"hosted,omitempty"`
	Manual     bool      `json:"manual,omitempty"`  // it has yet to be driven, or goes lap by lap
	Decided    bool      `json:"decided,omitempty"` // a person has decided since it stopped
	Queue      string    `json:"queue,omitempty"`
	Machine    string    `json:"machine,omitempty"`
	Used       Usage     `json:"used"`
	Checkpoint int64     `json:"checkpoint,omitempty"` // the number of its latest
	Budget     Budget    `json:"-"`                    // for Engine.Watch only
	Seed       string    `json:"-"`                    // likewise: that of its top-level run

	stored uint64 // a hash of its form in the store, for Relist
}

// A Status is where a run stands, derived from its records.
type Status struct {
	ID string
	Outcome
	Start    Start // with the budget and input now in force
	Created  time.Time
	Updated  time.Time // when its last record was made
	Used     Usage
	Requests []Request
	Children []string
	Changed  int64 // the number of the record that set its state
	Ready    bool  // driving it could get it further
}

func (h *history) summary() Summary {
	return Summary{
		ID: h.id, Flow: h.start.Flow, Title: h.start.Title, Workspace: h.start.Workspace, Parent: h.start.Parent, Hosted: h.start.Hosted,
		Created: h.created.UnixMilli(), State: h.outcome.State, Cause: h.outcome.Cause, Wake: h.outcome.Wake, Paused: h.outcome.Paused, Used: h.used(),
		Manual: !h.unattended, Decided: h.since.decided, Queue: h.start.Queue, Machine: h.start.Machine, Updated: h.latest,
		Checkpoint: h.checkpoint,
	}
}

func (h *history) status() Status {
	s := Status{ID: h.id, Outcome: h.outcome, Start: h.start, Created: h.created, Used: h.used(), Requests: h.pending(), Changed: h.changed}
	s.Updated = time.UnixMilli(h.latest)
	s.Start.Budget, s.Ready = h.account.budget, h.seq > 0 && h.ready()
	for _, c := range h.children {
		if c.child == nil || c.child.seq > 0 {
			s.Children = append(s.Children, c.childID)
		}
	}
	return s
}

// Status skims a run's records, checking them, and says where it stands.
func (e *Engine) Status(id string) (Status, error) {
	return e.statusAfter(newHistory(id, nil), func(h *history) error { return e.catchUp(h, Unlimited) })
}

// Verify reads every record of a run and of the unfinished runs beneath it, and reports the first damage.
func (e *Engine) Verify(id string) error { return e.catchUp(newPlayableHistory(id), Unlimited) }

// statusAfter brings h up to date with read. A run that is running with no owner is interrupted.
func (e *Engine) statusAfter(h *history, read func(*history) error) (Status, error) {
	// Ask first: an owner that lets go after this has written its ending by then.
	owned := e.Store.Owned(h.id)
	if err := read(h); err != nil {
		return Status{}, err
	}
	s := h.status()
	if s.State == Running && !owned && !e.Store.Owned(h.id) {
		s.State = Interrupted
	}
	return s, nil
}

// List returns the runs whose ids start with prefix, newest first.
func (e *Engine) List(prefix string) ([]Summary, error) { return e.Relist(prefix, nil) }

// Relist is List for a caller that looks again and again. It decodes only the
// summaries that have changed since earlier, which is its own last answer.
func (e *Engine) Relist(prefix string, earlier []Summary) ([]Summary, error) {
	listings, err := e.Store.List(prefix)
	if err != nil {
		return nil, err
	}
	known := make(map[uint64]*Summary, len(earlier))
	for i := range earlier {
		known[earlier[i].stored] = &earlier[i]
	}
	runs := make([]Summary, len(listings))
	for i, listing := range listings {
		s, stored := &runs[i], maphash.Bytes(summarySeed, listing.Summary)
		if same := known[stored]; same != nil && same.State != Interrupted { // which may have been Running, with no owner
			*s = *same
		} else if err := json.Unmarshal(listing.Summary, s); err != nil {
			return nil, fmt.Errorf("%w: the summary of run %s: %w", journal.ErrDamaged, listing.Run, err)
		}
		s.ID, s.stored = listing.Run, stored
		if s.State == Running && !e.Store.Owned(s.ID) {
			s.State = Interrupted
		}
	}
	return runs, nil
}

var summarySeed = maphash.MakeSeed()

// Find returns the id of the one run that prefix names.
func (e *Engine) Find(prefix string) (string, error) {
	listings, err := e.Store.List(prefix)
	if err != nil {
		return "", err
	}
	var matches []string
	for _, listing := range listings {
		switch id := listing.Run; {
		case id == prefix:
			return id, nil
		case prefix != "" && !strings.Contains(id[len(prefix):], "/"):
			matches = append(matches, id)
		}
	}
	switch len(matches) {
	case 0:
		return "", Refuse("%w: %q", journal.ErrNotFound, prefix)
	case 1:
		return matches[0], nil
	}
	return "", Refuse("%q could be any of %d runs, such as %s and %s; give more of the id", prefix, len(matches), matches[0], matches[1])
}
