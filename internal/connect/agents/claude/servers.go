package claude

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
)

// projectKeys returns the folders under which the account's file may have the settings for dir:
// that itself, the top of its checkout, and the top of the checkout that that is a worktree of.
func projectKeys(dir string) []string {
	keys := []string{dir, files.Real(dir)}
	if common := sandbox.GitDir(dir); common != "" {
		keys = append(keys, filepath.Dir(common))
	}
	for top := files.Real(dir); top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			keys = append(keys, top)
			break
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// notInAToolsName matches what becomes an underscore when a server's name is put into its tools' names.
var notInAToolsName = regexp.MustCompile(`[^\w-]`)

func serverSettings(s agentcli.Setup) agentcli.ServerSettings {
	home := homes(s.Env)[0]
	account := filepath.Join(home.Path, home.Copied[0])
	settings := agentcli.ServerSettings{Tables: []string{"mcpServers"}, Sources: agentcli.ServerFiles(account, s.Dir+"/.mcp.json")}
	var disabled, allowed []string
	for _, key := range projectKeys(s.Dir) {
		path := "projects." + gjson.Escape(key)
		settings.Tables = append(settings.Tables, path+".mcpServers")
		disabled = append(disabled, agentcli.ListIn(account, path+".disabledMcpServers")...)
	}
	own := []string{home.Path + "/settings.json", s.Dir + "/.claude/settings.json", s.Dir + "/.claude/settings.local.json"}
	for _, file := range slices.Concat(own, managedFilesIn(managedFolder())) {
		allowed = append(allowed, agentcli.ListIn(file, "permissions.allow")...)
	}
	settings.Withholds = func(name string) (bool, string) {
		if slices.Contains(disabled, name) {
			return true, ""
		}
		rule := "mcp__" + notInAToolsName.ReplaceAllString(name, "_")
		allows := func(entry string) bool {
			return strings.HasPrefix(entry, rule+"__") || files.MatchesAny([]string{entry}, rule)
		}
		if !s.Plain || slices.ContainsFunc(allowed, allows) { // in any other case, it may be allowed when it asks
			return false, ""
		}
		return true, fmt.Sprintf("Claude Code goes without the MCP server %q. To give it that, put %q under permissions.allow in ~/.claude/settings.json.", name, rule)
	}
	return settings
}
