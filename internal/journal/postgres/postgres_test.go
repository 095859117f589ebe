package postgres

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/journal/journaltest"
	"github.com/lapwing/lapwing/internal/journal/sqlite"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// connect opens the store as a machine that has never seen it.
func connect(t *testing.T, url string) *journal.Journal {
	t.Helper()
	return connectFrom(t, t.TempDir(), url)
}

func connectFrom(t *testing.T, dir, url string) *journal.Journal {
	t.Helper()
	j, err := Connect(dir, url)
	journaltest.Must(t, err)
	t.Cleanup(func() { _ = j.Close() })
	return j
}

func openLocal(t *testing.T, dir string) *journal.Journal {
	t.Helper()
	j, err := sqlite.Open(dir)
	journaltest.Must(t, err)
	t.Cleanup(func() { _ = j.Close() })
	return j
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func wantPayloads(t *testing.T, j *journal.Journal, run, want string) {
	t.Helper()
	if got, err := journaltest.Read(j, run, 0); err != nil || fmt.Sprint(got) != want {
		t.Errorf("read %v, %v; want %s", got, err, want)
	}
}

func TestPostgres(t *testing.T) {
	server := testenv.StartPostgres(t)
	for name, test := range map[string]func(*testing.T, *testenv.Postgres){
		"a lost reply changes nothing":          aLostReplyChangesNothing,
		"a frozen owner cannot win a run back":  aFrozenOwnerCannotWinARunBack,
		"an owner keeps its run over a restart": anOwnerKeepsItsRunOverARestart,
		"other formats are refused untouched":   otherFormatsAreRefusedUntouched,
		"no error has the password":             noErrorHasThePassword,
		"a wake-up comes only with its commit":  aWakeupComesOnlyWithItsCommit,
		"a ready-made schema is enough":         aReadyMadeSchemaIsEnough,
		"PgBouncer works in session mode only":  pgBouncerWorksInSessionModeOnly,
		"a folder knows what else it served":    aFolderKnowsWhatElseItServed,
	} {
		t.Run(name, func(t *testing.T) { test(t, server) })
	}
}

// A proxy carries connections to the test's server, and can fail them.
type proxy struct {
	url    string
	lose   atomic.Bool  // cut the connection in place of the next reply that has a row
	frozen sync.RWMutex // locked while nothing gets through
}

func newProxy(t *testing.T, url string) *proxy {
	_, address, _ := strings.Cut(url, "@")
	address, _, _ = strings.Cut(address, "/")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	journaltest.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	px := &proxy{url: strings.Replace(url, address, listener.Addr().String(), 1)}
	carry := func(to, from net.Conn, replies bool) {
		defer func() { _, _ = to.Close(), from.Close() }()
		_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
			px.frozen.RLock()
			defer px.frozen.RUnlock()
			if replies && strings.Contains(string(p), " 1\x00Z") && px.lose.CompareAndSwap(true, false) { // as in "SELECT 1", then "ready"
				return 0, io.ErrClosedPipe
			}
			return to.Write(p)
		}), from)
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", address); err == nil {
				go carry(far, near, false)
				go carry(near, far, true)
			}
		}
	}()
	return px
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func aLostReplyChangesNothing(t *testing.T, server *testenv.Postgres) {
	proxy := newProxy(t, server.Empty())
	j := connect(t, proxy.url)
	journaltest.Own(t, j, "other", "1")
	losing := func(do func() error) {
		t.Helper()
		proxy.lose.Store(true)
		journaltest.Must(t, do())
		if proxy.lose.Load() {
			t.Fatal("no reply was lost")
		}
	}
	var l *journal.Lease
	losing(func() error { return j.Create("r", journaltest.Batch("1")) })
	losing(func() (err error) { l, err = j.Own("r"); return err })
	losing(func() error { return j.Append(l, journaltest.Batch("2", "3")) })
	journaltest.Must(t, j.Append(l, journaltest.Batch("4")))
	wantPayloads(t, j, "r", "[1 2 3 4]")
	losing(func() error { return j.Discard(l) })
}

func aReadyMadeSchemaIsEnough(t *testing.T, server *testenv.Postgres) {
	url := strings.Replace(server.Empty(), "//lapwing:", "//humble:", 1)
	server.SQL(`CREATE ROLE humble LOGIN PASSWORD '` + testenv.Password + `'`)
	for _, setUp := range []string{`SELECT`, `CREATE SCHEMA lapwing`} {
		server.SQL(setUp)
		if _, err := Connect(t.TempDir(), url); !strings.Contains(fmt.Sprint(err), "must own the schema lapwing") {
			t.Errorf("after %s: %v", setUp, err)
		}
	}
	server.SQL(`ALTER SCHEMA lapwing OWNER TO humble`)
	j := connect(t, url)
	journaltest.Own(t, j, "r", "1")
	wantPayloads(t, j, "r", "[1]")
}

func pgBouncerWorksInSessionModeOnly(t *testing.T, server *testenv.Postgres) {
	server.Empty()
	if _, err := Connect(t.TempDir(), server.PgBouncer(t, "transaction")); !strings.Contains(fmt.Sprint(err), "pool_mode to session") {
		t.Errorf("in transaction mode: %v", err)
	}
	ownersComeAndGo(t, server.PgBouncer(t, "session"))
}

func aFrozenOwnerCannotWinARunBack(t *testing.T, server *testenv.Postgres) {
	ownersComeAndGo(t, server.Empty())
}

// ownersComeAndGo has one owner freeze and another die.
func ownersComeAndGo(t *testing.T, url string) {
	proxy := newProxy(t, url)
	frozen := connect(t, proxy.url+"?idle_session_timeout=2s")
	other := connect(t, url)
	lost, child, kept := journaltest.Own(t, frozen, "lost", "1"), journaltest.Own(t, frozen, "lost/1", "1"), journaltest.Own(t, frozen, "kept", "1")
	proxy.frozen.Lock()
	await(t, "the server to give up on it", func() bool { return !other.Owned("lost") })
	taken, err := other.Own("lost")
	proxy.frozen.Unlock()
	journaltest.Must(t, err)
	if !taken.Foreign || lost.Foreign {
		t.Errorf("foreign: %v to the new owner, %v to the old", taken.Foreign, lost.Foreign)
	}

	await(t, "it to come back", func() bool { return other.Owned("kept") })
	journaltest.Must(t, frozen.Append(kept, journaltest.Batch("2")))
	for run, l := range map[string]*journal.Lease{"lost": lost, "lost/1": child} {
		if err := frozen.Holds(l); !errors.Is(err, journal.ErrFenced) {
			t.Errorf("a stale lease holds: %v", err)
		}
		if err := frozen.Append(l, journaltest.Batch("stale")); !errors.Is(err, journal.ErrFenced) {
			t.Errorf("append to %s on waking: %v", run, err)
		}
	}
	lost.Release() // which must not free it
	if _, err := frozen.Own("lost"); !errors.Is(err, journal.ErrOwned) {
		t.Errorf("owning again on waking: %v", err)
	}
	journaltest.Must(t, other.Append(taken, journaltest.Batch("2")))
	wantPayloads(t, other, "lost", "[1 2]")

	journaltest.Must(t, other.Close()) // as good as dying
	await(t, "a dead owner to lose its run", func() bool { return !frozen.Owned("lost") })
}

func anOwnerKeepsItsRunOverARestart(t *testing.T, server *testenv.Postgres) {
	url := server.Empty()
	j := connect(t, url)
	other := connect(t, url)
	l := journaltest.Own(t, j, "r", "1")
	released := journaltest.Own(t, j, "released", "1")
	server.Crash()
	appended := make(chan error)
	go func() { appended <- j.Append(l, journaltest.Batch("2")) }()
	released.Release()
	server.Start()
	journaltest.Must(t, <-appended)
	wantPayloads(t, other, "r", "[1 2]")
	await(t, "one run to be its own, and one free", func() bool { return other.Owned("r") && !other.Owned("released") })
}

func otherFormatsAreRefusedUntouched(t *testing.T, server *testenv.Postgres) {
	for sql, want := range map[string]error{`UPDATE format SET version = 99`: journal.ErrVersion, `DELETE FROM format`: journal.ErrDamaged, `DROP TABLE format`: journal.ErrDamaged} {
		url := server.Empty()
		journaltest.Must(t, connect(t, url).Create("r", journaltest.Batch("1")))
		server.SQL(sql)
		const state = `SELECT string_agg(relname || xmin, ' ' ORDER BY relname) FROM pg_class WHERE relnamespace = 'lapwing'::regnamespace; SELECT xmin FROM runs`
		before := server.SQL(state)
		if _, err := Connect(t.TempDir(), url); !errors.Is(err, want) || server.SQL(state) != before {
			t.Errorf("after %s: %v, want %v and no change", sql, err, want)
		}
	}
}

func noErrorHasThePassword(t *testing.T, server *testenv.Postgres) {
	for url, want := range map[string]string{
		"postgres://lapwing:sesame@HOST/postgres":                        "password authentication failed",
		"postgres://lapwing@HOST/postgres?password=sesame":               "password authentication failed",
		"postgres://lapwing:" + testenv.Password + "@HOST/absent":        `"absent" does not exist`,
		"postgres://lapwing:a%zzsesame@HOST/postgres":                    "percent-encoded",
		"postgres://lapwing:a@sesame@HOST/postgres":                      "percent-encoded",
		"postgres://lapwing:a/sesame@HOST/postgres":                      "percent-encoded",
		"postgres://lapwing:1/sesame@HOST/postgres":                      "percent-encoded",
		"postgres://lapwing@HOST/postgres?password=sesame&sslmode=wrong": "setting",
		"mysql://lapwing:sesame@HOST/postgres":                           "is not like postgres://",
	} {
		_, err := Connect(t.TempDir(), strings.Replace(url, "HOST", server.Address, 1))
		if said := fmt.Sprint(err); !errors.Is(err, journal.ErrUnreachable) || !strings.Contains(said, want) || strings.Contains(said, "sesame") || strings.Contains(said, testenv.Password) {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func aWakeupComesOnlyWithItsCommit(t *testing.T, server *testenv.Postgres) {
	j := connect(t, server.Empty())
	b := journaltest.Batch("2")
	b.Wake = "q"
	l := journaltest.Own(t, j, "r/1", "1")
	stale := journaltest.Own(t, j, "stale", "1")
	journaltest.Fence(t, j, "stale", stale)
	if err := j.Append(stale, b); !errors.Is(err, journal.ErrFenced) {
		t.Fatal(err)
	}
	journaltest.Must(t, j.Append(l, b))
	takes := func(hide time.Duration, want string) {
		t.Helper()
		if got, err := j.Outbox.Take(10, hide); err != nil || fmt.Sprint(got) != want {
			t.Errorf("took %v, %v; want %s", got, err, want)
		}
	}
	takes(0, "[{1 r q}]")
	takes(0, "[{1 r q}]") // its first taker never delivered it
	journaltest.Must(t, errors.Join(j.Outbox.Done([]int64{1}), j.Append(l, b)))
	takes(time.Hour, "[{2 r q}]")
	takes(0, "[]")
}

func aFolderKnowsWhatElseItServed(t *testing.T, server *testenv.Postgres) {
	dir := t.TempDir()
	url := server.Empty()
	if j := connectFrom(t, dir, url); !j.Alone() || j.Machine != connectFrom(t, dir, url).Machine || j.Machine == connect(t, url).Machine {
		t.Errorf("alone: %v, as %s", j.Alone(), j.Machine)
	}
	if openLocal(t, dir).Alone() || connectFrom(t, dir, url).Alone() || !openLocal(t, t.TempDir()).Alone() {
		t.Error("a journal is wrong about being alone")
	}
}
