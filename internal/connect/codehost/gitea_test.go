package codehost

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	realgitea "github.com/lapwing/lapwing/internal/testkit/gitea"
)

func TestGitea(t *testing.T) {
	server := realgitea.Start(t)
	for name, test := range map[string]func(*checkout, *realgitea.Server, *realgitea.Repo){
		"locate and check": giteaLocateAndCheck,
		"issues":           giteaIssues,
		"pull request":     giteaPullRequest,
		"checks":           giteaChecks,
	} {
		t.Run(name, func(t *testing.T) {
			hosted := server.NewUser(t).NewRepo("widgets", true)
			c := newCheckout(t, hosted.LoginURL(), hosted.Owner.Env())
			hosted.Push(c.dir, "main", "main:release/1.0")
			test(c, server, hosted)
		})
	}
}

func giteaLocateAndCheck(c *checkout, server *realgitea.Server, hosted *realgitea.Repo) {
	want := Repo{Kind: "gitea", Server: server.URL, Owner: hosted.Owner.Name, Name: "widgets", Base: "main"}
	c.git("switch", "-c", "unpushed")
	equal(c, "on a branch that the host lacks", c.locate(), want)
	c.git("switch", "-c", "release/1.0")
	want.Base = "release/1.0"
	equal(c, "on a branch that it has", c.locate(), want)

	with := func(token string) []string { return append(hosted.Owner.Env(), "GITEA_TOKEN="+token) }
	must(c, want.Check(c.Context(), c.env))
	wantError(c, want.Check(c.Context(), nil), "no token", "GITEA_TOKEN", "GITEA_INSTANCE_URL="+server.URL)
	wantError(c, want.Check(c.Context(), with("no-such-token")), "401", "GITEA_TOKEN")
	wantError(c, want.Check(c.Context(), with(hosted.Owner.NewToken("read:repository"))), "cannot push", "write:repository")
	wantError(c, want.Check(c.Context(), server.NewUser(c).Env()), "GITEA_TOKEN cannot see it")
	equal(c, "pull requests after the checks", len(hosted.PullRequests()), 0)

	hosted.API(http.MethodPatch, "", map[string]any{"name": "gadgets", "has_pull_requests": false}, nil)
	want.Name = "gadgets"
	equal(c, "after a rename", c.locate(), want)
	wantError(c, want.Check(c.Context(), c.env), "pull requests turned off")
}

func giteaIssues(c *checkout, server *realgitea.Server, hosted *realgitea.Repo) {
	hosted.NewIssue("Fix it", "It is \x1b[31mbroken.\r\nVery.")
	url := strings.TrimSuffix(hosted.URL, ".git") + "/issues/1"
	for _, ref := range []string{"1", "#1", url, url + "#issuecomment-3"} {
		got, err := c.issue(ref)
		must(c, err)
		equal(c, ref, got, Issue{Number: 1, Title: "Fix it", Body: "It is broken.\nVery.", URL: url, Local: true})
	}
	_, err := c.issue("7")
	wantError(c, err, "there is no issue")
	hosted.API(http.MethodPatch, "/issues/1", map[string]any{"state": "closed"}, nil)
	_, err = c.issue("1")
	wantError(c, err, "is closed")

	public := hosted.Owner.NewRepo("public", false)
	public.NewIssue("Long", strings.Repeat("é", maxIssueBody))
	c.env = nil
	got, err := c.issue(strings.TrimSuffix(public.URL, ".git") + "/issues/1")
	must(c, err)
	equal(c, "another repository's is local", got.Local, false)
	equal(c, "size", len(got.Body), maxIssueBody+len("…"))
	_, err = c.issue("1")
	wantError(c, err, "GITEA_INSTANCE_URL="+server.URL)
}

func giteaPullRequest(c *checkout, server *realgitea.Server, hosted *realgitea.Repo) {
	c.git("switch", "-c", "release/1.0")
	tools := c.tools()
	push := PushArgs{Commit: c.commit("second"), Branch: "lapwing/one"}

	// A stranger's pull request from a branch of the same name is not Lapwing's.
	hosted.API(http.MethodPatch, "", map[string]any{"private": false}, nil)
	stranger := server.NewUser(c)
	path := "/repos/" + hosted.Owner.Name + "/widgets"
	stranger.API(http.MethodPost, path+"/forks", map[string]any{}, nil)
	fork := realgitea.Repo{Owner: stranger, Name: "widgets", URL: server.URL + "/" + stranger.Name + "/widgets.git"}
	fork.Push(c.dir, "HEAD:refs/heads/lapwing/one")
	stranger.API(http.MethodPost, path+"/pulls", map[string]any{"title": "Theirs", "head": stranger.Name + ":lapwing/one", "base": "release/1.0"}, nil)

	open := OpenArgs{Branch: push.Branch, Title: strings.Repeat("t", 300), Body: hosted.Owner.Token + strings.Repeat("b", 100_000)}
	want := PullRequest{Number: 2, URL: strings.TrimSuffix(hosted.URL, ".git") + "/pulls/2", State: Open}
	for range 2 {
		equal(c, "pushed", call[Pushed](c.T, tools[ToolPush], push), Pushed{Tip: push.Commit})
		equal(c, "opened", call[PullRequest](c.T, tools[ToolOpen], open), want)
	}
	listed := hosted.PullRequests()[0]
	equal(c, "branches", listed.Head.SHA+listed.Base.Ref, push.Commit+"release/1.0")
	equal(c, "the token is struck out", strings.HasPrefix(listed.Body, "[secret GITEA_TOKEN]bbb"), true)
	_, err := c.issue("2")
	wantError(c, err, "is a pull request")

	equal(c, "updated", call[PullRequest](c.T, tools[ToolOpen], OpenArgs{Branch: push.Branch, Title: "New", Body: "Evidence"}), want)
	listed = hosted.PullRequests()[0]
	equal(c, "text", listed.Title[:3]+" "+listed.Body, "ttt Evidence")

	hosted.API(http.MethodPatch, "/pulls/2", map[string]any{"base": "main"}, nil)
	equal(c, "with another base", call[PullRequest](c.T, tools[ToolOpen], open), want)
	hosted.API(http.MethodPatch, "/pulls/2", map[string]any{"base": "release/1.0"}, nil)
	hosted.API(http.MethodPatch, "/pulls/2", map[string]any{"state": "closed"}, nil)
	want.State = Closed
	equal(c, "once closed", call[PullRequest](c.T, tools[ToolOpen], open), want)
	equal(c, "pull requests", len(hosted.PullRequests()), 2)

	hosted.API(http.MethodPost, "/branch_protections", map[string]any{"rule_name": "lapwing/*"}, nil)
	_, err = try[Pushed](c.T, tools[ToolPush], PushArgs{Commit: c.commit("third"), Branch: push.Branch})
	wantFailure(c, err, "")
	wantError(c, err, "protected branch")
}

func giteaChecks(c *checkout, _ *realgitea.Server, hosted *realgitea.Repo) {
	commit := c.git("rev-parse", "HEAD")
	tool := c.tools()[ToolChecks]
	read := func() Checks { return call[Checks](c.T, tool, ChecksArgs{Commit: commit}) }
	equal(c, "at first", read(), Checks{State: None})
	unchecked := ChecksArgs{Commit: c.commit("unchecked"), FindPrecedent: true}
	call[Pushed](c.T, c.tools()[ToolPush], PushArgs{Commit: unchecked.Commit, Branch: "lapwing/unchecked"})
	equal(c, "with no checks at all", call[Checks](c.T, tool, unchecked).Precedent, Nowhere)
	hosted.SetStatus(commit, "test", "pending", "")
	equal(c, "with some on main", call[Checks](c.T, tool, unchecked).Precedent, OnBase)
	equal(c, "under way", read(), Checks{State: Pending, Pending: []string{"test"}})
	hosted.SetStatus(commit, "test", "failure", "2 failed with "+hosted.Owner.Token)
	for i := range perPage { // which leave the red one on the second page
		hosted.SetStatus(commit, fmt.Sprint("lint", i), "success", "")
	}
	equal(c, "failed", read(), Checks{State: Red, Passed: perPage, Failed: []FailedCheck{{Name: "test", Summary: "2 failed with [secret GITEA_TOKEN]"}}})
	hosted.SetStatus(commit, "test", "success", "")
	equal(c, "run again", read(), Checks{State: Green, Passed: perPage + 1})
}
