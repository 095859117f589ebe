package service

import (
	"encoding/json"
	"testing"
)

const fitsSchema = `{"type": "object", "required": ["id", "tags"], "additionalProperties": {"type": "boolean"}, "properties": {
	"id": {"type": "integer"}, "note": {"type": ["string", "null"]}, "any": {}, "self": {"$ref": "#"},
	"tags": {"type": "array", "prefixItems": [{"type": "number"}], "items": {"type": "string"}},
	"pet": {"oneOf": [
		{"type": "object", "properties": {"kind": {"const": "cat"}}},
		{"type": "object", "properties": {"kind": {"const": "dog"}}, "required": ["breed"]}]}}}`

func TestTheUsualResultFitsPlainly(t *testing.T) {
	result := ` {"tags": [1, "a"], "id": 7, "note": null, "any": [{}], "more": true, "self": {"id": 1, "tags": []}}`
	if !shapeOf(json.RawMessage(fitsSchema)).plainlyFits(json.RawMessage(result)) {
		t.Error("it would be decoded")
	}
}

func FuzzWhatFitsPlainlyHasNoDifferences(f *testing.F) {
	for _, result := range []string{
		`{"id": 1, "tags": [1, "a"]}`, `{"id": 1, "id": 2}`, `{"id": "1", "tags": []}`, `{"id": 1, "tags": ["a"]}`, `{"id": 1, "tags": [1, 2]}`,
		`{"id": 1, "tags": [], "more": 1}`, `{"id": 1, "tags": [], "more": null}`, `{"id": 1, "tags": [], "pet": {"kind": "dog"}}`,
		`{"id": 1, "tags": [], "self": {"id": 1}}`, `{"id": 1, "tags": [], "\u0069d": true}`, `[]`, `null`, `"text"`,
	} {
		f.Add(fitsSchema, result)
	}
	f.Fuzz(func(t *testing.T, schema, result string) {
		value, err := decode([]byte(result))
		s := shapeOf(json.RawMessage(schema))
		if err != nil || !s.plainlyFits(json.RawMessage(result)) {
			return
		}
		if found := new(comparison).differences(s, value); len(found) > 0 {
			t.Errorf("it has the differences %v", found)
		}
	})
}
