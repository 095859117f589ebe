package report

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/lapwing/lapwing/internal/connect/model"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/agent"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/text"
)

// A Prompt is what the built-in agent's model was sent on one turn.
type Prompt struct {
	Request model.Request

	turn   int
	before model.Request
}

// ReadPrompt rebuilds a turn's prompt. id is the agent's own run, or a loop that it
// worked in, of which lap is then the lap: the last, if it is 0.
func ReadPrompt(runs *engine.Engine, id string, lap, turn int) (Prompt, error) {
	id, err := agentRun(runs, id, lap)
	if err != nil {
		return Prompt{}, err
	}
	deltas := model.Deltas{}
	digests := map[int]string{} // by turn
	last := 0
	for r, err := range runs.Records(id, 0) {
		if err != nil {
			return Prompt{}, err
		}
		if n, step, ok := agent.Step(r.Call); ok && step == agent.StepModel && r.Kind == engine.KindIntent {
			delta := flow.Payload[model.Query](WithoutKeys(r)).Prompt
			deltas[delta.Digest] = delta
			digests[n] = delta.Digest
			last = n
		}
	}
	if digests[turn] == "" {
		return Prompt{}, engine.Refuse("no turn %d: run %s has sent %s", turn, id, text.Count(last, "prompt"))
	}
	return Prompt{Request: deltas.Request(digests[turn]), turn: turn, before: deltas.Request(digests[turn-1])}, nil
}

// agentRun finds the run in which the built-in agent did a lap.
func agentRun(runs *engine.Engine, id string, lap int) (string, error) {
	start, err := runs.StartOf(id)
	if err != nil {
		return "", err
	}
	found, err := flows.Of(start.Flow).AgentRun(runs, id, lap)
	if err != nil {
		return "", err
	}
	if found == "" {
		return "", engine.Refuse("the built-in agent did no such lap of run %[1]s; `lapwing log %[1]s --verbose` shows each lap's prompt and its child runs", id)
	}
	return found, nil
}

func (p Prompt) String() string { return render(p.Request) }

// Diff shows how the prompt differs from that of the turn before.
func (p Prompt) Diff() []byte {
	return diff.Diff(fmt.Sprint("turn ", p.turn-1), []byte(render(p.before)), fmt.Sprint("turn ", p.turn), []byte(render(p.Request)))
}

// render lays a prompt out for reading, with all its text as it was sent.
func render(req model.Request) string {
	var b strings.Builder
	section := func(heading, body string) {
		fmt.Fprintf(&b, "── %s ──\n%s\n", heading, strings.TrimSuffix(body, "\n"))
	}
	for _, tool := range req.Tools {
		section("tool "+tool.Name, tool.Description+"\n"+string(tool.Schema))
	}
	if req.System != "" {
		section("system", req.System)
	}
	for _, message := range req.Messages {
		for _, part := range message.Parts {
			switch {
			case part.Call != nil:
				section("call "+part.Call.ID, part.Call.Name+" "+part.Call.Arguments)
			case part.Result != nil:
				section("result "+part.Result.CallID, part.Result.Text+strings.Repeat("\n[an image]", len(part.Result.Images)))
			case part.Reasoning != nil:
				section("reasoning", string(part.Reasoning.Block))
			case part.Image != nil:
				section(string(message.Role), "[an image]")
			default:
				section(string(message.Role), part.Text)
			}
		}
	}
	return b.String()
}
