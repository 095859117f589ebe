package workspace

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
	"github.com/lapwing/lapwing/internal/machine/workspace/ignore"
)

// locationSettings match the settings that describe the real git folder and not the copy's.
var locationSettings = regexp.MustCompile(`(?im)^\s*(worktree|bare|refstorage|fsmonitor)\s*=.*$`)

// git plans the .git of a folder that has one: a repository of the copy's own, with the
// real one's refs, index and settings, which borrows its objects. So git answers as it
// does in the checkout, and a gate that stages, stashes or commits changes nothing there.
//
// If dir lies above the workspace, below is the workspace.
func (p *planner) git(dir, below string) item {
	dotGit := dir + "/.git"
	if !exists(dotGit) || files.Real(dir) != dir {
		return item{}
	}
	repo := gitdir.At(dir)
	if repo == nil {
		return item{}
	}
	private, common := repo.Dirs()
	private, common = files.Real(private), files.Real(common)
	if !p.mayRead(private) || !p.mayRead(common) {
		return p.fileItem(dotGit, stampOf(dotGit)) // the sandbox decides what it leads to
	}

	objects := filepath.Join(common, "objects")
	borrowed := linkItem("borrowed", files.Real(objects)) // commands reach only what they could before
	if stampOf(objects).Is(unix.S_IFDIR) {
		borrowed = p.passThrough(dotGit+"/borrowed", objects, false)
	}
	children := []item{
		borrowed,
		folderItem("objects", unwatched, folderItem("info", unwatched, textItem("alternates", "../borrowed\n"))),
		textItem("config", p.gitSettings(common, "config")),
		textItem("config.worktree", p.gitSettings(private, "config.worktree")),
		p.gitInfo(dir, below, private, common),
	}
	// The submodules beside the workspace lead into the git folder that this one is mounted over.
	if modules := dotGit + "/modules"; below != "" && p.options.Mounted && common == dotGit && stampOf(modules).Is(unix.S_IFDIR) {
		children = append(children, p.passThrough(modules, modules, false))
	}
	hooks, _ := p.scan(filepath.Join(common, "hooks"), scanOptions{syncMode: unwatched, copyQuota: &p.copyQuota})
	children = append(children, folderItem("hooks", unwatched, hooks...))
	children = append(children, p.filesIn(common, "shallow")...)
	children = append(children, p.filesIn(private, "index", "sharedindex.*")...)
	children = append(children, refItems(repo)...)
	return folderItem(".git", unwatched, children...)
}

func (p *planner) mayRead(gitDir string) bool {
	inWorkspace := files.Within(p.dir, gitDir) && (!files.Within(p.dir, p.home) || !files.Within(p.home, gitDir))
	return inWorkspace || p.options.GitDir != "" && files.Within(p.options.GitDir, gitDir)
}

func (p *planner) gitSettings(dir, name string) string {
	config := locationSettings.ReplaceAllString(readSmall(filepath.Join(dir, name)), "")
	if p.options.Redact == nil {
		return config
	}
	return p.options.Redact(config)
}

// gitInfo plans .git/info. It has git ignore the links that stand for the workspace's neighbours.
func (p *planner) gitInfo(top, below, private, common string) item {
	info := filepath.Join(common, "info")
	if files.Real(info) != info {
		return folderItem("info", unwatched)
	}
	var exclude strings.Builder
	exclude.WriteString(readSmall(filepath.Join(info, "exclude")) + "\n")
	if below != "" && !p.options.Mounted {
		way := ""
		for _, name := range namesIn(strings.TrimPrefix(below, top)) {
			inner := way + "/" + ignore.Escape(name)
			fmt.Fprintf(&exclude, "%s/*\n!%s/\n", way, inner)
			way = inner
		}
	}
	children := slices.Concat(p.filesIn(info, "attributes", "grafts"), p.filesIn(filepath.Join(private, "info"), "sparse-checkout"))
	return folderItem("info", unwatched, append(children, textItem("exclude", exclude.String()))...)
}

// filesIn plans the files in a folder whose names match.
func (p *planner) filesIn(dir string, globs ...string) (items []item) {
	for _, name := range listNames(dir, maxLinks) {
		if !files.MatchesAny(globs, name) {
			continue
		}
		path := filepath.Join(dir, name)
		if it := p.fileItem(path, stampOf(path)); it.kind != absent {
			items = append(items, it)
		}
	}
	return items
}

// refItems plans HEAD and all other refs, packed.
func refItems(repo *gitdir.Repo) []item {
	refs, _ := repo.Refs() // git can work with those that could be read
	return []item{textItem("HEAD", refs["HEAD"]+"\n"), textItem("packed-refs", gitdir.Packed(refs)), folderItem("refs", unwatched)}
}
