package journal

import (
	"crypto/sha256"
	"fmt"
	"iter"
)

// pageSize is how many records are read at once. Between pages the database is
// free, so a slow reader holds up no writer and no checkpoint.
const pageSize = 256

// Read yields a run's records after number after, up to its present end. It
// checks the chain as it goes, and yields ErrDamaged in place of the first
// record that was changed, moved or lost.
func (j *Journal) Read(run string, after int64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		c, err := j.open(run, after)
		for err == nil && c.seq < c.end {
			var page []Record
			page, err = j.next(c)
			for _, r := range page {
				if !yield(r, nil) {
					return
				}
			}
		}
		if err == nil && (c.seq != c.end || c.hash != c.head) {
			err = c.broken()
		}
		if err != nil {
			yield(Record{}, err)
		}
	}
}

// Record returns one record of a run, checked against the one before it.
func (j *Journal) Record(run string, seq int64) (Record, error) {
	c, err := j.open(run, seq-1)
	if err != nil {
		return Record{}, err
	}
	if seq < 1 || seq > c.end {
		return Record{}, fmt.Errorf("%w: %s has no record %d", ErrNotFound, run, seq)
	}
	c.end = seq
	page, err := j.next(c)
	if err != nil {
		return Record{}, err
	}
	return page[0], nil
}

// A cursor is a reader's place in a chain.
type cursor struct {
	run        string
	n          int64
	seq, end   int64
	hash, head Hash
}

func (c *cursor) broken() error {
	return fmt.Errorf("%w: the hash chain of run %s breaks after record %d", ErrDamaged, c.run, c.seq)
}

func (j *Journal) open(run string, after int64) (*cursor, error) {
	c := &cursor{run: run, seq: after, hash: origin(run)}
	err := j.seek(c)
	if err == nil && c.n == 0 {
		err = about(ErrNotFound, run)
	}
	return c, err
}

// next returns the sound records of the next page, and an error if it ends in damage.
func (j *Journal) next(c *cursor) (page []Record, err error) {
	last := min(c.seq+pageSize, c.end)
	err = j.scan(place(c.n, c.seq), place(c.n, last), func(r Record, stored []byte) {
		if hash := link(c.hash, r, sha256.Sum256(r.Payload)); r.Seq == c.seq+1 && string(hash[:]) == string(stored) {
			c.seq, c.hash = r.Seq, hash
			page = append(page, r)
		}
	})
	if err == nil && c.seq != last {
		err = c.broken()
	}
	return page, err
}
