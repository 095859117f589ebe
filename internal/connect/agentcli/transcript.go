package agentcli

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/connect/transcript"
)

// VerbRun is the verb for a tool that runs a shell command. Result.Commands counts its calls.
const VerbRun = "run"

// These bound what is remembered of calls whose results have not come.
const (
	maxOpenCalls = 1000
	maxCallID    = 200
)

// An openCall is what a call's result needs to know of it.
type openCall struct {
	tool         string
	onSecretFile bool
}

// SetText records the agent's latest words.
func (p *Progress) SetText(words string) {
	if strings.TrimSpace(words) != "" {
		p.Text = words
		p.show(words)
		p.transcribe(transcript.Entry{Kind: transcript.Words, Text: words})
	}
}

// AddWords takes a piece of a message that is streamed. The pieces are held until EndWords, since a secret may lie across two.
func (p *Progress) AddWords(piece string) {
	if len(p.pieces) < MaxText {
		p.pieces = append(p.pieces, piece...)
	}
}

// EndWords records the pieces so far, if there are any, as one message.
func (p *Progress) EndWords() {
	words := string(p.pieces)
	if len(words) >= MaxText || p.Exit.Stopped || p.Exit.Code != 0 {
		words = p.job.Secrets.CleanCut(words)
	}
	p.pieces = nil
	p.SetText(words)
}

// DescribeCall returns the entry for a call to one of the CLI's tools, in the folder dir. args is JSON.
func (c *CLI) DescribeCall(tool string, args []byte, dir string) transcript.Entry {
	return describeCall(c.ToolVerbs, tool, args, dir)
}

func describeCall(verbs map[string]string, tool string, args []byte, dir string) transcript.Entry {
	tool = strings.ToLower(tool)
	call := transcript.Call(cmp.Or(verbs[tool], tool), args)
	if call.Tool != VerbRun {
		call.Text = strings.TrimPrefix(call.Text, filepath.Clean(dir)+"/")
	}
	return call
}

// ToolCall records that the agent called a tool. id is the CLI's own for the call, and args is JSON.
func (p *Progress) ToolCall(id, tool string, args []byte) {
	call := describeCall(p.toolVerbs, tool, args, p.job.Dir)
	if call.Tool == VerbRun && gjson.GetBytes(args, "command").Str != "" {
		p.Commands++
	}
	p.AddCall(id, call)
}

// AddCall is ToolCall for a driver that describes the call itself. It is not counted in Result.Commands.
func (p *Progress) AddCall(id string, call transcript.Entry) {
	if p.openCalls == nil || len(p.openCalls) >= maxOpenCalls {
		p.openCalls = map[string]openCall{}
	}
	if len(id) <= maxCallID {
		p.openCalls[id] = openCall{tool: p.oneLine(call.Tool, liveBytes), onSecretFile: call.OnSecretFile()}
	}
	p.show(call.Tool + " " + call.Text)
	p.transcribe(call)
}

// AwaitsResult reports whether a call has been recorded, and its result has not.
func (p *Progress) AwaitsResult(id string) bool {
	_, open := p.openCalls[id]
	return open
}

// ToolResult records what came of the call id.
func (p *Progress) ToolResult(id, output string, failed bool) {
	call := p.openCalls[id]
	if call.onSecretFile && output != "" {
		output = transcript.LeftOut
	}
	p.transcribe(transcript.Entry{Kind: transcript.ToolResult, Tool: call.tool, Text: output, Failed: failed})
	delete(p.openCalls, id)
}

// ContentText returns the text of a tool's result that is a string, or a list of blocks as in MCP.
func ContentText(content gjson.Result) string {
	var lines []string
	for _, block := range content.Array() { // which has a lone value as a list of one
		switch words := block.Get("text"); {
		case block.Type == gjson.String:
			lines = append(lines, block.Str)
		case words.Exists():
			lines = append(lines, words.Str)
		case block.Get("type").Str != "": // such as an image
			lines = append(lines, "["+block.Get("type").Str+"]")
		}
	}
	return strings.Join(lines, "\n")
}

func (p *Progress) transcribe(e transcript.Entry) {
	if p.job.Transcript != nil {
		p.job.Transcript(e)
	}
}
