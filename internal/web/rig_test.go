package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/journal/sqlite"
	"github.com/lapwing/lapwing/internal/machine/state"
	"github.com/lapwing/lapwing/internal/runner"
)

// A rig is a server on a real journal, and another engine that drives its runs.
type rig struct {
	testing.TB
	*Server
	driver  *engine.Engine
	read    int // records, in sequence
	resumed []string
}

func newRig(t testing.TB) *rig {
	dir := t.TempDir()
	h, err := runner.Open(runner.Options{Folder: state.Folder(dir)})
	must(t, err)
	t.Cleanup(h.Close)
	other, err := sqlite.Open(dir) // as another process has it
	must(t, err)
	t.Cleanup(func() { must(t, other.Close()) })
	r := &rig{TB: t, driver: &engine.Engine{Store: other, Flows: map[string]engine.Flow{}}}
	h.Engine.Store = counting{h.Journal, &r.read}
	r.Server = New(h, "")
	r.resumeRun = func(id string, c runner.Changes) (bool, error) {
		r.resumed = append(r.resumed, fmt.Sprint(id, c))
		return true, nil
	}
	return r
}

type counting struct {
	*journal.Journal
	read *int
}

func (c counting) Read(run string, after int64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		for r, err := range c.Journal.Read(run, after) {
			*c.read++
			if !yield(r, err) {
				return
			}
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func echo(_ context.Context, a engine.Attempt) (engine.Reply, error) {
	return engine.Reply{Value: a.Args, Usage: engine.Usage{engine.Tokens: 7}}, nil
}

var toolbox = engine.Toolbox{
	Tools: map[string]engine.Tool{
		"look":   {Class: engine.Read, Execute: echo},
		"pay":    {Class: engine.Keyed, Execute: echo},
		"refund": {Class: engine.Keyed, Execute: echo, Approval: true},
		"drop":   {Execute: echo},
		"wire": {Execute: func(context.Context, engine.Attempt) (engine.Reply, error) {
			return engine.Reply{}, errors.New("connection reset")
		}},
	},
	Rule: func(_ context.Context, d engine.CallEvent) (engine.Ruling, error) {
		return engine.Ruling{Deny: d.Tool == "drop", Reason: "Never drop a table."}, nil
	},
}

// flow returns the start of a run that does body.
func (r *rig) flow(name string, body func(*engine.Run)) engine.Start {
	r.driver.Flows[name] = engine.Flow{
		BulkAfter: 1000, // as a plan's
		Tools:     func(string, engine.Start) (engine.Toolbox, error) { return toolbox, nil },
		Run: func(run *engine.Run) (engine.Outcome, error) {
			body(run)
			return engine.Outcome{State: engine.Succeeded, Cause: engine.Completed}, nil
		},
	}
	approvers, err := r.runner.Approvers(nil)
	must(r, err)
	return engine.Start{Flow: name, Title: "The " + name, Approvers: approvers, Grant: []string{"look", "pay", "refund", "drop", "wire"}}
}

func (r *rig) start(id string, s engine.Start) engine.Status {
	r.Helper()
	_, err := r.driver.Create(id, s)
	must(r, err)
	return r.drive(id)
}

func (r *rig) drive(id string) engine.Status {
	r.Helper()
	s, err := r.driver.Drive(context.Background(), id, engine.Options{})
	must(r, err)
	return s
}

// calling returns a flow's body that makes these calls in turn, whatever comes of them.
func calling(calls ...engine.Call) func(*engine.Run) {
	return func(run *engine.Run) {
		for _, call := range calls {
			_, _ = engine.Do[any](run, call)
		}
	}
}

func use(tool, args string) engine.Call {
	return engine.Call{Name: tool + "/" + args, Tool: tool, Args: json.RawMessage(args)}
}

// paying makes n calls, a few hundred at a time.
func paying(n int) func(*engine.Run) {
	return func(run *engine.Run) {
		for from := 0; from < n; from += 500 {
			var batch []*engine.Pending
			for i := from; i < min(from+500, n); i++ {
				batch = append(batch, run.Start(use("pay", fmt.Sprintf(`{"account":%d}`, i))))
			}
			for _, p := range batch {
				_ = run.Await(p)
			}
		}
	}
}

func (r *rig) request(method, path, body string) *http.Request {
	q := httptest.NewRequest(method, "http://127.0.0.1:8420"+path, strings.NewReader(body))
	q.Header.Set("Authorization", "Bearer "+r.Token)
	return q
}

func (r *rig) send(q *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	r.ServeHTTP(w, q)
	return w
}

func (r *rig) expect(status int, method, path, body string) string {
	r.Helper()
	w := r.send(r.request(method, path, body))
	if w.Code != status {
		r.Fatalf("%s %s %.200s: %d, want %d: %s", method, path, body, w.Code, status, w.Body)
	}
	return w.Body.String()
}

func get[T any](r *rig, path string) (v T) {
	r.Helper()
	must(r, json.Unmarshal([]byte(r.expect(http.StatusOK, "GET", path, "")), &v))
	return v
}

func decision(q request, verdict, more string) string {
	return fmt.Sprintf(`{"request": %q, "shown": %q, "verdict": %q%s}`, q.ID, q.Shown, verdict, more)
}

// is compares values as they print.
func is(t testing.TB, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}
