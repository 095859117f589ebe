package plan

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/text"
)

// deliver settles a request with a result that is JSON already. That of an outside tool goes
// with its differences from its declared type, which script.Differences makes fail when read.
func (p *plan) deliver(q request, value json.RawMessage) {
	value = service.QuoteLongIntegers(value)
	var differences []service.Difference
	if q.Op == "tool" && !p.DryRun {
		differences = p.outside[q.Tool].result.Differences(value)
	}
	if len(differences) == 0 {
		p.twin.resolve(q, value)
		p.vm.Resolve(q.ID, value)
		p.replied = true
		return
	}
	unfit := q.Tool + ": the call was made, but its result does not fit its schema: "
	if whole := differences[0]; len(whole.Path) == 0 && !p.outside[q.Tool].result.IsStructured() {
		// JavaScript cannot tell when a number, a string or a boolean is used.
		p.reply(q, nil, &engine.Failure{Code: engine.CodeBadResult, Message: unfit + whole.Problem})
		return
	}
	p.post(fmt.Appendf(nil, `{"id":%d,"value":%s,"unfit":%s,"differences":%s}`, q.ID, value, text.JSON(unfit), text.JSON(differences)))
}

// refuseRoundedIntegers keeps a plan from sending an id that JavaScript has rounded, and a preview from listing one.
// The tools refuse, and not the flow, so that a run which once sent one still replays.
func refuseRoundedIntegers(tools map[string]engine.Tool, catalog service.Catalog) {
	for _, outside := range catalog.Tools {
		tool, ok := tools[outside.Name]
		if !ok {
			continue
		}
		execute, makeUp := tool.Execute, tool.MakeUp
		tool.Execute = func(ctx context.Context, a engine.Attempt) (engine.Reply, error) {
			if err := checkUnrounded(outside, a.Args); err != nil {
				return engine.Reply{}, err
			}
			return execute(ctx, a)
		}
		tool.MakeUp = func(args json.RawMessage) (any, error) {
			if err := checkUnrounded(outside, args); err != nil {
				return nil, err
			}
			return makeUp(args)
		}
		tools[outside.Name] = tool
	}
}

func checkUnrounded(tool service.Tool, args json.RawMessage) error {
	if err := tool.CheckUnrounded(args); err != nil {
		return &engine.Failure{Code: service.CodeBadArguments, Message: tool.Name + ": bad arguments: " + err.Error()}
	}
	return nil
}
