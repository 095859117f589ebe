package engine

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/lapwing/lapwing/internal/journal"
)

func TestReplayCallsNothingAndWritesNothing(t *testing.T) {
	scene(t, func(g *rig) {
		called := func(what string) { g.Errorf("a replay called %s", what) }
		g.tool("send", Tool{Class: Lookup, Lookup: func(context.Context, Attempt) (Reply, bool, error) {
			called("a lookup")
			return Reply{}, true, nil
		}}, slow(time.Second, echo))
		sub := g.flow("sub", nil, inTurn(call("a", "read"), call("b", "send")))
		g.begin(nil, inTurn(Child("c", sub)))
		g.crashBefore(KindReceipt, "b")
		g.rules["sub"] = func(context.Context, CallEvent) (Ruling, error) { called("a rule"); return Ruling{}, nil }

		before := g.dump("r", "r/1")
		found, err := g.Replay("r")
		must(g, err)
		equal(g, "found", [2]int64{int64(found.Runs), found.Records}, [2]int64{2, 8})
		equal(g, "derived", found.Derived.State, Interrupted)
		equal(g, "journal", g.dump("r", "r/1"), before)
		g.executed("a b")
	})
}

func TestReplayChecksTheChainOfEveryRun(t *testing.T) {
	scene(t, func(g *rig) {
		g.begin(nil, inTurn(Child("c", g.flow("sub", nil, inTurn(call("a", "read"))))))
		g.drive("succeeded/completed")
		g.sql(`UPDATE records SET payload = '"z"' WHERE kind = 'intent' AND payload = '"a"'`)
		_, err := g.Replay("r")
		equal(g, "damaged", errors.Is(err, journal.ErrDamaged), true)
	})
}

func (g *rig) sql(statement string) {
	if g.disk.dir == "" {
		execOnPostgres(g.T, statement)
		return
	}
	db, err := sqlite3.Open(filepath.Join(g.disk.dir, "journal.db"))
	must(g, err)
	must(g, errors.Join(db.Exec(statement), db.Close()))
}

func TestReplayNoticesAFlowThatHasChanged(t *testing.T) {
	for name, changed := range map[string]script{
		"another output": inTurn(),
		"another call":   inTurn(call("z", "read"), call("a", "read")),
		"another note":   inTurn(Note("z", 1), call("a", "read")),
		"a failure":      func(*Run) (any, error) { return nil, errors.New("no") },
	} {
		subscene(t, name, func(g *rig) {
			g.begin(nil, inTurn(call("a", "read")))
			g.drive("succeeded/completed")
			g.flow("main", nil, changed)
			_, err := g.Replay("r")
			equal(g, "diverged", errors.Is(err, ErrDiverged), true)
		})
	}
}

func TestReplayStandsWhereTheRunStopped(t *testing.T) {
	subscene(t, "out of budget after a retry", func(g *rig) {
		g.tool("model", Tool{Class: Read}, failing(1, errLost))
		g.begin(limit(Tokens, 15), inTurn(calls("model", Usage{Tokens: 10}, "a")...))
		g.drive("exhausted/tokens")
	})
	subscene(t, "out of time before a note", func(g *rig) {
		g.tool("slow", Tool{}, slow(time.Second, echo))
		g.begin(limit(Time, 500), inTurn(call("a", "slow"), Note("b", 1)))
		g.drive("exhausted/time")
	})
	subscene(t, "long after its timer", func(g *rig) {
		g.begin(nil, inTurn(Sleep("a", time.Minute)))
		s := g.drive("sleeping")
		time.Sleep(time.Hour)
		g.stands(s, "sleeping")
	})
}

func TestTheClockMayEndARunThatWasAboutToFail(t *testing.T) {
	h, recorded := newHistory("r", nil), Outcome{State: Exhausted, Cause: "time"}
	equal(t, "about to fail", agree(recorded, Outcome{State: Failed}, h, true), true)
	equal(t, "with time left", agree(recorded, Outcome{State: Failed}, h, false), false)
	equal(t, "about to succeed", agree(recorded, Outcome{State: Succeeded}, h, true), false)
}
