package sandbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox/supervisor"
	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
)

// A repository is where git keeps the history of a workspace.
type repository struct {
	root   string // the top of the working tree, or empty if there is none
	gitDir string // this working tree's state
	common string // what all working trees share; gitDir, unless this one is linked
	// verified is set if the git folder is known to be this working tree's.
	verified bool
}

// findRepository looks for the repository as git does. A command can plant a
// .git file that points anywhere, so one earns write access only if the folder
// that it names points back.
func findRepository(workspace string) repository {
	root := files.Real(workspace)
	for !exists(filepath.Join(root, ".git")) {
		if root == filepath.Dir(root) {
			return repository{}
		}
		root = filepath.Dir(root)
	}
	dotGit := filepath.Join(root, ".git")
	r := repository{root: root, gitDir: files.Real(dotGit)}
	r.verified = r.gitDir == dotGit
	if named, ok := strings.CutPrefix(readText(dotGit), "gitdir:"); ok {
		r.gitDir = referredTo(root, named)
		r.verified = referredTo(r.gitDir, worktreeSetting(r.gitDir)) == root // a submodule
	}
	r.common = r.gitDir
	if parent := filepath.Dir(r.gitDir); filepath.Base(parent) == "worktrees" {
		r.common = filepath.Dir(parent)
		r.verified = referredTo(r.gitDir, readText(filepath.Join(r.gitDir, "gitdir"))) == dotGit
	}
	if !exists(filepath.Join(r.common, "HEAD")) {
		return repository{}
	}
	return r
}

// referredTo returns the real path named by a line of a file in dir.
func referredTo(dir, line string) string { return files.Real(files.From(dir, strings.TrimSpace(line))) }

func worktreeSetting(gitDir string) string {
	for line := range strings.Lines(readText(filepath.Join(gitDir, "config"))) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), "worktree ="); ok {
			return value
		}
	}
	return ""
}

// controls lists the paths that decide what git executes. Some may not exist.
func (r repository) controls() []string {
	var paths []string
	add := func(dir string, names ...string) {
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	gitDirs := gitdir.WithSubmodules(r.common)
	if r.gitDir != r.common { // a linked working tree has submodules of its own
		gitDirs = append(gitDirs, slices.DeleteFunc(gitdir.WithSubmodules(r.gitDir), func(dir string) bool { return dir == r.gitDir })...)
	}
	if own := filepath.Join(r.gitDir, gitdir.OwnRefs); exists(own) {
		gitDirs = append(gitDirs, own)
	}
	for _, dir := range gitDirs {
		add(dir, gitdir.ControlNames...)
	}
	if r.gitDir != filepath.Join(r.root, ".git") {
		add(r.root, ".git")
	}
	worktrees, _ := os.ReadDir(filepath.Join(r.common, "worktrees"))
	for _, e := range worktrees {
		if dir := filepath.Join(r.common, "worktrees", e.Name()); dir == r.gitDir {
			add(dir, "config.worktree", "commondir", "gitdir")
		} else {
			paths = append(paths, dir)
		}
	}
	return paths
}

// configuredControls asks git for its included files and core.hooksPath, which
// often lie in the working tree.
func (l *launch) configuredControls(r repository) []string {
	git, err := l.trustedProgram("git")
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, git, "config", "--null", "--show-origin", "--path", "--get-regexp", `^(core\.hookspath|include.*\.path)$`)
	cmd.Dir = r.root
	out, _ := cmd.Output() // git also fails when nothing matches

	var paths []string
	for pair := range slices.Chunk(strings.Split(string(out), "\x00"), 2) {
		key, value, ok := strings.Cut(pair[len(pair)-1], "\n")
		switch {
		case !ok || value == "":
		case key == "core.hookspath":
			paths = append(paths, files.From(r.root, value))
		default:
			origin := files.From(r.root, strings.TrimPrefix(pair[0], "file:"))
			paths = append(paths, files.From(filepath.Dir(origin), value))
		}
	}
	return paths
}

// guardGit makes git's hooks and configuration read-only: the user's next git
// command would run whatever was put there, outside any sandbox. A policy lifts
// the guard on a path by naming it as writable.
func (l *launch) guardGit() {
	r := findRepository(l.box.policy.Workspace)
	if r.root == "" || len(l.box.policy.Mounts) > 0 {
		return
	}
	if l.box.policy.WorktreesChange && r.gitDir != r.common && l.layout.at(r.gitDir) == writable {
		l.layout.set(filepath.Dir(r.gitDir), readOnly)
		l.layout.set(r.gitDir, writable)
	}
	configured := l.configuredControls(r)
	if l.box.policy.ChecksOut {
		configured = slices.DeleteFunc(configured, func(path string) bool { return files.Within(r.root, path) })
	}
	for _, path := range slices.Concat(r.controls(), configured) {
		real := files.Real(path)
		if _, named := l.layout[real]; !named && l.layout.at(real) == writable {
			l.layout.set(real, readOnly)
		}
		l.pin(path, maxLinkChain)
	}
	// The supervisor restores them first, unless it is killed.
	l.addCleanup(func() error { return supervisor.Restore(l.config.Pins) })
}

const maxLinkChain = 40 // that the kernel follows for one path

// pin holds what the layout cannot, since only what exists and is not a link can
// be made read-only: each link on the way to path, and its end if that is absent.
func (l *launch) pin(path string, links int) {
	for step := path; step != filepath.Dir(step) && links > 0; step = filepath.Dir(step) {
		folder := files.Real(filepath.Dir(step))
		p := supervisor.Pin{Path: filepath.Join(folder, filepath.Base(step))}
		p.Target, _ = os.Readlink(step)
		if slices.Contains(l.config.Pins, p) {
			continue
		}
		if (p.Target != "" || step == path && !exists(step)) && l.layout.at(folder) == writable {
			l.config.Pins = append(l.config.Pins, p)
		}
		if p.Target != "" && step == path {
			l.pin(files.From(folder, p.Target), links-1)
		}
	}
}
