package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// How much of each thing a terminal shows. --json has all of it.
const (
	requestsShown = 20
	linesShown    = 12 // of an agent's words or a gate's output
	namesShown    = 5  // in each list of the evidence
	callsShown    = 10 // of each tool, in a dry run, and of each status in the account
	entriesShown  = 50 // of a list to sign
	outputBytes   = 2000
)

// Print says where the run stands, why, and what to run next.
func (r Report) Print(say tone.Printer) {
	say(ToneOf(r.State), "Run "+r.ID+" "+Headline(r.Outcome))
	say(tone.Plain, "Used "+Spent(r.Status)+".")
	printRed(r.Result.LastGate, say)
	printEvidence(r.Result.Evidence, say)
	if address := r.Result.PullRequest; address != "" {
		say(tone.Strong, "Pull request: "+address)
	}
	if words := r.Result.Words; words != "" {
		say(tone.Plain, "The agent's own closing words, which nobody has checked:")
		say(tone.Quiet, text.Quote(text.LastLines(words, linesShown)))
	}
	if output := r.Result.Output; len(output) > 0 {
		say(tone.Plain, "Output:")
		say(tone.Quiet, text.Quote(text.Head(string(output), outputBytes)))
	}
	printDryRun(r.Result.DryRun, say)
	r.printEffects(say)
	if lines := r.unseenSteerLines(); len(lines) > 0 {
		say(tone.Warning, "No agent has received this steering:")
		say(tone.Plain, text.Quote(strings.Join(lines, "\n")))
	}
	r.printRequests(say)
	if r.Handoff != "" && !r.State.Unfinished() {
		say(tone.Plain, "Hand-off: "+r.Handoff)
	}
	say(tone.Strong, "Next:")
	for _, command := range r.Next {
		say(tone.Plain, "  "+command)
	}
}

func (r Report) printEffects(say tone.Printer) {
	heading, lines := r.describeEffects(callsShown)
	if len(lines) > 0 {
		say(tone.Strong, heading)
		say(tone.Plain, "  "+strings.Join(lines, "\n  "))
	}
}

// requestText is all that a person is shown of a request.
func (r Report) requestText(q engine.Request) string {
	if q.List == nil {
		return strings.TrimSpace(q.Text + "\n" + string(q.Args))
	}
	advice := fmt.Sprintf("`lapwing effects %s` has the whole list. `lapwing approve %[1]s %s --strike 3,7-9` leaves some out.", r.ID, q.ID)
	if len(q.Effects) == 0 {
		advice = ""
	}
	return text.Sections(q.Text, flow.DescribeList(*q.List, entriesShown), advice)
}

func (r Report) printRequests(say tone.Printer) {
	for _, q := range r.Requests[:min(len(r.Requests), requestsShown)] {
		say(tone.Warning, r.requestHeading(q)+":")
		say(tone.Plain, text.Quote(r.requestText(q)))
	}
	if more := len(r.Requests) - requestsShown; more > 0 {
		say(tone.Warning, fmt.Sprintf("And %d more, which `lapwing show %s --json` lists.", more, r.ID))
	}
}

func (r Report) requestHeading(q engine.Request) string {
	heading := fmt.Sprintf("Request %s (%s)", q.ID, q.Kind)
	if title := r.askers[q.ID]; title != "" {
		heading += `, about "` + text.OneLine(title, 80) + `"`
	}
	return heading
}

func printRed(result gate.Result, say tone.Printer) {
	for _, check := range result.Red() {
		say(tone.Plain, fmt.Sprintf("The gate was last red at `%s` (%s).", text.OneLine(check.Run, 80), check.Why))
		if check.Digest != "" {
			say(tone.Quiet, text.Quote(text.LastLines(check.Digest, linesShown)))
		}
	}
}

// printEvidence gives the first few of each list. Those that are empty share a line.
func printEvidence(e *verdict.Evidence, say tone.Printer) {
	if e == nil {
		return
	}
	say(tone.Strong, "Evidence, for "+judgedTree(*e)+":")
	var empty []string
	for _, row := range e.Rows() {
		if len(row.Names) == 0 {
			empty = append(empty, strings.ToLower(row.Heading))
			continue
		}
		label, t := row.Heading, tone.Plain
		if row.Alarming {
			t = tone.Warning
		}
		for _, name := range row.Names[:min(len(row.Names), namesShown)] {
			say(t, fmt.Sprintf("  %-16s%s", label, text.OneLine(name, 400)))
			label = ""
		}
		if len(row.Names) > namesShown {
			say(t, fmt.Sprintf("  %-16sand more, which --json lists", ""))
		}
	}
	if len(empty) > 0 {
		say(tone.Quiet, fmt.Sprintf("  %-16s%s", "None", strings.Join(empty, ", ")))
	}
}

func judgedTree(e verdict.Evidence) string {
	words := fmt.Sprintf("tree %.12s", e.Tree)
	if e.Snapshot != "" {
		words += fmt.Sprintf(" in snapshot %.12s", e.Snapshot)
	}
	if e.Commit != "" {
		words += fmt.Sprintf(", commit %.12s", e.Commit)
	}
	return words
}

func printDryRun(d *flow.DryRun, say tone.Printer) {
	if d == nil {
		return
	}
	byTool := map[string][]flow.WouldCall{}
	for _, call := range d.Effects {
		byTool[call.Tool] = append(byTool[call.Tool], call)
	}
	if len(byTool) == 0 {
		say(tone.Strong, "This was a dry run. It would have had no effects.")
	} else {
		say(tone.Strong, "This was a dry run. It would have made these calls:")
	}
	for _, tool := range slices.Sorted(maps.Keys(byTool)) {
		printWouldCalls(byTool[tool], say)
	}
	for _, denied := range d.Denied[:min(len(d.Denied), callsShown)] {
		say(tone.Warning, fmt.Sprintf("Denied: %s %s: %s", denied.Tool, text.OneLine(string(denied.Args), 200), text.OneLine(denied.Note, 400)))
	}
	if more := len(d.Denied) - callsShown; more > 0 {
		say(tone.Warning, fmt.Sprintf("And %d more denials, which --json lists.", more))
	}
	if len(d.Unreached) > 0 {
		say(tone.Warning, "Not reached on these results, but open to the plan and its agents: "+text.Some(d.Unreached, len(d.Unreached), callsShown)+".")
	}
	say(tone.Plain, "Real: "+strings.Join(append([]string{"the plan's own code"}, counted(d.Real)...), ", ")+".")
	if len(d.Mocked) > 0 {
		say(tone.Plain, "From your mocks: "+strings.Join(counted(d.Mocked), ", ")+".")
	}
	if len(d.MadeUp) > 0 {
		say(tone.Plain, "Made up: "+strings.Join(counted(d.MadeUp), ", ")+".")
	}
}

// printWouldCalls shows the calls that a dry run would have made to one tool.
func printWouldCalls(calls []flow.WouldCall, say tone.Printer) {
	heading := fmt.Sprintf("  %s, %s", calls[0].Tool, text.Count(len(calls), "time"))
	if calls[0].Irreversible {
		heading += "; irreversible"
	}
	if calls[0].Approval {
		heading += "; needs approval"
	}
	say(tone.Plain, heading)
	for _, call := range calls[:min(len(calls), callsShown)] {
		say(tone.Quiet, "    "+text.OneLine(string(call.Args), 200))
	}
	if more := len(calls) - callsShown; more > 0 {
		say(tone.Quiet, fmt.Sprintf("    and %d more, which --json lists", more))
	}
}

func counted(counts map[string]int) (items []string) {
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		items = append(items, fmt.Sprintf("%s (%d)", what, counts[what]))
	}
	return items
}
