package web

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/policy/rules"
)

func TestADecisionIsBoundToWhatWasShown(t *testing.T) {
	r := newRig(t)
	const args = `{"cents":9007199254740993,"to":"\u003cb\u003e","to":"1.0e3"}`
	r.start("a", r.flow("small", calling(use("refund", `{"cents":1}`))))
	r.start("b", r.flow("large", calling(use("refund", args), use("refund", `2`))))
	requests := get[inbox](r, "/api/inbox").Requests
	small, large := requests[0], requests[1]
	is(t, large.ArgsText, "{\n  \"cents\": 9007199254740993,\n  \"to\": \"<b>\",\n  \"to\": \"1.0e3\"\n}")

	r.expect(409, "POST", "/api/runs/b/decisions", decision(small, "approve", "")) // both are q1
	r.expect(409, "POST", "/api/runs/b/decisions", `{"request": "q1", "verdict": "approve"}`)

	r.expect(200, "POST", "/api/runs/b/decisions", decision(large, "approve", ""))
	is(t, r.drive("b").Used[engine.Effects], "1")
	r.expect(409, "POST", "/api/runs/b/decisions", decision(large, "approve", ""))
	large.ID = "q2"
	r.expect(409, "POST", "/api/runs/b/decisions", decision(large, "approve", ""))
}

func TestAHostedRunIsLeftToItsSession(t *testing.T) {
	r := newRig(t)
	start := r.flow("refund", calling(use("refund", `1`)))
	start.Hosted, r.runner.Engine.Flows = true, r.driver.Flows
	r.start("r", start)
	if got := r.expect(200, "POST", "/api/runs/r/decisions", decision(get[inbox](r, "/api/inbox").Requests[0], "approve", "")); !strings.Contains(got, "/lapwing resume") {
		t.Errorf("nothing says how the run goes on: %s", got)
	}
	r.expect(400, "POST", "/api/runs/r/resume", "")
	is(t, r.resumed, "[]")
}

func TestTheCallsThatAnAgentCLIMadeAreListed(t *testing.T) {
	r := newRig(t)
	r.start("r", r.flow("empty", calling()))
	must(t, r.driver.Remark("r", rules.OutsideRemark, []rules.OutsideCall{{Tool: "shop.mail", Args: "{}"}, {Tool: "shop.refund", Args: `{"n":1}`}}))
	calls := get[page[row]](r, "/api/runs/r/calls")
	is(t, calls.Total, "2")
	second := calls.Items[1]
	is(t, []string{second.Tool, second.Args, second.State}, `[shop.refund {"n":1} allowed]`)
}

func TestARunThatTrustsOtherKeys(t *testing.T) {
	r := newRig(t)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	start := r.flow("refund", calling(use("refund", `1`)))
	start.Approvers = newRig(t).flow("theirs", nil).Approvers
	r.start("r", start)
	r.expect(400, "POST", "/api/runs/r/decisions", decision(get[inbox](r, "/api/inbox").Requests[0], "approve", ""))
	is(t, r.drive("r").Outcome, "needs_human/approval")
}

// Each stop of a tree of runs must read the same to a follower as to a fresh reader.
func TestFollowingATree(t *testing.T) {
	r := newRig(t)
	leaf := r.flow("leaf", calling(use("pay", `1`), use("refund", `2`), use("drop", `3`), use("wire", `4`), use("look", `5`)))
	branch := r.flow("branch", calling(engine.Child("leaf", leaf), use("pay", `6`)))
	broken := engine.Note("lap/1/gate", json.RawMessage(`{"broken":[{"rule":"a","sentence":"No prints."},{"sentence":"Ask first.","ask":true}]}`))
	r.start("r", r.flow(loop.Name, calling(engine.Child("branch", branch), broken)))
	agrees := func() {
		t.Helper()
		followed, err := r.status("r")
		must(t, err)
		if fresh, _ := r.driver.Status("r"); !reflect.DeepEqual(followed, fresh) {
			t.Errorf("followed %+v\nfresh    %+v", followed, fresh)
		}
	}
	for _, verdict := range []string{"approve", "done"} {
		agrees()
		q := get[inbox](r, "/api/inbox").Requests[0]
		r.expect(200, "POST", "/api/runs/r/decisions", decision(q, verdict, ""))
		agrees()
		r.drive("r")
	}
	agrees()

	type effect struct{ Run, Tool, State, Result string }
	type denied struct {
		Run, Sentence string
		Ask           bool
	}
	is(t, get[page[effect]](r, "/api/runs/r/effects").Items, "[{r/1/1 pay done 1} {r/1/1 refund done 2} {r/1/1 wire done } {r/1 pay done 6}]")
	is(t, get[page[denied]](r, "/api/runs/r/denials").Items, "[{r/1/1 Never drop a table. false} {r No prints. false} {r Ask first. true}]")
	is(t, get[page[effect]](r, "/api/runs/r%2F1%2F1/calls").Items[2], "{r/1/1 drop denied }")
	is(t, get[page[listed]](r, "/api/runs/r/children").Items, "[{r/1} {r/1/1}]")
	o := get[overview](r, "/api/runs/r/overview")
	is(t, []any{o.Flow, o.Counts}, "[loop map[calls:2 children:2 denials:3 effects:4 requests:0]]")
	r.start("other", leaf)
	is(t, get[overview](r, "/api/runs/other/overview").Elsewhere, "only the program that started it can resume it")
}

type listed struct{ ID string }

func TestTheInbox(t *testing.T) {
	r := newRig(t)
	refund := r.flow("refund", calling(use("refund", `1`)))
	for _, id := range []string{"first", "dropped", "second"} {
		r.start(id, refund)
	}
	r.start("doubt", r.flow("wire", calling(use("wire", `1`))))
	short := r.flow("short", paying(2))
	short.Budget = engine.Budget{engine.Effects: {Max: 1}}
	r.start("short", short)
	r.expect(200, "POST", "/api/runs/dropped/cancel", "")
	r.expect(200, "POST", "/api/runs/doubt/cancel", "")
	waiting := func() (runs []string) {
		for _, q := range get[inbox](r, "/api/inbox").Requests {
			runs = append(runs, q.Run)
		}
		return runs
	}
	is(t, waiting(), "[first second doubt]")
	in := get[inbox](r, "/api/inbox?limit=2")
	is(t, []any{len(in.Requests), in.More, len(in.Stopped), in.Stopped[0].ID}, "[2 true 1 short]")

	r.expect(200, "POST", "/api/runs/doubt/decisions", decision(get[inbox](r, "/api/inbox").Requests[2], "done", ""))
	r.drive("dropped")
	is(t, waiting(), "[first dropped second]")
	is(t, get[page[listed]](r, "/api/runs?state=needs_human&q=REFUND&limit=2"), "{3 1 [{dropped} {second}]}")
}

func TestALongRunIsCountedFromASkimAndListedInFull(t *testing.T) {
	r := newRig(t)
	start := r.flow("many", paying(50))
	flow := r.driver.Flows["many"]
	flow.BulkAfter = 3
	r.driver.Flows["many"] = flow
	r.start("r", start)

	for path, want := range map[string][]string{
		"":                 {`"effects_omitted":47`, `"effects":50`},
		"/overview":        {`"calls":50,"children":0,"denials":0,"effects":50`, `"tool":"pay","calls":50`},
		"/review":          {`"status":"done","count":50`},
		"/effects?from=49": {`"total":50`, `"state":"done"`},
	} {
		got := r.expect(200, "GET", "/api/runs/r"+path, "")
		for _, part := range want {
			if !strings.Contains(got, part) {
				t.Errorf("%s lacks %s:\n%.2000s", path, part, got)
			}
		}
	}
}

func TestRecordsAreReadOnce(t *testing.T) {
	r := newRig(t)
	r.start("r", r.flow("many", paying(120)))
	type call struct{ Args string }
	is(t, get[page[call]](r, "/api/runs/r/calls?limit=2"), `{120 118 [{{"account":118}} {{"account":119}}]}`)
	is(t, r.read, "243")
	is(t, get[page[call]](r, "/api/runs/r/effects?from=7&limit=1"), `{120 7 [{{"account":7}}]}`)
	is(t, get[page[call]](r, "/api/runs/r/effects?from=500"), `{120 500 []}`)
	is(t, get[overview](r, "/api/runs/r/overview").Tools, "[{pay 120 0 840 0}]")
	is(t, r.read, "243")
}

func TestTheCacheIsBounded(t *testing.T) {
	r := newRig(t)
	start := r.flow("idle", nil)
	for i := range maxRuns + 5 {
		id, err := r.driver.Create(fmt.Sprint("r", i), start)
		must(t, err)
		r.expect(200, "GET", "/api/runs/"+id, "")
	}
	is(t, len(r.runs.recent), fmt.Sprint(maxRuns))
	for _, s := range r.runs.recent[:maxRuns-3] {
		s.asked = s.asked.Add(-2 * watched)
	}
	r.runs.weigh(r.runs.recent[maxRuns-1], maxBytes)
	is(t, len(r.runs.recent), "3")
}

func TestAnIDThatIsUsedAgain(t *testing.T) {
	r := newRig(t)
	for _, flow := range []string{"before", "after"} {
		_, err := r.driver.Create("r", r.flow(flow, nil))
		must(t, err)
		is(t, get[overview](r, "/api/runs/r/overview").Flow, flow)
		must(t, r.driver.Discard("r"))
	}
}
