package machine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
	"github.com/lapwing/lapwing/internal/text"
)

// TaskTree names the worktree of one of a run's tasks, for [Host.Worktree]. No run's id has a plus in it.
func TaskTree(run, task string) string { return run + "+" + task }

// TaskTrees lists the names of the worktrees that a run's tasks have now.
func (h *Host) TaskTrees(run string) (names []string) {
	entries, _ := os.ReadDir(h.Worktree("")) // there is none before the first
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), run+"+") {
			names = append(names, entry.Name())
		}
	}
	return names
}

// listingWorktrees is held while git's list of worktrees changes. Two of its commands that do so at once can fail.
var listingWorktrees sync.Mutex

// AddTaskTree adds an empty worktree, at a commit and on no branch, to the repository that holds the user's
// folder project. It shares no stash, branch or tag with another. What a crash has left under that name goes first.
// The caller checks the files out in a sandbox, since that runs the filters in git's config, and then calls PrepareTaskTree.
func (h *Environment) AddTaskTree(ctx context.Context, name, project, commit string) error {
	if err := h.RemoveTaskTree(ctx, name, project); err != nil {
		return err
	}
	listingWorktrees.Lock()
	defer listingWorktrees.Unlock()
	if _, err := h.supervisedGit(ctx, project, "worktree", "add", "--quiet", "--no-checkout", "--detach", h.Worktree(name), commit); err != nil {
		return err
	}
	repo := gitdir.At(files.Real(h.Worktree(name)))
	if repo == nil {
		return fmt.Errorf("git made no worktree at %s", h.Worktree(name))
	}
	return repo.SeparateRefs()
}

// PrepareTaskTree is PrepareWorktree for a task. The run's own worktree has given the warnings.
func (h *Environment) PrepareTaskTree(ctx context.Context, name, project string) error {
	_, err := preparer{h.Host, h.supervisedGit}.prepare(ctx, name, project)
	return err
}

// amongTaskTrees reports whether the workspace is in a worktree of a run whose tasks have them.
func (h *Environment) amongTaskTrees() bool {
	tree, ok := h.worktreeOwner()
	run, _, _ := strings.Cut(tree, "+")
	return ok && len(h.TaskTrees(run)) > 0
}

// RemoveTaskTree removes a task's worktree and git's record of it, however much of either there is.
func (h *Environment) RemoveTaskTree(ctx context.Context, name, project string) error {
	common, err := h.supervisedGit(ctx, project, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return err
	}
	tree := files.Real(h.Worktree(name))
	listingWorktrees.Lock()
	records, _ := os.ReadDir(filepath.Join(common, "worktrees"))
	var errs []error
	for _, record := range records {
		dir := filepath.Join(common, "worktrees", record.Name())
		link, _ := os.ReadFile(filepath.Join(dir, "gitdir"))
		halfMade := len(link) == 0 && record.Name() == name
		if halfMade || filepath.Dir(files.From(dir, strings.TrimSpace(string(link)))) == tree {
			errs = append(errs, os.RemoveAll(dir))
		}
	}
	listingWorktrees.Unlock()
	return errors.Join(append(errs, sandbox.Discard(tree), os.RemoveAll(h.CheckoutFile(name)))...)
}

// supervisedGit runs git as the user, so that it ends with the run. Agents have been at
// work by now, so it runs no hook, and none of their programs is taken for git.
func (h *Environment) supervisedGit(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := h.supervisedGitWith(ctx, dir, nil, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// supervisedGitWith is supervisedGit with an input, and with the output as it is.
func (h *Environment) supervisedGitWith(ctx context.Context, dir string, stdin []byte, args ...string) (string, error) {
	git, err := h.TrustedProgram("git")
	if err != nil {
		return "", err
	}
	var out, complaint strings.Builder
	exit, err := sandbox.Run(ctx, sandbox.Command{
		Args: slices.Concat([]string{git, "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false"}, args),
		Dir:  dir, Env: append(WithoutStore(h.Env), "GIT_ALLOW_PROTOCOL=file"), Mark: h.Mark(), Stdin: stdin, Stdout: &out, Stderr: &complaint,
	})
	if err != nil {
		return "", err
	}
	if exit.Code != 0 || exit.Stopped {
		return "", fmt.Errorf("git %s exited %d: %s", args[0], exit.Code, text.OneLine(complaint.String(), 400))
	}
	return out.String(), nil
}
