package report

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/agent"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/text"
)

// An Entry is a record of a run or of a run beneath it, or else of [KindTranscript].
type Entry struct {
	Run    string      `json:"run"`
	Number int64       `json:"seq"`
	Kind   engine.Kind `json:"kind"`
	engine.Record
	Payload json.RawMessage `json:"payload,omitempty"`

	flow     flow.Descriptor
	events   []flow.Event // of a transcript's entry
	isAgents bool         // see IsAgents
}

// narrate puts the entry in words.
func (e Entry) narrate() []flow.Event {
	if e.Kind == KindTranscript {
		return e.events
	}
	if e.isAgents {
		return Narrate(e.flow, WithoutKeys(e.Record))
	}
	return Narrate(e.flow, e.Record)
}

// Log shows each a run's records, with those of its children and its agents' transcripts in their place.
// With follow, it goes on for as long as the run does, or until ctx ends.
func Log(ctx context.Context, runs *engine.Engine, id string, follow bool, each func(Entry) error) error {
	return readLog(ctx, &logReader{runs: runs, run: id, each: each}, follow)
}

func readLog(ctx context.Context, top *logReader, follow bool) error {
	const interval = 200 * time.Millisecond
	runs, id := top.runs, top.run
	follower := runs.FollowSkimming(id, func(string, engine.Record) {})
	queued := func() bool {
		s, err := follower.Status()
		return err == nil && s.Queued()
	}
	for {
		// Ask before reading, so that an owner's last records are not missed.
		more := follow && (runs.Store.Owned(id) || queued())
		if err := top.read(math.MaxInt64); err != nil || !more {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(interval):
		}
	}
}

var errLapOver = errors.New("the next lap has begun")

// LogLap is Log for one lap of a loop. With follow, it waits for the lap to begin, and ends with it.
func LogLap(ctx context.Context, runs *engine.Engine, id string, lap int, follow bool, each func(Entry) error) error {
	current := 0 // the lap of the run's latest call
	top := &logReader{runs: runs, run: id, firstLap: lap}
	top.each = func(e Entry) error {
		if n, _, ok := loop.Step(e.Call); ok && e.Run == id {
			current = max(current, n)
		}
		switch {
		case current > lap:
			return errLapOver
		case current == lap:
			return each(e)
		}
		return nil
	}
	err := readLog(ctx, top, follow)
	switch {
	case errors.Is(err, errLapOver):
		return nil
	case err != nil, current == lap, ctx.Err() != nil:
		return err
	}
	s, err := runs.Status(id)
	switch {
	case err != nil:
		return err
	case current == 0 && len(s.Children) > 0:
		return engine.Refuse("run %[1]s has no laps of its own; `lapwing log %[1]s` names the runs beneath it, such as its tasks, which may", id)
	case s.State == engine.Running && !follow:
		return engine.Refuse("no lap %d yet: run %s has begun %s; add --follow to wait for it", lap, id, text.Count(current, "lap"))
	}
	return engine.Refuse("no lap %d: run %s has begun %s", lap, id, text.Count(current, "lap"))
}

// A logReader goes through one run's records, and has another for each child that is under way.
type logReader struct {
	runs       *engine.Engine
	run        string
	parentCall string
	each       func(Entry) error
	firstLap   int // the transcripts of earlier laps are not read

	flow      flow.Descriptor
	seq       int64
	children  []*logReader
	fellShort map[string]*logReader // the children that a repair may take up again
	attempt   *attemptLog           // the latest of the run's agents; for the built-in agent's own run, the one that it is
	streaming bool                  // that attempt's stream may hold more
}

// read goes on from where it last stopped, as far as the records made by a given time.
func (l *logReader) read(until int64) error {
	for r, err := range l.runs.Records(l.run, l.seq) {
		if err != nil {
			return err
		}
		if r.At > until {
			break
		}
		if err := l.readChildren(r.At); err != nil {
			return err
		}
		if err := l.readTranscriptBefore(r); err != nil {
			return err
		}
		if err := l.show(r); err != nil {
			return err
		}
	}
	if err := l.readTranscript(until); err != nil {
		return err
	}
	return l.readChildren(until)
}

func (l *logReader) readTranscript(until int64) error {
	if !l.streaming {
		return nil
	}
	return l.attempt.readStream(l.runs, until, l.each)
}

// readTranscriptBefore reads all that is left if r shows that the attempt is over, whatever the clocks said.
func (l *logReader) readTranscriptBefore(r engine.Record) error {
	over := l.streaming && r.Call == l.attempt.call && r.Kind != engine.KindCharge
	if !over {
		return l.readTranscript(r.At)
	}
	err := l.readTranscript(math.MaxInt64)
	l.streaming = false
	return err
}

func (l *logReader) show(r engine.Record) error {
	l.seq = r.Seq
	attempt, begins := attemptBegunBy(l.run, r)
	if begins && (r.Kind == engine.KindIntent || l.attempt == nil) {
		l.attempt = newAttemptLog(attempt, r.Call, l.attempt)
		l.streaming = attempt.builtin == "" && attempt.lap >= l.firstLap
	}
	switch {
	case r.Kind == engine.KindStart:
		l.flow = flows.Of(r.Start.Flow)
	case r.Child != "":
		child := l.fellShort[r.Child]
		if child == nil {
			child = &logReader{runs: l.runs, run: r.Child, each: l.each}
		}
		child.parentCall = r.Call
		if begins {
			child.attempt = l.attempt
		}
		l.children = append(l.children, child)
	case r.Kind == engine.KindReceipt:
		l.endChild(r)
	}
	entry := Entry{Run: l.run, Number: r.Seq, Kind: r.Kind, Record: r, Payload: r.Payload, flow: l.flow, isAgents: IsAgents(l.runs, l.flow.Name, r)}
	if err := l.each(entry); err != nil {
		return err
	}
	if l.attempt == nil || l.attempt.builtin != l.run {
		return nil
	}
	for _, e := range agent.Transcribe(r) {
		if err := l.each(l.attempt.entry(e)); err != nil {
			return err
		}
	}
	return nil
}

func (l *logReader) endChild(receipt engine.Record) {
	i := slices.IndexFunc(l.children, func(child *logReader) bool { return child.parentCall == receipt.Call })
	if i < 0 {
		return
	}
	if flow.Payload[engine.Ended](receipt).State != engine.Succeeded {
		if l.fellShort == nil {
			l.fellShort = map[string]*logReader{}
		}
		l.fellShort[l.children[i].run] = l.children[i]
	}
	l.children = slices.Delete(l.children, i, i+1)
}

func (l *logReader) readChildren(until int64) error {
	for _, child := range l.children {
		// A child's first record comes a moment after its parent's intent.
		if err := child.read(until); err != nil && !errors.Is(err, journal.ErrNotFound) {
			return err
		}
	}
	return nil
}
