package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/text"
)

type driver struct{ thread string }

func (*driver) Start(l *agentcli.Launch) error {
	l.AddArgs("exec", "--json", "--skip-git-repo-check")
	if l.Box == nil {
		if err := addGatewayFlags(l); err != nil {
			return err
		}
	}
	l.AddArgs("-c", `approval_policy="never"`,
		"-c", "check_for_update_on_startup=false",
		"-c", "features.unbounded_connection_retries=false")
	switch {
	case l.Box != nil: // its own sandbox cannot start inside ours, which also enforces ReadOnly
		l.AddArgs("--sandbox=danger-full-access")
	case l.ReadOnly:
		l.AddArgs("--sandbox=read-only")
	default:
		l.AddArgs("--sandbox=workspace-write", "--add-dir="+l.Scratch, "-c", "sandbox_workspace_write.network_access=true")
	}
	if l.Hook != "" {
		// This trusts our hook alone. The flag that bypasses trust would run the workspace's too.
		handler := agentcli.NewHandler(l.Hook, l.HookTimeout, timeoutUnit)
		command := text.JSON(handler.Command) // a JSON string is a TOML one too
		l.AddArgs("-c", "features.hooks=true",
			"-c", fmt.Sprintf(`hooks.PreToolUse=[{hooks=[{type="command",command=%s,timeout=%d}]}]`, command, handler.Timeout),
			"-c", fmt.Sprintf(`hooks.state={"/<session-flags>/config.toml:pre_tool_use:0:0"={enabled=true,trusted_hash=%q}}`, trustHash("pre_tool_use", handler)))
	}
	l.AddModelFlag()
	l.AddArgs("-")
	return nil
}

type event struct {
	Type, Message string
	Thread        string `json:"thread_id"`
	Usage         *usage
	Error         struct{ Message string }
	Item          item
}

type item struct {
	ID, Type, Status, Text, Command, Query, Tool string

	Output    string `json:"aggregated_output"`
	Changes   []json.RawMessage
	Arguments json.RawMessage
	Result    struct{ Content json.RawMessage }
	Error     struct{ Message string }
}

func (i item) failed() bool { return i.Status == "failed" || i.Status == "declined" }

// A usage has the cached tokens within Input, and reasoning within Output.
type usage struct {
	Input  int64 `json:"input_tokens"`
	Cached int64 `json:"cached_input_tokens"`
	Output int64 `json:"output_tokens"`
}

func (u usage) tokens() agentcli.Tokens {
	return agentcli.Tokens{Input: u.Input - u.Cached, CachedInput: u.Cached, Output: u.Output}
}

func (d *driver) Event(p *agentcli.Progress, line []byte) {
	var e event
	if !agentcli.Decode(line, &e) {
		return
	}
	switch strings.TrimSpace(e.Type + " " + e.Item.Type) {
	case "thread.started":
		d.thread = e.Thread
	case "item.started command_execution":
		p.ToolCall(e.Item.ID, agentcli.VerbRun, text.JSON(map[string]string{"command": withoutShell(e.Item.Command)}))
	case "item.completed command_execution":
		p.ToolResult(e.Item.ID, e.Item.Output, e.Item.failed())
	case "item.started mcp_tool_call":
		p.ToolCall(e.Item.ID, e.Item.Tool, e.Item.Arguments)
	case "item.completed mcp_tool_call":
		output := agentcli.ContentText(gjson.ParseBytes(e.Item.Result.Content))
		p.ToolResult(e.Item.ID, cmp.Or(e.Item.Error.Message, output), e.Item.failed())
	case "item.completed web_search":
		p.ToolCall(e.Item.ID, "search", text.JSON(map[string]string{"query": e.Item.Query}))
	case "item.completed file_change":
		for _, change := range e.Item.Changes {
			p.ToolCall(e.Item.ID, "edit", change)
		}
		p.ToolResult(e.Item.ID, "", e.Item.failed())
	case "item.completed agent_message":
		p.SetText(e.Item.Text)
	case "error": // one that is final comes again in turn.failed
		if m := regexp.MustCompile(`(?s)^Reconnecting\.\.\. (\d+)/\d+ \((.*)\)$`).FindStringSubmatch(e.Message); m != nil {
			attempt, _ := strconv.Atoi(m[1])
			p.Retrying(0, m[2], attempt, 0)
		}
	case "turn.completed":
		p.Finished = true
		if e.Usage != nil {
			p.SetTokens(e.Usage.tokens())
		}
	case "turn.failed":
		p.Finished = true
		p.Fail(0, e.Error.Message)
	}
}

// withoutShell takes a script out of the `bash -lc '...'` around it, for show.
func withoutShell(command string) string {
	commands := text.ShellCommands(command, nil)
	if len(commands) != 1 || len(commands[0]) != 3 {
		return command
	}
	program, option, script := commands[0][0], commands[0][1], commands[0][2]
	if !strings.HasSuffix(program, "sh") || (option != "-c" && option != "-lc") {
		return command
	}
	return script
}

// End reads the transcript, since events never name the model, and give usage only
// for a turn that completes. Off the gateway, nothing else tells either.
func (d *driver) End(p *agentcli.Progress, transcripts agentcli.Folder) {
	if d.thread != "" {
		transcripts.EachLine("sessions", "rollout-*"+d.thread+".jsonl", readRecord(p))
	}
}
