// Package sqlite keeps a journal in one file of the state folder, for one machine.
package sqlite

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/ncruces/go-sqlite3"

	"github.com/lapwing/lapwing/internal/journal"
)

const schema = `
CREATE TABLE runs (
	n       INTEGER PRIMARY KEY AUTOINCREMENT,
	id      TEXT    NOT NULL UNIQUE,
	token   INTEGER NOT NULL,
	seq     INTEGER NOT NULL,
	head    BLOB    NOT NULL,
	summary TEXT    NOT NULL
) STRICT;
CREATE TABLE records (
	place   INTEGER PRIMARY KEY,
	kind    TEXT    NOT NULL,
	body    TEXT    NOT NULL,
	payload TEXT,
	blob    BLOB,
	hash    BLOB    NOT NULL
) STRICT;
CREATE TABLE blobs (
	hash BLOB PRIMARY KEY,
	data TEXT NOT NULL
) STRICT;
CREATE TABLE inbox (
	n    INTEGER PRIMARY KEY AUTOINCREMENT,
	run  TEXT NOT NULL,
	body TEXT NOT NULL
) STRICT;
`

// store is the journal.Store of one state folder: a file in it.
type store struct {
	mu sync.Mutex // held while db is in use
	db *database
}

// Open opens the journal in the state folder dir, and makes both on first use.
// A file of another format is refused before anything is written to it.
func Open(dir string) (*journal.Journal, error) {
	s, err := openStore(dir)
	if err != nil {
		return nil, err
	}
	return journal.New(dir, s), nil
}

func openStore(dir string) (*store, error) {
	if err := journal.MakeFolder(dir); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, journal.LocalFile)
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		if err := createFile(path); err != nil {
			return nil, err
		}
	}
	version, err := checkFormat(path)
	if err != nil {
		return nil, err
	}
	db, err := openDatabase(path, sqlite3.OPEN_READWRITE)
	if err != nil {
		return nil, err
	}
	// fullfsync is for macOS, where a plain fsync stops at the drive's cache.
	if err := db.script(`PRAGMA synchronous = FULL; PRAGMA fullfsync = ON`); err != nil {
		return nil, errors.Join(err, db.close())
	}
	if version < journal.Version {
		if err := db.script(fmt.Sprint(`PRAGMA user_version = `, journal.Version)); err != nil {
			return nil, errors.Join(err, db.close())
		}
	}
	return &store{db: db}, nil
}

func (s *store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.db.close()
}

// createFile builds an empty journal beside path and links it into place, so that
// the file is either absent or whole, and two first users agree on one.
func createFile(path string) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "journal-*.new")
	if err != nil {
		return fmt.Errorf("create journal: %w", err)
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := draft.Close(); err != nil {
		return fmt.Errorf("create journal: %w", err)
	}
	db, err := openDatabase(draft.Name(), sqlite3.OPEN_READWRITE)
	if err != nil {
		return err
	}
	err = db.script(fmt.Sprintf(
		`PRAGMA auto_vacuum = INCREMENTAL; BEGIN; %s PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT; PRAGMA journal_mode = WAL`,
		schema, journal.ApplicationID, journal.Version))
	if err := errors.Join(err, db.close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, os.ErrExist) {
		return fmt.Errorf("create journal: %w", err)
	}
	return nil
}

// checkFormat reads the file's application id and version through a read-only connection, which
// cannot so much as checkpoint a journal that belongs to another release.
func checkFormat(path string) (version int64, err error) {
	db, err := openDatabase(path, sqlite3.OPEN_READONLY)
	if err != nil {
		return 0, err
	}
	var application int64
	err = db.query(`SELECT * FROM pragma_application_id, pragma_user_version`, func(row *sqlite3.Stmt) {
		application = row.ColumnInt64(0)
		version = row.ColumnInt64(1)
	})
	if err := errors.Join(err, db.close()); err != nil {
		return 0, err
	}
	if application != journal.ApplicationID {
		return 0, fmt.Errorf("%w: %s is not a Lapwing journal", journal.ErrDamaged, path)
	}
	return version, journal.CheckVersion(path, version)
}
