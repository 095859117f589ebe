package agentcli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/sjson"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/testkit/clitest"
)

// remoteServer returns the URL of an MCP server that lists its tool only for the token in marker.
func remoteServer(t *testing.T) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "wiki", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: "find_wiki_page", InputSchema: map[string]any{"type": "object"}}, nil)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+marker:
			http.Error(w, "who?", http.StatusForbidden)
		case r.URL.Path == "/mcp":
			http.Redirect(w, r, "/mcp/", http.StatusTemporaryRedirect)
		default:
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(listening.Close)
	return listening.URL + "/mcp"
}

func TestRealUsesARemoteServerAndFindsNoServersToken(t *testing.T) {
	onEachCLI(t, []string{"bubblewrap"}, func(b *fixture) {
		b.serve(clitest.Shell(b.name, "("+clitest.Search(marker)+") > found"), closing)
		address := remoteServer(b.T)
		b.hosts = []string{strings.Split(address, "/")[2]}
		fill := strings.NewReplacer("URL", address, "TOKEN", marker).Replace
		set := func(file, path, value string) {
			edited, err := sjson.SetRaw(read(b.home(file)), path, fill(value))
			must(b, err)
			write(b, b.home(file), edited)
		}
		const local = `{"command": "false", "env": {"ANY": "TOKEN"}}`
		switch b.name {
		case "claude":
			set(".claude.json", "mcpServers", `{"wiki": {"type": "http", "url": "URL", "headers": {"Authorization": "Bearer TOKEN"}}, "off": `+local+`}`)
			set(".claude.json", "projects./other.mcpServers.wiki", local)
			set(".claude/settings.json", "permissions.allow", `["mcp__wiki__find_wiki_page"]`)
		case "codex":
			write(b, b.home(".codex/config.toml"), read(b.home(".codex/config.toml"))+fill(`[mcp_servers]
				wiki = {url = "URL", http_headers = {Authorization = "Bearer TOKEN"}, required = true}
				off = {command = "false", env = {ANY = "TOKEN"}, enabled = false}`))
		case "gemini":
			set(".gemini/settings.json", "mcpServers", `{"wiki": {"httpUrl": "URL", "headers": {"Authorization": "Bearer TOKEN"}}, "off": `+local+`}`)
			set(".gemini/settings.json", "mcp.excluded", `["off"]`)
		case "opencode":
			b.job.Env = append(b.job.Env, "WIKI_SECRET="+marker)
			write(b, b.home("token"), marker)
			set(".config/opencode/opencode.json", "mcp", `{"wiki": {"type": "remote", "url": "URL", "headers": {"Authorization": "Bearer {env:WIKI_SECRET}"}},
				"off": {"type": "local", "command": ["false"], "environment": {"ANY": "TOKEN", "OTHER": "{file:~/token}"}, "enabled": false}}`)
		}
		write(b, b.job.Dir+"/.mcp.json", fill(`{"mcpServers": {"project": {"command": "false", "args": ["--api-key", "TOKEN"]}}}`))

		equal(b, "text", b.work(b.Context()).Text, closing.Text)
		equal(b, "the search", read(b.job.Dir+"/found"), "searched\n")
		equal(b, "the model hears of the tool", strings.Contains(string(b.request(1).Body), "find_wiki_page"), true)
	})
}

func TestOnlyAnAgentThatMayCallALocalServerGetsItsToken(t *testing.T) {
	agent, job := fake(t, "claude", `cat "$CLAUDE_CONFIG_DIR/.claude.json"`)
	user := agentcli.Env(job.Env)
	write(t, user.InHome(".claude.json"), fmt.Sprintf(`{"projects": {%q: {"mcpServers": {"my.db": {"command": "db", "env": {"DB_TOKEN": %q}}}}}}`, job.Dir, marker))
	for _, c := range []struct {
		allowed  string
		readOnly bool
		warning  string
	}{
		{"mcp__my_db", false, "can read what its settings give the MCP server my.db"},
		{"mcp__my_db", true, ""},
		{"mcp__my_db2", false, `put "mcp__my_db" under permissions.allow`},
	} {
		write(t, user.InHome(".claude/settings.json"), fmt.Sprintf(`{"permissions": {"allow": [%q]}}`, c.allowed))
		job.ReadOnly = c.readOnly
		role := machine.Role{Name: "agent", Writable: []string{job.Scratch}}
		connection, err := agent.Connect(t.Context(), environment(t, "bubblewrap", job), job, agentcli.ConnectOptions{Role: role})
		must(t, err)
		var seen strings.Builder
		job.Log = &seen
		_, err = connection.Work(t.Context(), agent, job)
		must(t, err)
		warnings := strings.Join(connection.Access.Weaker, "\n")
		hasToken := strings.Contains(seen.String(), marker)
		if !strings.Contains(seen.String(), "projects") || hasToken != strings.Contains(c.warning, "can read") || !strings.Contains(warnings, c.warning) {
			t.Errorf("%+v: the agent saw %s, and the user %q", c, seen.String(), warnings)
		}
	}
}
