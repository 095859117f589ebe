package sim

import (
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal"
)

// A disk is the journal's store, in memory. Each process sees it as an engine.Store.
type disk struct {
	files  map[string]*file // by run
	leases map[*journal.Lease]string
	log    []entry // every run's records, in the order that they landed
	writes int
	full   time.Time // until when
}

type file struct {
	records []journal.Record
	skews   []time.Duration // of the clock that each one's times are told by
	summary []byte
	inbox   []journal.Message
	lease   *journal.Lease // the only one that may append
	owner   *process
	writer  *process // of the last record
}

type entry struct {
	run string
	engine.Record
}

func newDisk() disk { return disk{files: map[string]*file{}, leases: map[*journal.Lease]string{}} }

func (p *process) land(run string, b journal.Batch) error {
	f := p.files[run]
	for _, r := range b.Records {
		r.Seq = int64(len(f.records) + 1)
		e := entry{run, engine.Record{Seq: r.Seq, Kind: engine.Kind(r.Kind), Payload: r.Payload}}
		if err := json.Unmarshal(r.Body, &e.Record); err != nil {
			return err
		}
		f.records, f.skews, f.writer, p.log = append(f.records, r), append(f.skews, p.skew), p, append(p.log, e)
		p.inspect(e)
		if e.Kind == engine.KindIntent && p.files[root].owner != p {
			p.complain("%s %s was begun by a process that had lost the top-level run", run, e.Call)
		}
	}
	f.summary = b.Summary
	f.inbox = slices.DeleteFunc(f.inbox, func(m journal.Message) bool { return slices.Contains(b.Consumed, m.N) })
	return nil
}

func (p *process) Create(run string, first journal.Batch) error {
	return p.write(run, func() error {
		if p.files[run] != nil {
			return journal.ErrExists
		}
		p.files[run] = &file{}
		return p.land(run, first)
	})
}

func (p *process) Append(l *journal.Lease, b journal.Batch) error {
	p.mu.Lock()
	run := p.leases[l]
	p.mu.Unlock()
	return p.write(run, func() error {
		if err := p.holds(l); err != nil {
			return err
		}
		return p.land(run, b)
	})
}

func (p *process) Holds(l *journal.Lease) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.holds(l)
}

func (p *process) holds(l *journal.Lease) error {
	if p.files[p.leases[l]].lease != l {
		p.struck[twoOwners] = true
		return journal.ErrFenced
	}
	return nil
}

func (p *process) Post(run string, body []byte) (n int64, err error) {
	err = p.write(run, func() error {
		n = int64(p.writes)
		p.files[run].inbox = append(p.files[run].inbox, journal.Message{N: n, Body: body})
		return nil
	})
	return n, err
}

// Own does as the store on Postgres does. A process keeps its runs until it ends or
// falls silent, and whoever then takes one fences it out of those beneath too.
func (p *process) Own(run string) (*journal.Lease, error) {
	time.Sleep(p.jitter(time.Millisecond, "own", p.n, run))
	if err := p.awake(); err != nil {
		return nil, err
	}
	l, err := p.own(run)
	if errors.Is(err, journal.ErrOwned) {
		time.Sleep(100 * time.Millisecond)
	}
	return l, err
}

func (p *process) own(run string) (*journal.Lease, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.files[run]
	if f.owner != p && f.owner.present() {
		p.jostled = true
		return nil, journal.ErrOwned
	}
	for id, below := range p.files {
		if strings.HasPrefix(id, run+"/") && below.owner != p && !below.owner.present() {
			below.lease, below.owner = nil, nil
		}
	}
	// After a freeze, the run is taken up on another machine.
	f.lease, f.owner = &journal.Lease{Foreign: f.writer != p && f.writer.froze}, p
	p.leases[f.lease] = run
	return f.lease, nil
}

func (p *process) Owned(run string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.files[run] != nil && p.files[run].owner.present()
}

func (p *process) Summary(run string) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.files[run] == nil {
		return nil, journal.ErrNotFound
	}
	return p.files[run].summary, nil
}

func (p *process) Length(run string) (int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.files[run] == nil {
		return 0, journal.ErrNotFound
	}
	return int64(len(p.files[run].records)), nil
}

func (p *process) Read(run string, after int64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		p.mu.Lock()
		f := p.files[run]
		p.mu.Unlock()
		if f == nil {
			yield(journal.Record{}, journal.ErrNotFound)
			return
		}
		for i := int(after); i < len(f.records); i++ {
			if !yield(p.recall(f, i)) {
				return
			}
		}
	}
}

func (p *process) recall(f *file, i int) (_ journal.Record, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f.records[i], err = shift(f.records[i], f.skews[i]-p.skew)
	f.skews[i] = p.skew
	return f.records[i], err
}

// shift moves a record's times of day. The test's clock cannot be set, but to a
// process that starts, a clock that has jumped ahead is a journal that lies further back.
func shift(stored journal.Record, by time.Duration) (_ journal.Record, err error) {
	var r engine.Record
	if by == 0 {
		return stored, nil
	} else if err := json.Unmarshal(stored.Body, &r); err != nil {
		return stored, err
	}
	r.At += by.Milliseconds()
	if r.Wake != 0 {
		r.Wake += by.Milliseconds()
	}
	if r.Outcome != nil && !r.Outcome.Wake.IsZero() {
		r.Outcome.Wake = r.Outcome.Wake.Add(by)
	}
	stored.Body, err = json.Marshal(r)
	return stored, err
}

func (p *process) Inbox(run string) ([]journal.Message, error) {
	if err := p.awake(); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.files[run].inbox), nil
}

func (*process) Discard(*journal.Lease) error           { return errors.ErrUnsupported }
func (*process) List(string) ([]journal.Listing, error) { return nil, errors.ErrUnsupported }
