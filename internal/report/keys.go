package report

import (
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/agent"
	"github.com/lapwing/lapwing/internal/text"
)

// The journal has calls as they were made, since a replay needs that, and an agent must be able to edit a
// test whose fixture looks like a key. So what only its shape shows to be a key is struck out on the way to a reader.

// WithoutKeys returns a record whose payload and error may be shown, and cut without leaving half a key.
func WithoutKeys(r engine.Record) engine.Record {
	r.Payload = text.StrikeKeysInJSON(r.Payload)
	r.Error = text.StrikeKeys(r.Error)
	return r
}

// MarshalJSON strikes keys out of every field.
func (e Entry) MarshalJSON() ([]byte, error) {
	type fields Entry
	return text.StrikeKeysInJSON(text.JSON(fields(e))), nil
}

// OutputOf returns a run's output for a reader. That of any flow but the built-in agent is data, which stays exact.
func OutputOf(s engine.Status) []byte {
	if s.Start.Flow != agent.Name {
		return s.Output
	}
	return text.StrikeKeysInJSON(s.Output)
}
