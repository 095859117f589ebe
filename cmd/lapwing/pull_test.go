package main

import (
	"bytes"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/testkit/gitea"
)

// hostedOn gives the user's repository a remote on a real Gitea.
func (u *user) hostedOn(server *gitea.Server) *gitea.Repo {
	account := server.NewUser(u.TB)
	remote := account.NewRepo("project", true)
	remote.Push(u.dir, "HEAD:refs/heads/main")
	u.sh("git remote add origin " + remote.URL)
	u.env = append(u.env, account.Env()...)
	return remote
}

// killAt kills a run as soon as its journal has a record of a call, and resumes it.
func (u *user) killAt(p *process, call string) *process {
	u.Helper()
	u.await(call, func() bool {
		out, _ := u.command("lapwing", "log", "r", "--json").Output() // there is no run at first
		return bytes.Contains(out, []byte(`"`+call+`"`))
	})
	_ = p.Process.Kill()
	p.wait()
	return u.start("resume", "r", "--json")
}

func TestPullRequestsOnGitea(t *testing.T) {
	t.Parallel()
	server := gitea.Start(t)

	t.Run("an issue becomes one, and a red status is fixed", func(t *testing.T) {
		u := newUser(t)
		u.write("-- README --\nA project.\n")
		u.sh("git init -qb main; git add -A; git commit -qm start")
		remote := u.hostedOn(server)
		remote.NewIssue("Make done", "---\nuntil: 'true'\nsandbox: off\n---\nPlease, @someone.")
		agent := `test -z "$GITEA_TOKEN" || exit 1; touch done; if grep -q 'a tab is missing'; then touch tab; fi`
		p := u.start("run", "--issue", "1", "--watch", "--until", "test -f done", "--agent-cmd", agent, "--id", "r", "--json")
		p = u.killAt(p, "lap/1/push")
		p = u.killAt(p, "lap/1/pull")
		const ref = "refs/heads/lapwing/r"
		first := remote.Refs()[ref]
		remote.SetStatus(first, "lint", "failure", "a tab is missing")
		p = u.killAt(p, "lap/1/push/2")
		p = u.killAt(p, "lap/1/pull/2")
		remote.SetStatus(remote.Refs()[ref], "lint", "success", "")
		e := p.wait()
		contains(t, e.State+" "+e.Detail+e.stderr, "succeeded", "/pulls/2, whose checks are green")
		contains(t, e.stderr, "push "+first[:12]+" to lapwing/r\n", `open or update the pull request "Make done" http`)
		if told := u.sh("lapwing show r; lapwing log r"); strings.Contains(told, `{"`) {
			t.Errorf("JSON in:\n%s", told)
		}

		pulls := remote.PullRequests()
		if len(pulls) != 1 || pulls[0].Title != "Make done" || len(remote.Refs()) != 2 || remote.Refs()[ref] != e.Evidence.Commit {
			t.Fatalf("pull requests %+v, refs %v", pulls, remote.Refs())
		}
		contains(t, pulls[0].Body, "Closes #1", "## Read first", "test -f done", "which is to fix the red checks")
		u.is("git log --format=%s main..lapwing/r; git status --porcelain", "Fix the red checks: lint Make done")
		contains(t, u.sh("lapwing replay r"), "as recorded")
	})

	t.Run("a run that stops at its budget shows what has landed", func(t *testing.T) {
		u := queueUser(t, 2, "", `touch f$n; echo '{"cost_usd": 1}' >$LAPWING_REPORT`)
		remote := u.hostedOn(server)
		e := u.expect("exhausted/cost", "run", "task.md", "--jobs", "1", "--pr", "--max-cost", "1", "--id", "r")
		contains(t, e.PullRequest, "/pulls/1")
		contains(t, remote.PullRequests()[0].Body, "Tasks that did not land", "2. Make f2.")
		u.is("git log --format=%s main.."+remote.Refs()["refs/heads/lapwing/r"], "Make f1.")
		u.expect("succeeded/verified", "resume", "r", "--max-cost", "5")
		if pulls := remote.PullRequests(); len(pulls) != 1 || strings.Contains(pulls[0].Body, "did not land") {
			t.Errorf("%+v", pulls)
		}
	})

	t.Run("work that comes after a merge gets a new one", func(t *testing.T) {
		u := queueUser(t, 2, "budget: {laps: 1}\n", "test $n = 1 || test -e $OUT/fixed || exit 0; touch f$n")
		remote := u.hostedOn(server)
		p := u.start("run", "task.md", "--jobs", "2", "--watch", "--id", "r", "--json")
		u.awaitLog("r", "/pulls/1")
		remote.SetStatus(remote.Refs()["refs/heads/lapwing/r"], "lint", "success", "")
		contains(t, p.wait().Detail, "1 of 2 tasks verified", "/pulls/1, whose checks are green")

		remote.API("POST", "/pulls/1/merge", map[string]any{"Do": "squash"}, nil)
		u.sh("touch $OUT/fixed")
		p = u.start("resume", "r", "--repair", "--json")
		u.awaitLog("r", "/pulls/2")
		remote.SetStatus(remote.Refs()["refs/heads/lapwing/r"], "lint", "success", "")
		contains(t, p.wait().PullRequest, "/pulls/2")
	})

	t.Run("a repair pushes on top of a reviewer's commit", func(t *testing.T) {
		u := queueUser(t, 2, "budget: {laps: 1}\n", "test $n = 1 || test -e $OUT/fixed || exit 0; touch f$n")
		remote := u.hostedOn(server)
		u.expect("failed/error", "run", "task.md", "--pr", "--id", "r")
		u.sh("git clone -qb lapwing/r . $OUT/theirs; cd $OUT/theirs; touch review; git add -A; git commit -qm Review; touch $OUT/fixed")
		remote.Push(u.out+"/theirs", "HEAD:refs/heads/lapwing/r")
		contains(t, u.expect("failed/error", "resume", "r", "--repair").Detail, "pull --no-rebase")
		u.sh("git -C $LAPWING_HOME/worktrees/r pull -q --no-rebase --no-edit " + remote.LoginURL() + " lapwing/r")
		u.expect("succeeded/verified", "resume", "r", "--repair")
		u.is("git ls-tree --name-only "+remote.Refs()["refs/heads/lapwing/r"]+" f1 f2 review", "f1 f2 review")
		contains(t, u.sh("lapwing replay r"), "as recorded")
	})

	t.Run("it names the tasks that did not land", func(t *testing.T) {
		u := queueUser(t, 2, "budget: {laps: 1}\n", "test $n = 1 || test -e $OUT/fixed || exit 0; touch f$n")
		if e := u.lapwing("run", "task.md", "--pr"); e.exit != 2 {
			t.Errorf("with no remote: exit %d", e.exit)
		}
		remote := u.hostedOn(server)
		u.expect("failed/error", "run", "task.md", "--jobs", "2", "--pr", "--id", "r")
		contains(t, remote.PullRequests()[0].Body, "Tasks that did not land", "2. Make f2.: set aside")
		u.sh("touch $OUT/fixed")
		u.expect("succeeded/verified", "resume", "r", "--repair")
		if pulls := remote.PullRequests(); len(pulls) != 1 || strings.Contains(pulls[0].Body, "did not land") {
			t.Errorf("%+v", pulls)
		}
		u.is("git rev-parse lapwing/r", remote.Refs()["refs/heads/lapwing/r"])
	})
}
