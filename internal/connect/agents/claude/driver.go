package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
)

type object = map[string]any

type driver struct {
	counted map[string]agentcli.Tokens // for recent messages, each of which is reported several times
	current string                     // the message that is being streamed
	reset   time.Time
}

func newDriver() *driver { return &driver{counted: map[string]agentcli.Tokens{}} }

func (*driver) Start(l *agentcli.Launch) (err error) {
	l.AddArgs("--print", "--input-format=stream-json", "--output-format=stream-json", "--verbose", "--include-partial-messages")
	if l.ReadOnly {
		// The workspace's settings could hold hooks.
		l.AddArgs("--permission-mode=dontAsk", "--tools=Read,Grep,Glob", "--allowedTools=Read,Grep,Glob", "--strict-mcp-config", "--setting-sources=user")
	} else {
		// Bypassing permissions altogether is refused to root.
		l.AddArgs("--permission-mode=acceptEdits", "--allowedTools=Bash,Read,WebFetch,WebSearch", "--add-dir="+l.Scratch)
	}
	settings := object{}
	if l.Box != nil {
		settings["sandbox"] = object{"enabled": false}
	}
	if l.Hook != "" {
		l.Unsetenv("CLAUDE_CODE_SIMPLE") // it turns hooks off
		handler := agentcli.NewHandler(l.Hook, l.HookTimeout, timeoutUnit)
		settings["disableAllHooks"] = false
		settings["hooks"] = object{"PreToolUse": []any{handler.Group()}}
	}
	if route := l.Access.Route(provider); route != nil { // or the workspace's settings would outrank it
		settings["env"] = object{urlVariable: l.GatewayURL(*route)}
	} else if l.MaxCostUSD > 0 {
		l.AddArgs("--max-budget-usd=" + strconv.FormatFloat(l.MaxCostUSD, 'f', -1, 64))
	}
	encoded, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	l.AddArgs("--settings=" + string(encoded))
	l.AddModelFlag()
	l.Setenv("DISABLE_AUTOUPDATER", "1")
	// With work in the background, its first result would not be its last.
	l.Setenv("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")

	// client_composed stops it from expanding @files and /commands.
	l.Stdin, err = json.Marshal(map[string]any{
		"type": "user", "client_composed": true, "message": map[string]string{"role": "user", "content": l.Prompt},
	})
	l.Stdin = append(l.Stdin, '\n')
	return err
}

type event struct {
	Type, Subtype, Model string
	Message              message
	Event                struct {
		Type    string
		Message message
		Usage   usage
	}
	Servers  []struct{ Name, Status string } `json:"mcp_servers"`
	Subagent string                          `json:"parent_tool_use_id"`
	// Error marks a retry, or a message that the CLI wrote and not the model.
	Error string

	Attempt     int
	Delay       float64 `json:"retry_delay_ms"`
	RetryStatus int     `json:"error_status"`
	Limit       struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`

	Result  string
	Errors  []string
	IsError bool     `json:"is_error"`
	Status  int      `json:"api_error_status"`
	Cost    *float64 `json:"total_cost_usd"`
	Denials []struct {
		Tool string `json:"tool_name"`
	} `json:"permission_denials"`
	ModelUsage map[string]struct{ InputTokens, CacheCreationInputTokens, CacheReadInputTokens, OutputTokens int64 }
}

type message struct {
	ID      string
	Usage   usage
	Content []struct {
		Type, Text, Name, ID string
		Input, Content       json.RawMessage
		CallID               string `json:"tool_use_id"`
		IsError              bool   `json:"is_error"`
	}
}

type usage struct {
	Input      int64 `json:"input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

func (d *driver) Event(p *agentcli.Progress, line []byte) {
	var e event
	if !agentcli.Decode(line, &e) {
		return
	}
	switch {
	case e.Type == "system" && e.Subtype == "init":
		p.Model = cmp.Or(e.Model, p.Model)
		p.Finished = false
		for _, server := range e.Servers {
			if server.Status == "failed" || server.Status == "needs-auth" {
				p.Warn(fmt.Sprintf("Claude Code could not use its MCP server %q (%s). In the sandbox a server needs its files in `readable`, "+
					"its host in `network` and its variables in `env`, and an OAuth login does not work.", server.Name, server.Status))
			}
		}
	case e.Type == "system" && e.Subtype == "api_retry":
		message := strings.ReplaceAll(e.Error, "_", " ")
		if e.RetryStatus != 0 {
			message += fmt.Sprintf(" (HTTP %d)", e.RetryStatus)
		}
		p.Retrying(e.RetryStatus, message, e.Attempt, time.Duration(e.Delay)*time.Millisecond)
	case e.Type == "rate_limit_event":
		d.reset = time.Time{}
		if e.Limit.Status == "rejected" && e.Limit.ResetsAt > 0 {
			d.reset = time.Unix(e.Limit.ResetsAt, 0)
		}
	case e.Type == "stream_event" && e.Event.Type == "message_start":
		d.current = e.Event.Message.ID
		d.count(p, d.current, e.Event.Message.Usage)
	case e.Type == "stream_event" && e.Event.Type == "message_delta":
		d.count(p, d.current, e.Event.Usage)
	case e.Type == "assistant" && e.Error == "":
		d.message(p, e)
	case e.Type == "user":
		toolResults(p, e.Message)
	case e.Type == "result":
		d.result(p, e)
	}
}

func (d *driver) message(p *agentcli.Progress, e event) {
	d.count(p, e.Message.ID, e.Message.Usage)
	for _, block := range e.Message.Content {
		switch {
		case block.Type == "tool_use":
			p.ToolCall(block.ID, block.Name, block.Input)
		case block.Type == "text" && e.Subagent == "":
			p.SetText(block.Text)
		}
	}
}

func toolResults(p *agentcli.Progress, m message) {
	for _, block := range m.Content {
		if block.Type == "tool_result" {
			p.ToolResult(block.CallID, agentcli.ContentText(gjson.ParseBytes(block.Content)), block.IsError)
		}
	}
}

// count adds what is new in a message's usage, for a process that is cut off
// before its result.
func (d *driver) count(p *agentcli.Progress, id string, u usage) {
	const recent, longestID = 1000, 200
	id = id[:min(len(id), longestID)]
	was := d.counted[id]
	is := agentcli.Tokens{
		Input:       max(was.Input, u.Input+u.CacheWrite),
		CachedInput: max(was.CachedInput, u.CacheRead),
		Output:      max(was.Output, u.Output),
	}
	p.AddTokens(agentcli.Tokens{Input: is.Input - was.Input, CachedInput: is.CachedInput - was.CachedInput, Output: is.Output - was.Output})
	if len(d.counted) > recent {
		clear(d.counted)
	}
	d.counted[id] = is
}

func (d *driver) result(p *agentcli.Progress, e event) {
	p.Finished = true
	if e.ModelUsage != nil { // unlike the result's "usage", it covers subagents
		p.SetTokens(agentcli.Tokens{})
		for _, u := range e.ModelUsage {
			p.AddTokens(agentcli.Tokens{Input: u.InputTokens + u.CacheCreationInputTokens, CachedInput: u.CacheReadInputTokens, Output: u.OutputTokens})
		}
	}
	if e.Cost != nil {
		p.SetCost(*e.Cost)
	}
	p.Warn(deniedServers(e))
	switch {
	case e.Subtype == "error_max_budget_usd": // it did as it was told, and the cost shows it
	case e.IsError:
		p.Fail(e.Status, cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype))
		if p.Fault == agentcli.FaultLimit && !d.reset.IsZero() {
			p.Reset = d.reset
		}
	default:
		p.Text = cmp.Or(e.Result, p.Text)
	}
}

// deniedServers says how to allow the MCP servers whose calls were denied, since nobody was there to ask.
func deniedServers(e event) string {
	var servers []string
	for _, denial := range e.Denials {
		rest, isMCP := strings.CutPrefix(denial.Tool, "mcp__")
		server, _, _ := strings.Cut(rest, "__")
		if entry := strconv.Quote("mcp__" + server); isMCP && !slices.Contains(servers, entry) {
			servers = append(servers, entry)
		}
	}
	if len(servers) == 0 {
		return ""
	}
	return "Claude Code was denied calls to an MCP server. Unless a rule did that, allow them with " +
		strings.Join(servers, ", ") + " under permissions.allow in ~/.claude/settings.json."
}

func (*driver) End(*agentcli.Progress, agentcli.Folder) {}
