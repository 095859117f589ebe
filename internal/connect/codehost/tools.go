package codehost

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
)

// The names of the tools.
const (
	ToolPush   = "codehost.push"   // PushArgs, and Pushed
	ToolOpen   = "codehost.open"   // OpenArgs, and PullRequest
	ToolChecks = "codehost.checks" // ChecksArgs, and Checks
)

// BranchPrefix begins the name of every branch that the tools will touch.
const BranchPrefix = "lapwing/"

// CodeDiverged is the code of a push that fails because the branch has commits that it would remove.
const CodeDiverged = "diverged"

const (
	// After quickAttempts an outage is taken to be long, and the run parks for longWait between attempts.
	quickAttempts = 4
	longWait      = time.Minute
)

// A Checkout has the commits to push.
type Checkout struct {
	Dir string
	// AgentMayWrite tells which programs cannot be trusted. The git that pushes runs outside the sandbox, with the token.
	AgentMayWrite func(path string) bool
}

// Tools returns the tools that act on a repository. env is the user's environment, with the token.
//
// The two effects are Keyed, and the branch is the key: each looks at the host first, and does only
// what is still to do. As Lookup they would ask a person if a worker fell silent or the host was down.
func Tools(r Repo, from Checkout, env []string) map[string]engine.Tool {
	return map[string]engine.Tool{
		ToolPush: tool(engine.Keyed, r, env, func(ctx context.Context, c *client, _ int, args PushArgs) (Pushed, error) {
			return c.push(ctx, args, from, env)
		}),
		ToolOpen: tool(engine.Keyed, r, env, func(ctx context.Context, c *client, attempt int, args OpenArgs) (PullRequest, error) {
			return c.openPull(ctx, args, attempt > 1)
		}),
		ToolChecks: tool(engine.Read, r, env, func(ctx context.Context, c *client, _ int, args ChecksArgs) (Checks, error) {
			return c.readChecks(ctx, args)
		}),
	}
}

func tool[A, R any](class engine.Class, r Repo, env []string, f func(ctx context.Context, c *client, attempt int, args A) (R, error)) engine.Tool {
	execute := func(ctx context.Context, a engine.Attempt, args A) (engine.Reply, error) {
		c, err := newClient(r, env)
		if err != nil {
			return engine.Reply{}, &engine.Failure{Message: err.Error()}
		}
		result, err := f(ctx, c, a.Number, args)
		if err != nil {
			return engine.Reply{}, classify(ctx, err, a.Number)
		}
		return engine.Reply{Value: result}, nil
	}
	return engine.Tool{Class: class, Execute: engine.Func(execute)}
}

// A doubtError is the failure of a write that the host may have carried out all the same.
type doubtError struct{ error }

// doubtIfLost marks the error of a write, unless the host refused it.
func doubtIfLost(err error) error {
	if e, ok := errors.AsType[*hostError](err); ok && e.outage() {
		return doubtError{err}
	}
	return err
}

// classify tells the engine whether a call is over, may be tried again, or is in doubt.
func classify(ctx context.Context, err error, attempt int) error {
	if _, inDoubt := errors.AsType[doubtError](err); inDoubt || ctx.Err() != nil {
		return errors.New(err.Error())
	}
	e, fromHost := errors.AsType[*hostError](err)
	switch {
	case fromHost && e.wait > 0:
		return &engine.Retry{Message: err.Error(), After: e.wait, Park: e.wait >= longWait}
	case fromHost && e.outage() && attempt >= quickAttempts:
		return &engine.Retry{Message: err.Error(), After: longWait, Park: true}
	case fromHost && e.outage():
		return &engine.Retry{Message: err.Error()}
	}
	return &engine.Failure{Code: engine.FailureCode(err), Message: err.Error()}
}

var (
	// ownBranch allows nothing that has a meaning in a refspec or a URL.
	ownBranch  = regexp.MustCompile(`^` + BranchPrefix + `[\w-]+([./][\w-]+)*$`)
	commitHash = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// mayWrite returns an error unless the branch is Lapwing's own, and there is a token.
func (c *client) mayWrite(branch string) error {
	if !ownBranch.MatchString(branch) || strings.Contains(branch+"/", ".lock/") {
		return &engine.Failure{Code: engine.CodeDenied, Message: fmt.Sprintf("Lapwing writes only to branches named %sNAME, and not to %q", BranchPrefix, branch)}
	}
	if branch == c.repo.Base {
		return &engine.Failure{Code: engine.CodeDenied, Message: branch + " is the branch that the pull request goes into, so Lapwing does not write to it"}
	}
	return c.needToken()
}

func checkHash(commit string) error {
	if !commitHash.MatchString(commit) {
		return fmt.Errorf("%q is not a commit's full hash", commit)
	}
	return nil
}
