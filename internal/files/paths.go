package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Below returns the way from dir to path, if path is dir or lies in it. It goes by the names alone.
func Below(dir, path string) (relative string, ok bool) {
	relative, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsLocal(relative) {
		return "", false
	}
	return relative, true
}

// Within reports whether path is dir or lies in it. It goes by the names alone.
func Within(dir, path string) bool {
	_, ok := Below(dir, path)
	return ok
}

// WithinAny reports whether path is one of some folders or lies in one.
func WithinAny(dirs []string, path string) bool {
	path = filepath.Clean(path)
	return slices.ContainsFunc(dirs, func(dir string) bool {
		// The lists are long, and nearly all of a list is ruled out by its text.
		if filepath.IsAbs(dir) && !strings.HasPrefix(path, filepath.Clean(dir)) {
			return false
		}
		return Within(dir, path)
	})
}

// From interprets path as a process in dir would.
func From(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Real follows the links in as much of path as exists.
func Real(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Real(parent), filepath.Base(path))
	}
	return path
}

// RealAll replaces each of some clean paths with what [Real] makes of it. It looks at a folder once, however many of them share it.
func RealAll(paths []string) {
	known := map[string]string{}
	var real func(path string) string
	real = func(path string) string {
		parent := filepath.Dir(path)
		if parent == path {
			return path
		}
		if known[path] == "" {
			known[path] = filepath.Join(real(parent), filepath.Base(path))
			if _, err := os.Readlink(known[path]); err == nil {
				known[path] = Real(path)
			}
		}
		return known[path]
	}
	for i, path := range paths {
		paths[i] = real(path)
	}
}

// MatchesAny reports whether name matches one of some globs, as for [filepath.Match].
func MatchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := filepath.Match(glob, name) // a malformed glob matches nothing
		return ok
	})
}
