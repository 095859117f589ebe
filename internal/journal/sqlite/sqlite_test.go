package sqlite

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/journal/journaltest"
)

// open returns a journal, and its own connection to the file.
func open(t *testing.T, dir string) (*journal.Journal, *database) {
	t.Helper()
	s, err := openStore(dir)
	journaltest.Must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return journal.New(dir, s), s.db
}

func TestFullDiskLosesNothingCommitted(t *testing.T) {
	j, db := open(t, t.TempDir())
	l := journaltest.Own(t, j, "r", "1")
	journaltest.Must(t, db.script(`PRAGMA max_page_count = 1`)) // as small as the file allows
	if err := j.Append(l, journaltest.Batch("2", strings.Repeat("9", 1<<20))); !errors.Is(err, journal.ErrFull) {
		t.Fatalf("append to a full disk: %v", err)
	}
	journaltest.Must(t, db.script(`PRAGMA max_page_count = 100000`))
	journaltest.Must(t, j.Append(l, journaltest.Batch("3")))
	if got, err := journaltest.Read(j, "r", 0); err != nil || fmt.Sprint(got) != "[1 3]" {
		t.Errorf("read %v, %v", got, err)
	}
	journaltest.Must(t, j.Check())
}

func TestForeignFilesAreRefusedUntouched(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(db *database, path string) error
		want  error
	}{
		"newer": {func(db *database, _ string) error {
			// Left in the write-ahead log, as a release that crashed would leave it.
			_, err := db.conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
			return errors.Join(err, db.script(`PRAGMA user_version = 99`), db.close())
		}, journal.ErrVersion},
		"another program's": {func(db *database, _ string) error {
			return errors.Join(db.script(`PRAGMA application_id = 0`), db.close())
		}, journal.ErrDamaged},
		"emptied": {func(db *database, path string) error {
			return errors.Join(db.close(), os.Truncate(path, 0))
		}, journal.ErrDamaged},
		"garbage": {func(db *database, path string) error {
			return errors.Join(db.close(), os.WriteFile(path, bytes.Repeat([]byte("junk"), 4096), 0o600))
		}, journal.ErrDamaged},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, "journal.db")
			_, db := open(t, dir)
			journaltest.Must(t, c.spoil(db, path))
			contents := func() string {
				db, _ := os.ReadFile(path)
				wal, _ := os.ReadFile(path + "-wal")
				return string(db) + string(wal)
			}
			before := contents()
			if _, err := Open(dir); !errors.Is(err, c.want) {
				t.Errorf("Open: %v, want %v", err, c.want)
			}
			if contents() != before {
				t.Error("the file was changed")
			}
		})
	}
}
