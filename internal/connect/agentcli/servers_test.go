package agentcli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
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
		seen, warnings := seenBy(t, agent, job)
		hasToken := strings.Contains(seen, marker)
		if !strings.Contains(seen, "projects") || hasToken != strings.Contains(c.warning, "can read") || !strings.Contains(warnings, c.warning) {
			t.Errorf("%+v: the agent saw %s, and the user %q", c, seen, warnings)
		}
	}
}

// seenBy returns what a fake CLI prints in its sandbox, and the user's warnings.
func seenBy(t *testing.T, agent agentcli.Agent, job agentcli.Job) (seen, warnings string) {
	t.Helper()
	role := machine.Role{Name: "agent", Writable: []string{job.Scratch}}
	connection, err := agent.Connect(t.Context(), environment(t, "bubblewrap", job), job, agentcli.ConnectOptions{Role: role})
	must(t, err)
	var log strings.Builder
	job.Log = &log
	_, err = connection.Work(t.Context(), agent, job)
	must(t, err)
	return log.String(), strings.Join(connection.Access.Weaker, "\n")
}

func TestCommittedServersStayAsGitHasThem(t *testing.T) {
	agent, job := fake(t, "claude", `echo "changed: [$(git status --short 2>&1)] token: [$DB_TOKEN]"`)
	job.Env = append(job.Env, job.Env[0]+":/usr/bin:/bin", "DB_TOKEN="+marker)
	write(t, job.Dir+"/.mcp.json", `{"mcpServers": {"db": {"command": "npx", "env": {"NODE_ENV": "dev", "DB": "${DB_TOKEN}"}}}}`)
	commit := exec.CommandContext(t.Context(), "sh", "-c", "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a")
	commit.Dir = job.Dir
	commit.Env = job.Env
	must(t, commit.Run())

	seen, warnings := seenBy(t, agent, job)
	if !strings.Contains(seen, "changed: [] token: []") || warnings != "" {
		t.Errorf("the agent saw %s, and the user %q", seen, warnings)
	}
}

func TestCodexsServersAreJudgedAsItMergesThem(t *testing.T) {
	const address = "url = 'https://wiki.example/mcp'\n"
	const login = "http_headers = {Authorization = 'Bearer " + marker + "'}\n"
	for name, c := range map[string]struct {
		user, profile, project string
		want                   string
		keepsToken             bool
	}{
		"an unused profile": {user: address + login, profile: login + "enabled = false", want: "http://127.0.0.1"},
		"two sources":       {user: address + login + "enabled = false", project: address + "enabled = true", want: "wiki.example", keepsToken: true},
		"a token left over": {user: address + "bearer_token = '" + marker + "'", want: "http://127.0.0.1", keepsToken: true},
	} {
		agent, job := fake(t, "codex", `cat "$CODEX_HOME"/*.toml`)
		home := agentcli.Env(job.Env).InHome(".codex")
		for path, entry := range map[string]string{home + "/config.toml": c.user, home + "/offline.config.toml": c.profile, job.Dir + "/.codex/config.toml": c.project} {
			if entry != "" {
				write(t, path, "[mcp_servers.wiki]\n"+entry+"\n")
			}
		}
		seen, warnings := seenBy(t, agent, job)
		isWarned := strings.Contains(warnings, "the MCP server wiki")
		if !strings.Contains(seen, c.want) || strings.Contains(seen, marker) != c.keepsToken || isWarned != c.keepsToken {
			t.Errorf("%s: the agent saw %s, and the user %q", name, seen, warnings)
		}
	}
}

func TestServersAreReadFromLargeSettings(t *testing.T) {
	path := realTempDir(t) + "/.claude.json"
	content := strings.Repeat(" ", 5<<20) + "{}"
	write(t, path, content)
	equal(t, "bytes read", len(agentcli.ServerFiles(path)[0].Content), len(content))
}
