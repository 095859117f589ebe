package machine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text"
)

// PrepareWorktree makes a run's new worktree work as the checkout that holds dir does: it
// gets the checkout's submodules, and copies of its dependencies and other ignored files.
// It uses no network. The warnings are sentences on what the worktree has to do without.
func (h *Host) PrepareWorktree(ctx context.Context, run, dir string) (warnings []string, err error) {
	return preparer{h, h.userGit}.prepare(ctx, run, dir)
}

// A preparer has a way to run git in a folder, which depends on whether agents are at work already.
type preparer struct {
	*Host
	git func(ctx context.Context, dir string, args ...string) (string, error)
}

func (h preparer) prepare(ctx context.Context, run, dir string) (warnings []string, err error) {
	top, err := h.git(ctx, dir, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, err
	}
	tree := files.Real(h.Worktree(run))
	trees, warnings := h.addSubmodules(ctx, top, tree)

	copied, linked, err := h.copyIgnored(ctx, top, trees)
	if errors.Is(err, workspace.ErrTooLarge) {
		warnings = append(warnings, "The repository is too large to search for dependencies; install them in the worktree with `setup`.")
	} else if err != nil {
		return nil, err
	}
	removed := slices.DeleteFunc(slices.Clone(copied), func(path string) bool { return exists(filepath.Join(tree, path)) })
	if len(removed) > 0 {
		warnings = append(warnings, fmt.Sprintf("The worktree lacks %s, which git would not ignore there; commit an ignore rule with no slash at its end, or bring it with `setup`.",
			text.OneLine(text.Some(removed, len(removed), 5), 400)))
	}

	others, err := h.git(ctx, top, "ls-files", "--others", "--exclude-standard", "--directory", "-z")
	if err != nil {
		return nil, err
	}
	untracked := removed
	for _, name := range strings.FieldsFunc(others, func(r rune) bool { return r == 0 }) {
		if name = filepath.Clean(name); !slices.Contains(copied, name) {
			untracked = append(untracked, name)
		}
	}

	// The user may know the checkout by a path with links in it. The file is written last,
	// so that its time tells what was brought from what was made afterwards.
	names := []string{top}
	below := strings.TrimPrefix(files.Real(dir), top)
	if named := strings.TrimSuffix(dir, below); named != top && files.Real(named) == top {
		names = append(names, named)
	}
	record, err := json.Marshal(checkout{Names: names, Copied: copied, Linked: linked, Untracked: untracked})
	if err != nil {
		return nil, err
	}
	return warnings, files.Write(h.CheckoutFile(run), record, 0o600)
}

// addSubmodules fills, at any depth, those submodules of tree that the checkout has filled.
// It returns tree and their folders.
func (h preparer) addSubmodules(ctx context.Context, checkout, tree string) (trees, warnings []string) {
	trees = []string{tree}
	index, err := h.git(ctx, tree, "ls-files", "--stage", "-z")
	if err != nil {
		return trees, []string{fmt.Sprintf("The worktree's submodules cannot be listed: %v", err)}
	}
	for entry := range strings.SplitSeq(index, "\x00") {
		rest, isSubmodule := strings.CutPrefix(entry, "160000 ")
		commit, _, _ := strings.Cut(rest, " ")
		_, path, _ := strings.Cut(rest, "\t")
		source := filepath.Join(checkout, path)
		if !isSubmodule || !exists(filepath.Join(source, ".git")) {
			continue
		}
		if err := h.addSubmodule(ctx, source, tree, path, commit); err != nil {
			warnings = append(warnings, fmt.Sprintf("The worktree lacks the submodule %s (%v); run `git submodule update --recursive` in your checkout.", path, err))
			continue
		}
		innerTrees, innerWarnings := h.addSubmodules(ctx, source, filepath.Join(tree, path))
		trees, warnings = append(trees, innerTrees...), append(warnings, innerWarnings...)
	}
	return trees, warnings
}

// addSubmodule clones the checkout's submodule at source to path in tree.
func (h preparer) addSubmodule(ctx context.Context, source, tree, path, commit string) error {
	dir := filepath.Join(tree, path)
	if exists(filepath.Join(dir, ".git")) { // a hook has seen to it
		return nil
	}
	if _, err := h.git(ctx, tree, "clone", "--quiet", "--no-checkout", "--origin=origin", "--", source, dir); err != nil {
		return err
	}
	if _, err := h.git(ctx, dir, "checkout", "--quiet", "--detach", commit); err != nil {
		return errors.Join(err, os.RemoveAll(dir), os.Mkdir(dir, 0o755))
	}
	// A push from the worktree must not land in the checkout.
	origin := []string{"remote", "remove", "origin"}
	if url, err := h.git(ctx, source, "config", "remote.origin.url"); err == nil {
		origin = []string{"config", "remote.origin.url", url}
	}
	if _, err := h.git(ctx, dir, origin...); err != nil {
		return err
	}
	// This puts its hooks and config where the sandbox guards them. It fails for one that
	// .gitmodules does not name, which has its git folder inside it in the checkout too.
	_, _ = h.git(ctx, tree, "submodule", "--quiet", "absorbgitdirs", "--", path)
	return nil
}

// copyIgnored copies the checkout's ignored files to a worktree, which is the first of
// trees. The others are its submodules.
func (h preparer) copyIgnored(ctx context.Context, checkout string, trees []string) (copied, linked []string, err error) {
	ws, err := workspace.Open(h.Home, checkout)
	if err != nil {
		return nil, nil, err
	}
	copied, linked, err = ws.CopyIgnored(ctx, trees[0])
	if err != nil {
		return nil, nil, err
	}
	isMade := map[string]bool{}
	for _, path := range copied {
		isMade[filepath.Join(trees[0], path)] = true
	}
	for _, tree := range trees {
		if err := h.hideFromGit(ctx, tree, isMade); err != nil {
			return nil, nil, err
		}
	}
	return copied, linked, nil
}

// hideFromGit sees that nothing which was copied to a tree looks like work there. The rule that
// ignores it may not be committed, and a node_modules is copied even if there is no rule.
func (h preparer) hideFromGit(ctx context.Context, tree string, isMade map[string]bool) error {
	untracked, err := h.git(ctx, tree, "ls-files", "--others", "--exclude-standard", "-z")
	if err != nil {
		return err
	}
	for name := range strings.SplitSeq(untracked, "\x00") {
		path := filepath.Join(tree, name)
		for path != tree && !isMade[path] {
			path = filepath.Dir(path)
		}
		if path == tree {
			continue
		}
		delete(isMade, path)
		if err := hide(path); err != nil {
			return err
		}
	}
	return nil
}

// hide has a folder ignore itself. A file cannot, so it is removed.
func hide(path string) error {
	if info, err := os.Lstat(path); err != nil || !info.IsDir() {
		return os.RemoveAll(path)
	}
	rules := filepath.Join(path, ".gitignore")
	if err := os.RemoveAll(rules); err != nil { // it may be a link to the checkout's
		return err
	}
	return os.WriteFile(rules, []byte("*\n"), 0o644)
}

// userGit runs git as the user would, before any agent has been at work, but offline.
func (h *Host) userGit(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := UserGit(dir, h.Env)(ctx, []string{"GIT_ALLOW_PROTOCOL=file"}, nil, args...)
	return strings.TrimSuffix(out, "\n"), err
}
