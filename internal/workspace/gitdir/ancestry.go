package gitdir

import (
	"bufio"
	"compress/zlib"
	"io"
	"path/filepath"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
)

const (
	maxAncestors  = 2000     // commits that Descends reads
	maxCommitHead = 16 << 10 // bytes of a commit in which its parents are looked for
)

// Descends reports whether commit is known to descend from ancestor. It reads only
// the loose objects in the git folders dirs. That is where new commits are, but a
// way that leads through packed ones is not found.
func Descends(commit, ancestor string, dirs ...string) bool {
	queue, seen := []string{commit}, map[string]bool{commit: true}
	for i := 0; i < min(len(queue), maxAncestors) && !seen[ancestor]; i++ {
		for _, dir := range dirs {
			for _, parent := range looseParents(dir, queue[i]) {
				if !seen[parent] {
					seen[parent] = true
					queue = append(queue, parent)
				}
			}
		}
	}
	return seen[ancestor]
}

// looseParents returns a commit's parents, or none if it is not a loose object.
func looseParents(dir, commit string) (parents []string) {
	if len(commit) <= 2 || !isHex(commit) {
		return nil
	}
	f, _, err := files.Open(openNoLink, filepath.Join(dir, "objects", commit[:2], commit[2:]))
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	object, err := zlib.NewReader(f)
	if err != nil {
		return nil
	}
	lines := bufio.NewScanner(io.LimitReader(object, maxCommitHead))
	// The first line is the object's header and the tree. The parents follow it.
	if !lines.Scan() || !strings.HasPrefix(lines.Text(), "commit ") {
		return nil
	}
	for lines.Scan() {
		parent, ok := strings.CutPrefix(lines.Text(), "parent ")
		if !ok {
			break
		}
		parents = append(parents, parent)
	}
	return parents
}
