package runner

import (
	"errors"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
)

// begin starts the plan from a file, so that the rules of code mode do not apply.
func (p *payer) begin(id string, preview, again bool) {
	p.Helper()
	draft := p.draft(id, preview)
	draft.Start.Title, draft.Again = "pay.ts", again
	_, err := p.Start(p.Context(), draft, DriveOptions{})
	must(p.T, err)
}

func (p *payer) answer(id string, kind engine.DecisionKind) {
	p.Helper()
	s, err := p.Engine.Status(id)
	must(p.T, err)
	_, err = p.Decide(p.Context(), s, Decision{Decision: engine.Decision{Kind: kind}})
	must(p.T, err)
}

func (p *payer) signAndResume(id string) error {
	p.Helper()
	p.answer(id, engine.Approve)
	_, err := p.Resume(p.Context(), id, Changes{}, DriveOptions{})
	return err
}

func TestOnlyOneOfTwoListsForTheSameWorkIsMade(t *testing.T) {
	for name, c := range map[string]struct {
		preview, again bool
		then           func(*engine.Run) error
		payments       int
	}{
		"the other has succeeded":  {true, false, succeeds, 1},
		"the other has failed":     {true, false, fails, 1},
		"the other had no preview": {false, false, succeeds, 1},
		"the other is a repeat":    {true, true, succeeds, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPayer(t)
			p.then = c.then
			p.begin("first", true, false)
			p.begin("second", c.preview, c.again)
			if c.preview {
				must(t, p.signAndResume("second"))
			}
			err := p.signAndResume("first")
			if p.payments != c.payments || errors.Is(err, engine.ErrRefused) == c.again {
				t.Errorf("%d payments, want %d (error: %v)", p.payments, c.payments, err)
			}
		})
	}
}

func TestAWorkerMakesOnlyOneOfTwoListsForTheSameWork(t *testing.T) {
	t.Parallel()
	p := newPayer(t)
	p.then = succeeds
	for _, id := range []string{"first", "second"} {
		start := p.draft(id, true).Start
		start.Title, start.Queue = "pay.ts", "q"
		approvers, err := p.Approvers(nil)
		must(t, err)
		start.Approvers = approvers
		_, err = p.Engine.Create(id, start)
		must(t, err)
		_, err = p.Work(t.Context(), id, 0)
		must(t, err)
	}
	p.answer("second", engine.Approve)
	_, err := p.Work(t.Context(), "second", 0)
	must(t, err)

	key, err := p.ownKey() // as from a machine that checked a moment too early
	must(t, err)
	must(t, p.Engine.Decide(t.Context(), "first", engine.Decision{Request: "q1", Kind: engine.Approve}, key))
	if _, err := p.Work(t.Context(), "first", 0); !errors.Is(err, engine.ErrRefused) || p.payments != 1 {
		t.Errorf("%d payments (error: %v)", p.payments, err)
	}
}

func TestAnEarlierSuccessIsInNoListsWay(t *testing.T) {
	t.Parallel()
	p := newPayer(t)
	p.then = succeeds
	p.begin("earlier", false, false)
	p.begin("unsigned", true, false)
	p.begin("r", true, false)
	must(t, p.signAndResume("r"))
}

func TestCodeSentWithoutAPreviewStaysBehindItsList(t *testing.T) {
	t.Parallel()
	p := newPayer(t)
	p.then = succeeds
	send := func(id string, preview bool) {
		t.Helper()
		_, err := p.codeMode().start(t.Context(), p.draft(id, preview))
		if err == nil || !strings.HasPrefix(err.Error(), "Run r is") || p.payments > 0 {
			t.Fatalf("%d payments (error: %v)", p.payments, err)
		}
	}
	send("r", true)
	send("while-it-waits", false)
	p.answer("r", engine.Reject)
	send("once-rejected", false)
	if err := p.refuseIfUnfinished(p.draft("once-failed", false).Start); !errors.Is(err, engine.ErrRefused) {
		t.Errorf("the failed run is in nobody's way (error: %v)", err)
	}
}
