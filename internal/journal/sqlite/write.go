package sqlite

import (
	"github.com/ncruces/go-sqlite3"

	"github.com/lapwing/lapwing/internal/journal"
)

func (s *store) Create(w *journal.Write) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.db.transact(func() error {
		err := s.db.query(
			`INSERT INTO runs (id, token, seq, head, summary) VALUES (?, 0, 0, x'', '') ON CONFLICT DO NOTHING RETURNING n`,
			func(row *sqlite3.Stmt) { w.Row = row.ColumnInt64(0) }, w.Run)
		if err != nil {
			return err
		}
		if w.Row == 0 {
			return journal.RunError(journal.ErrExists, w.Run)
		}
		return s.insert(w)
	})
}

func (s *store) Own(run string) (journal.Ownership, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	owned := journal.Ownership{Claim: journal.Claim{Run: run}}
	err := s.db.query(`UPDATE runs SET token = token + 1 WHERE id = ? RETURNING n, token, seq, head`,
		func(row *sqlite3.Stmt) {
			owned.Row = row.ColumnInt64(0)
			owned.Token = row.ColumnInt64(1)
			owned.End.Seq = row.ColumnInt64(2)
			copy(owned.End.Hash[:], row.ColumnRawBlob(3))
		}, run)
	if err != nil {
		return journal.Ownership{}, err
	}
	if owned.Row == 0 {
		return journal.Ownership{}, journal.RunError(journal.ErrNotFound, run)
	}
	return owned, nil
}

// Release has nothing to do: every owner is on this machine, so the file lock is enough.
func (s *store) Release(journal.Claim) {}

func (s *store) OwnedElsewhere(string) bool { return false }

func (s *store) Commit(group []*journal.Write) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.db.transact(func() error {
		for _, w := range group {
			if err := s.insert(w); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *store) insert(w *journal.Write) error {
	err := s.db.exec(`UPDATE runs SET seq = ?, head = ?, summary = ? WHERE n = ? AND token = ? AND seq = ?`,
		w.End.Seq, w.End.Hash[:], text(w.Summary), w.Row, w.Token, w.After)
	if err != nil {
		return err
	}
	if s.db.conn.Changes() == 0 {
		w.Err = journal.RunError(journal.ErrFenced, w.Run)
		return nil
	}
	for _, r := range w.Rows {
		var inline, blob any
		switch {
		case r.Kind == journal.KindPack:
			blob = r.Payload
		case len(r.Payload) > journal.InlineLimit:
			blob = r.PayloadHash[:]
			if err := s.db.exec(`INSERT OR IGNORE INTO blobs VALUES (?, ?)`, blob, text(r.Payload)); err != nil {
				return err
			}
		case len(r.Payload) > 0:
			inline = text(r.Payload)
		}
		err := s.db.exec(`INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)`,
			journal.Place(w.Row, r.Seq), r.Kind, text(r.Body), inline, blob, r.Hash[:])
		if err != nil {
			return err
		}
	}
	for _, n := range w.Consumed {
		if err := s.db.exec(`DELETE FROM inbox WHERE n = ?`, n); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) Post(run string, body []byte) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.db.exec(`INSERT INTO inbox (run, body) VALUES (?, ?)`, run, text(body))
	return s.db.conn.LastInsertRowID(), err
}

// Discard finds the runs beneath, and the streams, by the ranges of their ids: '0' is the character after '/'.
func (s *store) Discard(c journal.Claim) (removed []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.db.transact(func() error {
		rows := map[string]int64{}
		err := s.db.query(`
			DELETE FROM runs WHERE n = ?1 AND token = ?2 OR id > ?3 || '/' AND id < ?3 || '0' OR id > '~' || ?3 || '/' AND id < '~' || ?3 || '0'
			RETURNING id, n`,
			func(row *sqlite3.Stmt) { rows[row.ColumnText(0)] = row.ColumnInt64(1) }, c.Row, c.Token, c.Run)
		if err != nil {
			return err
		}
		if rows[c.Run] == 0 {
			return journal.RunError(journal.ErrFenced, c.Run)
		}
		for run, n := range rows {
			removed = append(removed, run)
			if err := s.db.exec(`DELETE FROM inbox WHERE run = ?`, run); err != nil {
				return err
			}
			if err := s.db.exec(`DELETE FROM records WHERE place BETWEEN ? AND ?`, journal.Place(n, 0), journal.Place(n, journal.MaxSeq)); err != nil {
				return err
			}
		}
		return nil
	})
	return removed, err
}

// Compact goes a little at a time, so that live runs can commit in between.
func (s *store) Compact() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.db.exec(`DELETE FROM blobs WHERE hash NOT IN (SELECT blob FROM records WHERE blob IS NOT NULL AND kind <> ?)`, journal.KindPack); err != nil {
		return err
	}
	for {
		var freePages int64
		var incremental bool
		err := s.db.query(`SELECT * FROM pragma_freelist_count, pragma_auto_vacuum`, func(row *sqlite3.Stmt) {
			freePages = row.ColumnInt64(0)
			incremental = row.ColumnBool(1)
		})
		if err != nil {
			return err
		}
		if freePages == 0 {
			return s.db.script(`PRAGMA wal_checkpoint(TRUNCATE)`)
		}
		vacuum := `PRAGMA incremental_vacuum(2048)`
		if !incremental { // a journal that was made without it is rewritten, once
			vacuum = `PRAGMA auto_vacuum = INCREMENTAL; VACUUM`
		}
		if err := s.db.script(vacuum); err != nil {
			return err
		}
	}
}
