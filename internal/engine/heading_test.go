package engine

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/lapwing/lapwing/internal/journal"
)

// oneSummary is a store that lists one run.
type oneSummary struct {
	Store
	summary []byte
}

func (s oneSummary) List(string) ([]journal.Listing, error) {
	return []journal.Listing{{Run: "a/b", Summary: s.summary}}, nil
}

func TestAHeadingSaysWhatItsSummaryDoes(t *testing.T) {
	want := Heading{ID: "a/b", Flow: "loop", Title: `"flow":"<é>"`, Workspace: "/a\n&\\b", Parent: "a", Machine: "m", State: Succeeded, Cause: Verified, Updated: 7}
	summary, err := json.Marshal(Summary{
		Flow: want.Flow, Title: want.Title, Workspace: want.Workspace, Parent: want.Parent, Machine: want.Machine, State: Succeeded, Cause: Verified, Updated: 7,
	})
	if err != nil {
		t.Fatal(err)
	}
	e := &Engine{Store: oneSummary{summary: summary}}
	if got, err := e.Headings(); err != nil || got[0] != want {
		t.Errorf("got %+v, %v", got, err)
	}
	e.Store = oneSummary{summary: summary[:len(summary)-1]}
	if _, err := e.Headings(); !errors.Is(err, journal.ErrDamaged) {
		t.Errorf("a summary that is cut short gave %v", err)
	}
}
