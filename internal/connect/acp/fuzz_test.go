package acp

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
)

// Whatever an agent says, each request of its has one reply, all that it hears is JSON-RPC, and no forbidden command is allowed.
func FuzzMessages(f *testing.F) {
	const begin = `{"id":1,"result":{"protocolVersion":1}}` + "\n" + `{"id":2,"result":{"sessionId":"s"}}` + "\n"
	f.Add([]byte(begin + `{"id":"q","method":"session/request_permission","params":{"toolCall":{"toolCallId":"c","kind":"execute","rawInput":{"command":"rm a"}},"options":[{"optionId":"yes","kind":"allow_once"}]}}`))
	f.Add([]byte(begin + `{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call","status":"completed","kind":"delete","locations":[{"path":"a"}]}}}`))
	f.Add([]byte(begin + `{"id":[1],"method":"fs/read_text_file"}` + "\n" + `{"id":3,"result":{"usage":{"totalTokens":9e18,"outputTokens":-9e18}}}`))
	f.Fuzz(func(t *testing.T, said []byte) {
		var replies []gjson.Result
		c := newClient(Server{})
		c.job = agentcli.Job{Dir: "/work", Prompt: "Work.", Rules: forbidding("rm")}
		c.Open(t.Context(), func(line []byte) {
			if !json.Valid(line) || bytes.Count(line, []byte("\n")) != 1 {
				t.Fatalf("it heard %q", line)
			}
			if heard := gjson.ParseBytes(line); !heard.Get("method").Exists() {
				replies = append(replies, heard)
			}
		})
		p := new(agentcli.Progress)
		for line := range bytes.Lines(said) {
			message := gjson.ParseBytes(line)
			want := 0
			if json.Valid(line) && !p.Finished && message.Get("id").Exists() && message.Get("method").Str != "" && message.Get("method").Str != "session/update" {
				want = 1
			}
			replies = nil
			c.Event(p, line)
			if len(replies) != want {
				t.Fatalf("%s has the replies %v", line, replies)
			}
			call := c.calls[message.Get("params.toolCall.toolCallId").Str]
			if want == 1 && replies[0].Get("result").Exists() && call.cleared && forbidding("rm").Permit(t.Context(), *call.action(c.server, "/work")) != "" {
				t.Fatalf("%s was allowed", line)
			}
		}
		if min(p.Tokens.Input, p.Tokens.CachedInput, p.Tokens.Output, p.Tokens.Total()) < 0 {
			t.Fatalf("%+v", p.Tokens)
		}
	})
}
