package journal_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/journal/journaltest"
	"github.com/lapwing/lapwing/internal/journal/postgres"
	"github.com/lapwing/lapwing/internal/journal/sqlite"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// A testStore is one empty store, and a way to look at it behind the journal's back.
type testStore struct {
	t   *testing.T
	try func() (*journal.Journal, error)
	sql func(string) string
	// These statements read the format's number, and set it to 1.
	getVersion, setFirstVersion string
}

func (s testStore) open() *journal.Journal {
	s.t.Helper()
	j, err := s.try()
	journaltest.Must(s.t, err)
	s.t.Cleanup(func() { _ = j.Close() })
	return j
}

func TestSQLite(t *testing.T) {
	conform(t, func(t *testing.T) testStore {
		dir := filepath.Join(t.TempDir(), "state? #1")
		open := func() (*journal.Journal, error) { return sqlite.Open(dir) }
		return testStore{t, open, func(sql string) string { return execSQLite(t, dir, sql) }, `SELECT * FROM pragma_user_version`, `PRAGMA user_version = 1`}
	})
}

// execSQLite runs statements on a connection of its own, and returns what a SELECT gives.
func execSQLite(t *testing.T, dir, sql string) string {
	conn, err := sqlite3.OpenFlags(filepath.Join(dir, journal.LocalFile), sqlite3.OPEN_READWRITE)
	journaltest.Must(t, err)
	defer func() { journaltest.Must(t, conn.Close()) }()
	if !strings.HasPrefix(sql, "SELECT") {
		journaltest.Must(t, conn.Exec(sql))
		return ""
	}
	row, _, err := conn.Prepare(sql)
	journaltest.Must(t, err)
	defer func() { journaltest.Must(t, row.Close()) }()
	row.Step()
	return row.ColumnText(0)
}

func TestPostgres(t *testing.T) {
	server := testenv.StartPostgres(t)
	conform(t, func(t *testing.T) testStore {
		url := server.Empty()
		open := func() (*journal.Journal, error) { return postgres.Connect(t.TempDir(), url) }
		return testStore{t, open, server.SQL, `SELECT version FROM format`, `UPDATE format SET version = 1`}
	})
}

// conform runs what every store must pass.
func conform(t *testing.T, empty func(*testing.T) testStore) {
	for name, test := range map[string]func(*testing.T, testStore){
		"records survive reopening":        recordsSurviveReopening,
		"tampering breaks the chain":       tamperingBreaksTheChain,
		"packs are read from any record":   packsAreReadFromAnyRecord,
		"tampering with a pack shows":      tamperingWithAPackShows,
		"the first format is migrated":     theFirstFormatIsMigrated,
		"one owner at a time":              oneOwnerAtATime,
		"waiting appends share one commit": waitingAppendsShareOneCommit,
		"first users agree on one journal": firstUsersAgreeOnOneJournal,
		"messages stay until consumed":     messagesStayUntilConsumed,
		"a tree is discarded whole":        aTreeIsDiscardedWhole,
		"each commit is a new revision":    eachCommitIsANewRevision,
	} {
		t.Run(name, func(t *testing.T) { test(t, empty(t)) })
	}
}

var large = `"` + strings.Repeat("x", journal.MaxPacked) + `"`

func recordsSurviveReopening(t *testing.T, s testStore) {
	j := s.open()
	l := journaltest.Own(t, j, "r", "1")
	want := []string{"1", "", large, "\"\x00\xff\""}
	for i := range 2 * journal.PageRows {
		want = append(want, fmt.Sprint(i), large)
	}
	journaltest.Must(t, j.Append(l, journaltest.Batch(want[1:]...)))
	if n := s.sql(`SELECT count(*) FROM blobs`); n != "1" {
		t.Errorf("one large payload is stored %s times", n)
	}
	for _, after := range []int{0, 2, len(want)} {
		got, err := journaltest.Read(s.open(), "r", int64(after))
		journaltest.Must(t, err)
		if fmt.Sprint(got) != fmt.Sprint(want[after:]) {
			t.Errorf("after %d: read %d records, want %d", after, len(got), len(want)-after)
		}
	}
	if err := j.Create("r", journaltest.Batch("1")); !errors.Is(err, journal.ErrExists) {
		t.Errorf("second Create: %v", err)
	}
	for _, absent := range []string{"absent", "\xff"} {
		if _, err := journaltest.Read(j, absent, 0); !errors.Is(err, journal.ErrNotFound) {
			t.Errorf("Read of an absent run: %v", err)
		}
	}
	if _, err := j.Own("absent"); !errors.Is(err, journal.ErrNotFound) {
		t.Errorf("Own of an absent run: %v", err)
	}
}

func tamperingBreaksTheChain(t *testing.T, s testStore) {
	j := s.open()
	const second = `place = (SELECT n << 32 | 2 FROM runs WHERE id = 'r')`
	for name, c := range map[string]struct {
		sql   string
		sound int
	}{
		"body":        {`UPDATE records SET body = '{ }' WHERE ` + second, 1},
		"kind":        {`UPDATE records SET kind = 'state' WHERE ` + second, 1},
		"payload":     {`UPDATE records SET payload = '9' WHERE ` + second, 1},
		"blob":        {`UPDATE blobs SET data = '9'`, 2},
		"lost blob":   {`DELETE FROM blobs`, 2},
		"gap":         {`DELETE FROM records WHERE ` + second, 1},
		"lost tail":   {`DELETE FROM records WHERE -2 + ` + second, 3},
		"rolled back": {`UPDATE runs SET seq = 3`, 3},
		"moved":       {`UPDATE runs SET id = 'x' WHERE id = 'r'; UPDATE runs SET id = 'r' WHERE id = 'twin'`, 0},
	} {
		journaltest.Must(t, errors.Join(j.Create("r", journaltest.Batch("1", "2", large, "4")), j.Create("twin", journaltest.Batch("1", "2", large, "4"))))
		s.sql(c.sql)
		if got, err := journaltest.Read(j, "r", 0); !errors.Is(err, journal.ErrDamaged) || len(got) != c.sound {
			t.Errorf("%s: read %d records and %v; want %d and damage", name, len(got), err, c.sound)
		}
		s.sql(`DELETE FROM runs; DELETE FROM blobs`)
	}
}

func numbers(count int) (payloads []string) {
	for i := range count {
		payloads = append(payloads, fmt.Sprint(i+1))
	}
	return payloads
}

func packsAreReadFromAnyRecord(t *testing.T, s testStore) {
	j := s.open()
	want := numbers(2*journal.MaxPack + 10)
	want[5], want[6] = "", "\x00\xff"
	l := journaltest.Own(t, j, "r", want[0])
	journaltest.Must(t, errors.Join(j.Append(l, journaltest.Batch(want[1:]...)), j.Compact()))
	if rows := s.sql(`SELECT count(*) FROM records`); rows != "4" {
		t.Errorf("%s rows, for a record and three packs", rows)
	}
	for _, after := range []int{0, 1, 2, journal.MaxPack, journal.MaxPack + 1, len(want) - 1, len(want)} {
		got, err := journaltest.Read(j, "r", int64(after))
		if err != nil || !slices.Equal(got, want[after:]) {
			t.Errorf("after %d: read %d records and %v", after, len(got), err)
		}
	}
	if r, err := j.Record("r", 300); err != nil || r.Seq != 300 || string(r.Payload) != "300" {
		t.Errorf("record 300 is %+v, %v", r, err)
	}
	for _, absent := range []int{0, len(want) + 1, len(want) + 2} {
		if _, err := j.Record("r", int64(absent)); !errors.Is(err, journal.ErrNotFound) {
			t.Errorf("record %d: %v", absent, err)
		}
	}
}

func tamperingWithAPackShows(t *testing.T, s testStore) {
	j := s.open()
	const first = `place = (SELECT min(place) FROM records)`
	for name, sql := range map[string]string{
		"cut":     `UPDATE records SET blob = substr(blob, 1, 100) WHERE ` + first,
		"swapped": `UPDATE records SET blob = (SELECT blob FROM records ORDER BY place DESC LIMIT 1) WHERE ` + first,
		"shifted": `UPDATE records SET place = place + 1 WHERE ` + first,
		"lost":    `DELETE FROM records WHERE ` + first,
	} {
		journaltest.Must(t, j.Create("r", journaltest.Batch(numbers(2*journal.MaxPack)...)))
		s.sql(sql)
		for _, after := range []int64{0, 10} {
			if got, err := journaltest.Read(j, "r", after); !errors.Is(err, journal.ErrDamaged) || len(got) > 0 {
				t.Errorf("%s: after %d, read %d records and %v", name, after, len(got), err)
			}
		}
		s.sql(`DELETE FROM runs; DELETE FROM records`)
	}
}

// The first format has the same tables, and a row for each record, as small batches still do.
func theFirstFormatIsMigrated(t *testing.T, s testStore) {
	journaltest.Own(t, s.open(), "r", "1", "2").Release()
	s.sql(s.setFirstVersion)

	j := s.open()
	if version := s.sql(s.getVersion); version != fmt.Sprint(journal.Version) {
		t.Errorf("it has version %s", version)
	}
	l, err := j.Own("r")
	journaltest.Must(t, err)
	defer l.Release()
	want := numbers(50)
	journaltest.Must(t, j.Append(l, journaltest.Batch(want[2:]...)))
	if got, err := journaltest.Read(j, "r", 0); err != nil || !slices.Equal(got, want) {
		t.Errorf("read %v, %v", got, err)
	}
}

func oneOwnerAtATime(t *testing.T, s testStore) {
	j := s.open()
	other := s.open()
	first := journaltest.Own(t, j, "r", "1")
	if _, err := other.Own("r"); !errors.Is(err, journal.ErrOwned) || !other.Owned("r") {
		t.Fatalf("second owner: %v", err)
	}
	first.Release()
	if other.Owned("r") {
		t.Error("owned after release")
	}
	second, err := other.Own("r")
	journaltest.Must(t, err)
	defer second.Release()
	if err := j.Append(first, journaltest.Batch("stale")); !errors.Is(err, journal.ErrFenced) {
		t.Errorf("append by the old owner: %v", err)
	}
	if err := j.Holds(first); !errors.Is(err, journal.ErrFenced) {
		t.Errorf("a stale lease holds: %v", err)
	}
	if err := j.Discard(first); !errors.Is(err, journal.ErrFenced) {
		t.Errorf("discard by the old owner: %v", err)
	}
	journaltest.Must(t, other.Append(second, journaltest.Batch("2")))
	if got, err := journaltest.Read(j, "r", 0); err != nil || fmt.Sprint(got) != "[1 2]" {
		t.Errorf("read %v, %v", got, err)
	}
}

type countingStore struct {
	journal.Store
	commits int
}

func (c *countingStore) Commit(group []*journal.Write) error {
	c.commits++
	return c.Store.Commit(group)
}

func waitingAppendsShareOneCommit(t *testing.T, s testStore) {
	j := s.open()
	leases := make([]*journal.Lease, 8)
	for i := range leases {
		leases[i] = journaltest.Own(t, j, fmt.Sprint(i), "1")
	}
	journaltest.Fence(t, j, "3", leases[3]) // a fenced member must not spoil the group
	counted := &countingStore{}
	counted.Store = j.SwapStore(counted)

	errs := make([]error, len(leases))
	var wg sync.WaitGroup
	j.HoldCommits(len(leases), func() {
		for i, l := range leases {
			wg.Go(func() { errs[i] = j.Append(l, journaltest.Batch("2")) })
		}
	})
	wg.Wait()

	if counted.commits != 1 {
		t.Errorf("%d commits", counted.commits)
	}
	for i, err := range errs {
		got, _ := journaltest.Read(j, fmt.Sprint(i), 0)
		if fenced := i == 3; errors.Is(err, journal.ErrFenced) != fenced || (len(got) == 1) != fenced {
			t.Errorf("run %d: %v, %v", i, got, err)
		}
	}
}

func firstUsersAgreeOnOneJournal(t *testing.T, s testStore) {
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			j, err := s.try()
			if err == nil {
				err = errors.Join(j.Create(fmt.Sprint(i), journaltest.Batch("1")), j.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if runs, err := s.open().List(""); err != nil || len(runs) != 8 {
		t.Errorf("%d runs, %v", len(runs), err)
	}
}

func messagesStayUntilConsumed(t *testing.T, s testStore) {
	j := s.open()
	l := journaltest.Own(t, j, "r", "1")
	first, err := j.Post("r", []byte(`"a"`))
	journaltest.Must(t, err)
	_, err = j.Post("r", []byte(`"b"`))
	journaltest.Must(t, err)
	journaltest.Must(t, j.Append(l, journal.Batch{Consumed: []int64{first}, Summary: []byte(`{}`)}))
	if left, err := j.Inbox("r"); err != nil || len(left) != 1 || string(left[0].Body) != `"b"` {
		t.Errorf("inbox %v, %v", left, err)
	}
	journaltest.Must(t, j.Discard(l))
	if n := s.sql(`SELECT (SELECT count(*) FROM inbox) + (SELECT count(*) FROM records) + (SELECT count(*) FROM runs)`); n != "0" {
		t.Errorf("%s rows outlive a discarded run", n)
	}
}

func aTreeIsDiscardedWhole(t *testing.T, s testStore) {
	j := s.open()
	stale := journaltest.Own(t, j, "a", large)
	stale.Release()
	for _, run := range []string{"a/1", "a/1/1", "a.b", "a0", "ab/1", "b", journal.StreamName("a", 1), journal.StreamName("a/1", 7), journal.StreamName("a0", 1)} {
		journaltest.Must(t, j.Create(run, journaltest.Batch(large)))
	}
	if all, err := j.List(""); err != nil || len(all) != 7 {
		t.Errorf("the streams are listed as runs: %v, %v", all, err)
	}
	listed := func() (ids []string) {
		runs, err := j.List("a")
		journaltest.Must(t, err)
		for _, run := range runs {
			_, err := journaltest.Read(j, run.Run, 0)
			journaltest.Must(t, err)
			ids = append(ids, run.Run)
		}
		return ids
	}
	l, err := j.Own("a")
	journaltest.Must(t, err)
	defer l.Release()
	if err := j.DiscardTree(stale); !errors.Is(err, journal.ErrFenced) || len(listed()) != 6 {
		t.Fatalf("with a stale lease: %v, leaving %v", err, listed())
	}
	journaltest.Must(t, errors.Join(j.DiscardTree(l), j.Compact(), j.Check()))
	if left, records := fmt.Sprint(listed()), s.sql(`SELECT count(*) FROM records`); left != "[ab/1 a0 a.b]" || records != "5" { // with those of b and of a0's stream
		t.Errorf("left %s, and %s records", left, records)
	}
}

func eachCommitIsANewRevision(t *testing.T, s testStore) {
	j := s.open()
	watcher := s.open()
	l := journaltest.Own(t, j, "r", "1")
	seen := map[int64]bool{}
	for range 20 {
		journaltest.Must(t, j.Append(l, journaltest.Batch("2")))
		revision, err := watcher.Revision()
		journaltest.Must(t, err)
		if seen[revision] {
			t.Fatalf("revision %d again", revision)
		}
		seen[revision] = true
	}
}
