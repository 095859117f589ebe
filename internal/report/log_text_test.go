package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/text"
)

func TestALargePlansLogCountsItsRoutineCalls(t *testing.T) {
	var entries []Entry
	add := func(run, flow string, r engine.Record) {
		entries = append(entries, Entry{Run: run, Kind: r.Kind, Record: r, flow: flows.Of(flow)})
	}
	call := func(name, tool, result, failure string) {
		add("r", "plan", engine.Record{Kind: engine.KindIntent, Call: name, Tool: tool})
		add("r", "plan", engine.Record{Kind: engine.KindReceipt, Call: name, Tool: tool, Payload: text.JSON(result), Error: failure})
	}
	for i := 1; i <= 100; i++ {
		call(fmt.Sprint("shop.refund/x/", i), "shop.refund", "", "")
		call(fmt.Sprint("log/x/", i), engine.ToolNote, fmt.Sprint("order ", i), "")

		child, state := fmt.Sprint("r/", i), engine.Succeeded
		if i == 70 {
			state = engine.Failed
		}
		add("r", "plan", engine.Record{Kind: engine.KindIntent, Call: fmt.Sprint("agent/x/", i), Tool: engine.ToolChild, Child: child})
		add(child, "agent", engine.Record{Kind: engine.KindState, Outcome: &engine.Outcome{State: state}})
		ended := text.JSON(engine.Ended{ID: child, State: state})
		add("r", "plan", engine.Record{Kind: engine.KindReceipt, Call: fmt.Sprint("agent/x/", i), Tool: engine.ToolChild, Payload: ended})
	}
	call("shop.refund/x/101", "shop.refund", "", "no such order")
	call("shop.mail/x/1", "shop.mail", "", "")
	add("r", "plan", engine.Record{Kind: engine.KindState, Outcome: &engine.Outcome{State: engine.Succeeded}})

	for words, want := range map[string][2]int{ // plain, and verbose
		"  │ order ":                 {100, 100},
		"calling note":               {0, 100},
		"calling shop.refund":        {callsTold, 101},
		"calling shop.mail":          {1, 1},
		"] succeeded":                {callsTold, 99},
		"[r/70] failed":              {1, 1},
		"agent/x/70: failed":         {1, 1},
		"no such order":              {1, 1},
		"only counted":               {2, 0},
		"shop.refund: 90 more calls": {1, 0},
		"agent: 89 more calls":       {1, 0},
	} {
		for i, verbose := range []bool{false, true} {
			log := NewLogText("r", verbose)
			var lines []string
			for _, e := range entries {
				lines = append(lines, log.Lines(e)...)
			}
			if got := strings.Count(strings.Join(lines, "\n"), words); got != want[i] {
				t.Errorf("verbose %t: %q comes %d times, want %d", verbose, words, got, want[i])
			}
		}
	}
}
