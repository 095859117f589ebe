package codex

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/connect/gateway"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/text"
)

// The routes that are not providers of the user's own.
const (
	builtIn = "openai"
	// account is where Codex reads the policy of a ChatGPT workspace, without which it will not start.
	account = "chatgpt-account"
)

// modelConfig is what config.toml says of where models are.
type modelConfig struct {
	Provider   string                    `toml:"model_provider"`
	Store      string                    `toml:"cli_auth_credentials_store"`
	OpenAIURL  string                    `toml:"openai_base_url"`
	ChatGPTURL string                    `toml:"chatgpt_base_url"`
	Providers  map[string]providerConfig `toml:"model_providers"`
}

type providerConfig struct {
	URL        string            `toml:"base_url"`
	EnvKey     string            `toml:"env_key"`
	Token      string            `toml:"experimental_bearer_token"`
	Headers    map[string]string `toml:"http_headers"`
	EnvHeaders map[string]string `toml:"env_http_headers"`
	UsesLogin  bool              `toml:"requires_openai_auth"`
	Auth       *authCommand
	AWS        *struct{}
}

// An authCommand prints a provider's token.
type authCommand struct {
	Command   string
	Args      []string
	Dir       string `toml:"cwd"`
	RefreshMS *int64 `toml:"refresh_interval_ms"`
}

// tokenLifetime is the default of RefreshMS.
const tokenLifetime = 5 * time.Minute

func (c authCommand) helper(env agentcli.Env, file string) agentcli.KeyHelper {
	h := agentcli.KeyHelper{Name: "Codex's auth command", File: file, Script: text.ShellWord(c.Command), Lifetime: tokenLifetime}
	for _, arg := range c.Args {
		h.Script += " " + text.ShellWord(arg)
	}
	if c.Dir != "" {
		h.Dir = env.Path(filepath.Dir(file), c.Dir)
	}
	if c.RefreshMS != nil {
		h.Lifetime = time.Duration(*c.RefreshMS) * time.Millisecond
	}
	return h
}

func readConfig(file string) (config modelConfig) {
	source, _ := text.ReadFile(file, file)
	_ = toml.Unmarshal([]byte(source), &config) // Codex says what is wrong
	return config
}

func access(s agentcli.Setup) agentcli.Access {
	a := modelAccess(s)
	folder := home(s.Env).Path
	profiles, _ := filepath.Glob(folder + "/*.config.toml") // the only error is a bad glob
	sources := agentcli.ServerFiles(append(profiles, folder+"/config.toml", s.Dir+"/.codex/config.toml")...)
	for i := range profiles {
		sources[i].IsProfile = true
	}
	a.Servers = s.Servers(agentcli.ServerSettings{Tables: []string{"mcp_servers"}, Sources: sources, HasSwitch: true})
	return a
}

func modelAccess(s agentcli.Setup) (a agentcli.Access) {
	home := home(s.Env)
	file := filepath.Join(home.Path, "config.toml")
	config := readConfig(file)
	for _, p := range readConfig(s.Dir + "/.codex/config.toml").Providers { // only the user's own have a route
		a.Unused = append(a.Unused, p.Token)
	}
	user := newOpenAIUser(s.Env, home)

	a.Routes = []gateway.Route{user.route(builtIn, config.OpenAIURL)}
	if user.hasPlan() {
		host, _, _ := strings.Cut(cmp.Or(config.ChatGPTURL, "https://chatgpt.com"), "/backend-api")
		route := gateway.Route{Name: account, URL: host}
		route.Keys = a.Routes[0].Keys
		route.Reads = []string{"GET /backend-api/wham/config/bundle", "GET /backend-api/wham/config/requirements", "GET /backend-api/wham/accounts/check"}
		a.Routes = append(a.Routes, route)
	}
	for _, name := range slices.Sorted(maps.Keys(config.Providers)) {
		if p := config.Providers[name]; p.AWS == nil && name != builtIn && (p.URL != "" || p.UsesLogin) {
			a.Routes = append(a.Routes, user.providerRoute(name, p))
		}
	}

	chosen := cmp.Or(config.Provider, builtIn)
	switch {
	case a.Route(chosen) == nil:
		a.Keep = []string{"AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION"}
		a.Weaker = []string{agentcli.Bypasses("Codex with the provider " + chosen)}
	case chosen == builtIn && len(a.Route(builtIn).Keys) == 0 && (config.Store == "keyring" || config.Store == "auto"):
		// The kind of login decides the provider's address, and only Codex can see which it is.
		return agentcli.Access{Weaker: []string{agentcli.Bypasses("Codex with a login in a keychain")}}
	case config.Providers[chosen].Auth != nil:
		s.AddHelper(&a, a.Route(chosen), config.Providers[chosen].Auth.helper(s.Env, file))
	case chosen == builtIn && s.Env.Get("CODEX_ACCESS_TOKEN") != "": // Codex signs with it, or trades it for another
		a.Keep = []string{"CODEX_ACCESS_TOKEN"}
		a.Weaker = []string{agentcli.Exposes("CODEX_ACCESS_TOKEN")}
	}
	return a
}

// An openAIUser has keys in variables, and may have logged in.
type openAIUser struct {
	sources []agentcli.Env // the last counts
	// login is shared by all routes. auth.json has room for one stand-in, which works only on routes with the same Login.
	login *gateway.Login
}

func newOpenAIUser(env agentcli.Env, home agentcli.Home) openAIUser {
	u := openAIUser{sources: []agentcli.Env{env, machine.ReadDotenv(filepath.Join(home.Path, ".env"))}}
	u.login = &gateway.Login{
		File:        filepath.Join(home.Path, home.LoginFile),
		AccessField: "tokens.access_token", RefreshField: "tokens.refresh_token", IDField: "tokens.id_token", RenewedField: "last_refresh",
		TokenURL:  cmp.Or(u.getenv("CODEX_REFRESH_TOKEN_URL_OVERRIDE"), agentcli.ChatGPTTokenURL),
		Client:    agentcli.ChatGPTClient,
		SendsJSON: true,
	}
	return u
}

func (u openAIUser) getenv(name string) string { return slices.Concat(u.sources...).Get(name) }

// hasPlan reports whether Codex will use a ChatGPT subscription, and not an API key.
func (u openAIUser) hasPlan() bool {
	login := agentcli.ReadSettings(u.login.File)
	mode := login.Get("auth_mode").Str
	hasTokens := login.Get("tokens.access_token").Str != "" || u.getenv("CODEX_ACCESS_TOKEN") != ""
	storesKey := mode == "apikey" || mode == "" && login.Get("OPENAI_API_KEY").Str != ""
	return hasTokens && !storesKey && u.getenv("CODEX_API_KEY") == ""
}

// route returns one that takes the user's OpenAI key or login. url may be empty.
func (u openAIUser) route(name, url string) gateway.Route {
	route := gateway.Route{Name: name, URL: cmp.Or(url, "https://api.openai.com/v1")}
	if u.hasPlan() {
		route.URL = cmp.Or(url, "https://chatgpt.com/backend-api/codex")
		route.Uncapped = true
	}
	agentcli.AddVariables(&route, []string{"CODEX_API_KEY", "OPENAI_API_KEY"}, u.sources...)
	route.AddKey("auth.json", agentcli.ReadSettings(u.login.File).Get("OPENAI_API_KEY").Str)
	route.AddLogin("", u.login)
	return route
}

func (u openAIUser) providerRoute(name string, p providerConfig) gateway.Route {
	route := gateway.Route{Name: name, URL: p.URL}
	if p.UsesLogin {
		route = u.route(name, p.URL)
	}
	agentcli.AddVariables(&route, []string{p.EnvKey}, u.sources...)
	route.AddKey("experimental_bearer_token", p.Token)
	for header, value := range p.Headers {
		route.AddHeaders([]string{header + ":" + value})
	}
	for header, variable := range p.EnvHeaders {
		if value := u.getenv(variable); value != "" {
			route.AddHeaders([]string{header + ":" + value})
		}
	}
	return route
}
