package gate

import (
	"maps"

	"github.com/lapwing/lapwing/internal/gate/census"
)

// A Roll lists the tests that must report, by the command of their check. Its
// methods are pure, and leave their receiver as it was.
type Roll map[string]census.Set

// NewRoll enrols the tests of the baseline: the run of the gate before any work.
func NewRoll(baseline Result) Roll {
	roll := Roll{}
	for _, verdict := range baseline.Checks {
		roll[verdict.Run] = census.Set{}
	}
	return roll.Grow(baseline, nil)
}

// Grow enrols the tests that a later run came upon, which a broken baseline may
// have hidden. touched lists the test files that were added or changed since the
// baseline. Their tests may be the agent's own, which it is free to remove, so
// they stay off the roll; unless touched is empty, so do tests of unknown file.
func (r Roll) Grow(later Result, touched []string) Roll {
	own := map[string]bool{"": len(touched) > 0}
	for _, file := range touched {
		own[file] = true
	}
	grown := Roll{}
	maps.Copy(grown, r)
	for _, verdict := range later.Checks {
		if verdict.Tests != nil {
			grown[verdict.Run] = verdict.Tests.Enrol(grown[verdict.Run], own)
		}
	}
	return grown
}

// Forget drops the tests of each file for which drop is true. Files are relative
// to the workspace, with slashes; drop is asked about "" for tests of unknown file.
func (r Roll) Forget(drop func(file string) bool) Roll {
	kept := Roll{}
	for run, tests := range r {
		kept[run] = maps.Clone(tests)
		maps.DeleteFunc(kept[run], func(_ census.ID, test census.Entry) bool {
			return test.Outcome != census.Evaded && drop(test.File) // an evaded test's entry is a licence, not a duty
		})
	}
	return kept
}

// of returns a check's tests. They are nil only at the baseline.
func (r Roll) of(c Check) census.Set {
	if tests := r[c.Run]; tests != nil || r == nil {
		return tests
	}
	return census.Set{}
}
