package compat

import (
	"encoding/json"
	"strings"
	"testing"
)

// Whatever pieces of reasoning a server streams, what goes back to it can be sent.
func FuzzReasoning(f *testing.F) {
	f.Add(`{"reasoning":"a","reasoning_details":[{"type":"reasoning.text","text":"a","index":0}]}` + "\n" +
		`{"reasoning_details":[{"type":"reasoning.text","index":0,"signature":"s","n":1e999}],"extra_content":{"thought_signature":"t"}}`)
	f.Fuzz(func(t *testing.T, deltas string) {
		r := reasoning{signed: object{}}
		for delta := range strings.Lines(deltas) {
			if json.Valid([]byte(delta)) {
				r.add(delta)
			}
		}
		if _, err := json.Marshal(r.block(nil)); err != nil {
			t.Error(err)
		}
	})
}
