package gemini

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/connect/gateway"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/spec"
)

const (
	// keyRoute is for an API key, and loginRoute for a Google account.
	keyRoute   = "google"
	loginRoute = "code-assist"

	methodSetting = "security.auth.selectedType"
	byKey         = "gemini-api-key"
	byLogin       = "oauth-personal"
	byVertex      = "vertex-ai"
)

var (
	urlVariable  = spec.GoogleAPI.URLVariable()
	keyVariables = spec.GoogleAPI.KeyVariables
)

// extensionSource matches the folder that an extension was linked or copied from.
var extensionSource = regexp.MustCompile(`"source":\s*"(/[^"]+)"`)

func access(s agentcli.Setup) (a agentcli.Access) {
	home := homes(s.Env)[0]
	own := agentcli.Env(machine.ReadDotenv(home.Path + "/.env"))
	sources := []agentcli.Env{own, dotenv(&a, s, home, slices.Concat(own, s.Env)), s.Env}
	env := slices.Concat(sources...)
	extensions, _ := filepath.Glob(home.Path + "/extensions/*/.gemini-extension-install.json") // the only error is a bad glob
	a.Needed = slices.Concat(s.Imports(home.Path+"/GEMINI.md"), s.PathsIn(extensionSource, extensions...))
	a.Servers = s.Servers(serverSettings(home.Path, s.Dir))
	a.Env = append(a.Env, settingsIn(slices.Concat(sources[:2]...), s.Env)...)

	// Even when it is not used, its keys get stand-ins.
	route := gateway.Route{Name: keyRoute, URL: cmp.Or(env.Get(urlVariable), spec.GoogleAPI.URL)}
	agentcli.AddVariables(&route, keyVariables, sources...)

	switch method := method(s, home, env); method {
	case "", byKey, "gateway":
		if method != "" {
			route.Variables = []string{urlVariable}
		}
		route.AddHeaders(customHeaders(env))
		if env.Get("GEMINI_API_KEY") == "" {
			key := sealedKey(home)
			route.AddVariable("GEMINI_API_KEY", key)
			if key == "" {
				keepSealed(&a, home)
			}
		}
		a.Routes = []gateway.Route{route}
	case byLogin:
		a.Routes = []gateway.Route{route, codeAssist(s, home, env)}
		a.Env = append(a.Env, "GOOGLE_GENAI_USE_GCA=true") // take the token from its variable, and do not check it
		if len(a.Route(loginRoute).Keys) == 0 {
			keepSealed(&a, home)
		}
	default:
		a.Keep = []string{"GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN"}
		a.Weaker = []string{agentcli.Bypasses("Gemini CLI with " + method)}
		for _, name := range keyVariables { // it would find them blanked in a .env file
			if env.Get(name) != "" {
				a.Env = append(a.Env, name+"="+env.Get(name))
			}
		}
	}
	return a
}

// settingsIn returns the CLI's settings among the variables of .env files, since the sandbox
// may hide those. The user's environment outranks them.
func settingsIn(dotenv, user agentcli.Env) agentcli.Env {
	return slices.DeleteFunc(sandbox.CleanEnv(dotenv, nil), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !files.MatchesAny([]string{"GEMINI_*", "GOOGLE_*"}, name) || name == urlVariable || user.Get(name) != ""
	})
}

// dotenv returns the variables of the CLI's .env file, and adds to a what follows from using it.
// One that the agent can write gives only keys, and only if they are for the address in
// user, which holds the variables that the agent cannot change.
func dotenv(a *agentcli.Access, s agentcli.Setup, home agentcli.Home, user agentcli.Env) agentcli.Env {
	file := dotenvFile(s, home)
	env := agentcli.Env(machine.ReadDotenv(file))
	protected := !s.ReadOnly && file == s.Dir+"/.gemini/.env"
	if protected || !files.Within(s.Dir, file) {
		return env
	}

	keys := slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(keyVariables, name)
	})
	if named := env.Get(urlVariable); named == "" || named == user.Get(urlVariable) {
		return keys
	}
	a.Weaker = append(a.Weaker, "The address in "+file+" is ignored, since the agent can change it, and so is any key there. "+
		"Set "+urlVariable+" and GEMINI_API_KEY in your environment or in ~/.gemini/.env.")
	for _, name := range keyVariables {
		if keys.Get(name) != "" && user.Get(name) == "" { // or the CLI would read it from the file, and send it to the gateway itself
			a.Env = append(a.Env, name+"="+gateway.StandIn)
		}
	}
	return nil
}

// dotenvFile returns the one .env file that the CLI would read.
func dotenvFile(s agentcli.Setup, home agentcli.Home) string {
	var candidates []string
	for dir := s.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		candidates = append(candidates, dir+"/.gemini/.env", dir+"/.env")
	}
	for _, file := range append(candidates, home.Path+"/.env", filepath.Dir(home.Path)+"/.env") {
		if _, err := os.Stat(file); err == nil {
			return file
		}
	}
	return os.DevNull
}

// method returns how the CLI will authenticate, or nothing if it has no way.
func method(s agentcli.Setup, home agentcli.Home, env agentcli.Env) string {
	project := agentcli.ReadSettings(s.Dir + "/.gemini/settings.json").Get(methodSetting).Str
	if s.ReadOnly && project != byKey && project != byLogin {
		// A CLI that plays the model starts in mid-lap, when the agent may have written that file.
		// Any other method would take it off the gateway, and so give it the real keys.
		project = ""
	}
	chosen := cmp.Or(project, agentcli.ReadSettings(home.Path+"/settings.json").Get(methodSetting).Str)
	switch {
	case chosen != "":
		return chosen
	case env.Get("GOOGLE_GENAI_USE_GCA") == "true":
		return byLogin
	case env.Get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
		return byVertex
	case env.Get("GEMINI_API_KEY") != "":
		return byKey
	case env.Get("CLOUD_SHELL") == "true", env.Get("GEMINI_CLI_USE_COMPUTE_ADC") == "true":
		return "compute-default-credentials"
	}
	return ""
}

// customHeaders splits its list at each comma that is followed by a header's name.
func customHeaders(env agentcli.Env) []string {
	list := regexp.MustCompile(`,([^,:]+:)`).ReplaceAllString(env.Get("GEMINI_CLI_CUSTOM_HEADERS"), "\n$1")
	return strings.Split(list, "\n")
}

func codeAssist(s agentcli.Setup, home agentcli.Home, env agentcli.Env) gateway.Route {
	const tokenVariable = "GOOGLE_CLOUD_ACCESS_TOKEN"
	route := gateway.Route{
		Name:      loginRoute,
		URL:       cmp.Or(env.Get("CODE_ASSIST_ENDPOINT"), "https://cloudcode-pa.googleapis.com"),
		Variables: []string{"CODE_ASSIST_ENDPOINT"},
		Reads:     []string{"GET /v1internal:getCodeAssistGlobalUserSetting"},
	}
	for _, read := range []string{"loadCodeAssist", "fetchAdminControls", "listExperiments", "retrieveUserQuota", "countTokens"} {
		route.Reads = append(route.Reads, "POST /v1internal:"+read)
	}
	route.AddHeaders(customHeaders(env))
	if env.Get("GOOGLE_GENAI_USE_GCA") != "" && env.Get(tokenVariable) != "" {
		route.AddVariable(tokenVariable, env.Get(tokenVariable))
		return route
	}
	route.AddLogin(tokenVariable, &gateway.Login{
		File:        filepath.Join(home.Path, home.LoginFile),
		AccessField: "access_token", RefreshField: "refresh_token", IDField: "id_token", ExpiryField: "expiry_date",
		TokenURL: "https://oauth2.googleapis.com/token",
		Client:   func() map[string]string { return oauthClient(s.Program) },
	})
	return route
}

// oauthClient reads the CLI's client id and client secret from its own code. Google publishes
// both there, and may change them with any release.
func oauthClient(program string) map[string]string {
	bundle, _ := filepath.Glob(filepath.Join(filepath.Dir(files.Real(program)), "*.js"))
	constants := regexp.MustCompile(`OAUTH_CLIENT_ID = "([^"]+";\s*\w+ OAUTH_CLIENT_SECRET = "[^"]+)"`)
	for _, file := range bundle {
		if found := agentcli.MatchesIn(constants, file); len(found) > 0 {
			pieces := strings.Split(found[0], `"`)
			return map[string]string{"client_id": pieces[0], "client_secret": pieces[len(pieces)-1]}
		}
	}
	return map[string]string{}
}

// useGateway says in the settings that the CLI has an API key. Given only a base URL,
// it would choose a method that it then refuses.
func useGateway(l *agentcli.Launch) error {
	route := l.Access.Route(keyRoute)
	if route == nil || len(route.Variables) == 0 {
		return nil
	}
	return l.SetSetting("settings.json", methodSetting, byKey)
}
