package web

import (
	"net/http/httptest"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/gate/verdict"
)

func TestAReviewIsReadAgainOnlyWhenTheRunMoves(t *testing.T) {
	r := newRig(t)
	r.start("r", r.flow("refund", calling(use("pay", `1`), use("refund", `2`))))
	type group struct {
		Status string
		Count  int
	}
	type account struct{ Effects []group }
	is(t, get[account](r, "/api/runs/r/review").Effects[0].Count, "1")
	read := r.read
	get[account](r, "/api/runs/r/review")
	is(t, r.read-read, "0")

	r.expect(200, "POST", "/api/runs/r/decisions", decision(get[inbox](r, "/api/inbox").Requests[0], "approve", ""))
	r.drive("r")
	is(t, get[account](r, "/api/runs/r/review").Effects, "[{done 2}]")
}

func TestALapSaysWhatDecidedIt(t *testing.T) {
	green := func(j verdict.Judgement) loop.Verdict {
		return loop.Verdict{Result: gate.Result{Green: true}, Judgement: j}
	}
	proven := green(verdict.Judgement{Tried: true, Proven: true})
	r := &run{loops: map[string]*loopState{"r": {reviews: []opinion{{Lap: 2, Verdict: refuted}, {Lap: 3, Verdict: noVerdict}}}}}
	r.ID, r.State, r.Cause = "r", engine.Succeeded, engine.NoRegression
	r.loopHistory.Laps = make([]loop.Lap, 5)
	for want, lap := range map[string]loop.Lap{
		"{red }":                       {N: 0},
		"{red bad}":                    {N: 1},
		"{tests admitted good}":        {N: 1, Gate: loop.Verdict{Admission: &verdict.Admission{}}},
		"{tests put back bad}":         {N: 1, Gate: proven, PutBack: []string{"a_test.go"}},
		"{green, with findings warn}":  {N: 1, Gate: green(verdict.Judgement{Findings: []verdict.Finding{{}}})},
		"{green, unproven warn}":       {N: 1, Gate: green(verdict.Judgement{Tried: true})},
		"{reviewer sent it back warn}": {N: 2, Gate: proven},
		"{green, no review warn}":      {N: 3, Gate: proven},
		"{accepted good}":              {N: 4, Gate: green(verdict.Judgement{Tried: true})},
	} {
		is(t, r.whatDecided(lap), want)
	}
}

func TestRoutesOfALapRefuseBadInput(t *testing.T) {
	r := newRig(t)
	r.start("r", r.flow("idle", calling()))
	r.expect(404, "GET", "/api/runs/none/laps/1/transcript", "")
	r.expect(400, "GET", "/api/runs/r/laps/one/transcript", "")
	r.expect(400, "GET", "/api/runs/r/laps/1/transcript?from=here", "")
	r.expect(404, "GET", "/api/runs/r/laps/1/output", "")
	r.expect(404, "GET", "/api/runs/r/changes?lap=1", "")
	is(t, r.expect(200, "GET", "/api/runs/r/changes", ""), `{"files":[]}`+"\n")
	is(t, r.expect(200, "GET", "/api/runs/r/tasks", ""), `{"tasks":[],"queue":null}`+"\n")
}

func TestChangesWarnOfALapWithNoSnapshot(t *testing.T) {
	r := newRig(t)
	open := &run{}
	open.loopHistory.Laps = make([]loop.Lap, 2)
	for query, warns := range map[string]bool{"": true, "?lap=1": false} {
		got, err := r.changes(httptest.NewRequestWithContext(t.Context(), "GET", "/changes"+query, nil), open)
		if err != nil || (got.(changes).Warning != "") != warns {
			t.Errorf("for %q: got %+v, %v", query, got, err)
		}
	}
}
