package engine

import (
	"fmt"
	"strings"
	"testing"
)

func TestAQueuedRunIsBoundToWhatItsSubmitterChose(t *testing.T) {
	scene(t, func(g *rig) {
		values := map[string]string{"TENANT": "test", "SHOP_KEY": "mine", "HOME": "/home/me"}
		g.Variables = func(Start) map[string]string { return values }
		start := g.flow("main", nil, inTurn(call("a", "send")))
		start.Queue = "q"
		g.make("r", start)

		values = map[string]string{"TENANT": "live", "SHOP_KEY": "the worker's", "HOME": "/home/worker", "REGION": "eu"}
		_, err := g.Work(g.Context(), "r", 0)
		g.refused(err, "another value of the variable TENANT")
		g.executed("")

		values["TENANT"] = "test"
		s, err := g.Work(g.Context(), "r", 0)
		must(g, err)
		g.stands(s, "succeeded/completed")
	})
}

func TestEveryChangedVariableIsNamedAndOnlyAKeyIsTakenForRotated(t *testing.T) {
	scene(t, func(g *rig) {
		values := map[string]string{"TENANT": "test", "SHOP_KEY": "old"}
		g.Variables = func(Start) map[string]string { return values }
		g.begin(nil, inTurn(Ask("q", Approval, "Go?")))
		g.drive("needs_human/approval")
		g.decide("q1", Approve)

		values["SHOP_KEY"] = "new"
		_, err := g.Drive(g.Context(), "r", Options{})
		g.refused(err, "for a rotated key")

		values["TENANT"] = "live"
		_, err = g.Drive(g.Context(), "r", Options{})
		g.refused(err, "start a new run. Only if the account is the same, run `lapwing resume r --accept-variable SHOP_KEY --accept-variable TENANT`")
	})
}

func TestAQueuedRunIsBoundToTheKeyOfItsFirstWorker(t *testing.T) {
	scene(t, func(g *rig) {
		values := map[string]string{"SHOP_KEY": "mine"}
		g.Variables = func(Start) map[string]string { return values }
		start := g.flow("main", nil, inTurn(Ask("q", Approval, "Go?"), call("a", "send")))
		start.Queue = "q"
		g.make("r", start)
		work := func(key string) error {
			values = map[string]string{}
			if key != "" {
				values["SHOP_KEY"] = key
			}
			_, err := g.Work(g.Context(), "r", 0)
			return err
		}

		g.refused(work(""), "SHOP_KEY, which is not set")
		must(g, work("one tenant's"))
		g.decide(g.status("r").Requests[0].ID, Approve)
		g.refused(work("another tenant's"), "another value of the variable SHOP_KEY")
		g.executed("")
		if difference, _ := g.CompareVariables(start, "r"); difference != OtherKeys {
			g.Error("a queued run with another tenant's key counts as the same account's")
		}
		must(g, work("one tenant's"))
	})
}

func TestEachWorkerThatDeclinesARunSaysSoOnce(t *testing.T) {
	scene(t, func(g *rig) {
		start := g.flow("main", nil, inTurn(call("a", "send")))
		start.Queue = "q"
		g.make("r", start)
		decline := func(machine, reason string) Status {
			g.Machine = machine
			must(g, g.Decline("r", reason))
			s, err := g.Status("r")
			must(g, err)
			return s
		}
		decline("a", "no key")
		decline("b", "too old")
		said := decline("a", "another key") // a second worker on the same state folder
		decline("a", "no key")
		again := decline("b", "too old")
		want := "the worker a turned it down: no key\nthe worker b turned it down: too old\nthe worker a turned it down: another key"
		if said.Detail != want || again.Changed != said.Changed {
			g.Errorf("record %d says %q, and then record %d says %q", said.Changed, said.Detail, again.Changed, again.Detail)
		}
		for port := range 2 * maxDeclines {
			said = decline("a", fmt.Sprint("nothing listens on port ", port))
		}
		equal(g, "the reasons kept", strings.Count(said.Detail, "turned it down"), maxDeclines)
		_, err := g.Work(g.Context(), "r", 0)
		must(g, err)
		g.stands(decline("a", "late"), "succeeded/completed")
	})
}
