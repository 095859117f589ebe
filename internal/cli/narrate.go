package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/loop"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/workspace"
)

// An event is a record in words. Live progress and `log` tell the same ones.
type event struct {
	tone    tone
	text    string
	more    string // shown by `log --verbose`: a prompt, a gate's output
	minor   bool   // for `log` only
	passing bool   // a terminal's live line shows it instead
}

func narrate(r engine.Record) []event {
	if lap, step, ok := loop.Step(r.Call); ok && r.Error == "" && (r.Kind == engine.KindIntent || r.Kind == engine.KindReceipt) {
		events := narrateLap(r, step)
		for i := range events {
			events[i].text = lapLabel(lap) + events[i].text
		}
		return events
	}
	one := func(t tone, format string, args ...any) []event {
		return []event{{tone: t, text: fmt.Sprintf(format, args...)}}
	}
	switch r.Kind {
	case engine.KindStart:
		return []event{{text: fmt.Sprintf("%s created in %s; budget: %s", r.Start.Flow, r.Start.Workspace, limits(r.Start.Budget)), minor: true}}
	case engine.KindState:
		if r.Outcome.State == engine.Running {
			return []event{{text: "running", minor: true}}
		}
		return one(stateTone(r.Outcome.State), "%s", headline(*r.Outcome))
	case engine.KindIntent:
		return []event{{text: r.Call + ": calling " + r.Tool, more: string(r.Payload), minor: true}}
	case engine.KindReceipt:
		if r.Error != "" {
			return one(bad, "%s failed: %s", r.Call, text.OneLine(r.Error, 300))
		}
		return []event{{text: r.Call + ": done", more: string(r.Payload), minor: true}}
	case engine.KindFault:
		if r.Stopped {
			return one(warning, "%s was interrupted", r.Call)
		}
		return one(warning, "%s: %s; trying again in %s", r.Call, text.OneLine(r.Error, 300), pause(r))
	case engine.KindAbsent:
		return one(plain, "%s: a lookup found that it had not happened", r.Call)
	case engine.KindRequest:
		return one(warning, "request %s (%s): %s", r.Request.ID, r.Request.Kind, text.OneLine(r.Request.Text, 300))
	case engine.KindDecision:
		d := r.Decision
		return []event{{text: fmt.Sprintf("request %s: %s, signed by %s", d.Request, d.Verdict, fingerprint(d.Signer)), more: d.Text + d.Result}}
	case engine.KindBudget:
		return one(plain, "the budget is now %s", limits(r.Budget))
	case engine.KindRepair:
		return one(plain, "repaired")
	case engine.KindRemark:
		rewind := decoded[loop.RestoreArgs](r)
		return one(plain, "%s: from snapshot %.12s to %.12s", r.Call, rewind.From, rewind.To)
	}
	return nil
}

func narrateLap(r engine.Record, step string) []event {
	began := r.Kind == engine.KindIntent
	switch step {
	case loop.StepAgent:
		if began {
			return []event{{tone: quiet, text: "agent working", more: decoded[loop.Job](r).Prompt, passing: true}}
		}
		return narrateWork(decoded[loop.Work](r), r.Usage)
	case loop.StepGate, loop.StepRegate:
		if began {
			return []event{{tone: quiet, text: "gate running", passing: true}}
		}
		return narrateGate(decoded[gate.Result](r))
	case loop.StepSnapshot, loop.StepStart, loop.StepRestock:
		if began {
			return nil
		}
		return narrateSnapshot(decoded[loop.Snapshot](r), r.Call, step)
	case string(loop.Retry):
		if began {
			return []event{{tone: warning, text: "retry: the agent failed; waiting " + pause(r)}}
		}
	case string(loop.Reflect):
		return []event{{tone: warning, text: "reflect: " + decoded[string](r) + "; showing the agent its repetition"}}
	case string(loop.Replan):
		if began {
			args := decoded[loop.RestoreArgs](r)
			return []event{{tone: warning, text: fmt.Sprintf("replan: stalled again; putting the files back as they were %s (snapshot %.12s keeps the rest)", loop.Moment(args.Lap), args.From)}}
		}
		if kept := decoded[workspace.Restored](r).Kept; len(kept) > 0 {
			return []event{{tone: warning, text: "left as they were: " + text.Some(kept, len(kept), 5)}}
		}
	}
	return nil
}

func narrateWork(w loop.Work, used engine.Usage) []event {
	e := event{text: "agent " + w.String(), more: strings.TrimSpace(w.Words + "\n" + w.Errors)}
	if w.Millis > 0 {
		e.text += " after " + engine.Time.Format(w.Millis)
	}
	if charged := metered(used); charged != "" {
		if w.Estimated {
			charged = "charged as its dearest lap: " + charged
		}
		e.text += " (" + charged + ")"
	}
	said := w.Words
	if w.Ending != loop.Exited || w.Exit != 0 {
		e.tone = warning
		said += "\n" + w.Errors
	}
	if said = strings.TrimSpace(said); said != "" {
		e.text += fmt.Sprintf(`, saying "%s"`, text.OneLine(said[strings.LastIndexByte(said, '\n')+1:], 160))
	}
	events := []event{e}
	if w.Strays > 0 {
		events = append(events, event{tone: warning, text: fmt.Sprintf("ended what it left running (%d)", w.Strays)})
	}
	if w.BadReport != "" {
		events = append(events, event{tone: warning, text: "its report was unreadable: " + w.BadReport})
	}
	return events
}

func narrateGate(result gate.Result) []event {
	e := event{tone: good, text: "gate " + result.String()}
	if !result.Green {
		e.tone = bad
	}
	events := []event{e}
	for _, check := range result.Checks {
		events[0].more += "$ " + check.Run + "\n" + check.Digest + "\n"
		if check.Exit == 126 || check.Exit == 127 {
			events = append(events, event{tone: warning, text: "is the gate mistyped? " + text.OneLine(text.Tail(check.Digest, 160), 170)})
		}
	}
	return events
}

func narrateSnapshot(s loop.Snapshot, call, step string) []event {
	first := call == "lap/0/"+loop.StepSnapshot
	switch {
	case first && len(s.Skipped) > 0:
		return []event{{tone: quiet, text: "snapshots leave out " + text.OneLine(text.Some(s.Skipped, len(s.Skipped), 3), 300), minor: true}}
	case step == loop.StepSnapshot && !first:
		return []event{{text: s.Summary(), more: "snapshot " + s.ID}}
	case s.Changes > 0:
		return []event{{tone: quiet, text: "the gate or a person " + s.Summary(), more: "snapshot " + s.ID, minor: true}}
	}
	return nil
}

func lapLabel(lap int) string {
	if lap == 0 {
		return "before  "
	}
	return fmt.Sprintf("lap %-3d ", lap)
}

// activity names a step for the live line.
func activity(lap int, step string) string {
	doing := map[string]string{loop.StepAgent: "agent", loop.StepGate: "gate", loop.StepRegate: "gate", string(loop.Retry): "waiting"}[step]
	if doing == "" {
		doing = "snapshot"
	}
	return lapLabel(lap) + doing
}

func metered(used engine.Usage) string {
	var parts []string
	for _, d := range []engine.Dimension{engine.Tokens, engine.Cost} {
		if used[d] > 0 {
			parts = append(parts, d.Format(used[d])+unit(d))
		}
	}
	return strings.Join(parts, ", ")
}

func pause(r engine.Record) string {
	return (time.Duration(max(r.Wake-r.At, 0)) * time.Millisecond).Round(100 * time.Millisecond).String()
}

// decoded returns a record's payload. The chain has vouched for it, and a field
// that does not fit only goes untold.
func decoded[T any](r engine.Record) (v T) {
	_ = json.Unmarshal(r.Payload, &v)
	return v
}
