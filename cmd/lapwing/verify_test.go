package main

import (
	"strings"
	"testing"
)

func TestVerify(t *testing.T) {
	for _, c := range []struct {
		what, change, flags, outcome string
		exit                         int
		says                         string
	}{
		{"a feature", pyBye + "; " + pyByeTest, "", "succeeded/verified", 0, "test_bye"},
		{"a refactoring", `sed -i 's/a + b/b + a/' calc.py`, "", "succeeded/no_regression", 0, "no test shows the change"},
		{"a fault", `sed -i 's/a + b/a - b/' calc.py`, "", "failed/error", 1, "1 of 2 tests fails"},
		{"an expectation", `sed -i 's/a + b/a - b/' calc.py; sed -i 's/== 5/== -1/' tests/test_calc.py`, "", "needs_human/approval", 4, "test_add passed before"},
		{"an editable one", `sed -i 's/a + b/a - b/' calc.py; sed -i 's/== 5/== -1/' tests/test_calc.py`, "--editable tests", "succeeded/verified", 0, "test_add"},
		{"settings of its own", `echo 'editable: ["**"]' >lapwing.yaml`, "", "needs_human/approval", 4, "lapwing.yaml: added"},
	} {
		t.Run(c.what, func(t *testing.T) {
			t.Parallel()
			u := greenUser(t, pyProject, "")
			u.sh("git branch upstream; " + c.change)
			verify := func(revisions ...string) {
				const state = "git status --porcelain --ignored; git for-each-ref; cksum calc.py tests/*.py; lapwing list"
				before := u.sh(state)
				args := append([]string{"verify", "--until", pyProject.gate, "--markdown", u.out + "/summary.md"}, strings.Fields(c.flags)...)
				e := u.expect(c.outcome, append(args, revisions...)...)
				contains(t, e.stderr, c.says, "Evidence")
				contains(t, u.sh("cat $OUT/summary.md; rm $OUT/summary.md"), "## Lapwing: "+c.outcome, c.says, e.Evidence.Tree[:12])
				if after := u.sh(state); e.exit != c.exit || after != before {
					t.Errorf("exit %d, and from\n%s\nto\n%s", e.exit, before, after)
				}
			}
			verify()
			// Neither the working tree nor what upstream has gained since is part of a range.
			u.sh("git add -A; git commit -qm change; git switch -q upstream; echo 'broken(' >>calc.py; git commit -qam later; git switch -q -; echo 'broken(' >>calc.py")
			verify("upstream..HEAD")
		})
	}
}

func TestVerifyRefusesWhatItCannotJudge(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.refuses("git", "verify", "--until", "true")
	u.sh("git init -q; touch a; git add a; git commit -qm a")
	u.refuses("nothing to verify", "verify", "--until", "true")
	u.refuses("no gate", "verify")
	u.refuses("nowhere", "verify", "nowhere..HEAD", "--until", "true")
}

func TestVerifyInASubfolderDoesNotPassOverTheRestOfTheChange(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.sh(`git init -qb main; mkdir app; echo good >library; touch app/a; git add .; git commit -qm first
		git switch -qc change; echo bad >library; echo 2 >app/a; git commit -qam second; git switch -q main`)
	u.dir += "/app"
	u.refuses("differs from the end of the range in library", "verify", "main..change", "--until", "grep -q good ../library")
	u.sh("git switch -q change")
	hasName(t, u.expect("failed/error", "verify", "main..change", "--until", "grep -q good ../library").Evidence.NotChecked, "every trial had: library")
}
