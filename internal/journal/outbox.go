package journal

import "time"

// An Outbox holds a shared store's wake-ups. To commit and to tell a scheduler are
// two writes, with room for a crash between them. So the commit itself leaves the
// wake-up, and it stays until someone has delivered it, perhaps more than once.
type Outbox struct {
	Store string // a random name, which tells this store from any other
	OutboxTable
}

// An OutboxTable is where a shared store keeps its wake-ups.
type OutboxTable interface {
	// Add leaves a wake-up for each run, on the queue at the same index.
	Add(runs, queues []string) error
	// Take returns up to most wake-ups, oldest first, and hides them from other callers for a time.
	Take(most int, hide time.Duration) ([]Wakeup, error)
	// Done removes the wake-ups that have been delivered.
	Done(numbers []int64) error
	// Abandoned returns the top-level runs whose owner has died or fallen silent without letting go.
	Abandoned() ([]string, error)
}

// A Wakeup says that a top-level run may have something to do.
type Wakeup struct {
	N          int64
	Run, Queue string
}
