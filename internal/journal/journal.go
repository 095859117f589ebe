// Package journal stores the records of runs: append-only, hash-chained and
// on disk before an append returns, in SQLite for one machine or in Postgres for
// many. It knows nothing of what a record means. The format is written down in
// docs/journal.md.
package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// Version is the format that this release reads and writes.
const Version = 1

// The errors that a caller can act on. Each arrives wrapped in its particulars.
var (
	ErrNotFound    = errors.New("no such run")
	ErrExists      = errors.New("run already exists")
	ErrOwned       = errors.New("run is owned by another process")
	ErrFenced      = errors.New("run was taken over by another process")
	ErrDamaged     = errors.New("journal damaged")
	ErrFull        = errors.New("disk full")
	ErrVersion     = errors.New("unknown journal format")
	ErrUnreachable = errors.New("cannot reach the store")
)

func about(err error, run string) error { return fmt.Errorf("%w: %s", err, run) }

// A Journal holds every run of one state folder, or of all that share a store.
// It is safe for concurrent use, by goroutines and by processes.
type Journal struct {
	store
	// Machine names this state folder among those that share the store, and Outbox
	// is how their workers hear of work. A journal in SQLite has neither.
	Machine string
	Outbox  *Outbox

	dir     string
	turn    sync.Mutex // held through a commit
	queueMu sync.Mutex
	queue   []*write // appends that will share the next commit
}

// A store is a database. The chain, the file locks and the grouping of commits are not its concern.
type store interface {
	// List returns the runs whose ids start with prefix, newest first.
	List(prefix string) ([]Listing, error)
	// Post leaves a message for a run, and returns its number.
	Post(run string, body []byte) (int64, error)
	// Inbox returns the messages that no append has consumed yet, oldest first.
	Inbox(run string) ([]Message, error)
	// Revision returns a number that changes with every commit, by any process.
	Revision() (int64, error)
	// Compact gives back the space of runs that were discarded.
	Compact() error
	// Check examines the database as a whole, and reports the first fault.
	Check() error
	// Close lets go of the database. Leases are released separately.
	Close() error

	create(*write) error
	// commit writes a group in one transaction. A stale lease sets the error of its
	// own write, and leaves the rest alone.
	commit(group []*write) error
	// own raises the run's token and fills in the lease, whose file lock is held.
	own(*Lease) error
	release(*Lease)
	// holds reports whether the run's token is still the lease's.
	holds(*Lease) (bool, error)
	// owned reports whether a process on another machine may hold the run.
	owned(run string) bool
	discard(*Lease) (removed []string, err error)
	// seek fills in the cursor, and leaves its row zero if there is no such run.
	seek(*cursor) error
	// scan reads the records between two places, in order. It may show one twice.
	scan(after, last int64, each func(r Record, hash []byte)) error
}

// A Listing is a run's id and the summary of its last append.
type Listing struct {
	Run     string
	Summary []byte
}

// A Message is word for a run from a process that does not own it. It counts
// for nothing until the owner has checked it and made a record of it.
type Message struct {
	N    int64
	Body []byte
}

// Open opens the journal in the state folder dir, and makes both on first use.
// A file of another format is refused before anything is written to it.
func Open(dir string) (*Journal, error) {
	if err := makeFolder(dir); err != nil {
		return nil, err
	}
	s, err := openSQLite(filepath.Join(dir, sqliteFile))
	if err != nil {
		return nil, err
	}
	return &Journal{store: s, dir: dir}, nil
}

func makeFolder(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, "locks"), 0o700); err != nil {
		return fmt.Errorf("state folder: %w", err)
	}
	return nil
}

// Alone reports whether the state folder has served no other journal, whose runs
// would have files there that this one knows nothing of.
func (j *Journal) Alone() bool {
	shared, err := os.ReadDir(filepath.Join(j.dir, storesFolder))
	if j.Machine == "" {
		return errors.Is(err, os.ErrNotExist)
	}
	_, err = os.Stat(filepath.Join(j.dir, sqliteFile))
	return len(shared) == 1 && errors.Is(err, os.ErrNotExist)
}
