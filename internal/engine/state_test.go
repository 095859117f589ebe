package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/journal"
)

// contract is docs/reference/outcomes.md, written out apart from the table that implements it.
var contract = map[State]struct {
	exit         int
	causes, next string
}{
	Running:     {75, "", "sleeping interrupted succeeded failed exhausted needs_human cancelled"},
	Interrupted: {75, "", "running cancelled"},
	Sleeping:    {75, "", "running cancelled"},
	Succeeded:   {0, "verified already_green completed", ""},
	Failed:      {1, "impossible error denied", "running"},
	Exhausted:   {3, "laps steps time tokens cost effects", "running"},
	NeedsHuman:  {4, "approval question in_doubt stalled", "running cancelled"},
	Cancelled:   {130, "signal requested", "running"},
}

func TestOnlyTheContractsTransitionsAreWritten(t *testing.T) {
	equal(t, "states", len(transitions), len(contract))
	causes := []string{"whim"}
	for _, row := range contract {
		causes = append(causes, strings.Split(row.causes, " ")...)
	}
	for from, row := range contract {
		equal(t, "exit code of "+string(from), from.ExitCode(), row.exit)
		for _, to := range append(slices.Collect(maps.Keys(contract)), "limbo") {
			for _, cause := range causes {
				w := &writer{history: newHistory("r", nil)}
				w.seq, w.outcome.State = 1, from
				w.transition(Outcome{State: to, Cause: Cause(cause)})
				allowed := slices.Contains(strings.Fields(row.next), string(to)) && slices.Contains(strings.Split(contract[to].causes, " "), cause)
				equal(t, fmt.Sprintf("%s to %s/%s", from, to, cause), w.err == nil && len(w.batch) == 1, allowed)
			}
		}
	}
}

func TestOneRunTakesEveryTransition(t *testing.T) {
	scene(t, func(g *rig) {
		taken, from := map[string]bool{}, Interrupted
		g.Watch = func(_ Summary, r Record) {
			if r.Kind == KindState {
				taken[string(from)+">"+string(r.Outcome.State)], from = true, r.Outcome.State
			}
		}
		cancel := func() {
			s, err := g.Cancel(g.Context(), "r")
			must(g, err)
			g.stands(s, "cancelled/requested")
		}
		g.tool("slow", Tool{Class: Read}, slow(time.Second, echo))
		g.tool("once", Tool{Class: Read}, failing(1, &Failure{Message: "no"}))
		g.begin(limit(Steps, 3), inTurn(call("a", "read"), call("b", "slow"), Sleep("c", time.Hour), Ask("d", Question, "?"), call("e", "once")))

		g.crashBefore(KindReceipt, "a")
		equal(g, "after a crash", g.status("r").State, Interrupted)
		cancel()
		g.crashBefore(KindReceipt, "a")
		ctx, interrupt := context.WithCancel(g.Context())
		end := g.background(ctx, Options{})
		equal(g, "under way", g.status("r").State, Running)
		interrupt()
		end("cancelled/signal")
		g.drive("sleeping")
		cancel()
		g.driveWith(Options{Wait: true}, "needs_human/question")
		cancel()
		g.drive("needs_human/question")
		g.decide("q1", Answer)
		g.drive("exhausted/steps")
		g.driveWith(Options{Budget: limit(Steps, 9)}, "failed/error")
		g.driveWith(repair, "succeeded/completed")

		for state, row := range contract {
			for next := range strings.FieldsSeq(row.next) {
				equal(g, string(state)+" went to "+next, taken[string(state)+">"+next], true)
			}
		}
	})
}

func TestARunThatCannotGoOnIsLeftAlone(t *testing.T) {
	for want, play := range map[string]script{
		"succeeded/completed":  inTurn(),
		"failed/denied":        inTurn(call("a", "absent")),
		"exhausted/steps":      inTurn(call("a", "read")),
		"needs_human/stalled":  inTurn(Ask("a", Stalled, "?")),
		"needs_human/approval": inTurn(Ask("a", Approval, "?")),
		"sleeping":             inTurn(Call{Name: "a", Tool: ToolTimer, Free: true, builtin: builtin{sleep: time.Hour, park: true}}),
	} {
		subscene(t, want, func(g *rig) {
			g.begin(limit(Steps, 0), play)
			g.drive(want)
			before := g.dump("r")
			g.driveWith(Options{Began: func() { g.Error("it began") }}, want)
			equal(g, "journal", g.dump("r"), before)
		})
	}
}

func TestAForbiddenTransitionOnDiskIsDamage(t *testing.T) {
	scene(t, func(g *rig) {
		g.begin(nil, inTurn())
		g.drive("succeeded/completed")
		lease, err := g.disk.Own("r")
		must(g, err)
		records, err := encode([]Record{{Kind: KindState, Outcome: &Outcome{State: Running}}})
		must(g, err)
		must(g, g.disk.Append(lease, journal.Batch{Records: records, Summary: []byte(`{}`)}))
		lease.Release()
		if _, err := g.Drive(g.Context(), "r", Options{}); !errors.Is(err, journal.ErrDamaged) {
			g.Errorf("Drive: %v", err)
		}
	})
}

func TestAFlowEndsOnlyInSuccessOrFailure(t *testing.T) {
	for name, o := range map[string]Outcome{
		"nothing":       {},
		"exhausted":     {State: Exhausted, Cause: "laps"},
		"wrong cause":   {State: Succeeded, Cause: Denied},
		"broken output": {State: Succeeded, Cause: Completed, Output: []byte(`{`)},
	} {
		equal(t, name, outcomeOf(o, nil).String(), "failed/error")
	}
	equal(t, "Fail with no cause", outcomeOf(Outcome{}, failedAt{Outcome{State: Failed}}).String(), "failed/error")
}
