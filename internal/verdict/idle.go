package verdict

import (
	"path"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/gate/census"
	"github.com/lapwing/lapwing/internal/gate/testcode"
)

// withoutIdle drops the losses in tests that the gate skipped or left out at the base. They
// expected nothing of the work, so a change to them is only listed in the evidence.
func (j *judge) withoutIdle(written testcode.Changes) testcode.Changes {
	if j.AfterTasks || len(written.Lost)+len(written.Removed) == 0 { // another task's gate may run them
		return written
	}
	ran, known := j.namesThatRan()
	if !known {
		return written
	}
	isIdle := func(w testcode.Test) bool {
		// A title in JavaScript can be computed, so only the name of a function is sure to be the runner's.
		isFunction := slices.Contains([]string{".py", ".go", ".rs"}, path.Ext(w.File))
		return isFunction && !strings.Contains(ran, w.Name)
	}
	written.Removed = slices.DeleteFunc(slices.Clone(written.Removed), isIdle)
	written.Lost = slices.DeleteFunc(slices.Clone(written.Lost), func(loss testcode.Loss) bool { return loss.Test != nil && isIdle(*loss.Test) })
	return written
}

// namesThatRan joins the names of all tests that were not skipped at the base. Those are
// known only if there are some, and every check that may run tests has counted all of its own.
func (j *judge) namesThatRan() (names string, known bool) {
	var all strings.Builder
	for i, base := range j.Baseline.Checks {
		if !j.runsTests(i) {
			continue
		}
		if base.Tests == nil || base.Tests.Flaw != "" || len(base.Tests.Unreached) > 0 {
			return "", false
		}
		for _, t := range testsOf(base) {
			if !t.in(base).is(census.Skipped, census.Evaded, census.Deselected) {
				all.WriteString(t.Name + "\n")
			}
		}
	}
	return all.String(), all.Len() > 0
}
