package notify

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/text"
)

// Any words give any webhook a body of JSON, and one that fits Discord's limit.
func FuzzBody(f *testing.F) {
	f.Add("/api/webhooks/1/x", "@everyone `**`")
	f.Add("/webhookb2/x", "<at>all</at>")
	f.Fuzz(func(t *testing.T, path, words string) {
		body := bodyFor("https://chat.example"+path, text.JSON(object{"text": words}))
		if !json.Valid(body) || utf8.RuneCountInString(gjson.GetBytes(body, "content").Str) > 2000 {
			t.Errorf("got %s", body)
		}
	})
}
