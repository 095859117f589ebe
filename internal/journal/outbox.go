package journal

import (
	"time"

	"github.com/jackc/pgx/v5"
)

// An Outbox holds a shared store's summonses. To commit and to tell a scheduler are
// two writes, with room for a crash between them. So the commit itself leaves the
// summons, and it stays until someone has delivered it, perhaps more than once.
type Outbox struct {
	Store string // a random name, which tells this store from any other
	db    *postgres
}

// A Summons says that a top-level run may have something to do.
type Summons struct {
	N          int64
	Run, Queue string
}

// Add leaves a summons for each run, to the queue in the same place.
func (o *Outbox) Add(runs, queues []string) error {
	_, err := query(o.db, pgx.RowTo[int64], `INSERT INTO outbox (run, queue) SELECT * FROM unnest($1::text[], $2::text[]) RETURNING n`, runs, queues)
	return err
}

// Take returns up to most summonses, oldest first, and hides them from others for a while.
func (o *Outbox) Take(most int, while time.Duration) ([]Summons, error) {
	return query(o.db, pgx.RowToStructByPos[Summons], `
		UPDATE outbox SET due = now() + $2::interval
		WHERE n = ANY (ARRAY (SELECT n FROM outbox WHERE due <= now() ORDER BY n LIMIT $1 FOR UPDATE SKIP LOCKED))
		RETURNING n, run, queue`, most, while)
}

// Done removes the summonses that have been delivered.
func (o *Outbox) Done(numbers []int64) error {
	_, err := query(o.db, pgx.RowTo[int64], `DELETE FROM outbox WHERE n = ANY ($1) RETURNING n`, numbers)
	return err
}
