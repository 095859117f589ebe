package report

import (
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/agent"
	"github.com/lapwing/lapwing/internal/text"
)

// The journal has calls as they were made, since a replay needs that, and an agent must be able to edit a
// test whose fixture looks like a key. So what only its shape shows to be a key is struck out on the way to a reader.

// IsAgents reports whether a record, in a run of the named flow, is the built-in agent's or has its result.
// Only those lose their keys. Any other is data that users' scripts read, and stays exact.
func IsAgents(runs *engine.Engine, flowName string, r engine.Record) bool {
	if flowName == agent.Name {
		return true
	}
	if !endsChild(r) {
		return false
	}
	start, err := runs.StartOf(flow.Payload[engine.Ended](r).ID)
	return err != nil || start.Flow == agent.Name
}

func endsChild(r engine.Record) bool {
	return r.Kind == engine.KindReceipt && r.Tool == engine.ToolChild && r.Error == ""
}

// WithoutKeys returns a record whose payload, error and request may be shown, and cut without leaving half a key.
func WithoutKeys(r engine.Record) engine.Record {
	r.Payload = text.StrikeKeysInJSON(r.Payload)
	r.Error = text.StrikeKeys(r.Error)
	if r.Request != nil {
		request := *r.Request
		request.Text = text.StrikeKeys(request.Text)
		r.Request = &request
	}
	return r
}

// MarshalJSON strikes keys out of every field, if the entry is the built-in agent's.
func (e Entry) MarshalJSON() ([]byte, error) {
	type fields Entry
	encoded := text.JSON(fields(e))
	if e.isAgents {
		encoded = text.StrikeKeysInJSON(encoded)
	}
	return encoded, nil
}

// OutputOf returns a run's output for a reader. That of any flow but the built-in agent is data, which stays exact.
func OutputOf(s engine.Status) []byte {
	if s.Start.Flow != agent.Name {
		return s.Output
	}
	return text.StrikeKeysInJSON(s.Output)
}
