package claude

import (
	"cmp"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/connect/gateway"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

const (
	provider    = "anthropic"
	loginFile   = ".credentials.json"
	accessToken = "claudeAiOauth.accessToken" // its path in loginFile
)

var (
	urlVariable  = spec.AnthropicAPI.URLVariable()
	keyVariables = spec.AnthropicAPI.KeyVariables
)

// cloudVariables make it sign its requests in a way of its own, which a gateway would break.
var cloudVariables = []string{
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_MANTLE",
	"CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_GATEWAY",
}

const certificateVariable = "CLAUDE_CODE_CLIENT_CERT"

// helperLifetime is how long Claude Code keeps its helper's key, unless a variable says otherwise.
const helperLifetime = 5 * time.Minute

// managedFolder is where the machine's administrator keeps settings.
func managedFolder() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/ClaudeCode"
	}
	return "/etc/claude-code"
}

func managedFilesIn(folder string) []string {
	dropIns, _ := filepath.Glob(folder + "/managed-settings.d/*.json") // the only error is a bad glob
	return append([]string{folder + "/managed-settings.json"}, dropIns...)
}

// marketplace matches the folder of a set of plugins, which may be one of the user's own.
var marketplace = regexp.MustCompile(`"installLocation":\s*"([^"]+)"`)

func access(s agentcli.Setup) agentcli.Access {
	a := accessUnder(s, managedFolder())
	home := homes(s.Env)[0].Path
	a.Servers = s.Servers(serverSettings(s))
	a.Needed = slices.Concat(s.Imports(home+"/CLAUDE.md"), s.PathsIn(marketplace, home+"/plugins/known_marketplaces.json"))
	return a
}

// accessUnder is access on a machine whose administrator keeps settings in managedFolder.
func accessUnder(s agentcli.Setup, managedFolder string) (a agentcli.Access) {
	home := homes(s.Env)[0]
	managedFiles := managedFilesIn(managedFolder)
	var helper agentcli.KeyHelper
	var helperJSON string

	// Each file of settings outranks the environment, and the files before it.
	sources := []agentcli.Env{s.Env}
	files := []string{home.Path + "/settings.json"}
	if !s.ReadOnly {
		files = append(files, s.Dir+"/.claude/settings.json", s.Dir+"/.claude/settings.local.json")
	}
	for _, file := range slices.Concat(files, managedFiles) {
		settings := agentcli.ReadSettings(file)
		var env agentcli.Env
		for name, value := range settings.Get("env").Map() {
			env = append(env, name+"="+value.String())
		}
		sources = append(sources, env)
		if script := settings.Get("apiKeyHelper"); script.Str != "" {
			helper = agentcli.KeyHelper{Name: "Claude Code's apiKeyHelper", File: file, Script: script.Str, Env: env, Lifetime: helperLifetime}
			helperJSON = script.Raw
		}
	}
	env := slices.Concat(sources...)
	managed := slices.Concat(sources[len(sources)-len(managedFiles):]...)

	route := gateway.Route{Name: provider, URL: cmp.Or(env.Get(urlVariable), spec.AnthropicAPI.URL), Variables: []string{urlVariable}}
	if lifetime, err := time.ParseDuration(env.Get("CLAUDE_CODE_API_KEY_HELPER_TTL_MS") + "ms"); err == nil {
		helper.Lifetime = lifetime
	}
	if helper.Script != "" {
		s.AddHelper(&a, &route, helper)
	}
	// Where Lapwing runs the user's helper, the CLI gets one that only prints a key.
	helperPrints := func(key string) {
		a.Rewrites = [][2]string{{helperJSON, string(text.JSON("echo " + text.ShellWord(key)))}}
	}
	if setting, keepTokens := wayAround(env, managed); setting != "" {
		if len(route.Keys) > 0 {
			helperPrints(route.Keys[0].Value)
		}
		a.Keep = []string{"ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_CLIENT_*", "CLAUDE_CODE_SKIP_*", "AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION"}
		a.KeepTokens = keepTokens
		a.Weaker = append(a.Weaker, agentcli.Bypasses("Claude Code with "+setting))
		return a
	}
	if len(route.Keys) > 0 {
		helperPrints(route.Keys[0].StandIn)
	}

	a.CAFiles = []string{env.Get("NODE_EXTRA_CA_CERTS")}
	agentcli.AddVariables(&route, keyVariables, sources...)
	route.AddHeaders(strings.Split(env.Get("ANTHROPIC_CUSTOM_HEADERS"), "\n"))
	route.AddKey("primaryApiKey", agentcli.ReadSettings(filepath.Join(home.Path, home.Copied[0])).Get("primaryApiKey").Str)
	route.AddLogin("", &gateway.Login{
		File:        filepath.Join(home.Path, home.LoginFile),
		AccessField: accessToken, RefreshField: "claudeAiOauth.refreshToken", ExpiryField: "claudeAiOauth.expiresAt",
		RefreshExpiryField: "claudeAiOauth.refreshTokenExpiresAt",
		TokenURL:           "https://platform.claude.com/v1/oauth/token",
		Client: func() map[string]string {
			return map[string]string{"client_id": "9d1c250a-e61b-44d9-88ed-5944d1962f5e"}
		},
		SendsJSON: true,
	})
	a.Routes = []gateway.Route{route}
	return a
}

func isOn(value string) bool { return !slices.Contains([]string{"", "0", "false"}, value) }

// wayAround returns the setting, if any, that takes Claude Code around the gateway, and its Access.KeepTokens.
func wayAround(env, managed agentcli.Env) (setting string, keepTokens []string) {
	for _, name := range cloudVariables {
		if isOn(env.Get(name)) {
			return name, nil
		}
	}
	// These two still use a subscription. Its refresh token works only once, and so stays outside.
	if isOn(env.Get(certificateVariable)) {
		return certificateVariable, []string{accessToken}
	}
	if managed.Get(urlVariable) != "" { // it outranks even --settings, so nothing can lead the CLI to the gateway
		return urlVariable + " in its managed settings", []string{accessToken}
	}
	return "", nil
}

func useGateway(l *agentcli.Launch) error {
	route := l.Access.Route(provider)
	if route == nil {
		return nil
	}
	// Whatever it asks of its account goes around the gateway, and is refused. Given a refresh
	// token, it might then try that, be refused again, and take itself to be logged out.
	if slices.ContainsFunc(route.Keys, func(k gateway.Key) bool { return k.Login != nil }) {
		if err := l.SetSetting(loginFile, "claudeAiOauth.refreshToken", nil); err != nil {
			return err
		}
	}
	// An address in the user's settings would outrank the environment.
	return l.SetSetting("settings.json", "env."+urlVariable, l.GatewayURL(*route))
}
