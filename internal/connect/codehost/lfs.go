package codehost

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxPointerSize is the bound that Git LFS sets on a pointer.
const maxPointerSize = 1024

var lfsPointer = regexp.MustCompile(`\Aversion https://git-lfs\.github\.com/spec/v1\n(.*\n)*oid sha256:[0-9a-f]{64}\n`)

// newLFSFiles lists the files of Git LFS that pushing a commit would send. Their content is uploaded
// by a hook, to a server that the checkout's config may name, and a cleanGit has neither.
func (g *cleanGit) newLFSFiles(ctx context.Context, login []setting, url, commit string) (paths []string, err error) {
	// If the host cannot be reached, the push that follows says why.
	onHost, _ := g.run(ctx, login, "ls-remote", "--heads", "--", url)
	revisions := []string{commit}
	for word := range strings.FieldsSeq(onHost + g.tracking) {
		if commitHash.MatchString(word) {
			revisions = append(revisions, "^"+word)
		}
	}
	objects, err := g.reading(strings.Join(revisions, "\n")+"\n").run(ctx, nil, "rev-list", "--objects", "--ignore-missing", "--missing=allow-any", fmt.Sprint("--filter=blob:limit=", maxPointerSize), "--stdin")
	if err != nil {
		return nil, err
	}
	contents, err := g.reading(objects).run(ctx, nil, "cat-file", "--batch=%(objectsize) %(rest)")
	if err != nil {
		return nil, err
	}
	for contents != "" {
		header, rest, _ := strings.Cut(contents, "\n")
		digits, path, _ := strings.Cut(header, " ")
		size, err := strconv.Atoi(digits)
		if err != nil || size >= len(rest) {
			return nil, fmt.Errorf("git cat-file printed %q", header)
		}
		if lfsPointer.MatchString(rest[:size]) {
			paths = append(paths, path)
		}
		contents = rest[size+1:]
	}
	return paths, nil
}
