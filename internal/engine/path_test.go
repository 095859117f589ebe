package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestGrantThenRulesThenApprovalThenBudget(t *testing.T) {
	for name, c := range map[string]struct {
		ungranted, approval bool
		ruling              Ruling
		err                 error
		want, detail        string
	}{
		"no grant":    {ungranted: true, approval: true, want: "failed/denied", detail: "not granted"},
		"rule denies": {approval: true, ruling: Ruling{Deny: true, Ask: true, Reason: "why"}, want: "failed/denied", detail: "rule: why"},
		"rule breaks": {approval: true, err: errors.New("oops"), want: "failed/denied", detail: "oops"},
		"rule asks":   {ruling: Ruling{Ask: true, Reason: "why"}, want: "needs_human/approval", detail: "why"},
		"tool asks":   {approval: true, want: "needs_human/approval", detail: "needs approval"},
		"all allow":   {want: "exhausted/effects", detail: "0 of 0"},
	} {
		subscene(t, name, func(g *rig) {
			judged := false
			g.rules["main"] = func(context.Context, CallEvent) (Ruling, error) { judged = true; return c.ruling, c.err }
			g.tool("send", Tool{Approval: c.approval}, echo)
			start := g.flow("main", limit(Effects, 0), inTurn(call("a", "send")))
			if c.ungranted {
				start.Grant = []string{"read"}
			}
			g.make("r", start)
			s := g.drive(c.want)
			equal(g, s.Detail+" has "+c.detail, strings.Contains(s.Detail, c.detail), true)
			equal(g, "judged", judged, !c.ungranted)
			equal(g, "used", s.Used, Usage{})
			g.executed("")
		})
	}
}

func TestAnApprovalCoversOnlyTheArgumentsShown(t *testing.T) {
	scene(t, func(g *rig) {
		g.tool("pay", Tool{Approval: true}, echo)
		amount := 5
		g.begin(nil, func(r *Run) (any, error) { return Do[int](r, Call{Name: "a", Tool: "pay", Args: amount}) })
		equal(g, "shown", string(g.drive("needs_human/approval").Requests[0].Args), "5")
		g.decide("q1", Approve)
		amount = 5000
		equal(g, "shown", string(g.drive("needs_human/approval").Requests[0].Args), "5000")
		g.decide("q2", Reject)
		g.drive("failed/denied")
		g.executed("")
	})
}

func TestARuleStillDeniesWhatAPersonApproved(t *testing.T) {
	scene(t, func(g *rig) {
		ruling := Ruling{Ask: true}
		g.rules["main"] = func(context.Context, CallEvent) (Ruling, error) { return ruling, nil }
		g.begin(nil, inTurn(call("a", "send")))
		g.drive("needs_human/approval")
		g.decide("q1", Approve)
		ruling = Ruling{Deny: true}
		g.drive("failed/denied")
		g.executed("")
	})
}

func TestNothingRunsOrReturnsBeforeItsCommit(t *testing.T) {
	scene(t, func(g *rig) {
		told := false
		g.begin(nil, func(r *Run) (any, error) {
			_, err := Do[any](r, call("a", "read"))
			told = err == nil
			return nil, err
		})
		g.crashBefore(KindIntent, "a")
		g.executed("")
		g.crashBefore(KindReceipt, "a")
		equal(g, "the flow was told", told, false)
	})
}

func TestRetriesBackOffAndAreChargedOnce(t *testing.T) {
	scene(t, func(g *rig) {
		g.tool("busy", Tool{}, failing(3, &Retry{Message: "busy"}))
		g.begin(Budget{Steps: {Max: 1}, Effects: {Max: 1}}, inTurn(calls("busy", Usage{Laps: 1, Tokens: 9}, "a")...))
		equal(g, "used", g.drive("succeeded/completed").Used, Usage{Laps: 1, Steps: 1, Time: 500 + 1000 + 2000, Effects: 1})
		equal(g, "key", g.attempts[3].Key, g.attempts[0].Key)
	})
}

func TestRetriesRunOut(t *testing.T) {
	for attempts, retry := range map[int]*Retry{
		maxFaults: {Code: "limit", Message: "busy"},
		maxParks:  {Code: "limit", Message: "busy", Park: true, After: time.Second},
	} {
		subscene(t, fmt.Sprint("park=", retry.Park), func(g *rig) {
			g.tool("busy", Tool{}, failing(1000, retry))
			g.begin(nil, func(r *Run) (any, error) {
				_, err := Do[any](r, call("a", "busy"))
				return fmt.Sprintf("%s: %v", FailureCode(err), err), nil
			})
			s := g.driveWith(Options{Wait: true}, "succeeded/completed")
			equal(g, "result", string(s.Output), fmt.Sprintf(`"limit: busy (gave up after %d attempts)"`, attempts))
			equal(g, "attempts", len(g.attempts), attempts)
			equal(g, "effects", s.Used[Effects], 0)
		})
	}
}

func TestAUsageLimitParksTheRunUntilItsReset(t *testing.T) {
	scene(t, func(g *rig) {
		g.tool("model", Tool{Class: Read}, failing(2*maxFaults, &Retry{Message: "usage limit", After: 5 * time.Hour, Park: true}))
		g.begin(limit(Time, 1000), inTurn(call("a", "model")))
		for n := range 2 * maxFaults {
			s := g.drive("sleeping")
			equal(g, "sleep", fmt.Sprint(s.Detail, " ", time.Until(s.Wake)), "usage limit 5h0m0s")
			time.Sleep(5*time.Hour - time.Millisecond)
			g.drive("sleeping")
			equal(g, "attempts", len(g.attempts), n+1)
			time.Sleep(time.Millisecond)
		}
		equal(g, "used", g.drive("succeeded/completed").Used, Usage{Steps: 1})
	})
}

func TestRetryAfterOutlastsACrash(t *testing.T) {
	scene(t, func(g *rig) {
		began := time.Now()
		g.tool("busy", Tool{Class: Read}, failing(1, &Retry{After: time.Minute}))
		g.begin(nil, inTurn(call("a", "busy")))
		g.crashBefore(KindTick, "")
		g.drive("succeeded/completed")
		equal(g, "waited", time.Since(began), time.Minute)
	})
}

func TestATimerWakesARunThatAlsoWaitsForAPerson(t *testing.T) {
	scene(t, func(g *rig) {
		g.begin(nil, func(r *Run) (any, error) {
			r.Start(Ask("a", Question, "?"))
			return inTurn(Sleep("b", time.Hour), call("c", "read"))(r)
		})
		time.Sleep(time.Until(g.drive("needs_human/question").Wake))
		g.drive("needs_human/question")
		g.executed("c")
	})
}

func TestARetryCanInterruptItsRunWhereTheFlowWouldSwallowAFailure(t *testing.T) {
	scene(t, func(g *rig) {
		g.tool("pay", Tool{}, failing(1, &Retry{Message: "its login has changed", Stop: true}))
		g.begin(nil, func(r *Run) (any, error) {
			_, _ = Do[any](r, call("a", "pay"))
			return Do[any](r, call("b", "send"))
		})
		equal(g, "detail", g.drive("interrupted").Detail, "its login has changed")
		g.executed("a")
		equal(g, "effects", g.drive("succeeded/completed").Used[Effects], 2)
	})
}
