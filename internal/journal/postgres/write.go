package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lapwing/lapwing/internal/journal"
)

// A group goes to the server as columns, in one statement. Its first part moves or
// makes the runs' rows, and the rest touches only the writes that got through that.
const (
	writes = `
	WITH writes AS (
		SELECT * FROM unnest($1::bigint[], $2::text[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bytea[], $7::bytea[], $8::text[])
		WITH ORDINALITY AS w (n, id, token, seq, last, head, summary, wake, i)
	), accepted AS (`

	moveRuns = `
		UPDATE runs r SET seq = w.last, head = w.head, summary = w.summary, machine = $9
		FROM writes w WHERE r.n = ANY ($1) AND r.n = w.n AND r.token = w.token AND r.seq = w.seq
		RETURNING w.i, r.n`

	makeRun = `
		INSERT INTO runs (id, machine, seq, head, summary) SELECT id, $9, last, head, summary FROM writes
		ON CONFLICT DO NOTHING RETURNING 1::bigint AS i, n`

	theirRecords = `
	), given AS (
		SELECT * FROM unnest($10::bigint[], $11::bigint[], $12::text[], $13::bytea[], $14::bytea[], $15::bytea[], $16::bytea[])
		AS g (i, seq, kind, body, payload, blob, hash) JOIN accepted USING (i)
	), recorded AS (
		INSERT INTO records SELECT n << 32 | seq, kind, body, CASE WHEN blob IS NULL THEN payload END, blob, hash FROM given
	), stored AS (
		INSERT INTO blobs SELECT n, blob, payload FROM given WHERE blob IS NOT NULL AND payload IS NOT NULL ON CONFLICT DO NOTHING
	), consumed AS (
		DELETE FROM inbox WHERE n = ANY (ARRAY (SELECT message FROM unnest($17::bigint[], $18::bigint[]) AS m (i, message) JOIN accepted USING (i)))
	), woken AS (
		INSERT INTO outbox (run, queue) SELECT split_part(id, '/', 1), wake FROM writes JOIN accepted USING (i) WHERE wake <> ''
	)
	SELECT i FROM accepted`
)

// columns returns the arguments of that statement.
func (s *store) columns(group []*journal.Write) []any {
	var run struct {
		n, token, seq, last []int64
		id, wake            []string
		head, summary       [][]byte
	}
	var record struct {
		write, seq                []int64
		kind                      []string
		body, payload, blob, hash [][]byte
	}
	var message struct{ write, n []int64 }
	for i, w := range group {
		number := int64(i + 1)
		run.n = append(run.n, w.Row)
		run.id = append(run.id, w.Run)
		run.token = append(run.token, w.Token)
		run.seq = append(run.seq, w.After)
		run.last = append(run.last, w.End.Seq)
		run.head = append(run.head, w.End.Hash[:])
		run.summary = append(run.summary, notNull(w.Summary))
		run.wake = append(run.wake, w.Wake)
		for _, r := range w.Rows {
			var blob []byte
			if r.Kind == journal.KindPack {
				blob, r.Payload = r.Payload, nil
			} else if len(r.Payload) > journal.InlineLimit {
				blob = r.PayloadHash[:]
			}
			record.write = append(record.write, number)
			record.seq = append(record.seq, r.Seq)
			record.kind = append(record.kind, r.Kind)
			record.body = append(record.body, notNull(r.Body))
			record.payload = append(record.payload, r.Payload)
			record.blob = append(record.blob, blob)
			record.hash = append(record.hash, r.Hash[:])
		}
		for _, n := range w.Consumed {
			message.write = append(message.write, number)
			message.n = append(message.n, n)
		}
	}
	return []any{
		run.n, run.id, run.token, run.seq, run.last, run.head, run.summary, run.wake, s.machine,
		record.write, record.seq, record.kind, record.body, record.payload, record.blob, record.hash, message.write, message.n,
	}
}

func notNull(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}

// write sends a group, and gives refusal to each write that is turned away. When a
// reply is lost it is sent again, and is then turned away for being there already;
// isStored asks whether that is why.
func (s *store) write(sql string, group []*journal.Write, refusal error, isStored func(context.Context, *journal.Write) pgx.Row) error {
	args := s.columns(group)
	return s.retry(func(ctx context.Context, again bool) error {
		rows, _ := s.pool.Query(ctx, sql, args...) // rows has the error
		accepted, err := pgx.CollectRows(rows, pgx.RowTo[int])
		if err != nil {
			return err
		}
		for i, w := range group {
			stored := len(accepted) == len(group) || slices.Contains(accepted, i+1)
			if !stored && again {
				if err := isStored(ctx, w).Scan(&stored); err != nil {
					return err
				}
			}
			w.Err = nil
			if !stored {
				w.Err = journal.RunError(refusal, w.Run)
			}
		}
		return nil
	})
}

func (s *store) Create(w *journal.Write) error {
	err := s.write(writes+makeRun+theirRecords, []*journal.Write{w}, journal.ErrExists, func(ctx context.Context, w *journal.Write) pgx.Row {
		return s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM runs, records WHERE id = $1 AND place = n << 32 | $2 AND hash = $3)`, w.Run, w.End.Seq, w.End.Hash[:])
	})
	if err != nil {
		return err
	}
	return w.Err
}

// Commit counts a write that got in as fenced if the run has a new owner since,
// because nothing more may be done on the strength of it.
func (s *store) Commit(group []*journal.Write) error {
	return s.write(writes+moveRuns+theirRecords, group, journal.ErrFenced, func(ctx context.Context, w *journal.Write) pgx.Row {
		return s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM runs WHERE n = $1 AND token = $2 AND head = $3)`, w.Row, w.Token, w.End.Hash[:])
	})
}

// Post may leave a message twice, if a reply is lost. The second changes nothing.
func (s *store) Post(run string, body []byte) (int64, error) {
	n, err := query(s, pgx.RowTo[int64], `INSERT INTO inbox (run, body) VALUES ($1, $2) RETURNING n`, run, notNull(body))
	if err != nil {
		return 0, err
	}
	return n[0], nil
}

func (s *store) Discard(c journal.Claim) (removed []string, err error) {
	gone := false
	err = s.retry(func(ctx context.Context, again bool) error {
		rows, _ := s.pool.Query(ctx, `
			WITH top AS (DELETE FROM runs WHERE n = $1 AND token = $2 RETURNING n, id),
			beneath AS (DELETE FROM runs WHERE id > $3 || '/' AND id < $3 || '0' AND EXISTS (TABLE top) RETURNING n, id),
			streams AS (DELETE FROM runs WHERE id > '~' || $3 || '/' AND id < '~' || $3 || '0' AND EXISTS (TABLE top) RETURNING n, id),
			tree AS (TABLE top UNION ALL TABLE beneath UNION ALL TABLE streams),
			records AS (DELETE FROM records USING tree WHERE place BETWEEN n << 32 AND n << 32 | $4),
			blobs AS (DELETE FROM blobs USING tree WHERE run = n),
			inbox AS (DELETE FROM inbox WHERE run = ANY (ARRAY (SELECT id COLLATE "default" FROM tree)))
			SELECT id FROM tree`, c.Row, c.Token, c.Run, int64(journal.MaxSeq))
		removed, err = pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil {
			return err
		}
		gone = len(removed) > 0
		if !gone && again {
			return s.pool.QueryRow(ctx, `SELECT NOT EXISTS (SELECT FROM runs WHERE n = $1)`, c.Row).Scan(&gone)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if !gone {
		return nil, journal.RunError(journal.ErrFenced, c.Run)
	}
	return removed, nil
}

// Compact leaves it to the server's own vacuum. A payload goes with its run.
func (s *store) Compact() error { return nil }
