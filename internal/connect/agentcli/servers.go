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
	Path    string // empty for a variable
	Content string
	// IsProfile is set if they count only when the user selects them. So they decide nothing about other sources' entries.
	IsProfile bool
	// Resolve, if set, replaces the references in a value. A project's settings get none, since they could name any secret.
	Resolve func(value string) string

	isCommitted bool // so the agent finds them as they are
}

// ServerFiles reads some files of settings.
func ServerFiles(paths ...string) (sources []ServerSource) {
	for _, path := range paths {
		content, _ := readWhole(path) // what cannot be read here, the agent does not get
		sources = append(sources, ServerSource{Path: path, Content: content})
	}
	return sources
}

// Servers is what becomes of a CLI's MCP servers in one job. A nil *Servers changes nothing.
type Servers struct {
	settings     ServerSettings
	readOnly     bool
	disabled     map[string]bool     // by name
	addressedIn  map[string][]string // by name: the paths of the merged sources that set its URL or a header
	offInProfile map[entryKey]bool
	remote       map[entryKey]gateway.Server
	warnings     []string
	gateway      *gateway.Gateway // once it listens
}

// An entryKey finds an entry again in settings whose source is not known.
type entryKey struct{ name, json string }

func keyOf(name string, entry mcpconfig.Server) entryKey {
	return entryKey{name, string(text.JSON(entry))}
}

// Servers returns nil if there is no sandbox, and so nothing to keep from the agent.
func (s Setup) Servers(settings ServerSettings) *Servers {
	if s.run.Reach.Unconfined {
		return nil
	}
	for i, source := range settings.Sources {
		settings.Sources[i].isCommitted = source.Path != "" && source.Content != "" && s.run.IsCommitted(source.Path, source.Content)
	}
	servers := &Servers{
		settings: settings, readOnly: s.ReadOnly,
		disabled: map[string]bool{}, addressedIn: map[string][]string{}, offInProfile: map[entryKey]bool{}, remote: map[entryKey]gateway.Server{},
	}
	if settings.HasSwitch {
		servers.eachEntry(servers.merge)
	}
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

// merge notes what an entry adds to the others of its name.
func (s *Servers) merge(name string, entry mcpconfig.Server, source ServerSource) {
	enabled, isSet := entry["enabled"].(bool)
	if source.IsProfile {
		s.offInProfile[keyOf(name, entry)] = isSet && !enabled
		return
	}
	delete(s.offInProfile, keyOf(name, entry)) // a profile may repeat an entry that is in force
	if isSet {
		s.disabled[name] = !enabled
	}
	hasAddress := entry.URL() != "" || len(entry.Headers()) > 0
	if hasAddress && !slices.Contains(s.addressedIn[name], source.Path) {
		s.addressedIn[name] = append(s.addressedIn[name], source.Path)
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
	key := keyOf(name, entry)
	if source.isCommitted || s.offInProfile[key] || !entry.MayHoldToken() {
		return
	}
	if withheld, advice := s.withholds(name); withheld {
		if advice != "" {
			s.warnings = append(s.warnings, advice)
		}
		return
	}
	server, canPass := remoteServer(entry, source)
	isRouted := canPass && len(s.addressedIn[name]) <= 1 // or the CLI would join one source's URL to what is left of another's headers
	if isRouted {
		s.remote[key] = server
		s.leadToGateway(entry, server)
	}
	keepsReference := !isRouted && source.Resolve != nil && mcpconfig.IsReference(key.json)
	if keepsReference || len(entry.Tokens()) > 0 {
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
	headers := map[string]any{}
	for name, value := range entry.Headers() {
		if value = resolve(value); !mcpconfig.IsReference(value) {
			server.Header.Set(name, value)
			headers[name] = value
		}
	}
	server.Secrets = mcpconfig.Server{"url": server.URL, "headers": headers}.Tokens()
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
		key := keyOf(name, entry)
		server, isRemote := s.remote[key]
		switch {
		case !entry.MayHoldToken():
		case withheld && s.settings.HasSwitch, s.offInProfile[key]:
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
