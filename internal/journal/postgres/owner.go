package postgres

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lapwing/lapwing/internal/journal"
)

// A session is a process's sign of life: a connection that holds an advisory lock
// on a random number, which is the owner in the row of each run that it has. The
// server drops the lock at once when the process dies, and after some silence when
// it is frozen or cut off. Its runs are then free to take. One that comes back takes
// its lock again, and so keeps those whose row still names it, and no others.
type session struct {
	id     int64
	idle   string // the silence after which the server ends it
	config *pgx.ConnConfig
	ctx    context.Context
	stop   context.CancelFunc

	mu      sync.Mutex
	stopped chan struct{} // nil until the first lease; closed once the lock is given up
}

const (
	idleTimeout = "10s" // unless the URL sets idle_session_timeout
	heartbeat   = 500 * time.Millisecond
	// briefTry bounds a try that is soon made again.
	briefTry = 5 * time.Second
)

// prepare takes the timeout out of shared, since it is meant for this connection alone.
// It is set by a statement, since PgBouncer refuses it among a connection's parameters.
func (s *session) prepare(shared *pgx.ConnConfig) {
	const timeout = "idle_session_timeout"
	s.id = rand.Int64()
	s.idle = cmp.Or(shared.RuntimeParams[timeout], idleTimeout)
	delete(shared.RuntimeParams, timeout)
	s.config = shared.Copy()
	s.ctx, s.stop = context.WithCancel(context.Background())
}

// begin takes the lock, if this is the first lease.
func (s *session) begin(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped != nil {
		return nil
	}
	conn, err := s.lock(ctx)
	if err != nil {
		return err
	}
	s.stopped = make(chan struct{})
	go s.keepAlive(conn)
	return nil
}

func (s *session) lock(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, s.config)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, `SELECT set_config('idle_session_timeout', $1, false), pg_advisory_lock($2)`, s.idle, s.id); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
}

func (s *session) keepAlive(conn *pgx.Conn) {
	defer close(s.stopped)
	for !s.ended() {
		select {
		case <-s.ctx.Done():
		case <-time.After(heartbeat):
		}
		ctx, cancel := context.WithTimeout(s.ctx, briefTry)
		if conn != nil && conn.Ping(ctx) != nil {
			_ = conn.Close(ctx) // it is broken already, or the session is over
			conn = nil
		}
		if conn == nil {
			conn, _ = s.lock(ctx) // or else at the next heartbeat
		}
		cancel()
	}
	if conn != nil {
		_ = conn.Close(s.ctx)
	}
}

func (s *session) ended() bool { return s.ctx.Err() != nil }

func (s *session) end() {
	s.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped != nil {
		<-s.stopped
	}
}

// ownerGone is true of a row of runs that no live session has.
const ownerGone = `(owner IS NULL OR pg_try_advisory_xact_lock_shared(owner))`

func (o outbox) Abandoned() ([]string, error) {
	return query(o.db, pgx.RowTo[string], `SELECT id FROM runs WHERE owner IS NOT NULL AND strpos(id, '/') = 0 AND `+ownerGone)
}

// Own fences a silent owner out of the runs beneath as well, so that it cannot go on with those.
func (s *store) Own(run string) (journal.Ownership, error) {
	owned := journal.Ownership{Claim: journal.Claim{Run: run}}
	var head []byte
	var exists bool
	err := s.retry(func(ctx context.Context, _ bool) error {
		if err := s.session.begin(ctx); err != nil {
			return err
		}
		err := s.pool.QueryRow(ctx, `
			WITH taken AS (
				UPDATE runs SET token = token + 1, owner = $2 WHERE id = $1 AND (owner = $2 OR `+ownerGone+`)
				RETURNING n, token, seq, head, machine <> $3
			), beneath AS (
				UPDATE runs SET token = token + 1, owner = NULL
				WHERE id > $1 || '/' AND id < $1 || '0' AND owner <> $2 AND `+ownerGone+` AND EXISTS (TABLE taken)
			) TABLE taken`,
			run, s.session.id, s.machine).Scan(&owned.Row, &owned.Token, &owned.End.Seq, &head, &owned.Foreign)
		if errors.Is(err, pgx.ErrNoRows) {
			err = s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM runs WHERE id = $1)`, run).Scan(&exists)
		}
		return err
	})
	copy(owned.End.Hash[:], head)
	switch {
	case err != nil:
		return journal.Ownership{}, err
	case owned.Row != 0:
		return owned, nil
	case exists:
		return journal.Ownership{}, journal.RunError(journal.ErrOwned, run)
	}
	return journal.Ownership{}, journal.RunError(journal.ErrNotFound, run)
}

// Release does not wait out an outage. It goes on trying in the background,
// since the run would otherwise stay this process's for as long as that lives.
func (s *store) Release(c journal.Claim) {
	try := func(limit time.Duration) bool {
		ctx, cancel := context.WithTimeout(s.session.ctx, limit)
		defer cancel()
		_, err := s.pool.Exec(ctx, `UPDATE runs SET owner = NULL WHERE n = $1 AND token = $2`, c.Row, c.Token)
		return err == nil || s.session.ended()
	}
	if !try(briefTry) {
		go func() {
			for !try(tryLimit) {
				time.Sleep(heartbeat)
			}
		}()
	}
}

func (s *store) Holds(c journal.Claim) (bool, error) {
	rows, err := query(s, pgx.RowTo[bool], `SELECT true FROM runs WHERE n = $1 AND token = $2`, c.Row, c.Token)
	return len(rows) == 1, err
}

// OwnedElsewhere errs towards yes: a run is not called interrupted on a guess.
func (s *store) OwnedElsewhere(run string) bool {
	live, err := query(s, pgx.RowTo[bool], `SELECT NOT `+ownerGone+` FROM runs WHERE id = $1`, run)
	return err != nil || len(live) == 1 && live[0]
}
