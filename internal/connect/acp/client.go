package acp

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
)

const protocolVersion = 1

// maxExplanations bounds the further prompts that say why calls were refused.
const maxExplanations = 3

// auditGrace is how long the rules have for the calls that are left when the agent ends. A person may be waiting for the run to stop.
const auditGrace = 30 * time.Second

// A client takes one agent through one job: initialize, a new session, its model, and the prompt.
type client struct {
	rpc
	server Server
	job    agentcli.Job
	ctx    context.Context // ends with the agent's process
	// auditing outlasts ctx, since a call that is still open can be judged only then.
	auditing context.Context

	session      string
	calls        map[string]*toolCall
	refusals     []string // that the agent has yet to be told the reason for
	explanations int
}

func newClient(server Server) *client {
	return &client{server: server, calls: map[string]*toolCall{}}
}

func (c *client) Start(l *agentcli.Launch) error {
	c.job = l.Job
	l.Setenv("NO_BROWSER", "true")
	if c.server.Start == nil {
		return nil
	}
	return c.server.Start(l)
}

func (c *client) Open(ctx context.Context, send func(line []byte)) {
	c.ctx = ctx
	auditing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(auditGrace, cancel) })
	c.auditing = auditing
	c.send = send
	c.request("initialize", object{
		"protocolVersion":    protocolVersion,
		"clientCapabilities": object{"fs": object{"readTextFile": false, "writeTextFile": false}, "terminal": false},
	}, c.newSession)
}

func (c *client) newSession(p *agentcli.Progress, agent gjson.Result) {
	if version := agent.Get("protocolVersion"); version.Int() != protocolVersion {
		finish(p, agentcli.FaultOther, fmt.Sprintf("it speaks version %q of the Agent Client Protocol, and Lapwing speaks version %d", version, protocolVersion))
		return
	}
	params := object{"cwd": c.job.Dir, "mcpServers": []any{}}
	if agent.Get("agentCapabilities.sessionCapabilities.additionalDirectories").IsObject() && !c.job.ReadOnly {
		params["additionalDirectories"] = []string{c.job.Scratch} // it holds the notes and the report
	}
	c.request("session/new", params, c.chooseModel)
}

func (c *client) chooseModel(p *agentcli.Progress, session gjson.Result) {
	c.session = session.Get("sessionId").Str
	begin := func(*agentcli.Progress, gjson.Result) { c.prompt(c.job.Prompt) }
	option := session.Get(`configOptions.#(category=="model")`)
	switch {
	case c.job.Model == "", c.job.Model == option.Get("currentValue").Str:
		c.prompt(c.job.Prompt)
	case option.Exists():
		c.request("session/set_config_option", object{"sessionId": c.session, "configId": option.Get("id").Str, "value": c.job.Model}, begin)
	case session.Get("models").IsObject(): // from before the protocol had options
		c.request("session/set_model", object{"sessionId": c.session, "modelId": c.job.Model}, begin)
	default:
		finish(p, agentcli.FaultOther, "it offers no choice of model; leave `model` out, and name the model in its command or its settings")
	}
}

func (c *client) prompt(words string) {
	if start := strings.TrimSpace(words); strings.HasPrefix(start, "/") || strings.HasPrefix(start, "$") { // it would be taken for a command
		words = "The request:\n" + words
	}
	c.request("session/prompt", object{"sessionId": c.session, "prompt": []object{{"type": "text", "text": words}}}, c.endTurn)
}

// endTurn ends the job, unless calls were refused. A refusal has no room for a reason,
// and some agents stop at one, so the reasons go in a prompt of their own.
func (c *client) endTurn(p *agentcli.Progress, turn gjson.Result) {
	p.EndWords()
	countTokens(p, turn.Get("usage"))
	switch {
	case turn.Get("stopReason").Str == "refusal":
		finish(p, agentcli.FaultOther, "its model refused to go on")
	case len(c.refusals) > 0 && c.explanations < maxExplanations:
		c.explanations++
		c.prompt("Some of your tool calls were refused, for these reasons:\n\n" + strings.Join(c.refusals, "\n\n") +
			"\n\nDo what is left of the task without them. Then give your final answer in full, even if you have given it before.")
		c.refusals = nil
	default:
		p.Finished = true
	}
}

// countTokens takes an agent's own count, which matters only off the gateway. Agents differ in whether
// their input includes the cache, and in whether a count is of the turn or of the session.
func countTokens(p *agentcli.Progress, usage gjson.Result) {
	total := usage.Get("totalTokens").Int()
	if total <= p.Tokens.Total() {
		return
	}
	output := min(usage.Get("outputTokens").Int(), total)
	cached := min(usage.Get("cachedReadTokens").Int(), total-output)
	p.SetTokens(agentcli.Tokens{Input: total - output - cached, CachedInput: cached, Output: output})
}

func finish(p *agentcli.Progress, fault agentcli.Fault, message string) {
	p.FailAs(fault, message)
	p.Finished = true
}

func (c *client) Event(p *agentcli.Progress, line []byte) {
	if p.Finished || !gjson.ValidBytes(line) { // some agents log to their standard output
		return
	}
	message := gjson.ParseBytes(line)
	id := message.Get("id")
	switch method := message.Get("method").Str; {
	case method == "session/update":
		c.update(p, message.Get("params.update"))
	case method == "session/request_permission" && id.Exists():
		c.reply(id, object{"outcome": c.answer(p, message.Get("params"))})
	case method != "" && id.Exists():
		c.replyError(id, codeNoSuchMethod, "Method not found")
	case method == "" && c.awaits(id):
		c.takeResponse(p, message)
	}
}

// Oversized turns down a request that is too long to read, or the agent would wait for ever.
func (c *client) Oversized(start []byte) {
	if id := gjson.GetBytes(start, "id"); id.Exists() && gjson.GetBytes(start, "method").Exists() {
		c.replyError(id, codeInvalidRequest, "The request is too long")
	}
}

func (c *client) takeResponse(p *agentcli.Progress, response gjson.Result) {
	onResult := c.onResult
	c.onResult = nil
	failure := response.Get("error")
	if !failure.IsObject() {
		onResult(p, response.Get("result"))
		return
	}

	p.Finished = true
	details := cmp.Or(failure.Get("data.message").Str, failure.Get("data.details").Str, failure.Get("data").String())
	message := cmp.Or(failure.Get("message").Str, "failed with no reason given")
	if details != "" {
		message += ": " + details
	}
	switch code := int(failure.Get("code").Int()); {
	case code == codeAuthRequired:
		p.FailAs(agentcli.FaultLogin, message)
	case code >= http.StatusBadRequest && http.StatusText(code) != "": // some pass on their provider's status
		p.Fail(code, message)
	default:
		p.Fail(0, message)
	}
}

func (c *client) update(p *agentcli.Progress, update gjson.Result) {
	switch update.Get("sessionUpdate").Str {
	case "agent_message_chunk":
		p.AddWords(update.Get("content.text").Str)
	case "tool_call":
		p.EndWords()
		c.follow(p, update)
	case "tool_call_update":
		c.follow(p, update)
	case "usage_update":
		if cost := update.Get("cost"); cost.Get("currency").Str == "USD" && cost.Get("amount").Num > 0 { // a model with no known price costs 0
			p.SetCost(cost.Get("amount").Num)
		}
	}
}

func (c *client) End(p *agentcli.Progress, _ agentcli.Folder) {
	p.EndWords()
	c.recordOpenCalls(p)
}
