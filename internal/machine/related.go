package machine

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// inheritedSettings are looked for in every folder above a project, by version managers and build tools.
var inheritedSettings = []string{
	".tool-versions", ".python-version", ".nvmrc", ".node-version", ".ruby-version", ".java-version", ".go-version", "rust-toolchain", "rust-toolchain.toml",
	".editorconfig", "go.work", "go.work.sum", "Cargo.toml", "package.json", "node_modules", "tsconfig.json", "pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini",
	"AGENTS.md", "CLAUDE.md", "GEMINI.md",
}

// needed lists what the run's commands must be able to read of the home folder, beyond toolchains.
func (h *Environment) needed() []string {
	paths := slices.Concat([]string{h.ProjectTop(files.Real(h.Dir))}, h.checkout().Names, h.survey().Related)
	for _, dir := range foldersAbove(h.userTop()) {
		for _, name := range inheritedSettings {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	for _, entry := range h.Reach.Env { // whoever passes a variable on means its path too
		variable, value, isSet := strings.Cut(entry, "=")
		if !isSet {
			value = h.Getenv(variable)
		}
		paths = append(paths, sandbox.PathsInValue(value)...)
	}
	return paths
}

// RelatedProjects returns the other work of the user's that the project builds on, and that commands can so read.
func (h *Environment) RelatedProjects() []string { return projectsAmong(h.survey().Related) }

func projectsAmong(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !isPackage(path) && !exists(filepath.Join(path, ".git")) })
}

// ProjectTop returns the top of the repository that holds dir, or dir if there is none. A
// home folder that is a repository, for the sake of its dotfiles, does not count.
func (h *Host) ProjectTop(dir string) string { return projectTop(dir, sandbox.Homes(h.Env)) }

func projectTop(dir string, homes []string) string {
	for top := dir; top != filepath.Dir(top) && !slices.Contains(homes, top); top = filepath.Dir(top) {
		if exists(filepath.Join(top, ".git")) {
			return top
		}
	}
	return dir
}

// userTop is the top of the user's own folder of the project, also if the run works in a worktree.
func (h *Environment) userTop() string { return h.checkout().original(h.ProjectTop(files.Real(h.Dir))) }

func foldersAbove(path string) (folders []string) {
	for path != filepath.Dir(path) {
		path = filepath.Dir(path)
		folders = append(folders, path)
	}
	return folders
}

var (
	// manifests mark a folder as a package.
	manifests = []string{"go.mod", "Cargo.toml", "package.json", "pyproject.toml", "setup.py", "pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "CMakeLists.txt", "pyvenv.cfg"}
	// dependencyLists may name packages by their paths.
	dependencyLists = append([]string{
		"go.work", "requirements*.txt", "pnpm-workspace.yaml", "settings.gradle*",
		"*/lib/python3*/site-packages/*.pth", "*/lib/python3*/site-packages/*/direct_url.json",
	}, manifests...)
	pathOutwards = lazy.Regexp(`(?m)(?:^|[\s"'=:>])((?:\.\./|/)[^\s"'<>\]),]+)`)
	pythonHome   = lazy.Regexp(`(?m)^home *= *(/.*/bin)$`)
	interpreters = []string{"sh", "bash", "zsh", "python*", "node", "tsx", "bun", "ruby", "perl"}
)

// maxRelated bounds the search through packages that name further packages.
const maxRelated = 200

// related returns what a project in the real folder dir and the user's commands need of the home folder:
// the programs and scripts that the commands start, git's files, and the packages that it names by their paths.
func (h *Host) related(dir string, commands []string) []string {
	homes := sandbox.Homes(h.Env)
	top := projectTop(dir, homes)
	paths := slices.Concat(gitFiles(dir), programsIn(commands, dir, h.Env))

	packages := slices.Compact([]string{dir, top})
	for _, above := range foldersAbove(top) {
		if exists(filepath.Join(above, "go.work")) {
			packages = append(packages, above)
		}
	}
	own := len(packages)
	for i := 0; i < min(len(packages), maxRelated); i++ {
		paths = append(paths, pythonsOf(packages[i])...)
		for _, found := range packagesNamedBy(packages[i]) {
			if !slices.Contains(packages, found) && !files.Within(found, top) && !slices.Contains(homes, found) {
				packages = append(packages, found)
			}
		}
	}
	for _, found := range packages[own:] {
		paths = append(paths, projectTop(found, homes)) // a package may inherit settings from its repository
	}

	return h.hiddenAmong(paths, top)
}

// Programs returns what must be shown of the home folder for some commands to start in dir.
func (h *Host) Programs(dir string, commands []string) []string {
	dir = files.Real(dir)
	return h.hiddenAmong(programsIn(commands, dir, h.Env), h.ProjectTop(dir))
}

// hiddenAmong returns, sorted, those of some paths that lie in a home folder and beside the project at top.
func (h *Host) hiddenAmong(paths []string, top string) []string {
	homes := sandbox.Homes(h.Env)
	paths = slices.DeleteFunc(paths, func(path string) bool {
		real := files.Real(path)
		return !exists(real) || !files.WithinAny(homes, real) || files.Within(top, real) || files.Within(real, top) || slices.Contains(homes, real)
	})
	slices.Sort(paths)
	return slices.Compact(paths)
}

// gitFiles returns what git reads outside the working tree, other than the settings of every repository.
func gitFiles(dir string) []string {
	configs, named := gitdir.Settings(dir)
	paths := slices.Concat(configs, named)
	repo := gitdir.Find(dir)
	if repo == nil {
		return paths
	}
	_, common := repo.Dirs()
	alternates, _ := text.ReadFile(filepath.Join(common, "objects/info/alternates"), "alternates") // few have any
	for line := range strings.Lines(alternates) {
		if objects := files.From(filepath.Join(common, "objects"), strings.TrimSpace(line)); filepath.Base(objects) == "objects" {
			paths = append(paths, objects)
		}
	}
	return append(paths, common)
}

// programsIn returns the programs and scripts that some commands start. A file that one merely
// names is left out, or a command that tries the sandbox with `cat ~/.bashrc` would open it.
func programsIn(commands []string, dir string, env []string) (paths []string) {
	var simple [][]string
	for _, command := range commands {
		simple = append(simple, text.ShellCommands(command, env)...)
	}
	for _, words := range simple {
		for i, word := range words {
			path := files.From(dir, word)
			isScript := i > 0 && files.MatchesAny(interpreters, filepath.Base(words[i-1]))
			isProgram := i == 0 || filepath.Base(filepath.Dir(path)) == "bin"
			if info, err := os.Stat(path); err == nil && !info.IsDir() && (isScript || isProgram) && !files.Within(dir, path) {
				paths = slices.Concat(paths, sandbox.InstallationOf(path), sandbox.InstallationOf(files.Real(path)))
			}
		}
	}
	return paths
}

// packagesNamedBy returns the real folders of the packages that the one in dir names or links to.
func packagesNamedBy(dir string) (packages []string) {
	candidates := slices.Concat(matchesIn(dir, "*"), matchesIn(dir, "node_modules/*"), matchesIn(dir, "node_modules/@*/*"))
	candidates = slices.DeleteFunc(candidates, func(path string) bool {
		_, notLink := os.Readlink(path)
		return notLink != nil
	})
	for _, file := range matchesIn(dir, dependencyLists...) {
		list, _ := text.ReadFile(file, file) // one that cannot be read names nothing
		for _, match := range pathOutwards().FindAllStringSubmatch(list, -1) {
			candidates = append(candidates, files.From(dir, match[1]))
		}
	}
	for _, path := range candidates {
		path = files.Real(path)
		if isPackage(path) && !files.Within(dir, path) {
			packages = append(packages, path)
		}
	}
	return packages
}

func isPackage(dir string) bool {
	return slices.ContainsFunc(manifests, func(name string) bool { return exists(filepath.Join(dir, name)) })
}

// pythonsOf returns the installations that the virtual environments of a package were made from.
func pythonsOf(dir string) (paths []string) {
	for _, file := range matchesIn(dir, "pyvenv.cfg", "*/pyvenv.cfg") {
		settings, _ := text.ReadFile(file, file)
		if match := pythonHome().FindStringSubmatch(settings); match != nil && exists(match[1]+"/python3") {
			paths = append(paths, sandbox.InstallationOf(match[1]+"/python3")...)
		}
	}
	return paths
}

// matchesIn returns the paths under dir that match some globs. The name of dir is no glob.
func matchesIn(dir string, globs ...string) (paths []string) {
	for _, glob := range globs {
		names, _ := fs.Glob(os.DirFS(dir), glob)
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}
