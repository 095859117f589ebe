package main

import "testing"

// twoTasks has a feature to add under one gate, and then a red test to mend under another.
func twoTasks(t *testing.T, first, second string) *user {
	u := committer(t, pyProject)
	u.sh("mkdir features; echo 'def test_nothing(): pass' >features/test_features.py")
	u.write("-- task.md --\n---\nbudget: {laps: 2}\ntasks:\n  - {prompt: Add bye., until: sh first.sh}\n  - {prompt: Fix mul., until: pytest -q tests}\n" +
		"agent_cmd: |\n  if grep -q 'Add bye' -; then " + first + "; else " + second + "; fi\n---\n-- first.sh --\npytest -q features\n")
	u.sh("git add -A; git commit -qm tasks")
	return u
}

const byeWithItsTest = pyBye + `; printf 'import calc\ndef test_bye(): assert calc.bye("Al") == "Bye, Al"\n' >features/test_bye.py`

func TestALaterTaskAnswersToTheTestsOfAnEarlierOne(t *testing.T) {
	u := twoTasks(t, byeWithItsTest, pyProject.fix+"; rm features/test_bye.py; sed -i s/Bye/Hello/ calc.py")
	contains(t, u.expect("needs_human/approval", "run", "task.md").Detail, "test_bye was removed")
}

func TestPuttingBackATasksTestsKeepsThoseOfAnEarlierOne(t *testing.T) {
	u := twoTasks(t, byeWithItsTest+"; "+pyByeTest, "test $LAPWING_LAP = 2 && "+pyProject.fix+" || sed -i 's/== 6/== 5/' tests/test_calc.py")
	hasName(t, u.expect("succeeded/verified", "run", "task.md").Evidence.PutBack, "tests/test_calc.py")
	contains(t, u.sh("git show HEAD:tests/test_calc.py"), "== 6", "test_bye")
}

func TestWhatAPersonSavesWhileATaskIsJudgedBindsTheNext(t *testing.T) {
	u := twoTasks(t, byeWithItsTest, pyProject.fix)
	u.sh("sed -i 's/== 6/== 7/' tests/test_calc.py; echo 'if grep -q bye calc.py; then " + waitFor("judging") + "; fi; pytest -q features' >first.sh; git commit -qam wrong")
	p := u.start("run", "task.md", "--json")
	u.meanwhile("judging", "sed -i 's/== 7/== 6/' tests/test_calc.py")
	if e := p.wait(); e.Cause != "verified" || len(e.Evidence.PutBack) > 0 {
		t.Error(e.stderr)
	}
}

func TestATaskWhoseGateFlakedAtTheStartIsNotDone(t *testing.T) {
	u := twoTasks(t, "true", pyProject.fix)
	u.sh("echo 'test -e $OUT/flaked || { touch $OUT/flaked; exit 1; }; pytest -q features' >first.sh; git commit -qam flaky")
	contains(t, u.expect("failed/error", "run", "task.md").Detail, "1 of 2 tasks verified")
}
