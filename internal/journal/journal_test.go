package journal

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ncruces/go-sqlite3"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Journal {
	t.Helper()
	j, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { _ = j.Close() })
	return j
}

func batch(payloads ...string) Batch {
	b := Batch{Summary: []byte(`{}`)}
	for _, p := range payloads {
		b.Records = append(b.Records, Record{Kind: "note", Body: []byte(`{}`), Payload: []byte(p)})
	}
	return b
}

func own(t *testing.T, j *Journal, run string, payloads ...string) *Lease {
	t.Helper()
	must(t, j.Create(run, batch(payloads...)))
	l, err := j.Own(run)
	must(t, err)
	t.Cleanup(l.Release)
	return l
}

func read(j *Journal, run string, after int64) (payloads []string, err error) {
	for r, err := range j.Read(run, after) {
		if err != nil {
			return payloads, err
		}
		payloads = append(payloads, string(r.Payload))
	}
	return payloads, nil
}

func count(t *testing.T, j *Journal, table string) (n int) {
	must(t, j.db.query(`SELECT count(*) FROM `+table, func(row *sqlite3.Stmt) { n = row.ColumnInt(0) }))
	return n
}

var large = `"` + strings.Repeat("x", 2*inlineLimit) + `"`

func TestRecordsSurviveReopening(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state? #1")
	j := open(t, dir)
	l := own(t, j, "r", "1")
	want := []string{"1", "", large}
	for i := range 2 * pageSize {
		want = append(want, fmt.Sprint(i), large)
	}
	must(t, j.Append(l, batch(want[1:]...)))
	if n := count(t, j, "blobs"); n != 1 {
		t.Errorf("one large payload is stored %d times", n)
	}
	for _, after := range []int{0, 2, len(want)} {
		got, err := read(open(t, dir), "r", int64(after))
		must(t, err)
		if fmt.Sprint(got) != fmt.Sprint(want[after:]) {
			t.Errorf("after %d: read %d records, want %d", after, len(got), len(want)-after)
		}
	}
	if err := j.Create("r", batch("1")); !errors.Is(err, ErrExists) {
		t.Errorf("second Create: %v", err)
	}
	if _, err := read(j, "absent", 0); !errors.Is(err, ErrNotFound) {
		t.Errorf("Read of an absent run: %v", err)
	}
}

func TestTamperingBreaksTheChain(t *testing.T) {
	for name, c := range map[string]struct {
		sql   string
		sound int
	}{
		"body":        {`UPDATE records SET body = '{ }' WHERE place = 1 << 32 | 2`, 1},
		"kind":        {`UPDATE records SET kind = 'state' WHERE place = 1 << 32 | 2`, 1},
		"payload":     {`UPDATE records SET payload = '9' WHERE place = 1 << 32 | 2`, 1},
		"blob":        {`UPDATE blobs SET data = '9'`, 2},
		"lost blob":   {`DELETE FROM blobs`, 2},
		"gap":         {`DELETE FROM records WHERE place = 1 << 32 | 2`, 1},
		"lost tail":   {`DELETE FROM records WHERE place = 1 << 32 | 4`, 3},
		"rolled back": {`UPDATE runs SET seq = 3`, 3},
		"moved":       {`UPDATE runs SET id = 'x' WHERE id = 'r'; UPDATE runs SET id = 'r' WHERE id = 'twin'`, 0},
	} {
		t.Run(name, func(t *testing.T) {
			j := open(t, t.TempDir())
			own(t, j, "r", "1", "2", large, "4")
			own(t, j, "twin", "1", "2", large, "4")
			must(t, j.db.script(c.sql))
			got, err := read(j, "r", 0)
			if !errors.Is(err, ErrDamaged) || len(got) != c.sound {
				t.Errorf("read %d records and %v; want %d and damage", len(got), err, c.sound)
			}
		})
	}
}

func TestOneOwnerAtATime(t *testing.T) {
	dir := t.TempDir()
	j, other := open(t, dir), open(t, dir)
	first := own(t, j, "r", "1")
	if _, err := other.Own("r"); !errors.Is(err, ErrOwned) || !other.Owned("r") {
		t.Fatalf("second owner: %v", err)
	}
	first.Release()
	if other.Owned("r") {
		t.Error("owned after release")
	}
	second, err := other.Own("r")
	must(t, err)
	defer second.Release()
	if err := j.Append(first, batch("stale")); !errors.Is(err, ErrFenced) {
		t.Errorf("append by the old owner: %v", err)
	}
	if err := j.Discard(first); !errors.Is(err, ErrFenced) {
		t.Errorf("discard by the old owner: %v", err)
	}
	must(t, other.Append(second, batch("2")))
	if got, err := read(j, "r", 0); err != nil || fmt.Sprint(got) != "[1 2]" {
		t.Errorf("read %v, %v", got, err)
	}
}

func TestWaitingAppendsShareOneCommit(t *testing.T) {
	j := open(t, t.TempDir())
	leases := make([]*Lease, 8)
	for i := range leases {
		leases[i] = own(t, j, fmt.Sprint(i), "1")
	}
	leases[3].token-- // a fenced member must not spoil the group
	commits := 0
	j.db.conn.CommitHook(func() bool { commits++; return true })

	errs := make([]error, len(leases))
	var wg sync.WaitGroup
	j.mu.Lock()
	for i, l := range leases {
		wg.Go(func() { errs[i] = j.Append(l, batch("2")) })
	}
	for queued := 0; queued < len(leases); {
		j.queueMu.Lock()
		queued = len(j.queue)
		j.queueMu.Unlock()
	}
	j.mu.Unlock()
	wg.Wait()

	if commits != 1 {
		t.Errorf("%d commits", commits)
	}
	for i, err := range errs {
		got, _ := read(j, fmt.Sprint(i), 0)
		if fenced := i == 3; errors.Is(err, ErrFenced) != fenced || (len(got) == 1) != fenced {
			t.Errorf("run %d: %v, %v", i, got, err)
		}
	}
}

func TestFirstUsersAgreeOnOneJournal(t *testing.T) {
	dir := t.TempDir()
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			j, err := Open(dir)
			if err == nil {
				err = errors.Join(j.Create(fmt.Sprint(i), batch("1")), j.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if runs, err := open(t, dir).List(""); err != nil || len(runs) != 8 {
		t.Errorf("%d runs, %v", len(runs), err)
	}
}

func TestFullDiskLosesNothingCommitted(t *testing.T) {
	j := open(t, t.TempDir())
	l := own(t, j, "r", "1")
	must(t, j.db.script(`PRAGMA max_page_count = 1`)) // as small as the file allows
	if err := j.Append(l, batch("2", strings.Repeat("9", 1<<20))); !errors.Is(err, ErrFull) {
		t.Fatalf("append to a full disk: %v", err)
	}
	must(t, j.db.script(`PRAGMA max_page_count = 100000`))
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
			_, err := j.db.conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
			return errors.Join(err, j.db.script(`PRAGMA user_version = 2`), j.Close())
		}, ErrVersion},
		"another program's": {func(j *Journal, _ string) error {
			return errors.Join(j.db.script(`PRAGMA application_id = 0`), j.Close())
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

func TestMessagesStayUntilConsumed(t *testing.T) {
	j := open(t, t.TempDir())
	l := own(t, j, "r", "1")
	first, err := j.Post("r", []byte(`"a"`))
	must(t, err)
	_, err = j.Post("r", []byte(`"b"`))
	must(t, err)
	must(t, j.Append(l, Batch{Consumed: []int64{first}, Summary: []byte(`{}`)}))
	if left, err := j.Inbox("r"); err != nil || len(left) != 1 || string(left[0].Body) != `"b"` {
		t.Errorf("inbox %v, %v", left, err)
	}
	must(t, j.Discard(l))
	if n := count(t, j, "inbox") + count(t, j, "records") + count(t, j, "runs"); n != 0 {
		t.Errorf("%d rows outlive a discarded run", n)
	}
}
