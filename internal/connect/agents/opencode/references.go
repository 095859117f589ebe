package opencode

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/text"
)

// fileReference stands, anywhere in the settings, for the content of a file.
var fileReference = regexp.MustCompile(`\{file:([^}]+)\}`)

// keyReferences returns the references in a file of settings that stand for a provider's key or header, with their paths.
func keyReferences(env agentcli.Env, file string) map[string]string {
	paths := map[string]string{}
	for _, entry := range agentcli.ReadSettings(file).Get("provider").Map() {
		secrets := entry.Get("options.apiKey").Str + entry.Get("options.headers").Raw
		for _, match := range fileReference.FindAllStringSubmatch(secrets, -1) {
			paths[match[0]] = env.Path(filepath.Dir(file), match[1])
		}
	}
	return paths
}

// followReferences takes in the files that the user's own settings refer to. It returns the content of those that
// hold keys, by reference, and has the sandbox show the others. A project's settings could name any file, and get none.
func followReferences(s agentcli.Setup, a *agentcli.Access) (keys map[string]string) {
	keys = map[string]string{}
	for _, file := range ownFiles(s.Env) {
		if !s.IsOwn(file) {
			continue
		}
		keyPaths := keyReferences(s.Env, file)
		for reference, path := range keyPaths {
			if content, err := text.ReadFile(path, path); err == nil && s.IsOwn(path) {
				keys[reference] = strings.TrimSpace(content)
			}
		}
		names := referencesIn(fileReference, a.Servers, file)
		for _, entry := range agentcli.ReadSettings(file).Get("[instructions,plugin,skills.paths].@flatten").Array() {
			name := strings.TrimPrefix(entry.Str, "file://")
			if filepath.IsAbs(name) || strings.HasPrefix(name, "~/") {
				names = append(names, name)
			}
		}
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return keyPaths["{file:"+name+"}"] != "" }) {
			paths, _ := filepath.Glob(s.Env.Path(filepath.Dir(file), name)) // OpenCode says what is missing
			a.Needed = append(a.Needed, paths...)
		}
	}
	return keys
}

// withKeys returns p with the keys in place of their references.
func (p provider) withKeys(keys map[string]string) provider {
	p.headers = slices.Clone(p.headers)
	for reference, key := range keys {
		p.key = strings.ReplaceAll(p.key, reference, key)
		for i, header := range p.headers {
			p.headers[i] = strings.ReplaceAll(header, reference, key)
		}
	}
	return p
}
