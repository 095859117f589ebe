package census

import (
	"regexp"
	"strings"
)

// Gone returns, in order, the tests of base that now lacks, or that ran at the base
// and are now deselected. One that is Unbuilt or Unrun is not gone, and nor is one
// whose name only varies from run to run. Either census may be nil.
func Gone(base, now *Tally) []ID {
	if base == nil {
		return nil
	}
	if now == nil {
		now = &Tally{}
	}
	var gone []ID
	heirs := findHeirs(base.Tests, now.Tests)
	for _, id := range base.Tests.IDs() {
		was := base.Tests[id]
		switch outcome := now.lookup(id, was.File); {
		case outcome == Deselected && was.Outcome.ran(), outcome == Absent && !heirs.excuse(id, was.Outcome):
			gone = append(gone, id)
		}
	}
	return gone
}

// heirs are what may stand in for a test whose name is gone, since names that are
// made from data or from chance change from run to run.
type heirs struct {
	suites    map[string]bool // the suites and files that reported
	families  Set             // the outcome that stands among the cases of each test
	newcomers map[ID]int      // tests that the base lacks and that ran, by shape
}

func findHeirs(base, now Set) heirs {
	h := heirs{map[string]bool{}, Set{}, map[ID]int{}}
	for id, e := range now {
		h.suites[id.Suite], h.suites[e.File] = true, true
		h.families.add(id.family(), e)
		if _, old := base[id]; !old && e.Outcome.ran() {
			h.newcomers[id.shape()]++
		}
	}
	return h
}

// excuse reports whether a test may vanish, given what became of it at the base.
func (h heirs) excuse(id ID, was Outcome) bool {
	family := h.families[id.family()].Outcome
	switch {
	case was == Evaded, was == Deselected:
		return true
	case id.Name == "": // one that passed is a file with no tests
		return h.suites[id.Suite] || was == Passed
	case family.blocked():
		return true
	case id.Case != "" && was == Failed: // it may be renamed, but not just dropped
		return h.newcomers[id.shape()] > 0
	case family.ran(), family != Absent && !was.ran():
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
