package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
)

func TestEachSignedEntryHasOneLineInTheAccount(t *testing.T) {
	pay := engine.Effect{Tool: "pay", Args: json.RawMessage(`{}`)}
	list, _ := json.Marshal(engine.List{Effects: []engine.Effect{pay}})
	type step struct {
		run string
		engine.Record
	}
	untried := func(run, call, code, why string) []step {
		return []step{
			{run, engine.Record{Kind: engine.KindWithheld, Call: call, Tool: pay.Tool, Payload: pay.Args}},
			{run, engine.Record{Kind: engine.KindReceipt, Call: call, Code: code, Error: why}},
		}
	}
	sent := func(call string, receipt engine.Record) []step {
		receipt.Kind, receipt.Call = engine.KindReceipt, call
		return []step{{"r", engine.Record{Kind: engine.KindIntent, Call: call, Tool: pay.Tool, Payload: pay.Args, Entry: pay.Key()}}, {"r", receipt}}
	}
	repair := []step{{"r", engine.Record{Kind: engine.KindRepair}}}
	refused := sent("1", engine.Record{Error: "HTTP 400", Refused: true, Entry: pay.Key()})

	for name, c := range map[string]struct {
		struck []int
		steps  []step
		want   []string
	}{
		"refused":           {nil, refused, []string{"failed 1 HTTP 400"}},
		"refused, and done": {nil, slices.Concat(refused, repair, sent("2", engine.Record{})), []string{"failed 0 HTTP 400", "done 1 "}},
		"denied": {
			nil, slices.Concat(untried("r", "1", engine.CodeDenied, "no"), repair, untried("r", "2", engine.CodeDenied, "still no")),
			[]string{"not_attempted 1 still no"},
		},
		"struck in a child that starts afresh": {
			[]int{1}, slices.Concat(untried("r/1", "1", engine.CodeStruck, "struck"), repair, untried("r/2", "1", engine.CodeStruck, "struck")),
			[]string{"not_attempted 1 struck out"},
		},
	} {
		effects, _, err := readAccount(func(_ string, each func(string, engine.Record)) error {
			each("r", engine.Record{Kind: engine.KindRequest, Call: "sign", Tool: engine.ToolPerson, Payload: list, Request: &engine.Request{ID: "q1"}})
			each("r", engine.Record{Kind: engine.KindDecision, Decision: &engine.Decision{Request: "q1", Kind: engine.Approve, Struck: c.struck}})
			for _, s := range c.steps {
				each(s.run, s.Record)
			}
			return nil
		}, "r")
		var got []string
		for _, e := range effects {
			got = append(got, fmt.Sprintf("%s %d %s", e.Status, e.Entry, e.Detail))
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q (error: %v)", name, got, c.want, err)
		}
	}
}
