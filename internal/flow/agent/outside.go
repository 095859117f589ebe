package agent

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/model"
	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/machine/tools"
	"github.com/lapwing/lapwing/internal/text"
)

// manyTools is the number of outside tools past which their definitions cost
// more than finding them does, and the agent gets code mode in their place.
const manyTools = 16

// outside returns the actions that reach the tools of lapwing.yaml.
func (a *agent) outside() (all []action) {
	if len(a.Catalog.Tools) <= manyTools && !a.Plans {
		for i, tool := range a.Catalog.Tools {
			all = append(all, outsideAction(tool, i, all))
		}
		return all
	}
	help := program.ExecuteHelp
	if a.Plans {
		help += program.WholeHelp
	}
	if len(a.Catalog.Tools) > 0 {
		all = append(all, define("search_tools", "", false, program.SearchHelp, (*agent).searchTools))
	}
	return append(all, define("execute", program.ToolCheck, false, help, (*agent).executeCode))
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

func outsideAction(tool service.Tool, n int, others []action) action {
	// Providers take 64 plain characters.
	name := notInName.ReplaceAllString(strings.Replace(tool.Name, ".", "__", 1), "_")
	if len(name) > 64 || find(others, name) != nil {
		name = fmt.Sprintf("%.60s_%d", name, n)
	}
	description := text.Head(tool.Description, 2000)
	if tool.Class.Irreversible() {
		description += " It cannot be undone."
	}
	return action{
		Tool: model.Tool{Name: name, Description: description, Schema: tool.Input}, needs: tool.Name,
		validate: func(any) error { return nil }, // the tool's own body does
		begin: func(a *agent, _ *turn, args []byte) (task, error) {
			call := engine.Call{Name: a.name(name), Tool: tool.Name, Args: json.RawMessage(args)}
			return task{&call, tool.Class == engine.Read, func(p *engine.Pending) (tools.Output, error) {
				var result json.RawMessage
				err := p.Result(&result)
				return shown(result), err
			}}, tool.Validate(args)
		},
	}
}

// shown gives a result as text: a string as itself, and anything else as JSON.
func shown(result json.RawMessage) (out tools.Output) {
	if json.Unmarshal(result, &out.Text) != nil {
		out.Text = string(result)
	}
	return out
}

func (a *agent) searchTools(_ *turn, args program.SearchArgs) (task, error) {
	return said(a.Catalog.Search(args.Query)), nil
}

// executeCode checks the model's code, and runs it as a child plan.
func (a *agent) executeCode(_ *turn, args program.ExecuteArgs) (task, error) {
	held := a.run.Granted()
	if !a.Plans {
		held = a.Outside()
	}
	draft := program.Draft{Source: a.FromCode(args.Code, held), Held: held}
	checked, err := engine.Do[program.Checked](a.run, engine.Call{Name: a.name("typecheck"), Tool: program.ToolCheck, Args: draft, Free: true})
	if err != nil {
		return task{}, err
	}
	start, err := program.Program{World: a.World, Source: checked.Source}.Start(checked.Grant, engine.Budget{engine.Steps: {Max: program.Steps}})
	call := engine.Child(a.name("execute"), start)
	return task{call: &call, end: func(p *engine.Pending) (tools.Output, error) {
		var ended engine.Ended
		if err := p.Result(&ended); err != nil {
			return tools.Output{}, err
		}
		if ended.State != engine.Succeeded {
			return tools.Output{}, fmt.Errorf("%s: %s\nEffects made, and not undone: %d", ended.State, ended.Detail, ended.Used[engine.Effects])
		}
		return shown(ended.Output), nil
	}}, err
}
