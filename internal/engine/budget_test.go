package engine

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"
)

func TestEachBudgetStopsTheRunAndOutlastsAResume(t *testing.T) {
	each := Usage{Laps: 1, Steps: 1, Time: 1000, Tokens: 10, Cost: 20, Effects: 1}
	for _, d := range Dimensions {
		subscene(t, d.String(), func(g *rig) {
			g.tool("work", Tool{}, slow(time.Second, using(each)))
			g.begin(limit(d, 2*each[d]), inTurn(calls("work", each, "a b c d")...))
			equal(g, "used", g.drive("exhausted/"+d.String()).Used, each.Plus(each))
			g.executed("a b")

			other := Dimensions[(int(d)+1)%len(Dimensions)]
			g.driveWith(Options{Budget: limit(other, 1e6)}, "exhausted/"+d.String())
			g.executed("a b")
			g.driveWith(Options{Budget: limit(d, 3*each[d])}, "exhausted/"+d.String())
			g.executed("a b c")
			equal(g, "used", g.driveWith(Options{Budget: limit(d, 5*each[d])}, "succeeded/completed").Used[d], 4*each[d])
		})
	}
}

func TestAReservationIsSettledAgainstWhatWasUsed(t *testing.T) {
	scene(t, func(g *rig) {
		g.tool("model", Tool{Class: Read}, using(Usage{Tokens: 30}))
		g.begin(limit(Tokens, 100), inTurn(calls("model", Usage{Tokens: 60}, "a b c")...))
		equal(g, "used", g.drive("exhausted/tokens").Used[Tokens], 60)
		equal(g, "reserved", g.attempts[1].Reserved[Tokens], 60)
		equal(g, "left", g.attempts[1].Left[Tokens], 10)
	})
}

func TestACallBlockedOnlyByReservationsWaits(t *testing.T) {
	for _, d := range []Dimension{Tokens, Cost} {
		subscene(t, d.String(), func(g *rig) {
			var reserve, used Usage
			reserve[d], used[d] = 40, 10
			g.tool("model", Tool{Class: Read}, slow(time.Second, using(used)))
			g.begin(limit(d, 100), together(calls("model", reserve, "a b c d e")...))
			end := g.background(g.Context(), Options{})
			g.executed("a b")
			equal(g, "used", end("succeeded/completed").Used[d], 50)
		})
	}
}

func TestAnOvershootIsRecordedAndStopsTheNextCall(t *testing.T) {
	for name, c := range map[string]struct{ reserve, used int64 }{
		"reserved": {10, 150}, "unreserved": {0, 150}, "negative": {-500, 150}, "vast": {10, Unlimited},
	} {
		subscene(t, name, func(g *rig) {
			g.tool("model", Tool{Class: Read}, using(Usage{Tokens: c.used}))
			model := calls("model", Usage{Tokens: c.reserve}, "a c")
			model[1].Headroom[Tokens] = min(c.reserve, 0)
			g.begin(limit(Tokens, 100), inTurn(model[0], call("b", "read"), model[1]))
			equal(g, "used", g.drive("exhausted/tokens").Used[Tokens], c.used)
			g.executed("a b") // a call that uses no tokens is not held back
		})
	}
}

func TestNoUsageExhaustsABudgetThatIsNotSet(t *testing.T) {
	scene(t, func(g *rig) {
		g.tool("model", Tool{Class: Read}, using(Usage{Tokens: Unlimited, Cost: -5}))
		g.begin(limit(Time, Unlimited-1), inTurn(calls("model", Usage{Tokens: 1}, "a b")...))
		equal(g, "used", g.drive("succeeded/completed").Used, Usage{Steps: 2, Tokens: Unlimited})
	})
}

func TestAnAttemptThatReportsNothingStaysPaidFor(t *testing.T) {
	found := func(context.Context, Attempt) (Reply, bool, error) { return Reply{}, true, nil }
	for name, c := range map[string]struct {
		tool Tool
		want int64
	}{"made again": {Tool{Class: Read}, 45}, "looked up": {Tool{Class: Lookup, Lookup: found}, 40}} {
		for _, crash := range []bool{true, false} {
			subscene(t, fmt.Sprint(name, " crash=", crash), func(g *rig) {
				g.tool("model", c.tool, func(_ context.Context, a Attempt) (Reply, error) {
					if a.Number == 1 {
						return Reply{}, errors.New("reply lost")
					}
					return Reply{Usage: Usage{Tokens: 5}}, nil
				})
				g.begin(nil, inTurn(calls("model", Usage{Laps: 1, Tokens: 40}, "a")...))
				if crash {
					g.crashBefore(KindFault, "a")
				}
				s := g.drive("succeeded/completed")
				equal(g, "tokens", s.Used[Tokens], c.want)
				equal(g, "laps", s.Used[Laps], 1)
			})
		}
	}
}

func TestAToolIsToldWhichLimitsItMustMeter(t *testing.T) {
	scene(t, func(g *rig) {
		sub := g.flow("sub", limit(Cost, Dollar), inTurn(call("b", "read")))
		g.begin(Budget{Tokens: {Max: 5}, Cost: {Max: 20 * Dollar, Default: true}, Steps: {Max: 9}}, inTurn(call("a", "read"), Child("c", sub)))
		g.drive("succeeded/completed")
		equal(g, "the parent's", fmt.Sprint(g.attempts[0].Enforced), "[tokens]")
		equal(g, "the child's", fmt.Sprint(g.attempts[1].Enforced), "[tokens cost]")
	})
}

func TestHeadroomIsNeededAndNotCharged(t *testing.T) {
	scene(t, func(g *rig) {
		a := Call{Name: "a", Tool: "read", Headroom: Usage{Steps: 2, Time: 60_000}}
		g.begin(Budget{Steps: {Max: 2}, Time: {Max: 100_000}}, inTurn(a))
		g.drive("exhausted/steps")
		equal(g, "steps", g.driveWith(Options{Budget: limit(Steps, 3)}, "succeeded/completed").Used[Steps], 1)
		equal(g, "time left, less a third", g.attempts[0].Left[Time], 66_667)
	})
}

func TestTimeInterruptsACallUnderWay(t *testing.T) {
	scene(t, func(g *rig) {
		g.tool("slow", Tool{Class: Read}, slow(time.Minute, echo))
		g.begin(limit(Time, 10_000), inTurn(call("a", "slow")))
		equal(g, "time", g.drive("exhausted/time").Used[Time], 10_000)
		time.Sleep(time.Hour)
		equal(g, "used", g.driveWith(Options{Budget: limit(Time, 80_000)}, "succeeded/completed").Used, Usage{Steps: 1, Time: 70_000})
	})
}

func TestParkedTimeIsFreeAndWaitingIsNot(t *testing.T) {
	scene(t, func(g *rig) {
		g.begin(limit(Time, 10_000), inTurn(Wait("a", 3*time.Second), Sleep("b", time.Minute), Ask("c", Question, "?"), Wait("d", time.Second)))
		g.driveWith(Options{Wait: true}, "needs_human/question")
		time.Sleep(24 * time.Hour)
		g.decide("q1", Answer)
		equal(g, "time", g.drive("succeeded/completed").Used[Time], 4000)
	})
}

func TestACrashGivesBackLittleTime(t *testing.T) {
	scene(t, func(g *rig) {
		g.tool("slow", Tool{Class: Read}, slow(50500*time.Millisecond, echo))
		g.begin(limit(Time, 100_000), inTurn(call("a", "slow")))
		g.crashBefore(KindReceipt, "a")
		equal(g, "time", g.status("r").Used[Time], 50_000)
		g.drive("exhausted/time")
	})
}

func TestAmountsReadAsAPersonWritesThem(t *testing.T) {
	for want, got := range map[string]string{
		"15": Laps.Format(15), "2.1s": Time.Format(2130), "1h30m": Time.Format(5_400_000), "4h": Time.Format(14_400_000),
		"10m": Time.Format(600_000), "$0.25": Cost.Format(Dollar / 4), "$0.001": Cost.Format(Dollar / 1000),
	} {
		equal(t, "amount", got, want)
	}
}
