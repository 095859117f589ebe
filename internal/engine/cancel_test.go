package engine

import (
	"context"
	"fmt"
	"testing"
	"time"
)

func (g *rig) cancel(want string) Status {
	g.Helper()
	s, err := g.Cancel(g.Context(), "r")
	must(g, err)
	return g.stands(s, want)
}

func TestCancelStopsAWholeTreeUnderWay(t *testing.T) {
	scene(t, func(g *rig) {
		g.tool("slow", Tool{Class: Read}, slow(time.Minute, echo))
		busy, parked := g.flow("busy", nil, inTurn(call("a", "slow"))), g.flow("parked", nil, inTurn(Sleep("b", time.Minute)))
		g.begin(nil, together(Child("x", busy), Child("y", parked)))
		for range 2 * maxFaults { // being stopped is not held against a call
			end := g.background(g.Context(), Options{})
			g.cancel("cancelled/requested")
			for _, child := range end("cancelled/requested").Children {
				equal(g, child, g.status(child).String(), "cancelled/requested")
			}
		}
		g.drive("succeeded/completed")
	})
}

func TestAnEffectUnderWayGetsAMomentToFinish(t *testing.T) {
	for takes, requests := range map[time.Duration]int{effectGrace / 2: 0, 2 * effectGrace: 1} {
		subscene(t, takes.String(), func(g *rig) {
			g.tool("slow", Tool{}, slow(takes, echo))
			g.begin(nil, inTurn(call("a", "slow"), call("b", "send")))
			ctx, interrupt := context.WithCancel(g.Context())
			end := g.background(ctx, Options{})
			interrupt()
			equal(g, "requests", len(end("cancelled/signal").Requests), requests)
			g.executed("a")
			if requests > 0 {
				g.drive("cancelled/signal")
				g.decide("q1", Done)
			}
			g.drive("succeeded/completed")
			g.executed("a b")
		})
	}
}

func TestCancellingACrashedRunBringsItsDoubtsToLight(t *testing.T) {
	scene(t, func(g *rig) {
		g.begin(nil, inTurn(Child("c", g.flow("sub", nil, inTurn(call("a", "send"))))))
		g.crashBefore(KindReceipt, "a")
		q := g.cancel("cancelled/requested").Requests[0]
		equal(g, "request", fmt.Sprintf("%s %s %s", q.ID, q.Kind, q.Args), `1/q1 in_doubt "a"`)
		g.drive("cancelled/requested")
		g.decide(q.ID, NotDone)
		g.drive("succeeded/completed")
		g.executed("a a")
	})
}

func TestARunThatSitsOutASleepCanBeStopped(t *testing.T) {
	scene(t, func(g *rig) {
		g.begin(nil, inTurn(Sleep("a", time.Hour)))
		end := g.background(g.Context(), Options{Wait: true})
		g.cancel("cancelled/requested")
		end("cancelled/requested")

		ctx, interrupt := context.WithCancel(g.Context())
		end = g.background(ctx, Options{Wait: true})
		interrupt()
		end("cancelled/signal")
	})
}

func TestCancelLeavesAnEndedRunAsItWas(t *testing.T) {
	scene(t, func(g *rig) {
		g.begin(limit(Steps, 0), inTurn(call("a", "read")))
		g.drive("exhausted/steps")
		g.cancel("exhausted/steps")
		g.driveWith(Options{Budget: limit(Steps, 1)}, "succeeded/completed")
		g.cancel("succeeded/completed")
	})
}
