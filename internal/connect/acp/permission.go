package acp

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
)

const (
	// maxOpenCalls bounds the calls that are remembered for an agent that never says how they end.
	maxOpenCalls = 1000
	// maxRefusals bounds the reasons in one explanation.
	maxRefusals = 10
)

// readingKinds are those that a read-only job may call.
var readingKinds = []string{"read", "search", "think"}

// call returns the call that a message is about, brought up to date.
func (c *client) call(p *agentcli.Progress, message gjson.Result) *toolCall {
	id := message.Get("toolCallId").Str
	if c.calls[id] == nil {
		if len(c.calls) >= maxOpenCalls {
			c.recordOpenCalls(p)
		}
		c.calls[id] = newToolCall(id, c.job.Secrets)
	}
	c.calls[id].merge(message)
	return c.calls[id]
}

// follow takes in news of a call. One that is only pending may still lack its arguments.
func (c *client) follow(p *agentcli.Progress, update gjson.Result) {
	call := c.call(p, update)
	status := update.Get("status").Str
	if status == "in_progress" || isOver(status) {
		c.record(p, call)
	}
	if !isOver(status) {
		return
	}
	if !call.refused || call.hasRun(status) { // a refusal has its result already
		p.ToolResult(call.id, call.output(), status == "failed")
	}
	delete(c.calls, call.id)
	c.audit(p, call)
}

func (c *client) record(p *agentcli.Progress, call *toolCall) {
	if !call.recorded {
		p.EndWords()
		p.AddCall(call.id, call.entry(c.server, c.job.Dir))
	}
	call.recorded = true
}

func (c *client) recordOpenCalls(p *agentcli.Progress) {
	for _, id := range slices.Sorted(maps.Keys(c.calls)) {
		c.record(p, c.calls[id])
		c.audit(p, c.calls[id])
	}
	clear(c.calls)
}

// answer returns the outcome of a request for permission. It prefers an option that is
// for this call alone, so that the agent asks about the next one too.
func (c *client) answer(p *agentcli.Progress, request gjson.Result) object {
	call := c.call(p, request.Get("toolCall"))
	call.refused = false
	kinds := []string{"allow_once", "allow_always"}
	if refusal := c.refusal(p, call); refusal != "" {
		kinds = []string{"reject_once", "reject_always"}
		c.recordRefusal(p, call, refusal)
	}
	call.cleared = !call.refused && call.action(c.server, c.job.Dir) != nil
	c.record(p, call)

	for _, kind := range kinds {
		if option := request.Get(`options.#(kind=="` + kind + `").optionId`); option.Exists() {
			return object{"outcome": "selected", "optionId": option.Str}
		}
	}
	return object{"outcome": "cancelled"}
}

// refusal returns why a call may not be made, or nothing.
func (c *client) refusal(p *agentcli.Progress, call *toolCall) string {
	if c.job.ReadOnly && !slices.Contains(readingKinds, call.kind()) {
		return "You may only read and search files."
	}
	if c.job.Rules == nil {
		return ""
	}
	action := call.action(c.server, c.job.Dir)
	if action != nil {
		return c.job.Rules.Permit(c.ctx, *action)
	}
	c.warnIfOpaque(p, call)
	return ""
}

func (c *client) recordRefusal(p *agentcli.Progress, call *toolCall, refusal string) {
	c.record(p, call)
	p.ToolResult(call.id, "refused: "+refusal, true)
	call.refused = true
	if len(c.refusals) < maxRefusals && !slices.Contains(c.refusals, refusal) {
		c.refusals = append(c.refusals, refusal)
	}
}

// audit judges a call that the agent made without the rules' leave. It is too late to refuse, so one that
// breaks a rule ends the job, unless the agent may have stopped it itself. Edits are left to the end of the lap.
func (c *client) audit(p *agentcli.Progress, call *toolCall) {
	ran := call.hasRun(call.fields["status"].Str)
	if c.job.Rules == nil || call.cleared || call.refused && !ran {
		return
	}
	action := call.action(c.server, c.job.Dir)
	if action == nil && ran {
		c.warnIfOpaque(p, call)
	}
	if action == nil || len(action.Edits) > 0 {
		return
	}
	if ran {
		p.Warn("The agent made a call without asking first. Rules cannot prevent such a call: if it breaks one, the run stops afterwards.")
	}
	switch broken := c.job.Rules.Audit(c.auditing, *action, ran); {
	case broken != "" && ran:
		p.BrokenRule = cmp.Or(p.BrokenRule, broken)
		p.Finished = true
	case broken != "":
		p.Warn("The agent tried a forbidden call without asking, and did not say whether it ran: " + broken)
	case c.auditing.Err() != nil:
		p.Warn("The rules had no time to judge a call that the agent left unfinished: " + action.Command + action.Tool)
	}
}

func (*client) warnIfOpaque(p *agentcli.Progress, call *toolCall) {
	if call.kind() == kindExecute {
		p.Warn("The agent did not say which command it ran, so rules about commands were not applied. Rules about files and commits still hold.")
	}
}
