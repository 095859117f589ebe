package protect

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

var (
	gitSection = lazy.Regexp(`^\[[^\]]*\]$`)
	// gitHarmless matches the settings that committing and branching write.
	gitHarmless = lazy.Regexp(`^(\[user\] (name|email)|\[branch "[^"]*"\] (remote|merge|rebase|vscode-merge-base)) ?=([^\\:]*)$`)
)

// gitControls returns the paths that decide what git executes, by the folder
// that they are given from. Some may not exist.
func gitControls(top string) map[string][]string {
	repo := gitdir.Find(top)
	if repo == nil {
		return nil
	}
	controls := map[string][]string{}
	private, common := repo.Dirs()
	for _, folder := range []string{private, common} {
		if real, err := filepath.EvalSymlinks(folder); err == nil {
			for _, folder := range gitdir.WithSubmodules(real) {
				controls[folder] = gitdir.ControlNames
			}
		}
	}
	if own, err := filepath.EvalSymlinks(filepath.Join(private, gitdir.OwnRefs)); err == nil {
		controls[own] = []string{"config"} // its hooks are the repository's
	}
	if list(repo.Top+"/.git") == nil { // a file that says where the repository is
		controls[repo.Top] = []string{".git"}
	}
	return controls
}

// WatchGit returns a function that reports whether git has since moved HEAD or the stash in the
// repository around top, as a checkout, pull, reset or commit does. It costs a few stats.
func WatchGit(top string) (moved func() bool) {
	repo := gitdir.Find(top)
	if repo == nil {
		return func() bool { return false }
	}
	private, common := repo.Dirs()
	stamps := func() (all []files.Stamp) {
		for _, name := range []string{"HEAD", "ORIG_HEAD", "logs/HEAD", "reftable/tables.list"} {
			all = append(all, stampOf(filepath.Join(private, name)))
		}
		return append(all, stampOf(filepath.Join(common, "logs/refs/stash")))
	}
	before := stamps()
	return func() bool { return !slices.Equal(before, stamps()) }
}

// gitSettings lists the lines of git's config that matter, each after its
// section. A line that it does not understand matters.
func gitSettings(config string) (lines []string) {
	section := ""
	for _, line := range significant(config) {
		if gitSection().MatchString(line) {
			section = line
		} else if !gitHarmless().MatchString(section + " " + line) {
			lines = append(lines, section+" "+line)
			if strings.HasPrefix(line, "[") { // a section and a setting on one line
				section = line
			}
		}
	}
	return lines
}

// gitIncludes returns the hooks and the config that git is told to read from the workspace.
func gitIncludes(top string) (paths []string) {
	repo := gitdir.Find(top)
	if repo == nil {
		return nil
	}
	for _, control := range repo.ConfiguredControls() {
		// Husky's hooks are in the folder above the one that it gives git.
		if file := relative(top, strings.TrimSuffix(control, "/_")); !path.IsAbs(file) && !within(".git", file) {
			paths = append(paths, file)
		}
	}
	return paths
}
