// Package agent is the built-in agent: a flow whose every model call and tool
// call is on the engine's call path. A turn has six stages, a file each:
//
//	ingest.go    gather the context: files, memory, tools, history
//	assemble.go  make a prompt of it, as a pure function
//	model.go     ask the model
//	parse.go     read text and tool calls from the reply
//	execute.go   run the calls, and observe what came of them
//	compact.go   keep within the context budget; verify.go checks the todos
package agent

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lapwing/lapwing/internal/connect/model"
	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/machine/tools"
	"github.com/lapwing/lapwing/internal/policy/protect"
	"github.com/lapwing/lapwing/internal/text"
)

// Name is the flow's name in the journal.
const Name = "agent"

// version changes only if a turn's calls are renamed or reordered.
const version = 1

// An Input is one task for the agent.
type Input struct {
	Task string `json:"task"`
	// Background and Evidence go before the task, and are cut to fit the context.
	// Files that the evidence names are shown too.
	Background string `json:"background,omitempty"`
	Evidence   string `json:"evidence,omitempty"`
	program.World
	Pins protect.Pins `json:"pins,omitzero"` // to warn of edits that will be undone
	// Reference holds tools whose declarations it may fetch, though it can call none.
	Reference service.Catalog `json:"reference,omitzero"`

	// Leads lets it delegate, ask a person and give up.
	Leads bool `json:"leads,omitempty"`
	// Plans lets it write and run plans, with the whole plan API.
	Plans bool `json:"plans,omitempty"`
	// Impatient has it fail soon if even its last model is down, since another agent can take over.
	Impatient bool `json:"impatient,omitempty"`
	// Replaceable says that another agent takes over, now or after a wait, if this one is Output.Unavailable.
	Replaceable bool `json:"replaceable,omitempty"`
}

// The grants that an agent may have in a workspace, from the least.
var (
	Reader = slices.Concat(program.Least, tools.Reading)
	Writer = slices.Concat(Reader, tools.Writing, []string{tools.Shell})
	All    = slices.Concat(Writer, []string{tools.Remember})
)

// Start describes a run of the agent.
func (in Input) Start(grant []string, budget engine.Budget) (engine.Start, error) {
	if len(in.Models) == 0 {
		return engine.Start{}, program.ErrNoModel
	}
	in.World = in.Within(grant)
	input, err := json.Marshal(in)
	return engine.Start{Flow: Name, Title: text.OneLine(text.StrikeKeys(text.FirstLine(in.Task)), 80), Workspace: in.Workspace, Input: input, Grant: grant, Budget: budget}, err
}

// Flow returns the agent, with its calls carried out on host.
func Flow(host *flow.Host) engine.Flow {
	return engine.Flow{Version: version, Run: play, Tools: func(run string, start engine.Start) (engine.Toolbox, error) {
		var in Input
		err := json.Unmarshal(start.Input, &in)
		world, _ := in.At(host, start.Grant, "")
		env := host.NewEnvironment(run, world.Needs(start.Grant))
		return world.Toolbox(host, env, ""), err
	}}
}

// An Output is how the agent left. Its words are its own, and prove nothing.
type Output struct {
	Words string             `json:"words,omitempty"`
	Talks []AnsweredQuestion `json:"talks,omitempty"`
	// Fatal marks a failure that another run would only repeat, such as a bad key.
	Fatal bool `json:"fatal,omitempty"`
	// Unavailable marks a Replaceable agent that ended at an outage or a usage limit.
	Unavailable bool `json:"unavailable,omitempty"`
}

// An AnsweredQuestion is something that a person was asked, and their answer.
type AnsweredQuestion struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
}

// An agent is the flow's state. All of it is rebuilt from receipts on each resume.
type agent struct {
	run *engine.Run
	Input
	Context

	turn   int
	calls  int // of this turn, to name the next by
	window window
	thread model.Thread

	todos   []todo
	failure string // the latest
	outputs outputs
	talks   []AnsweredQuestion
	steers  []engine.Steer // in force
	idle    idleCount
}

func play(r *engine.Run) (engine.Outcome, error) {
	a := &agent{run: r}
	if err := r.Input(&a.Input); err != nil {
		return engine.Outcome{}, err
	}
	a.window = newWindow(a.Models[0])
	for {
		if end, err := a.takeTurn(); err != nil {
			return a.failed(err)
		} else if end != nil {
			return *end, nil
		}
	}
}

// takeTurn is the six stages. It returns an outcome if the agent leaves.
func (a *agent) takeTurn() (*engine.Outcome, error) {
	a.turn, a.calls = a.turn+1, 0
	if err := a.ingest(); err != nil {
		return nil, err
	}
	a.takeSteering()
	reply, err := a.ask(a.assemble())
	switch kind := model.KindOf(err); {
	case kind == model.Overflow:
		return nil, a.shrink(err)
	case kind == model.Invalid && a.dropImages():
		return nil, nil
	case err != nil:
		return nil, err
	}
	turn := parse(reply, a.Tools)
	if err := a.execute(&turn); err != nil {
		return nil, err
	}
	if end, err := a.verify(&turn); end != nil || err != nil {
		return end, err
	}
	a.observe(turn)
	return nil, a.compact()
}

// name names the turn's next call: "turn/3/2/shell".
func (a *agent) name(what string) string {
	name := a.nextName(what)
	a.calls++
	return name
}

// nextName returns what name would, and leaves that unused.
func (a *agent) nextName(what string) string {
	return fmt.Sprintf("turn/%d/%d/%s", a.turn, a.calls+1, what)
}

// The steps that are not a tool's: a turn's prompt, a compaction's, and a todo's check.
const (
	StepModel   = "model"
	StepSummary = "summary"
	StepCheck   = "check"
)

// Step splits the name of one of the agent's calls.
func Step(call string) (turn int, what string, ok bool) {
	var n int
	_, err := fmt.Sscanf(call, "turn/%d/%d/%s", &turn, &n, &what)
	return turn, what, err == nil
}

func (a *agent) leave(state engine.State, cause engine.Cause, detail string, out Output) *engine.Outcome {
	out.Talks = a.talks
	encoded, _ := json.Marshal(out) // plain data always encodes
	return &engine.Outcome{State: state, Cause: cause, Detail: text.StrikeKeys(detail), Output: encoded}
}

func (a *agent) failed(err error) (engine.Outcome, error) {
	kind := model.KindOf(err)
	if kind == "" {
		return engine.Outcome{}, err
	}
	out := Output{Fatal: !kind.Passing(), Unavailable: kind.Passing() && a.Replaceable}
	return *a.leave(engine.Failed, engine.Error, err.Error(), out), nil
}
