package notify

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/spec"
)

// deliver sends an event to a path, and returns the body that arrived. The receiver is busy the first time.
func deliver(t *testing.T, path, event string) gjson.Result {
	t.Helper()
	var bodies []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies = append(bodies, string(body))
		if len(bodies) == 1 {
			w.Header().Set("Retry-After", "0.01")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	err := send(t.Context(), spec.Notice{URL: server.URL + path}, Event{JSON: []byte(event)})
	server.Close()
	if err != nil || len(bodies) != 2 {
		t.Fatalf("%s: %d requests, %v", path, len(bodies), err)
	}
	return gjson.Parse(bodies[1])
}

const event = `{"id":"a_b","text":"run a_b: [x](y) @everyone"}`

// Discord refuses a message with no content, or with over 2,000 characters of it.
func TestDiscordGetsContentThatIsOnlyText(t *testing.T) {
	const want = `{"allowed_mentions":{"parse":[]},"content":"run a\\_b: \\[x\\](y) @everyone"}`
	for _, path := range []string{"/api/webhooks/123/to-ken", "/api/v10/webhooks/123/to-ken?thread_id=4"} {
		if got := deliver(t, path, event).Raw; got != want {
			t.Errorf("%s got %s", path, got)
		}
	}
	long := deliver(t, "/api/webhooks/123/token", fmt.Sprintf(`{"text":%q}`, strings.Repeat("_", 3000)))
	if n := len(long.Get("content").Str); n == 0 || n > 2000 {
		t.Errorf("%d characters", n)
	}
}

// Teams posts each Adaptive Card among a message's attachments, and fails if there are none.
func TestTeamsGetsACard(t *testing.T) {
	for path, id := range map[string]string{
		"/workflows/f0/triggers/manual/paths/invoke?api-version=2016-06-01&sig=s":           "a_b",
		"/powerautomate/automations/direct/workflows/f0/triggers/manual/paths/invoke?sig=s": "a_b",
		"/webhookb2/a@b/IncomingWebhook/c/d":                                                "",
	} {
		got := deliver(t, path, event).Get(`[type,attachments.0.contentType,attachments.0.content.type,attachments.0.content.body.0.inlines.0.text]`).Raw
		if got != `["message","application/vnd.microsoft.card.adaptive","AdaptiveCard","run a_b: [x](y) @everyone"]` {
			t.Errorf("%s got %s", path, got)
		}
		if got := deliver(t, path, event).Get("id").Str; got != id {
			t.Errorf("%s got the id %q", path, got)
		}
	}
}

func TestOtherWebhooksGetTheEventAsItIs(t *testing.T) {
	for _, path := range []string{"/services/T0/B0/x", "/api/webhooks/123/token/slack", "/api/webhooks/lapwing/stops"} {
		if got := deliver(t, path, event).Raw; got != event {
			t.Errorf("%s got %s", path, got)
		}
	}
}

func TestALinkReachesEachChatServiceWhole(t *testing.T) {
	const link = "https://box.example/#/requests/a_b?id=q1"
	linked := fmt.Sprintf(`{"text":%q,"link":%q}`, "run a_b\n"+link, link)
	if got := deliver(t, "/api/webhooks/123/token", linked).Get("content").Str; got != "run a\\_b\n<"+link+">" {
		t.Errorf("Discord got %q", got)
	}
	card := deliver(t, "/webhookb2/a@b/IncomingWebhook/c/d", linked).Get("attachments.0.content")
	if card.Get("actions.0.url").Str != link || card.Get("body.0.inlines.0.text").Str != "run a_b" {
		t.Errorf("Teams got %s", card)
	}
}
