package plan

import "encoding/json"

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

// pretend answers a request in a dry run, and notes the call that it would have made.
func (p *plan) pretend(q request, result any) error {
	what, note := q.Op, Pretence{Args: q.Args, Mocked: len(q.Mock) > 0}
	if tool, ok := p.Catalog.Find(q.Tool); ok {
		what, note.Irreversible, note.Approval = tool.Name, tool.Class.Irreversible(), tool.Approval
	}
	p.note(p.names.next(what, q.Args), note, func() { p.reply(q, result, nil) })
	return nil
}
