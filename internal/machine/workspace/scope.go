package workspace

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
	"github.com/lapwing/lapwing/internal/machine/workspace/ignore"
)

// scope is what a folder inherits that decides which of its names are work.
type scope struct {
	repo   *gitdir.Repo // nil outside a repository
	rules  *ignore.Rules
	prefix string // the folder's path from the repository's top: empty, or ending in a slash

	ignored bool // the folder is ignored, and so is all under it
	cache   bool // the folder is, or is in, a cache
	output  bool // the folder is, or is in, one that is named as tools name their output
	small   bool // the folder is, or is in, an ignored folder small enough to keep
}

// topScope returns the scope of the workspace's own folder, without its .gitignore.
func topScope(repo *gitdir.Repo, dir string) scope {
	if repo == nil {
		return scope{rules: gitdir.GlobalExcludes(dir)}
	}
	s := scope{repo: repo, rules: repo.Excludes()}
	below := strings.FieldsFunc(dir[len(repo.Top):], func(c rune) bool { return c == '/' })
	for _, name := range below {
		s.rules = s.rules.With(s.prefix, gitdir.IgnoreFile(filepath.Join(repo.Top, s.prefix)))
		if s.rules.Match(s.prefix+name, true) {
			// The repository ignores the whole workspace. By its rules
			// nothing would be work, and no lap would ever make progress.
			return scope{repo: repo, rules: ignore.New(false), prefix: strings.Join(below, "/") + "/"}
		}
		s.prefix += name + "/"
	}
	return s
}

// ignores reports whether a name in the folder is ignored, tracked or not.
func (s scope) ignores(name string, isDir bool) bool {
	return s.ignored || isCache(name, isDir) || s.rules.Match(s.prefix+name, isDir)
}

// enter returns the scope of a subfolder.
func (s scope) enter(name string, ignored bool) scope {
	s.prefix += name + "/"
	s.ignored = ignored
	s.cache = s.cache || ignored && isCache(name, true)
	s.output = s.output || isOutputFolder(name)
	return s
}

// isCache reports whether tools make a name by themselves. Running the gate
// changes such files, which must not look like progress.
func isCache(name string, isDir bool) bool {
	if isDir {
		return isCacheFolder(name)
	}
	return strings.HasSuffix(name, ".pyc") || strings.HasSuffix(name, ".pyo") ||
		name == ".DS_Store" || name == ".coverage" || name == ".eslintcache"
}

// cacheMarks are the files that show their folder to be a cache, whatever
// that is called: a Python virtual environment, or Cargo's target.
var cacheMarks = []string{"pyvenv.cfg", "CACHEDIR.TAG"}

func marksCache(name string) bool { return slices.Contains(cacheMarks, name) }
