package machine

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/mcpconfig"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// keyFileSuffixes returns how the paths of the Host's KeyFiles end, in a project. Only files of settings
// count there: an agent might have named any other, to have a test blanked.
func (h *Host) keyFileSuffixes() (suffixes []string) {
	for _, name := range h.KeyFiles {
		if isCLISettings(name) {
			suffixes = append(suffixes, filepath.Join("/", name))
		}
	}
	return suffixes
}

// keyFilesOutside returns those of the Host's KeyFiles that lie outside the project.
func (h *Environment) keyFilesOutside() (found []secretFile) {
	homes := sandbox.Homes(h.Env)
	var paths []string
	for _, folder := range foldersAbove(h.userTop()) {
		if !files.WithinAny(homes, folder) { // or it is hidden
			paths = append(paths, h.keyFilesIn(folder, h.KeyFiles)...)
		}
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if !files.Within(h.userTop(), path) {
			found = append(found, secretFile{path: path, redact: redactionFor(path)})
		}
	}
	return found
}

// isCLISettings tells a file that has settings beside its keys from one that is all secret, or a .env file.
func isCLISettings(path string) bool {
	return slices.Contains([]string{".json", ".jsonc", ".toml"}, filepath.Ext(path)) && !workspace.IsSecret(path)
}

// keyFilesIn returns the paths of the named files that exist, where a relative name starts at a real folder.
func (h *Environment) keyFilesIn(folder string, names []string) (paths []string) {
	for _, name := range names {
		path := files.From(folder, name)
		if filepath.IsAbs(name) && !h.MayWrite(filepath.Dir(path)) { // a link that only the user can have made
			path = files.Real(path)
		}
		if name != "" && exists(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// secretFilesFor returns the files of secrets that a role can reach, with stand-ins in its own KeyFiles.
func (h *Environment) secretFilesFor(role Role) []secretFile {
	all := slices.Clone(h.secretList().files())
	for _, folder := range role.Needed { // that of a plugin, say, may be a project too
		search := workspace.SecretSearch{Top: folder, Skip: files.Real(h.Home)}
		for _, path := range search.Find() {
			if !slices.ContainsFunc(all, func(file secretFile) bool { return file.path == path }) {
				all = append(all, secretFile{path: path, redact: redactionFor(path)})
			}
		}
	}
	withStandIns := func(content, _ string) (string, []string) { return role.WithStandIns(content), nil }
	paths := h.keyFilesIn(files.Real(h.Dir), role.KeyFiles)
	committed := h.committedInProject(paths...)
	for _, path := range paths {
		i := slices.IndexFunc(all, func(file secretFile) bool { return file.path == path })
		switch {
		case i < 0:
			all = append(all, secretFile{path: path, committed: committed[path], redact: withStandIns, isRoles: true})
		case isCLISettings(path): // any other stays blanked, since it may hold far more than a model's key
			all[i].redact = withStandIns
			all[i].isRoles = true
		}
	}
	return all
}

// committedInProject returns what the project's git has of some files. Commands cannot read the history of any other repository.
func (h *Environment) committedInProject(paths ...string) map[string]string {
	top := h.ProjectTop(files.Real(h.Dir))
	return h.committed(slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !files.Within(top, path) }))
}

// IsCommitted reports whether the project's git has a file with this content. Commands find such a file as it is.
func (h *Environment) IsCommitted(path, content string) bool {
	path = files.Real(path)
	committed, isTracked := h.committedInProject(path)[path]
	return isTracked && withoutCR(committed) == withoutCR(content)
}

// Withholds reports whether the sandbox's commands find the file at path without some of its secrets.
func (r *Sandbox) Withholds(path string) bool {
	return slices.ContainsFunc(r.withheld, func(w withholding) bool { return w.real == files.Real(path) })
}

// secretString matches a string in JSON or TOML whose name suggests a credential.
// Its groups are what comes before the string, and the string in its quotes.
var secretString = lazy.Regexp(`(?i)((?:key|token|auth|secret|passw|credential|headers)[\w-]*["']?\s*[:=]\s*)("(?:\\.|[^"\\]){8,}"|'[^']{8,}')`)

// redactCLISettings empties the credentials in JSON or TOML, other than those that are committed.
func redactCLISettings(content, committed string) (string, []string) {
	content = mcpconfig.WithoutTokens(content, committed)
	clean := secretString().ReplaceAllStringFunc(content, func(setting string) string {
		match := secretString().FindStringSubmatch(setting)
		isReference := strings.Contains(match[2], "${") || strings.Contains(match[2], "{env:")
		if isReference || strings.Contains(committed, match[2]) {
			return setting
		}
		return match[1] + `""`
	})
	return sandbox.CutSecrets(clean), nil
}
