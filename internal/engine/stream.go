package engine

import (
	"encoding/json"
	"errors"
	"iter"
	"slices"

	"github.com/lapwing/lapwing/internal/journal"
)

// A Stream holds what one attempt tells as it goes, such as an agent's transcript. It has a chain of
// its own in the store, so nothing that drives, replays or sums up the run reads it. It goes with its run.
// A Stream is for one goroutine at a time.
type Stream struct {
	engine    *Engine
	run, call string
	name      string
	created   bool
	lease     *journal.Lease // from the second append on
}

const kindStreamItem = "item"

// NewStream returns the stream of an attempt. Nothing is stored until something is appended.
func (e *Engine) NewStream(a Attempt) *Stream {
	return &Stream{engine: e, run: a.Run, call: a.Call, name: journal.StreamName(a.Run, a.Intent)}
}

// Append adds items of JSON, and returns once they are on disk.
func (s *Stream) Append(items []json.RawMessage) error {
	batch := journal.Batch{Summary: []byte("{}")}
	for _, item := range items {
		batch.Records = append(batch.Records, journal.Record{Kind: kindStreamItem, Body: item})
	}
	if err := s.commit(batch); err != nil {
		return err
	}
	if watch := s.engine.WatchStream; watch != nil {
		for _, item := range items {
			watch(s.run, s.call, item)
		}
	}
	return nil
}

func (s *Stream) commit(batch journal.Batch) error {
	store := s.engine.Store
	if !s.created {
		s.created = true
		return store.Create(s.name, batch)
	}
	if s.lease == nil {
		lease, err := store.Own(s.name)
		if err != nil {
			return err
		}
		s.lease = lease
	}
	return store.Append(s.lease, batch)
}

// Close ends the stream. It must be called before the attempt returns.
func (s *Stream) Close() {
	if s.lease != nil {
		s.lease.Release()
	}
}

// A StreamItem is one item of a stream.
type StreamItem struct {
	Seq  int64 // from 1
	JSON json.RawMessage
}

// ReadStream yields the items after number after, of the attempt that a run's record number intent began.
func (e *Engine) ReadStream(run string, intent, after int64) iter.Seq2[StreamItem, error] {
	return func(yield func(StreamItem, error) bool) {
		for r, err := range e.Store.Read(journal.StreamName(run, intent), after) {
			if errors.Is(err, journal.ErrNotFound) || !yield(StreamItem{Seq: r.Seq, JSON: r.Body}, err) {
				return
			}
		}
	}
}

// StreamLength returns how many items such a stream has.
func (e *Engine) StreamLength(run string, intent int64) (int64, error) {
	length, err := e.Store.Length(journal.StreamName(run, intent))
	if errors.Is(err, journal.ErrNotFound) {
		return 0, nil
	}
	return length, err
}

// RecordsBackward yields a run's records, from its last to its first.
func (e *Engine) RecordsBackward(id string) iter.Seq2[Record, error] {
	const window = 16
	return func(yield func(Record, error) bool) {
		last, err := e.Store.Length(id)
		if err != nil {
			yield(Record{}, err)
			return
		}
		for ; last > 0; last -= window {
			var records []Record
			for r, err := range e.recordsIn(id, []span{{max(last-window+1, 1), last}}) {
				if err != nil {
					yield(Record{}, err)
					return
				}
				records = append(records, r)
			}
			for _, r := range slices.Backward(records) {
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}
