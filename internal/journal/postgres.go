package journal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lapwing/lapwing/internal/files"
)

// JSON is kept as bytes: the chain covers it exactly, and text would refuse some of it.
const postgresSchema = `
CREATE SCHEMA IF NOT EXISTS lapwing;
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
`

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
)

// postgres is a store that many machines share. Each change is one statement, so
// that a process which freezes holds no row's lock, and each is safe to send twice.
type postgres struct {
	pool    *pgxpool.Pool
	where   string // for messages: no password
	machine string
	session session
}

// plainURL has its @, if any, where no part of a password could be taken for the host or the database.
var plainURL = regexp.MustCompile(`^postgres(ql)?://([^@/?#]*@)?[^@]*$`)

// Connect opens the journal at a postgres:// URL for the state folder dir, and
// makes its tables on first use. No error has the URL's password in it.
func Connect(dir, url string) (*Journal, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil || !plainURL.MatchString(url) {
		// A URL that does not parse has no telling where its password is, so none of it is shown.
		return nil, fmt.Errorf("%w: its URL is not like postgres://USER:PASSWORD@HOST/DATABASE, with any of @:/?#%% in the password percent-encoded, or has a setting or file that cannot be used", ErrUnreachable)
	}
	if err := makeFolder(dir); err != nil {
		return nil, err
	}
	c := config.ConnConfig
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, 10*time.Second)
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"], "lapwing")
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, settings)
		return err
	}
	p := &postgres{where: fmt.Sprintf("%s/%s", net.JoinHostPort(c.Host, fmt.Sprint(c.Port)), c.Database)}
	p.session.prepare(c)
	if p.pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return nil, p.explain(err)
	}
	id, err := p.identify()
	if err == nil {
		p.machine, err = machineName(dir, id)
	}
	if err != nil {
		p.pool.Close()
		return nil, err
	}
	return &Journal{store: p, dir: dir, Machine: p.machine, Outbox: &Outbox{id, p}}, nil
}

// identify checks the store's format, and returns the random name that it was given when it was made.
func (p *postgres) identify() (id string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), tryLimit)
	defer cancel()
	var version int
	read := func() error { return p.pool.QueryRow(ctx, `SELECT version, store FROM format`).Scan(&version, &id) }
	if err = read(); code(err) == "42P01" { // no such table
		// One transaction, under a lock: the tables are absent or whole, and two first users agree.
		_, err = p.pool.Exec(ctx, fmt.Sprintf(`SELECT pg_advisory_xact_lock(%d); %s INSERT INTO format VALUES (%d, '%s')`,
			applicationID, postgresSchema, Version, randomName()))
		if err == nil || code(err) == "42P07" { // another made them first
			err = read()
		}
	}
	switch {
	case errors.Is(err, pgx.ErrNoRows), code(err) == "42703", code(err) == "42P01":
		return "", fmt.Errorf("%w: the schema lapwing of %s is not a Lapwing journal", ErrDamaged, p.where)
	case err == nil && version != Version:
		return "", fmt.Errorf("%w: %s has version %d, and this release reads version %d; it was left untouched", ErrVersion, p.where, version, Version)
	}
	return id, p.explain(err)
}

func randomName() string { return strings.ToLower(rand.Text()[:8]) }

// storesFolder has a file for each shared store that a state folder has served.
const storesFolder = "stores"

// machineName returns the name by which a store knows the state folder dir.
func machineName(dir, store string) (string, error) {
	lock := flock.New(filepath.Join(dir, "locks", storesFolder))
	if err := lock.Lock(); err != nil {
		return "", fmt.Errorf("state folder: %w", err)
	}
	defer func() { _ = lock.Close() }()
	path := filepath.Join(dir, storesFolder, store)
	name, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		host, _ := os.Hostname() // only for people to read
		name = []byte(host + "-" + randomName())
		err = files.Write(path, name, 0o600)
	}
	return strings.TrimSpace(string(name)), err
}

func (p *postgres) Close() error {
	p.session.end()
	p.pool.Close()
	return nil
}

// persist tries until the server answers, through a restart. again tells try that
// an earlier try may have taken effect, and only its reply been lost.
func (p *postgres) persist(try func(ctx context.Context, again bool) error) error {
	var first time.Time
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), tryLimit)
		err := try(ctx, !first.IsZero())
		cancel()
		if first = cmp.Or(first, time.Now()); !passing(err) || time.Since(first) > outage || p.session.ended() {
			return p.explain(err)
		}
		time.Sleep(pause)
	}
}

// query persists with a statement, and returns its rows.
func query[T any](p *postgres, row pgx.RowToFunc[T], sql string, args ...any) (all []T, err error) {
	err = p.persist(func(ctx context.Context, _ bool) error {
		rows, _ := p.pool.Query(ctx, sql, args...) // rows has the error
		all, err = pgx.CollectRows(rows, row)
		return err
	})
	return all, err
}

func code(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// passing reports whether err is the connection's, or the server's coming or going.
func passing(err error) bool {
	if c := code(err); c != "" {
		return strings.HasPrefix(c, "08") || strings.HasPrefix(c, "57P0") || strings.HasPrefix(c, "40") ||
			c == "53300" || c == "25P03" || c == "25006" // too many clients; this one was frozen; a failover
	}
	_, network := errors.AsType[net.Error](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	return network || connecting || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || pgconn.SafeToRetry(err)
}

// explain turns the errors of Postgres into the package's.
func (p *postgres) explain(err error) error {
	connecting, _ := errors.AsType[*pgconn.ConnectError](err)
	switch c := code(err); {
	case err == nil:
		return nil
	case connecting != nil: // it says the same with TLS and without
		last := connecting.Unwrap().Error()
		return fmt.Errorf("%w at %s: %s", ErrUnreachable, p.where, last[strings.LastIndex(last, "\n")+1:])
	case passing(err):
		return fmt.Errorf("%w at %s: %w", ErrUnreachable, p.where, err)
	case c == "53100":
		return fmt.Errorf("%w: cannot write %s", ErrFull, p.where)
	case c == "XX001", c == "XX002":
		return fmt.Errorf("%w: %s: %w", ErrDamaged, p.where, err)
	}
	return fmt.Errorf("journal %s: %w", p.where, err)
}
