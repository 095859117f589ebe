package gateway

import (
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Any token that a server gives can be saved in any login file, which keeps its other fields.
func FuzzLoginFile(f *testing.F) {
	f.Add(`{"tokens":{"access":"old"},"other":1}`, "e30.eyJleHAiOjF9.x")
	f.Fuzz(func(t *testing.T, file, token string) {
		claims(token).Get("exp")
		before := gjson.Parse(file)
		if !gjson.Valid(file) || !before.Get("tokens").IsObject() || token == "" || !utf8.ValidString(token) {
			return
		}
		saved, err := setFields([]byte(file), map[string]any{"tokens.access": token})
		after := gjson.ParseBytes(saved)
		if err != nil || !gjson.ValidBytes(saved) || after.Get("tokens.access").Str != token || after.Get("other").Raw != before.Get("other").Raw {
			t.Errorf("got %s, %v", saved, err)
		}
	})
}
