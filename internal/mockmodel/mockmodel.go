// Package mockmodel is a scripted model server for tests. It listens on loopback
// and speaks Anthropic Messages, OpenAI Responses, Chat Completions and Gemini,
// a file each. A script says nothing of the format, so one serves every client.
package mockmodel

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// A Reply is the model's answer to one request.
type Reply struct {
	Text  string
	Calls []Call
	Usage Usage
	// Error, if set, is sent instead of an answer.
	Error *Error
	// Hang holds the request open until the client or the server goes away.
	Hang bool
}

// A Call asks the client to run one of its tools.
type Call struct {
	Name string
	Args map[string]any
}

// Usage counts tokens in disjoint parts; each format adds them up in its own
// way. Only Anthropic's tells CacheWrite from Input.
type Usage struct{ Input, Output, CacheRead, CacheWrite int }

// prompt is all the input, as the formats other than Anthropic's count it.
func (u Usage) prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// An Error is a refusal over HTTP, in the envelope of the request's format.
type Error struct {
	Status int
	// Type is the provider's name for the error; the default follows from Status.
	Type    string
	Message string
	Header  http.Header
	// Fields are added to the error object.
	Fields map[string]any
}

// A Request is what a client asked for.
type Request struct {
	Format string // "anthropic", "responses", "chat" or "gemini"
	Model  string
	Stream bool
	// User holds the text of the user's messages, a string a block.
	User []string
	// Results holds what tools returned, oldest first.
	Results []string
	// Tools names the tools on offer.
	Tools  []string
	Header http.Header
	Body   []byte
}

// A Server answers requests from a script.
type Server struct {
	// URL has no path. OpenAI's clients want URL + "/v1".
	URL string

	t      testing.TB
	answer func(Request) Reply

	mu       sync.Mutex
	requests []Request
}

// Start serves the replies in order until the test ends. The last is repeated,
// so a script that ends in an error refuses every retry too.
func Start(t testing.TB, script ...Reply) *Server {
	t.Helper()
	if len(script) == 0 {
		t.Fatal("empty script: a mock model needs at least one reply")
	}
	return StartFunc(t, func(Request) Reply {
		reply := script[0]
		if len(script) > 1 {
			script = script[1:]
		}
		return reply
	})
}

// StartFunc serves what answer returns, which is called for one request at a time.
func StartFunc(t testing.TB, answer func(Request) Reply) *Server {
	s := &Server{t: t, answer: answer}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.handler(anthropic{}))
	mux.Handle("POST /v1/responses", s.handler(responses{}))
	mux.Handle("POST /v1/chat/completions", s.handler(chat{}))
	mux.Handle("POST /v1beta/models/{call}", s.handler(gemini{}))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Requests returns the requests so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// A format is one provider's wire protocol.
type format interface {
	parse(r *http.Request, body []byte) (Request, error)
	// whole and stream are the two ways to send a turn.
	whole(turn) object
	stream(turn) []event
	refusal(Error) object
}

// A turn is a reply together with what a format needs to label it.
type turn struct {
	Reply
	model  string
	number int
}

// id returns an identifier that no other turn of this server has.
func (t turn) id(prefix string, index int) string {
	return fmt.Sprintf("%s_%d_%d", prefix, t.number, index)
}

func (s *Server) handler(f format) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client has gone
		}
		request, err := f.parse(r, body)
		if err != nil {
			writeJSON(w, http.StatusBadRequest, f.refusal(Error{Status: http.StatusBadRequest, Message: err.Error()}))
			return
		}
		request.Header, request.Body = r.Header, body
		switch t := s.next(request); {
		case t.Hang:
			select {
			case <-r.Context().Done():
			case <-s.t.Context().Done():
			}
		case t.Error != nil:
			maps.Copy(w.Header(), t.Error.Header)
			writeJSON(w, t.Error.Status, f.refusal(*t.Error))
		case request.Stream:
			writeEvents(w, f.stream(t))
		default:
			writeJSON(w, http.StatusOK, f.whole(t))
		}
	}
}

func (s *Server) next(r Request) turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	return turn{Reply: s.answer(r), model: r.Model, number: len(s.requests)}
}

func (c Call) args() object { return with(object{}, c.Args) }

// encodedArgs is the arguments for formats that send them as a string.
func (c Call) encodedArgs() string { return string(encode(c.args())) }

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Errorf("bad script: %w", err))
	}
	return data
}
