package acp

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/connect/transcript"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/text"
)

// The kinds of tool call that are told apart.
const (
	kindExecute = "execute"
	kindDelete  = "delete"
	kindOther   = "other"
)

// A toolCall is what an agent has said of one call. Each message about it holds only the fields that changed.
type toolCall struct {
	id      string
	fields  map[string]gjson.Result
	content gjson.Result // the latest, which is the result once the call has run

	// What a command prints, if the agent sends that in pieces. terminal strikes secrets out, and adds to printed.
	terminal text.Lines
	printed  text.Last

	recorded bool // it is in the transcript
	cleared  bool // the rules have seen what it does, and allowed that
	refused  bool
}

func newToolCall(id string, secrets *text.Secrets) *toolCall {
	t := &toolCall{id: id, fields: map[string]gjson.Result{}, printed: text.Last{Max: transcript.MaxText - len("…")}}
	t.terminal = text.Lines{Secrets: secrets, Each: t.printed.Add}
	return t
}

func (t *toolCall) merge(update gjson.Result) {
	_, _ = t.terminal.Write([]byte(update.Get("_meta.terminal_output_delta.data").Str)) // Codex's way; it never fails
	changed := update.Map()
	maps.DeleteFunc(changed, func(_ string, value gjson.Result) bool { return value.Type == gjson.Null })
	if content := changed["content"]; content.Exists() {
		t.content = content
	}
	// These tell the result once the call has run, and no longer what was asked for.
	if isOver(changed["status"].Str) && t.fields["title"].Exists() {
		delete(changed, "title")
		delete(changed, "content")
	}
	maps.Copy(t.fields, changed)
}

func isOver(status string) bool { return status == "completed" || status == "failed" }

// hasRun reports whether a call that has come to some status is known to have done its work. One that
// failed may have been stopped before it began, unless it has an exit code.
func (t *toolCall) hasRun(status string) bool {
	switch status {
	case "completed":
		return true
	case "in_progress":
		return !t.refused
	case "failed":
		output := t.fields["rawOutput"]
		codes := []gjson.Result{output.Get("exit_code"), output.Get("exitCode"), output.Get("metadata.exit"), t.fields["_meta"].Get("terminal_exit.exit_code")}
		return !t.refused && slices.ContainsFunc(codes, func(code gjson.Result) bool { return code.Type == gjson.Number })
	}
	return false
}

func (t *toolCall) kind() string { return cmp.Or(t.fields["kind"].Str, kindOther) }

// command returns the script that the call runs, or nothing if the agent has not said.
func (t *toolCall) command(server Server) string {
	if t.kind() != kindExecute {
		return ""
	}
	input := t.fields["rawInput"]
	command := input.Get("command")
	if !command.Exists() {
		command = input.Get("cmd")
	}
	if command.IsArray() {
		var words []string
		for _, word := range command.Array() {
			words = append(words, text.ShellWord(word.String()))
		}
		return strings.Join(words, " ")
	}
	if command.Str == "" && server.TitleIsCommand {
		return t.fields["title"].Str
	}
	return command.Str
}

// action says what the call would do, as far as rules can judge it. It is nil for a read, and
// for a call that says too little. dir is the session's folder.
func (t *toolCall) action(server Server, dir string) *machine.Action {
	input := t.fields["rawInput"]
	if tool, args := t.mcpCall(); tool != "" {
		return &machine.Action{Tool: tool, Args: json.RawMessage(cmp.Or(args.Raw, "{}"))}
	}
	if command := t.command(server); command != "" {
		return &machine.Action{Command: command, Dir: files.From(dir, cmp.Or(input.Get("cwd").Str, input.Get("workdir").Str))}
	}
	if edits := t.edits(dir); len(edits) > 0 {
		return &machine.Action{Edits: edits, Dir: dir}
	}
	return nil
}

var mcpName = regexp.MustCompile(`^mcp__([\w.-]+?)__([\w.-]+)$`)

// mcpCall returns SERVER.TOOL for a call to an MCP server. The protocol has no field for
// that, so these are the ways of Claude Code, Codex and Gemini CLI.
func (t *toolCall) mcpCall() (tool string, args gjson.Result) {
	input := t.fields["rawInput"]
	if m := mcpName.FindStringSubmatch(cmp.Or(t.fields["name"].Str, t.fields["title"].Str)); m != nil {
		return m[1] + "." + m[2], input
	}
	if server, name := input.Get("server").Str, input.Get("tool").Str; server != "" && name != "" {
		return server + "." + name, input.Get("arguments")
	}
	if named := t.fields["_meta"].Get("gemini-cli.mcp"); named.Exists() {
		return named.Get("server_name").Str + "." + named.Get("tool_name").Str, input
	}
	return "", gjson.Result{}
}

func (t *toolCall) edits(dir string) (edits []machine.Edit) {
	deletes := t.kind() == kindDelete
	for _, diff := range t.fields["content"].Get(`#(type=="diff")#`).Array() {
		old := diff.Get("oldText").Str // the whole file, or the part that is replaced
		edits = append(edits, machine.Edit{
			Path: files.From(dir, diff.Get("path").Str), Old: old, New: diff.Get("newText").Str, Whole: old == "", Delete: deletes,
		})
	}
	if deletes && len(edits) == 0 {
		for _, location := range t.fields["locations"].Array() {
			edits = append(edits, machine.Edit{Path: files.From(dir, location.Get("path").Str), Delete: true})
		}
	}
	return edits
}

// entry is the call as the transcript has it.
func (t *toolCall) entry(server Server, dir string) transcript.Entry {
	subject := cmp.Or(t.command(server), t.fields["title"].Str)
	file := strings.TrimPrefix(t.fields["locations"].Get("0.path").Str, dir+"/")
	if t.kind() != kindExecute && file != "" && !strings.Contains(subject, path.Base(file)) {
		subject += " " + file
	}
	call := transcript.Call(t.kind(), []byte(t.fields["rawInput"].Raw))
	if t.kind() == kindExecute {
		call.Tool = agentcli.VerbRun
	}
	if !strings.Contains(subject, strings.TrimPrefix(call.Text, dir+"/")) { // the agent's title leaves out what it works on
		call.Input = call.Text + "\n" + call.Input
	}
	call.Text = subject
	return call
}

// output returns what a call gave back. The protocol leaves the form of rawOutput to each agent.
func (t *toolCall) output() string {
	raw := t.fields["rawOutput"]
	t.terminal.Flush()
	return cmp.Or(
		t.printed.String(),
		agentcli.ContentText(t.content.Get(`#(type=="content")#.content`)),
		agentcli.ContentText(raw), raw.Get("output").Str, raw.Get("error").Str,
	)
}
