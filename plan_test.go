package lapwing_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/lapwing/lapwing"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// withBank gives the workspace a plan that pays twice, and a bank that refuses its second request. It counts the payments.
func withBank(t *testing.T) (lapwing.Options, *atomic.Int64) {
	t.Parallel()
	testenv.Checker(t, script.Checker)
	var requests, paid atomic.Int64
	bank := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 2 {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		paid.Add(1)
		w.WriteHeader(http.StatusNoContent)
	}))
	t.Cleanup(bank.Close)
	o := options(t)
	write(t, o, "lapwing.yaml", "tools: {bank: {openapi: bank.json, url: '"+bank.URL+"'}}")
	write(t, o, "bank.json", `{"openapi": "3.0.0", "info": {"title": "bank", "version": "1"},
		"paths": {"/pay": {"post": {"operationId": "pay", "responses": {"204": {"description": "paid"}}}}}}`)
	write(t, o, "plan.ts", `import { tools } from "lapwing";
		export const uses = ["bank.pay"];
		export default async () => { await tools.bank.pay({}); await tools.bank.pay({}); };`)
	return o, &paid
}

func TestAPlanIsPreviewedAndIsNotStartedTwice(t *testing.T) {
	o, paid := withBank(t)
	p := lapwing.Plan[any, any]{Path: "plan.ts", Preview: true}
	r := ends[any](t, "needs_human/approval")(p.Run(t.Context(), nil, o))
	if list := r.Requests[0].Effects; len(list) != 2 || list[0].Tool != "bank.pay" || paid.Load() != 0 {
		t.Fatalf("after %d payments, the list is %+v", paid.Load(), list)
	}
	decide(t, o, engine.Decision{Kind: engine.Approve})
	ends[any](t, "failed/error")(p.Resume(t.Context(), o))

	other := o
	other.ID = "other"
	if r, err := p.Run(t.Context(), nil, other); !errors.Is(err, lapwing.ErrUnfinished) || r.ID != o.ID {
		t.Errorf("a second run gives %q and %v", r.ID, err)
	}
	ends[any](t, "succeeded/completed")(p.Resume(t.Context(), repairing(o)))
	if paid.Load() != 2 {
		t.Errorf("%d payments", paid.Load())
	}
}

func TestAGraphsChildPlanGoesOnAfterARepair(t *testing.T) {
	o, paid := withBank(t)
	p := lapwing.Plan[any, any]{Path: "plan.ts", Preview: true}
	g := single(func(r *lapwing.Run, _ *state) error {
		_, err := p.Call(r, nil)
		return err
	}, p)
	ends[state](t, "needs_human/approval")(g.Run(t.Context(), state{}, o))
	decide(t, o, engine.Decision{Kind: engine.Approve})
	ends[state](t, "failed/error", "HTTP 400")(g.Resume(t.Context(), o))
	r := ends[state](t, "succeeded/completed")(g.Resume(t.Context(), repairing(o)))
	if paid.Load() != 2 {
		t.Errorf("%d payments, and it has used %+v", paid.Load(), r.Used)
	}
}

func TestARulesTotalHoldsForAllOfAGraphsChildren(t *testing.T) {
	o, paid := withBank(t)
	must(t, os.MkdirAll(filepath.Join(o.Workspace, ".lapwing/rules"), 0o755))
	write(t, o, ".lapwing/rules/once.ts", `import { maxCalls, rule } from "lapwing";
		export default rule({ sentence: "Pay once.", check: maxCalls("bank.pay", 1), allow: [] });`)
	write(t, o, "plan.ts", `import { tools } from "lapwing";
		export const uses = ["bank.pay"];
		export default async (n: number) => { await tools.bank.pay({}); };`)
	p := lapwing.Plan[int, any]{Path: "plan.ts"}
	g := single(func(r *lapwing.Run, _ *state) error {
		if _, err := p.Call(r, 1); err != nil {
			return err
		}
		_, err := p.Call(r, 2)
		says(t, err, "Pay once.")
		if err := r.Approve("Try again?"); err != nil {
			return err
		}
		_, err = p.Call(r, 3)
		says(t, err, "Pay once.")
		return nil
	}, p)
	ends[state](t, "needs_human/approval")(g.Run(t.Context(), state{}, o))
	decide(t, o, engine.Decision{Kind: engine.Approve})
	ends[state](t, "succeeded/completed")(g.Resume(t.Context(), o))
	if paid.Load() != 1 {
		t.Errorf("%d payments", paid.Load())
	}
}
