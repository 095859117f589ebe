package agentcli_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/connect/agents"
	"github.com/lapwing/lapwing/internal/connect/gateway"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/testkit/budgettest"
	"github.com/lapwing/lapwing/internal/testkit/clitest"
	"github.com/lapwing/lapwing/internal/testkit/mockmodel"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

var record = flag.Bool("record", false, "rewrite the streams in each CLI's testdata from the real CLIs")

// awkward is a prompt that a shell or a CLI might take for something else.
var awkward = "/help  me 'a' \"b\" `touch ran` $(touch ran) $HOME * @secret.txt  @nope\\ x\n!touch ran\n\té<&>\r\n" +
	strings.Repeat("0123456789 abcdefgh\n", 10_000) + " "

var (
	stepUsage = mockmodel.Usage{Input: 100, Output: 20, CacheRead: 1000, CacheWrite: 7}
	closing   = mockmodel.Reply{Text: "API Error: 401. You've hit your usage limit, try again at 3:53 PM.", Usage: stepUsage}
)

// steps is what n replies with stepUsage come to.
func steps(n int64) agentcli.Tokens {
	return agentcli.Tokens{Input: 107 * n, CachedInput: 1000 * n, Output: 20 * n}
}

// A fixture is a real CLI with a workspace, a made-up user and a mock model.
type fixture struct {
	*testing.T
	hosts         []string // that it may reach, beside the mock
	name, backend string
	job           agentcli.Job
	mock          *mockmodel.Server
	live          []string
	log           bytes.Buffer

	budget    engine.Budget
	transport http.RoundTripper
	weaker    []string
}

// onEachCLI runs test under each back end, where "off" stands for none.
func onEachCLI(t *testing.T, backends []string, test func(b *fixture)) {
	t.Parallel()
	for _, name := range agents.Names() {
		for _, backend := range backends {
			t.Run(name+"/"+backend, func(t *testing.T) { test(newFixture(t, name, backend)) })
		}
	}
}

func newFixture(t *testing.T, name, backend string) *fixture {
	clitest.Folder(t)
	t.Parallel()
	b := &fixture{T: t, name: name, backend: backend}
	b.job = agentcli.Job{Prompt: "Work.", Dir: realTempDir(t), Scratch: realTempDir(t), Log: &b.log}
	b.job.Live = func(line string) { b.live = append(b.live, line) }
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the CLI printed:\n%.600s", lastLines(b.log.String()))
		}
	})
	return b
}

func lastLines(log string) (lines []string) {
	lines = slices.Collect(strings.Lines(log))
	return lines[max(0, len(lines)-25):]
}

// serve gives the CLI a model. Each reply that calls a tool uses stepUsage.
func (b *fixture) serve(script ...mockmodel.Reply) {
	for i := range script {
		if len(script[i].Calls) > 0 {
			script[i].Usage = stepUsage
		}
	}
	b.use(mockmodel.Start(b, script...))
}

func (b *fixture) use(mock *mockmodel.Server) {
	b.mock, b.job.Env = mock, clitest.Env(b, b.name, mock)
}

func (b *fixture) home(name string) string {
	return filepath.Join(agentcli.Env(b.job.Env).Get("HOME"), name)
}

func (b *fixture) request(i int) mockmodel.Request {
	b.Helper()
	requests := b.mock.Requests()
	if i >= len(requests) {
		b.Fatalf("the model got only %d requests", len(requests))
	}
	return requests[i]
}

// work runs the job as the loop does. In the sandbox the mock is the only host.
func (b *fixture) work(ctx context.Context) agentcli.Result {
	b.Helper()
	agent, err := agents.Find(b.name, b.job.Env)
	must(b, err)
	agent.CLI = new(*agent.CLI)
	agent.Hosts = nil
	run := environment(b, b.backend, b.job, append(b.hosts, strings.TrimPrefix(b.mock.URL, "http://"))...)
	connection, err := agent.Connect(ctx, run, b.job, agentcli.ConnectOptions{
		Role:  machine.Role{Name: "agent", Writable: []string{b.job.Scratch}, Env: []string{"LAPWING_REPORT=" + b.job.Scratch + "/report"}},
		Meter: budgettest.Meter(b, b.budget),
		Facts: func(gateway.Route, string) spec.ModelFacts {
			return spec.ModelFacts{Price: &spec.Price{Input: 1, Output: 10}}
		},
		Transport: b.transport,
	})
	must(b, err)
	b.weaker = connection.Access.Weaker
	result, err := connection.Work(ctx, agent, b.job)
	must(b, err)
	return result
}

// environment returns a run in the job's folder, for a user with the job's variables.
func environment(t testing.TB, backend string, job agentcli.Job, hosts ...string) *machine.Environment {
	state := t.TempDir()
	t.Cleanup(func() { must(t, sandbox.Discard(state)) })
	reach := spec.Reach{Unconfined: backend == "off", Network: spec.Network{Mode: spec.NetworkListed, Hosts: hosts}}
	host := machine.NewHost(state, append(job.Env, "LAPWING_SANDBOX="+backend), job.Live)
	host.Logins = agents.Logins(job.Env)
	host.KeyFiles = agents.KeyFiles(job.Env)
	if !reach.Unconfined {
		_, err := host.Backend()
		testenv.Need(t, err == nil, fmt.Sprint(backend, ": ", err))
	}
	reach.Survey = host.Survey(job.Dir, reach, nil)
	return host.Environment("r", job.Dir, reach)
}

// keep saves the CLI's events for the tests of the parsers.
func (b *fixture) keep(scene string) {
	if !*record {
		return
	}
	var events strings.Builder
	for line := range strings.Lines(b.log.String()) {
		if strings.HasPrefix(line, `{"`) && len(line) < 10_000 {
			line = strings.NewReplacer(b.job.Dir, "/project", b.job.Scratch, "/scratch", b.home(""), "/home").Replace(line)
			events.WriteString(regexp.MustCompile(`/tmp/[\w./-]+`).ReplaceAllString(line, "/elsewhere"))
		}
	}
	write(b, recording(b.name, scene), events.String())
}

func TestRealWork(t *testing.T) {
	onEachCLI(t, []string{"bubblewrap", "landlock", "off"}, func(b *fixture) {
		dir := b.job.Dir
		notes := filepath.Join(b.job.Scratch, "notes")
		write(b, dir+"/secret.txt", "not for the prompt")
		search := "(" + clitest.Search(clitest.Key) + ") >> made; "
		if b.backend == "off" {
			search = ""
		}
		script := []mockmodel.Reply{
			clitest.Write(b.name, dir+"/slug.go", "package slug"),
			clitest.Write(b.name, notes, "a note"),
			clitest.Shell(b.name, `echo "[$XDG_DATA_HOME]" > made; `+search+`echo "$(echo {})" > "$LAPWING_REPORT"; echo 'Error: 429 usage limit reached' >&2`),
			closing,
		}
		b.serve(script...)
		b.job.Prompt = awkward
		write(b, b.home(map[string]string{
			"claude": ".claude/CLAUDE.md", "codex": ".codex/AGENTS.md", "gemini": ".gemini/GEMINI.md", "opencode": ".config/opencode/AGENTS.md",
		}[b.name]), "The user's own rules.")

		r := b.work(b.Context())
		equal(b, "fault", fmt.Sprint(r.Fault, r.Message), "")
		equal(b, "exit", r.Exit.Code, 0)
		equal(b, "text", r.Text, closing.Text)
		equal(b, "tokens", r.Tokens, steps(4))
		equal(b, "has a cost", r.HasCost && r.CostUSD > 0, true)
		equal(b, "weaker", len(b.weaker), 0)
		if b.backend != "off" {
			equal(b, "the search for the key", read(dir+"/made"), "[]\nsearched\n")
		}
		equal(b, "edited file", read(dir+"/slug.go"), "package slug\n")
		equal(b, "command's file", strings.HasPrefix(read(dir+"/made"), "[]\n"), true)
		equal(b, "notes", read(notes), "a note\n")
		equal(b, "scratch", entries(b, b.job.Scratch), "notes report")
		equal(b, "workspace", entries(b, dir), "made secret.txt slug.go")
		if !slices.Contains(b.live, "edit slug.go") || !slices.ContainsFunc(b.live, func(s string) bool { return strings.HasPrefix(s, "run echo") }) {
			b.Errorf("live activity is %q", b.live)
		}

		first := b.request(0)
		equal(b, "names the model", r.Model != "" && strings.HasSuffix(r.Model, first.Model), true)
		equal(b, "the provider got the key", strings.Contains(fmt.Sprint(first.Header), clitest.Key), true)
		equal(b, "prompt arrived whole", slices.Contains(first.User, awkward), true)
		equal(b, "has the user's rules", bytes.Contains(first.Body, []byte("s own rules.")), true)
		equal(b, "@file was expanded", bytes.Contains(first.Body, []byte("not for the prompt")), false)
		if b.backend == "bubblewrap" {
			b.keep("work")
		}
	})
}

func TestRealReadOnly(t *testing.T) {
	onEachCLI(t, []string{"bubblewrap", "off"}, func(b *fixture) {
		file := b.job.Dir + "/slug.go"
		write(b, file, "package readable")
		look := map[string]mockmodel.Call{
			"claude":   {Name: "Read", Args: map[string]any{"file_path": file}},
			"codex":    clitest.Shell("codex", "cat slug.go").Calls[0],
			"gemini":   {Name: "read_file", Args: map[string]any{"file_path": file}},
			"opencode": {Name: "read", Args: map[string]any{"filePath": file}},
		}[b.name]
		b.serve(mockmodel.Reply{Calls: []mockmodel.Call{look}}, clitest.Write(b.name, b.job.Dir+"/new", "x"), clitest.Shell(b.name, "touch made"), closing)
		b.job.ReadOnly = true
		b.job.Model = map[string]string{"claude": "claude-sonnet-4-5", "codex": "other", "gemini": "gemini-other", "opencode": "mock/mock"}[b.name]

		r := b.work(b.Context())
		equal(b, "text", r.Text, closing.Text)
		equal(b, "workspace", entries(b, b.job.Dir), "slug.go")
		asked := b.request(1)
		equal(b, "model", asked.Model, filepath.Base(b.job.Model))
		if got := strings.Join(asked.Results, "\n"); !strings.Contains(got, "package readable") {
			b.Errorf("reading a file gave %q", got)
		}
	})
}

// The work is cut off after a passing outage.
func TestRealCutOff(t *testing.T) {
	onEachCLI(t, []string{"bubblewrap"}, func(b *fixture) {
		ctx, cancel := context.WithCancel(b.Context())
		defer cancel()
		step := clitest.Shell(b.name, "true")
		step.Usage = stepUsage
		script := []mockmodel.Reply{{Error: &mockmodel.Error{Status: http.StatusInternalServerError, Message: "Try later"}}, step}
		b.use(mockmodel.StartFunc(b, func(mockmodel.Request) (reply mockmodel.Reply) {
			if len(script) == 0 {
				cancel()
				return mockmodel.Reply{Hang: true}
			}
			reply, script = script[0], script[1:]
			return reply
		}))

		r := b.work(ctx)
		equal(b, "fault", fmt.Sprint(r.Fault, r.Message), "")
		equal(b, "stopped", r.Exit.Stopped, true)
		equal(b, "cached tokens", r.Tokens.CachedInput, steps(1).CachedInput)
		if r.Tokens.Output < 16_000 {
			b.Errorf("the request that was cut off is not charged its longest reply: %+v", r.Tokens)
		}
	})
}

func TestRealBadLogin(t *testing.T) {
	onEachCLI(t, []string{"bubblewrap"}, func(b *fixture) {
		b.serve(clitest.BadLogin())
		r := b.work(b.Context())
		equal(b, "fault", r.Fault, agentcli.FaultLogin)
		equal(b, "stopped", r.Exit.Stopped, false)
		if n := len(b.mock.Requests()); n > agentcli.LoginAttempts+1 || !strings.Contains(r.Message, "To log in") {
			b.Errorf("got %q after %d requests", r.Message, n)
		}
		b.keep("login")
	})
}

func TestRealUsageLimit(t *testing.T) {
	onEachCLI(t, []string{"bubblewrap"}, func(b *fixture) {
		reset := time.Now().Add(30 * time.Hour).Truncate(time.Second)
		step := clitest.Shell(b.name, "true")
		step.Usage = stepUsage
		b.use(mockmodel.StartFunc(b, func(r mockmodel.Request) mockmodel.Reply {
			if len(r.Results) == 0 {
				return step
			}
			return clitest.UsageLimit(b.name, reset)
		}))
		b.job.Env = append(b.job.Env, "TZ=Asia/Kathmandu")
		if b.name == "claude" { // only a subscription has a reset time
			b.job.Env = append(b.job.Env, "ANTHROPIC_API_KEY=")
			write(b, b.home(".claude/.credentials.json"), fmt.Sprintf(
				`{"claudeAiOauth": {"accessToken": %q, "expiresAt": %d, "scopes": ["user:inference"], "subscriptionType": "pro"}}`, clitest.Key, reset.UnixMilli()))
		}

		r := b.work(b.Context())
		equal(b, "fault", r.Fault, agentcli.FaultLimit)
		equal(b, "tokens", r.Tokens, steps(1))
		if r.Reset.Sub(reset).Abs() > 5*time.Minute {
			b.Errorf("reset is %v, want %v; the message is %q", r.Reset, reset, r.Message)
		}
		b.keep("limit")
	})
}

func TestRealNoLogin(t *testing.T) {
	onEachCLI(t, []string{"bubblewrap"}, func(b *fixture) {
		b.serve(clitest.BadLogin())
		b.job.Env = slices.DeleteFunc(b.job.Env, func(entry string) bool { return strings.HasSuffix(entry, clitest.Key) })
		if r := b.work(b.Context()); r.Fault != agentcli.FaultLogin {
			b.Errorf("got %q: %s", r.Fault, r.Message)
		}
	})
}

func TestRealCountsSubagents(t *testing.T) {
	t.Parallel()
	for name, tool := range map[string][2]string{"claude": {"Agent", "general-purpose"}, "opencode": {"task", "general"}} {
		t.Run(name, func(t *testing.T) {
			b := newFixture(t, name, "bubblewrap")
			call := mockmodel.Call{Name: tool[0], Args: map[string]any{"description": "Look", "prompt": "Look around.", "subagent_type": tool[1]}}
			b.serve(mockmodel.Reply{Calls: []mockmodel.Call{call}}, mockmodel.Reply{Text: "Looked.", Usage: stepUsage}, closing)
			r := b.work(b.Context())
			equal(b, "text", r.Text, closing.Text)
			equal(b, "tokens", r.Tokens, steps(3))
		})
	}
}

// A client certificate is one of the things that keep its requests from the gateway.
func TestRealClaudeStopsItselfWithoutTheGateway(t *testing.T) {
	b := newFixture(t, "claude", "bubblewrap")
	b.serve(clitest.Shell(b.name, "true")) // for ever
	b.job.Env = append(b.job.Env, "CLAUDE_CODE_CLIENT_CERT=/dev/null")
	b.job.MaxCostUSD = 0.002
	if r := b.work(b.Context()); r.Fault != agentcli.FaultNone || r.CostUSD < b.job.MaxCostUSD {
		t.Errorf("got %+v", r)
	}
	equal(t, "weaker", fmt.Sprint(b.weaker), "["+agentcli.Bypasses("Claude Code with CLAUDE_CODE_CLIENT_CERT")+"]")
}

// stdioServer is an MCP server whose one tool answers "pong".
const stdioServer = `require("readline").createInterface({input: process.stdin}).on("line", (line) => {
	const {id, method, params} = JSON.parse(line);
	const result = {
		"initialize": {protocolVersion: params?.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "mine", version: "1"}},
		"tools/list": {tools: [{name: "ping", inputSchema: {type: "object"}}]},
		"tools/call": {content: [{type: "text", text: "pong"}]},
	}[method];
	if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result, error: result ? undefined : {code: -32601, message: "unknown"}}));
})`

func TestRealClaudeUsesAnMCPServerOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	for allowed, works := range map[string]bool{"mcp__mine": true, "mcp__other": false} {
		t.Run(allowed, func(t *testing.T) {
			b := newFixture(t, "claude", "bubblewrap")
			b.serve(mockmodel.Reply{Calls: []mockmodel.Call{{Name: "mcp__mine__ping", Args: map[string]any{}}}}, closing)
			write(b, b.job.Dir+"/server.js", stdioServer)
			write(b, b.home(".claude.json"), `{"mcpServers": {"mine": {"command": "node", "args": ["server.js"]}, "broken": {"command": "false"}}}`)
			write(b, b.home(".claude/settings.json"), fmt.Sprintf(`{"permissions": {"allow": [%q]}}`, allowed))

			r := b.work(b.Context())
			equal(b, "the call worked", strings.Contains(strings.Join(b.request(1).Results, ""), "pong"), works)
			equal(b, "the run says how to allow it", strings.Contains(fmt.Sprint(r.Warnings), `"mcp__mine" under permissions.allow`), !works)
			equal(b, "and which did not start", strings.Contains(fmt.Sprint(r.Warnings), `server "broken" (failed)`), true)
		})
	}
}

// saveGeminiKey has the CLI's own code save a key, as it does when a user types one in.
const saveGeminiKey = `bundle=$(dirname "$(readlink -f "$(command -v gemini)")")
GEMINI_FORCE_FILE_STORAGE=true node -e 'import(process.argv[1]).then((core) => core.saveApiKey(process.env.GEMINI_API_KEY))' \
	"$(grep -l '^  saveApiKey,' "$bundle"/chunk-*.js | head -n 1)"`

func TestRealGeminiHasNoKeyThatWasTypedIn(t *testing.T) {
	b := newFixture(t, "gemini", "bubblewrap")
	b.serve(clitest.Shell(b.name, "env | grep GEMINI_API_KEY; ls $GEMINI_CLI_HOME/.gemini"), closing)
	b.asUser(saveGeminiKey)
	b.job.Env = append(b.job.Env, "GEMINI_API_KEY=")

	r := b.work(b.Context())
	seen := strings.Join(b.request(1).Results, "")
	if r.Text != closing.Text || len(b.weaker) > 0 || !strings.Contains(seen, "settings.json") || strings.Contains(seen, "credentials") || strings.Contains(seen, clitest.Key) {
		t.Errorf("got %+v and the warnings %q; the agent saw %s", r, b.weaker, seen)
	}
	equal(t, "the provider's key", b.request(0).Header.Get("X-Goog-Api-Key"), clitest.Key)
}
