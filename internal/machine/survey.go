package machine

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
	"github.com/lapwing/lapwing/internal/spec"
)

// Survey looks over the project in dir, for a run with some commands of the user's. An agent could
// make it find too much or too little, so call it once, before any has run, and keep the answer.
func (h *Host) Survey(dir string, reach spec.Reach, commands []string) *spec.Survey {
	dir = files.Real(dir)
	survey := &spec.Survey{Related: h.related(dir, commands)}
	candidates := h.suspectedFiles(slices.Concat([]string{dir, h.ProjectTop(dir)}, projectsAmong(survey.Related)))
	var contentPaths []string
	for _, file := range candidates {
		contentPaths = append(contentPaths, cmp.Or(file.Target, file.Path))
	}

	// A file that is as git has it hides nothing, and the agent may have to change it.
	committed := h.Environment("survey", dir, reach).committed(contentPaths)
	for i, file := range candidates {
		content, err := files.Read(os.OpenFile, contentPaths[i], maxSecretFile)
		inGit, isTracked := committed[contentPaths[i]]
		if err != nil || !isTracked || withoutCR(string(content)) != withoutCR(inGit) {
			survey.Secrets = append(survey.Secrets, file)
		}
	}
	return survey
}

// survey returns the run's, which is empty if it has none.
func (h *Environment) survey() *spec.Survey { return cmp.Or(h.Reach.Survey, &spec.Survey{}) }

// suspectedFiles returns those under some folders whose names suggest secrets.
func (h *Host) suspectedFiles(roots []string) (suspected []spec.SecretFile) {
	var paths []string
	for _, root := range distinct(slices.Clone(roots)) {
		for _, path := range h.searchForSecrets(root) {
			if isDotenv(path) || !workspace.InTestFolder(path[len(root):]) {
				paths = append(paths, path)
			}
		}
	}
	for _, path := range distinct(paths) {
		file := spec.SecretFile{Path: path}
		if real := files.Real(path); real != files.Real(filepath.Dir(path))+"/"+filepath.Base(path) {
			file.Target = real
		}
		if file.Target == "" || isDotenv(path) { // what any other link leads to is judged by its own name
			suspected = append(suspected, file)
		}
	}
	return suspected
}

// searchForSecrets keeps each folder's search, which makes the next one quick.
func (h *Host) searchForSecrets(root string) []string {
	h.searching.Lock()
	defer h.searching.Unlock()
	if h.searches == nil {
		h.searches = map[string]*workspace.SecretSearch{}
	}
	if h.searches[root] == nil {
		maps.DeleteFunc(h.searches, func(other string, _ *workspace.SecretSearch) bool { return !exists(other) }) // worktrees come and go
		h.searches[root] = &workspace.SecretSearch{Top: root, Skip: files.Real(h.Home), Suffixes: h.keyFileSuffixes()}
	}
	return h.searches[root].Find()
}

// committed returns the content that some files have in git's HEAD, for those that git tracks.
func (h *Environment) committed(paths []string) map[string]string {
	byTop := map[string][]string{}
	for _, path := range paths {
		folders := foldersAbove(path)
		if i := slices.IndexFunc(folders, func(dir string) bool { return exists(filepath.Join(dir, ".git")) }); i >= 0 {
			byTop[folders[i]] = append(byTop[folders[i]], path)
		}
	}
	contents := map[string]string{}
	for top, paths := range byTop {
		if repo := gitdir.At(top); repo != nil {
			maps.Copy(contents, h.committedIn(repo, paths))
		}
	}
	return contents
}

func (h *Environment) committedIn(repo *gitdir.Repo, paths []string) map[string]string {
	var tracked, queries []string
	for _, path := range paths {
		name, _ := files.Below(repo.Top, path)
		if ok, _ := repo.Tracks(name); ok && !strings.Contains(name, "\n") {
			tracked = append(tracked, path)
			queries = append(queries, "HEAD:"+name+"\n")
		}
	}
	if len(tracked) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	out, _ := h.supervisedGitWith(ctx, repo.Top, []byte(strings.Join(queries, "")), "cat-file", "--batch") // without it, more is withheld
	contents := map[string]string{}
	answers := bufio.NewReader(strings.NewReader(out))
	for _, path := range tracked {
		header, _ := answers.ReadString('\n')
		var id string
		var size int64
		if _, err := fmt.Sscanf(header, "%s blob %d\n", &id, &size); err != nil {
			continue
		}
		var content bytes.Buffer
		_, _ = io.CopyN(&content, answers, size)
		_, _ = answers.Discard(len("\n"))
		contents[path] = content.String()
	}
	return contents
}
