package program

import (
	"encoding/json"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/text"
)

// ErrandFlow is the name of the flow that runs an Errand: the bootstrap.
const ErrandFlow = "do"

// An Errand is a task for which a harness is yet to be built, and the ceiling of that harness.
type Errand struct {
	Task string `json:"task"`
	World
	Budget engine.Budget `json:"budget,omitempty"`
}

// The bootstrap's own tools.
const (
	ToolSurvey = "do.survey"
	ToolReady  = "do.ready"
	ToolLay    = "do.lay"
	ToolReread = "do.reread"
)

// Start describes a run of e, which can hand on no more than it is granted.
func (e Errand) Start(grant []string) (engine.Start, error) {
	e.World = e.Within(grant)
	input, err := json.Marshal(e)
	return engine.Start{Flow: ErrandFlow, Title: text.OneLine(text.FirstLine(e.Task), 80), Workspace: e.Workspace, Input: input, Grant: grant, Budget: e.Budget}, err
}
