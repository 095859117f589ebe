package machine

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// listSecretFiles returns those of the survey, and those that are known by their place.
func (h *Environment) listSecretFiles() []secretFile {
	listed := h.surveyedFiles()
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

// surveyedFiles returns the survey's files, also as a worktree has them.
func (h *Environment) surveyedFiles() (listed []secretFile) {
	checkout := h.checkout()
	surveyed := slices.Clone(h.survey().Secrets)
	for _, path := range sandbox.DotenvsIn(h.Dir) { // the user may add one while a run is parked
		surveyed = append(surveyed, spec.SecretFile{Path: checkout.original(files.Real(path))})
	}
	for _, entry := range surveyed {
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
	clean, variables = f.redact(content, f.committed)
	return clean, variables, clean == content
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func withoutCR(s string) string { return lineEnds.Replace(s) }
