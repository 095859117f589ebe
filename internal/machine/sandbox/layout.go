package sandbox

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/lapwing/lapwing/internal/files"
)

type access int

const (
	readOnly access = iota
	writable
	hidden
)

// A layout is a policy worked out against the disk as it is now, in the terms
// that all back ends share. It maps real paths, free of links, to the access
// that holds from there down to the next entry. The root is read-only.
type layout map[string]access

// newLayout works out p for a command whose environment is env, which has those toolchains.
// It changes nothing on disk.
func newLayout(p Policy, env []string, tools []toolchain) (layout, error) {
	l := layout{}
	for _, path := range slices.Concat(CredentialPaths(env), p.Credentials) {
		l.set(path, hidden)
	}
	l.set(p.Private, hidden)

	// Later lines win for the same path, so Hidden is never lifted by accident.
	readable := p.absolute(p.Readable, p.Sockets)
	changeable := p.absolute([]string{p.Workspace}, p.Writable)
	for _, path := range readable {
		l.set(path, readOnly)
	}
	for _, path := range changeable {
		l.set(path, writable)
	}
	gitDir := GitDir(p.Workspace)
	if len(p.Mounts) > 0 {
		l.set(gitDir, readOnly)
	} else {
		l.set(gitDir, writable)
	}
	for _, m := range p.Mounts {
		l[m.Path] = readOnly
		if m.Writable {
			l[m.Path] = writable
		}
	}
	for _, path := range p.absolute(p.Hidden) {
		l.set(path, hidden)
	}

	for _, path := range slices.Concat(readable, changeable) {
		if err := checkLinks(path, changeable); err != nil {
			return nil, err
		}
	}
	// Making something readable must not stop it from being writable.
	for _, path := range readable {
		if real := files.Real(path); l[real] == readOnly && l.at(filepath.Dir(real)) == writable {
			l.set(real, writable)
		}
	}
	for _, path := range p.absolute(p.Frozen) {
		if l.at(files.Real(path)) == writable {
			l.set(path, readOnly)
		}
	}
	l.hideHomes(env, p.absolute(p.Needed, []string{findRepository(p.Workspace).root}), tools)
	return l, nil
}

// narrowed returns l with nothing writable outside folder.
func (l layout) narrowed(folder string) layout {
	n := maps.Clone(l)
	n.set(folder, l.at(folder))
	for path, a := range n {
		if a == writable && !files.Within(folder, path) {
			n[path] = readOnly
		}
	}
	return n
}

// set gives path an entry, if it exists.
func (l layout) set(path string, a access) {
	if !filepath.IsAbs(path) {
		return
	}
	if real, _ := followLinks(path); real != "" {
		l[real] = a
	}
}

// at returns the access that holds for a real path.
func (l layout) at(path string) access { return l[l.entryFor(path)] }

// entryFor returns the innermost entry that holds a real path, or else the root.
func (l layout) entryFor(path string) string {
	for {
		_, ok := l[path]
		if ok || path == filepath.Dir(path) {
			return path
		}
		path = filepath.Dir(path)
	}
}

// paths returns the entries, each after those that contain it.
func (l layout) paths() []string { return slices.Sorted(maps.Keys(l)) }

// inWritable reports whether any folder above path is writable.
func (l layout) inWritable(path string) bool {
	for outer, a := range l {
		if a == writable && outer != path && files.Within(outer, path) {
			return true
		}
	}
	return false
}

// unrenamable returns the writable folders that must not be renamed, because that
// would carry something hidden or read-only away from the path that guards it.
func (l layout) unrenamable() []string {
	folders := map[string]bool{}
	for path, a := range l {
		for dir := filepath.Dir(path); a != writable && l.inWritable(dir); dir = filepath.Dir(dir) {
			folders[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(folders))
}

// checkLinks refuses a grant that leaves a writable folder through a link: one
// command could repoint the link, and the next would be granted its target.
func checkLinks(grant string, changeable []string) error {
	for link := grant; link != filepath.Dir(link); link = filepath.Dir(link) {
		if _, err := os.Readlink(link); err != nil {
			continue
		}
		folder, target := files.Real(filepath.Dir(link)), files.Real(grant)
		for _, outer := range changeable {
			if outer = files.Real(outer); files.Within(outer, folder) && !files.Within(outer, target) {
				return fmt.Errorf("unsafe path: %s is a link that commands can change; if %s is meant, name it instead", link, target)
			}
		}
	}
	return nil
}

func (p Policy) absolute(lists ...[]string) []string {
	var paths []string
	for _, path := range slices.Concat(lists...) {
		if path != "" {
			paths = append(paths, files.From(p.Workspace, path))
		}
	}
	return paths
}
