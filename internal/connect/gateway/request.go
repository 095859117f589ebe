package gateway

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"sort"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/lapwing/lapwing/internal/connect/model"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/spec"
)

// Lengths of a reply, in tokens.
const (
	// shortestReply is the shortest worth paying for a prompt to get. It leaves room for
	// the least that Anthropic lets a model think.
	shortestReply = 2048
	// longestReply is assumed of a model whose limit is not known.
	longestReply = 128_000
	// safeLimit is the most that is asked of such a model, since more might be refused.
	safeLimit = 16_384
)

// maxCount keeps sums of tokens from overflowing, whatever a request or a reply claims.
const maxCount = 1 << 30

// A request is what the gateway knows of a call to a model.
type request struct {
	*format
	route  *Route
	body   []byte
	fields object

	price  spec.Price
	prompt prompt
	// input and output bound its tokens. There are so many choices, each with that output.
	input, output, choices int64
	limitUnknown           bool // neither it nor the catalogue says how long a reply can be
	searches               bool // the provider may search the web for it
	addedUsage             bool // the client did not ask for the usage that its stream will have
}

// An object holds the fields of a JSON object, so that a long body is walked only once.
type object map[string]gjson.Result

// get returns the value at a path of names that are joined by dots.
func (o object) get(path string) gjson.Result {
	first, rest, nested := strings.Cut(path, ".")
	if nested {
		return o[first].Get(rest)
	}
	return o[first]
}

func (g *Gateway) readRequest(x *exchange, f *format) (*request, error) {
	// This refuses a name that is given twice, of which a provider might take the other.
	body := jsontext.Value(x.body)
	if body.Kind() != '{' || !body.IsValid(jsontext.AllowInvalidUTF8(true)) {
		return nil, refuse(http.StatusBadRequest, "the request is not one uncompressed JSON object with distinct names")
	}
	q := &request{format: f, route: x.route, body: x.body, fields: gjson.ParseBytes(x.body).Map(), choices: 1}
	if q.fields["background"].Bool() {
		return nil, refuse(http.StatusBadRequest, "a request that runs in the background cannot be metered")
	}

	name := cmp.Or(f.path.FindStringSubmatch(x.path)[1], q.fields["model"].String())
	facts := g.config.Facts(*x.route, name)
	if facts.Price != nil {
		q.price = withSurcharges(*facts.Price, q)
	}
	_, _, q.searches = q.splitTools()
	q.prompt = promptOf(name, q.fields)
	q.input = g.prompts.bound(q.prompt)
	for _, path := range f.choiceFields {
		q.choices = max(q.choices, min(count(q.fields.get(path)), maxChoices))
	}
	for _, path := range f.limitFields {
		q.output = max(q.output, count(q.fields.get(path)))
	}
	q.limitUnknown = q.output == 0 && facts.MaxOutput == 0
	q.output = cmp.Or(q.output, facts.MaxOutput, longestReply)
	return q, nil
}

// maxChoices is above the number of replies that any provider gives to one request.
const maxChoices = 1000

// count reads a number of tokens or of replies. It may be written as a string, and so as "NaN".
func count(value gjson.Result) int64 {
	n := value.Float()
	if math.IsNaN(n) {
		return 0
	}
	return int64(min(max(n, 0), maxCount))
}

// hourSpellings are the ways to write "1h" in JSON.
var hourSpellings = []string{`"1h"`, `"\u0031h"`, `"1\u0068"`, `"\u0031\u0068"`}

// The most that providers multiply a list price by, for what a request asks.
const (
	priorityFactor  = 2.5 // OpenAI's priority tier
	fastFactor      = 6   // Anthropic's fast mode
	hourCacheFactor = 2   // of the price of input, for writing to a cache that lasts an hour
)

func withSurcharges(p spec.Price, q *request) spec.Price {
	if p.Long != nil {
		p.Long = new(withSurcharges(*p.Long, q))
	}
	asksForHour := func(field string) bool {
		return slices.ContainsFunc(hourSpellings, func(hour string) bool { return strings.Contains(q.fields[field].Raw, hour) })
	}
	if asksForHour("cache_control") || asksForHour("system") || asksForHour("tools") || asksForHour("messages") {
		p.CacheWrite = max(p.CacheWrite, hourCacheFactor*p.Input)
	}
	factor := 1.0
	switch tier := q.fields["service_tier"].String(); {
	case q.fields["speed"].String() == "fast":
		factor = fastFactor
	case tier == "priority", tier == "fast":
		factor = priorityFactor
	}
	p.Input *= factor
	p.CacheRead *= factor
	p.CacheWrite *= factor
	p.Output *= factor
	return p
}

// worst is the most that the request can use if each reply has at most output tokens.
func (q *request) worst(output int64) engine.Usage {
	input := q.input
	output *= q.choices
	var fees int64
	if q.searches {
		input += searchTokens
		fees = maxSearches * googleSearchCost
	}
	return engine.Usage{engine.Tokens: input + output, engine.Cost: model.WorstCost(q.price, input, output) + fees}
}

// least is what the request needs if it is cut down as far as it can be.
func (q *request) least() engine.Usage {
	plain := *q
	plain.searches = false
	return plain.worst(q.lowestLimit(shortestReply))
}

// lowestLimit returns the limit on a reply that comes nearest to wanted. Where the provider
// takes none, that is the model's own, so the budget must cover the longest reply.
func (q *request) lowestLimit(wanted int64) int64 {
	if q.route.Uncapped || len(q.limitFields) == 0 {
		return q.output
	}
	return min(wanted, q.output)
}

func covers(reserved, need engine.Usage) bool {
	return need[engine.Tokens] <= reserved[engine.Tokens] && need[engine.Cost] <= reserved[engine.Cost]
}

// fit returns the body to send, with its reply capped at what reserved covers.
// A request that is covered whole keeps its limit as it is.
func (q *request) fit(reserved engine.Usage) ([]byte, error) {
	edits := map[string]any{}
	if q.usageOption != "" && q.fields["stream"].Bool() && !q.fields.get(q.usageOption).Bool() {
		edits[q.usageOption] = true
		q.addedUsage = true
	}
	if q.searches && !covers(reserved, q.worst(q.lowestLimit(safeLimit))) {
		if err := q.dropSearch(edits); err != nil {
			return nil, err
		}
	}
	affordable := int64(sort.Search(int(q.output), func(n int) bool { return !covers(reserved, q.worst(int64(n)+1)) }))
	if affordable < q.output {
		q.output = affordable
		q.capReply(edits)
	}

	body := q.body
	for path, value := range edits {
		edited, err := sjson.SetBytes(body, path, value)
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "%s cannot be set: %v", path, err)
		}
		body = edited
	}
	return body, nil
}

// capReply adds the edits that limit a reply to q.output.
func (q *request) capReply(edits map[string]any) {
	if q.limitUnknown {
		q.output = min(q.output, safeLimit)
	}
	given := false
	for _, path := range q.limitFields {
		if q.fields.get(path).Exists() {
			edits[path] = q.output
			given = true
		}
	}
	if !given {
		edits[q.limitField(q.route)] = q.output
	}
	if q.thinkingField != "" && count(q.fields.get(q.thinkingField)) >= q.output {
		edits[q.thinkingField] = q.output / 2
	}
}
