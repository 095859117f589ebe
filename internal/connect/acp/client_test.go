package acp

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/connect/transcript"
	"github.com/lapwing/lapwing/internal/machine"
)

// preamble begins a scripted agent, which keeps what it hears in the file "heard".
const preamble = `hear() { read -r line; printf '%s\n' "$line" >>heard; }
answer() { echo "{\"id\":$1,\"result\":$2}"; }
update() { echo "{\"method\":\"session/update\",\"params\":{\"update\":$1}}"; }
ask() {
	options='[{"optionId":"always","kind":"allow_always"},{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]'
	echo "{\"id\":\"q\",\"method\":\"session/request_permission\",\"params\":{\"toolCall\":$1,\"options\":$options}}"; hear
}
finish() { answer $1 '{"stopReason":"end_turn"}'; }
begin() { hear; answer 1 '{"protocolVersion":1}'; hear; answer 2 '{"sessionId":"s"}'; hear; }
`

// work runs a scripted agent, and returns the messages that it heard too.
func work(ctx context.Context, t *testing.T, job agentcli.Job, script string) (agentcli.Result, []gjson.Result) {
	t.Helper()
	job.Dir, job.Scratch, job.Prompt, job.Env = t.TempDir(), t.TempDir(), "/work", []string{"PATH=/usr/bin:/bin"}
	if err := os.WriteFile(filepath.Join(job.Dir, "agent.sh"), []byte(preamble+script), 0o600); err != nil {
		t.Fatal(err)
	}
	agent, err := Describe("acp:sh agent.sh", "sh agent.sh", nil).Find(job.Env)
	if err != nil {
		t.Fatal(err)
	}
	result, err := agent.Work(ctx, job)
	if err != nil {
		t.Fatal(err)
	}
	lines, _ := os.ReadFile(filepath.Join(job.Dir, "heard"))
	var heard []gjson.Result
	for line := range strings.Lines(string(lines)) {
		heard = append(heard, gjson.Parse(line))
	}
	return result, heard
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// forbidding is a rule against any action that mentions its word.
type forbidding string

func (f forbidding) Permit(_ context.Context, a machine.Action) string {
	if strings.Contains(fmt.Sprintf("%s %v %s %s", a.Command, a.Edits, a.Tool, a.Args), string(f)) {
		return "No " + string(f) + "."
	}
	return ""
}

func (f forbidding) Audit(ctx context.Context, a machine.Action, _ bool) string {
	if ctx.Err() != nil { // as real rules, which then find nothing
		return ""
	}
	return f.Permit(ctx, a)
}

func TestNoFileOrTerminalIsServed(t *testing.T) {
	target := filepath.Join(t.TempDir(), "outside")
	script := "begin\n"
	methods := []string{"fs/read_text_file", "fs/write_text_file", "terminal/create"}
	for _, method := range methods {
		script += fmt.Sprintf(`echo '{"id":3,"method":%q,"params":{"path":%q,"content":"x","command":"touch","args":[%[2]q]}}'; hear`+"\n", method, target)
	}
	result, heard := work(t.Context(), t, agentcli.Job{}, script+"echo a line of its log; finish 3; sleep 600")

	equal(t, "fault", result.Fault, agentcli.FaultNone)
	equal(t, "offered", strings.Contains(heard[0].Get("params.clientCapabilities").Raw, "true"), false)
	equal(t, "prompt", heard[2].Get("params.prompt.0.text").Str, "The request:\n/work")
	for i, method := range methods {
		equal(t, method, heard[3+i].Get("error.code").Int(), codeNoSuchMethod)
	}
	if _, err := os.Stat(target); err == nil {
		t.Error("the file was made")
	}
}

func TestHowARequestIsAnswered(t *testing.T) {
	for call, want := range map[string]string{
		`"kind":"execute","rawInput":{"command":"git status"}`:                                 "yes",
		`"kind":"execute","rawInput":{"command":["git","push"]}`:                               "no",
		`"kind":"edit","content":[{"type":"diff","path":"a","oldText":null,"newText":"push"}]`: "no",
		`"kind":"delete","locations":[{"path":"push.go"}]`:                                     "no",
		`"title":"mcp__git__push","rawInput":{}`:                                               "no",
		`"kind":"execute","rawInput":{"server":"git","tool":"run","arguments":{"a":"push"}}`:   "no",
		`"kind":"read","title":"push.go"`:                                                      "yes",
	} {
		var told []string
		job := agentcli.Job{Rules: forbidding("push")}
		job.Transcript = func(e transcript.Entry) { told = append(told, fmt.Sprint(e.Kind, " ", e.Failed)) }
		_, heard := work(t.Context(), t, job, `begin; update '{"sessionUpdate":"tool_call","toolCallId":"c",`+call+`}'
			ask '{"toolCallId":"c"}'; finish 3; hear; finish 4`)
		equal(t, call, heard[3].Get("result.outcome.optionId").Str, want)
		equal(t, "transcript", fmt.Sprint(told), map[string]string{"yes": "[tool_call false]", "no": "[tool_call false tool_result true]"}[want])
		equal(t, "told why", strings.Contains(fmt.Sprint(heard), "No push."), want == "no")
	}
}

func TestACallThatWasNotAskedForIsJudgedAfterwards(t *testing.T) {
	for call, want := range map[string]struct{ broken, warning string }{
		`"status":"completed","rawInput":{"command":"ls"}`:                                       {"", "without asking"},
		`"status":"completed","rawInput":{"command":"git push"}`:                                 {"No push.", "without asking"},
		`"status":"failed","rawInput":{"command":"git push; false"},"rawOutput":{"exit_code":1}`: {"No push.", "without asking"},
		`"status":"in_progress","rawInput":{"command":"git push; sleep 600"}`:                    {"No push.", "without asking"},
		`"status":"failed","rawInput":{"command":"git push"}`:                                    {"", "whether it ran: No push."},
		`"status":"pending","rawInput":{"command":"git push"}`:                                   {"", "whether it ran: No push."},
		`"status":"completed","title":"Running git push"`:                                        {"", "did not say which command"},
	} {
		result, _ := work(t.Context(), t, agentcli.Job{Rules: forbidding("push")},
			`begin; update '{"sessionUpdate":"tool_call","toolCallId":"c","kind":"execute",`+call+`}'; finish 3`)
		equal(t, call, result.BrokenRule, want.broken)
		equal(t, want.warning, strings.Contains(fmt.Sprint(result.Warnings), want.warning), true)
	}
}

func TestAskingDoesNotClearACallThatWasRefusedOrUnknown(t *testing.T) {
	for _, asked := range []string{`,"rawInput":{"command":"git push"}`, ""} {
		result, _ := work(t.Context(), t, agentcli.Job{Rules: forbidding("push")}, `begin; ask '{"toolCallId":"c","kind":"execute"`+asked+`}'
			update '{"sessionUpdate":"tool_call_update","toolCallId":"c","status":"completed","rawInput":{"command":"git push"}}'; finish 3`)
		equal(t, asked, result.BrokenRule, "No push.")
	}
}

func TestHowAnAgentFails(t *testing.T) {
	for script, want := range map[string]struct {
		fault agentcli.Fault
		words string
	}{
		`hear; answer 1 '{"protocolVersion":2}'`:                                         {agentcli.FaultOther, "version"},
		`hear; echo '{"id":1,"error":{"code":-32000,"message":"Who are you?"}}'`:         {agentcli.FaultLogin, "To log in"},
		`begin; echo '{"id":3,"error":{"code":429,"message":"Later"}}'`:                  {agentcli.FaultLimit, "Later"},
		`begin; echo '{"id":3,"error":{"code":-32603,"data":{"details":"Overloaded"}}}'`: {agentcli.FaultTransient, "Overloaded"},
		`begin; echo crashed >&2; exit 3`:                                                {agentcli.FaultOther, "exited 3 without a result: crashed"},
		`begin; yes '{"id":9,"method":"never/read"}'`:                                    {agentcli.FaultOther, "without a result"},
	} {
		result, _ := work(t.Context(), t, agentcli.Job{}, script)
		if result.Fault != want.fault || !strings.Contains(result.Message, want.words) {
			t.Errorf("%s: got %+v", script, result)
		}
	}
}

func TestAModelThatCannotBeChosenIsNotIgnored(t *testing.T) {
	result, _ := work(t.Context(), t, agentcli.Job{Model: "m"}, "begin; finish 3")
	equal(t, result.Message, strings.Contains(result.Message, "no choice of model"), true)

	_, heard := work(t.Context(), t, agentcli.Job{Model: "m"}, `hear; answer 1 '{"protocolVersion":1}'
		hear; answer 2 '{"sessionId":"s","configOptions":[{"id":"brain","category":"model"}]}'; hear; answer 3 {}; hear; finish 4`)
	equal(t, "choice", heard[2].Get("params.[configId,value]").Raw, `["brain","m"]`)
}

func TestARequestTooLongToReadIsTurnedDown(t *testing.T) {
	_, heard := work(t.Context(), t, agentcli.Job{}, `begin
		printf '{"id":7,"method":"session/request_permission","params":"'; head -c 9000000 /dev/zero | tr '\0' x; echo '"}'
		hear; finish 3`)
	equal(t, "reply", heard[3].Get("[id,error.code]").Raw, "[7,-32600]")
}

func TestCancellingIsNoFaultAndKeepsWhatWasDone(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var entries []transcript.Entry
	record := func(e transcript.Entry) {
		entries = append(entries, e)
		cancel()
	}
	result, _ := work(ctx, t, agentcli.Job{Transcript: record}, `begin
		update '{"sessionUpdate":"agent_message_chunk","content":{"text":"Waiting."}}'
		update '{"sessionUpdate":"tool_call","toolCallId":"c","kind":"execute","status":"in_progress","title":"sleep"}'; sleep 600`)
	want := []transcript.Entry{{Kind: transcript.Words, Text: "Waiting."}, {Kind: transcript.ToolCall, Tool: "run", Text: "sleep"}}
	if !result.Exit.Stopped || result.Fault != agentcli.FaultNone || result.Text != "Waiting." || !slices.Equal(entries, want) {
		t.Errorf("got %+v after %v", result, entries)
	}
}

func TestAKnownAgentIsToldByItsCommand(t *testing.T) {
	known := []Server{{CLI: &agentcli.CLI{Name: "acme", Title: "Acme"}, Command: "acme-acp serve"}}
	for command, want := range map[string]string{
		"acme":                             "Acme: acme-acp serve",
		"npx -y @scope/acme-acp@1.2 serve": "Acme: npx -y @scope/acme-acp@1.2 serve",
		"other --like acme":                "other --like acme: other --like acme",
	} {
		cli := Describe("acp:"+command, command, known)
		equal(t, command, cli.Title+": "+cli.Command, want)
	}
}
