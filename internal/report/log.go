package report

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/text"
)

// An Entry is a record of a run, or of a run beneath it.
type Entry struct {
	Run    string      `json:"run"`
	Number int64       `json:"seq"`
	Kind   engine.Kind `json:"kind"`
	engine.Record
	Payload json.RawMessage `json:"payload,omitempty"`

	flow flow.Descriptor
}

// Lines puts the entry in words, each line with its time. verbose adds prompts and output.
func (e Entry) Lines(top string, verbose bool) (lines []string) {
	for _, event := range Narrate(e.flow, e.Record) {
		lines = append(lines, Clock(e.Time())+"  "+childLabel(top, e.Run)+event.Text)
		if more := strings.TrimSpace(event.More); verbose && more != "" {
			lines = append(lines, text.Quote(more))
		}
	}
	return lines
}

// Log shows each a run's records, with those of its children in their place. With
// follow, it goes on for as long as the run does, or until ctx ends.
func Log(ctx context.Context, runs *engine.Engine, id string, follow bool, each func(Entry) error) error {
	const interval = 200 * time.Millisecond
	top := &logReader{runs: runs, run: id, each: each}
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

// A logReader goes through one run's records, and has another for each child that is under way.
type logReader struct {
	runs       *engine.Engine
	run        string
	parentCall string
	each       func(Entry) error

	flow      flow.Descriptor
	seq       int64
	children  []*logReader
	fellShort map[string]*logReader // the children that a repair may take up again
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
		if err := l.show(r); err != nil {
			return err
		}
	}
	return l.readChildren(until)
}

func (l *logReader) show(r engine.Record) error {
	l.seq = r.Seq
	switch {
	case r.Kind == engine.KindStart:
		l.flow = flows.Of(r.Start.Flow)
	case r.Child != "":
		child := l.fellShort[r.Child]
		if child == nil {
			child = &logReader{runs: l.runs, run: r.Child, each: l.each}
		}
		child.parentCall = r.Call
		l.children = append(l.children, child)
	case r.Kind == engine.KindReceipt:
		l.endChild(r)
	}
	return l.each(Entry{Run: l.run, Number: r.Seq, Kind: r.Kind, Record: r, Payload: r.Payload, flow: l.flow})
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
