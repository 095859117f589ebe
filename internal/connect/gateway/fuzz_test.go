package gateway

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/spec"
)

var fuzzPaths = []string{"/v1/messages", "/responses", "/chat/completions", "/v1beta/models/m:generateContent", "/v1internal:generateContent"}

func formatAt(path string) *format {
	for _, f := range formats {
		if f.path.MatchString(path) {
			return f
		}
	}
	return nil
}

// However a request is spelt, it has one price, and what is passed on asks for no longer a reply than was reserved.
func FuzzRequest(f *testing.F) {
	f.Add(uint8(0), []byte(`{"model":"m","max_tokens":64000,"thinking":{"budget_tokens":9000},"system":[{"cache_control":{"ttl":"\u0031h"}}]}`), uint32(5000))
	f.Add(uint8(1), []byte(`{"tools":[{"type":"web_search"},{"type":"function"}],"max_output_tokens":null,"service_tier":"priority"}`), uint32(9000))
	f.Add(uint8(2), []byte(`{"stream":true,"stream_options":null,"n":2,"max_t\u006fkens":1e30,"max_completion_tokens":"7"}`), uint32(9000))
	f.Add(uint8(3), []byte(`{"generation_config":{"candidateCount":2},"generationConfig":null}`), uint32(9000))
	f.Add(uint8(4), []byte(`{"request":{"tools":[{"googleSearch":{}},{}],"generationConfig":[]}}`), uint32(9000))
	g := &Gateway{config: Config{Facts: func(Route, string) spec.ModelFacts {
		return spec.ModelFacts{Price: &spec.Price{Input: 3, CacheWrite: 4, Output: 15}}
	}}}
	f.Fuzz(func(t *testing.T, choice uint8, body []byte, spare uint32) {
		path := fuzzPaths[int(choice)%len(fuzzPaths)]
		read := func(body []byte) (*request, error) {
			return g.readRequest(&exchange{route: &Route{URL: "https://api.example"}, path: path, body: body}, formatAt(path))
		}
		q, err := read(body)
		if err != nil {
			return
		}
		plain := jsontext.Value(bytes.Clone(body))
		if plain.Format(jsontext.PreserveRawStrings(false)) == nil {
			same, err := read(plain)
			if err != nil || !reflect.DeepEqual(same.price, q.price) || same.output != q.output || same.searches != q.searches {
				t.Fatalf("it is read in another way than %s: %v", plain, err)
			}
		}

		reserved := q.least().Plus(engine.Usage{engine.Tokens: int64(spare), engine.Cost: int64(spare) * engine.Dollar / 10_000})
		fitted, err := q.fit(reserved)
		if err != nil {
			return
		}
		sent, err := read(fitted)
		if err != nil {
			t.Fatalf("%s: %v", fitted, err)
		}
		sent.input = q.input // the edits are no part of the prompt
		if !covers(reserved, sent.worst(sent.output)) {
			t.Fatalf("%s may use %v, and %v is reserved", fitted, sent.worst(sent.output), reserved)
		}
	})
}

// Whatever a provider sends, no amount is negative, and comments and Windows line ends in a stream change nothing.
func FuzzReply(f *testing.F) {
	f.Add(uint8(0), []byte(`{"type":"message_start","message":{"usage":{"input_tokens":5}}}`+"\n"+`{"type":"message_delta","usage":{"output_tokens":1e30,"iterations":[{"input_tokens":-1}]}}`))
	f.Add(uint8(1), []byte(`{"type":"response.completed","response":{"usage":{"input_tokens":5,"input_tokens_details":{"cached_tokens":9}},"output":[{"type":"web_search_call"}]}}`))
	f.Add(uint8(2), []byte(`{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":"NaN","total_tokens":3,"cost":1e999}}`))
	f.Add(uint8(3), []byte(`[{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":1,"cachedContentTokenCount":2}}]`))
	f.Fuzz(func(t *testing.T, choice uint8, events []byte) {
		read := func(before, after string) reply {
			r := reply{format: formatAt(fuzzPaths[int(choice)%len(fuzzPaths)])}
			for event := range bytes.SplitSeq(events, []byte("\n")) {
				for line := range bytes.Lines([]byte(before + string(event) + after)) {
					r.readLine(line)
				}
			}
			r.end()
			u := r.usage
			if min(u.Input, u.CacheRead, u.CacheWrite, u.Output, u.Total(), r.searches, r.googleSearches) < 0 || r.statedUSD != nil && !(*r.statedUSD >= 0) {
				t.Fatalf("%+v", r)
			}
			r.whole = nil
			return r
		}
		read("", "\n")
		if plain, noisy := read("data:", "\n"), read(": ping\r\ndata: ", "\r\n\r\n"); !reflect.DeepEqual(plain, noisy) {
			t.Fatalf("%+v, and with noise %+v", plain, noisy)
		}
	})
}
