package agentcli

import (
	"context"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/gateway"
	"github.com/lapwing/lapwing/internal/machine"
)

// A Setup is what decides how an agent would reach its model, were the user to start it.
//
// Of the workspace, only a CLI's SettingsFiles may say where a key is sent. An agent can
// write any other file, and so could have the real key sent to a server of its own.
type Setup struct {
	Env     Env    // the user's, with real keys
	Dir     string // the workspace
	Program string // the CLI's path

	// Model and ReadOnly are as in Job.
	Model    string
	ReadOnly bool
	// Plain is set if Lapwing starts the CLI with its own flags, and not as an ACP agent or through a command.
	Plain bool

	ctx context.Context
	run *machine.Environment
}

// IsOwn reports whether a path is the user's alone, so that no agent of the run can have changed what is there.
func (s Setup) IsOwn(path string) bool { return !s.run.MayWrite(path) }

// An Access says how an agent reaches its models. It is worked out afresh for each job.
type Access struct {
	// Routes are served by the gateway. Wherever the agent would find one of their keys,
	// in a variable or in a temporary home, it finds the stand-in.
	Routes []gateway.Route
	// Env holds further NAME=value entries for the agent.
	Env []string
	// Unused holds secrets that no route needs, and that the agent would find all the same.
	// Each gets a stand-in that leads nowhere.
	Unused []string
	// Rewrites holds pairs of a text by which the settings fetch a key, and what the agent finds in its place.
	Rewrites [][2]string
	// Servers, if set, keeps the tokens of its MCP servers out of its settings.
	Servers *Servers
	// KeyFiles adds to the CLI's own.
	KeyFiles []string
	// Needed lists the files in the user's home folder that their own settings refer to.
	Needed []string
	// CAFiles hold certificate authorities that the CLI's settings have it trust.
	CAFiles []string

	// The rest is for what cannot pass through the gateway.

	// Keep holds globs for the variables that keep their secrets.
	Keep []string
	// KeepFiles names files of the first home that are copied although they hold a login.
	KeepFiles []string
	// KeepTokens holds paths in the login file, joined by dots, whose values are copied.
	// None may be a refresh token that works only once: spending the copy would log the user out.
	KeepTokens []string
	// Weaker tells the user, in sentences, what all that gives up.
	Weaker []string

	otherServers []*Servers // of the other programs in the sandbox
}

// Route returns the named route, or nil.
func (a Access) Route(name string) *gateway.Route {
	i := slices.IndexFunc(a.Routes, func(r gateway.Route) bool { return r.Name == name })
	if i < 0 {
		return nil
	}
	return &a.Routes[i]
}

// add takes in what another program in the same sandbox needs of that, and of the gateway.
func (a *Access) add(other Access) {
	a.Routes = append(a.Routes, other.Routes...)
	a.Env = append(a.Env, other.Env...)
	a.Unused = append(a.Unused, other.Unused...)
	a.Rewrites = append(a.Rewrites, other.Rewrites...)
	a.otherServers = append(a.otherServers, other.Servers)
	a.KeyFiles = append(a.KeyFiles, other.KeyFiles...)
	a.CAFiles = append(a.CAFiles, other.CAFiles...)
	a.Keep = append(a.Keep, other.Keep...)
	a.Weaker = append(a.Weaker, other.Weaker...)
}

func (a Access) keys() (keys []gateway.Key) {
	for _, route := range a.Routes {
		keys = append(keys, route.Keys...)
	}
	return keys
}

func (a Access) allServers() []*Servers {
	return slices.DeleteFunc(append([]*Servers{a.Servers}, a.otherServers...), func(s *Servers) bool { return s == nil })
}

// forAgent returns some settings, or any other text, as the agent finds it.
func (a Access) forAgent(content string) string {
	for _, servers := range a.allServers() {
		content = servers.Edit(content)
	}
	return a.withStandIns(content)
}

// withStandIns returns s with a stand-in for each key and secret header in it.
func (a Access) withStandIns(s string) string {
	for _, rewrite := range a.Rewrites {
		s = strings.ReplaceAll(s, rewrite[0], rewrite[1])
	}
	var pairs [][2]string
	for _, key := range a.keys() {
		pairs = append(pairs, [2]string{key.Value, key.StandIn})
	}
	for _, route := range a.Routes {
		for _, secret := range route.HeaderSecrets() { // the gateway sets these whatever the agent sends
			pairs = append(pairs, [2]string{secret, gateway.StandIn})
		}
	}
	for _, secret := range a.Unused {
		pairs = append(pairs, [2]string{secret, gateway.StandIn})
	}
	slices.SortStableFunc(pairs, func(a, b [2]string) int { return len(b[0]) - len(a[0]) }) // one key may begin another
	for _, pair := range pairs {
		if len(pair[0]) >= gateway.MinSecret {
			s = strings.ReplaceAll(s, pair[0], pair[1])
		}
	}
	return s
}

// Bypasses returns the sentence for Weaker about requests that go straight to a provider.
func Bypasses(what string) string {
	return what + " cannot pass through the gateway. So the agent's commands can read its credentials, and a budget can be overshot by one lap."
}

// Exposes returns the sentence for Weaker about a credential that the gateway cannot hold.
func Exposes(what string) string {
	return "The agent's commands can read " + what + ", and what they spend with it directly counts only if the agent reports it."
}

func exposesVariable(name string) string { return Exposes(name + ", which is in `env`") }

// AddVariables gives a route the keys in some variables. Of the sources, the last that has a variable
// counts. The values that it hides get stand-ins too, since their files are copied.
func AddVariables(route *gateway.Route, names []string, sources ...Env) {
	for _, name := range names {
		add := route.AddVariable
		for _, source := range slices.Backward(sources) {
			if value := source.Get(name); value != "" {
				add(name, value)
				add = route.AddKey
			}
		}
	}
}
