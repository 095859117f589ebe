package gemini

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
)

// readOnlyPolicy allows only the tools that read. The CLI's plan mode will not do: with nobody to
// ask, the model may leave it.
const readOnlyPolicy = `[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = ["read_file", "list_directory", "glob", "grep_search"]
decision = "allow"
priority = 999
`

// Its exit codes. After an HTTP error it exits with the status, of which a byte is kept.
const (
	exitNoLogin         = 41
	exitUnauthorized    = http.StatusUnauthorized % 256
	exitTooManyRequests = http.StatusTooManyRequests % 256
)

// sessionPrefix is how much of a session's id is in the name of its transcript.
const sessionPrefix = 8

type object = map[string]any

type driver struct {
	session string
	problem string
}

func (d *driver) Start(l *agentcli.Launch) error {
	l.AddArgs("--output-format=stream-json", "--skip-trust")
	l.AddModelFlag()
	l.Setenv("NO_BROWSER", "true")
	if l.Box != nil {
		l.Setenv("GEMINI_SANDBOX", "false")
	}
	if l.ReadOnly {
		policy, err := l.WriteFile("read-only.toml", []byte(readOnlyPolicy))
		if err != nil {
			return err
		}
		l.AddArgs("--approval-mode=default", "--policy="+policy)
	} else {
		l.AddArgs("--approval-mode=yolo", "--include-directories="+l.Scratch)
	}
	if l.Hook != "" {
		if err := d.addHook(l); err != nil {
			return err
		}
	}
	if strings.HasPrefix(l.Prompt, "/") || strings.Contains(l.Prompt, "@") {
		return d.promptAsHistory(l)
	}
	return nil
}

// addHook adds the hook to the temporary home's settings. Those of the system would outrank
// the workspace's, but only root may supply them.
func (*driver) addHook(l *agentcli.Launch) error {
	own := filepath.Join(".gemini", "settings.json")
	if agentcli.ReadSettings(filepath.Join(l.Dir, own)).Get("hooksConfig.enabled").Type == gjson.False {
		return errors.New(own + " turns hooks off, so the rules cannot be enforced; remove its hooksConfig.enabled, or use another agent")
	}
	l.Unsetenv("GEMINI_RESTRICTED_MODE") // an untrusted folder gets no hooks
	path := filepath.Join(l.Getenv("GEMINI_CLI_HOME"), own)
	settings, err := sjson.Set(cmp.Or(agentcli.ReadSettings(path).Raw, "{}"), "hooksConfig.enabled", true)
	if err != nil {
		return err
	}
	handler := agentcli.NewHandler(l.Hook, l.HookTimeout, timeoutUnit)
	existing, _ := gjson.Get(settings, "hooks.BeforeTool").Value().([]any)
	settings, err = sjson.Set(settings, "hooks.BeforeTool", append([]any{handler.Group()}, existing...))
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(settings), 0o600)
}

// promptAsHistory gets a prompt past the expansion of /commands and @files, which
// cannot be turned off, as the first message of a conversation to go on with.
func (*driver) promptAsHistory(l *agentcli.Launch) error {
	// A message that starts like a command would be left out, hence the heading.
	history, err := json.Marshal(object{"sessionId": "lapwing", "projectHash": "lapwing", "messages": []object{
		{"id": "prompt", "type": "user", "content": []object{{"text": "The request:\n"}, {"text": l.Prompt}}},
	}})
	if err != nil {
		return err
	}
	path, err := l.WriteFile("prompt.json", history)
	l.AddArgs("--session-file=" + path)
	l.Stdin = []byte("Do as the request above says.")
	return err
}

type event struct {
	Type, Model, Role, Content, Status, Message, Output string

	Session    string `json:"session_id"`
	Tool       string `json:"tool_name"`
	CallID     string `json:"tool_id"`
	Parameters json.RawMessage
	Error      struct{ Message string }
	Stats      *struct {
		Total  int64 `json:"total_tokens"`
		Input  int64 `json:"input_tokens"`
		Cached int64
	}
}

// tokens takes the output from the total, which alone includes reasoning.
func tokens(total, input, cached int64) agentcli.Tokens {
	return agentcli.Tokens{Input: input - cached, CachedInput: cached, Output: total - input}
}

func (d *driver) Event(p *agentcli.Progress, line []byte) {
	var e event
	if !agentcli.Decode(line, &e) {
		return
	}
	switch e.Type {
	case "init":
		d.session = e.Session
		p.Model = cmp.Or(e.Model, p.Model)
	case "message":
		if e.Role == "assistant" {
			p.AddWords(e.Content)
		}
	case "tool_use":
		p.EndWords()
		p.ToolCall(e.CallID, e.Tool, e.Parameters)
	case "tool_result":
		p.ToolResult(e.CallID, cmp.Or(e.Output, e.Error.Message), e.Status != "success")
	case "error":
		d.problem = e.Message
	case "result":
		p.EndWords()
		p.Finished = true
		if e.Stats != nil {
			p.SetTokens(tokens(e.Stats.Total, e.Stats.Input, e.Stats.Cached))
		}
		if e.Status != "success" {
			p.Fail(0, cmp.Or(e.Error.Message, d.problem, "failed with no reason given"))
		}
	}
}

func (d *driver) End(p *agentcli.Progress, transcripts agentcli.Folder) {
	p.EndWords()
	switch code := p.Exit.Code; {
	case code == exitNoLogin, code == exitUnauthorized && p.Fault != agentcli.FaultNone:
		p.FailAs(agentcli.FaultLogin, cmp.Or(p.Message, "no login that works without a browser"))
	case code == exitTooManyRequests && p.Fault != agentcli.FaultNone:
		p.Fail(http.StatusTooManyRequests, p.Message)
	}
	if !p.HasTokens && len(d.session) >= sessionPrefix { // off the gateway, nothing else counts a lap that was cut off
		transcripts.EachLine("tmp", "session-*-"+d.session[:sessionPrefix]+".jsonl", readRecord(p))
	}
}
