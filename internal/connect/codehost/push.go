package codehost

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/text"
)

// PushArgs asks for a branch on the host to be created at a commit, or fast-forwarded to it.
type PushArgs struct {
	Commit string `json:"commit"` // its full hash
	Branch string `json:"branch"` // begins with BranchPrefix
}

// Pushed says that the branch has the commit.
type Pushed struct {
	// Tip is the branch's newest commit. It is another if someone has built on this one.
	Tip string `json:"tip"`
}

// A commitRef is how the API names a commit.
type commitRef struct {
	Hash string `json:"sha"`
}

// findPush looks for the commit among the branch's newest.
func (c *client) findPush(ctx context.Context, args PushArgs) (result Pushed, found bool, err error) {
	var commits []commitRef
	err = c.get(ctx, fmt.Sprintf("/commits?sha=%s&%s=%d%s", url.QueryEscape(args.Branch), c.kind.pageSize, perPage, c.kind.briefCommits), &commits)
	if refusedWith(err, http.StatusNotFound) {
		return Pushed{}, false, nil
	}
	if err != nil || !slices.Contains(commits, commitRef{args.Commit}) {
		return Pushed{}, false, err
	}
	return Pushed{Tip: c.brief(commits[0].Hash)}, true, nil
}

func (c *client) push(ctx context.Context, args PushArgs, from Checkout, env []string) (Pushed, error) {
	if err := c.mayWrite(args.Branch); err != nil {
		return Pushed{}, err
	}
	if err := checkHash(args.Commit); err != nil {
		return Pushed{}, err
	}
	result, found, err := c.findPush(ctx, args)
	if err != nil || found {
		return result, err
	}
	git, err := newCleanGit(ctx, from, env)
	if err != nil {
		return Pushed{}, fmt.Errorf("cannot push from %s: %s", from.Dir, c.brief(err.Error()))
	}
	defer git.remove()
	if objectType, _ := git.run(ctx, nil, "cat-file", "-t", args.Commit); strings.TrimSpace(objectType) != "commit" {
		return Pushed{}, fmt.Errorf("%s has no commit %s", from.Dir, args.Commit)
	}
	login := []setting{{"http.extraHeader", "Authorization: Basic " + c.gitLogin()}}
	remote := c.repo.URL() + ".git"
	// With no "+" before the refspec, git sends only a fast-forward, and the host takes it only if the branch has not moved meanwhile.
	refspec := args.Commit + ":refs/heads/" + args.Branch
	large, err := git.newLFSFiles(ctx, login, remote, args.Commit)
	if err != nil {
		return Pushed{}, fmt.Errorf("cannot read the commits in %s: %s", from.Dir, c.brief(err.Error()))
	}
	if len(large) > 0 {
		return Pushed{}, fmt.Errorf("it has files in Git LFS (%s), which Lapwing cannot upload. Push it with `git -C %s push %s %s`, and a repair will go on from there",
			c.title(text.Some(large, len(large), 3)), text.ShellWord(from.Dir), text.ShellWord(remote), refspec)
	}
	output, err := git.run(ctx, login, "push", "--porcelain", "--no-verify", "--", remote, refspec)
	if err == nil {
		return Pushed{Tip: args.Commit}, nil
	}
	// The git of a process that was killed may have got there first.
	if result, found, _ := c.findPush(ctx, args); found {
		return result, nil
	}
	return Pushed{}, c.pushError(args.Branch, output+err.Error())
}

// pushRefused matches git's words for a request that the host will go on refusing.
var pushRefused = regexp.MustCompile(`\[remote rejected\]|could not read Username|Authentication failed|repository '.*' not found|(returned error:|HTTP) (30\d|40[0-7]|41\d)|does not support`)

// pushError reads the output of a push that failed.
func (c *client) pushError(branch, output string) error {
	message := fmt.Sprintf("pushing %s with %s: %s", branch, c.variable, c.brief(output))
	switch {
	case strings.Contains(output, "[rejected]"):
		return &engine.Failure{Code: CodeDiverged, Message: fmt.Sprintf("%s on %s has commits that this push would remove, so it was left as it is", branch, c.repo.URL())}
	case strings.Contains(output, "returned error: 429"):
		return &hostError{status: http.StatusTooManyRequests, message: message, wait: time.Minute}
	case pushRefused.MatchString(output):
		return &engine.Failure{Message: message}
	}
	return doubtError{&hostError{message: message}}
}
