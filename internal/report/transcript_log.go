package report

import (
	"fmt"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/transcript"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// KindTranscript is the kind of a log's [Entry] that is no record. Its payload is a [TranscriptEntry],
// and its number and call are those of the record that began the attempt.
const KindTranscript engine.Kind = "transcript"

// An attemptLog gives one attempt's entries their place in a log.
type attemptLog struct {
	agentAttempt
	call   string
	number int // in its lap
	seq    int // of the lap's latest entry

	after int64              // the last item that was read of its stream
	ahead []transcript.Entry // read, but later than the log has come
}

// newAttemptLog numbers an attempt on from the run's previous one, which may be nil.
func newAttemptLog(attempt agentAttempt, call string, previous *attemptLog) *attemptLog {
	a := &attemptLog{agentAttempt: attempt, call: call, number: 1}
	if previous != nil && previous.lap == attempt.lap {
		a.number = previous.number + 1
		a.seq = previous.seq
	}
	return a
}

func (a *attemptLog) entry(e transcript.Entry) Entry {
	a.seq++
	told := TranscriptEntry{Seq: a.seq, Lap: a.lap, Attempt: a.number, Role: a.role, Entry: e}
	entry := Entry{Run: a.run, Number: a.intent, Kind: KindTranscript, Record: engine.Record{At: e.At, Call: a.call}, Payload: text.JSON(told)}
	entry.isAgents = a.builtin != ""
	if a.builtin == "" { // the built-in agent's own records say the same
		entry.events = []flow.Event{narrateEntry(told)}
	}
	return entry
}

// readStream shows each the entries that were made by a given time, from where it last stopped.
func (a *attemptLog) readStream(runs *engine.Engine, until int64, each func(Entry) error) error {
	for {
		if len(a.ahead) == 0 {
			if err := a.readAhead(runs); err != nil {
				return err
			}
		}
		if len(a.ahead) == 0 || a.ahead[0].At > until {
			return nil
		}
		if err := each(a.entry(a.ahead[0])); err != nil {
			return err
		}
		a.ahead = a.ahead[1:]
	}
}

func (a *attemptLog) readAhead(runs *engine.Engine) error {
	for part, err := range a.read(runs, a.after) {
		if err != nil {
			return err
		}
		a.after = part.seq
		a.ahead = append(a.ahead, part.entries...)
		if len(a.ahead) >= transcriptPageSize {
			break
		}
	}
	return nil
}

// narrateEntry puts an entry on one line, behind a bar, so that an agent's words cannot pass for Lapwing's.
func narrateEntry(e TranscriptEntry) flow.Event {
	const lineBytes = 160
	short := text.OneLine(e.Text, lineBytes)
	event := flow.Event{Tone: tone.Quiet, More: e.Input}
	if short != strings.TrimSpace(e.Text) {
		event.More = e.Text + "\n" + e.Input
	}
	switch e.Kind {
	case transcript.Words:
		event.Text = fmt.Sprintf(`│ says "%s"`, short)
	case transcript.ToolCall:
		if short == "" {
			short = text.OneLine(e.Input, lineBytes)
		}
		event.Text = strings.TrimSpace("│ " + e.Tool + " " + short)
	case transcript.ToolResult:
		event.Text = "│   " + summarizeResult(e.Entry, short)
	case transcript.Output:
		event.Text = "│ " + short
	default:
		event = flow.Event{Tone: tone.Warning, Text: e.Text}
	}
	event.Text = fmt.Sprintf("lap %-3d %s", e.Lap, event.Text)
	return event
}

func summarizeResult(e transcript.Entry, short string) string {
	summary := "done"
	if e.Failed {
		summary = "failed"
	}
	if short != "" {
		summary += ": " + short
	}
	return summary
}
