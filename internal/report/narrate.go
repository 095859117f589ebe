package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// Narrate puts a record in words: its flow's own, or else those that suit any run.
func Narrate(descriptor flow.Descriptor, r engine.Record) []flow.Event {
	events, own := descriptor.Narrate(r)
	if len(events) == 0 && engine.IsClosing(r.Call) && r.Kind == engine.KindReceipt && r.Error == "" {
		return one(tone.Plain, "notified")
	}
	if own {
		return events
	}
	switch r.Kind {
	case engine.KindStart:
		created := fmt.Sprintf("%s created in %s", r.Start.Flow, r.Start.Workspace)
		if r.Start.Title != "" {
			created = fmt.Sprintf(`%s "%s" created in %s`, r.Start.Flow, text.OneLine(r.Start.Title, 80), r.Start.Workspace)
		}
		if limits := Limits(r.Start.Budget); limits != "" {
			created += "; budget: " + limits
		}
		return []flow.Event{{Text: created, Minor: true}}
	case engine.KindState:
		if r.Outcome.State == engine.Running {
			return []flow.Event{{Text: "running", Minor: true}}
		}
		return one(ToneOf(r.Outcome.State), "%s", Headline(*r.Outcome))
	case engine.KindIntent:
		if r.StandIn != "" {
			return []flow.Event{{Text: fmt.Sprintf("%s: not calling %s; its result is %s", r.Call, r.Tool, strings.ReplaceAll(string(r.StandIn), "_", " ")), More: string(r.Payload), Minor: true}}
		}
		return []flow.Event{{Text: r.Call + ": calling " + r.Tool, More: string(r.Payload), Minor: true}}
	case engine.KindReceipt:
		if r.Code == engine.CodeStruck {
			return one(tone.Plain, "%s not attempted: %s", r.Call, text.OneLine(r.Error, 300))
		}
		if r.Error != "" && r.Code != engine.CodeWithdrawn {
			return one(tone.Bad, "%s failed: %s", r.Call, text.OneLine(r.Error, 300))
		}
		if endsChild(r) && hasFailed(r) {
			return []flow.Event{{Text: fmt.Sprintf("%s: %s", r.Call, flow.Payload[engine.Ended](r).State), More: string(r.Payload), Minor: true}}
		}
		return []flow.Event{{Text: r.Call + ": done", More: string(r.Payload), Minor: true}}
	case engine.KindFault, engine.KindPostponed:
		return []flow.Event{flow.Fault(r.Call, r)}
	case engine.KindAbsent:
		return one(tone.Plain, "%s: a lookup found that it had not happened", r.Call)
	case engine.KindReopen:
		return one(tone.Plain, "%s: an earlier attempt ended in an error, and may have happened", r.Call)
	case engine.KindWithheld:
		return []flow.Event{{Text: r.Call + ": not sent", More: string(r.Payload), Minor: true}}
	case engine.KindBinding:
		return []flow.Event{{Text: "bound to the values of " + strings.Join(slices.Sorted(maps.Keys(r.Variables)), ", "), Minor: true}}
	case engine.KindRequest:
		return one(tone.Warning, "request %s (%s): %s", r.Request.ID, r.Request.Kind, text.OneLine(text.FirstLine(r.Request.Text), 300))
	case engine.KindDecision:
		d := r.Decision
		event := flow.Event{Text: fmt.Sprintf("request %s: %s, signed by %s", d.Request, d.Kind, Fingerprint(d.Signer)), More: d.Text + d.Result}
		if len(d.Struck) > 0 {
			event.Text += ", with " + text.Count(len(d.Struck), "effect") + " struck out"
		}
		return []flow.Event{event}
	case engine.KindSteer:
		return []flow.Event{steerEvent("steering signed by "+Fingerprint(r.Steer.Signer), *r.Steer)}
	case engine.KindDelivery:
		return narrateDelivery(r.Delivery)
	case engine.KindBudget:
		return one(tone.Plain, "the budget is now %s", Limits(r.Budget))
	case engine.KindRepair:
		return one(tone.Plain, "repaired")
	case engine.KindMigration:
		return one(tone.Plain, "migrated to version %d of its flow", r.Version)
	case engine.KindRemark:
		return narrateRemark(r)
	}
	return nil
}

func narrateDelivery(d *engine.Delivery) (events []flow.Event) {
	for _, s := range d.Steers {
		events = append(events, steerEvent("steering delivered to "+d.Call, s))
	}
	return events
}

func steerEvent(what string, s engine.Steer) flow.Event {
	return flow.Event{Text: fmt.Sprintf(`%s: "%s"`, what, text.OneLine(s.Text, 160)), More: text.Printable(s.Text)}
}

// The remarks that are made on a run from outside its flow.
const (
	// RemarkNotified is how the first release recorded that a stop had been notified.
	RemarkNotified = "notify"
)

func narrateRemark(r engine.Record) (events []flow.Event) {
	switch r.Call {
	case RemarkNotified:
		return one(tone.Plain, "notified")
	case flow.WarningRemark:
		return one(tone.Warning, "warning %s", flow.Payload[string](r))
	case loop.RewindDone:
		return nil
	case engine.RemarkQueued:
		return one(tone.Plain, "handed to its workers")
	case engine.RemarkFacts:
		judged := flow.Payload[engine.Judged](r)
		for _, fact := range judged.Facts {
			line := fmt.Sprintf("%s: a rule read %s with %s", judged.Call, fact.Tool, fact.Args)
			events = append(events, flow.Event{Text: text.OneLine(line, 300), More: string(fact.Result) + fact.Error, Minor: true})
		}
		return events
	case rules.OutsideRemark:
		for _, call := range rules.OutsideCallsIn(r) {
			events = append(events, flow.Event{Text: "the agent called " + text.OneLine(call.Tool, 200), More: call.Args, Minor: true})
		}
		return events
	}
	restore := flow.Payload[struct{ From, To string }](r)
	if restore.To == "" {
		return one(tone.Plain, "%s", r.Call)
	}
	return one(tone.Plain, "%s: from snapshot %.12s to %.12s", r.Call, restore.From, restore.To)
}

func one(t tone.Tone, format string, args ...any) []flow.Event {
	return []flow.Event{{Tone: t, Text: fmt.Sprintf(format, args...)}}
}
