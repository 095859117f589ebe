// Package gemini describes Gemini CLI.
package gemini

import (
	"os"
	"path/filepath"
	"time"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/connect/hook"
)

const timeoutUnit = time.Millisecond

// CLI is Gemini CLI's descriptor.
var CLI = &agentcli.CLI{
	Name:           "gemini",
	Title:          "Gemini CLI",
	InstallCommand: "npm install -g @google/gemini-cli",
	LoginHelp:      "run `gemini` and sign in, or set GEMINI_API_KEY",

	Hosts: []string{
		"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "aiplatform.googleapis.com",
		"oauth2.googleapis.com", "www.googleapis.com",
	},
	Access:  access,
	Prepare: prepare,
	Homes:   homes,

	SettingsFiles: []string{
		".gemini/settings.json", ".gemini/settings.local.json", ".gemini/.env", ".gemini/hooks/**",
		".gemini/commands/**", ".gemini/skills/**", ".gemini/agents/**", ".gemini/extensions/**", ".gemini/policies/**",
		".gemini/system.md", ".gemini/sandbox.Dockerfile", ".gemini/sandbox.bashrc",
	},
	InstructionFile: "GEMINI.md",

	NewDriver: func() agentcli.Driver { return &driver{} },
	ToolVerbs: map[string]string{
		"run_shell_command": agentcli.VerbRun,
		"write_file":        "edit", "replace": "edit",
		"read_file": "read", "list_directory": "list",
		"grep_search": "search", "glob": "search", "google_web_search": "search",
		"web_fetch": "fetch",
	},
	Hook: hook.Protocol{
		Events: map[hook.Moment]string{hook.Tool: "BeforeTool", hook.Prompt: "BeforeAgent", hook.Stop: "AfterAgent", hook.End: "SessionEnd"},
		Tools:  map[string]hook.Translator{"run_shell_command": hook.Shell, "write_file": hook.WriteFile, "replace": hook.EditFile},
	},
	Session: session,
}

func prepare(l *agentcli.Launch) error {
	// It looks for the skills that agents share beside its home, and so beside the temporary one.
	shared := filepath.Join(filepath.Dir(homes(l.Env)[0].Path), ".agents")
	if err := os.Symlink(shared, filepath.Join(l.Getenv("GEMINI_CLI_HOME"), ".agents")); err != nil {
		return err
	}
	return useGateway(l)
}

func homes(env agentcli.Env) []agentcli.Home {
	return []agentcli.Home{{
		Path:            filepath.Join(env.Folder("GEMINI_CLI_HOME", ""), ".gemini"),
		Variable:        "GEMINI_CLI_HOME",
		Subfolder:       ".gemini",
		Linked:          []string{"*.md", "*.sh", "*.py", "*.js", ".env", "agents", "commands", "extensions", "hooks", "policies", "skills"},
		Copied:          []string{"settings.json", "google_accounts.json", "installation_id"},
		LoginFile:       "oauth_creds.json",
		SecretFields:    []string{"access_token", "refresh_token", "id_token"},
		AlwaysTemporary: true,
	}}
}
