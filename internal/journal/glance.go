package journal

import (
	"fmt"

	"github.com/ncruces/go-sqlite3"
)

// Revision returns a number that changes with every commit, by any process.
func (j *Journal) Revision() (revision int64, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	err = j.db.query(`SELECT data_version + total_changes() FROM pragma_data_version`, func(row *sqlite3.Stmt) {
		revision = row.ColumnInt64(0)
	})
	return revision, err
}

// Record returns one record of a run, checked against the one before it.
func (j *Journal) Record(run string, seq int64) (Record, error) {
	c, err := j.seek(run, seq-1)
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
