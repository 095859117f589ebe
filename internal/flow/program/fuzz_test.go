package program

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/tidwall/gjson"
)

// An input's types are each one line of TypeScript, and its short form is JSON with the same types.
func FuzzInput(f *testing.F) {
	f.Add([]byte(`{"a": [1, -2e3, "fast", null, [], {"b\n": true}], "c": {}}`), "type Mode = 'fast' | 1")
	f.Add([]byte("["+strings.Repeat(`1,`, 70)+`"a"]`), "")
	f.Fuzz(func(t *testing.T, input []byte, source string) {
		sources := map[string]string{"plan.ts": source}
		types := inputTypes(input, sources)
		for _, inputType := range types {
			result := api.Transform("declare const a: "+inputType+";", api.TransformOptions{Loader: api.LoaderTS})
			if len(result.Errors) > 0 || len(result.Code) > 0 || strings.ContainsAny(inputType, "\r\n") {
				t.Fatalf("%s: %v", inputType, result.Errors)
			}
		}
		if len(types) == 0 {
			return
		}
		written := literalsIn(sources)
		short, _ := written.shorten(gjson.ParseBytes(input))
		if !json.Valid([]byte(short)) || len(short) > len(input) {
			t.Fatalf("it is shortened to %s", short)
		}
		if whole := gjson.ParseBytes(input); !strings.Contains(short, "{") && written.typeOf(gjson.Parse(short)) != written.typeOf(whole) {
			t.Fatalf("%s has another type", short)
		}
	})
}
