package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine/tools"
	"github.com/lapwing/lapwing/internal/text"
)

// These are the actions of an agent that leads.

type delegateArgs struct {
	Task  string `json:"task"`
	Write bool   `json:"write,omitempty" jsonschema:"let it edit files and run commands; otherwise it can only read"`
}

// delegateSteps is a delegate's own limit. Its tokens, cost and time are its parent's.
const delegateSteps = 200

func (a *agent) delegate(_ *turn, args delegateArgs) (task, error) {
	in, grant := a.Input, Reader
	in.Task = args.Task
	in.Leads = false
	in.Plans = false
	if args.Write {
		grant = Writer
	}
	// It gets no outside tool that changes anything, and nothing that its parent lacks.
	grant = slices.Clone(grant)
	for _, tool := range a.Catalog.Tools {
		if tool.Class == engine.Read {
			grant = append(grant, tool.Name)
		}
	}
	grant = slices.DeleteFunc(grant, func(tool string) bool { return !slices.Contains(a.run.Granted(), tool) })
	start, err := in.Start(grant, engine.Budget{engine.Steps: {Max: delegateSteps}})
	call := engine.Child(a.name("delegate"), start)
	return task{&call, !args.Write, func(p *engine.Pending) (tools.Output, error) {
		var ended engine.Ended
		var out Output
		if err := p.Result(&ended); err != nil {
			return tools.Output{}, err
		} else if ended.State != engine.Succeeded {
			return tools.Output{}, fmt.Errorf("the delegate is %s: %s", ended.State, ended.Detail)
		}
		err := json.Unmarshal(ended.Output, &out)
		return tools.Output{Text: "The delegate reports:\n" + out.Words}, err
	}}, err
}

type askArgs struct {
	Question string `json:"question"`
}

func (a *agent) question(_ *turn, args askArgs) (task, error) {
	question := text.Head(text.StrikeKeys(text.Printable(args.Question)), 4<<10)
	call := engine.Ask(a.name("ask"), engine.Question, question)
	return task{call: &call, end: func(p *engine.Pending) (out tools.Output, err error) {
		if err = p.Result(&out.Text); err == nil {
			a.talks = append(a.talks, AnsweredQuestion{question, out.Text})
		}
		return out, err
	}}, nil
}

type giveUpArgs struct {
	Why string `json:"why"`
}

func (a *agent) giveUp(t *turn, args giveUpArgs) (task, error) {
	t.giveUp = strings.TrimSpace(args.Why)
	if t.giveUp == "" {
		return task{}, errors.New("say why")
	}
	return said("Understood."), nil
}
