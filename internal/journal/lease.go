package journal

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"
)

// A Lease is the right to append to one run. A file lock, which dies with its
// process, keeps a second owner out; the token, checked in every commit, stops
// a first owner that lost the lock without knowing.
type Lease struct {
	run   string
	n     int64 // the run's row
	token int64
	seq   int64
	head  Hash
	lock  *flock.Flock
}

// Release gives the run up. Closing the lock's file cannot fail to unlock it.
// The zero Lease, which a store with no locks may hand out, holds nothing.
func (l *Lease) Release() {
	if l.lock != nil {
		_ = l.lock.Close()
	}
}

// Create makes a run from its first records.
func (j *Journal) Create(run string, first Batch) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.db.transact(func() error {
		w := &write{lease: &Lease{run: run, head: origin(run)}, Batch: first}
		err := j.db.query(
			`INSERT INTO runs (id, token, seq, head, summary) VALUES (?, 0, 0, x'', '') ON CONFLICT DO NOTHING RETURNING n`,
			func(row *sqlite3.Stmt) { w.lease.n = row.ColumnInt64(0) }, run)
		if err != nil {
			return err
		}
		if w.lease.n == 0 {
			return fmt.Errorf("%w: %s", ErrExists, run)
		}
		w.chain()
		return j.insert(w)
	})
}

// Own takes a run's lease, or fails with ErrOwned.
func (j *Journal) Own(run string) (*Lease, error) {
	l := &Lease{run: run, lock: j.lockOf(run)}
	// Owned holds the lock for an instant, so one refusal proves nothing.
	for tries := 1; ; tries++ {
		locked, err := l.lock.TryLock()
		if err != nil {
			return nil, fmt.Errorf("lock run: %w", err)
		}
		if locked {
			break
		}
		if tries == 10 {
			return nil, fmt.Errorf("%w: %s", ErrOwned, run)
		}
		time.Sleep(10 * time.Millisecond)
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	err := j.db.query(`UPDATE runs SET token = token + 1 WHERE id = ? RETURNING n, token, seq, head`,
		func(row *sqlite3.Stmt) {
			l.n, l.token, l.seq = row.ColumnInt64(0), row.ColumnInt64(1), row.ColumnInt64(2)
			copy(l.head[:], row.ColumnRawBlob(3))
		}, run)
	if err == nil && l.n == 0 {
		err = fmt.Errorf("%w: %s", ErrNotFound, run)
	}
	if err != nil {
		l.Release()
		return nil, err
	}
	return l, nil
}

// Owned reports whether a live process holds the run's lease.
func (j *Journal) Owned(run string) bool {
	lock := j.lockOf(run)
	free, err := lock.TryRLock()
	_ = lock.Close()
	return err == nil && !free
}

// lockOf names the file by hash, since ids may hold slashes or differ only in case.
func (j *Journal) lockOf(run string) *flock.Flock {
	sum := sha256.Sum256([]byte(run))
	return flock.New(filepath.Join(j.dir, "locks", fmt.Sprintf("%x", sum[:16])))
}

// Discard removes a run whole, and frees its id.
func (j *Journal) Discard(l *Lease) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.db.transact(func() error {
		if err := j.db.exec(`DELETE FROM runs WHERE n = ? AND token = ?`, l.n, l.token); err != nil {
			return err
		}
		if j.db.conn.Changes() == 0 {
			return fmt.Errorf("%w: %s", ErrFenced, l.run)
		}
		if err := j.db.exec(`DELETE FROM inbox WHERE run = ?`, l.run); err != nil {
			return err
		}
		return j.db.exec(`DELETE FROM records WHERE place BETWEEN ? AND ?`, place(l.n, 0), place(l.n, maxSeq))
	})
}
