package engine

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/journal"
)

// inBulk makes so many calls of a tool, 50 at a time, and returns their results in the order that they came.
func inBulk(r *Run, tool string, count int) (results []string, err error) {
	const width = 50
	for n := range count + width {
		if n < count {
			r.Start(call(fmt.Sprint(tool, n), tool))
		}
		if n < width {
			continue
		}
		p := r.Ready()
		if p == nil {
			if p, err = r.Next(); err != nil {
				return nil, err
			}
		}
		var result string
		if err := p.Result(&result); err != nil {
			result = err.Error()
		}
		results = append(results, result)
	}
	return results, nil
}

func (g *rig) whole(id string) *history {
	g.Helper()
	h := newPlayableHistory(id)
	must(g, g.catchUp(h, Unlimited))
	return h
}

func TestALongRunKeepsFewCallsInMemoryAndRepeatsNone(t *testing.T) {
	scene(t, func(g *rig) {
		const count = 3 * pageRecords
		g.bulkAfter = 10
		g.tool("pay", Tool{Class: Keyed}, echo)
		var plays [][]string
		g.begin(nil, func(r *Run) (any, error) {
			results, err := inBulk(r, "pay", count)
			if err != nil {
				return nil, err
			}
			plays = append(plays, results)
			equal(g, "calls in memory", len(r.calls) <= 2*g.bulkAfter+1, true)
			equal(g, "started", r.Started("pay2000") && !r.Started("pay") && r.Finished("pay2000"), true)
			if _, err := Do[any](r, call("pay2000", "pay")); err == nil || !strings.Contains(err.Error(), "already used") {
				g.Errorf("a name that was archived could be used again: %v", err)
			}
			return Do[any](r, Ask("go on", Approval, "?"))
		})
		g.drive("needs_human/approval")
		must(g, g.Close(g.Context(), "r", func(Status) ([]ClosingCall, error) {
			return []ClosingCall{{Name: "tell", Tool: "tell", Body: Tool{Execute: echo}}}, nil
		}))
		g.decide("q1", Approve)
		equal(g, "effects", g.drive("succeeded/completed").Used[Effects], count)

		equal(g, "attempts", len(g.attempts), count)
		for _, results := range plays {
			equal(g, "a replay has the same results in the same order", slices.Equal(results, plays[0]), true)
		}
	})
}

func TestCallsWhoseNamesShareAHashAreToldApart(t *testing.T) {
	scene(t, func(g *rig) {
		g.bulkAfter = 1
		g.begin(nil, inTurn(calls("read", Usage{}, "a b c")...))
		g.drive("succeeded/completed")

		archive := g.whole("r").archive
		bucket, hash := archive.locate("other")
		i, _ := slices.BinarySearch(*bucket, hash)
		*bucket = slices.Insert(*bucket, i, hash|archive.candidates("b")[0]&slotSeq)
		c, _, err := archive.find("other", 0)
		must(g, err)
		equal(g, "found", c, nil)
	})
}

func TestARepairKnowsOfArchivedCalls(t *testing.T) {
	scene(t, func(g *rig) {
		g.bulkAfter = 1
		var known []Earlier
		g.begin(nil, func(r *Run) (any, error) {
			known = r.Repair().Calls
			if _, err := inTurn(slices.Concat(calls("send", Usage{}, "a b"), calls("read", Usage{}, "c d"))...)(r); err != nil {
				return nil, err
			}
			if err := r.Fail("end", Outcome{Cause: Error}); err != nil {
				return nil, err
			}
			return Do[any](r, call("later", "send"))
		})
		g.drive("failed/error")
		g.driveWith(repair, "succeeded/completed")
		want := []Earlier{{Name: "a", Tool: "send", Effects: true}, {Name: "b", Tool: "send", Effects: true}, {Name: "c", Tool: "read"}, {Name: "d", Tool: "read"}}
		equal(g, "known", fmt.Sprint(known), fmt.Sprint(want))
		g.executed("a b c d later")
	})
}

func TestASkimTellsWhereALongRunStandsFromFewRecords(t *testing.T) {
	scene(t, func(g *rig) {
		const count = 1000
		g.bulkAfter = 5
		g.tool("pay", Tool{Class: Keyed}, func(ctx context.Context, a Attempt) (Reply, error) {
			if a.Call == "pay700" {
				return Reply{}, &Failure{Message: "no such order"}
			}
			return Reply{Usage: Usage{Cost: 3}}, nil
		})
		g.begin(nil, func(r *Run) (any, error) {
			question := r.Start(Ask("early", Question, "?"))
			if _, err := inBulk(r, "pay", count); err != nil {
				return nil, err
			}
			return nil, r.Await(question)
		})
		s := g.drive("needs_human/question")
		equal(g, "the skim's status is the whole's", reflect.DeepEqual(g.status("r"), g.whole("r").status()), true)
		equal(g, "cost", s.Used[Cost], 3*(count-1))

		var failed []string
		var omitted []Tally
		records, routine := 0, int64(count)
		for r, err := range g.Skim("r") {
			must(g, err)
			records++
			omitted = append(omitted, r.Omitted...)
			if r.Kind == KindReceipt {
				routine--
			}
			if r.Error != "" {
				failed = append(failed, r.Call)
			}
		}
		charged := Usage{Steps: routine, Cost: 3 * routine, Effects: routine}
		equal(g, "omitted", fmt.Sprint(omitted), fmt.Sprint([]Tally{{Tool: "pay", Class: Keyed, Calls: int(routine), Charged: charged, Reported: Usage{Cost: 3 * routine}}}))
		equal(g, "failures", fmt.Sprint(failed), "[pay700]")
		equal(g, "few records", records < 40, true)

		g.decide("q1", Answer)
		g.drive("succeeded/completed")
	})
}

func TestCheckpointsGrowNoFasterThanARunThatStopsOften(t *testing.T) {
	scene(t, func(g *rig) {
		const stops = 100
		g.bulkAfter = 1
		var polls []Call
		for n := range stops {
			polls = append(polls, call(fmt.Sprint("poll", n), "read"), Sleep(fmt.Sprint("sleep", n), time.Second))
		}
		g.begin(nil, inTurn(polls...))
		g.driveWith(Options{Wait: true}, "succeeded/completed")

		spans := 0
		for r, err := range g.Records("r", 0) {
			must(g, err)
			if r.Kind == KindCheckpoint {
				spans += strings.Count(string(r.Payload), "],[") + 1
			}
		}
		equal(g, fmt.Sprint(spans, " spans are few"), spans > 0 && spans <= spansPerCall*len(polls), true)
	})
}

func TestNothingIsDrivenOnTheStrengthOfASkim(t *testing.T) {
	scene(t, func(g *rig) {
		g.bulkAfter = 1
		g.begin(nil, inTurn(append(calls("read", Usage{}, "a b c"), Ask("go on", Approval, "?"), call("last", "send"))...))
		g.drive("needs_human/approval")
		g.sql(`UPDATE records SET payload = '"z"' WHERE kind = 'receipt' AND payload = '"c"'`)
		if err := g.Decide(g.Context(), "r", Decision{Request: "q1", Kind: Approve}, approver); err != nil && !errors.Is(err, journal.ErrDamaged) {
			g.Fatal(err)
		}

		_, err := g.Drive(g.Context(), "r", Options{})
		equal(g, "driving finds the damage", errors.Is(err, journal.ErrDamaged), true)
		equal(g, "and so does Verify", errors.Is(g.Verify("r"), journal.ErrDamaged), true)
		g.executed("a b c")
	})
}
