package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/ncruces/go-sqlite3"
)

// applicationID marks a SQLite file as a journal. It spells "Lpwg".
const applicationID = 0x4c707767

const sqliteSchema = `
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

const sqliteFile = "journal.db"

// sqlite is the store of one state folder: a file in it.
type sqlite struct {
	mu sync.Mutex // held while db is in use
	db *database
}

func openSQLite(path string) (*sqlite, error) {
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		if err := create(path); err != nil {
			return nil, err
		}
	}
	if err := checkFormat(path); err != nil {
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
	return &sqlite{db: db}, nil
}

func (s *sqlite) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.db.close()
}

// create builds an empty journal beside path and links it into place, so that
// the file is either absent or whole, and two first users agree on one.
func create(path string) error {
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
		sqliteSchema, applicationID, Version))
	if err := errors.Join(err, db.close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, os.ErrExist) {
		return fmt.Errorf("create journal: %w", err)
	}
	return nil
}

// checkFormat reads the file's marks through a read-only connection, which
// cannot so much as checkpoint a journal that belongs to another release.
func checkFormat(path string) error {
	db, err := openDatabase(path, sqlite3.OPEN_READONLY)
	if err != nil {
		return err
	}
	var application, version int64
	err = db.query(`SELECT * FROM pragma_application_id, pragma_user_version`, func(row *sqlite3.Stmt) {
		application, version = row.ColumnInt64(0), row.ColumnInt64(1)
	})
	switch err := errors.Join(err, db.close()); {
	case err != nil:
		return err
	case application != applicationID:
		return fmt.Errorf("%w: %s is not a Lapwing journal", ErrDamaged, path)
	case version != Version:
		return fmt.Errorf("%w: %s has version %d, and this release reads version %d; it was left untouched",
			ErrVersion, path, version, Version)
	}
	return nil
}
