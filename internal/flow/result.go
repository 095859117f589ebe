package flow

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/machine/tools"
	"github.com/lapwing/lapwing/internal/text"
)

// A Result is what a run has come to, beyond its state.
type Result struct {
	// Laps is a table of them, with a heading.
	Laps [][]string
	// Tasks is a table of them too.
	Tasks [][]string
	// LastGate is the latest run of the gate, if that says why the run has not succeeded.
	LastGate gate.Result
	Evidence *verdict.Evidence
	// PullRequest is the address of the run's, once it has one.
	PullRequest string
	// Words are an agent's closing words, which nobody has checked.
	Words string
	// Output is set if the run's output is worth showing to a person.
	Output json.RawMessage
	DryRun *DryRun
}

// A DryRun is what a dry run would have done, and what stood in for the world.
type DryRun struct {
	Effects []WouldCall     `json:"effects"`
	Denied  []engine.Effect `json:"denied,omitempty"`
	// These count calls by what was called.
	Real   map[string]int `json:"real"`
	Mocked map[string]int `json:"mocked"` // by the plan's own mocks
	// Unreached lists the irreversible tools that the plan may use, and did not come to.
	Unreached []string       `json:"unreached,omitempty"`
	MadeUp    map[string]int `json:"made_up"` // by Lapwing, from schemas
}

// A WouldCall is a call that a dry run did not make.
type WouldCall struct {
	Tool         string          `json:"tool"`
	Args         json.RawMessage `json:"args"`
	Irreversible bool            `json:"irreversible"`
	Approval     bool            `json:"approval"`
}

// A Handoff is what whoever takes a run over needs to know, a line for each thing.
type Handoff struct{ Tasks, Changed, Failing, Tried []string }

// HandoffLines is how many files or failures a Handoff names.
const HandoffLines = 100

// CountCalls is the summary of a flow with none of its own: the calls of the run and of those beneath it.
// Its effects have an account of their own.
func CountCalls(host *Host, s engine.Status) (Handoff, error) {
	var failing []string
	changes, calls := map[string]int{}, map[string]int{}
	writes := map[string]bool{}
	count := func(tool string, succeeded int) {
		if succeeded == 0 {
			return
		}
		calls[tool] += succeeded
		if writes[tool] {
			changes[tool] += succeeded
		}
	}
	err := host.Runs.SkimReal(s.ID, func(_ string, r engine.Record) {
		switch {
		case engine.IsClosing(r.Call):
		case r.Kind == engine.KindCheckpoint:
			for _, tally := range r.Omitted {
				count(tally.Tool, tally.Calls-tally.Failed)
			}
		case r.Kind == engine.KindIntent:
			writes[r.Tool] = r.StandIn == "" && slices.Contains(tools.Writing, r.Tool)
		case r.Kind != engine.KindReceipt:
		case r.Error != "" && len(failing) < HandoffLines:
			failing = append(failing, r.Tool+": "+text.OneLine(r.Error, 200))
		case r.Error == "":
			count(r.Tool, 1)
		}
	})
	return Handoff{Changed: listCounts(changes), Failing: failing, Tried: listCounts(calls)}, err
}

func listCounts(counts map[string]int) (lines []string) {
	for _, tool := range slices.Sorted(maps.Keys(counts)) {
		lines = append(lines, tool+": "+text.Count(counts[tool], "call"))
	}
	return lines
}
