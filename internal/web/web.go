// Package web is the page of `lapwing serve`, and the JSON routes behind it.
// docs/reference/page.md describes both, and what guards them.
package web

import (
	"crypto/rand"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"sync"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/runner"
)

//go:embed page
var pageFiles embed.FS

// A Server serves the page for one state folder.
type Server struct {
	http.Handler
	// Token opens the JSON routes. It is new for each Server, so whoever takes
	// the port afterwards learns nothing of use from a tab that was left open.
	Token string

	runner    *runner.Runner
	resumeRun func(id string, c runner.Changes) (going bool, err error)
	keyPath   string
	runs      *cache
	quiet     sync.Map // from a run to the moment at which it had no requests
	digests   sync.Map // from a weak pointer to a list of effects, to its hash
	tasks     sync.Map // from a run to the words of its tasks
}

// New returns a Server that signs with the key at keyPath, or else as the command line does.
// It also answers to any public addresses.
func New(r *runner.Runner, keyPath string, public ...*url.URL) *Server {
	s := &Server{Token: rand.Text(), runner: r, resumeRun: r.ResumeForServer, keyPath: keyPath, runs: newCache(r)}
	api := http.NewServeMux()
	for _, routes := range []map[string]route{s.inboxRoutes(), s.runRoutes()} {
		for pattern, handler := range routes {
			api.Handle(pattern, handler)
		}
	}
	page, _ := fs.Sub(pageFiles, "page") // it is embedded
	all := http.NewServeMux()
	all.Handle("/", http.FileServerFS(page))
	all.Handle("/api/", withToken(s.Token, api))
	all.Handle("POST /api/sign-in", route(s.signIn))
	s.Handler = sameOriginOnly(public, all)
	return s
}

// inboxRoutes find what waits for a person, and act on it.
func (s *Server) inboxRoutes() map[string]route {
	return map[string]route{
		"GET /api/inbox":                      s.inbox,
		"GET /api/runs":                       s.list,
		"GET /api/runs/{id}/requests":         s.onRun(skimmed, s.requests),
		"GET /api/runs/{id}/requests/{shown}": s.details,
		"POST /api/runs/{id}/decisions":       s.decide,
		"POST /api/runs/{id}/steer":           s.steer,
		"POST /api/runs/{id}/cancel":          s.cancel,
		"POST /api/runs/{id}/resume":          s.resume,
	}
}

// A route answers with a value, which is sent as JSON.
type route func(*http.Request) (any, error)

func (answer route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	switch value, err := answer(r); {
	case err == nil:
		send(w, http.StatusOK, value)
	case errors.Is(err, journal.ErrNotFound):
		complain(w, http.StatusNotFound, err.Error())
	case errors.Is(err, errChanged), errors.Is(err, journal.ErrOwned):
		complain(w, http.StatusConflict, err.Error())
	case errors.Is(err, errSpentLink):
		complain(w, http.StatusUnauthorized, err.Error())
	case errors.Is(err, engine.ErrRefused):
		complain(w, http.StatusBadRequest, err.Error())
	default:
		complain(w, http.StatusInternalServerError, err.Error())
	}
}

// onRun makes a route of a function on a run that is up to date, and holds still meanwhile.
func (s *Server) onRun(d depth, answer func(*http.Request, *run) (any, error)) route {
	return func(r *http.Request) (value any, err error) {
		err = s.runs.with(r.PathValue("id"), d, func(run *run) error {
			value, err = answer(r, run)
			return err
		})
		return value, err
	}
}

func send(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the client has gone
}

func complain(w http.ResponseWriter, status int, message string) {
	send(w, status, map[string]string{"error": message})
}
