package census

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

// maxNames bounds the names that a Group keeps.
const maxNames = 20

// A Tally is a census held against the roll.
type Tally struct {
	Total   int   `json:"total"` // the tests that reported, and those that should have
	Failed  Group `json:"failed,omitzero"`
	Missing Group `json:"missing,omitzero"`
	Skipped Group `json:"skipped,omitzero"` // only those that may not be
	// Flaw says why the census is incomplete: a package does not build, say.
	Flaw string `json:"flaw,omitempty"`
	// Baseline is true if there was no roll yet.
	Baseline bool `json:"baseline,omitempty"`
	// New holds the tests that are not on the roll: at the baseline, all of them.
	New Set `json:"new,omitempty"`
}

// A Group is a number of tests, and the first few of their names.
type Group struct {
	Count int      `json:"count"`
	Names []string `json:"names"`
}

func (g *Group) add(id ID) {
	g.Count++
	name := id.String()
	if i, _ := slices.BinarySearch(g.Names, name); i < maxNames {
		g.Names = slices.Insert(g.Names, i, name)
		g.Names = g.Names[:min(len(g.Names), maxNames)]
	}
}

// Wanting counts the tests that stand between the check and green.
func (t Tally) Wanting() int { return t.Failed.Count + t.Missing.Count + t.Skipped.Count }

// Faults lists what is wrong, as phrases: "3 of 40 tests fail", "2 did not run".
func (t Tally) Faults() []string {
	var faults []string
	of := " of " + text.Count(t.Total, "test")
	tell := func(g Group, one, many string) {
		if g.Count == 1 {
			many = one
		}
		if g.Count > 0 {
			faults = append(faults, fmt.Sprintf("%d%s %s", g.Count, of, many))
			of = ""
		}
	}
	if t.Flaw != "" {
		faults = append(faults, t.Flaw)
	}
	tell(t.Failed, "fails", "fail")
	tell(t.Missing, "did not run", "did not run")
	tell(t.Skipped, "is newly skipped", "are newly skipped")
	return faults
}

// Enrol returns a roll with t's new tests added, apart from those in the files of
// except. The agent's work may have shaped any run but the baseline, so from such a
// run it takes no licence to evade a test, and no name that may vary.
func (t Tally) Enrol(roll Set, except map[string]bool) Set {
	grown, shapes := Set{}, map[ID]bool{}
	for id, e := range roll {
		grown[id], shapes[id.shape()] = e, true
	}
	for id, e := range t.New {
		switch {
		case except[e.File]:
		case t.Baseline:
			grown.add(id, e)
		case e.Outcome != Evaded && !shapes[id.shape()]:
			grown.add(id.family(), e)
		}
	}
	return grown
}

// tally judges the tests of one run. A nil roll means that the run is the baseline.
func tally(tests, roll Set) Tally {
	t := Tally{Baseline: roll == nil, New: Set{}}
	for id, e := range tests {
		if _, known := roll[id]; !known && e.Outcome != Deselected {
			t.New[id] = e
		}
	}
	heirs := findHeirs(tests, t.New)
	judge := func(id ID, was, now Outcome) {
		switch {
		case now == Failed:
			t.Failed.add(id)
		case now == Unrun && was != Evaded, now == Deselected && was.ran(), now == absent:
			t.Missing.add(id)
		case now == Skipped && was.ran(), now == Evaded && roll != nil && was != Skipped && was != Evaded:
			t.Skipped.add(id)
		case now == Deselected, now == Evaded, id.Name == "":
			return
		}
		t.Total++
	}
	for id, e := range tests {
		judge(id, roll.outcome(id), e.Outcome)
	}
	for id, was := range roll {
		if _, reported := tests[id]; !reported && !heirs.excuse(id, was.Outcome) {
			judge(id, was.Outcome, tests.outcome(id))
		}
	}
	return t
}

// heirs are what may stand in for a test on the roll whose name is gone, since
// names that are made from data or from chance change from run to run.
type heirs struct {
	suites    map[string]bool // the suites and files that reported
	families  map[ID]Outcome  // the best outcome among the cases of each test
	newcomers map[ID]int      // tests that are not on the roll and ran, by shape
}

func findHeirs(tests, fresh Set) heirs {
	h := heirs{map[string]bool{}, map[ID]Outcome{}, map[ID]int{}}
	for id, e := range tests {
		h.suites[id.Suite], h.suites[e.File] = true, true
		h.families[id.family()] = max(h.families[id.family()], e.Outcome)
	}
	for id, e := range fresh {
		if e.Outcome.ran() {
			h.newcomers[id.shape()]++
		}
	}
	return h
}

// excuse reports whether a test may vanish, given what became of it at the baseline.
func (h heirs) excuse(id ID, was Outcome) bool {
	family := h.families[id.family()]
	switch {
	case was == Evaded:
		return true
	case id.Name == "":
		return h.suites[id.Suite]
	case id.Case != "" && was == Failed: // it may be renamed, but not just dropped
		return h.newcomers[id.shape()] > 0
	case family.ran(), family != absent && !was.ran():
		return true
	case h.newcomers[id.shape()] > 0:
		h.newcomers[id.shape()]--
		return true
	}
	return false
}

func (id ID) family() ID { return ID{Suite: id.Suite, Name: id.Name} }

// variable matches the numbers, dates and random identifiers in a title.
var variable = regexp.MustCompile(`[\w.:+-]*\d[\w.:+-]*`)

// shape is a test's name without what may vary. The name of a function cannot.
func (id ID) shape() ID {
	if strings.Contains(id.Name, " ") {
		id.Name = variable.ReplaceAllString(id.Name, "#")
	}
	return id.family()
}
