// Package opencode describes OpenCode. It has no hooks, so a plugin (plugin.js)
// calls the pre-tool hook, and Lapwing runs no loops in its sessions.
package opencode

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/connect/hook"
)

// CLI is OpenCode's descriptor.
var CLI = &agentcli.CLI{
	Name:           "opencode",
	Title:          "OpenCode",
	InstallCommand: "npm install -g opencode-ai",
	LoginHelp:      "run `opencode auth login`, or set your provider's key",

	Hosts: []string{
		"opencode.ai", "models.opencode.ai", "models.dev", "api.anthropic.com", "api.openai.com", "auth.openai.com", "chatgpt.com",
		"generativelanguage.googleapis.com", "openrouter.ai", "api.githubcopilot.com",
	},
	Access:   access,
	Prepare:  prepare,
	Homes:    homes,
	Readable: readable,
	KeyFiles: keyFiles,

	SettingsFiles: []string{
		"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc",
		".opencode/plugin/**", ".opencode/plugins/**", ".opencode/tool/**", ".opencode/tools/**",
		".opencode/command/**", ".opencode/commands/**", ".opencode/skill/**", ".opencode/skills/**",
		".opencode/agent/**", ".opencode/agents/**", ".opencode/mode/**", ".opencode/modes/**",
	},

	NewDriver: func() agentcli.Driver { return &driver{} },
	ToolVerbs: map[string]string{
		"bash":  agentcli.VerbRun,
		"write": "edit", "apply_patch": "edit",
		"grep": "search", "glob": "search", "websearch": "search",
		"webfetch": "fetch",
	},
	Hook: hook.Protocol{
		Events: map[hook.Moment]string{hook.Tool: "BeforeTool"},
		Tools: map[string]hook.Translator{
			"bash":        hook.Shell,
			"write":       hook.WriteFile,
			"edit":        hook.EditFile,
			"multiedit":   hook.EditFile,
			"apply_patch": hook.ApplyPatch,
		},
	},
}

func homes(env agentcli.Env) []agentcli.Home {
	all := []agentcli.Home{{
		Path:         filepath.Join(env.Folder("XDG_DATA_HOME", ".local/share"), "opencode"),
		Variable:     "XDG_DATA_HOME",
		Subfolder:    "opencode",
		LoginFile:    "auth.json",
		SecretFields: []string{"access", "refresh", "key", "token"},
	}, {
		Path:      filepath.Join(env.Folder("XDG_STATE_HOME", ".local/state"), "opencode"),
		Variable:  "XDG_STATE_HOME",
		Subfolder: "opencode",
		Copied:    []string{"model.json"},
	}}
	if settingsHoldKeys(env) {
		all = append(all, agentcli.Home{Path: configFolder(env), Variable: "XDG_CONFIG_HOME", Subfolder: "opencode", Linked: []string{"*"}, HoldsKeys: true})
	}
	return all
}

// readable returns its folders of settings, which it makes first: a sandbox can show only what exists.
func readable(env agentcli.Env) []string {
	initSettings(env)
	paths := []string{env.InHome(".opencode"), env.Get("OPENCODE_CONFIG_DIR"), env.Get("OPENCODE_CONFIG")}
	paths = append(paths, env.InHome(".claude/CLAUDE.md"), env.InHome(".claude/skills")) // it reads these too
	if !settingsHoldKeys(env) {                                                          // or it gets a temporary one
		paths = append(paths, configFolder(env))
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}

// keyFiles returns the user's files of settings that have no temporary copy, and the files that any name for a key.
func keyFiles(env agentcli.Env) (paths []string) {
	for _, file := range ownFiles(env) {
		if filepath.Dir(file) != configFolder(env) || file == env.Get("OPENCODE_CONFIG") {
			paths = append(paths, file)
		}
		paths = slices.AppendSeq(paths, maps.Values(keyReferences(env, file)))
	}
	return paths
}

// configFolder holds the user's settings. Unless they hold a key, the sandbox shows it read-only.
func configFolder(env agentcli.Env) string {
	return filepath.Join(env.Folder("XDG_CONFIG_HOME", ".config"), "opencode")
}
