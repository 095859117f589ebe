// Package gitdir reads what a snapshot needs from a git repository: its ignore
// rules, the names in its index, its refs and its object files. It also knows
// which files decide what git executes.
//
// It never runs git. An agent may have written the repository's config, and
// even git's plumbing runs programs that the config names (a file system
// monitor, the transport of a partial clone). For the same reason every file
// read here may be a FIFO, or enormous.
package gitdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace/ignore"
)

const (
	maxTextSize = 1 << 20   // config, ignore files and loose refs
	maxListSize = 256 << 20 // the index and packed-refs
)

// Repo is a repository as seen from one of its working trees.
type Repo struct {
	Top string // the working tree's top folder

	private string // HEAD and the index
	common  string // all that linked worktrees share
	refs    string // the same, unless this worktree has refs of its own
	config  config
	tracked func() ([]string, error)
}

// Find returns the repository whose working tree holds dir, or nil.
func Find(dir string) *Repo {
	for {
		if r := At(dir); r != nil {
			return r
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return nil
		}
		dir = parent
	}
}

// At returns the repository whose working tree starts at top, or nil.
func At(top string) *Repo {
	private := filepath.Join(top, ".git")
	if target, ok := strings.CutPrefix(readLine(private), "gitdir: "); ok {
		private = files.From(top, target)
	}
	if _, err := os.Lstat(filepath.Join(private, "HEAD")); err != nil {
		return nil
	}
	r := &Repo{Top: top, private: private}
	r.refs = files.From(private, readLine(filepath.Join(private, "commondir")))
	r.common = r.refs
	if r.refs == filepath.Join(private, OwnRefs) {
		r.common = filepath.Dir(filepath.Dir(private))
	}
	r.config = readConfig(r.configFiles()...)
	r.tracked = sync.OnceValues(r.readIndex)
	return r
}

// Dirs returns the folder with this working tree's HEAD and index, and the one
// that linked working trees share. Without any, they are the same.
func (r *Repo) Dirs() (private, common string) { return r.private, r.common }

// Excludes returns the rules that lie beneath every .gitignore: the user's
// global excludes file, then info/exclude.
func (r *Repo) Excludes() *ignore.Rules {
	return r.config.excludes(r.Top).With("", readText(filepath.Join(r.common, "info", "exclude")))
}

// GlobalExcludes is Excludes for a folder that is in no repository.
func GlobalExcludes(dir string) *ignore.Rules { return readConfig(userFiles()...).excludes(dir) }

// IgnoreFile returns the text of dir's .gitignore. Like git, it takes a
// symlink or an unreadable file as empty.
func IgnoreFile(dir string) string {
	text, _ := files.Read(files.OpenNoLink, filepath.Join(dir, ".gitignore"), maxTextSize)
	return string(text)
}

// readText returns an optional file's text, or nothing.
func readText(path string) string {
	text, _ := files.Read(os.OpenFile, path, maxTextSize)
	return string(text)
}

func readLine(path string) string { return strings.TrimRight(readText(path), "\r\n") }

// readList returns a file that may be large and may be absent.
func readList(path string) (string, error) {
	text, err := files.Read(os.OpenFile, path, maxListSize)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(text), err
}
