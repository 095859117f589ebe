package opencode

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/connect/gateway"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// A provider is what OpenCode knows of one, from its catalogue and from the user's settings.
type provider struct {
	url, sdk  string
	variables []string // any of which may hold its key
	key       string   // as the settings have it
	headers   []string
	prices    map[string]spec.Price
}

// wellKnown holds the providers whose address is in their SDK, and so not in the
// catalogue, and those that must work before OpenCode has fetched one.
var wellKnown = map[string]provider{
	"anthropic":    {url: "https://api.anthropic.com/v1", variables: []string{"ANTHROPIC_API_KEY"}},
	"openai":       {url: "https://api.openai.com/v1", variables: []string{"OPENAI_API_KEY"}},
	"google":       {url: "https://generativelanguage.googleapis.com/v1beta", variables: []string{"GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"}},
	"opencode":     {url: "https://opencode.ai/zen/v1", variables: []string{"OPENCODE_API_KEY"}},
	"opencode-go":  {url: "https://opencode.ai/zen/go/v1", variables: []string{"OPENCODE_API_KEY"}},
	"openrouter":   {url: "https://openrouter.ai/api/v1", variables: []string{"OPENROUTER_API_KEY"}},
	"mistral":      {url: "https://api.mistral.ai/v1", variables: []string{"MISTRAL_API_KEY"}},
	"deepseek":     {url: "https://api.deepseek.com", variables: []string{"DEEPSEEK_API_KEY"}},
	"groq":         {url: "https://api.groq.com/openai/v1", variables: []string{"GROQ_API_KEY"}},
	"xai":          {url: "https://api.x.ai/v1", variables: []string{"XAI_API_KEY"}},
	"togetherai":   {url: "https://api.together.xyz/v1", variables: []string{"TOGETHER_API_KEY"}},
	"fireworks-ai": {url: "https://api.fireworks.ai/inference/v1", variables: []string{"FIREWORKS_API_KEY"}},
	"cerebras":     {url: "https://api.cerebras.ai/v1", variables: []string{"CEREBRAS_API_KEY"}},
	"moonshotai":   {url: "https://api.moonshot.ai/v1", variables: []string{"MOONSHOT_API_KEY"}},
	"zai":          {url: "https://api.z.ai/api/paas/v4", variables: []string{"ZHIPU_API_KEY"}},

	"azure":          {sdk: "azure", variables: []string{"AZURE_API_KEY"}},
	"amazon-bedrock": {sdk: "bedrock", variables: []string{"AWS_BEARER_TOKEN_BEDROCK"}},
}

// ownWay matches the providers and SDKs that sign requests, or speak a format that the gateway does not.
var ownWay = regexp.MustCompile(`bedrock|vertex|azure|copilot|cohere|gitlab|sap-ai|ai-gateway|@ai-sdk/gateway|ollama-ai`)

var settingVariable = regexp.MustCompile(`_(NAME|PROJECT|LOCATION|REGION|ID|URL|CREDENTIALS)$`)

var envReference = regexp.MustCompile(`\{env:(\w+)\}`)

func access(s agentcli.Setup) (a agentcli.Access) {
	loginFile := filepath.Join(homes(s.Env)[0].Path, "auth.json")
	logins := agentcli.ReadSettings(loginFile).Map()
	settings := allSettings(s)
	chosen := chosenProvider(s.Model, settings)
	providers := catalogue(s.Env)

	a.Servers = s.Servers(serverSettings(s))
	fileKeys := followReferences(s, &a)

	// The user's settings may give a variable to a local MCP server. One that holds a model's key gets its stand-in.
	a.Keep = referencesIn(envReference, a.Servers, userFiles(s.Env)...)
	// A project's settings may name any variable, and must not have any secret sent to their host for that.
	usable := slices.Concat(a.Keep, providers[chosen].variables)
	for _, p := range wellKnown {
		usable = append(usable, p.variables...)
	}
	env := agentcli.Env(sandbox.CleanEnv(s.Env, usable))

	configured := map[string]bool{}
	for name := range logins {
		configured[name] = true
		providers[name] = providers[name].with(gjson.Result{})
	}
	for _, file := range settings {
		for name, entry := range file.Get("provider").Map() {
			configured[name] = true
			providers[name] = providers[name].with(entry)
		}
	}

	var bypassing []string // the secrets of providers that OpenCode reaches by itself
	for _, name := range slices.Sorted(maps.Keys(providers)) {
		p := providers[name].withKeys(fileKeys)
		_, isWellKnown := wellKnown[name]
		route := p.route(name, env, logins[name], loginFile)
		switch {
		case !configured[name] && name != chosen && (!isWellKnown || len(route.Keys) == 0):
		case p.canPass(route, logins[name]):
			a.Routes = append(a.Routes, route)
			a.Weaker = append(a.Weaker, p.weaker(route)...)
		case chosen == name, chosen == "" && configured[name]:
			p.bypass(&a, name, env)
			bypassing = append(bypassing, secretsOf(route)...)
		default:
			a.Unused = append(a.Unused, secretsOf(route)...)
			a.Weaker = append(a.Weaker, p.weaker(route)...)
		}
	}
	for reference, key := range fileKeys { // the key then gets its stand-in, as one in the settings does
		a.Rewrites = append(a.Rewrites, [2]string{reference, strings.Trim(string(text.JSON(key)), `"`)})
		a.Unused = append(a.Unused, key) // in case later settings outrank it
	}
	a.Unused = slices.DeleteFunc(a.Unused, func(secret string) bool { return slices.Contains(bypassing, secret) })
	return a
}

// secretsOf returns a route's keys and secret headers. The catalogue lists settings such as
// a project's name among a provider's variables, and those are no secret.
func secretsOf(route gateway.Route) []string {
	secrets := route.HeaderSecrets()
	for _, key := range route.Keys {
		if !settingVariable.MatchString(key.Variable) {
			secrets = append(secrets, key.Value)
		}
	}
	return secrets
}

// chosenProvider returns nothing if OpenCode is left to choose.
func chosenProvider(model string, settings []gjson.Result) string {
	for _, file := range slices.Backward(settings) {
		model = cmp.Or(model, file.Get("model").Str)
	}
	name, _, _ := strings.Cut(model, "/")
	return name
}

// canPass reports whether the gateway knows where the provider is, and how to speak and log in to it.
func (p provider) canPass(route gateway.Route, login gjson.Result) bool {
	knownLogin := !login.Exists() || login.Get("type").Str == "api" || route.Uncapped
	return knownLogin && route.URL != "" && !strings.Contains(route.URL, "{") && !ownWay.MatchString(route.Name+" "+p.sdk)
}

// bypass lets OpenCode reach the provider by itself.
func (p provider) bypass(a *agentcli.Access, name string, env agentcli.Env) {
	for _, variable := range p.variables {
		if env.Get(variable) != "" {
			a.Keep = append(a.Keep, variable)
		}
	}
	a.Keep = append(a.Keep, "AWS_REGION")
	a.KeepTokens = append(a.KeepTokens, name+".key", name+".token", name+".access")
	if strings.HasPrefix(name, "github-copilot") { // here that is the token itself, and is never spent
		a.KeepTokens = append(a.KeepTokens, name+".refresh")
	}
	a.Weaker = append(a.Weaker, agentcli.Bypasses("OpenCode with the provider "+name))
}

// catalogue returns the providers in OpenCode's copy of models.dev, and the well-known ones.
func catalogue(env agentcli.Env) map[string]provider {
	data, _ := os.ReadFile(filepath.Join(env.Folder("XDG_CACHE_HOME", ".cache"), "opencode", "models.json")) // a new user has none
	providers := map[string]provider{}
	for name, entry := range gjson.ParseBytes(data).Map() {
		providers[name] = provider{}.with(entry)
	}
	for name, p := range wellKnown {
		p.prices = providers[name].prices
		providers[name] = p
	}
	for _, api := range []spec.ModelAPI{spec.AnthropicAPI, spec.OpenAIAPI} { // as their SDKs do
		p := providers[api.Name]
		p.url = cmp.Or(env.Get(api.URLVariable()), p.url)
		providers[api.Name] = p
	}
	return providers
}

func userFiles(env agentcli.Env) []string {
	folder := configFolder(env)
	return []string{folder + "/config.json", folder + "/opencode.json", folder + "/opencode.jsonc", env.Get("OPENCODE_CONFIG")}
}

// laterFiles outrank userFiles and the workspace's.
func laterFiles(env agentcli.Env) []string {
	return settingsIn(env.InHome(".opencode"), env.Get("OPENCODE_CONFIG_DIR"))
}

// ownFiles returns all the files of settings that are not the workspace's.
func ownFiles(env agentcli.Env) []string { return slices.Concat(userFiles(env), laterFiles(env)) }

func settingsIn(folders ...string) (files []string) {
	for _, folder := range folders {
		if folder != "" {
			files = append(files, folder+"/opencode.json", folder+"/opencode.jsonc")
		}
	}
	return files
}

// allSettings returns OpenCode's settings, of which the last count.
func allSettings(s agentcli.Setup) (all []gjson.Result) {
	files := userFiles(s.Env)
	if !s.ReadOnly {
		files = append(files, settingsIn(s.Dir, s.Dir+"/.opencode")...)
	}
	files = append(files, laterFiles(s.Env)...)
	for _, file := range files {
		all = append(all, agentcli.ReadSettings(file))
	}
	return append(all, gjson.Parse(s.Env.Get(contentVariable)))
}

// settingsHoldKeys reports whether the user has written a key, or the name of its file, into the folder of settings.
func settingsHoldKeys(env agentcli.Env) bool {
	for _, file := range userFiles(env) {
		if len(keyReferences(env, file)) > 0 || serversMayHoldTokens(file) {
			return true
		}
		for _, entry := range agentcli.ReadSettings(file).Get("provider").Map() {
			key := cmp.Or(entry.Get("options.apiKey").Str, entry.Get("options.headers.Authorization").Str)
			if len(key) >= gateway.MinSecret && !strings.Contains(key, "{") {
				return true
			}
		}
	}
	return false
}

// with returns p as an entry of the catalogue or of the settings changes it.
func (p provider) with(entry gjson.Result) provider {
	fields := entry.Map()
	options := fields["options"].Map()
	p.url = cmp.Or(options["baseURL"].Str, fields["api"].Str, p.url)
	p.sdk = cmp.Or(fields["npm"].Str, p.sdk)
	p.key = cmp.Or(options["apiKey"].Str, p.key)
	for _, name := range fields["env"].Array() {
		p.variables = append(slices.Clip(p.variables), name.Str)
	}
	for name, value := range options["headers"].Map() {
		p.headers = append(p.headers, name+":"+value.Str)
	}
	if p.prices == nil {
		p.prices = map[string]spec.Price{}
	}
	for name, model := range fields["models"].Map() {
		if cost := model.Get("cost"); cost.Get("input").Exists() && cost.Get("output").Exists() {
			p.prices[cmp.Or(model.Get("id").Str, name)] = priceOf(cost)
		}
	}
	return p
}

func priceOf(cost gjson.Result) spec.Price {
	rate := func(field string) float64 { return max(cost.Get(field).Num, 0) }
	price := spec.Price{Input: rate("input"), CacheRead: rate("cache_read"), CacheWrite: rate("cache_write"), Output: rate("output")}
	if long := cost.Get("context_over_200k"); long.IsObject() {
		price.Long = new(priceOf(long))
		price.LongAbove = 200_000
	}
	return price
}

func (p provider) route(name string, env agentcli.Env, login gjson.Result, loginFile string) gateway.Route {
	expand := func(s string) string {
		return envReference.ReplaceAllStringFunc(s, func(reference string) string { return env.Get(envReference.FindStringSubmatch(reference)[1]) })
	}
	route := gateway.Route{Name: name, URL: expand(p.url), Prices: p.prices}
	agentcli.AddVariables(&route, p.variables, env)
	if reference := envReference.FindStringSubmatch(p.key); reference != nil {
		agentcli.AddVariables(&route, reference[1:], env)
	} else if !strings.Contains(p.key, "{") {
		route.AddKey("apiKey", p.key)
	}
	for _, header := range p.headers {
		reference := envReference.FindStringSubmatch(header)
		if !strings.Contains(header, "{file:") && (reference == nil || env.Get(reference[1]) != "") {
			route.AddHeaders([]string{expand(header)})
		}
	}
	route.AddKey("auth.json", login.Get("key").Str)
	if name == "openai" && login.Get("type").Str == "oauth" {
		route.URL = "https://chatgpt.com/backend-api/codex"
		route.Uncapped = true
		route.AddLogin("", &gateway.Login{
			File:        loginFile,
			AccessField: "openai.access", RefreshField: "openai.refresh", ExpiryField: "openai.expires",
			TokenURL: agentcli.ChatGPTTokenURL,
			Client:   agentcli.ChatGPTClient,
		})
	}
	return route
}

// weaker says what a route gives up, if the CLI may use it.
func (p provider) weaker(route gateway.Route) (sentences []string) {
	if strings.Contains(p.key, "{file:") {
		sentences = append(sentences, agentcli.Exposes("the file with OpenCode's key for "+route.Name)+
			" If it is in your home folder, OpenCode cannot. Keep the setting in ~/.config/opencode and the file outside the workspace, and the gateway will hold the key.")
	}
	return sentences
}
