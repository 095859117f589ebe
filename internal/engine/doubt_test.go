package engine

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/journal"
)

var errLost = errors.New("reply lost")

func TestWhatAMachineCannotSettleGoesToAPerson(t *testing.T) {
	broken := func(context.Context, Attempt) (Reply, bool, error) { return Reply{}, false, &Retry{Message: "down"} }
	for name, c := range map[string]struct {
		tool     Tool
		body     body
		attempts int
	}{
		"opaque":                {Tool{}, failing(1, errLost), 1},
		"unknown class":         {Tool{Class: "READ"}, failing(1, errLost), 1},
		"lookup without one":    {Tool{Class: Lookup}, failing(1, errLost), 1},
		"lookup that fails":     {Tool{Class: Lookup, Lookup: broken}, failing(1, errLost), 1},
		"key expires in a wait": {Tool{Class: Keyed, KeyTTL: time.Second}, failing(9, errLost), 2},
		"keyed, never answered": {Tool{Class: Keyed}, failing(99, errLost), maxFaults},
		"result that cannot be kept": {Tool{}, func(context.Context, Attempt) (Reply, error) {
			return Reply{Value: make(chan int)}, nil
		}, 1},
		"refusal after a lost reply": {Tool{Class: Keyed}, func(_ context.Context, a Attempt) (Reply, error) {
			if a.Number == 1 {
				return Reply{}, errLost
			}
			return Reply{}, &Failure{Message: "no"}
		}, maxFaults},
	} {
		subscene(t, name, func(g *rig) {
			g.tool("send", c.tool, c.body)
			g.begin(nil, inTurn(call("a", "send")))
			equal(g, "effects", g.drive("needs_human/in_doubt").Used[Effects], 1)
			equal(g, "attempts", len(g.attempts), c.attempts)
		})
	}
}

func TestAChangedToolIsNotTrustedWithACallInDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		was, is Class
		tool    string
	}{
		"now keyed":     {Opaque, Keyed, "send"},
		"now a read":    {Keyed, Read, "send"},
		"now an effect": {Read, Opaque, "send"},
		"another tool":  {Keyed, Keyed, "other"},
	} {
		subscene(t, name, func(g *rig) {
			g.tool("send", Tool{Class: c.was}, echo)
			g.tool("other", Tool{Class: c.is}, echo)
			g.begin(nil, inTurn(call("a", "send")))
			g.crashBefore(KindReceipt, "a")
			g.tool("send", Tool{Class: c.is}, echo)
			g.flow("main", nil, inTurn(call("a", c.tool)))
			g.drive("needs_human/in_doubt")
			g.executed("a")
		})
	}
}

func TestACallInDoubtIsSentAgainAsItWasJournaled(t *testing.T) {
	scene(t, func(g *rig) {
		g.tool("pay", Tool{Class: Keyed, Approval: true}, echo)
		amount := 5
		g.begin(nil, func(r *Run) (any, error) { return Do[int](r, Call{Name: "a", Tool: "pay", Args: amount}) })
		g.drive("needs_human/approval")
		g.decide("q1", Approve)
		g.crashBefore(KindReceipt, "a")
		amount = 5000
		equal(g, "paid", string(g.drive("succeeded/completed").Output), "5")
	})
}

func TestNotFoundIsBelievedOnlyAfterTheTimeInFlight(t *testing.T) {
	for want, arrives := range map[string]time.Duration{"a": 4 * time.Second, "a a": time.Hour} {
		subscene(t, want, func(g *rig) {
			sent := time.Now()
			g.tool("send", Tool{Class: Lookup, InFlight: 5 * time.Second, Lookup: func(context.Context, Attempt) (Reply, bool, error) {
				return Reply{}, time.Since(sent) >= arrives, nil
			}}, echo)
			g.begin(limit(Effects, 1), inTurn(call("a", "send")))
			g.crashBefore(KindReceipt, "a")
			equal(g, "effects", g.drive("succeeded/completed").Used[Effects], 1)
			g.executed(want)
		})
	}
}

func TestARunDoesNotEndWithAnEffectInDoubt(t *testing.T) {
	scene(t, func(g *rig) {
		g.tool("send", Tool{Class: Keyed}, echo)
		g.begin(nil, inTurn(call("a", "send")))
		g.crashBefore(KindReceipt, "a")
		g.flow("main", nil, inTurn()) // a release that no longer makes the call
		g.drive("needs_human/in_doubt")
		g.decide("q1", Done)
		g.drive("succeeded/completed")
	})
}

func TestKeysDifferByCallAndByRun(t *testing.T) {
	keys := map[string]bool{}
	for range 2 {
		scene(t, func(g *rig) {
			g.begin(nil, inTurn(call("a", "send"), call("b", "send")))
			g.drive("succeeded/completed")
			for _, a := range g.attempts {
				keys[a.Key] = true
			}
		})
	}
	equal(t, "keys of two runs with one id", len(keys), 4)
}

// elsewhere is the journal as another machine has it.
type elsewhere struct{ Store }

func (s elsewhere) Own(run string) (*journal.Lease, error) {
	l, err := s.Store.Own(run)
	if err == nil {
		l.Foreign = true
	}
	return l, err
}

func TestAPersonIsToldThatASilentMachineMayYetSendAnEffect(t *testing.T) {
	absent := func(context.Context, Attempt) (Reply, bool, error) { return Reply{}, false, nil }
	for name, tool := range map[string]Tool{"opaque": {}, "lookup": {Class: Lookup, Lookup: absent}} {
		subscene(t, name, func(g *rig) {
			g.tool("send", tool, echo)
			g.begin(nil, inTurn(call("a", "send")))
			g.crashBefore(KindReceipt, "a")
			g.Store = elsewhere{g.Store}
			equal(g, "warned", strings.Contains(g.drive("needs_human/in_doubt").Detail, "may send it yet"), true)
			g.executed("a")
		})
	}
}
