package provider

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// A provider's words come through however a reseller wraps them.
func FuzzError(f *testing.F) {
	f.Add(`[{"error":{"code":429,"message":"Slow down","metadata":{"raw":"{\"message\":\"a\"}"}}}]`)
	f.Add("<html>Bad gateway")
	f.Fuzz(func(t *testing.T, body string) {
		message, codes := parseError([]byte(body))
		wrapped, _ := json.Marshal(map[string]any{"error": map[string]any{"message": "Provider returned error", "metadata": map[string]string{"raw": body}}})
		outer, outerCodes := parseError(wrapped)
		if utf8.ValidString(body) && (!strings.HasSuffix(outer, message) || !strings.HasSuffix(outerCodes, codes)) {
			t.Errorf("%q and %q, but wrapped %q and %q", message, codes, outer, outerCodes)
		}
	})
}
