package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5"

	"github.com/lapwing/lapwing/internal/journal"
)

// isIDPrefix reports whether an id could begin so. Postgres refuses some other text, such as a NUL.
func isIDPrefix(prefix string) bool {
	return !strings.ContainsFunc(prefix, func(r rune) bool { return r == 0 || r >= unicode.MaxASCII })
}

func (s *store) Locate(run string, seq int64) (found journal.Location, err error) {
	if !isIDPrefix(run) {
		return found, nil
	}
	err = s.retry(func(ctx context.Context, _ bool) error {
		var head, hash []byte
		err := s.pool.QueryRow(ctx, `
			SELECT n, seq, head, summary, coalesce(place & $3, 0), hash FROM runs LEFT JOIN LATERAL (
				SELECT place, hash FROM records WHERE place BETWEEN n << 32 AND n << 32 | $1 ORDER BY place DESC LIMIT 1
			) AS before ON true WHERE id = $2`,
			seq, run, int64(journal.MaxSeq)).Scan(&found.Row, &found.End.Seq, &head, &found.Summary, &found.Before.Seq, &hash)
		copy(found.End.Hash[:], head)
		copy(found.Before.Hash[:], hash)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		}
		return err
	})
	return found, err
}

func (s *store) Scan(after, last int64, limit int) ([]journal.Row, error) {
	return query(s, scanRow, `
		SELECT place & $1, kind, body,
			CASE kind WHEN $2 THEN blob ELSE coalesce(payload, (SELECT data FROM blobs WHERE run = place >> 32 AND blobs.hash = blob)) END, hash
		FROM records WHERE place > $3 AND place <= $4 ORDER BY place LIMIT $5`,
		int64(journal.MaxSeq), journal.KindPack, after, last, limit)
}

func scanRow(row pgx.CollectableRow) (r journal.Row, err error) {
	var hash []byte
	err = row.Scan(&r.Seq, &r.Kind, &r.Body, &r.Payload, &hash)
	copy(r.Hash[:], hash)
	if len(r.Payload) == 0 {
		r.Payload = nil
	}
	return r, err
}

func (s *store) List(prefix string) ([]journal.Listing, error) {
	if !isIDPrefix(prefix) {
		return nil, nil
	}
	return query(s, pgx.RowToStructByPos[journal.Listing], `SELECT id, summary FROM runs WHERE id >= $1 AND id < $1 || '~' AND id < '~' ORDER BY n DESC`, prefix)
}

func (s *store) Inbox(run string) ([]journal.Message, error) {
	return query(s, pgx.RowToStructByPos[journal.Message], `SELECT n, body FROM inbox WHERE run = $1 ORDER BY n`, run)
}

// Revision goes by the set of transactions that are over. A counter would have all
// commits queue for its row, and a sequence moves before its commit can be seen.
func (s *store) Revision() (int64, error) {
	revision, err := query(s, pgx.RowTo[int64], `SELECT hashtextextended(pg_current_snapshot()::text, 0)`)
	if err != nil {
		return 0, err
	}
	return revision[0], nil
}

// Check leaves the server's pages to its own tools, and asks only whether it keeps what it commits.
func (s *store) Check() error {
	syncs, err := query(s, pgx.RowTo[bool], `SELECT current_setting('fsync')::bool`)
	if err != nil {
		return err
	}
	if !syncs[0] {
		return fmt.Errorf("%s has fsync off, so a power cut can make a run repeat an effect; turn it on", s.where)
	}
	return nil
}
