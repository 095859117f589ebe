// Package claude describes Claude Code.
package claude

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/connect/hook"
	"github.com/lapwing/lapwing/internal/machine"
)

const timeoutUnit = time.Second

// CLI is Claude Code's descriptor.
var CLI = &agentcli.CLI{
	Name:           "claude",
	Title:          "Claude Code",
	InstallCommand: "npm install -g @anthropic-ai/claude-code",
	LoginHelp:      "run `claude auth login`, or set ANTHROPIC_API_KEY, or set CLAUDE_CODE_OAUTH_TOKEN to what `claude setup-token` prints",
	Provider:       provider,

	Hosts:    []string{"api.anthropic.com", "console.anthropic.com", "platform.claude.com", "claude.ai"},
	Access:   access,
	Prepare:  prepare,
	Homes:    homes,
	KeyFiles: func(agentcli.Env) []string { return managedFilesIn(managedFolder()) },

	SettingsFiles: []string{
		".mcp.json", ".claude/settings.json", ".claude/settings.local.json", ".claude/hooks/**", ".claude/scripts/**",
		".claude/commands/**", ".claude/skills/**", ".claude/agents/**", ".claude/plugins/**", ".claude/output-styles/**", ".claude/rules/**",
		".claude/workflows/**", ".claude/scheduled_tasks.json",
	},
	InstructionFile: "CLAUDE.md",

	NewDriver: func() agentcli.Driver { return newDriver() },
	ToolVerbs: map[string]string{
		"bash":  agentcli.VerbRun,
		"write": "edit", "notebookedit": "edit",
		"grep": "search", "glob": "search", "websearch": "search",
		"webfetch": "fetch",
	},
	Hook: hook.Protocol{
		Events: map[hook.Moment]string{hook.Tool: "PreToolUse", hook.Prompt: "UserPromptSubmit", hook.Stop: "Stop", hook.End: "SessionEnd"},
		Tools: map[string]hook.Translator{
			"bash":         hook.Shell,
			"monitor":      monitor,
			"write":        hook.WriteFile,
			"edit":         hook.EditFile,
			"multiedit":    hook.EditFile,
			"notebookedit": editNotebook,
		},
		DeniesByPermission: true,
	},
	Session: session,
}

func homes(env agentcli.Env) []agentcli.Home {
	const variable = "CLAUDE_CONFIG_DIR"
	account := ".claude.json"
	if env.Get(variable) == "" {
		account = "../.claude.json"
	}
	return []agentcli.Home{{
		Path:     env.Folder(variable, ".claude"),
		Variable: variable,
		Linked: []string{
			"settings.json", "*.md", "*.sh", "*.py", "*.js", "agents", "commands", "hooks", "local",
			"output-styles", "plugins", "rules", "scripts", "skills",
		},
		Copied:       []string{account},
		LoginFile:    loginFile,
		SecretFields: []string{"accessToken", "refreshToken", "idToken", "clientSecret"},
	}}
}

func prepare(l *agentcli.Launch) error {
	edit := func(content []byte) ([]byte, error) { return accountFor(l.Dir, content) }
	if err := l.EditSettings(".claude.json", edit); err != nil {
		return err
	}
	return useGateway(l)
}

// accountFor returns the account's file for work in dir: without what the user has typed, or other projects' MCP servers.
func accountFor(dir string, content []byte) ([]byte, error) {
	account := object{}
	_ = json.Unmarshal(content, &account) // a new user has none
	projects, _ := account["projects"].(object)
	own := projectKeys(dir)
	for key, project := range projects {
		fields, _ := project.(object)
		delete(fields, "history")
		delete(fields, "lastSessionFirstPrompt")
		if !slices.Contains(own, key) {
			delete(fields, "mcpServers")
		}
	}
	return json.Marshal(account)
}

// monitor translates the Monitor tool, whose command is optional.
func monitor(args json.RawMessage) (*machine.Action, error) {
	action, err := hook.Shell(args)
	if err != nil || action.Command == "" {
		return nil, err
	}
	return action, nil
}

func editNotebook(args json.RawMessage) (*machine.Action, error) {
	var in struct {
		Path   string `json:"notebook_path"`
		Source string `json:"new_source"`
	}
	if err := json.Unmarshal(args, &in); err != nil {
		return nil, err
	}
	return &machine.Action{Edits: []machine.Edit{{Path: in.Path, New: in.Source}}}, nil
}
