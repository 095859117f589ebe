package plan

import (
	"encoding/json"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
)

// A Pretence is the journal's note of a call that a dry run did not make.
type Pretence struct {
	Args json.RawMessage `json:"args,omitempty"`
	// Mocked says that the result was the user's mock, and not made up by Lapwing.
	Mocked       bool `json:"mocked,omitempty"`
	Irreversible bool `json:"irreversible,omitempty"`
	Approval     bool `json:"approval,omitempty"`
}

// pretended returns the user's mock for a request, or else a made-up result.
func pretended(q request, madeUp any) json.RawMessage {
	if len(q.Mock) > 0 {
		return q.Mock
	}
	encoded, _ := json.Marshal(madeUp) // plain data always encodes
	return encoded
}

// pretend answers a request in a dry run, if the run is granted the tool that it needs.
func (p *plan) pretend(q request, needs string, madeUp any) error {
	return p.pretendWith(q, needs, pretended(q, madeUp))
}

func (p *plan) pretendWith(q request, needs string, result any) error {
	if needs != "" && !slices.Contains(p.run.Granted(), needs) {
		return &engine.Failure{Code: engine.CodeDenied, Message: q.Op + " is not among what this plan uses"}
	}
	what, note := q.Op, Pretence{Args: q.Args, Mocked: len(q.Mock) > 0}
	if tool, ok := p.Catalog.Find(needs); ok {
		what, note.Irreversible, note.Approval = tool.Name, tool.Class.Irreversible(), tool.Approval
	}
	call := engine.Note(p.names.next(what, q.Args), note)
	call.Free = false
	p.call(call, func(call *engine.Pending) { p.reply(q, result, call.Result(nil)) })
	return nil
}
