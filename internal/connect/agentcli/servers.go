package agentcli

import (
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/gateway"
	"github.com/lapwing/lapwing/internal/machine/mcpconfig"
	"github.com/lapwing/lapwing/internal/text"
)

// An agent's commands can read all that its CLI can. So the CLI gets no token of an MCP server that the job
// cannot call, and the gateway holds those of remote servers. A local server runs beside the commands, and needs its own.

// ServerSettings say where a CLI lists its MCP servers, and which of them it may call.
type ServerSettings struct {
	// Tables are paths in its settings, as gjson writes them.
	Tables []string
	// Sources hold its settings, of which the last count.
	Sources []ServerSource
	// HasSwitch is set if entries of one name are merged, and turned off by `enabled`.
	HasSwitch bool
	// Withholds, if set, reports whether the CLI would call none of a server's tools, and any advice on that.
	Withholds func(name string) (withheld bool, advice string)
}

// A ServerSource is the text of some settings.
type ServerSource struct {
	Content string
	// Resolve, if set, replaces the references in a value. A project's settings get none, since they could name any secret.
	Resolve func(value string) string
}

// ServerFiles reads some files of settings.
func ServerFiles(paths ...string) (sources []ServerSource) {
	for _, path := range paths {
		sources = append(sources, ServerSource{Content: readSmall(path)})
	}
	return sources
}

// Servers is what becomes of a CLI's MCP servers in one job. A nil *Servers changes nothing.
type Servers struct {
	settings ServerSettings
	readOnly bool
	disabled map[string]bool           // by name
	remote   map[string]gateway.Server // by the JSON of their entries
	warnings []string
	gateway  *gateway.Gateway // once it listens
}

// Servers returns nil if there is no sandbox, and so nothing to keep from the agent.
func (s Setup) Servers(settings ServerSettings) *Servers {
	if s.run.Reach.Unconfined {
		return nil
	}
	servers := &Servers{settings: settings, readOnly: s.ReadOnly, disabled: map[string]bool{}, remote: map[string]gateway.Server{}}
	servers.eachEntry(func(name string, entry mcpconfig.Server, _ ServerSource) {
		if enabled, isSet := entry["enabled"].(bool); isSet && settings.HasSwitch {
			servers.disabled[name] = !enabled
		}
	})
	servers.eachEntry(servers.add)
	return servers
}

func (s *Servers) eachEntry(visit func(name string, entry mcpconfig.Server, source ServerSource)) {
	for _, source := range s.settings.Sources {
		for _, path := range s.settings.Tables {
			table := mcpconfig.Read(source.Content, path)
			for _, name := range slices.Sorted(maps.Keys(table)) {
				visit(name, table[name], source)
			}
		}
	}
}

func (s *Servers) withholds(name string) (withheld bool, advice string) {
	if s.readOnly || s.disabled[name] {
		return true, ""
	}
	if s.settings.Withholds == nil {
		return false, ""
	}
	return s.settings.Withholds(name)
}

func (s *Servers) add(name string, entry mcpconfig.Server, source ServerSource) {
	if !entry.MayHoldToken() {
		return
	}
	if withheld, advice := s.withholds(name); withheld {
		if advice != "" {
			s.warnings = append(s.warnings, advice)
		}
		return
	}
	if server, canPass := remoteServer(entry, source); canPass {
		s.remote[string(text.JSON(entry))] = server
		return
	}
	if len(entry.Tokens()) > 0 || source.Resolve != nil && mcpconfig.IsReference(string(text.JSON(entry))) {
		s.warnings = append(s.warnings, "The agent's commands can read what its settings give the MCP server "+text.OneLine(name, 100)+
			". If the work can do without that server, turn it off.")
	}
}

// remoteServer returns a server as the gateway reaches it. A header that only the CLI can fill in is left to that.
func remoteServer(entry mcpconfig.Server, source ServerSource) (server gateway.Server, canPass bool) {
	resolve := source.Resolve
	if resolve == nil {
		resolve = func(value string) string { return value }
	}
	server = gateway.Server{ID: rand.Text(), URL: resolve(entry.URL()), Header: http.Header{}}
	server.Secrets = mcpconfig.Server{"url": server.URL}.Tokens()
	for name, value := range entry.Headers() {
		if value = resolve(value); !mcpconfig.IsReference(value) {
			server.Header.Set(name, value)
		}
	}
	// The older SSE transport has its client post to a second address.
	address, _, _ := strings.Cut(server.URL, "?")
	isSSE := entry["type"] == "sse" || strings.HasSuffix(strings.TrimSuffix(address, "/"), "/sse")
	return server, strings.HasPrefix(server.URL, "http") && !mcpconfig.IsReference(server.URL) && !isSSE
}

// Edit returns some settings as the agent finds them.
func (s *Servers) Edit(content string) string {
	if s == nil {
		return content
	}
	for _, path := range s.settings.Tables {
		content = mcpconfig.Edit(content, path, s.editTable)
	}
	return content
}

func (s *Servers) editTable(table mcpconfig.Table) {
	for name, entry := range table {
		withheld, _ := s.withholds(name)
		server, isRemote := s.remote[string(text.JSON(entry))]
		switch {
		case !entry.MayHoldToken():
		case withheld && s.settings.HasSwitch:
			entry.Disable()
		case withheld:
			delete(table, name)
		case isRemote:
			s.leadToGateway(entry, server)
		}
	}
}

func (s *Servers) leadToGateway(entry mcpconfig.Server, server gateway.Server) {
	address := "http://gateway.invalid" // until it listens, callers ask only what changes
	if s.gateway != nil {
		address = s.gateway.ServerURL(server)
	}
	entry.SetURL(address)
	for name := range entry.Headers() {
		if len(server.Header.Values(name)) > 0 {
			entry.DeleteHeader(name)
		}
	}
	if login, ok := entry["oauth"].(map[string]any); ok { // no login works in the sandbox
		delete(login, "clientSecret")
	}
}
