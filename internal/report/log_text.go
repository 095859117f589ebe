package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/plan"
	"github.com/lapwing/lapwing/internal/text"
)

// callsTold is how many calls of one tool a plan's log tells one by one, and again how many that failed.
const callsTold = 10

// A LogText puts a log's entries in words. A plan makes calls by the thousand, which would bury its own
// lines, so past the first few of each tool they are only counted.
type LogText struct {
	top     string
	verbose bool
	tasks   taskRuns

	seen   map[recordKind]int
	told   map[nameInRun]bool         // the calls whose beginning has been told, until they end
	totals map[string]map[string]bool // by run: the tools that are counted
	untold map[string]bool            // the runs of calls that are only counted, and those beneath them
}

// A recordKind is the records of a run that read alike.
type recordKind struct {
	run, tool string
	kind      engine.Kind
	failed    bool
}

// NewLogText is for the log of the run top. verbose tells every call, and adds prompts and output.
func NewLogText(top string, verbose bool) *LogText {
	return &LogText{
		top: top, verbose: verbose, tasks: taskRuns{},
		seen: map[recordKind]int{}, told: map[nameInRun]bool{}, totals: map[string]map[string]bool{}, untold: map[string]bool{},
	}
}

// Lines returns those of the log's next entry, each with its time.
func (l *LogText) Lines(e Entry) (lines []string) {
	events := e.narrate()
	if !l.verbose {
		events = l.abridge(e, events)
	}
	prefix := Clock(e.Time()) + "  " + childLabel(l.top, l.tasks.subject(e.Run, e.Record))
	for _, event := range events {
		lines = append(lines, prefix+event.Text)
		if more := strings.TrimSpace(event.More); l.verbose && more != "" {
			lines = append(lines, text.Quote(more))
		}
	}
	return lines
}

// abridge returns what is to be told of an entry, in place of its events.
func (l *LogText) abridge(e Entry, events []flow.Event) []flow.Event {
	isPlan := e.flow.Progress == flow.ByCount
	isOwnLine := isPlan && plan.What(e.Call) == "log"
	switch {
	case isOwnLine && e.Kind == engine.KindIntent: // its receipt has the words
		return nil
	case isOwnLine, len(events) == 0 && e.Child == "":
		return events
	case l.untold[e.Run]:
		l.leaveUntold(e.Child)
		if needsNotice(e) {
			return events
		}
		return nil
	case !isPlan:
		return events
	case e.Kind == engine.KindState && e.Outcome.State != engine.Running:
		return append(l.totalsOf(e.Run), events...)
	case e.Call != "" && len(events) > 0 && (events[0].Minor || e.Error != ""):
		return l.count(e, events)
	}
	return events
}

func (l *LogText) leaveUntold(child string) {
	if child != "" {
		l.untold[child] = true
	}
}

// needsNotice reports whether an entry tells of a person, or of a run that fell short.
func needsNotice(e Entry) bool {
	switch e.Kind {
	case engine.KindRequest, engine.KindDecision, engine.KindSteer:
		return true
	case engine.KindState:
		return e.Outcome.State == engine.Failed || e.Outcome.State == engine.Exhausted
	}
	return false
}

// count takes in a routine record of a plan's call, and returns its events if it is among the first of its kind.
func (l *LogText) count(e Entry, events []flow.Event) []flow.Event {
	tool, call := plan.What(e.Call), nameInRun{e.Run, e.Call}
	kind := recordKind{e.Run, tool, e.Kind, e.Error != ""}
	l.seen[kind]++
	tell := l.seen[kind] <= callsTold || l.told[call]
	switch {
	case e.Kind == engine.KindReceipt:
		tell = l.told[call] || tell && (kind.failed || !l.totals[e.Run][tool])
		delete(l.told, call)
	case e.Kind == engine.KindIntent && tell:
		l.told[call] = true
	}
	if tell {
		return events
	}
	l.leaveUntold(e.Child)
	if l.totals[e.Run][tool] {
		return nil
	}
	if l.totals[e.Run] == nil {
		l.totals[e.Run] = map[string]bool{}
	}
	l.totals[e.Run][tool] = true
	return []flow.Event{{Text: tool + ": from here on, most calls are only counted; --verbose tells each"}}
}

// totalsOf counts a run's finished calls, for each tool of which some went untold.
func (l *LogText) totalsOf(run string) (events []flow.Event) {
	for _, tool := range slices.Sorted(maps.Keys(l.totals[run])) {
		done := l.seen[recordKind{run, tool, engine.KindReceipt, false}]
		failed := l.seen[recordKind{run, tool, engine.KindReceipt, true}]
		if done+failed > 0 {
			events = append(events, flow.Event{Text: fmt.Sprintf("%s: %d done and %d failed, in all", tool, done, failed)})
		}
	}
	return events
}
