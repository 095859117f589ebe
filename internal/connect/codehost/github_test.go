package codehost

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/testkit/mockgithub"
	"github.com/lapwing/lapwing/internal/text"
)

const (
	listPulls  = "GET /repos/{owner}/{repo}/pulls"
	createPull = "POST /repos/{owner}/{repo}/pulls"
)

func onGitHub(t *testing.T) (*checkout, *mockgithub.Server) {
	server := mockgithub.Start(t)
	c := newCheckout(t, server.Remote, server.Env(mockgithub.Token))
	c.git("push", server.GitDir, "main")
	return c, server
}

func fail(server *mockgithub.Server, fault mockgithub.Fault) {
	server.With(func(s *mockgithub.State) { s.Faults = append(s.Faults, fault) })
}

func TestGitHubLocateAndCheck(t *testing.T) {
	c, server := onGitHub(t)
	c.git("switch", "-c", "release/1.0")
	equal(t, "base", c.locate().Base, "main")
	c.git("push", server.GitDir, "release/1.0")
	r := c.locate()
	equal(t, "repository", r, Repo{Kind: "github", Server: server.URL, Owner: "octo", Name: "widgets", Base: "release/1.0"})

	must(t, r.Check(t.Context(), c.env))
	must(t, r.Check(t.Context(), []string{"GITHUB_SERVER_URL=" + server.URL, "GITHUB_TOKEN=" + mockgithub.Token}))
	wantError(t, r.Check(t.Context(), []string{"GH_TOKEN=" + mockgithub.Token}), "no token", "GH_ENTERPRISE_TOKEN", "GH_HOST=")
	wantError(t, r.Check(t.Context(), server.Env("an-expired-token")), "Bad credentials", "GH_ENTERPRISE_TOKEN")
	wantError(t, r.Check(t.Context(), server.Env(mockgithub.ReadOnlyToken)), "cannot push", "GH_ENTERPRISE_TOKEN")
	wantError(t, r.Check(t.Context(), server.Env(mockgithub.PushOnlyToken)), "cannot open a pull request", "GH_ENTERPRISE_TOKEN")

	_, err := Locate(t.Context(), c.run, nil) // so the kind is found by asking
	wantError(t, err, "GH_ENTERPRISE_TOKEN")
	c.git("remote", "remove", "origin")
	_, err = Locate(t.Context(), c.run, c.env)
	wantError(t, err, "git remote add")
}

func TestGitHubIssues(t *testing.T) {
	c, server := onGitHub(t)
	server.With(func(s *mockgithub.State) {
		s.Issues[1] = mockgithub.Issue{Title: "Fix\nit", Body: "Please."}
		s.Issues[2] = mockgithub.Issue{Closed: true}
		s.Pulls = []mockgithub.PullRequest{{}}
	})
	want := Issue{Number: 1, Title: "Fix it", Body: "Please.", URL: server.URL + "/octo/widgets/issues/1", Local: true}
	got, err := c.issue("#1")
	must(t, err)
	equal(t, "issue", got, want)
	for ref, message := range map[string]string{
		"2": "is closed", "3": "there is no issue", "100": "is a pull request", server.URL + "/octo/widgets/pull/100/files": "is a pull request",
		"": "is a number", "0": "is a number", "1/../2": "is a number", server.URL + "/octo/widgets": "is a number",
	} {
		_, err := c.issue(ref)
		wantError(t, err, message)
	}

	c.dir = t.TempDir()
	want.Local = false
	got, err = c.issue(want.URL)
	must(t, err)
	equal(t, "outside a repository", got, want)
	_, err = c.issue("1")
	wantError(t, err, "give its URL")
}

func TestAnIssueOnAnotherHostGetsNoToken(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		equal(t, "authorization", r.Header.Get("Authorization"), "")
		switch r.URL.Path {
		case "/api/v1/version":
			_, _ = fmt.Fprint(w, `{"version":"1.25.5"}`)
		case "/api/v1/repos/octo/widgets/issues/1":
			_, _ = fmt.Fprint(w, `{"title":"Theirs","state":"open","html_url":"https://elsewhere.example/octo/widgets/issues/1"}`)
		default:
			http.NotFound(w, r)
		}
	}))
	defer other.Close()
	c, _ := onGitHub(t)
	for _, k := range kinds() {
		for _, token := range k.tokens(nil) {
			c.env = append(c.env, token.variable+"="+mockgithub.Token)
		}
	}
	url := other.URL + "/octo/widgets/issues/1"
	got, err := c.issue(url)
	must(t, err)
	equal(t, "issue", got, Issue{Number: 1, Title: "Theirs", URL: url})
}

func TestGitHubOpensOnePullRequest(t *testing.T) {
	c, server := onGitHub(t)
	tools := c.tools()
	open := OpenArgs{Branch: "lapwing/one", Title: strings.Repeat("é", 300), Body: strings.Repeat("b", 100_000)}
	_, err := try[PullRequest](t, tools[ToolOpen], open)
	wantFailure(t, err, "")
	wantError(t, err, "No commits between")

	call[Pushed](t, tools[ToolPush], PushArgs{Commit: c.commit("second"), Branch: open.Branch})
	fail(server, mockgithub.Fault{Route: createPull, Status: http.StatusBadGateway, Late: true})
	_, err = try[PullRequest](t, tools[ToolOpen], open)
	equal(t, "a lost answer leaves the call in doubt", fmt.Sprintf("%T", err), "*errors.errorString")

	want := PullRequest{Number: 100, URL: server.URL + "/octo/widgets/pull/100", State: Open}
	equal(t, "found", call[PullRequest](t, tools[ToolOpen], open), want)
	equal(t, "updated", call[PullRequest](t, tools[ToolOpen], OpenArgs{Branch: open.Branch, Title: "New", Body: "Evidence"}), want)
	server.With(func(s *mockgithub.State) {
		equal(t, "its title", strings.HasPrefix(s.Pulls[0].Title, "ééé"), true)
		equal(t, "on the host", s.Pulls, []mockgithub.PullRequest{{Title: s.Pulls[0].Title, Body: "Evidence", Head: "lapwing/one", Base: "main"}})
		s.Pulls[0].Closed, s.Pulls[0].Merged = true, true
		s.Pulls = append(s.Pulls, mockgithub.PullRequest{Head: "theirs"})
	})
	want.State = Merged
	equal(t, "once merged", call[PullRequest](t, tools[ToolOpen], open), want)

	// The host refuses a duplicate of one that arrived after the search.
	open.Branch = "lapwing/two"
	call[Pushed](t, tools[ToolPush], PushArgs{Commit: c.commit("third"), Branch: open.Branch})
	fail(server, mockgithub.Fault{Route: createPull, Status: http.StatusUnprocessableEntity, Late: true})
	equal(t, "after a race", call[PullRequest](t, tools[ToolOpen], open).Number, 102)
}

func TestRateLimitsAndOutagesAreRetried(t *testing.T) {
	c, server := onGitHub(t)
	tool := c.tools()[ToolOpen]
	open := OpenArgs{Branch: "lapwing/one", Title: "Title"}
	exhausted := http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"600"}, "Date": {time.Unix(0, 0).UTC().Format(http.TimeFormat)}}
	for _, test := range []struct {
		fault mockgithub.Fault
		want  engine.Retry
	}{
		{mockgithub.Fault{Route: listPulls, Status: 502}, engine.Retry{}},
		{mockgithub.Fault{Route: listPulls, Status: 429, Header: http.Header{"Retry-After": {"7"}}}, engine.Retry{After: 7 * time.Second}},
		{mockgithub.Fault{Route: createPull, Status: 403, Header: exhausted}, engine.Retry{After: 601 * time.Second, Park: true}},
		{mockgithub.Fault{Route: createPull, Status: 403, Message: "You have exceeded a secondary rate limit"}, engine.Retry{After: time.Minute, Park: true}},
	} {
		fail(server, test.fault)
		_, err := try[PullRequest](t, tool, open)
		retry, ok := errors.AsType[*engine.Retry](err)
		if !ok {
			t.Fatalf("%+v: got %#v", test.fault, err)
		}
		equal(t, retry.Message, engine.Retry{After: retry.After, Park: retry.Park}, test.want)
	}

	fail(server, mockgithub.Fault{Route: listPulls, Status: 503, Message: "no " + mockgithub.Token})
	_, err := tool.Execute(t.Context(), engine.Attempt{Args: text.JSON(open), Number: quickAttempts})
	want := &engine.Retry{Message: server.URL + " answered 503: no [secret GH_ENTERPRISE_TOKEN]", After: time.Minute, Park: true}
	equal[error](t, "a long outage", err, want)
}

func TestGitHubChecks(t *testing.T) {
	c, server := onGitHub(t)
	commit := c.git("rev-parse", "HEAD")
	tool := c.tools()[ToolChecks]
	read := func(change func(*mockgithub.State)) Checks {
		server.With(change)
		return call[Checks](t, tool, ChecksArgs{Commit: commit})
	}
	equal(t, "at first", read(func(*mockgithub.State) {}), Checks{State: None})
	equal(t, "between two jobs", read(func(s *mockgithub.State) {
		s.Workflows[commit] = []mockgithub.Workflow{{Name: "CI"}}
		s.CheckRuns[commit] = slices.Repeat([]mockgithub.CheckRun{{Name: "lint", Conclusion: "skipped"}}, perPage)
	}), Checks{State: Pending, Passed: perPage, Pending: []string{"CI"}})
	equal(t, "over", read(func(s *mockgithub.State) {
		s.Workflows[commit][0].Conclusion = "success"
		s.Statuses[commit] = []mockgithub.Status{{Context: "docs", State: "success"}}
	}), Checks{State: Green, Passed: perPage + 1})

	const stamp = "2026-01-01T00:00:00.1234567Z "
	log := strings.Repeat(stamp+"installing\n", 5000) + stamp + "\x1b[31mFAIL " + mockgithub.Token + "\n" + stamp + "##[error]exit 1\n" + strings.Repeat(stamp+"cleaning\n", 5000)
	got := read(func(s *mockgithub.State) {
		s.CheckRuns[commit] = append(s.CheckRuns[commit],
			mockgithub.CheckRun{Name: "macos", Conclusion: "cancelled"},
			mockgithub.CheckRun{Name: "linux", Conclusion: "failure", Summary: "1 failed", Log: log},
			mockgithub.CheckRun{Name: "slow"})
		s.Statuses[commit][0] = mockgithub.Status{Context: "docs", State: "error", Description: "no build"}
	})
	if tail := got.Failed[0].Log; len(tail) > maxLog+len("…") || !strings.HasSuffix(tail, "installing\nFAIL [secret GH_ENTERPRISE_TOKEN]\n##[error]exit 1") {
		t.Errorf("the log is %d bytes, and ends %q", len(tail), text.Tail(tail, 100))
	}
	got.Failed[0].Log = ""
	equal(t, "failed", got, Checks{State: Red, Passed: perPage, Pending: []string{"slow"}, Failed: []FailedCheck{
		{Name: "linux", Summary: "failure\n\n1 failed"}, {Name: "docs", Summary: "no build"}, {Name: "macos", Summary: "cancelled"},
	}})

	fail(server, mockgithub.Fault{Route: "GET /repos/{owner}/{repo}/actions/jobs/{job_id}/logs", Status: http.StatusGone})
	equal(t, "with a log that has expired", read(func(*mockgithub.State) {}).State, Red)
	fail(server, mockgithub.Fault{Route: "GET /repos/{owner}/{repo}/commits/{ref}/check-runs", Status: http.StatusForbidden})
	_, err := try[Checks](t, tool, ChecksArgs{Commit: commit})
	wantFailure(t, err, "") // and not green on the statuses alone
}

func TestGitHubPrecedentForChecks(t *testing.T) {
	c, server := onGitHub(t)
	base := c.git("rev-parse", "HEAD")
	other := c.commit("other")
	c.git("push", server.GitDir, "HEAD:refs/heads/other")
	args := ChecksArgs{Commit: c.commit("ours"), FindPrecedent: true}
	precedent := func() Precedent { return call[Checks](t, c.tools()[ToolChecks], args).Precedent }
	equal(t, "with no checks", precedent(), Nowhere)

	passed := []mockgithub.Status{{Context: "test", State: "success"}}
	server.With(func(s *mockgithub.State) { s.Statuses[base], s.Statuses[other] = passed, passed })
	equal(t, "with some on main", precedent(), OnBase)
	args.Earlier = other
	equal(t, "after a commit that had some", precedent(), OnPullRequests)
	args.Earlier = ""
	server.With(func(s *mockgithub.State) {
		s.Pulls = []mockgithub.PullRequest{{Head: "other", Base: "main", Closed: true}}
	})
	equal(t, "after a pull request that had some", precedent(), OnPullRequests)
}

func TestGitHubChecksThatAreStillToCome(t *testing.T) {
	c, server := onGitHub(t)
	base := c.git("rev-parse", "HEAD")
	var heads []string
	for _, branch := range []string{"one", "two"} {
		heads = append(heads, c.commit(branch))
		c.git("push", server.GitDir, "HEAD:refs/heads/"+branch)
	}
	pass := func(commit string, names ...string) {
		server.With(func(s *mockgithub.State) {
			for _, name := range names {
				s.Statuses[commit] = append(s.Statuses[commit], mockgithub.Status{Context: name, State: "success"})
			}
		})
	}
	args := ChecksArgs{Commit: c.commit("ours"), FindAwaited: true}
	awaited := func() Awaited { return call[Checks](t, c.tools()[ToolChecks], args).Awaited }
	pass(args.Commit, "dco")
	equal(t, "with no precedent", awaited(), Awaited{})
	pass(base, "dco", "deploy")
	equal(t, "with some on main", awaited(), Awaited{Occasional: []string{"deploy"}})

	pass(heads[0], "dco", "jenkins")
	pass(heads[1], "dco", "jenkins", "docs")
	server.With(func(s *mockgithub.State) {
		s.Pulls = []mockgithub.PullRequest{{Head: "one", Base: "main"}, {Head: "two", Base: "main"}}
	})
	args.Earlier = c.commit("still running")
	pass(args.Earlier, "dco")
	server.With(func(s *mockgithub.State) {
		s.Statuses[args.Earlier] = append(s.Statuses[args.Earlier], mockgithub.Status{Context: "jenkins", State: "pending"})
	})
	args.Awaited = awaited()
	equal(t, "with pull requests", args.Awaited, Awaited{Usual: []string{"jenkins"}, Occasional: []string{"docs"}})
	args.FindAwaited = false
	pass(args.Commit, "jenkins")
	equal(t, "once one has come", awaited(), Awaited{Occasional: []string{"docs"}})
}
