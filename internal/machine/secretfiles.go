package machine

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// maxSecretFile is the size past which a suspected file is withheld unread.
const maxSecretFile = 16 << 20

// A secretFile is one that commands can reach, and that may hold the user's secrets.
type secretFile struct {
	path string // of its content
	// link, if set, is the name by which the project has it. What it leads to is shown, blanked, even in the home folder.
	link string
	// committed is what git has of it. Commands can read that anyway, and tests often need it.
	committed string
	// redact returns what commands may see of its content, and the variables that lost something.
	redact func(content, committed string) (clean string, variables []string)
	// isRoles marks one of a Role's KeyFiles.
	isRoles bool
}

// A secretList is what is worked out once for each list of the files that the user has added.
type secretList struct {
	added   []spec.SecretFile
	files   func() []secretFile
	blanked func() map[string]string // as when it was first asked for
}

func (h *Environment) secretList() *secretList {
	h.listing.Lock()
	defer h.listing.Unlock()
	added := h.addedSecrets()
	if h.listed == nil || !slices.Equal(h.listed.added, added) {
		list := func() []secretFile { return h.listSecretFiles(added) }
		h.listed = &secretList{added: added, files: sync.OnceValue(list), blanked: sync.OnceValue(h.Blanked)}
	}
	return h.listed
}

// addedSecrets returns the files of secrets that the user has added since the survey.
// With no watch to tell whose a file is, only the usual ones at the workspace's top count.
func (h *Environment) addedSecrets() (added []spec.SecretFile) {
	if h.secretWatch != nil {
		return h.secretWatch.added(h.secretRoots())
	}
	for _, path := range sandbox.DotenvsIn(h.Dir) {
		added = append(added, spec.SecretFile{Path: h.checkout().original(files.Real(path))})
	}
	return added
}

// listSecretFiles returns those of the survey, those added since, and those that are known by their place.
func (h *Environment) listSecretFiles(added []spec.SecretFile) []secretFile {
	listed := h.surveyedFiles(added)
	var paths []string
	for _, file := range listed {
		paths = append(paths, file.path)
	}
	committed := h.committed(paths)
	for i := range listed {
		listed[i].committed = committed[listed[i].path]
	}

	listed = append(listed, h.keyFilesOutside()...)
	configs, _ := gitdir.Settings(h.Dir)
	if common := sandbox.GitDir(h.Dir); common != "" {
		for _, dir := range gitdir.WithSubmodules(common) {
			configs = append(configs, filepath.Join(dir, "config"))
		}
	}
	for _, path := range configs {
		listed = append(listed, secretFile{path: files.Real(path), redact: redactSettings})
	}
	// Loaders search upwards, and some stop at a file that is there but cannot be read.
	for _, dir := range foldersAbove(h.userTop()) {
		listed = append(listed, secretFile{path: filepath.Join(dir, ".env"), redact: redactAll})
	}
	slices.SortStableFunc(listed, func(a, b secretFile) int { return cmp.Compare(a.path, b.path) })
	return slices.CompactFunc(listed, func(a, b secretFile) bool { return a.path == b.path })
}

// surveyedFiles returns the survey's files and the added ones, also as a worktree has them.
func (h *Environment) surveyedFiles(added []spec.SecretFile) (listed []secretFile) {
	checkout := h.checkout()
	for _, entry := range slices.Concat(h.survey().Secrets, added) {
		file := secretFile{path: cmp.Or(entry.Target, entry.Path), redact: redactionFor(entry.Path)}
		if entry.Target != "" {
			file.link = entry.Path
		}
		listed = append(listed, file)
		if twin := checkout.twin(file.path); twin != file.path {
			file.path = twin
			listed = append(listed, file)
		}
	}
	return listed
}

func redactionFor(path string) func(content, committed string) (string, []string) {
	switch name := filepath.Base(path); {
	case isDotenv(name):
		return func(content, committed string) (string, []string) {
			return redactDotenv(content, committed+samplesBeside(path))
		}
	case isCLISettings(path):
		return redactCLISettings
	case name == ".npmrc", strings.HasSuffix(path, "/.git/config"):
		return redactSettings
	case filepath.Ext(name) == ".pem":
		return redactPrivateKey
	}
	return redactAll
}

// redactAll leaves only what git would show anyway.
func redactAll(_, committed string) (string, []string) { return committed, nil }

func redactSettings(content, _ string) (string, []string) { return sandbox.Redact(content), nil }

// redactPrivateKey spares a file of certificates alone.
func redactPrivateKey(content, committed string) (string, []string) {
	if text.HoldsKey(content) {
		return committed, nil
	}
	return content, nil
}

// redacted returns what commands may see of a file whose content is now at source.
func (f secretFile) redacted(source string) (clean string, variables []string, isWhole bool) {
	info, err := os.Lstat(source)
	if err != nil || !info.Mode().IsRegular() && info.Mode().Type() != os.ModeNamedPipe { // git's config is often /dev/null
		return "", nil, true
	}
	data, err := files.Read(os.OpenFile, source, maxSecretFile)
	if err != nil { // password managers serve .env through a pipe
		return "", nil, false
	}
	content := string(data)
	if withoutCR(content) == withoutCR(f.committed) {
		return content, nil, true
	}
	if isUnsearchable(source, content) {
		return "", nil, false
	}
	clean, variables = f.redact(content, f.committed)
	return clean, variables, clean == content
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func withoutCR(s string) string { return lineEnds.Replace(s) }

// isUnsearchable reports whether a file is binary or in UTF-16, where no pattern finds a secret. Only a .env is decoded first.
func isUnsearchable(path, content string) bool {
	return strings.ContainsRune(content, 0) && !isDotenv(path)
}
