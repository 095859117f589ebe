package journal

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
)

func open(t *testing.T, dir string) *Journal {
	t.Helper()
	j, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { _ = j.Close() })
	return j
}

func file(j *Journal) *database { return j.store.(*sqlite).db }

func TestSQLite(t *testing.T) {
	conform(t, func(t *testing.T) site {
		dir := filepath.Join(t.TempDir(), "state? #1")
		return site{t, func() (*Journal, error) { return Open(dir) }, func(sql string) (result string) {
			db := file(open(t, dir))
			if strings.HasPrefix(sql, "SELECT") {
				must(t, db.query(sql, func(row *sqlite3.Stmt) { result = row.ColumnText(0) }))
			} else {
				must(t, db.script(sql))
			}
			return result
		}}
	})
}

func TestFullDiskLosesNothingCommitted(t *testing.T) {
	j := open(t, t.TempDir())
	l := own(t, j, "r", "1")
	must(t, file(j).script(`PRAGMA max_page_count = 1`)) // as small as the file allows
	if err := j.Append(l, batch("2", strings.Repeat("9", 1<<20))); !errors.Is(err, ErrFull) {
		t.Fatalf("append to a full disk: %v", err)
	}
	must(t, file(j).script(`PRAGMA max_page_count = 100000`))
	must(t, j.Append(l, batch("3")))
	if got, err := read(j, "r", 0); err != nil || fmt.Sprint(got) != "[1 3]" {
		t.Errorf("read %v, %v", got, err)
	}
	must(t, j.Check())
}

func TestForeignFilesAreRefusedUntouched(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(j *Journal, path string) error
		want  error
	}{
		"newer": {func(j *Journal, _ string) error {
			// Left in the write-ahead log, as a release that crashed would leave it.
			_, err := file(j).conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
			return errors.Join(err, file(j).script(`PRAGMA user_version = 2`), j.Close())
		}, ErrVersion},
		"another program's": {func(j *Journal, _ string) error {
			return errors.Join(file(j).script(`PRAGMA application_id = 0`), j.Close())
		}, ErrDamaged},
		"emptied": {func(j *Journal, path string) error {
			return errors.Join(j.Close(), os.Truncate(path, 0))
		}, ErrDamaged},
		"garbage": {func(j *Journal, path string) error {
			return errors.Join(j.Close(), os.WriteFile(path, bytes.Repeat([]byte("junk"), 4096), 0o600))
		}, ErrDamaged},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, "journal.db")
			j, err := Open(dir)
			must(t, err)
			must(t, c.spoil(j, path))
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
