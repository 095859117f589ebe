package gitdir

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func (r *Repo) usesReftable() bool { return r.config["extensions.refstorage"] == "reftable" }

// Refs maps HEAD and each ref's full name to an object's hash, or to
// "ref: NAME" where it is symbolic. With an error it returns what it could read.
func (r *Repo) Refs() (map[string]string, error) {
	refs := map[string]string{}
	if r.usesReftable() {
		return refs, errors.New("the reftable format is not supported")
	}
	// Loose refs are read first, and win: git packs a ref before it removes
	// the loose file, so this order misses none.
	add := func(name, value string) {
		value, ok := r.parseRefValue(value)
		if _, seen := refs[name]; !seen && isRefName(name) && ok {
			refs[name] = value
		}
	}
	add("HEAD", r.head())
	looseErr := errors.Join(readLoose(r.private, add), r.readShared(add))
	packed, err := readList(filepath.Join(r.refs, "packed-refs"))
	for line := range strings.Lines(packed) {
		line, _, _ = strings.Cut(line, "\x00") // git reads it as a C string
		line = strings.TrimSpace(line)
		if i := strings.IndexAny(line, " \t\r"); i >= 0 { // git takes any white space between the hash and the name
			add(line[i+1:], line[:i])
		}
	}
	return refs, errors.Join(looseErr, err)
}

// Packed returns refs as the text of a packed-refs file. A symbolic one is packed as what it leads to.
func Packed(refs map[string]string) string {
	var packed strings.Builder
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		value := refs[name]
		if target, symbolic := strings.CutPrefix(value, "ref: "); symbolic {
			value = refs[target]
		}
		if strings.HasPrefix(name, "refs/") && value != "" && !strings.HasPrefix(value, "ref: ") {
			fmt.Fprintln(&packed, value, name)
		}
	}
	return packed.String()
}

// Stash returns the commits of the stash's entries, oldest first.
func (r *Repo) Stash() ([]string, error) {
	log, err := readList(filepath.Join(r.refs, "logs", "refs", "stash"))
	var commits []string
	for line := range strings.Lines(log) {
		_, fromNew, _ := strings.Cut(line, " ") // the old value comes first
		if commit, ok := r.parseRefValue(fromNew); ok && isHex(commit) {
			commits = append(commits, commit)
		}
	}
	return commits, err
}

func (r *Repo) head() string {
	path := filepath.Join(r.private, "HEAD")
	if target, err := os.Readlink(path); err == nil {
		return "ref: " + target
	}
	return readLine(path)
}

// readShared reads the loose refs that a linked worktree shares with the main one.
func (r *Repo) readShared(add func(name, value string)) error {
	if r.refs == r.private {
		return nil
	}
	return readLoose(r.refs, func(name, value string) {
		switch group, _, _ := strings.Cut(strings.TrimPrefix(name, "refs/"), "/"); group {
		case "bisect", "rewritten", "worktree":
		default:
			add(name, value)
		}
	})
}

func readLoose(dir string, add func(name, value string)) error {
	dir = filepath.Clean(dir)
	return filepath.WalkDir(filepath.Join(dir, "refs"), func(path string, d fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && d.Type().IsRegular() {
			add(path[len(dir)+1:], readLine(path))
		}
		return err
	})
}

// isRefName keeps out lock files, and names that would break a line of text.
func isRefName(name string) bool {
	return name == "HEAD" || strings.HasPrefix(name, "refs/") && !strings.HasSuffix(name, ".lock") &&
		!strings.ContainsFunc(name, func(c rune) bool { return c <= ' ' || c == 0x7f })
}

// parseRefValue returns a ref's value as git writes it, from any spelling that git reads.
func (r *Repo) parseRefValue(text string) (value string, ok bool) {
	if target, symbolic := strings.CutPrefix(text, "ref:"); symbolic {
		target = strings.Trim(target, spaces)
		return "ref: " + target, isRefName(target)
	}
	if end := strings.IndexAny(text, spaces+"\x00"); end >= 0 {
		text = text[:end]
	}
	hash := strings.ToLower(text)
	return hash, len(hash) == 2*r.hashSize() && isHex(hash)
}

func isHex(s string) bool { return strings.Trim(s, "0123456789abcdef") == "" }
