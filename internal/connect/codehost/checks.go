package codehost

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

// The bounds of a Checks. Sizes are in bytes.
const (
	maxNamed    = 50 // checks in each list
	maxDetailed = 5  // red checks with a summary and a log
	maxSummary  = 2 << 10
	maxLog      = 8 << 10
)

// A State is how one check stands, or all those of a commit.
type State string

// The states, of which the first that applies is a commit's.
const (
	Red     State = "red"     // a check failed, though others may be pending
	Pending State = "pending" // a check is not over
	Green   State = "green"
	None    State = "none" // there are no checks, as is also so just after a push
)

// ChecksArgs asks for the checks of a commit, by its full hash.
type ChecksArgs struct {
	Commit string `json:"commit"`
	// FindPrecedent asks for one, if the commit has no checks. Earlier is a commit that its pull request has had before.
	FindPrecedent bool   `json:"find_precedent,omitempty"`
	Earlier       string `json:"earlier,omitempty"`
	// FindAwaited asks which checks are still to come, if the commit's are green. Awaited is an earlier answer, to bring up to date.
	FindAwaited bool    `json:"find_awaited,omitempty"`
	Awaited     Awaited `json:"awaited,omitzero"`
}

// Checks is how a commit's statuses and check runs stand. Its text comes from the
// code under test and from the host: it is bounded and has no known secret, but is only data.
type Checks struct {
	State   State         `json:"state"`
	Passed  int           `json:"passed,omitempty"`
	Pending []string      `json:"pending,omitempty"` // names
	Failed  []FailedCheck `json:"failed,omitempty"`

	Precedent Precedent `json:"precedent,omitempty"`
	Awaited   Awaited   `json:"awaited,omitzero"`
}

// A FailedCheck is a red one. Only the first few of a commit have a summary and a log.
type FailedCheck struct {
	Name    string `json:"name"`
	URL     string `json:"url,omitempty"`
	Summary string `json:"summary,omitempty"`
	Log     string `json:"log,omitempty"` // its end, where the host has one to give
}

// check is a status, a check run or a workflow, in the host's own words.
type check struct {
	name      string
	state     State
	cancelled bool
	url       string
	summary   string
	log       func() (string, error) // nil if there is none
}

func (c *client) readChecks(ctx context.Context, args ChecksArgs) (Checks, error) {
	if err := checkHash(args.Commit); err != nil {
		return Checks{}, err
	}
	all, err := c.kind.checks(ctx, c, args.Commit)
	if err != nil {
		return Checks{}, fmt.Errorf("reading the checks: %w", err)
	}
	// One failure often cancels the rest of a matrix, whose logs say nothing, so those come last.
	var finished, cancelled []check
	for _, one := range all {
		if one.cancelled {
			cancelled = append(cancelled, one)
		} else {
			finished = append(finished, one)
		}
	}
	result := Checks{State: None}
	for _, one := range slices.Concat(finished, cancelled) {
		switch {
		case one.state == Green:
			result.Passed++
		case one.state == Pending && len(result.Pending) < maxNamed:
			result.Pending = append(result.Pending, c.title(one.name))
		case one.state == Red && len(result.Failed) < maxNamed:
			result.Failed = append(result.Failed, c.failedCheck(one, len(result.Failed) < maxDetailed))
		}
	}
	switch {
	case len(result.Failed) > 0:
		result.State = Red
	case len(result.Pending) > 0:
		result.State = Pending
	case result.Passed > 0:
		result.State = Green
		result.Awaited, err = c.awaited(ctx, args, all)
	case args.FindPrecedent:
		result.Precedent, err = c.findPrecedent(ctx, args)
	}
	return result, cmp.Or(err, ctx.Err())
}

func (c *client) failedCheck(one check, detailed bool) FailedCheck {
	failed := FailedCheck{Name: c.title(one.name), URL: c.brief(one.url)}
	if strings.HasPrefix(failed.URL, "/") { // as Gitea Actions gives it
		failed.URL = origin(c.repo.Server) + failed.URL
	}
	if !detailed {
		return failed
	}
	failed.Summary = text.Head(strings.TrimSpace(c.secrets.Clean(one.summary)), maxSummary)
	if one.log == nil {
		return failed
	}
	log, err := one.log()
	if err != nil { // logs expire, and need a permission of their own; the check is red all the same
		failed.Summary = strings.TrimSpace(text.Sections(failed.Summary, "Its log could not be read: "+err.Error()))
	}
	failed.Log = log
	return failed
}

// origin returns a server's address without its path.
func origin(server string) string {
	scheme, rest, _ := strings.Cut(server, "://")
	host, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + host
}

// commitStatuses lists the latest status of each context.
func commitStatuses(ctx context.Context, c *client, commit string) ([]check, error) {
	type status struct {
		Context     string `json:"context"`
		State       string `json:"state"`  // on GitHub
		Status      string `json:"status"` // on Gitea
		Description string `json:"description"`
		URL         string `json:"target_url"`
	}
	statuses, err := list[status](ctx, c, "/commits/"+commit+"/status", "statuses")
	var checks []check
	for _, s := range statuses {
		found := check{name: s.Context, state: Red, url: s.URL, summary: s.Description}
		switch cmp.Or(s.State, s.Status) {
		case "pending":
			found.state = Pending
		case "success", "skipped", "warning":
			found.state = Green
		}
		checks = append(checks, found)
	}
	return checks, err
}
