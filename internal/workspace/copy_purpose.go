package workspace

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/workspace/gitdir"
)

// purpose is what an ignored folder is for, which decides how a copy comes by it.
type purpose int

const (
	otherFiles   purpose = iota
	throwAway            // a cache that costs little to make again
	dependencies         // installed packages
	plainOutput          // build output, of a tool that leaves behind what a deleted source made
	managedBuild         // build output or a cache, of a tool that tracks what it has made
)

var (
	throwAwayNames  = []string{"__pycache__", ".pytest_cache", ".hypothesis", ".nyc_output", "coverage", "htmlcov"}
	dependencyNames = []string{"node_modules", ".tox", ".nox", "vendor"}
	toolCacheNames  = []string{".gradle", ".mypy_cache", ".ruff_cache", ".parcel-cache", ".turbo"}
	outputNames     = []string{"target", "build", "build-*", "_build", ".build", "dist", "out", "obj", ".next", ".nuxt", ".svelte-kit"}
	// These are output only in an npm package. Elsewhere lib may be half of a Python environment.
	npmOutputNames = []string{"lib", "es", "esm", "cjs"}
)

// purposeOf judges an ignored folder by its name and by the files that tools leave in it.
func purposeOf(dir string) purpose {
	name := filepath.Base(dir)
	switch {
	case slices.Contains(throwAwayNames, name):
		return throwAway
	case slices.Contains(dependencyNames, name), exists(dir, "pyvenv.cfg"), exists(dir, "conda-meta"):
		return dependencies
	case slices.Contains(toolCacheNames, name), exists(dir, "CACHEDIR.TAG"), isCargoTarget(dir), isConfiguredBuild(dir):
		return managedBuild
	case files.MatchesAny(outputNames, name), slices.Contains(npmOutputNames, name) && exists(dir, "..", "package.json"):
		return plainOutput
	}
	return otherFiles
}

func isCargoTarget(dir string) bool { return exists(dir, ".rustc_info.json") }

// isConfiguredBuild reports whether CMake or Meson has set a folder up.
func isConfiguredBuild(dir string) bool {
	return exists(dir, "CMakeCache.txt") || exists(dir, "meson-info")
}

// isThrowAwayFile reports whether an ignored file is better made again than copied.
// tsc believes its .tsbuildinfo over the times of its output.
func isThrowAwayFile(name string) bool {
	return isCache(name, false) || strings.HasSuffix(name, ".tsbuildinfo")
}

// namesItsPlace reports whether a file among installed packages is of a kind that
// installers write absolute paths in. No other is rewritten: a workspace may be
// called /app, and so may a route in a library.
func namesItsPlace(file string) bool {
	parent := filepath.Base(filepath.Dir(file))
	return parent == ".bin" || parent == "bin" && exists(file, "../../pyvenv.cfg") || files.MatchesAny(placeFiles, filepath.Base(file))
}

var placeFiles = []string{"pyvenv.cfg", "*.pth", "*.egg-link", "direct_url.json", "__editable__*.py", "_editable_impl_*.py", ".modules.yaml"}

// ignoreRules applies a snapshot's ignore files to names that it does not hold.
type ignoreRules struct {
	w        *Workspace
	snapshot string

	mu     sync.Mutex
	scopes map[string]scope
}

// ignores takes a path from the workspace's top.
func (r *ignoreRules) ignores(file string, isDir bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.scopeOf(path.Dir(file)).ignores(path.Base(file), isDir)
}

func (r *ignoreRules) scopeOf(dir string) scope {
	if s, ok := r.scopes[dir]; ok {
		return s
	}
	var s scope
	if dir == "." {
		r.scopes = map[string]scope{}
		s = topScope(gitdir.Find(r.w.dir), r.w.dir)
	} else {
		outer, name := r.scopeOf(path.Dir(dir)), path.Base(dir)
		s = outer.enter(name, outer.ignores(name, true))
	}
	if text, err := r.w.readFile(r.snapshot, path.Join(dir, ".gitignore")); err == nil {
		s.rules = s.rules.With(s.prefix, string(text))
	}
	r.scopes[dir] = s
	return s
}

// purposeOfNew judges a folder that a command has made, at dir in the copy and at
// name from the workspace's top. One that a snapshot would count as work has none.
func (r *ignoreRules) purposeOfNew(dir, name string) purpose {
	p := purposeOf(dir)
	if p == otherFiles || exists(dir, "pyvenv.cfg") || exists(dir, "CACHEDIR.TAG") || r.ignores(name, true) {
		return p
	}
	return otherFiles
}
