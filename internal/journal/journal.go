// Package journal stores the records of runs: append-only, hash-chained and
// on disk before an append returns. It knows nothing of what a record means.
//
// This package has what every database shares: the chain, leases and group commit.
// The databases are behind [Store], so it links no driver. Get a Journal from
// package sqlite, for one machine, or from package postgres, for many. The format
// is written down in docs/internals/journal.md.
package journal

import (
	"errors"
	"fmt"
	"sync"
)

// Version is the format that this release reads and writes. Format 1 lacks only packs, so a store
// migrates it by raising its number. That keeps out earlier releases, which would take a pack for damage.
const (
	Version      = 2
	firstVersion = 1
)

// CheckVersion refuses the store at where, unless its format is this release's or can be migrated.
func CheckVersion(where string, version int64) error {
	if version < firstVersion || version > Version {
		return fmt.Errorf("%w: %s has version %d, and this release reads version %d; it was left untouched", ErrVersion, where, version, Version)
	}
	return nil
}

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

// RunError wraps one of the errors above with the run that it is about.
func RunError(err error, run string) error { return fmt.Errorf("%w: %s", err, run) }

// A Journal holds every run of one state folder, or of all that share a store.
// It is safe for concurrent use, by goroutines and by processes.
type Journal struct {
	// Machine names this state folder among those that share the store, and Outbox
	// is how their workers hear of work. A journal in SQLite has neither.
	Machine string
	Outbox  *Outbox

	store    Store
	dir      string
	commitMu sync.Mutex // held through a commit
	queueMu  sync.Mutex
	queue    []*Write // appends that will share the next commit
}

// New returns the journal that store holds. dir is a state folder that [MakeFolder] has made.
func New(dir string, store Store) *Journal { return &Journal{store: store, dir: dir} }

// A Listing is a run's id and the summary of its last append.
type Listing struct {
	Run     string
	Summary []byte
}

// List returns the runs whose ids start with prefix, newest first.
func (j *Journal) List(prefix string) ([]Listing, error) { return j.store.List(prefix) }

// A Message is sent to a run by a process that does not own it. It has no effect
// until the owner has checked it and made a record of it.
type Message struct {
	N    int64
	Body []byte
}

// Post leaves a message for a run, and returns its number.
func (j *Journal) Post(run string, body []byte) (int64, error) { return j.store.Post(run, body) }

// Inbox returns the messages that no append has consumed yet, oldest first.
func (j *Journal) Inbox(run string) ([]Message, error) { return j.store.Inbox(run) }

// Revision returns a number that changes with every commit, by any process.
func (j *Journal) Revision() (int64, error) { return j.store.Revision() }

// Compact gives back the space of runs that were discarded.
func (j *Journal) Compact() error { return j.store.Compact() }

// Check examines the database as a whole, and reports the first fault.
func (j *Journal) Check() error { return j.store.Check() }

// Close closes the database. Leases are released separately.
func (j *Journal) Close() error { return j.store.Close() }
