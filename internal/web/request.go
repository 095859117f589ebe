package web

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"weak"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
)

var errChanged = errors.New("that request is settled, or is not the one that was shown; nothing was decided")

// A request is an open request, as a person is to see it.
type request struct {
	Run   string `json:"run"`
	Title string `json:"title"`
	engine.Request
	// ArgsText is Args to the last digit, which a reader of JSON might round.
	ArgsText string `json:"args_text,omitempty"`
	// ListText is the whole of its list of effects, if it has one, in words.
	ListText string `json:"list_text,omitempty"`
	// Shown stands for all of the request, its subject and list included. A decision must bring it back.
	Shown string `json:"shown"`
}

// isBrief reports whether a client does without lists of effects, files and calls, as one that polls should.
func isBrief(r *http.Request) bool { return strings.Contains(r.Header.Get("Prefer"), "return=minimal") }

func (s *Server) requestOf(status engine.Status, q engine.Request, brief bool) request {
	r := request{Run: status.ID, Title: status.Start.Title, Request: q, ArgsText: pretty(q.Args), Shown: s.shown(status, q)}
	if brief {
		r.List = nil
	}
	if brief && q.Subject != nil { // a subject's files and calls can be as many
		r.Subject = &engine.Subject{Summary: q.Subject.Summary}
	}
	if r.List != nil {
		r.ListText = flow.DescribeList(*r.List, math.MaxInt)
	}
	return r
}

func (s *Server) shown(status engine.Status, q engine.Request) string {
	return hashOf([]any{status.Start.Seed, q.ID, q.Kind, q.Text, q.Call, q.Tool, []byte(q.Args), q.Subject, s.hashOfList(q.List)})
}

// hashOfList reads each list once, since a long one would cost every poll dearly. A list never changes.
func (s *Server) hashOfList(list *engine.List) string {
	if list == nil {
		return ""
	}
	key := weak.Make(list)
	if known, ok := s.digests.Load(key); ok {
		return known.(string)
	}
	hash := hashOf(list)
	s.digests.Store(key, hash)
	runtime.AddCleanup(list, s.digests.Delete, any(key))
	return hash
}

func hashOf(value any) string {
	whole, _ := json.Marshal(value) // each part has been JSON before
	sum := sha256.Sum256(whole)
	return hex.EncodeToString(sum[:])
}

// findShown returns a run, and its open request that has the hash shown.
func (s *Server) findShown(id, shown string) (engine.Status, engine.Request, error) {
	status, err := s.status(id)
	if err != nil {
		return status, engine.Request{}, err
	}
	for _, q := range status.Requests {
		if s.shown(status, q) == shown {
			return status, q, nil
		}
	}
	return status, engine.Request{}, errChanged
}

func (s *Server) requests(r *http.Request, run *run) (any, error) {
	open := run.Requests
	if id := r.FormValue("id"); id != "" {
		open = slices.DeleteFunc(slices.Clone(open), func(q engine.Request) bool { return q.ID != id })
	}
	return paged(r, open, func(q engine.Request) (request, error) { return s.requestOf(run.Status, q, isBrief(r)), nil })
}
