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
	told   map[nameInRun]bool        // the calls whose beginning has been told, until they end
	more   map[string]map[string]int // by run and tool: the calls that have ended untold since the run last stopped
	untold map[string]bool           // the runs of calls that are only counted, and those beneath them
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
		seen: map[recordKind]int{}, told: map[nameInRun]bool{}, more: map[string]map[string]int{}, untold: map[string]bool{},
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
		return append(l.takeCounts(e.Run), events...)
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
	kind := recordKind{e.Run, tool, e.Kind, hasFailed(e.Record)}
	l.seen[kind]++
	tell := l.seen[kind] <= callsTold || l.told[call]
	_, isCounting := l.more[e.Run][tool]
	switch {
	case e.Kind == engine.KindReceipt:
		tell = l.told[call] || tell && (kind.failed || !isCounting)
		delete(l.told, call)
	case e.Kind == engine.KindIntent && tell:
		l.told[call] = true
	}
	if tell {
		return events
	}
	l.leaveUntold(e.Child)
	if l.more[e.Run] == nil {
		l.more[e.Run] = map[string]int{}
	}
	untold := l.more[e.Run][tool]
	if e.Kind == engine.KindReceipt {
		untold++
	}
	l.more[e.Run][tool] = untold
	if isCounting {
		return nil
	}
	return []flow.Event{{Text: tool + ": from here on, most calls are only counted"}}
}

// hasFailed reports whether a record tells of a failure, which a child's receipt does without an error.
func hasFailed(r engine.Record) bool {
	if endsChild(r) {
		return flow.Payload[engine.Ended](r).State != engine.Succeeded
	}
	return r.Error != "" && r.Code != engine.CodeStruck
}

// takeCounts says how many of a run's calls of each tool went untold, and counts afresh.
func (l *LogText) takeCounts(run string) (events []flow.Event) {
	for _, tool := range slices.Sorted(maps.Keys(l.more[run])) {
		if n := l.more[run][tool]; n > 0 {
			events = append(events, flow.Event{Text: fmt.Sprintf("%s: %s; --verbose tells each", tool, text.Count(n, "more call"))})
		}
		l.more[run][tool] = 0
	}
	return events
}
