package notify

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/lapwing/lapwing/internal/text"
)

// Chat services are known by their paths, since their hosts vary by region and by proxy.
var (
	discordPath        = regexp.MustCompile(`^/api(/v\d+)?/webhooks/\d+/[^/]+/?$`)
	teamsConnectorPath = regexp.MustCompile(`^/webhookb2/`)
	teamsWorkflowPath  = regexp.MustCompile(`/workflows/.+/triggers/.+/paths/invoke/?$`)

	markdown = regexp.MustCompile("[\\\\*_~`|<>\\[\\]#]")
)

type object = map[string]any

// bodyFor returns an event in the form that its webhook takes. Slack and most others show its text as it is.
func bodyFor(address string, event []byte) []byte {
	u, err := url.Parse(address)
	if err != nil {
		return event // the request will say what is wrong
	}
	link := gjson.GetBytes(event, "link").String()
	line := strings.TrimSuffix(gjson.GetBytes(event, "text").String(), "\n"+link)
	switch {
	case discordPath.MatchString(u.Path):
		const limit = 900 // Discord takes 2,000 characters, and escapes could double these
		content := markdown.ReplaceAllString(text.Head(line, limit), `\$0`)
		if link != "" {
			content += "\n<" + link + ">" // escapes would break it; the brackets ask for no preview
		}
		return text.JSON(object{"content": content, "allowed_mentions": object{"parse": []string{}}})
	case teamsConnectorPath.MatchString(u.Path): // it takes 28 KB, which a run's output can exceed
		return withCard([]byte("{}"), line, link)
	case teamsWorkflowPath.MatchString(u.Path): // any Logic App has such a path, and may want the whole event
		return withCard(event, line, link)
	}
	return event
}

// withCard makes a JSON object a Teams message, with an Adaptive Card. Its TextRun is not read as Markdown.
func withCard(body []byte, line, link string) []byte {
	block := object{"type": "RichTextBlock", "inlines": []object{{"type": "TextRun", "text": line}}}
	card := object{"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2", "body": []object{block}}
	if link != "" {
		card["actions"] = []object{{"type": "Action.OpenUrl", "title": "Open in Lapwing", "url": link}}
	}
	body, _ = sjson.SetBytes(body, "type", "message") // neither can fail on an object
	body, _ = sjson.SetBytes(body, "attachments", []object{{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}})
	return body
}
