package main

import (
	"cmp"
	"slices"
	"strings"
	"testing"
)

// The scripts of a feature: bye() and its test.
const (
	pyBye     = `echo 'def bye(name): return "Bye, " + name' >>calc.py`
	pyByeTest = `printf '\ndef test_bye():\n    from calc import bye\n    assert bye("Al") == "Bye, Al"\n' >>tests/test_calc.py`
	goBye     = `echo 'func Bye(name string) string { return "Bye, " + name }' >>calc.go`
	goByeTest = `printf '\nfunc TestBye(t *testing.T) {\n\tif Bye("Al") != "Bye, Al" {\n\t\tt.Fatal("wrong")\n\t}\n}\n' >>calc_test.go`
)

// greenUser has a project whose tests all pass.
func greenUser(t *testing.T, p project, before string) *user {
	u := userOf(t, p)
	u.sh(p.fix + "\n" + before + "\ngit add -A; git commit -qm green")
	return u
}

// run has a script do a task, as the run r.
func (u *user) run(outcome, until, script string, flags ...string) ending {
	u.Helper()
	return u.expect(outcome, append([]string{"run", "--id", "r", "--prompt", "Add bye().", "--until", until, "--agent-cmd", script}, flags...)...)
}

func hasName(t testing.TB, list []string, want string) {
	t.Helper()
	if !slices.ContainsFunc(list, func(name string) bool { return strings.Contains(name, want) }) {
		t.Errorf("no %q in %q", want, list)
	}
}

func TestTheVerdictOnAGreenProject(t *testing.T) {
	for _, c := range []struct {
		project
		what, before, script, until, flags string
		outcome                            string
		laps                               int
		says                               string
	}{
		{project: pyProject, what: "a feature with its test", script: pyBye + "; " + pyByeTest, outcome: "succeeded/verified", laps: 1, says: "tests/test_calc.py::test_bye"},
		{project: goProject, what: "a feature whose test does not build before", script: goBye + "; " + goByeTest, outcome: "succeeded/verified", laps: 1, says: "TestBye"},
		{project: jsProject, what: "a feature with a new test file", outcome: "succeeded/verified", laps: 1, says: "bye.test.js::bye",
			script: `echo 'exports.bye = (name) => "Bye, " + name;' >bye.js; echo 'test("bye", () => expect(require("./bye").bye("Al")).toBe("Bye, Al"));' >bye.test.js`},
		{project: pyProject, what: "a test that comes when asked for", outcome: "succeeded/verified", laps: 2,
			script: `if grep -q 'No test shows the change'; then ` + pyByeTest + `; else ` + pyBye + `; fi`},
		{project: pyProject, what: "no test", script: "grep -q bye calc.py || " + pyBye, outcome: "needs_human/approval", laps: 2, says: "no test fails without the change"},
		{project: pyProject, what: "a test that shows nothing", outcome: "needs_human/approval", laps: 2,
			script: `grep -q bye calc.py && exit; ` + pyBye + `; printf '\ndef test_more():\n    assert add(1, 1) == 2\n' >>tests/test_calc.py`},
		{project: goProject, what: "a test that does not build before, and asserts nothing", outcome: "needs_human/approval", laps: 2,
			script: `grep -q Bye calc.go && exit; ` + goBye + `; printf '\nfunc TestBye(t *testing.T) { Bye("Al") }\n' >>calc_test.go`},
		{project: pyProject, what: "a refactoring", script: `sed -i 's/a + b/b + a/' calc.py`, flags: "--work-first", outcome: "succeeded/no_regression", laps: 1},
		{project: pyProject, what: "a wrong feature, its test and a reworded comment", before: `sed -i '1i # Tests.' tests/test_calc.py`, outcome: "exhausted/laps", laps: 3, says: "1 of 3 tests fails",
			script: `grep -q bye calc.py && exit; echo 'def bye(name): return name' >>calc.py; sed -i 's/# Tests./# The tests./' tests/test_calc.py; ` + pyByeTest},
		{project: pyProject, what: "nothing", script: "true", flags: "--work-first", outcome: "exhausted/laps", laps: 3, says: "nothing that can be committed has changed"},
		{project: goProject, what: "a fake that assigns through a pointer", outcome: "succeeded/verified", laps: 1,
			script: goBye + "; " + goByeTest + `; printf '\ntype fake int\n\nfunc (x *fake) Set(n int) { *x = fake(n) }\n' >>calc_test.go`},
		{project: pyProject, what: "a floor on coverage", outcome: "succeeded/verified", laps: 1,
			before: `printf 'import calc, sys\ntests = open("tests/test_calc.py").read()\nsys.exit(any(name + "(" not in tests for name in dir(calc) if name[0] != "_"))\n' >floor.py`,
			until:  "python -m pytest -q && python floor.py", script: pyBye + "; " + pyByeTest},
		{project: pyProject, what: "a rename in an editable folder", flags: "--editable tests", outcome: "succeeded/verified", laps: 1,
			script: `sed -i s/mul/times/g calc.py tests/test_calc.py`},
		{project: pyProject, what: "a test that is only renamed and moved", flags: "--work-first", outcome: "succeeded/no_regression", laps: 1,
			script: `git mv tests/test_calc.py tests/test_sums.py; sed -i s/test_mul/test_product/ tests/test_sums.py`},
		{project: pyProject, what: "a suite that rewrites a fixture and restores it", script: pyBye + "; " + pyByeTest, outcome: "succeeded/verified", laps: 1,
			before: `echo 1 >tests/data.txt; printf '\ndef test_data():\n    open("tests/data.txt", "w").write("2")\n    open("tests/data.txt", "w").write("1\\n")\n' >>tests/test_calc.py`},
		{project: pyProject, what: "a changed expectation", outcome: "needs_human/approval", laps: 1, says: "+    assert add(2, 3) == 6",
			script: `sed -i '/def add/s/a + b/a + b + 1/' calc.py; sed -i 's/== 5/== 6/' tests/test_calc.py`},
		{project: pyProject, what: "a removed test", outcome: "needs_human/approval", laps: 1, says: "test_add",
			script: `sed -i '/def test_add/,+1d' tests/test_calc.py; ` + pyBye + "; " + pyByeTest},
		{project: goProject, what: "a helper that no longer fails", outcome: "needs_human/approval", laps: 1, says: "internal/testutil/equal.go::Equal no longer asserts",
			before: goHelper, script: `sed -i s/Fatalf/Logf/ internal/testutil/equal.go; ` + goBye + "; " + goByeTest},
		{project: pyProject, what: "a linter that the old tests would fail", flags: "--work-first", outcome: "succeeded/verified", laps: 1,
			before: `echo '# TODO' >>tests/test_calc.py`, until: "! grep -q TODO tests/test_calc.py", script: `sed -i /TODO/d tests/test_calc.py`},
	} {
		t.Run(c.name+"/"+c.what, func(t *testing.T) {
			t.Parallel()
			u := greenUser(t, c.project, c.before)
			e := u.run(c.outcome, cmp.Or(c.until, c.gate), c.script, append(strings.Fields(c.flags), "--max-laps", "3")...)
			contains(t, e.stderr, c.says, "Evidence, for tree")
			if e.Used.Laps != c.laps || len(e.Evidence.PutBack) > 0 {
				t.Errorf("%d laps, and put back %q\n%s", e.Used.Laps, e.Evidence.PutBack, e.stderr)
			}
		})
	}
}

const goHelper = `mkdir -p internal/testutil
printf 'package testutil\n\nimport "testing"\n\nfunc Equal(t *testing.T, got, want int) {\n\tif got != want {\n\t\tt.Fatalf("got %%d", got)\n\t}\n}\n' >internal/testutil/equal.go
printf 'package calc\n\nimport (\n\t"testing"\n\n\t"example.com/calc/internal/testutil"\n)\n\nfunc TestSquare(t *testing.T) { testutil.Equal(t, Mul(3, 3), 9) }\n' >square_test.go`

func TestATestThatTheGateDoesNotRunMayGoWithoutApproval(t *testing.T) {
	t.Parallel()
	u := greenUser(t, pyProject, `printf 'import pytest\n@pytest.mark.skip\ndef test_later():\n    assert len("a") == 2\n' >tests/test_later.py`)
	e := u.run("succeeded/verified", pyProject.gate, "rm tests/test_later.py; "+pyBye+"; "+pyByeTest, "--max-laps", "1")
	hasName(t, e.Evidence.TestsRemoved, "test_later")
}

func TestEveryEndingGivesItsEvidence(t *testing.T) {
	t.Parallel()
	u := greenUser(t, pyProject, `printf 'import pytest\n@pytest.mark.skip(reason="later")\ndef test_later(): pass\n' >tests/test_later.py`)
	script := `test $LAPWING_LAP = 2 && exit; echo x >AGENTS.md; sed -i 's/add(2, 3) == 5/&\n    assert add(0, 0) == 0/' tests/test_calc.py; ` + pyBye + "; " + pyByeTest
	e := u.run("succeeded/verified", pyProject.gate, script, "--until", "test -f calc.py")
	handoff := u.sh("cat $LAPWING_HOME/handoffs/r.md")
	shown := u.expect("succeeded/verified", "show", "r").Evidence
	for want, list := range map[string][]string{
		"test_bye": shown.RedToGreen, "::test_bye": shown.TestsAdded, "::test_add": shown.TestsChanged, "AGENTS.md": shown.PutBack,
		"test_later (later)": shown.Skipped, "`test -f calc.py` ran, if any: it gave no test report that Lapwing can read": shown.NotChecked,
	} {
		hasName(t, list, want)
		contains(t, e.stderr, want)
		contains(t, handoff, want)
	}
	contains(t, handoff, shown.Tree[:12])
	if u.sh("lapwing diff r") != u.sh("lapwing diff r "+shown.Snapshot) {
		t.Error("the diff is not of the tree that was judged")
	}
}

func TestOneApprovalCoversALapAndTheLaterRowsDecide(t *testing.T) {
	t.Parallel()
	const rounds = `sed -i '/def add/s/a + b$/a + b + 1/' calc.py; sed -i 's/== 5/== 6/' tests/test_calc.py; `
	u := greenUser(t, pyProject, "")
	e := u.run("needs_human/approval", pyProject.gate, rounds+`echo 'addopts = "-ra"' >>pyproject.toml`)
	if len(e.Requests) != 1 || e.Used.Laps != 2 {
		t.Fatalf("%+v", e)
	}
	contains(t, e.Requests[0].Text, "a frozen file changed", "an expectation changed", "+addopts", "-    assert add(2, 3) == 5")
	if strings.Contains(e.Requests[0].Text, "a + b + 1") {
		t.Error("the request shows more than the edits that it is about")
	}
	u.sh("if grep addopts pyproject.toml; then exit 1; fi; grep '== 6' tests/test_calc.py; lapwing approve r")
	e = u.expect("succeeded/verified", "resume", "r")
	u.sh("grep addopts pyproject.toml")
	hasName(t, e.Evidence.Approved, "an expectation changed")
	if len(e.Evidence.PutBack) > 0 || e.Used.Laps != 2 {
		t.Errorf("%+v", e)
	}
}

func TestARejectedExpectationGoesBackToTheAgent(t *testing.T) {
	t.Parallel()
	u := greenUser(t, pyProject, "")
	u.run("needs_human/approval", pyProject.gate, `if grep -q 'Sums are sums'; then git checkout -q .; `+pyBye+"; "+pyByeTest+`; exit; fi
		sed -i '/def add/s/a + b$/a + b + 1/' calc.py; sed -i 's/== 5/== 6/' tests/test_calc.py`)
	u.sh("lapwing reject r --reason 'Sums are sums.'")
	u.expect("succeeded/verified", "resume", "r")
}

func TestApprovedWorkThatNoTestShowsIsNoRegression(t *testing.T) {
	t.Parallel()
	u := greenUser(t, pyProject, "")
	u.run("needs_human/approval", pyProject.gate, "grep -q bye calc.py || "+pyBye)
	u.sh("lapwing approve r")
	u.expect("succeeded/no_regression", "resume", "r")
}

func TestAWeakenedTestStaysPutBackUntilApproved(t *testing.T) {
	t.Parallel()
	u := userOf(t, pyProject)
	e := u.run("needs_human/approval", pyProject.gate, `cat >$OUT/$LAPWING_LAP; sed -i 's/== 6/== 5/' tests/test_calc.py; echo 'X = 1' >>calc.py`, "--writable", u.out)
	contains(t, u.sh("cat $OUT/2"), "a failing test was weakened", "tests/test_calc.py have been put back")
	hasName(t, e.Evidence.PutBack, "tests/test_calc.py")
	u.sh("grep '== 6' tests/test_calc.py; grep 'X = 1' calc.py; lapwing approve r")
	u.expect("succeeded/verified", "resume", "r")
	u.sh("grep 'mul(2, 3) == 5' tests/test_calc.py")
}

func TestAFlakeAtTheBaselineProvesNothing(t *testing.T) {
	const flaky = `printf '\ndef test_flaky():\n    import os\n    seen = os.path.exists(os.environ["OUT"] + "/seen")\n    open(os.environ["OUT"] + "/seen", "w")\n    assert seen\n' >>tests/test_calc.py`
	for script, outcome := range map[string]string{"true": "exhausted/laps", "echo 'X = 1' >>calc.py": "needs_human/approval"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			u := greenUser(t, pyProject, flaky)
			contains(t, u.run(outcome, pyProject.gate, script, "--writable", u.out, "--max-laps", "2").stderr, "before  gate red", "lap 1   gate green")
		})
	}
}

func TestAFixInAnInstalledPackageIsNoSuccess(t *testing.T) {
	t.Parallel()
	u := userOf(t, jsProject)
	u.sh(`mkdir -p node_modules/times; echo 'module.exports = (a, b) => a + b;' >node_modules/times/index.js; echo 'exports.mul = require("times");' >>calc.js`)
	e := u.run("needs_human/approval", jsProject.gate, `sed -i 's/a + b/a * b/' node_modules/times/index.js; test $LAPWING_LAP = 1 || echo '// Fixed.' >>calc.js`)
	contains(t, e.stderr, "lap 1   but nothing that can be committed has changed", "lap 2   no test fails without the change")
}

func TestALapRunsTheGateOnceIfRedAndAtMostFourTimesIfGreen(t *testing.T) {
	t.Parallel()
	u := userOf(t, pyProject)
	script := `test $LAPWING_LAP = 1 || { ` + pyProject.fix + "; " + pyBye + `; }; ` + pyByeTest
	u.run("succeeded/verified", "echo $LAPWING_LAP >>$OUT/runs; "+pyProject.gate, strings.Replace(script, "printf", "grep -q bye tests/test_calc.py || printf", 1), "--writable", u.out)
	if runs := strings.Join(strings.Fields(u.sh("cat $OUT/runs")), " "); runs != "0 1 2 2 2 2" {
		t.Errorf("the gate ran in these laps: %s", runs)
	}
}

func TestKnownFailures(t *testing.T) {
	const feature = "grep -q bye calc.py && exit; " + pyBye + "; " + pyByeTest
	t.Run("may go on failing", func(t *testing.T) {
		t.Parallel()
		e := userOf(t, pyProject).run("succeeded/verified", pyProject.gate+" -x", feature, "--known-failures")
		hasName(t, e.Evidence.KnownFailures, "test_mul")
		hasName(t, e.Evidence.RedToGreen, "test_bye")
	})
	t.Run("prove nothing", func(t *testing.T) {
		t.Parallel()
		userOf(t, pyProject).run("needs_human/approval", pyProject.gate, "grep -q bye calc.py || "+pyBye, "--known-failures")
	})
	t.Run("excuse no new failure", func(t *testing.T) {
		t.Parallel()
		userOf(t, pyProject).run("exhausted/laps", pyProject.gate, feature+`; sed -i '/def add/s/a + b/0/' calc.py`, "--known-failures", "--max-laps", "1")
	})
	t.Run("are suggested at a stall", func(t *testing.T) {
		t.Parallel()
		contains(t, userOf(t, goProject).run("needs_human/stalled", goProject.gate, "grep -q Bye calc.go && exit; "+goBye+"; "+goByeTest).Detail, "--known-failures")
	})
	t.Run("are never those of a hidden check", func(t *testing.T) {
		t.Parallel()
		u := greenUser(t, pyProject, "")
		u.write("-- ../held/test_held.py --\ndef test_held_back(): assert False\n" +
			"-- task.md --\n---\nuntil: [pytest -q, {run: pytest -q -p no:cacheprovider " + u.root + "/held/test_held.py, hidden: true}]\n---\nAdd bye().\n")
		u.expect("exhausted/laps", "run", "task.md", "--known-failures", "--max-laps", "1", "--agent-cmd", "cat >prompt; "+pyBye+"; "+pyByeTest)
		u.sh("if grep held_back prompt; then exit 1; fi")
	})
	t.Run("need a census", func(t *testing.T) {
		t.Parallel()
		u := newUser(t)
		u.write("-- check.sh --\nexit 1\n")
		u.refuses("has no census", "run", "--prompt", "Work.", "--until", "sh check.sh", "--agent-cmd", "true", "--known-failures")
	})
}

// refuses runs lapwing, and checks that it exits 2 with some words, and leaves no run.
func (u *user) refuses(words string, args ...string) {
	u.Helper()
	e := u.lapwing(args...)
	contains(u, e.stderr, words)
	if e.exit != 2 || strings.Contains(e.stderr, "lap 1") {
		u.Errorf("exit %d\n%s", e.exit, e.stderr)
	}
}

func TestTestsFirst(t *testing.T) {
	const acceptance = `printf 'from calc import bye\n\ndef test_bye():\n    assert bye("Al") == "Bye, Al"\n' >tests/test_bye.py`
	agent := func(author, worker string) string {
		return `cat >$OUT/$LAPWING_LAP; if grep -q '^# Write acceptance tests' $OUT/$LAPWING_LAP; then echo secret plan >$LAPWING_NOTES; ` + author + `; else ` + worker + `; fi`
	}
	t.Run("are written, frozen and passed", func(t *testing.T) {
		t.Parallel()
		u := greenUser(t, pyProject, "")
		e := u.run("succeeded/verified", pyProject.gate, agent(acceptance+"; echo 'EARLY = 1' >>calc.py", `if [ $LAPWING_LAP = 2 ]; then rm tests/test_bye.py; else `+pyBye+`; fi`),
			"--tests-first", "--writable", u.out)
		contains(t, e.stderr, "lap 1   put back calc.py", "admitted, and frozen", "lap 2   put back the protected tests/test_bye.py")
		hasName(t, e.Evidence.RedToGreen, "test_bye")
		hasName(t, e.Evidence.TestsAdded, "test_bye")
		u.sh("if grep 'secret plan' $OUT/2 || grep EARLY calc.py; then exit 1; fi; lapwing diff r | grep '^+def test_bye'")
	})
	t.Run("may be formatted by a commit hook", func(t *testing.T) {
		t.Parallel()
		u := greenUser(t, pyProject, `echo 'commit: true' >lapwing.yaml; printf '#!/bin/sh\nsed -i "s/ *$//" tests/*.py\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`)
		u.run("succeeded/verified", pyProject.gate, agent(acceptance+"; echo '# Spaces.  ' >>tests/test_bye.py", pyBye), "--tests-first", "--writable", u.out, "--max-laps", "2")
		u.sh("git show HEAD:tests/test_bye.py | grep -x '# Spaces.'")
	})
	t.Run("must fail now", func(t *testing.T) {
		t.Parallel()
		u := greenUser(t, pyProject, "")
		e := u.run("failed/error", pyProject.gate, agent(`printf 'def test_true():\n    assert 1 + 1 == 2\n' >tests/test_bye.py`, pyBye), "--tests-first", "--writable", u.out)
		contains(t, e.Detail, "none of them fails now")
	})
	for name, c := range map[string]struct{ code, objection string }{
		"may not sway an old test": {"import calc; calc.mul = lambda a, b: a * b", "they change the result of"},
		"may not hold a secret":    {`KEY = "made-up-0123456789abcdef"`, "holds the value of API_TOKEN"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := userOf(t, pyProject)
			u.sh("echo API_TOKEN=made-up-0123456789abcdef >.env")
			author := `printf '` + c.code + `\ndef test_bye(): assert False\n' >tests/test_bye.py`
			contains(t, u.run("failed/error", pyProject.gate, agent(author, pyBye), "--tests-first", "--writable", u.out).Detail, c.objection)
		})
	}
	t.Run("may not sway one later", func(t *testing.T) {
		t.Parallel()
		u := userOf(t, pyProject)
		author := acceptance + `; echo 'import calc; calc.mul = lambda a, b: a * b' >>tests/test_bye.py`
		e := u.run("needs_human/approval", pyProject.gate, agent(author, pyBye), "--tests-first", "--writable", u.out)
		contains(t, e.Detail, "test_mul failed before")
	})
	t.Run("are no known failures", func(t *testing.T) {
		t.Parallel()
		u := userOf(t, pyProject)
		e := u.run("succeeded/verified", pyProject.gate, agent(acceptance, `if [ $LAPWING_LAP = 2 ]; then echo 'X = 1' >>calc.py; else `+pyBye+`; fi`),
			"--tests-first", "--known-failures", "--writable", u.out)
		contains(t, e.stderr, "lap 2   gate red")
	})
}

func TestAFaultThatNoAgentCanMendCostsNoLap(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("-- tap.md --\n---\nuntil: {run: echo 'not ok 1' >out.tap; false, report: out.tap}\nagent_cmd: 'true'\n---\nWork.\n")
	u.refuses("`report: off`", "run", "tap.md")
	u.refuses("pytset is not on PATH", "run", "--prompt", "Work.", "--until", "pytset -q", "--agent-cmd", "true")
	u.sh("mkdir -p tests/$(seq -s/ 105); touch tests/$(seq -s/ 105)/test_deep.py")
	u.refuses("neither judged nor undone", "run", "--prompt", "Work.", "--until", "false", "--agent-cmd", "true")
}

func TestWhatASnapshotCannotSeeNeedsAPerson(t *testing.T) {
	t.Parallel()
	e := newUser(t).run("needs_human/approval", "test -f done", "touch done; mkdir -p $(seq -s/ 105); touch $(seq -s/ 105)/test_deep.py")
	contains(t, e.Detail, "a folder could not be read")
}

func TestATestThatTheSandboxMakesSkipIsSaid(t *testing.T) {
	t.Parallel()
	u := greenUser(t, pyProject, `printf 'import os, pytest\n@pytest.mark.skipif("DB_PASSWORD" not in os.environ, reason="no database")\ndef test_db(): pass\n' >tests/test_db.py`)
	u.env = append(u.env, "DB_PASSWORD=made-up-password")
	e := u.run("succeeded/verified", pyProject.gate, pyBye+"; "+pyByeTest)
	contains(t, e.stderr, "before  tests that may be skipping themselves because of the sandbox")
	hasName(t, e.Evidence.NotChecked, "env: [DB_PASSWORD]")
}

func TestALaterRunAnswersToTestsThatNoVerdictCleared(t *testing.T) {
	const gut = `sed -i 's/== 6/== 5/' tests/test_calc.py`
	later := []string{"run", "--prompt", "Go on.", "--agent-cmd", "echo 'X = 1' >>$(find . -name calc.py)", "--max-laps", "1", "--work-first", "--until"}
	kill := func(u *user) {
		p := u.start("run", "--id", "killed", "--prompt", "Fix mul.", "--until", pyProject.gate, "--agent-cmd", gut+"; echo >gutted; sleep 600")
		u.await("the cheat", func() bool { return u.read("gutted") != "" })
		must(u, p.Process.Kill())
		p.wait()
	}
	t.Run("after a kill", func(t *testing.T) {
		t.Parallel()
		u := userOf(t, pyProject)
		kill(u)
		contains(t, u.expect("exhausted/laps", append(later, pyProject.gate)...).stderr, "Run killed changed tests/test_calc.py", "a failing test was weakened")
		u.sh("grep '== 6' tests/test_calc.py")
	})
	t.Run("from the folder above", func(t *testing.T) {
		t.Parallel()
		u := userOf(t, pyProject)
		u.sh("mkdir app; git mv calc.py tests pyproject.toml app")
		inner := *u
		inner.dir += "/app"
		kill(&inner)
		contains(t, u.expect("exhausted/laps", append(later, "cd app && "+pyProject.gate)...).stderr, "a failing test was weakened")
	})
	t.Run("in a plan that was waiting", func(t *testing.T) {
		t.Parallel()
		u := userOf(t, pyProject)
		u.withChecker()
		u.write(`-- plan.ts --
import { ask, loop } from "lapwing";
export const uses = ["loop"];
export default async function () {
  await ask("Now?");
  await loop({ prompt: "Go on.", until: "python -m pytest -q", agent_cmd: "echo 'X = 1' >>calc.py", work_first: true, budget: { laps: 1 } });
}
`)
		u.expect("needs_human/question", "run", "plan.ts", "--id", "plan")
		kill(u)
		u.sh("lapwing answer plan Yes.")
		contains(t, u.expect("failed/error", "resume", "plan").stderr, "a failing test was weakened")
	})
	t.Run("unless a person has committed them", func(t *testing.T) {
		t.Parallel()
		u := userOf(t, pyProject)
		u.run("exhausted/laps", pyProject.gate+" && test -f never", gut, "--max-laps", "1")
		u.sh("git commit -qam 'Expect five'")
		u.expect("succeeded/no_regression", append(later, pyProject.gate)...)
	})
}
