package agentcli

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/gateway"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// A Connection is an agent's sandbox, and the gateway through which it reaches its models.
type Connection struct {
	*machine.Sandbox
	Access Access

	run     *machine.Environment
	gateway *gateway.Gateway // nil if it would lead nowhere
	// realKeys leaves every variable its real key.
	realKeys bool
	// hasWayAround is set if the agent may reach a model without the gateway.
	hasWayAround bool
	// clis are those that a command of the user's starts.
	clis []commandCLI
}

// ConnectOptions say where an agent works, and who pays.
type ConnectOptions struct {
	Role machine.Role
	// Open opens a sandbox. The default is the run's own, in the workspace.
	Open func(machine.Role) (*machine.Sandbox, error)
	// Meter and Facts are as in gateway.Config.
	Meter gateway.Meter
	Facts func(route gateway.Route, model string) spec.ModelFacts
	// Transport reaches providers. The default keeps to the hosts that the sandbox allows.
	Transport http.RoundTripper
}

// Connect opens a sandbox in which the CLI can do a job. Of that, only Model and ReadOnly matter yet.
func (a Agent) Connect(ctx context.Context, run *machine.Environment, job Job, o ConnectOptions) (*Connection, error) {
	access := a.access(ctx, run, job, !a.Converses())
	o.Role = a.grant(run, o.Role, access)
	c := &Connection{Access: access, run: run, realKeys: a.Access == nil && run.Reach.Unconfined}
	if err := c.open(ctx, o); err != nil {
		return nil, err
	}
	return c, nil
}

// access says how the agent reaches its models in a run. plain is as in Setup.
func (a Agent) access(ctx context.Context, run *machine.Environment, job Job, plain bool) Access {
	user := userEnv(run)
	if a.Access == nil {
		return commandAccess(run, user)
	}
	access := a.Access(Setup{Env: user, Dir: run.Dir, Program: a.Path, Model: job.Model, ReadOnly: job.ReadOnly, Plain: plain, ctx: ctx, run: run})
	if a.KeyFiles != nil {
		access.KeyFiles = append(access.KeyFiles, a.KeyFiles(user)...)
	}
	if !job.ReadOnly { // or it takes no key from these, and so has no stand-in for one
		access.KeyFiles = append(access.KeyFiles, a.SettingsFiles...)
	}
	for _, key := range access.keys() {
		if isPassed(run, key.Variable) {
			access.Weaker = append(access.Weaker, exposesVariable(key.Variable))
		}
	}
	return access
}

// keysInSight returns sentences for Access.Weaker about the workspace's files that the sandbox shows
// with a key in them: those that are committed, or that `readable` names.
func (c *Connection) keysInSight() (sentences []string) {
	for _, name := range slices.Concat([]string{".env"}, c.Access.KeyFiles) {
		path := files.From(c.run.Dir, name)
		content := readSmall(path)
		if c.Box != nil && files.Within(c.run.Dir, path) && !c.Withholds(path) && c.Access.withStandIns(content) != content {
			sentences = append(sentences, Exposes("the key in "+name))
		}
	}
	return sentences
}

// userEnv returns the user's variables, with the values that the run sets.
func userEnv(run *machine.Environment) Env {
	env := slices.Clone(run.Env)
	for _, entry := range run.Reach.Env {
		if strings.Contains(entry, "=") {
			env = append(env, entry)
		}
	}
	return env
}

// isPassed reports whether the user has named a variable in `env`, and so wants its real value in the sandbox.
func isPassed(run *machine.Environment, variable string) bool {
	return slices.ContainsFunc(run.Reach.Env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == variable
	})
}

// agentVariables match the settings of agents and of their models' libraries. A gate has no use for them.
var agentVariables = []string{
	"ANTHROPIC_*", "CLAUDE_*", "OPENAI_*", "CODEX_*", "AZURE_*", "GEMINI_*", "GOOGLE_*", "VERTEX_*", "CLOUD_ML_*", "CODE_ASSIST_*",
	"OPENCODE_*", "OPENROUTER_*", "OLLAMA_*", "AIDER_*", "GOOSE_*", "QWEN_*", "LITELLM_*", "LLM_*", "MCP_*", "OTEL_*",
}

// keepsReal reports whether a variable is to have its real key in the sandbox.
func (c *Connection) keepsReal(variable string) bool { return c.realKeys || isPassed(c.run, variable) }

// open opens the gateway and the sandbox.
func (c *Connection) open(ctx context.Context, o ConnectOptions) (err error) {
	var remote []gateway.Server
	for _, servers := range c.Access.allServers() {
		remote = slices.AppendSeq(remote, maps.Values(servers.remote))
	}
	if len(c.Access.Routes) > 0 || len(remote) > 0 {
		c.gateway, err = gateway.Listen(ctx)
		if err != nil {
			return err
		}
		o.Role.Hosts = append(slices.Clip(o.Role.Hosts), c.gateway.Address())
	}
	for _, servers := range c.Access.allServers() {
		servers.gateway = c.gateway
	}
	o.Role.Settings = agentVariables
	o.Role.KeyFiles = c.Access.KeyFiles
	o.Role.WithStandIns = c.Access.forAgent
	o.Role.Keep = slices.Concat(o.Role.Keep, c.Access.Keep)
	o.Role.Env = slices.Concat(o.Role.Env, c.variables(), c.Access.Env)
	if o.Open == nil {
		o.Open = c.run.Sandbox
	}
	c.Sandbox, err = o.Open(o.Role)
	if err != nil {
		c.closeGateway()
		return err
	}

	c.Access.Weaker = append(c.Access.Weaker, c.keysInSight()...)
	for i, entry := range c.Env { // a key may be in a second variable, of any name
		name, value, _ := strings.Cut(entry, "=")
		if !c.keepsReal(name) {
			c.Env[i] = name + "=" + c.Access.forAgent(value)
		}
	}
	if c.gateway != nil {
		roots, warnings := trustedRoots(c.run, o.Role, c.Access.CAFiles)
		c.Access.Weaker = append(c.Access.Weaker, warnings...)
		transport := cmp.Or(o.Transport, c.Box.Transport(roots))
		spare := filepath.Join(c.run.Home, "logins")
		c.gateway.Serve(gateway.Config{Routes: c.Access.Routes, Servers: remote, Transport: transport, Meter: o.Meter, Facts: o.Facts, SpareLogins: spare})
	}
	c.hasWayAround = len(c.Access.Weaker) > 0
	for _, servers := range c.Access.allServers() {
		c.Access.Weaker = append(c.Access.Weaker, servers.warnings...)
	}
	return nil
}

// variables returns the entries that lead the agent to the gateway. Of routes that share a variable, the first has it.
func (c *Connection) variables() (env []string) {
	if c.gateway == nil {
		return nil
	}
	taken := map[string]bool{}
	set := func(name, value string) {
		if !taken[name] {
			env = append(env, name+"="+value)
		}
		taken[name] = true
	}
	for _, route := range c.Access.Routes {
		for _, name := range route.Variables {
			set(name, c.gateway.URL(route))
		}
	}
	for _, key := range c.Access.keys() {
		if key.Variable != "" && !c.keepsReal(key.Variable) {
			set(key.Variable, key.StandIn)
		}
	}
	// A proxy of the user's could not reach this machine's loopback address.
	user := userEnv(c.run)
	direct := strings.TrimPrefix(cmp.Or(user.Get("no_proxy"), user.Get("NO_PROXY"))+",127.0.0.1", ",")
	if !strings.HasPrefix(direct, "*,") {
		env = append(env, "NO_PROXY="+direct, "no_proxy="+direct)
	}
	return env
}

// Close ends the connection, and returns what went through its gateway. It may be called again.
func (c *Connection) Close() gateway.Spend {
	defer c.Sandbox.Close()
	return c.closeGateway()
}

func (c *Connection) closeGateway() gateway.Spend {
	if c.gateway == nil {
		return gateway.Spend{}
	}
	return c.gateway.Close()
}

// place returns the job, in the connection's sandbox.
func (c *Connection) place(job Job, access Access) Job {
	job.Dir = c.Dir
	job.Env = c.Env
	job.Mark = c.Mark
	job.Box = c.Box
	job.Secrets = c.run.Secrets
	job.Live = c.run.Live
	job.Access = access
	job.gateway = c.gateway
	return job
}

// Work runs a CLI on a job in the connection, which it then closes. The Result has the gateway's
// count, unless the CLI knows of more: then some of its requests took another way.
func (c *Connection) Work(ctx context.Context, agent Agent, job Job) (Result, error) {
	r, err := agent.Work(ctx, c.place(job, c.Access))
	spend := c.Close()
	if spend.Refused != nil { // whatever the CLI made of that is no fault of its own
		r.OverBudget = spend.Refused
		r.Fault = FaultNone
		r.Message = ""
	}
	if spend.Unsaved != "" {
		r.Warnings = append(r.Warnings, spend.Unsaved)
	}
	r.Model = cmp.Or(r.Model, text.OneLine(spend.Model, liveBytes), job.Model)
	if agent.Access == nil && spend == (gateway.Spend{}) { // nothing is known of its ways to a model
		r.Warnings = append(r.Warnings, c.unusedGatewayAdvice(r)...)
		return r, err
	}
	if c.mayHaveBypassed(spend) {
		return r, err
	}
	return withSpend(r, spend), err
}

// unusedGatewayAdvice says what follows for an agent that made no request through the gateway.
func (c *Connection) unusedGatewayAdvice(r Result) []string {
	advice := c.StandInAdvice()
	switch {
	case r.Exit.Stopped:
	case r.Fault == FaultNone:
		return []string{"The agent made no request through the gateway. Only what it reports counts against the budget, and that after each lap."}
	case r.Fault == FaultOther && c.Box != nil:
		return []string{"The agent failed before it asked its model. If it keeps its state in your home folder, name that folder in `writable`."}
	case advice != "":
		return []string{advice}
	}
	return nil
}

// mayHaveBypassed reports whether the gateway saw nothing of a CLI that had another way to
// its model. That silence must not be taken for a count of zero, or the lap would be free.
func (c *Connection) mayHaveBypassed(spend gateway.Spend) bool {
	return spend.Requests == 0 && spend.Refused == nil && c.hasWayAround
}

// withSpend returns r with the higher of the two counts. The agent can tamper with
// the CLI's, so that one may add to what the gateway saw, and never take from it.
func withSpend(r Result, spend gateway.Spend) Result {
	cost := float64(spend.Cost) / engine.Dollar
	used := spend.Tokens
	if r.Tokens.Total() > used.Total() {
		r.CostUSD = max(r.CostUSD, cost) // with no cost of its own, the caller prices its tokens
		return r
	}
	r.Tokens = Tokens{Input: used.Input + used.CacheWrite, CachedInput: used.CacheRead, Output: used.Output}
	r.CostUSD = cost
	r.HasTokens = true
	r.HasCost = true
	return r
}
