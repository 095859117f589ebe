package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/journal/sqlite"
)

// Both sides store these for every call.
const (
	benchArgs   = `{"order":"A-1042","amount":1999,"reason":"arrived damaged"}`
	benchResult = `{"refund":"R-77120","status":"accepted"}`
)

// BenchmarkDurableCalls sets keyed effects through the whole engine against bare
// SQLite making the same commits: one for the intents of the calls under way,
// and one for their receipts. The two take turns, so that a busy machine slows
// both. An op is one call, and "ratio" is the engine's speed over SQLite's.
func BenchmarkDurableCalls(b *testing.B) {
	for _, width := range []int{1, 64} {
		b.Run(fmt.Sprint(width, "-at-a-time"), func(b *testing.B) {
			const turn = 16 // rounds of width calls
			bare := openBare(b)
			var engineTime, bareTime time.Duration
			made := 0
			commits := driveBench(b, func(r *Run) error {
				for ; made < b.N; made += turn * width {
					began := time.Now()
					for round := range turn {
						if err := engineRound(r, made+round*width, width); err != nil {
							return err
						}
					}
					between := time.Now()
					for round := range turn {
						if err := bare.round(made+round*width, width); err != nil {
							return err
						}
					}
					engineTime, bareTime = engineTime+between.Sub(began), bareTime+time.Since(between)
				}
				return nil
			})
			b.ReportMetric(float64(commits)/float64(made/width), "commits/round")
			b.ReportMetric(float64(engineTime.Nanoseconds())/float64(made), "ns/op")
			b.ReportMetric(float64(made)/engineTime.Seconds(), "engine-calls/s")
			b.ReportMetric(float64(made)/bareTime.Seconds(), "sqlite-calls/s")
			b.ReportMetric(bareTime.Seconds()/engineTime.Seconds(), "ratio")
		})
	}
}

func benchName(n int) string { return "refund/" + strconv.Itoa(n) }

func engineRound(r *Run, first, width int) error {
	for i := range width {
		r.Start(Call{Name: benchName(first + i), Tool: "refund", Args: json.RawMessage(benchArgs), Reserve: Usage{Tokens: 10}})
	}
	for range width {
		p, err := r.Next()
		if err == nil {
			err = p.Result(nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// driveBench drives a run that has a grant, a rule and all six budgets, and
// returns the number of its commits.
func driveBench(b *testing.B, play func(*Run) error) int {
	j, err := sqlite.Open(b.TempDir())
	must(b, err)
	defer func() { must(b, j.Close()) }()
	toolbox := Toolbox{
		Rule: func(context.Context, CallEvent) (Ruling, error) { return Ruling{}, nil },
		Tools: map[string]Tool{"refund": {Class: Keyed, Execute: func(context.Context, Attempt) (Reply, error) {
			return Reply{Value: json.RawMessage(benchResult), Usage: Usage{Tokens: 7}}, nil
		}}},
	}
	store := &counting{Store: j}
	e := &Engine{Store: store, Flows: map[string]Flow{"bench": {
		BulkAfter: 1000, // as a plan's
		Tools:     func(string, Start) (Toolbox, error) { return toolbox, nil },
		Run:       func(r *Run) (Outcome, error) { return Outcome{State: Succeeded, Cause: Completed}, play(r) },
	}}}
	start := Start{Flow: "bench", Grant: []string{"refund"}, Budget: Budget{}}
	for _, d := range Dimensions {
		start.Budget[d] = Limit{Max: 1e12}
	}
	id, err := e.Create("", start)
	must(b, err)
	s, err := e.Drive(b.Context(), id, Options{})
	must(b, err)
	if s.State != Succeeded {
		b.Fatal(s.Outcome, s.Detail)
	}
	return store.commits
}

type counting struct {
	Store
	commits int
}

func (c *counting) Append(l *journal.Lease, b journal.Batch) error {
	c.commits++
	return c.Store.Append(l, b)
}

// A bare journal is one table, with the pragmas of the real one and none of its checks.
type bare struct {
	conn                  *sqlite3.Conn
	begin, insert, commit *sqlite3.Stmt
}

func openBare(b *testing.B) *bare {
	conn, err := sqlite3.Open(filepath.Join(b.TempDir(), "bare.db"))
	must(b, err)
	b.Cleanup(func() { must(b, conn.Close()) })
	must(b, conn.Exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
		CREATE TABLE records (seq INTEGER PRIMARY KEY, kind TEXT, call TEXT, payload TEXT)`))
	prepare := func(sql string) *sqlite3.Stmt {
		statement, _, err := conn.Prepare(sql)
		must(b, err)
		b.Cleanup(func() { must(b, statement.Close()) })
		return statement
	}
	return &bare{conn, prepare(`BEGIN IMMEDIATE`), prepare(`INSERT INTO records VALUES (NULL, ?, ?, ?)`), prepare(`COMMIT`)}
}

func (db *bare) round(first, width int) error {
	return errors.Join(db.write("intent", benchArgs, first, width), db.write("receipt", benchResult, first, width))
}

func (db *bare) write(kind, payload string, first, width int) error {
	err := db.begin.Exec()
	for i := 0; i < width && err == nil; i++ {
		err = errors.Join(db.insert.BindText(1, kind), db.insert.BindText(2, benchName(first+i)), db.insert.BindText(3, payload), db.insert.Exec())
	}
	return errors.Join(err, db.commit.Exec())
}
