package journal

import (
	"fmt"

	"github.com/ncruces/go-sqlite3"
)

func (s *sqlite) seek(c *cursor) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.db.query(`SELECT n, seq, head, (SELECT hash FROM records WHERE place = n << 32 | ?) FROM runs WHERE id = ?`,
		func(row *sqlite3.Stmt) {
			c.n, c.end = row.ColumnInt64(0), row.ColumnInt64(1)
			copy(c.head[:], row.ColumnRawBlob(2))
			copy(c.hash[:], row.ColumnRawBlob(3))
		}, c.seq, c.run)
}

func (s *sqlite) holds(l *Lease) (held bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.db.query(`SELECT 1 FROM runs WHERE n = ? AND token = ?`, func(*sqlite3.Stmt) { held = true }, l.n, l.token)
	return held, err
}

func (s *sqlite) scan(after, last int64, each func(r Record, hash []byte)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.db.query(`
		SELECT place, kind, body, coalesce(payload, data), records.hash
		FROM records LEFT JOIN blobs ON blobs.hash = blob
		WHERE place > ? AND place <= ? ORDER BY place`,
		func(row *sqlite3.Stmt) {
			each(Record{row.ColumnInt64(0) & maxSeq, row.ColumnText(1), row.ColumnBlob(2, nil), row.ColumnBlob(3, nil)}, row.ColumnRawBlob(4))
		}, after, last)
}

func (s *sqlite) List(prefix string) ([]Listing, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var runs []Listing
	err := s.db.query(`SELECT id, summary FROM runs WHERE id >= ?1 AND id < ?1 || char(1114111) ORDER BY n DESC`,
		func(row *sqlite3.Stmt) {
			runs = append(runs, Listing{row.ColumnText(0), row.ColumnBlob(1, nil)})
		}, prefix)
	return runs, err
}

func (s *sqlite) Inbox(run string) ([]Message, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var messages []Message
	err := s.db.query(`SELECT n, body FROM inbox WHERE run = ? ORDER BY n`, func(row *sqlite3.Stmt) {
		messages = append(messages, Message{row.ColumnInt64(0), row.ColumnBlob(1, nil)})
	}, run)
	return messages, err
}

func (s *sqlite) Revision() (revision int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.db.query(`SELECT data_version + total_changes() FROM pragma_data_version`, func(row *sqlite3.Stmt) {
		revision = row.ColumnInt64(0)
	})
	return revision, err
}

func (s *sqlite) Check() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var verdict string
	err := s.db.query(`PRAGMA integrity_check(1)`, func(row *sqlite3.Stmt) { verdict = row.ColumnText(0) })
	if err == nil && verdict != "ok" {
		err = fmt.Errorf("%w: %s: %s", ErrDamaged, s.db.path, verdict)
	}
	return err
}
