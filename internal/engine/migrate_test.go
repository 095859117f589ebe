package engine

import (
	"encoding/json"
	"errors"
	"iter"
	"strings"
	"testing"
)

// upgrade replaces the flow "main" with a version 2, whose migration keeps some calls.
func (g *rig) upgrade(play script, keep ...string) {
	g.flow("main", nil, play)
	flow := g.Flows["main"]
	flow.Version = 2
	flow.Migrate = func(_ Start, records iter.Seq2[Record, error]) (Migration, error) {
		var done []string
		for r, err := range records {
			if err != nil {
				return Migration{}, err
			}
			if r.Kind == KindReceipt {
				done = append(done, r.Call)
			}
		}
		input, err := json.Marshal(strings.Join(done, " "))
		return Migration{Input: input, Keep: keep}, err
	}
	g.Flows["main"] = flow
}

// thenInput makes calls, and completes with its input.
func thenInput(calls ...Call) script {
	return func(r *Run) (input any, err error) {
		if _, err := inTurn(calls...)(r); err != nil {
			return nil, err
		}
		err = r.Input(&input)
		return input, err
	}
}

func TestAMigratedRunGoesOnWithItsRecordsAsTheyWere(t *testing.T) {
	scene(t, func(g *rig) {
		g.begin(nil, inTurn(call("a", "send"), call("b", "read")))
		g.crashBefore(KindReceipt, "b")
		before := g.dump("r")

		g.upgrade(thenInput(call("c", "read")))
		replayed, err := g.Replay("r")
		must(g, err)
		equal(g, "outdated", replayed.Outdated, true)
		s := g.drive("succeeded/completed")
		equal(g, "what the migration read", string(s.Output), `"a"`)
		equal(g, "version", s.Start.Version, 2)
		equal(g, "the old records are kept", strings.HasPrefix(g.dump("r"), before), true)
		g.executed("a b c")
	})
}

func TestAMigrationKeepsOrWithdrawsARequest(t *testing.T) {
	question := Ask("q", Approval, "May I?")
	subscene(t, "kept", func(g *rig) {
		g.begin(nil, inTurn(question))
		request := g.drive("needs_human/approval").Requests[0]
		g.decide(request.ID, Approve)
		g.upgrade(thenInput(question), "q")
		g.drive("succeeded/completed")
	})
	subscene(t, "withdrawn", func(g *rig) {
		g.begin(nil, inTurn(question))
		request := g.drive("needs_human/approval").Requests[0]
		g.decide(request.ID, Approve)
		g.upgrade(thenInput())
		g.drive("succeeded/completed")
		equal(g, "withdrawn", strings.Contains(g.dump("r"), CodeWithdrawn), true)
	})
}

func TestAMigrationThatWouldLoseAnythingIsRefused(t *testing.T) {
	subscene(t, "an effect in doubt", func(g *rig) {
		g.begin(nil, inTurn(call("a", "send")))
		g.crashBefore(KindReceipt, "a")
		g.upgrade(thenInput())
		_, err := g.Drive(g.Context(), "r", Options{})
		g.refused(err, "would drop its unfinished call a")
		equal(g, "version", g.status("r").Start.Version, 0)
	})
	subscene(t, "records that it cannot read", func(g *rig) {
		g.begin(nil, inTurn(call("a", "read")))
		g.crashBefore(KindReceipt, "a")
		g.upgrade(thenInput())
		flow := g.Flows["main"]
		flow.Migrate = func(Start, iter.Seq2[Record, error]) (Migration, error) { return Migration{}, errors.New("no sense") }
		g.Flows["main"] = flow
		_, err := g.Drive(g.Context(), "r", Options{})
		g.refused(err, "no sense")
		equal(g, "version", g.status("r").Start.Version, 0)
	})
}

func TestACrashAfterAMigrationDoesNotMigrateAgain(t *testing.T) {
	scene(t, func(g *rig) {
		g.begin(nil, inTurn(call("a", "read"), call("b", "read")))
		g.crashBefore(KindIntent, "b")
		g.upgrade(thenInput(call("c", "read"), call("d", "read")))
		g.crashBefore(KindReceipt, "d")
		g.drive("succeeded/completed")
		equal(g, "migrations", strings.Count(g.dump("r"), string(KindMigration)+" {"), 1)
	})
}
