package opencode

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"net/url"
	"strconv"
	"time"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
)

//go:embed plugin.js
var plugin []byte

type object = map[string]any

type driver struct {
	stepped bool // a step has finished
}

func (d *driver) Start(l *agentcli.Launch) error {
	// Without a title it would spend a request on one.
	l.AddArgs("run", "--format=json", "--auto", "--title=Lapwing")
	l.AddModelFlag()
	user := agentcli.Env(l.Env)
	moved := map[string]string{}
	for _, name := range []string{"XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"} {
		moved[name] = user.Get(name)
	}
	restore, err := json.Marshal(moved)
	if err != nil {
		return err
	}
	l.Setenv("OPENCODE_DISABLE_AUTOUPDATE", "1")
	l.Setenv("LAPWING_RESTORE", string(restore))
	l.Setenv("LAPWING_HOOK", l.Hook)
	if l.Hook != "" {
		l.Unsetenv("OPENCODE_PURE") // it turns plugins off
	}
	if l.ReadOnly {
		l.AddArgs("--agent=lapwing-reader")
		l.Setenv("OPENCODE_DISABLE_PROJECT_CONFIG", "1") // it could hold plugins
	}
	return d.configure(l)
}

func (*driver) configure(l *agentcli.Launch) error {
	path, err := l.WriteFile("lapwing.js", plugin)
	if err != nil {
		return err
	}
	return editConfig(l, func(config object) {
		plugins, _ := config["plugin"].([]any)
		config["plugin"] = append(plugins, (&url.URL{Scheme: "file", Path: path}).String())
		config["snapshot"] = false // Lapwing takes its own
		if l.ReadOnly {
			config["agent"] = object{"lapwing-reader": object{"mode": "primary", "permission": readerPermission()}}
		}
	})
}

func readerPermission() object {
	return object{"*": "deny", "read": "allow", "grep": "allow", "glob": "allow", "external_directory": "allow"}
}

type event struct {
	Type string
	Part struct {
		Text, Tool, CallID string
		State              struct {
			Status, Output, Error string
			Input                 json.RawMessage
			Metadata              struct{ Exit int }
		}
		Cost   float64
		Tokens struct {
			Input, Output, Reasoning int64
			Cache                    struct{ Read, Write int64 }
		}
	}
	Error apiError

	// These come from the plugin.
	Model  struct{ ProviderID, ModelID string }
	Status struct {
		Type, Message string
		Attempt       int
		Next          float64 // Unix milliseconds
	}
}

type apiError struct {
	Name string
	Data struct {
		Message         string
		StatusCode      int
		ResponseHeaders map[string]string
	}
}

func (d *driver) Event(p *agentcli.Progress, line []byte) {
	var e event
	if !agentcli.Decode(line, &e) {
		return
	}
	switch e.Type {
	case "model":
		p.Model = e.Model.ProviderID + "/" + e.Model.ModelID
	case "text":
		p.SetText(e.Part.Text)
	case "tool_start": // from the plugin
		p.ToolCall(e.Part.CallID, e.Part.Tool, e.Part.State.Input)
	case "tool_use": // comes once the call is over
		state := e.Part.State
		if !p.AwaitsResult(e.Part.CallID) {
			p.ToolCall(e.Part.CallID, e.Part.Tool, state.Input)
		}
		p.ToolResult(e.Part.CallID, cmp.Or(state.Error, state.Output), state.Status == "error" || state.Metadata.Exit != 0)
	case "step_finish":
		u := e.Part.Tokens
		p.AddTokens(agentcli.Tokens{Input: u.Input + u.Cache.Write, CachedInput: u.Cache.Read, Output: u.Output + u.Reasoning})
		if e.Part.Cost > 0 { // a model with no known price costs 0
			p.SetCost(p.CostUSD + e.Part.Cost)
		}
		d.stepped = true
		p.FailAs(agentcli.FaultNone, "") // it got over any earlier error
	case "status":
		p.Finished = e.Status.Type == "idle"
		if e.Status.Type == "retry" {
			wait := time.UnixMilli(int64(e.Status.Next)).Sub(p.Now())
			p.Retrying(0, e.Status.Message, e.Status.Attempt, wait)
		}
	case "error":
		d.fail(p, e.Error)
	}
}

func (*driver) fail(p *agentcli.Progress, e apiError) {
	message := cmp.Or(e.Data.Message, e.Name)
	if e.Name == "ProviderAuthError" {
		p.FailAs(agentcli.FaultLogin, message)
		return
	}
	p.Fail(e.Data.StatusCode, message)
	if seconds, err := strconv.Atoi(e.Data.ResponseHeaders["retry-after"]); err == nil && p.Fault == agentcli.FaultLimit {
		p.Reset = p.Now().Add(time.Duration(seconds) * time.Second)
	}
}

// End takes a clean exit for the result, since OpenCode prints none of its own.
func (d *driver) End(p *agentcli.Progress, _ agentcli.Folder) {
	p.Finished = (p.Finished || p.Exit.Code == 0) && d.stepped
}
