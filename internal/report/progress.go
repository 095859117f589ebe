package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/lapwing/lapwing/internal/connect/transcript"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/agent"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// countInterval is how often a pipe hears how a run's calls stand.
const countInterval = 5 * time.Second

// Progress shows a run, and those beneath it, as their records are committed.
type Progress struct {
	run  string
	say  tone.Printer
	live bool // the reader also sees Status, on a line that is redrawn

	mu      sync.Mutex
	summary engine.Summary
	at      time.Time // of the summary
	flows   map[string]flow.Descriptor
	spent   map[string]engine.Usage // by each child, so far
	counted map[string]bool         // the runs that are shown by a count, and those beneath them
	doing   string
	since   time.Time
	tasks   taskRuns
	board   flow.Board // of the run's tasks, if it is being shown

	// Of the run's own calls, if it is shown by a count.
	running map[string]bool
	failed  int
	told    time.Time // when a pipe last heard how they stand
}

// NewProgress returns the progress of the run id. live says whether Status is being shown too.
func NewProgress(id string, say tone.Printer, live bool) *Progress {
	return &Progress{
		run: id, say: say, live: live, told: time.Now(), tasks: taskRuns{},
		flows: map[string]flow.Descriptor{}, spent: map[string]engine.Usage{}, counted: map[string]bool{}, running: map[string]bool{},
	}
}

// Watch takes in a record. It is safe for concurrent use.
func (p *Progress) Watch(s engine.Summary, r engine.Record) {
	p.mu.Lock()
	descriptor := p.descriptor(s.Flow)
	p.note(descriptor, s, r)
	count := p.countIfDue()
	shown := p.shows(descriptor, s, r)
	label := childLabel(p.run, p.tasks.subject(s.ID, r))
	p.mu.Unlock()

	if count != "" {
		p.say(tone.Quiet, count)
	}
	if !shown {
		return
	}
	if s.Flow == agent.Name || endsChild(r) { // with no journal at hand, any child may be the built-in agent
		r = WithoutKeys(r)
	}
	for _, e := range Narrate(descriptor, r) {
		if !e.Minor && (!e.Passing || !p.live) {
			p.say(e.Tone, label+e.Text)
		}
	}
}

// WatchStream takes in an entry of an agent's transcript. Its words and tool calls get a line, as the built-in agent's do.
// So does a call's failure, or one that was refused would seem to have run. Other output is too much, and is left to `log`.
func (p *Progress) WatchStream(run, call string, item json.RawMessage) {
	p.mu.Lock()
	counted := p.counted[run]
	p.mu.Unlock()

	var e TranscriptEntry
	if counted || json.Unmarshal(item, &e.Entry) != nil {
		return
	}
	if e.Kind == loop.KindCheckOutput { // the check may be hidden, and an agent may be reading the terminal
		return
	}
	if e.Kind != transcript.Words && e.Kind != transcript.ToolCall && !e.Failed {
		return
	}
	e.Lap, _, _ = loop.Step(call)
	event := narrateEntry(e)
	p.say(event.Tone, childLabel(p.run, run)+event.Text)
}

func (p *Progress) descriptor(name string) flow.Descriptor {
	d, known := p.flows[name]
	if !known {
		d = flows.Of(name)
		p.flows[name] = d
	}
	return d
}

func (p *Progress) note(descriptor flow.Descriptor, s engine.Summary, r engine.Record) {
	if descriptor.Progress == flow.ByCount || p.counted[s.Parent] {
		p.counted[s.ID] = true
	}
	if r.Kind == engine.KindIntent {
		if activity := descriptor.Activity(r); activity != "" {
			p.doing, p.since = childLabel(p.run, s.ID)+activity, time.Now()
		}
	}
	switch p.run {
	case s.ID:
		p.summary, p.at = s, time.Now()
		if p.board != nil {
			p.board.Add(r)
		}
		if p.counted[s.ID] {
			p.countCall(s, r)
		}
	case s.Parent: // what a child spends is its parent's too
		if before, known := p.spent[s.ID]; known {
			for _, d := range []engine.Dimension{engine.Tokens, engine.Cost, engine.Effects} {
				p.summary.Used[d] += s.Used[d] - before[d]
			}
		}
		p.spent[s.ID] = s.Used
	}
}

// shows reports whether a record is worth a line.
func (p *Progress) shows(descriptor flow.Descriptor, s engine.Summary, r engine.Record) bool {
	asStep := descriptor.Progress == flow.AsStep
	switch {
	case engine.IsClosing(r.Call): // the ending has been shown by then
		return false
	case r.Kind == engine.KindState:
		// The run's own ending gets a fuller report, and a child's sleep is its parent's.
		return !asStep && (s.ID == p.run) == (r.Outcome.State == engine.Sleeping)
	case asStep && p.counted[s.Parent]: // there may be hundreds
		return r.Code == engine.CodeDenied
	}
	return true
}

func (p *Progress) countCall(s engine.Summary, r engine.Record) {
	housekeeping := strings.HasPrefix(r.Tool, s.Flow+".")
	switch {
	case r.Kind == engine.KindIntent && !housekeeping:
		p.running[r.Call] = true
	case r.Kind == engine.KindFault:
		delete(p.running, r.Call)
	case r.Kind == engine.KindReceipt && p.running[r.Call]:
		delete(p.running, r.Call)
		if r.Error != "" || r.Tool == engine.ToolChild && flow.Payload[engine.Ended](r).State != engine.Succeeded {
			p.failed++
		}
	}
}

// countIfDue returns the count of calls, now and then, for a reader who has no live line.
func (p *Progress) countIfDue() string {
	if p.live || !p.counted[p.run] || time.Since(p.told) < countInterval {
		return ""
	}
	p.told = time.Now()
	return p.count()
}

func (p *Progress) count() string {
	done := max(p.summary.Used[engine.Steps]-int64(len(p.running)+p.failed), 0)
	return fmt.Sprintf("calls: %d done, %d running, %d failed · %s", done, len(p.running), p.failed, p.used())
}

// used is what the run has used by now, with its time in whole seconds.
func (p *Progress) used() string {
	used := p.summary.Used
	elapsed := time.Duration(used[engine.Time])*time.Millisecond + time.Since(p.at)
	used[engine.Time] = elapsed.Truncate(time.Second).Milliseconds()
	return spent(used, p.summary.Budget)
}

// RecallTasks reads which runs the tasks of a resumed run have.
func (p *Progress) RecallTasks(runs *engine.Engine) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// The run itself reports a journal that cannot be read.
	_ = runs.SkimReal(p.run, func(run string, r engine.Record) { p.tasks.subject(run, r) })
}

// FollowTasks has Tasks tell of the run's, if it has any.
func (p *Progress) FollowTasks(runs *engine.Engine, start engine.Start) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if board, err := p.descriptor(start.Flow).Board(runs, p.run, start); err == nil { // the run itself reports a journal that cannot be read
		p.board = board
	}
}

// Tasks says how the run's tasks stand, in at most so many lines.
func (p *Progress) Tasks(most int) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.board == nil {
		return nil
	}
	return p.board.Lines(most)
}

// Status says in one line what the run is doing.
func (p *Progress) Status() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.summary.State == engine.Sleeping:
		return "sleeping until " + Clock(p.summary.Wake)
	case p.counted[p.run]:
		return p.count()
	case p.doing == "":
		return "starting"
	}
	return fmt.Sprintf("%s %s · %s", p.doing, time.Since(p.since).Truncate(time.Second), p.used())
}
