package engine

import "testing"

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
		said := decline("a", "another key")
		again := decline("b", "too old")
		if said.Detail != "the worker b turned it down: too old\nthe worker a turned it down: another key" || again.Changed != said.Changed {
			g.Errorf("record %d says %q, and then record %d says %q", said.Changed, said.Detail, again.Changed, again.Detail)
		}
		_, err := g.Work(g.Context(), "r", 0)
		must(g, err)
		g.stands(decline("a", "late"), "succeeded/completed")
	})
}
