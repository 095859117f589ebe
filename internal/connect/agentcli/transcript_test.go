package agentcli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/connect/agents"
	"github.com/lapwing/lapwing/internal/connect/transcript"
	"github.com/lapwing/lapwing/internal/text"
)

// transcribe returns the entries for a stream, as a recorder would keep them.
func transcribe(name, stream string, code int) (entries []transcript.Entry) {
	job := agentcli.Job{Dir: "/project", Secrets: text.SecretsIn([]string{"MY_KEY=made-up-value"})}
	job.Transcript = func(e transcript.Entry) { entries = append(entries, e.Clean(job.Secrets)) }
	agents.Lookup(name).Replay(job, noon, stream, code)
	return entries
}

func TestEachRecordedStreamGivesTheSameTranscript(t *testing.T) {
	for _, name := range agents.Names() {
		t.Run(name, func(t *testing.T) {
			entries := transcribe(name, recorded(name, "work"), 0)
			var outline []string
			for _, e := range entries {
				outline = append(outline, fmt.Sprint(e.Kind, " ", e.Tool))
				equal(t, "failed", e.Failed, false)
			}
			const want = "tool_call edit, tool_result edit, tool_call edit, tool_result edit, tool_call run, tool_result run, words "
			if got := strings.Join(outline, ", "); got != want {
				t.Fatalf("got %s", got)
			}
			equal(t, "file", entries[0].Text, "slug.go")
			equal(t, "command", strings.HasPrefix(entries[4].Text, "echo "), true)
			equal(t, "output", entries[5].Text, "Error: 429 usage limit reached")
			equal(t, "words", entries[6].Text, closing.Text)
		})
	}
}

func TestAToolThatFailsIsMarked(t *testing.T) {
	for _, c := range []struct{ name, event string }{
		{"claude", `{"type":"user","message":{"content":[{"type":"tool_result","is_error":true,"content":[{"type":"text","text":"No."}]}]}}`},
		{"codex", `{"type":"item.completed","item":{"type":"command_execution","aggregated_output":"No.","status":"failed"}}`},
		{"codex", `{"type":"item.completed","item":{"type":"mcp_tool_call","error":{"message":"No."},"status":"failed"}}`},
		{"gemini", `{"type":"tool_result","status":"error","error":{"message":"No."}}`},
		{"opencode", `{"type":"tool_use","part":{"state":{"status":"error","error":"No."}}}`},
		{"opencode", `{"type":"tool_use","part":{"state":{"status":"completed","output":"No.","metadata":{"exit":1}}}}`},
	} {
		entries := transcribe(c.name, c.event, 0)
		equal(t, c.event, entries[len(entries)-1], transcript.Entry{Kind: transcript.ToolResult, Text: "No.", Failed: true})
	}
}

func TestASecretAcrossStreamedPiecesIsStruckOut(t *testing.T) {
	piece := func(words string) string {
		return `{"type":"message","role":"assistant","delta":true,"content":"` + words + "\"}\n"
	}
	equal(t, "whole", transcribe("gemini", piece("It is made-u")+piece("p-value."), 0)[0].Text, "It is [secret MY_KEY].")
	equal(t, "killed between them", transcribe("gemini", piece("It is made-up-val"), 137)[0].Text, "It is")

	long := transcribe("gemini", piece(strings.Repeat("x", agentcli.MaxText)+"made-up-val")+piece("ue"), 0)[0].Text
	equal(t, "cut between them", strings.HasSuffix(long, "xxx"), true)
}

func TestTheResultOfACallOnASecretFileIsLeftOut(t *testing.T) {
	entries := transcribe("gemini", `{"type":"tool_use","tool_id":"a","tool_name":"read_file","parameters":{"file_path":"api/.env"}}
{"type":"tool_use","tool_id":"b","tool_name":"read_file","parameters":{"file_path":"api/a.go"}}
{"type":"tool_result","tool_id":"a","status":"success","output":"A=made-up"}
{"type":"tool_result","tool_id":"b","status":"success","output":"package a"}`, 0)
	equal(t, "the secret file", entries[2].Text, transcript.LeftOut)
	equal(t, "the other", entries[3].Text, "package a")
}
