package journal

import (
	"fmt"
	"os"

	"github.com/ncruces/go-sqlite3"
)

// DiscardTree removes a run and all the runs beneath it, or none of them.
func (j *Journal) DiscardTree(l *Lease) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	rows := map[string]int64{}
	err := j.db.transact(func() error {
		err := j.db.query(`DELETE FROM runs WHERE n = ?1 AND token = ?2 OR id > ?3 || '/' AND id < ?3 || '0' RETURNING id, n`,
			func(row *sqlite3.Stmt) { rows[row.ColumnText(0)] = row.ColumnInt64(1) }, l.n, l.token, l.run)
		if err == nil && rows[l.run] == 0 {
			err = fmt.Errorf("%w: %s", ErrFenced, l.run)
		}
		for run, n := range rows {
			if err == nil {
				err = j.db.exec(`DELETE FROM inbox WHERE run = ?`, run)
			}
			if err == nil {
				err = j.db.exec(`DELETE FROM records WHERE place BETWEEN ? AND ?`, place(n, 0), place(n, maxSeq))
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	for run := range rows {
		_ = os.Remove(j.lockOf(run).Path()) // an empty file, which harms nothing if it stays
	}
	return nil
}

// Compact drops the payloads that no record has any more, and gives the file's free
// pages back. It goes a little at a time, so that live runs can commit in between.
func (j *Journal) Compact() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	err := j.db.exec(`DELETE FROM blobs WHERE hash NOT IN (SELECT blob FROM records WHERE blob IS NOT NULL)`)
	for free, incremental := int64(1), false; err == nil && free > 0; {
		err = j.db.query(`SELECT * FROM pragma_freelist_count, pragma_auto_vacuum`, func(row *sqlite3.Stmt) {
			free, incremental = row.ColumnInt64(0), row.ColumnBool(1)
		})
		if err == nil && free > 0 && incremental {
			err = j.db.script(`PRAGMA incremental_vacuum(2048)`)
		} else if err == nil && free > 0 { // a journal that was made without it is rewritten, once
			err = j.db.script(`PRAGMA auto_vacuum = INCREMENTAL; VACUUM`)
		}
	}
	if err != nil {
		return err
	}
	return j.db.script(`PRAGMA wal_checkpoint(TRUNCATE)`)
}
