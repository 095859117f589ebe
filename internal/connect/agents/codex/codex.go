// Package codex describes OpenAI's Codex CLI.
package codex

import (
	"time"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/connect/hook"
)

const timeoutUnit = time.Second

// CLI is Codex's descriptor.
var CLI = &agentcli.CLI{
	Name:           "codex",
	Title:          "Codex",
	InstallCommand: "npm install -g @openai/codex",
	LoginHelp:      "run `codex login`, or set CODEX_API_KEY",
	Provider:       "openai",

	Hosts:   []string{"api.openai.com", "auth.openai.com", "chatgpt.com"},
	Access:  access,
	Prepare: useGateway,
	Homes:   func(env agentcli.Env) []agentcli.Home { return []agentcli.Home{home(env)} },

	SettingsFiles: []string{
		".codex/config.toml", ".codex/hooks.json", ".codex/hooks/**", ".codex/skills/**", ".codex/agents/**", ".codex/rules/**",
		".agents/skills/**", ".agents/plugins/**",
	},

	NewDriver: func() agentcli.Driver { return &driver{} },
	Hook: hook.Protocol{
		Events:             map[hook.Moment]string{hook.Tool: "PreToolUse", hook.Prompt: "UserPromptSubmit", hook.Stop: "Stop", hook.End: "SessionEnd"},
		Tools:              map[string]hook.Translator{"bash": hook.Shell, "apply_patch": hook.ApplyPatch},
		DeniesByPermission: true,
	},
	Session: session,
}

func home(env agentcli.Env) agentcli.Home {
	return agentcli.Home{
		Path:     env.Folder("CODEX_HOME", ".codex"),
		Variable: "CODEX_HOME",
		Linked: []string{
			"*.md", "*.sh", "*.py", "*.config.toml", ".env", "agents", "hooks", "hooks.json", "packages", "prompts", "rules",
			"skills/[^.]*", "plugins/cache/*", // it writes its own skills and plugins beside these
		},
		Copied:       []string{"config.toml", "models_cache.json", "installation_id"},
		LoginFile:    "auth.json",
		SecretFields: []string{"access_token", "refresh_token", "id_token", "OPENAI_API_KEY", "personal_access_token", "agent_identity", "agent_private_key", "api_key"},
	}
}
