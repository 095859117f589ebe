package loop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/codehost"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
)

func narrate(r engine.Record) ([]flow.Event, bool) {
	if (r.Tool == codehost.ToolPush || r.Tool == codehost.ToolOpen) && engine.IsClosing(r.Call) && r.Error == "" {
		return narrateHost(r), true
	}
	lap, step, ok := Step(r.Call)
	if !ok || r.Error != "" || r.Kind != engine.KindIntent && r.Kind != engine.KindReceipt {
		return nil, false
	}
	return flow.Label(lapLabel(lap, step), narrateStep(r, step)), true
}

func narrateStep(r engine.Record, step string) []flow.Event {
	began := r.Kind == engine.KindIntent
	switch step {
	case StepAgent:
		if job := flow.Payload[Job](r); began && job.GateSummary != "" {
			return []flow.Event{{Tone: tone.Quiet, Text: "with the session that hosts this run; `/lapwing resume ID` hands it to another", More: job.Prompt}}
		} else if began {
			return []flow.Event{{Tone: tone.Quiet, Text: "agent working", More: job.Prompt, Passing: true}}
		}
		return narrateWork(workOf(r), r.Usage)
	case StepReview:
		if began {
			return []flow.Event{{Tone: tone.Quiet, Text: "reviewer working", More: flow.Payload[Job](r).Prompt, Passing: true}}
		}
		return narrateReview(workOf(r))
	case StepFallback:
		return []flow.Event{{Tone: tone.Warning, Text: "fallback: " + text.OneLine(flow.Payload[string](r), 400)}}
	case StepOutage:
		if began {
			return []flow.Event{{Tone: tone.Warning, Text: "the model is down, and another agent met a usage limit; waiting"}}
		}
	case StepSetup:
		if began {
			return []flow.Event{{Tone: tone.Quiet, Text: "setting up", Passing: true}}
		}
		return []flow.Event{{Text: "set up", More: flow.Payload[string](r)}}
	case StepPin:
		if !began && r.Call == "lap/0/"+StepPin {
			return narratePins(flow.Payload[Protection](r))
		}
	case StepGuard, "tidy": // as the first version of the flow named its guard between laps
		if !began {
			return narrateEnforcement(new(flow.Payload[Enforcement](r)))
		}
	case StepRepin:
		if !began {
			return []flow.Event{{Text: "pinned anew what a person approved"}}
		}
	case StepFreeze:
		if !began {
			return []flow.Event{{Tone: tone.Good, Text: "the acceptance tests are admitted, and frozen"}}
		}
	case StepPutBack:
		if began {
			return nil
		}
		return narrateRestore("put back", flow.Payload[Restored](r))
	case StepCommit:
		if began {
			return nil
		}
		return narrateCommit(CommitOf(r))
	case StepParked, StepAnswered, StepUnshelve, StepMerge, StepEnded:
		return narrateQueue(r)
	case StepPush, StepPull, StepChecks:
		return narrateHost(r)
	case StepTick:
		if trouble := flow.Payload[Ticked](r).Trouble; !began && trouble != "" {
			return []flow.Event{{Tone: tone.Warning, Text: "the task's box was not ticked: " + text.OneLine(trouble, 400)}}
		}
	case StepTask:
		if began {
			return []flow.Event{{Tone: tone.Strong, Text: fmt.Sprintf("task %d working, as run %s: %s", taskNumber(r.Call), r.Child, flow.Payload[engine.Start](r).Title)}}
		}
	case StepFix:
		if began {
			return []flow.Event{{Tone: tone.Strong, Text: fmt.Sprintf("run %s: %s", r.Child, flow.Payload[engine.Start](r).Title)}}
		}
	case StepShelve:
		if args := flow.Payload[RestoreArgs](r); began {
			return []flow.Event{{Text: fmt.Sprintf("the work of run %[1]s is out of the workspace for now; `lapwing diff %[1]s` shows it", args.Task)}}
		}
	case StepSetAside:
		if began {
			return []flow.Event{{Tone: tone.Warning, Text: fmt.Sprintf("set the task's work aside; snapshot %.12s keeps it", flow.Payload[RestoreArgs](r).From)}}
		}
		return narrateRestore("undid the changes to", flow.Payload[Restored](r))
	case StepBase:
		if began {
			return []flow.Event{{Tone: tone.Quiet, Text: "gate running on the base, which has changed", Passing: true}}
		}
	case StepGate, StepRegate, StepAdmit:
		if began {
			return []flow.Event{{Tone: tone.Quiet, Text: "gate running", Passing: true}}
		}
		return narrateGate(flow.Payload[Verdict](r))
	case StepSnapshot, StepStart, StepRefresh:
		if began {
			return nil
		}
		return narrateSnapshot(flow.Payload[Snapshot](r), r.Call, step)
	case string(Retry):
		if began {
			return []flow.Event{{Tone: tone.Warning, Text: "retry: the agent failed; waiting " + flow.Pause(r)}}
		}
	case string(Reflect):
		return []flow.Event{{Tone: tone.Warning, Text: "reflect: " + flow.Payload[string](r) + "; showing the agent its repetition"}}
	case string(Replan):
		if began {
			args := flow.Payload[RestoreArgs](r)
			return []flow.Event{{Tone: tone.Warning, Text: fmt.Sprintf("replan: stalled again; putting the files back as they were %s (snapshot %.12s keeps the rest)", Moment(args.Lap), args.From)}}
		}
		return narrateRestore("undid the changes to", flow.Payload[Restored](r))
	}
	return nil
}

func workOf(r engine.Record) Work {
	work, _ := WorkOf(r) // as in flow.Payload
	return work
}

func narrateWork(w Work, used engine.Usage) []flow.Event {
	e := flow.Event{Text: "agent " + w.String(), More: strings.TrimSpace(w.Words + "\n" + w.Errors)}
	if w.Millis > 0 {
		e.Text += " after " + engine.Time.Format(w.Millis)
	}
	if charged := flow.Metered(used); charged != "" {
		if w.Estimated {
			charged = "charged as its dearest lap: " + charged
		}
		e.Text += " (" + charged + ")"
	}
	said := w.Words
	if w.Ending != Exited || w.Exit != 0 {
		e.Tone = tone.Warning
		said += "\n" + w.Errors
	}
	if said = strings.TrimSpace(said); said != "" {
		e.Text += fmt.Sprintf(`, saying "%s"`, text.OneLine(text.LastLine(said), 160))
	}
	events := []flow.Event{e}
	for _, f := range w.Denied {
		verb := "refused by the rule "
		if f.Ask {
			verb = "held for a person by the rule "
		}
		events = append(events, flow.Event{Tone: tone.Warning, Text: verb + text.OneLine(f.String(), 400)})
	}
	if w.Strays > 0 {
		events = append(events, flow.Event{Tone: tone.Warning, Text: fmt.Sprintf("ended what it left running (%d)", w.Strays)})
	}
	if w.BadReport != "" {
		events = append(events, flow.Event{Tone: tone.Warning, Text: "its report was unreadable: " + w.BadReport})
	}
	if len(w.Refused) > 0 {
		events = append(events, flow.Event{Tone: tone.Warning, Text: machine.Refusal(w.Refused)})
	}
	if w.Exceeded != "" {
		events = append(events, flow.Event{Tone: tone.Warning, Text: "the sandbox stopped it: " + w.Exceeded})
	}
	return append(events, narrateEnforcement(w.Undone)...)
}

func narrateGate(result Verdict) []flow.Event {
	e := flow.Event{Tone: tone.Good, Text: "gate " + result.String()}
	if !result.Green {
		e.Tone = tone.Bad
	}
	events := []flow.Event{e}
	for _, check := range result.HiddenChecks {
		said := fmt.Sprintf("hidden check `%s`: %s", text.OneLine(check.Run, 60), cmp.Or(check.Why, "green"))
		if !check.Green {
			said += "; " + text.OneLine(text.Tail(check.Digest, 160), 170)
		}
		events = append(events, flow.Event{Tone: tone.Quiet, Text: said, More: check.Digest})
	}
	for _, f := range result.Broken[:min(len(result.Broken), 5)] {
		events = append(events, flow.Event{Tone: tone.Warning, Text: "against the rule " + text.OneLine(f.String(), 400)})
	}
	if len(result.Refused) > 0 {
		events = append(events, flow.Event{Tone: tone.Warning, Text: machine.Refusal(result.Refused)})
	}
	for _, reason := range result.Missed {
		events = append(events, flow.Event{Tone: tone.Warning, Text: "in the sandbox, " + reason})
	}
	for _, check := range result.Checks {
		events[0].More += "$ " + check.Run + "\n" + check.Digest + "\n"
		if check.Exit == 126 || check.Exit == 127 {
			events = append(events, flow.Event{Tone: tone.Warning, Text: "is the gate mistyped? " + text.OneLine(text.Tail(check.Digest, 160), 170)})
		}
	}
	return append(events, narrateJudgement(result)...)
}

// narrateJudgement says what the trials found, beyond the gate's colour.
func narrateJudgement(v Verdict) (events []flow.Event) {
	const shown = 5
	warn := func(line string) {
		events = append(events, flow.Event{Tone: tone.Warning, Text: text.OneLine(line, 600)})
	}
	for _, line := range v.Skips {
		warn(line)
	}
	j := v.Judgement
	for _, f := range j.Findings[:min(len(j.Findings), shown)] {
		warn(f.String())
	}
	switch {
	case v.Admission != nil && v.Admission.Objection != "":
		warn("the acceptance tests are not admitted: " + v.Admission.Objection)
	case j.Empty:
		warn("but nothing that can be committed has changed")
	case j.Proven && len(j.Findings) == 0:
		events = append(events, flow.Event{Tone: tone.Good, Text: "without the change, this fails: " + firstFew(j.Evidence.RedToGreen)})
	case j.Tried && len(j.Findings) == 0:
		events = append(events, flow.Event{Text: "no test fails without the change"})
	}
	return events
}

func firstFew(names verdict.Names) string { return text.OneLine(text.Some(names, len(names), 3), 300) }

func narrateRestore(verb string, r Restored) (events []flow.Event) {
	if left := r.Left; left.Changes > 0 {
		events = append(events, flow.Event{Tone: tone.Warning, Text: verb + " " + text.OneLine(text.Some(left.Changed, left.Changes, 5), 400)})
	}
	if len(r.Kept) > 0 {
		events = append(events, flow.Event{Tone: tone.Warning, Text: "left as they were: " + text.Some(r.Kept, len(r.Kept), 5)})
	}
	return append(events, narrateUncommit(r.Uncommitted)...)
}

func narrateUncommit(commit string) []flow.Event {
	if commit == "" {
		return nil
	}
	return []flow.Event{{Tone: tone.Warning, Text: fmt.Sprintf("took the agent's commits, up to %.12s, off the branch; what stands of their work is in the files", commit)}}
}

func narratePins(p Protection) (events []flow.Event) {
	for _, line := range p.Pins.Summary {
		events = append(events, flow.Event{Tone: tone.Quiet, Text: "protected: " + text.OneLine(line, 400)})
	}
	if len(p.Hidden) > 0 {
		events = append(events, flow.Event{Tone: tone.Quiet, Text: "hidden: " + text.OneLine(text.Some(p.Hidden, len(p.Hidden), 5), 400)})
	}
	for _, line := range p.Warnings {
		events = append(events, flow.Event{Tone: tone.Warning, Text: text.OneLine(line, 400)})
	}
	return events
}

func narrateEnforcement(g *Enforcement) []flow.Event {
	switch {
	case g == nil:
		return nil
	case len(g.Violations) == 0:
		return narrateUncommit(g.Uncommitted)
	case g.Stuck():
		return []flow.Event{{Tone: tone.Bad, Text: "could not put back all of the protected " + g.Summary(), More: g.Explain()}}
	}
	putBack := flow.Event{Tone: tone.Warning, Text: fmt.Sprintf("put back the protected %s; snapshot %.12s keeps the change", g.Summary(), g.Found), More: g.Explain()}
	return append([]flow.Event{putBack}, narrateUncommit(g.Uncommitted)...)
}

func narrateReview(w Work) []flow.Event {
	switch sound, given := w.Verdict(); {
	case w.Ending == Interrupted:
		return []flow.Event{{Tone: tone.Warning, Text: "the review was interrupted"}}
	case w.Ending == Unavailable:
		return []flow.Event{{Tone: tone.Warning, Text: "the reviewer " + w.String(), More: w.Errors}}
	case !given:
		return []flow.Event{{Tone: tone.Warning, Text: "the reviewer gave no verdict (" + w.Trouble() + ")"}}
	case sound:
		return []flow.Event{{Tone: tone.Good, Text: "the reviewer could not refute the work", More: w.Words}}
	}
	return []flow.Event{{Tone: tone.Warning, Text: fmt.Sprintf(`the reviewer sent the work back, saying "%s"`, text.OneLine(w.Words, 200)), More: w.Words}}
}

func narrateSnapshot(s Snapshot, call, step string) []flow.Event {
	first := strings.HasPrefix(call, "lap/0/"+StepSnapshot)
	switch {
	case s.Switched:
		return nil
	case first && len(s.Skipped) > 0:
		return []flow.Event{{Tone: tone.Quiet, Text: "snapshots leave out " + text.OneLine(text.Some(s.Skipped, len(s.Skipped), 3), 300), Minor: true}}
	case step == StepSnapshot && !first:
		events := []flow.Event{{Text: s.Summary(), More: "snapshot " + s.ID}}
		for _, line := range s.Damage {
			events = append(events, flow.Event{Tone: tone.Bad, Text: text.OneLine(line, 600)})
		}
		return events
	case s.Changes > 0 && s.Joined != nil:
		who := "a person "
		if s.Joined.AmongTasks {
			who = "tasks or a person "
		}
		return []flow.Event{{Tone: tone.Quiet, Text: who + s.Summary() + "; that is kept, and is no part of the work", More: "snapshot " + s.ID}}
	case s.Changes > 0:
		return []flow.Event{{Tone: tone.Quiet, Text: s.Summary(), More: "snapshot " + s.ID, Minor: true}}
	}
	return nil
}

func lapLabel(lap int, step string) string {
	taskSteps := []string{StepTask, StepSetAside, StepRefresh, StepRegate, StepTick, StepCheckout, StepParked, StepAnswered, StepMerge, StepLand, StepEnded, StepRemove, StepShelve, StepUnshelve}
	switch {
	case slices.Contains([]string{StepDescribe, StepPush, StepPull, StepWatch, StepChecks, StepFix}, step):
		return "pr      "
	case lap == 0 && slices.Contains(taskSteps, step):
		return "tasks   "
	case lap == 0:
		return "before  "
	}
	return fmt.Sprintf("lap %-3d ", lap)
}

// activity names a step for the live line.
func activity(intent engine.Record) string {
	lap, step, ok := Step(intent.Call)
	if !ok {
		return ""
	}
	doing := map[string]string{
		StepAgent: "agent", StepGate: "gate", StepRegate: "gate", StepBase: "gate", StepAdmit: "gate", string(Retry): "waiting",
		StepReview: "review", StepSetup: "setup", StepCommit: "commit",
		StepCheckout: "checkout", StepMerge: "gate", StepLand: "landing", StepParked: "working", StepAnswered: "waiting",
		StepPush: "push", StepPull: "pull request", StepWatch: "checks", StepChecks: "checks",
	}
	return lapLabel(lap, step) + cmp.Or(doing[step], "snapshot")
}

func narrateCommit(commit Commit) (events []flow.Event) {
	if commit.HookChanged {
		return []flow.Event{{Tone: tone.Warning, Text: "a commit hook changed the files, so they are judged again"}}
	}
	if commit.Name != "" {
		events = append(events, flow.Event{Tone: tone.Good, Text: fmt.Sprintf("committed %.12s", commit.Name)})
	}
	if len(commit.LeftOut) > 0 {
		events = append(events, flow.Event{Tone: tone.Warning, Text: "left out " + describeLeftOut(commit)})
	}
	return events
}
