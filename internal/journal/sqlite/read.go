package sqlite

import (
	"fmt"

	"github.com/ncruces/go-sqlite3"

	"github.com/lapwing/lapwing/internal/journal"
)

func (s *store) Locate(run string, seq int64) (found journal.Location, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.db.query(`
		SELECT n, seq, head, summary, place, hash FROM runs
		LEFT JOIN records ON place = (SELECT max(place) FROM records WHERE place BETWEEN n << 32 AND n << 32 | ?)
		WHERE id = ?`,
		func(row *sqlite3.Stmt) {
			found.Row = row.ColumnInt64(0)
			found.End.Seq = row.ColumnInt64(1)
			copy(found.End.Hash[:], row.ColumnRawBlob(2))
			found.Summary = row.ColumnBlob(3, nil)
			found.Before.Seq = row.ColumnInt64(4) & journal.MaxSeq
			copy(found.Before.Hash[:], row.ColumnRawBlob(5))
		}, seq, run)
	return found, err
}

func (s *store) Holds(c journal.Claim) (held bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.db.query(`SELECT 1 FROM runs WHERE n = ? AND token = ?`, func(*sqlite3.Stmt) { held = true }, c.Row, c.Token)
	return held, err
}

func (s *store) Scan(after, last int64, limit int) (rows []journal.Row, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.db.query(`
		SELECT place, kind, body,
			CASE kind WHEN ?1 THEN blob ELSE coalesce(payload, (SELECT data FROM blobs WHERE blobs.hash = blob)) END, hash
		FROM records WHERE place > ?2 AND place <= ?3 ORDER BY place LIMIT ?4`,
		func(row *sqlite3.Stmt) {
			var r journal.Row
			r.Seq = row.ColumnInt64(0) & journal.MaxSeq
			r.Kind = row.ColumnText(1)
			r.Body = row.ColumnBlob(2, nil)
			r.Payload = row.ColumnBlob(3, nil)
			copy(r.Hash[:], row.ColumnRawBlob(4))
			rows = append(rows, r)
		}, journal.KindPack, after, last, int64(limit))
	return rows, err
}

// List bounds the range of ids with a tilde, so that it can use the index and passes over the streams.
func (s *store) List(prefix string) ([]journal.Listing, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var runs []journal.Listing
	err := s.db.query(`SELECT id, summary FROM runs WHERE id >= ?1 AND id < min(?1 || '~', '~') ORDER BY n DESC`,
		func(row *sqlite3.Stmt) {
			runs = append(runs, journal.Listing{Run: row.ColumnText(0), Summary: row.ColumnBlob(1, nil)})
		}, prefix)
	return runs, err
}

func (s *store) Inbox(run string) ([]journal.Message, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var messages []journal.Message
	err := s.db.query(`SELECT n, body FROM inbox WHERE run = ? ORDER BY n`, func(row *sqlite3.Stmt) {
		messages = append(messages, journal.Message{N: row.ColumnInt64(0), Body: row.ColumnBlob(1, nil)})
	}, run)
	return messages, err
}

func (s *store) Revision() (revision int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.db.query(`SELECT data_version + total_changes() FROM pragma_data_version`, func(row *sqlite3.Stmt) {
		revision = row.ColumnInt64(0)
	})
	return revision, err
}

func (s *store) Check() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var verdict string
	err := s.db.query(`PRAGMA integrity_check(1)`, func(row *sqlite3.Stmt) { verdict = row.ColumnText(0) })
	if err != nil {
		return err
	}
	if verdict != "ok" {
		return fmt.Errorf("%w: %s: %s", journal.ErrDamaged, s.db.path, verdict)
	}
	return nil
}
