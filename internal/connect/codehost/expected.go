package codehost

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// A Precedent says where a repository has checks, for a commit that has none yet.
type Precedent string

// The precedents, of which the first that applies is a commit's.
const (
	OnPullRequests Precedent = "pull_requests" // an earlier commit of its own has some, or a recent other one does
	OnBase         Precedent = "base"          // the branch that it goes into has some, which may run only there
	Nowhere        Precedent = "nowhere"
)

// recentPulls is how many pull requests are looked at.
const recentPulls = 5

func (c *client) findPrecedent(ctx context.Context, args ChecksArgs) (Precedent, error) {
	var pulls []struct{ Head commitRef }
	if err := c.get(ctx, fmt.Sprintf("/pulls?state=all&%s=%d", c.kind.pageSize, recentPulls), &pulls); err != nil {
		return "", err
	}
	heads := []commitRef{{args.Earlier}}
	for _, p := range pulls {
		heads = append(heads, p.Head)
	}
	if found, err := c.anyHasChecks(ctx, heads); err != nil || found {
		return OnPullRequests, err
	}
	var tip []commitRef
	if err := c.get(ctx, fmt.Sprintf("/commits?sha=%s&%s=1%s", url.QueryEscape(c.repo.Base), c.kind.pageSize, c.kind.briefCommits), &tip); err != nil {
		return "", err
	}
	if found, err := c.anyHasChecks(ctx, tip); err != nil || found {
		return OnBase, err
	}
	return Nowhere, nil
}

func (c *client) anyHasChecks(ctx context.Context, commits []commitRef) (bool, error) {
	for _, commit := range commits {
		if checkHash(commit.Hash) != nil {
			continue
		}
		checks, err := c.kind.checks(ctx, c, commit.Hash)
		if refusedWith(err, http.StatusNotFound, http.StatusUnprocessableEntity) { // it has gone with its fork
			continue
		}
		if err != nil || len(checks) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}
