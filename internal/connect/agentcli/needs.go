package agentcli

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
)

// grant gives a role what the CLI must read and reach, though its gate must not.
// No CLI needs to write beyond the workspace and Job.Scratch.
func (a Agent) grant(run *machine.Environment, role machine.Role, access Access) machine.Role {
	user := userEnv(run)
	var readable []string
	if a.Readable != nil { // first, since it may add to a home
		readable = a.Readable(user)
	}
	for _, h := range a.homes(user) {
		links, _ := h.settings(access)
		for _, target := range links {
			readable = append(readable, target)
			if !files.Within(files.Real(h.Path), target) { // so that its files of secrets are blanked
				role.Needed = append(slices.Clip(role.Needed), target)
			}
		}
	}
	slices.Sort(readable)
	role.Readable = slices.Concat(role.Readable, readable)
	if a.Path != "" {
		role.Readable = append(role.Readable, sandbox.PackagesOf(files.Real(a.Path)))
	}
	for _, path := range slices.Concat(access.Needed, linksIn(readable)) {
		if !run.RoleMayWrite(role, path) { // or it could lead to any file of the user's
			role.Needed = append(slices.Clip(role.Needed), files.Real(path))
		}
	}
	role.Hosts = slices.Concat(role.Hosts, a.Hosts)
	return role
}

// linksIn returns the links near the top of some folders. People often link a skill or a command from their dotfiles.
func linksIn(folders []string) (links []string) {
	for _, folder := range folders {
		for _, glob := range []string{"*", "*/*"} {
			names, _ := fs.Glob(os.DirFS(folder), glob) // the only error is a bad glob
			for _, name := range names {
				if _, err := os.Readlink(filepath.Join(folder, name)); err == nil {
					links = append(links, filepath.Join(folder, name))
				}
			}
		}
	}
	return links
}

// importLine matches a line by which a file of instructions takes in another.
var importLine = regexp.MustCompile(`(?:^|\s)@([~/.\w]\S*\.md)\b`)

// Imports returns the files that the user's own file of instructions takes in, as with @~/notes/style.md.
func (s Setup) Imports(file string) []string {
	all := []string{file}
	for i := 0; i < len(all); i++ {
		for _, path := range s.PathsIn(importLine, all[i]) {
			if !slices.Contains(all, path) {
				all = append(all, path)
			}
		}
	}
	return all[1:]
}

// PathsIn is MatchesIn for paths that the agent is to be shown. It passes over the files that an agent could have written.
func (s Setup) PathsIn(pattern *regexp.Regexp, settings ...string) (paths []string) {
	for _, file := range settings {
		if !s.IsOwn(file) {
			continue
		}
		for _, name := range MatchesIn(pattern, file) {
			paths = append(paths, s.Env.Path(filepath.Dir(files.Real(file)), name))
		}
	}
	return paths
}

// MatchesIn returns the first group of each match in some files.
func MatchesIn(pattern *regexp.Regexp, files ...string) (groups []string) {
	for _, file := range files {
		content, _ := os.ReadFile(file) // most are missing
		for _, match := range pattern.FindAllSubmatch(content, -1) {
			groups = append(groups, string(match[1]))
		}
	}
	return groups
}
