package journal

import (
	"crypto/sha256"
	"fmt"
	"iter"

	"github.com/ncruces/go-sqlite3"
)

// pageSize is how many records are read at once. Between pages the database is
// free, so a slow reader holds up no writer and no checkpoint.
const pageSize = 256

// Read yields a run's records after number after, up to its present end. It
// checks the chain as it goes, and yields ErrDamaged in place of the first
// record that was changed, moved or lost.
func (j *Journal) Read(run string, after int64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		c, err := j.seek(run, after)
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

func (j *Journal) seek(run string, after int64) (*cursor, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	c := &cursor{run: run, seq: after, hash: origin(run)}
	err := j.db.query(`SELECT n, seq, head, (SELECT hash FROM records WHERE place = n << 32 | ?) FROM runs WHERE id = ?`,
		func(row *sqlite3.Stmt) {
			c.n, c.end = row.ColumnInt64(0), row.ColumnInt64(1)
			copy(c.head[:], row.ColumnRawBlob(2))
			copy(c.hash[:], row.ColumnRawBlob(3))
		}, after, run)
	if err == nil && c.n == 0 {
		err = fmt.Errorf("%w: %s", ErrNotFound, run)
	}
	return c, err
}

// next returns the sound records of the next page, and an error if it ends in damage.
func (j *Journal) next(c *cursor) ([]Record, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	last := min(c.seq+pageSize, c.end)
	var page []Record
	err := j.db.query(`
		SELECT place, kind, body, coalesce(payload, data), records.hash
		FROM records LEFT JOIN blobs ON blobs.hash = blob
		WHERE place > ? AND place <= ? ORDER BY place`,
		func(row *sqlite3.Stmt) {
			r := Record{Seq: row.ColumnInt64(0) & maxSeq, Kind: row.ColumnText(1), Body: row.ColumnBlob(2, nil), Payload: row.ColumnBlob(3, nil)}
			hash := link(c.hash, r, sha256.Sum256(r.Payload))
			if r.Seq == c.seq+1 && string(hash[:]) == string(row.ColumnRawBlob(4)) {
				c.seq, c.hash = r.Seq, hash
				page = append(page, r)
			}
		}, place(c.n, c.seq), place(c.n, last))
	if err == nil && c.seq != last {
		err = c.broken()
	}
	return page, err
}

// A Listing is a run's id and the summary of its last append.
type Listing struct {
	Run     string
	Summary []byte
}

// List returns the runs whose ids start with prefix, newest first.
func (j *Journal) List(prefix string) ([]Listing, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var runs []Listing
	err := j.db.query(`SELECT id, summary FROM runs WHERE id >= ?1 AND id < ?1 || char(1114111) ORDER BY n DESC`,
		func(row *sqlite3.Stmt) {
			runs = append(runs, Listing{row.ColumnText(0), row.ColumnBlob(1, nil)})
		}, prefix)
	return runs, err
}

// Check has SQLite examine the whole file, and reports the first fault.
func (j *Journal) Check() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	var verdict string
	err := j.db.query(`PRAGMA integrity_check(1)`, func(row *sqlite3.Stmt) { verdict = row.ColumnText(0) })
	if err == nil && verdict != "ok" {
		err = fmt.Errorf("%w: %s: %s", ErrDamaged, j.db.path, verdict)
	}
	return err
}
