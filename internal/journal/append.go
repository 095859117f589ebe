package journal

import (
	"crypto/sha256"
	"fmt"
)

// A Batch is what one append commits: all of it, or none.
type Batch struct {
	Records  []Record
	Summary  []byte  // replaces the run's line in List; a cache, outside the chain
	Consumed []int64 // messages to take out of the inbox
}

// A write is a batch on its way to the disk.
type write struct {
	Batch
	lease *Lease
	links []hashes // for each record
	head  Hash     // after the last
	done  bool
	err   error
}

type hashes struct{ record, payload Hash }

// Append numbers the batch's records and returns once they are on disk.
// Appends that arrive during a commit share the next one: whoever gets the
// database first writes for all who are waiting.
func (j *Journal) Append(l *Lease, b Batch) error {
	w := &write{Batch: b, lease: l}
	w.chain()
	j.queueMu.Lock()
	j.queue = append(j.queue, w)
	j.queueMu.Unlock()

	j.mu.Lock()
	defer j.mu.Unlock()
	if !w.done {
		j.queueMu.Lock()
		group := j.queue
		j.queue = nil
		j.queueMu.Unlock()
		j.commit(group)
	}
	if w.err == nil {
		l.seq, l.head = l.seq+int64(len(b.Records)), w.head
	}
	return w.err
}

func (w *write) chain() {
	w.head = w.lease.head
	w.links = make([]hashes, len(w.Records))
	for i := range w.Records {
		r := &w.Records[i]
		r.Seq = w.lease.seq + int64(i) + 1
		payload := sha256.Sum256(r.Payload)
		w.head = link(w.head, *r, payload)
		w.links[i] = hashes{w.head, payload}
	}
}

func (j *Journal) commit(group []*write) {
	err := j.db.transact(func() error {
		for _, w := range group {
			if err := j.insert(w); err != nil {
				return err
			}
		}
		return nil
	})
	for _, w := range group {
		w.done = true
		if err != nil {
			w.err = err
		}
	}
}

// insert writes one batch inside a transaction. A stale lease fails its own
// batch and leaves the rest of the group alone.
func (j *Journal) insert(w *write) error {
	l := w.lease
	if l.seq+int64(len(w.Records)) > maxSeq {
		w.err = fmt.Errorf("%w: run %s has too many records", ErrFull, l.run)
		return nil
	}
	err := j.db.exec(`UPDATE runs SET seq = ?, head = ?, summary = ? WHERE n = ? AND token = ? AND seq = ?`,
		l.seq+int64(len(w.Records)), w.head[:], text(w.Summary), l.n, l.token, l.seq)
	if err != nil {
		return err
	}
	if j.db.conn.Changes() == 0 {
		w.err = fmt.Errorf("%w: %s", ErrFenced, l.run)
		return nil
	}
	for i, r := range w.Records {
		var inline, blob any
		switch {
		case len(r.Payload) > inlineLimit:
			blob = w.links[i].payload[:]
			if err := j.db.exec(`INSERT OR IGNORE INTO blobs VALUES (?, ?)`, blob, text(r.Payload)); err != nil {
				return err
			}
		case len(r.Payload) > 0:
			inline = text(r.Payload)
		}
		err := j.db.exec(`INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)`,
			place(l.n, r.Seq), r.Kind, text(r.Body), inline, blob, w.links[i].record[:])
		if err != nil {
			return err
		}
	}
	for _, n := range w.Consumed {
		if err := j.db.exec(`DELETE FROM inbox WHERE n = ?`, n); err != nil {
			return err
		}
	}
	return nil
}
