package journal

import (
	"crypto/sha256"
	"fmt"
	"iter"
)

// Rows are read a page at a time. Between pages the database is free, so a slow reader holds up no
// writer and no checkpoint. Many readers want only a record or two, so pages begin at one row, and grow.
const (
	pageGrowth  = 16
	pageRows    = 256
	pageRecords = 4 * maxPack
)

// Read yields a run's records after number after, up to its present end. It
// checks the chain as it goes, and yields ErrDamaged in place of the first
// row that was changed, moved or lost.
func (j *Journal) Read(run string, after int64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if err := j.read(run, after, func(r Record) bool { return yield(r, nil) }); err != nil {
			yield(Record{}, err)
		}
	}
}

func (j *Journal) read(run string, after int64, each func(Record) (more bool)) error {
	found, err := j.locate(run, after)
	if err != nil || after > found.End.Seq {
		return err
	}
	c := cursor{run: run, at: found.Before}
	if c.at.Seq == 0 {
		c.at.Hash = origin(run)
	}
	for limit := 1; c.at.Seq < found.End.Seq; limit = min(limit*pageGrowth, pageRows) {
		last := min(c.at.Seq+pageRecords, found.End.Seq)
		rows, err := j.store.Scan(Place(found.Row, c.at.Seq), Place(found.Row, last), limit)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			return c.broken()
		}
		for _, row := range rows {
			records, err := c.pass(row)
			if err != nil {
				return err
			}
			for _, r := range records {
				if r.Seq > after && !each(r) {
					return nil
				}
			}
		}
	}
	if c.at != found.End {
		return c.broken()
	}
	return nil
}

// Record returns one record of a run, checked against the row before it.
func (j *Journal) Record(run string, seq int64) (Record, error) {
	for r, err := range j.Read(run, max(seq-1, 0)) {
		if err != nil || r.Seq == seq {
			return r, err
		}
		break
	}
	return Record{}, fmt.Errorf("%w: %s has no record %d", ErrNotFound, run, seq)
}

// Summary returns that of a run's last append.
func (j *Journal) Summary(run string) ([]byte, error) {
	found, err := j.locate(run, 0)
	return found.Summary, err
}

func (j *Journal) locate(run string, seq int64) (Location, error) {
	found, err := j.store.Locate(run, min(seq, MaxSeq))
	if err == nil && found.Row == 0 {
		return found, RunError(ErrNotFound, run)
	}
	return found, err
}

// A cursor is a reader's place in a chain.
type cursor struct {
	run string
	at  Position // the last record that was read
}

func (c *cursor) broken() error {
	return fmt.Errorf("%w: the hash chain of run %s breaks after record %d", ErrDamaged, c.run, c.at.Seq)
}

// pass returns the records of the next row, if they follow on in the chain.
func (c *cursor) pass(row Row) ([]Record, error) {
	records, err := row.records()
	if err != nil || len(records) == 0 || records[0].Seq != c.at.Seq+1 {
		return nil, c.broken()
	}
	hash := c.at.Hash
	for _, r := range records {
		hash = link(hash, r, sha256.Sum256(r.Payload))
	}
	if hash != row.Hash {
		return nil, c.broken()
	}
	c.at = Position{Seq: row.Seq, Hash: hash}
	return records, nil
}
