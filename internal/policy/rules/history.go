package rules

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/spec"
)

// A call is a call to a tool as the program sees it: one to judge, or with a
// status, a step in the history.
type call struct {
	Tool   string          `json:"tool"`
	Args   json.RawMessage `json:"args"`
	Status string          `json:"status,omitempty"`
	toolResult
}

// A toolResult is a result as the program is given it. A rule that reads one of the differences
// throws: a comparison with a field that is missing would be false, and so let a call pass.
type toolResult struct {
	Result      json.RawMessage      `json:"result,omitempty"`
	Differences []service.Difference `json:"differences,omitempty"`
}

func newToolResult(raw json.RawMessage, declared service.ResultType) toolResult {
	if !json.Valid(raw) {
		return toolResult{}
	}
	result := service.QuoteLongIntegers(raw)
	return toolResult{Result: result, Differences: declared.Differences(result)}
}

const started, done, failed = "started", "done", "failed"

func newCall(tool string, args json.RawMessage) call {
	if len(args) == 0 || string(args) == "null" {
		args = json.RawMessage("{}")
	}
	return call{Tool: tool, Args: service.QuoteLongIntegers(args)}
}

// A callContent is all that rules can tell calls apart by.
type callContent struct{ tool, args string }

func (c call) content() callContent { return callContent{c.Tool, string(c.Args)} }

// A history only grows, so a VM is told what is new, and a new VM all of it.
type history struct {
	mu     sync.Mutex
	steps  []call
	latest map[[2]string]int // each call's last step, unless it failed
	// inDoubt has the steps of the calls that failed, may have happened, and have had no retry. They stay "started", and so count against limits.
	inDoubt map[callContent][]int
	types   map[string]service.ResultType
}

func (h *history) since(n int) []call {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.steps[n:]
}

// record adds a call's start or end, once however often it is told. tools has the types of results.
func (h *history) record(d engine.CallEvent, tools service.Catalog) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.latest == nil {
		h.latest = map[[2]string]int{}
		h.inDoubt = map[callContent][]int{}
	}
	at, known := h.latest[keyOf(d)]
	switch {
	case !known && !d.Over:
		h.begin(d)
	case !known || !d.Over || h.steps[at].Status != started:
	case d.InDoubt:
		content := h.steps[at].content()
		h.inDoubt[content] = append(h.inDoubt[content], at)
		delete(h.latest, keyOf(d))
	case d.Failed:
		h.add(d, h.steps[at], failed, toolResult{})
	default:
		h.add(d, h.steps[at], done, newToolResult(d.Result, h.resultType(d.Tool, tools)))
	}
}

func keyOf(d engine.CallEvent) [2]string { return [2]string{d.Run, d.Call} }

// begin adds a call's start. A retry of a call in doubt takes over that one's, since at most one of them happens.
func (h *history) begin(d engine.CallEvent) {
	step := newCall(d.Tool, d.Args)
	if d.InDoubt {
		if earlier := h.inDoubt[step.content()]; len(earlier) > 0 {
			h.latest[keyOf(d)] = earlier[0]
			h.inDoubt[step.content()] = earlier[1:]
			return
		}
	}
	h.add(d, step, started, toolResult{})
}

// resultType reads a tool's schema once for all its results.
func (h *history) resultType(name string, tools service.Catalog) service.ResultType {
	if h.types == nil {
		h.types = map[string]service.ResultType{}
	}
	if _, known := h.types[name]; !known {
		tool, _ := tools.Find(name) // one that is not there promises nothing
		h.types[name] = tool.ResultType()
	}
	return h.types[name]
}

// withdraw takes back a call that is being judged again, so that it does not count against itself.
// judged is called after that. It puts back a call in doubt, which may have happened whatever the rules say.
func (h *history) withdraw(d engine.CallEvent) (judged func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	at, known := h.latest[keyOf(d)]
	if known {
		h.add(d, h.steps[at], failed, toolResult{})
	}
	if !known || !d.InDoubt {
		return func() {}
	}
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.add(d, h.steps[at], started, toolResult{})
	}
}

func (h *history) add(d engine.CallEvent, step call, status string, result toolResult) {
	step.Status, step.toolResult = status, result
	h.latest[keyOf(d)] = len(h.steps)
	if status == failed {
		delete(h.latest, keyOf(d))
	}
	h.steps = append(h.steps, step)
}

// remembers reports whether a rule wants a tool's history.
func (o outline) remembers(tool string) bool {
	return slices.ContainsFunc(o.Remembered, func(pattern string) bool { return spec.MatchesTool(pattern, tool) })
}
