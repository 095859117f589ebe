package gate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// copied is a check whose tests are whatever in.xml says.
var copied = Check{Run: "cp in.xml out.xml", Report: "out.xml"}

// report runs copied on tests that are each "FILE:NAME", and end in ! if they fail.
func (p *project) report(tests ...string) Result {
	p.Helper()
	var xml strings.Builder
	for _, test := range tests {
		test, failed := strings.CutSuffix(test, "!")
		file, name, _ := strings.Cut(test, ":")
		xml.WriteString(`<testcase file="` + p.Dir + "/" + file + `" name="` + name + `">` + map[bool]string{true: "<failure/>"}[failed] + "</testcase>")
	}
	p.write(files{"in.xml": "<testsuite>" + xml.String() + "</testsuite>"})
	return p.run(copied)
}

func (p *project) failing(result Result, want ...string) {
	p.Helper()
	if got := result.Failing(); !slices.Equal(got, want) || result.Green != (len(want) == 0) {
		p.Errorf("%s: got %q, want %q", result, got, want)
	}
}

func TestTheRollGrowsOnlyByTestsThatAreNotTheAgentsOwn(t *testing.T) {
	p := newProject(t, nil)
	p.report("a:old", "a:seed 1", "a:table[x]!")
	before := p.Roll
	p.Roll = p.Roll.Grow(p.report("a:old", "a:seed 2", "a:table[y]!", "b:uncovered!", "c:own!"), []string{"c"})
	if len(before[copied.Run]) != 3 {
		t.Error("Grow changed its receiver")
	}
	red := p.report("a:old", "a:seed 3", "a:table[x]")
	p.failing(red, "b::uncovered (did not run)")
	contains(t, red.ForAgent(), "1 of 4 tests did not run", "must run and pass:\n\n```\nb::uncovered\n```")
	p.failing(p.report("a:old", "a:seed 4", "a:table[x]", "b:uncovered"))
}

func TestForgottenTestsMayGoButNotFail(t *testing.T) {
	p := newProject(t, nil)
	p.report("a:kept", "b:edited!")
	p.Roll = journaled(p, p.Roll.Forget(func(file string) bool { return file == "b" }))
	p.failing(p.report("a:kept", "b:renamed"))
	p.failing(p.report("b:renamed!"), "b::renamed", "a::kept (did not run)")
}

func TestTestsOfOneNameAreCountedApart(t *testing.T) {
	p := newProject(t, nil)
	p.report("a:works", "a:works!", "a:case 1", "a:case 2!")
	p.failing(p.report("a:works", "a:case 1"), "a::case 2 (did not run)", "a::works (2) (did not run)")
}

func TestBetter(t *testing.T) {
	p := newProject(t, nil)
	worst := p.report("a:one!", "a:two!", "a:three!")
	ladder := []Result{p.report("a:a.js!"), worst, p.report("a:one", "a:two!", "a:three!"), p.report("a:one", "a:two"), p.report("a:one", "a:two", "a:three")}
	for i, result := range ladder {
		for j, than := range ladder {
			if result.Better(than) != (i > j) || !result.Measured() {
				t.Errorf("%s, against %s", result, than)
			}
		}
	}
	both := func(a, b int) Result { return Result{Checks: slices.Concat(ladder[a].Checks, ladder[b].Checks)} }
	if both(3, 1).Better(both(2, 2)) || both(4, 0).Better(both(1, 1)) || !both(4, 1).Better(both(3, 3)) || !both(3, 2).Better(both(2, 2)) {
		t.Error("two checks are out of order")
	}
}

func TestAHugeSuiteStaysCompact(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	var tests []string
	for i := range 50_000 {
		tests = append(tests, fmt.Sprintf("tests/test_module_%d.py:test_that_something_holds_%d!", i/50, i))
	}
	for _, c := range []struct {
		result Result
		bytes  int
	}{{p.report(tests...), 500_000}, {p.report(tests[:25_000]...), 5_000}} {
		data, err := json.Marshal(c.result)
		if err != nil || len(data) > c.bytes || len(c.result.ForAgent()) > 5_000 || c.result.Checks[0].Tests.Total != 50_000 {
			t.Errorf("%s: %d bytes, %v", c.result, len(data), err)
		}
	}
}
