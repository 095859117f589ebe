package gemini

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
)

func serverSettings(home, dir string) agentcli.ServerSettings {
	paths := []string{home + "/settings.json", dir + "/.gemini/settings.json"}
	var allowed, excluded []string
	for _, file := range paths {
		allowed = append(allowed, agentcli.ListIn(file, "mcp.allowed")...)
		excluded = append(excluded, agentcli.ListIn(file, "mcp.excluded")...)
	}
	switches := agentcli.ReadSettings(home + "/mcp-server-enablement.json").Map() // as `gemini mcp disable` leaves them
	withholds := func(name string) (bool, string) {
		isName := func(entry string) bool { return strings.EqualFold(entry, name) }
		isOff := switches[strings.ToLower(name)].Get("enabled").Type == gjson.False
		return isOff || slices.ContainsFunc(excluded, isName) || len(allowed) > 0 && !slices.ContainsFunc(allowed, isName), ""
	}
	return agentcli.ServerSettings{Tables: []string{"mcpServers"}, Sources: agentcli.ServerFiles(paths...), Withholds: withholds}
}
