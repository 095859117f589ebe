package journal

// A Store is the database under a [Journal]. The chain, the file locks and the
// grouping of commits are not its concern. It must be safe for concurrent use.
type Store interface {
	// Create makes a run from its first write, or fails with ErrExists.
	Create(*Write) error
	// Commit writes a group in one transaction. A write whose claim is stale gets
	// ErrFenced in its Err, and the rest go ahead.
	Commit(group []*Write) error

	// Own raises the run's token, or fails with ErrOwned or ErrNotFound. The caller
	// holds the run's file lock.
	Own(run string) (Ownership, error)
	// Release lets other machines own the run.
	Release(Claim)
	// Holds reports whether the run's token is still the claim's.
	Holds(Claim) (bool, error)
	// OwnedElsewhere reports whether a process on another machine may hold the run.
	OwnedElsewhere(run string) bool
	// Discard removes a run and those beneath it, or fails with ErrFenced.
	Discard(Claim) (removed []string, err error)

	// Locate finds a run, and the last of its rows that ends at or before record seq.
	Locate(run string, seq int64) (Location, error)
	// Scan returns in order the first rows, up to limit, whose [Place] is above after and at most last.
	Scan(after, last int64, limit int) ([]Row, error)

	// These do what Journal's methods of the same names say.

	List(prefix string) ([]Listing, error)
	Post(run string, body []byte) (int64, error)
	Inbox(run string) ([]Message, error)
	Revision() (int64, error)
	Compact() error
	Check() error
	Close() error
}

// A Claim identifies one owner of a run. It is stale once the run's token has moved on.
type Claim struct {
	Run   string
	Row   int64 // the run's number in the store, from 1
	Token int64
}

// A Position is a point in a run's chain: a record's number and its hash.
type Position struct {
	Seq  int64
	Hash Hash
}

// Ownership is what a store tells a run's new owner.
type Ownership struct {
	Claim
	End     Position // the run's last record
	Foreign bool     // see Lease.Foreign
}

// A Location is what a store tells a reader of a run.
type Location struct {
	Row     int64    // zero if there is no such run
	End     Position // the run's last record
	Before  Position // where the row that was asked for ends; zero if there is none
	Summary []byte
}

// A Write is a batch on its way to the disk, with its records numbered and hashed.
type Write struct {
	Batch
	Claim
	Rows  []Row    // the batch's records, as they are to be stored
	After int64    // the number of the run's last record, before the batch
	End   Position // the run's last record, once the batch is in
	Err   error    // why the write failed

	done bool
}

// InlineLimit is the largest payload kept in its record's row. A larger one is
// stored once, under its hash, however many records carry it.
const InlineLimit = 512

// MaxSeq is the most records that one run can have.
const MaxSeq = 1<<32 - 1

// Place is a row's key: its run's number in the high half, and its last record's in the
// low. One integer key lets SQLite append a row without moving its neighbours.
func Place(row, seq int64) int64 { return row<<32 | seq }

// ApplicationID marks a database, or a lock in one, as a journal's. It spells "Lpwg".
const ApplicationID = 0x4c707767
