package opencode

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/machine/mcpconfig"
	"github.com/lapwing/lapwing/internal/text"
)

const serverTable = "mcp"

func serverSettings(s agentcli.Setup) agentcli.ServerSettings {
	sources := slices.Concat(
		ownSources(s, userFiles(s.Env)),
		agentcli.ServerFiles(settingsIn(s.Dir, s.Dir+"/.opencode")...),
		ownSources(s, laterFiles(s.Env)),
		[]agentcli.ServerSource{{Content: s.Env.Get(contentVariable)}},
	)
	return agentcli.ServerSettings{Tables: []string{serverTable}, Sources: sources, HasSwitch: true}
}

// ownSources reads the user's settings, whose references Lapwing can follow in OpenCode's place.
func ownSources(s agentcli.Setup, paths []string) []agentcli.ServerSource {
	sources := agentcli.ServerFiles(paths...)
	for i, path := range paths {
		if s.IsOwn(path) {
			sources[i].Resolve = func(value string) string { return resolve(s, filepath.Dir(path), value) }
		}
	}
	return sources
}

func resolve(s agentcli.Setup, folder, value string) string {
	value = envReference.ReplaceAllStringFunc(value, func(reference string) string {
		return s.Env.Get(envReference.FindStringSubmatch(reference)[1])
	})
	return fileReference.ReplaceAllStringFunc(value, func(reference string) string {
		path := s.Env.Path(folder, fileReference.FindStringSubmatch(reference)[1])
		content, err := text.ReadFile(path, path)
		if err != nil || !s.IsOwn(path) {
			return reference
		}
		return strings.TrimSpace(content)
	})
}

// referencesIn returns the names in one kind of reference, in the settings of some files as the agent finds them.
func referencesIn(pattern *regexp.Regexp, servers *agentcli.Servers, paths ...string) (names []string) {
	for _, source := range agentcli.ServerFiles(paths...) {
		for _, match := range pattern.FindAllStringSubmatch(servers.Edit(source.Content), -1) {
			names = append(names, match[1])
		}
	}
	return names
}

func serversMayHoldTokens(file string) bool {
	table := mcpconfig.Read(agentcli.ReadSettings(file).Raw, serverTable)
	return slices.ContainsFunc(slices.Collect(maps.Values(table)), mcpconfig.Server.MayHoldToken)
}
