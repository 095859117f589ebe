package engine

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/journal"
)

// A Heading is the part of a [Summary] by which a new run tells the earlier ones that concern it.
type Heading struct {
	ID, Flow, Title, Workspace, Parent, Machine string

	State   State // as it is stored, so an interrupted run is still Running
	Cause   Cause
	Updated int64
}

// Headings returns those of all runs, newest first. Every start asks for them, so they are
// picked out of the stored summaries, which takes a fraction of the time that [Engine.List] does.
func (e *Engine) Headings() ([]Heading, error) {
	listings, err := e.Store.List("")
	if err != nil {
		return nil, err
	}
	headings := make([]Heading, len(listings))
	for i, listing := range listings {
		if !gjson.ValidBytes(listing.Summary) {
			return nil, fmt.Errorf("%w: the summary of run %s", journal.ErrDamaged, listing.Run)
		}
		headings[i].ID = listing.Run
		gjson.ParseBytes(listing.Summary).ForEach(headings[i].set)
	}
	return headings, nil
}

func (h *Heading) set(key, value gjson.Result) (goOn bool) {
	switch key.Str {
	case "flow":
		h.Flow = value.Str
	case "title":
		h.Title = value.Str
	case "workspace":
		h.Workspace = value.Str
	case "parent":
		h.Parent = value.Str
	case "machine":
		h.Machine = value.Str
	case "state":
		h.State = State(value.Str)
	case "updated":
		h.Updated = value.Int()
	case "cause":
		h.Cause = Cause(value.Str)
	}
	return true
}
