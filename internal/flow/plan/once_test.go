package plan

import (
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/program"
)

func TestAChildsOwnRulesHearOfAResultThatItShares(t *testing.T) {
	s := newShop(t, ruleOf(`[callOrder("shop.pay", "shop.mail"), maxTotal("shop.pay", "amount", 10)]`), "")
	settings := s.Settings()
	// As in a graph, each child has the rules, and no run above it judges in their place.
	child := func(body string) engine.Start {
		source, err := program.FromText(`import { approve } from "lapwing";` + shopPlan(`await pay({ amount: 6 }, { once: 1 });`+body))
		s.Must(err)
		plan := program.Program{World: WorldOf(settings), Source: source, Rules: settings.Rules}
		plan.Catalog = shopCatalog
		grant, err := plan.Grant(nil)
		s.Must(err)
		start, err := plan.Start(grant, nil)
		s.Must(err)
		return start
	}
	children := map[string]engine.Start{
		"first":  child(""),
		"second": child(`await mail({ to: "a" }); await approve("Go on?"); await mail({ to: "b" }); await pay({ amount: 4 }); await pay({ amount: 1 }).catch(() => {});`),
	}
	s.Host.Runs.Flows["graph"] = engine.Flow{
		Tools: func(string, engine.Start) (engine.Toolbox, error) { return engine.Toolbox{}, nil },
		Run: func(r *engine.Run) (engine.Outcome, error) {
			for _, name := range []string{"first", "second"} {
				if _, err := engine.Do[engine.Ended](r, engine.Child(name, children[name])); err != nil {
					return engine.Outcome{}, err
				}
			}
			return engine.Outcome{State: engine.Succeeded, Cause: engine.Completed}, nil
		},
	}
	s.id = s.Create(engine.Start{Flow: "graph", Grant: children["first"].Grant, Approvers: []string{string(ssh.MarshalAuthorizedKey(s.signer.PublicKey()))}})
	s.Drive(s.id, waits)
	s.decide(engine.Approve)
	s.finish()
	s.same("ledger", s.ledger, "pay 6", "mail a", "mail b", "pay 4")
}

func TestASharedResultCountsOnceInATotal(t *testing.T) {
	s := newShop(t, ruleOf(`maxTotal("shop.pay", "amount", 10)`), "")
	s.create(`const child = () => plan({ source: "await pay({ amount: 4 }, { once: 1 })" });
		await child(); await child(); await pay({ amount: 3 });
		await child(); await tools.shop.pay({ amount: 2 }); await pay({ amount: 2 }).catch(() => {});`, false)
	s.finish()
	s.same("ledger", s.ledger, "pay 4", "pay 3", "pay 2")
}

func TestAStrikeHoldsWhicheverSiblingComesSecond(t *testing.T) {
	s := newShop(t, "", `["a","b"]`)
	list := s.preview(`for (const to of await read()) await plan({ source: "await mail({ to: input }, { once: 1 })" }, to).catch(() => {});`)
	if len(list.Effects) != 2 || list.Effects[0].Note != "" || !strings.Contains(list.Effects[1].Note, "another run has called it") {
		t.Fatalf("the list is %+v", list.Effects)
	}
	s.decide(engine.Approve, 2)
	s.data = `["b","a"]`
	s.finish()
	s.same("ledger", s.ledger, "mail a")
}

func TestASignedEntryDoesNotCoverASecondEffectAfterOneInDoubt(t *testing.T) {
	s := newShop(t, "", `[1,2]`)
	s.preview(`let n = 0; for (const id of await read()) await plan({ source: "await pay({ amount: 5 }, { once: input.id })" }, { id, n: n++ }).catch(() => {});`)
	s.decide(engine.Approve)
	s.data = `[1,1]`
	s.errs = 1
	further := s.nextList().Effects
	s.same("ledger", s.ledger, "pay 5")
	if len(further) != 1 || !strings.Contains(further[0].Note, "may have happened") {
		t.Errorf("the further list is %+v", further)
	}
}
