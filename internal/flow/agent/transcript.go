package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/model"
	"github.com/lapwing/lapwing/internal/connect/transcript"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/machine/tools"
)

// Transcribe returns what a record of the agent's run adds to its transcript.
// Its tools struck the secrets out of their results before those were journaled.
func Transcribe(r engine.Record) []transcript.Entry {
	entries := entriesOf(r)
	for i, e := range entries {
		e.At = r.At
		entries[i] = e.Clean(nil)
	}
	return entries
}

func entriesOf(r engine.Record) []transcript.Entry {
	_, step, ok := Step(r.Call)
	switch {
	case !ok, step == StepSummary, r.Tool == tools.Survey, r.Tool == tools.Recall:
		return nil
	case r.Kind == engine.KindIntent && step == StepCheck: // the one call that no reply asks for
		return []transcript.Entry{transcript.Call(step, r.Payload)}
	case r.Kind != engine.KindReceipt, r.Tool == program.ToolCheck && r.Error == "":
		return nil
	case step == StepModel:
		return replyEntries(flow.Payload[model.Answer](r).Message)
	}
	result := transcript.Entry{Kind: transcript.ToolResult, Tool: step}
	result.Text, result.Failed = resultOf(r)
	return []transcript.Entry{result}
}

func replyEntries(reply model.Message) (entries []transcript.Entry) {
	if words := reply.Text(); strings.TrimSpace(words) != "" {
		entries = append(entries, transcript.Entry{Kind: transcript.Words, Text: words})
	}
	for _, part := range reply.Parts {
		if part.Call != nil {
			entries = append(entries, transcript.Call(part.Call.Name, []byte(part.Call.Arguments)))
		}
	}
	return entries
}

func resultOf(receipt engine.Record) (result string, failed bool) {
	switch {
	case receipt.Error != "":
		return receipt.Error, true
	case receipt.Tool == engine.ToolChild:
		ended := flow.Payload[engine.Ended](receipt)
		words := flow.Payload[Output](engine.Record{Payload: ended.Output}).Words
		return cmp.Or(words, ended.Detail, shown(ended.Output).Text), ended.State != engine.Succeeded
	case !slices.Contains(All, receipt.Tool):
		return shown(receipt.Payload).Text, false
	}
	out := flow.Payload[tools.Output](receipt)
	if out.Exit != 0 || out.Interrupted {
		return out.Text + "\n" + ending(out), true
	}
	return out.Text, false
}
