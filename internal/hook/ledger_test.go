package hook

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lapwing/lapwing/internal/harness"
	"github.com/lapwing/lapwing/internal/rules"
)

func TestCallsAtOnceShareATotalAndThoseHeldBackDoNotCount(t *testing.T) {
	set := rules.Set{Files: map[string]string{"cap.ts": `import { rule, askFirst, forbidTool, maxCalls } from "lapwing";
		export default rule({ sentence: "Five.", allow: [], check: [maxCalls("*", 5), askFirst(forbidTool("shop.refund"))] });`}}
	h := harness.NewHost(t.TempDir(), nil, nil).Harness("r", t.TempDir(), harness.Reach{})
	if err := h.Open(false); err != nil {
		t.Fatal(err)
	}
	var allowed atomic.Int32
	judge := func(l *Ledger, tool string) {
		err := l.Judge(t.Context(), rules.Action{Tool: tool}, func(findings []rules.Finding, _ int) bool {
			return len(findings) == 0 && allowed.Add(1) > 0
		})
		if err != nil {
			t.Error(err)
		}
	}
	var all sync.WaitGroup
	for range 2 { // as in two processes
		l := &Ledger{Path: h.Lasting("calls"), Warden: rules.NewWarden(set, h)}
		defer l.Warden.Close()
		judge(l, "shop.refund")
		for range 10 {
			all.Go(func() { judge(l, "files.write") })
		}
	}
	if all.Wait(); allowed.Load() != 5 {
		t.Errorf("%d calls were allowed", allowed.Load())
	}
}
