package codehost

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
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
	if found, err := c.checksOfPulls(ctx, args); err != nil || len(found) > 0 {
		return OnPullRequests, err
	}
	if found, err := c.checksOfBase(ctx, args); err != nil || len(found) > 0 {
		return OnBase, err
	}
	return Nowhere, nil
}

// Awaited names the checks that other commits have had, and that one has yet to get.
type Awaited struct {
	Usual []string `json:"usual,omitempty"` // on every recent pull request that had any
	// Occasional are the rest, which may run only for some paths, or on the base branch.
	Occasional []string `json:"occasional,omitempty"`
}

// awaited returns the checks that are still to come, beside those that a commit has.
func (c *client) awaited(ctx context.Context, args ChecksArgs, has []check) (a Awaited, err error) {
	a = args.Awaited
	if args.FindAwaited {
		if a, err = c.findAwaited(ctx, args); err != nil {
			return a, err
		}
	}
	came := c.finishedNames(has)
	missing := func(names []string) []string {
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return came[name] })
		if len(names) == 0 {
			return nil
		}
		return names[:min(len(names), maxNamed)]
	}
	return Awaited{Usual: missing(a.Usual), Occasional: missing(a.Occasional)}, nil
}

func (c *client) findAwaited(ctx context.Context, args ChecksArgs) (a Awaited, err error) {
	commits, err := c.checksOfPulls(ctx, args)
	onPulls := len(commits) > 0
	if err == nil && !onPulls {
		commits, err = c.checksOfBase(ctx, args)
	}
	// A commit whose checks are still running does not show which it goes without.
	if settled := slices.DeleteFunc(slices.Clone(commits), hasPending); len(settled) > 0 {
		commits = settled
	}
	counts := map[string]int{}
	for _, checks := range commits {
		for name := range c.finishedNames(checks) {
			counts[name]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if onPulls && counts[name] == len(commits) {
			a.Usual = append(a.Usual, name)
		} else {
			a.Occasional = append(a.Occasional, name)
		}
	}
	return a, err
}

func hasPending(checks []check) bool {
	return slices.ContainsFunc(checks, func(one check) bool { return one.state == Pending })
}

// finishedNames leaves out pending checks, since a workflow is listed under its own name only until it ends.
func (c *client) finishedNames(checks []check) map[string]bool {
	names := map[string]bool{}
	for _, one := range checks {
		if one.state != Pending {
			names[c.title(one.name)] = true
		}
	}
	return names
}

func (c *client) checksOfPulls(ctx context.Context, args ChecksArgs) ([][]check, error) {
	var pulls []struct{ Head commitRef }
	if err := c.get(ctx, fmt.Sprintf("/pulls?state=all&%s=%d", c.kind.pageSize, recentPulls), &pulls); err != nil {
		return nil, err
	}
	heads := []commitRef{{args.Earlier}}
	for _, p := range pulls {
		heads = append(heads, p.Head)
	}
	return c.checksOfOthers(ctx, heads, args.Commit)
}

func (c *client) checksOfBase(ctx context.Context, args ChecksArgs) ([][]check, error) {
	var tip []commitRef
	if err := c.get(ctx, fmt.Sprintf("/commits?sha=%s&%s=1%s", url.QueryEscape(c.repo.Base), c.kind.pageSize, c.kind.briefCommits), &tip); err != nil {
		return nil, err
	}
	return c.checksOfOthers(ctx, tip, args.Commit)
}

// checksOfOthers returns the checks of each commit that has any, but for the commit own.
func (c *client) checksOfOthers(ctx context.Context, commits []commitRef, own string) (found [][]check, err error) {
	for _, commit := range commits {
		if commit.Hash == own || checkHash(commit.Hash) != nil {
			continue
		}
		checks, err := c.kind.checks(ctx, c, commit.Hash)
		if refusedWith(err, http.StatusNotFound, http.StatusUnprocessableEntity) { // it has gone with its fork
			continue
		}
		if err != nil {
			return nil, err
		}
		if len(checks) > 0 {
			found = append(found, checks)
		}
	}
	return found, nil
}
