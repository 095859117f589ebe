package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal"
)

// ErrCrashed is what every write returns from a crash until the next boot.
var ErrCrashed = errors.New("the machine is down")

// A Crash takes the machine down at one write, counted from 1 over its whole life.
type Crash struct {
	Write  int
	Landed bool // the write reached the disk, and nobody learned of it
}

// A Machine is an engine.Store in memory, with the power that it runs on.
type Machine struct {
	mu      sync.Mutex
	crashes []Crash
	writes  int
	down    bool

	runs   map[string][]journal.Record
	leases map[*journal.Lease]string
	inbox  map[string][]journal.Message
	log    []Entry
}

// An Entry is a record that has reached the disk.
type Entry struct {
	Run string
	engine.Record
}

func newMachine(crashes []Crash) *Machine {
	return &Machine{
		crashes: crashes,
		runs:    map[string][]journal.Record{}, leases: map[*journal.Lease]string{}, inbox: map[string][]journal.Message{},
	}
}

// Down reports whether the machine has crashed. The goroutines of a dead
// process live on for a moment, so a tool asks this before it acts.
func (m *Machine) Down() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.down
}

// Log returns the records of all runs, in the order that they reached the disk.
func (m *Machine) Log() []Entry {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clip(m.log)
}

// Jitter returns a span below limit that depends only on key. Goroutines that
// each sleep for their own wake one at a time, in the same order in every history.
func Jitter(limit time.Duration, key ...any) time.Duration {
	h := fnv.New64()
	_, _ = fmt.Fprintln(h, key...) // a hash takes every write
	return time.Duration(h.Sum64() % uint64(limit))
}

// write takes a while, so that other runs act while a batch is in the air.
func (m *Machine) write(run string, land func() error) error {
	time.Sleep(Jitter(20*time.Millisecond, "write", run))
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.down {
		return ErrCrashed
	}
	m.writes++
	i := slices.IndexFunc(m.crashes, func(c Crash) bool { return c.Write == m.writes })
	if i < 0 {
		return land()
	}
	m.down = true
	if m.crashes[i].Landed {
		return errors.Join(ErrCrashed, land())
	}
	return ErrCrashed
}

func (m *Machine) land(run string, b journal.Batch) error {
	for _, r := range b.Records {
		r.Seq = int64(len(m.runs[run]) + 1)
		entry := Entry{run, engine.Record{Seq: r.Seq, Kind: engine.Kind(r.Kind), Payload: r.Payload}}
		if err := json.Unmarshal(r.Body, &entry.Record); err != nil {
			return err
		}
		m.runs[run], m.log = append(m.runs[run], r), append(m.log, entry)
	}
	m.inbox[run] = slices.DeleteFunc(m.inbox[run], func(message journal.Message) bool { return slices.Contains(b.Consumed, message.N) })
	return nil
}

// Create implements engine.Store.
func (m *Machine) Create(run string, first journal.Batch) error {
	return m.write(run, func() error {
		if m.runs[run] != nil {
			return journal.ErrExists
		}
		return m.land(run, first)
	})
}

// Append implements engine.Store.
func (m *Machine) Append(l *journal.Lease, b journal.Batch) error {
	m.mu.Lock()
	run := m.leases[l]
	m.mu.Unlock()
	return m.write(run, func() error { return m.land(run, b) })
}

// Post implements engine.Store.
func (m *Machine) Post(run string, body []byte) (n int64, err error) {
	err = m.write(run, func() error {
		n = int64(m.writes)
		m.inbox[run] = append(m.inbox[run], journal.Message{N: n, Body: body})
		return nil
	})
	return n, err
}

// Own implements engine.Store. One process runs at a time, so it takes no lock.
func (m *Machine) Own(run string) (*journal.Lease, error) {
	time.Sleep(Jitter(time.Millisecond, "own", run))
	m.mu.Lock()
	defer m.mu.Unlock()
	l := new(journal.Lease)
	m.leases[l] = run
	return l, nil
}

// Read implements engine.Store.
func (m *Machine) Read(run string, after int64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		m.mu.Lock()
		records := m.runs[run]
		m.mu.Unlock()
		if records == nil {
			yield(journal.Record{}, journal.ErrNotFound)
			return
		}
		for _, r := range records[after:] {
			if !yield(r, nil) {
				return
			}
		}
	}
}

// Inbox implements engine.Store.
func (m *Machine) Inbox(run string) ([]journal.Message, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.inbox[run]), nil
}

// Owned implements engine.Store. Nobody asks while a run is being driven.
func (m *Machine) Owned(string) bool { return false }

// Discard is not simulated.
func (m *Machine) Discard(*journal.Lease) error { return errors.ErrUnsupported }

// List is not simulated.
func (m *Machine) List(string) ([]journal.Listing, error) { return nil, errors.ErrUnsupported }
