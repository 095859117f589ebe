package verdict

import (
	"slices"
	"testing"

	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/gate/census"
	"github.com/lapwing/lapwing/internal/gate/testcode"
	"github.com/lapwing/lapwing/internal/spec"
)

const testFile = "tests/test_calc.py"

// ranWith is a run of one check, in which the tests of testFile had these outcomes.
func ranWith(outcomes map[string]census.Outcome) Run {
	tests := census.Set{}
	for name, outcome := range outcomes {
		tests[census.ID{Suite: testFile, Name: name}] = census.Entry{Outcome: outcome, File: testFile}
	}
	return Run{Result: gate.Result{Green: true, Checks: []gate.Verdict{{Green: true, Tests: &census.Tally{Tests: tests}}}}}
}

// judgeOfEdit is a judge of one edit to testFile, which has made no further trial.
func judgeOfEdit(old, now string, base, whole Run) *judge {
	e := edit{old: old, new: now}
	e.Path = testFile
	tests := []edit{e}
	return &judge{
		Case:   Case{Checks: []spec.Check{{Run: "pytest"}}, Baseline: Baseline{Run: base}, Whole: whole},
		change: &change{tests: tests, written: testcode.Compare(texts(tests)), testFiles: map[string]bool{testFile: true}},
		found:  map[string]int{},
	}
}

func TestARemovedTestIsNamedOnceIfItRan(t *testing.T) {
	const (
		kept    = "class TestCalc:\n    def test_add(self):\n        assert add(2, 3) == 5\n"
		removed = "    def test_mul(self):\n        assert mul(4, 6) == 24\n    def test_div(self):\n        assert div(8, 1) == 8\n"
	)
	base := ranWith(map[string]census.Outcome{"TestCalc::test_add": census.Passed, "TestCalc::test_mul": census.Passed, "TestCalc::test_div": census.Skipped})
	whole := ranWith(map[string]census.Outcome{"TestCalc::test_add": census.Passed})
	j := judgeOfEdit(kept+removed, kept, base, whole)
	if err := j.judgeTests(t.Context()); err != nil {
		t.Fatal(err)
	}
	want := []string{testFile + "::TestCalc::test_mul passed before, and is gone"}
	if len(j.Findings) != 1 || !slices.Equal(j.Findings[0].What, want) {
		t.Errorf("found %+v, want %q", j.Findings, want)
	}
}

func TestAChangedExpectationHasOneNameForItsTest(t *testing.T) {
	const code = "class TestCalc:\n    def test_add(self):\n        assert add(2, 3) == "
	passing := ranWith(map[string]census.Outcome{"TestCalc::test_add": census.Passed})
	j := judgeOfEdit(code+"5\n", code+"6\n", passing, passing)
	failing := ranWith(map[string]census.Outcome{"TestCalc::test_add": census.Failed})
	j.oldTests.checks = map[int]gate.Verdict{0: failing.Checks[0]}
	if err := j.judgeTests(t.Context()); err != nil {
		t.Fatal(err)
	}
	const name = testFile + "::TestCalc::test_add"
	want := []string{name + " passed before, and fails in its old form", name + " no longer asserts `assert add(2, 3) == 5`"}
	if len(j.Findings) != 1 || !slices.Equal(j.Findings[0].What, want) {
		t.Errorf("found %+v, want %q", j.Findings, want)
	}
}
