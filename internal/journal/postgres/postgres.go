// Package postgres keeps a journal in a Postgres database that many machines share.
package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/journal"
)

// JSON is kept as bytes: the chain covers it exactly, and text would refuse some of it.
// CREATE SCHEMA IF NOT EXISTS needs the right to make one, even where it exists.
const schema = `
DO $$ BEGIN
	IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'lapwing') THEN
		CREATE SCHEMA lapwing;
	END IF;
END $$;
CREATE TABLE format (
	version integer NOT NULL,
	store   text    NOT NULL
);
CREATE TABLE runs (
	n       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	id      text COLLATE "C" NOT NULL UNIQUE,
	token   bigint NOT NULL DEFAULT 0,
	owner   bigint,
	machine text   NOT NULL,
	seq     bigint NOT NULL,
	head    bytea  NOT NULL,
	summary bytea  NOT NULL
) WITH (fillfactor = 50);
CREATE TABLE records (
	place   bigint PRIMARY KEY,
	kind    text  NOT NULL,
	body    bytea NOT NULL,
	payload bytea,
	blob    bytea,
	hash    bytea NOT NULL
);
CREATE TABLE blobs (
	run  bigint,
	hash bytea,
	data bytea NOT NULL,
	PRIMARY KEY (run, hash)
);
CREATE TABLE inbox (
	n    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	run  text  NOT NULL,
	body bytea NOT NULL
);
CREATE INDEX ON inbox (run);
CREATE TABLE outbox (
	n     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	run   text NOT NULL,
	queue text NOT NULL,
	due   timestamptz NOT NULL DEFAULT now()
);
` + ownerIndex

// ownerIndex lets workers look for abandoned runs without reading all the others. Format 1 lacks it.
const ownerIndex = `CREATE INDEX IF NOT EXISTS runs_owner ON runs (owner) WHERE owner IS NOT NULL;`

// settings hold for every connection. Each statement has one good plan, by index,
// and must keep it when a table that was empty grows.
const settings = `
SET search_path = lapwing;
SET default_transaction_isolation = 'read committed';
SET idle_in_transaction_session_timeout = '10s';
SET plan_cache_mode = force_generic_plan;
SET enable_seqscan = off;
SET jit = off;
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

const (
	// outage is how long a statement is tried again while the server is away.
	outage = time.Minute
	// tryLimit bounds one try, since a server that is cut off gives no error.
	tryLimit = 30 * time.Second
	// connectTimeout holds unless the URL sets its own.
	connectTimeout = 10 * time.Second
	// The pause between tries doubles, from firstPause up to longestPause.
	firstPause   = 10 * time.Millisecond
	longestPause = 500 * time.Millisecond
)

// store is a journal.Store that many machines share. Each change is one statement, so
// that a process which freezes holds no row's lock, and each is safe to send twice.
type store struct {
	pool    *pgxpool.Pool
	where   string // for messages: no password
	machine string
	session session
}

// plainURL has its @, if any, where no part of a password could be taken for the host or the database.
var plainURL = regexp.MustCompile(`^postgres(ql)?://([^@/?#]*@)?[^@]*$`)

// Connect opens the journal at a postgres:// URL for the state folder dir, and
// makes its tables on first use. No error has the URL's password in it.
func Connect(dir, url string) (*journal.Journal, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil || !plainURL.MatchString(url) {
		// A URL that does not parse has no telling where its password is, so none of it is shown.
		return nil, fmt.Errorf("%w: its URL is not like postgres://USER:PASSWORD@HOST/DATABASE, with any of @:/?#%% in the password percent-encoded, or has a setting or file that cannot be used", journal.ErrUnreachable)
	}
	if err := journal.MakeFolder(dir); err != nil {
		return nil, err
	}
	c := config.ConnConfig
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, connectTimeout)
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"], "lapwing")
	var checked atomic.Bool
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		if !checked.Load() { // before the settings, which others would get in a shared session
			if err := checkOwnSession(ctx, conn); err != nil {
				return err
			}
			checked.Store(true)
		}
		_, err := conn.Exec(ctx, settings)
		return err
	}
	s := &store{where: fmt.Sprintf("%s/%s", net.JoinHostPort(c.Host, fmt.Sprint(c.Port)), c.Database)}
	s.session.prepare(c)
	if s.pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return nil, s.explain(err)
	}
	id, err := s.identify()
	if err != nil {
		s.pool.Close()
		return nil, err
	}
	s.machine, err = machineName(dir, id)
	if err != nil {
		s.pool.Close()
		return nil, err
	}
	j := journal.New(dir, s)
	j.Machine = s.machine
	j.Outbox = &journal.Outbox{Store: id, OutboxTable: outbox{s}}
	return j, nil
}

// identify checks the store's format, and returns the random name that it was given when it was made.
func (s *store) identify() (id string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), tryLimit)
	defer cancel()
	var version int64
	read := func() error { return s.pool.QueryRow(ctx, `SELECT version, store FROM format`).Scan(&version, &id) }
	err = read()
	if code(err) == undefinedTable {
		// One transaction, under a lock: the tables are absent or whole, and two first users agree.
		_, err = s.pool.Exec(ctx, fmt.Sprintf(`SELECT pg_advisory_xact_lock(%d); %s INSERT INTO format VALUES (%d, '%s')`,
			journal.ApplicationID, schema, journal.Version, randomName()))
		if err == nil || code(err) == duplicateTable { // another made them first
			err = read()
		}
	}
	switch {
	case code(err) == insufficientPrivilege, code(err) == invalidSchemaName:
		return "", fmt.Errorf("%w at %s: %w; its role must own the schema lapwing, as after `CREATE SCHEMA lapwing AUTHORIZATION ROLE`", journal.ErrUnreachable, s.where, err)
	case errors.Is(err, errSharedSessions):
		return "", fmt.Errorf("%w at %s: %w", journal.ErrUnreachable, s.where, errSharedSessions)
	case errors.Is(err, pgx.ErrNoRows), code(err) == undefinedColumn, code(err) == undefinedTable:
		return "", fmt.Errorf("%w: the schema lapwing of %s is not a Lapwing journal", journal.ErrDamaged, s.where)
	case err != nil:
		return "", s.explain(err)
	}
	if err := journal.CheckVersion(s.where, version); err != nil {
		return "", err
	}
	if version < journal.Version {
		_, err = s.pool.Exec(ctx, fmt.Sprintf(`SELECT pg_advisory_xact_lock(%d); %s UPDATE format SET version = %d WHERE version = %d`,
			journal.ApplicationID, ownerIndex, journal.Version, version))
	}
	return id, s.explain(err)
}

func randomName() string { return strings.ToLower(rand.Text()[:8]) }

// machineName returns the name by which a store knows the state folder dir.
func machineName(dir, store string) (string, error) {
	lock := flock.New(filepath.Join(dir, journal.LocksFolder, journal.StoresFolder))
	if err := lock.Lock(); err != nil {
		return "", fmt.Errorf("state folder: %w", err)
	}
	defer func() { _ = lock.Close() }()
	path := filepath.Join(dir, journal.StoresFolder, store)
	name, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		host, _ := os.Hostname() // only for people to read
		name = []byte(host + "-" + randomName())
		err = files.Write(path, name, 0o600)
	}
	return strings.TrimSpace(string(name)), err
}

func (s *store) Close() error {
	s.session.end()
	s.pool.Close()
	return nil
}
