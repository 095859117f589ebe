package sandbox

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/text"
)

// everyonesHomes hold the files of other users, and those of Windows under WSL.
var everyonesHomes = []string{"/home", "/root", "/Users", "/mnt/c/Users"}

// homeVariables move a part of the home folder elsewhere.
var homeVariables = []string{"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"}

// systemFolders are given as a home to accounts that have none. No command could run without them.
var systemFolders = []string{"/", "/bin", "/sbin", "/usr", "/usr/bin", "/usr/sbin", "/dev", "/dev/null", "/etc", "/opt", "/run", "/tmp", "/var", "/var/tmp"}

// ownHomes returns the caller's home folder by each way of finding it, and that of a command with env.
func ownHomes(env []string) []string {
	homes := []string{os.Getenv("HOME"), text.Getenv(env, "HOME")}
	if u, err := user.Current(); err == nil {
		homes = append(homes, u.HomeDir)
	}
	slices.Sort(homes)
	return slices.DeleteFunc(slices.Compact(homes), func(home string) bool { return !filepath.IsAbs(home) })
}

// inHomes returns where some entries of a home folder may be, also where a variable has moved their folder.
func inHomes(env, names []string) (paths []string) {
	homes := ownHomes(env)
	moved := map[string]string{
		".config/":            os.Getenv("XDG_CONFIG_HOME"),
		".local/share/":       os.Getenv("XDG_DATA_HOME"),
		".local/state/":       os.Getenv("XDG_STATE_HOME"),
		".cache/":             os.Getenv("XDG_CACHE_HOME"),
		".cache/huggingface/": os.Getenv("HF_HOME"),
		".cargo/":             os.Getenv("CARGO_HOME"),
	}
	for _, name := range names {
		for _, home := range homes {
			paths = append(paths, filepath.Join(home, name))
		}
		for usual, actual := range moved {
			if rest, ok := strings.CutPrefix(name, usual); ok && actual != "" {
				paths = append(paths, filepath.Join(actual, rest))
			}
		}
	}
	return paths
}

// Homes returns the real paths of the folders that hold people's own files.
func Homes(env []string) (homes []string) {
	candidates := slices.Concat(ownHomes(env), everyonesHomes)
	for _, name := range homeVariables {
		candidates = append(candidates, os.Getenv(name), text.Getenv(env, name))
	}
	for _, path := range candidates {
		if filepath.IsAbs(path) && isFolder(path) && !slices.Contains(systemFolders, filepath.Clean(path)) {
			homes = append(homes, files.Real(path))
		}
	}
	slices.Sort(homes)
	return slices.Compact(homes)
}

// hideHomes hides the home folders that l does not mention, and then shows their toolchains and what else is needed.
func (l layout) hideHomes(env, needed []string, tools []toolchain) {
	homes := Homes(env)
	// With the root's entry, as with any other, the user has said what holds for all below it.
	isMentioned := func(path string) bool {
		_, ok := l[l.entryFor(path)]
		return ok
	}
	toShow := func(candidates []toolchain) (shown []string) {
		for _, c := range candidates {
			// A link that a command can change could be made to lead anywhere.
			if files.WithinAny(homes, c.real) && !slices.Contains(homes, c.real) && !isMentioned(c.real) && !slices.ContainsFunc(c.links, l.mayBeChanged) {
				shown = append(shown, c.real)
			}
		}
		slices.Sort(shown) // so that a folder spares an entry for what is in it
		return shown
	}
	shownNeeded := toShow(toolchainsAt(needed, nil))
	shownTools := toShow(tools)

	for _, home := range slices.DeleteFunc(homes, isMentioned) {
		l[home] = hidden
	}
	for _, path := range shownNeeded {
		if l.at(path) == hidden {
			l[path] = readOnly
		}
	}
	for _, path := range shownTools {
		if l.at(path) == hidden {
			l[path] = readOnly
			l.hideDotenv(path)
		}
	}
}

// hideDotenv is for a folder that is shown for its programs, and may be a project too.
func (l layout) hideDotenv(folder string) {
	for _, path := range DotenvsIn(folder) {
		if _, isNamed := l[path]; !isNamed {
			l[path] = hidden
		}
	}
}

// DotenvsIn returns the usual files of variables that a folder has. It does not list the folder, which may be huge.
func DotenvsIn(folder string) (paths []string) {
	for _, name := range []string{".env", ".env.local", ".env.development", ".env.staging", ".env.production", ".envrc"} {
		path := filepath.Join(folder, name)
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			paths = append(paths, path)
		}
	}
	return paths
}

// mayBeChanged reports whether some command of the run may be able to replace a real path.
// What is hidden counts, as the checkout is from commands in a copy of it.
func (l layout) mayBeChanged(path string) bool { return l.at(filepath.Dir(path)) != readOnly }
