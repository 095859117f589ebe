package plan

import (
	"fmt"
	"slices"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
)

// mostPolls is how often a preview makes the same read. A plan that waits for what its effect brings about would wait for ever.
const mostPolls = 100

// An outsideTool is one that the plan has called.
type outsideTool struct {
	service.Tool
	result service.ResultType
}

// findTool returns nil unless the plan may call the tool. A catalog can be long, so it is searched once for each.
func (p *plan) findTool(name string) *outsideTool {
	if known := p.outside[name]; known != nil {
		return known
	}
	tool, ok := p.Catalog.Find(name)
	if !ok || !slices.Contains(p.held(), name) {
		return nil
	}
	p.outside[name] = &outsideTool{tool, tool.ResultType()}
	return p.outside[name]
}

// tool calls an outside tool.
func (p *plan) tool(q request) error {
	found := p.findTool(q.Tool)
	if found == nil {
		return &engine.Failure{Code: engine.CodeDenied, Message: "it is not among the tools that this plan uses"}
	}
	tool := found.Tool
	q.guessed = p.twin.isGuessed(q, tool)
	if p.DryRun || len(q.Mock) > 0 {
		if err := tool.Validate(q.Args); err != nil {
			return &engine.Failure{Code: service.CodeBadArguments, Message: "bad arguments: " + err.Error()}
		}
	}
	if p.DryRun || p.run.Previewing() && len(q.Mock) > 0 { // the call will not reach the tool, which would refuse it
		if err := checkUnrounded(tool, q.Args); err != nil {
			return err
		}
	}
	base := func() string { return q.Tool + "/" + digest(q.Args) }
	switch {
	case q.Once != "":
		p.onlyOnce(q, tool)
	case tool.Class.Irreversible(): // the same effect, whether or not it is verify's
		call := p.toolCall(q, tool, p.names.number(base()))
		inItem := baseOf(call.Name) + call.Item
		call.Retries = p.repeats.takeOpen(call.Name, inItem)
		p.callTool(q, tool, call, func(call *engine.Pending) {
			p.repeats.keepIfUnsure(inItem, call)
			if call.Item != "" { // a retry may also come from outside the item
				p.repeats.keepIfUnsure(baseOf(call.Name), call)
			}
			p.forward(q)(call)
		})
	case p.run.Previewing() && p.names.count[base()] >= mostPolls && p.slept:
		return fmt.Errorf("it has been read %d times, and a preview cannot wait for an effect that it holds", mostPolls)
	default:
		p.callTool(q, tool, p.toolCall(q, tool, p.names.next(q.Tool, q.Args)), p.forward(q))
	}
	return nil
}

func (p *plan) toolCall(q request, tool service.Tool, name string) engine.Call {
	call := engine.Call{Name: name, Tool: tool.Name, Args: q.Args, Item: q.item(), Guessed: q.guessed}
	if p.DryRun || p.run.Previewing() && tool.Class.Irreversible() && len(q.Mock) > 0 {
		call.StandIn = standIn(q, service.Sample(tool.Output))
	}
	return call
}

func (p *plan) callTool(q request, tool service.Tool, call engine.Call, then func(*engine.Pending)) {
	switch {
	case p.DryRun:
		p.callInDryRun(q, call, then)
	case tool.Class.Irreversible():
		p.callUnlessRepeat(call, then)
	default:
		p.call(call, then)
	}
}
