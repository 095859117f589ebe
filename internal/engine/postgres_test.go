package engine

import (
	"context"
	"errors"
	"flag"
	"os"
	"os/exec"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/journal/journaltest"
	"github.com/lapwing/lapwing/internal/journal/postgres"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

var postgresURL = flag.String("postgres", "", "play the scenes on the server at this URL, whose schema lapwing each one drops")

// The scenes are most of this package's tests. The rest are about SQLite's files.
func TestEverySceneOnPostgres(t *testing.T) {
	server := testenv.StartPostgres(t)
	out, err := exec.CommandContext(t.Context(), os.Args[0], "-postgres", server.URL, "-test.skip", "OnPostgres|Kill|Fixture").CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
}

// emptyPostgres must be called outside a scene. It makes the journal's connections at once, so that their
// timers keep real time: on a scene's clock, the heartbeats of a day's sleep would all have to be sent.
func emptyPostgres(t *testing.T) *journal.Journal {
	execOnPostgres(t, `DROP SCHEMA IF EXISTS lapwing CASCADE`)
	j, err := postgres.Connect(t.TempDir(), *postgresURL+"?pool_max_conns=1")
	must(t, err)
	t.Cleanup(func() { must(t, j.Close()) })
	must(t, j.Discard(journaltest.Own(t, j, "first", "1")))
	return j
}

func execOnPostgres(t *testing.T, statement string) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, *postgresURL)
	must(t, err)
	_, err = conn.Exec(ctx, `SET search_path = lapwing; `+statement)
	must(t, errors.Join(err, conn.Close(ctx)))
}
