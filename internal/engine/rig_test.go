package engine

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/journal/sqlite"
)

// A rig is an engine on a real journal, with one top-level run, "r".
type rig struct {
	*testing.T
	*Engine
	disk      *disk
	tools     map[string]Tool
	rules     map[string]Rule // by flow
	bulkAfter int             // of each flow

	mu       sync.Mutex
	attempts []Attempt
}

// scene runs a test on a clock of its own, which moves only when all else waits.
func scene(t *testing.T, test func(g *rig)) {
	t.Helper()
	if *postgresURL != "" {
		j := emptyPostgres(t)
		synctest.Test(t, func(t *testing.T) { test(rigOn(t, &disk{Journal: j})) })
		return
	}
	synctest.Test(t, func(t *testing.T) { test(newRig(t, t.TempDir())) })
}

func subscene(t *testing.T, name string, test func(g *rig)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { scene(t, test) })
}

func newRig(t *testing.T, dir string) *rig {
	j, err := sqlite.Open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, j.Close()) })
	return rigOn(t, &disk{Journal: j, dir: dir})
}

func rigOn(t *testing.T, d *disk) *rig {
	g := &rig{T: t, disk: d, tools: map[string]Tool{}, rules: map[string]Rule{}}
	g.Engine = &Engine{Store: g.disk, Flows: map[string]Flow{}}
	g.tool("read", Tool{Class: Read}, echo)
	g.tool("send", Tool{}, echo)
	return g
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (g *rig) refused(err error, text string) {
	g.Helper()
	if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), text) {
		g.Errorf("got %v, want a refusal with %q", err, text)
	}
}

// A disk is a journal that can lose its power.
type disk struct {
	*journal.Journal
	dir string // on SQLite

	mu    sync.Mutex
	fatal func(Record) bool
	down  bool
}

var errPower = errors.New("power lost")

func (d *disk) Append(l *journal.Lease, b journal.Batch) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, stored := range b.Records {
		if d.fatal != nil {
			r, err := Decode(stored)
			d.down = d.down || err != nil || d.fatal(r)
		}
	}
	if d.down {
		return errPower
	}
	return d.Journal.Append(l, b)
}

// crashBefore drives the run until it is about to write the given record.
func (g *rig) crashBefore(kind Kind, call string) {
	g.Helper()
	g.crashWhen(func(r Record) bool { return r.Kind == kind && r.Call == call })
}

func (g *rig) crashWhen(fatal func(Record) bool) {
	g.Helper()
	g.disk.fatal = fatal
	if _, err := g.Drive(g.Context(), "r", Options{}); !errors.Is(err, errPower) {
		g.Fatalf("no crash: %v", err)
	}
	g.disk.fatal, g.disk.down = nil, false
}

type body = func(context.Context, Attempt) (Reply, error)

func echo(_ context.Context, a Attempt) (Reply, error) { return Reply{Value: a.Args}, nil }

// slow takes d to do what then does, unless it is stopped.
func slow(d time.Duration, then body) body {
	return func(ctx context.Context, a Attempt) (Reply, error) {
		select {
		case <-time.After(d):
			return then(ctx, a)
		case <-ctx.Done():
			return Reply{}, ctx.Err()
		}
	}
}

// failing returns err from a call's first n attempts.
func failing(n int, err error) body {
	return func(ctx context.Context, a Attempt) (Reply, error) {
		if a.Number <= n {
			return Reply{}, err
		}
		return echo(ctx, a)
	}
}

func using(u Usage) body {
	return func(context.Context, Attempt) (Reply, error) { return Reply{Usage: u}, nil }
}

func (g *rig) tool(name string, tool Tool, execute body) {
	tool.Execute = func(ctx context.Context, a Attempt) (Reply, error) {
		g.mu.Lock()
		g.attempts = append(g.attempts, a)
		g.mu.Unlock()
		return execute(ctx, a)
	}
	g.tools[name] = tool
}

// executed checks the names of all attempts so far, in any order.
func (g *rig) executed(want string) {
	g.Helper()
	g.mu.Lock()
	defer g.mu.Unlock()
	var names []string
	for _, a := range g.attempts {
		names = append(names, a.Call)
	}
	slices.Sort(names)
	equal(g, "executed", strings.Join(names, " "), want)
}

// A script is a flow that completes with the value that it returns.
type script func(r *Run) (any, error)

// inTurn makes calls one after another, and fails with the first that does.
func inTurn(calls ...Call) script {
	return func(r *Run) (last any, err error) {
		for _, c := range calls {
			if last, err = Do[any](r, c); err != nil {
				break
			}
		}
		return last, err
	}
}

// together makes calls all at once, and returns their names as they finished.
func together(calls ...Call) script {
	return func(r *Run) (any, error) {
		for _, c := range calls {
			r.Start(c)
		}
		var order []string
		for range calls {
			p, err := r.Next()
			if err == nil {
				err = p.Result(nil)
			}
			if err != nil {
				return nil, err
			}
			order = append(order, p.Name)
		}
		return strings.Join(order, " "), nil
	}
}

// calls makes a call of tool for each of the names.
func calls(tool string, reserve Usage, names string) (all []Call) {
	for name := range strings.FieldsSeq(names) {
		all = append(all, Call{Name: name, Tool: tool, Args: name, Reserve: reserve})
	}
	return all
}

func call(name, tool string) Call { return calls(tool, Usage{}, name)[0] }

// flow defines a flow, and returns a Start of it that is granted every tool.
func (g *rig) flow(name string, budget Budget, play script) Start {
	g.Flows[name] = Flow{
		BulkAfter: g.bulkAfter,
		Tools:     func(string, Start) (Toolbox, error) { return Toolbox{Tools: g.tools, Rule: g.rules[name]}, nil },
		Run: func(r *Run) (Outcome, error) {
			value, err := play(r)
			if err != nil {
				return Outcome{}, err
			}
			output, err := payload(value)
			return Outcome{State: Succeeded, Cause: Completed, Output: output}, err
		},
	}
	return Start{Flow: name, Budget: budget, Grant: slices.Sorted(maps.Keys(g.tools)), Approvers: listed(approver), Input: json.RawMessage(`0`)}
}

func (g *rig) make(id string, s Start) {
	g.Helper()
	_, err := g.Create(id, s)
	must(g, err)
}

func (g *rig) begin(budget Budget, play script) {
	g.Helper()
	g.make("r", g.flow("main", budget, play))
}

func limit(d Dimension, most int64) Budget { return Budget{d: {Max: most}} }

// drive drives the run to the outcome wanted.
func (g *rig) drive(want string) Status {
	g.Helper()
	return g.driveWith(Options{}, want)
}

func (g *rig) driveWith(o Options, want string) Status {
	g.Helper()
	s, err := g.Drive(g.Context(), "r", o)
	must(g, err)
	return g.stands(s, want)
}

// stands checks an outcome, and that the journal and a replay of it say the same.
func (g *rig) stands(s Status, want string) Status {
	g.Helper()
	stored := g.status(s.ID)
	if s.String() != want || stored.String() != want || stored.Used != s.Used {
		g.Fatalf("the run is %s (%s) with %v, and reads back as %s with %v; want %s", s.Outcome, s.Detail, s.Used, stored.Outcome, stored.Used, want)
	}
	_, err := g.Replay(s.ID)
	must(g, err)
	return s
}

// background drives the run until it waits. What it returns waits for its end.
func (g *rig) background(ctx context.Context, o Options) (end func(want string) Status) {
	var s Status
	done := make(chan error, 1)
	go func() {
		var err error
		s, err = g.Drive(ctx, "r", o)
		done <- err
	}()
	synctest.Wait()
	return func(want string) Status {
		g.Helper()
		must(g, <-done)
		return g.stands(s, want)
	}
}

func (g *rig) status(id string) Status {
	g.Helper()
	s, err := g.Status(id)
	must(g, err)
	return s
}

// dump returns every record of the runs as it is stored.
func (g *rig) dump(ids ...string) string {
	var b strings.Builder
	for _, id := range ids {
		for r, err := range g.disk.Read(id, 0) {
			must(g, err)
			fmt.Fprintf(&b, "%s %s %s\n", r.Kind, r.Body, r.Payload)
		}
	}
	return b.String()
}

func (g *rig) decide(request string, v DecisionKind) {
	g.Helper()
	must(g, g.Decide(g.Context(), "r", Decision{Request: request, Kind: v}, approver))
}

var repair = Options{Repair: func(Start) (json.RawMessage, error) { return json.RawMessage(`1`), nil }}

var approver, stranger = keyFrom(1), keyFrom(2)

func keyFrom(seed byte) ssh.Signer {
	signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(slices.Repeat([]byte{seed}, ed25519.SeedSize)))
	if err != nil {
		panic(err)
	}
	return signer
}

func listed(signer ssh.Signer) []string {
	return []string{string(ssh.MarshalAuthorizedKey(signer.PublicKey()))}
}
