package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/text"
)

// toolchainsInHome is what builds need of a home folder, beyond its caches and mixed files.
// A version manager's shims run programs that no link leads to, so PATH alone would not find these.
var toolchainsInHome = []string{
	".cache", ".asdf", ".local/share/mise", ".proto", ".nix-profile", ".local/state/nix", ".linuxbrew", ".local/lib", ".local/include",
	// Python.
	".pyenv", ".local/share/uv", ".rye", ".local/pipx", ".local/share/pipx", ".local/share/pypoetry", ".config/pypoetry/config.toml",
	".local/share/pdm", ".local/share/hatch", ".virtualenvs", ".local/share/virtualenvs", ".local/share/virtualenv", ".pixi", ".conda/envs",
	"miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".local/share/mamba", "nltk_data",
	// JavaScript.
	".nvm", ".config/nvm", ".volta", ".fnm", ".local/share/fnm", ".nodenv", ".bun", ".deno", ".yarn", ".config/yarn/global", ".pnpm-store", ".node-gyp",
	// Go, Rust and Java.
	"sdk", ".goenv", ".gvm", ".rustup", ".cargo", ".sdkman", ".jenv", ".jdks", ".ivy2/cache", ".ivy2/local", ".sbt/boot", ".local/share/coursier", ".konan", "Android/Sdk",
	// Other languages.
	".rbenv", ".rvm", ".rubies", ".gem", ".local/share/gem", ".dotnet", ".nuget/packages", ".ghcup", ".cabal/packages", ".cabal/store", ".stack/programs",
	".opam", ".mix/archives", ".hex/packages", ".pub-cache/hosted", ".julia", ".elan", "perl5", "R", ".luarocks", ".conan2/p", ".ccache",
	// Settings that hold no secret.
	".config/git", ".config/ruff", ".config/black", ".config/flake8", ".agents", ".terminfo", ".fonts", ".local/share/fonts", ".config/fontconfig",
	"Library/Python", "Library/Java", "Library/Developer", "Library/pnpm",
}

// A toolchain is something on disk that builds need.
type toolchain struct {
	real  string
	links []string // all that lead there
}

// findToolchains returns what builds under env need, wherever it is.
func findToolchains(env []string) (found []toolchain) {
	paths := append(inHomes(env, toolchainsInHome), toolchainsInVariables(env)...)
	for _, c := range caches(env) {
		paths = append(paths, under(c.path, c.part))
	}
	for _, f := range mixedFiles(env) {
		paths = append(paths, f.path)
	}
	folders := filepath.SplitList(text.Getenv(env, "PATH") + ":" + os.Getenv("PATH")) // the second is searched for bubblewrap
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		if !filepath.IsAbs(folder) {
			continue
		}
		paths = append(paths, installation(folder)...)
		for _, program := range linkedPrograms(folder) {
			found = append(found, toolchainsAt(program.paths, program.links)...)
		}
	}
	return append(found, toolchainsAt(paths, nil)...)
}

func toolchainsInVariables(env []string) (paths []string) {
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); namesToolchain(name) {
			paths = append(paths, PathsInValue(value)...)
		}
	}
	return paths
}

// toolchainsAt returns those of some paths that exist. They were found by following the links in via.
func toolchainsAt(paths, via []string) (found []toolchain) {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if !filepath.IsAbs(path) {
			continue
		}
		if real, links := followLinks(path); real != "" {
			found = append(found, toolchain{real, slices.Concat(via, links)})
		}
	}
	return found
}

// PathsInValue returns the absolute paths in a variable that is one, a list of them, or options with them.
func PathsInValue(value string) (paths []string) {
	inOptions := strings.FieldsFunc(value, func(c rune) bool { return strings.ContainsRune(` :=,"'`, c) })
	for _, path := range slices.Concat(filepath.SplitList(value), inOptions) {
		if strings.HasPrefix(path, "-I/") || strings.HasPrefix(path, "-L/") {
			path = path[2:]
		}
		if filepath.IsAbs(path) {
			paths = append(paths, filepath.Clean(path))
		}
	}
	return paths
}

// libraryFolders lie beside bin, and hold the rest of its programs.
var libraryFolders = []string{"lib", "lib64", "libexec"}

// InstallationOf returns a file with what it needs to run, if it is an installed program.
func InstallationOf(file string) []string {
	if folder := filepath.Dir(file); filepath.Base(folder) == "bin" {
		return installation(folder)
	}
	return []string{PackagesOf(file)}
}

// PackagesOf returns the folder of all the packages that npm installed beside a file, or else the file itself.
func PackagesOf(file string) string {
	if prefix, _, found := strings.Cut(file, "/node_modules/"); found {
		return prefix + "/node_modules"
	}
	return file
}

// installation returns a folder of programs, with what they need to run.
func installation(folder string) []string {
	if packages := PackagesOf(folder); packages != folder {
		return []string{packages}
	}
	paths := []string{folder}
	if filepath.Base(folder) != "bin" {
		return paths
	}
	prefix := filepath.Dir(filepath.Clean(folder))
	for _, name := range libraryFolders {
		paths = append(paths, filepath.Join(prefix, name))
	}
	// All of ~/.local, or of a project that has a bin folder, would be far more than a toolchain.
	isShared := filepath.Base(prefix) == ".local" || exists(filepath.Join(prefix, ".git"))
	if !isShared && slices.ContainsFunc(paths[1:], isFolder) {
		paths = append(paths, prefix)
	}
	return paths
}

// A folderState tells whether a folder's entries may have changed.
type folderState struct {
	path     string
	modified int64
}

// A linkedProgram is a link in a folder of programs, such as pipx and uv make.
type linkedProgram struct {
	links []string // all on the way
	paths []string // the link, and the installation that it leads to
}

// linked holds the answers of linkedPrograms by folderState, since /usr/bin has hundreds of links.
var linked sync.Map

// linkedPrograms returns those of a folder that lead out of the system's own files.
func linkedPrograms(folder string) (programs []linkedProgram) {
	info, err := os.Stat(folder)
	if err != nil {
		return nil
	}
	state := folderState{folder, info.ModTime().UnixNano()}
	if known, ok := linked.Load(state); ok {
		return known.([]linkedProgram)
	}
	entries, _ := os.ReadDir(folder)
	for _, e := range entries {
		if e.Type() != fs.ModeSymlink {
			continue
		}
		link := filepath.Join(folder, e.Name())
		if real, links := followLinks(link); real != "" && !files.Within("/usr", real) {
			programs = append(programs, linkedProgram{links, append(InstallationOf(real), link)})
		}
	}
	linked.Store(state, programs)
	return programs
}
