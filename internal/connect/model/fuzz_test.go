package model

import (
	"encoding/json"
	"testing"
)

// Any schema of an object becomes one that every API takes, which needs no further change.
func FuzzPortableSchema(f *testing.F) {
	f.Add(`{"anyOf":[{"$ref":"#/$defs/a"},{"required":["b<"],"properties":{"b<":{}}}],"$defs":{"a":{"allOf":[{"$ref":"#"}],"properties":{"c d":true}}}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		if !IsObject(schema) {
			return
		}
		portable, _ := portableSchema(json.RawMessage(schema))
		root, _ := decode(string(portable)).(object)
		properties, _ := root["properties"].(object)
		for name := range properties {
			if !portableProperty.MatchString(name) {
				t.Errorf("%s has the property %q", portable, name)
			}
		}
		if again, aliases := portableSchema(portable); root["type"] != "object" || string(again) != string(portable) || len(aliases) > 0 {
			t.Errorf("%s, and then %s", portable, again)
		}
	})
}
