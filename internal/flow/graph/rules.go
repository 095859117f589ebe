package graph

import (
	"context"
	"encoding/json"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
)

// forOutsideCalls keeps a rule from the calls of the graph's own run, and from files and commands.
// A child judges those by itself, since only it knows which changes are its own.
func forOutsideCalls(run string, rule engine.Rule) engine.Rule {
	if rule == nil {
		return nil
	}
	return func(ctx context.Context, call engine.CallEvent) (engine.Ruling, error) {
		if call.Run == run || call.Local {
			return engine.Ruling{}, nil
		}
		return rule(ctx, call)
	}
}

// childTools lists the outside tools whose results the graph's rules may remember.
func (in *Input) childTools() (tools []service.Tool) {
	if in.Rules.Empty() {
		return nil
	}
	for _, child := range in.Children {
		var pinned struct{ Catalog service.Catalog }
		_ = json.Unmarshal(child.Input, &pinned) // driving it says what is wrong
		tools = append(tools, pinned.Catalog.Tools...)
	}
	return tools
}
