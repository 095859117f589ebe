// Package engine drives runs. A run is a flow, which is deterministic code, and
// the calls through which it reaches the world. The engine puts every call on
// one path (path.go), keeps the budget (ledger.go), and journals enough that a
// flow replayed against its receipts (flow.go) goes on where it left off.
package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"

	"github.com/lapwing/lapwing/internal/journal"
)

// A Store keeps runs' records. See journal.Journal for the meaning of each method.
type Store interface {
	Create(run string, first journal.Batch) error
	Own(run string) (*journal.Lease, error)
	Owned(run string) bool
	Holds(*journal.Lease) error
	Append(*journal.Lease, journal.Batch) error
	Discard(*journal.Lease) error
	Read(run string, after int64) iter.Seq2[journal.Record, error]
	Summary(run string) ([]byte, error)
	Length(run string) (int64, error)
	List(prefix string) ([]journal.Listing, error)
	Post(run string, body []byte) (int64, error)
	Inbox(run string) ([]journal.Message, error)
}

// An Engine drives the runs of one store.
type Engine struct {
	Store Store
	Flows map[string]Flow
	// Machine names this one, among those that share the store. See placement.go.
	Machine string
	// Watch, if set, sees each record once it is committed. Runs of one tree
	// call it from several goroutines.
	Watch func(Summary, Record)
	// WatchStream, if set, likewise sees each item that a call adds to its [Stream].
	WatchStream func(run, call string, item json.RawMessage)
	// Trace is a second Watch, for a tracer that lasts as long as the engine.
	Trace func(Summary, Record)
	// Variables, if set, returns those of a top-level run's variables that are set. See variables.go.
	Variables func(Start) map[string]string
}

// A Flow is one kind of run.
type Flow struct {
	// Version changes when Run would no longer make sense of older receipts.
	// Runs begun under another version are refused, unless Migrate takes them.
	Version int
	// Migrate, if set, is called before a run of an earlier version goes on.
	Migrate Migrator
	// BulkAfter, if set, lets a run make any number of calls. After so many of one tool, those that succeed
	// are dropped from memory (archive.go), and routine ones from a skim (checkpoint.go).
	BulkAfter int
	// Run does no I/O and reads no clock. It returns a succeeded or failed
	// outcome; an error fails the run.
	Run func(r *Run) (Outcome, error)
	// Tools describes what the run can call. Replay uses it too, so it must
	// start nothing: that is for Open.
	Tools func(run string, s Start) (Toolbox, error)
}

// A Toolbox is the tools of one run, with whatever they need in order to work.
type Toolbox struct {
	Tools map[string]Tool
	// Rule, if set, judges the calls of this run and of every run beneath it.
	Rule Rule
	// Observe, if set, is told of each of those calls once it is permitted, and again
	// when it is over. It hears first of all that the journal holds already.
	Observe func(CallEvent)
	// CopyRule, if set, returns a Rule and an Observe that have heard of nothing yet, for a preview beneath the run.
	CopyRule func() RuleCopy
	// Open, if set, is called before the run moves, and what it returns is
	// called with the state in which it stops. ctx ends any wait.
	Open func(ctx context.Context) (release func(State), err error)
}

// A Start is what a run is made from. It never changes, except that a person
// may set another budget, or repair the input of a run that failed, and that a
// release may migrate it.
type Start struct {
	Flow      string          `json:"flow"`
	Title     string          `json:"title,omitempty"`
	Workspace string          `json:"workspace,omitempty"`
	Input     json.RawMessage `json:"-"`
	Budget    Budget          `json:"budget,omitempty"`
	// Grant names every tool that the run may call.
	Grant []string `json:"grant,omitempty"`
	// Approvers holds the public keys whose decisions count, as lines of an
	// authorized_keys file.
	Approvers []string `json:"approvers,omitempty"`
	// Deputy makes a child's every ending but success its parent's too. See deputy.go.
	Deputy bool `json:"deputy,omitempty"`
	// Preview holds every effect of the run, and of those beneath it. See preview.go.
	Preview bool `json:"preview,omitempty"`
	// LooksAhead has a preview reuse all the results of the run that keeps a list above it.
	LooksAhead bool `json:"looks_ahead,omitempty"`
	// KeepsList holds effects to the lists that a person signs in this run, and to that of the
	// parent's call ListFrom. The engine sets Listed for this run and those beneath. See list.go.
	KeepsList bool   `json:"keeps_list,omitempty"`
	ListFrom  string `json:"list_from,omitempty"`
	Listed    bool   `json:"listed,omitempty"`
	// Again says that the user wants it beside any earlier run of the same work.
	Again bool `json:"again,omitempty"`
	// Hosted marks a run whose laps a user's own session does, so that nothing resumes it unasked.
	Hosted bool `json:"hosted,omitempty"`
	// Queue, if set, leaves the run to that queue's workers. Machine binds it to
	// one machine, as every run with no queue is bound to the one that made it.
	Queue   string `json:"queue,omitempty"`
	Machine string `json:"machine,omitempty"`

	// Set by the engine.
	Version int    `json:"version"`
	Parent  string `json:"parent,omitempty"`
	Tree    string `json:"tree,omitempty"` // of a child: its top-level run's seed
	Item    string `json:"item,omitempty"` // of a child: see Call.Item
	Seed    string `json:"seed"`           // random; idempotency keys derive from it
}

// ErrRefused marks a request that was turned down without changing anything: the user's to mend.
var ErrRefused = errors.New("refused")

type refusal struct{ error }

func (refusal) Is(target error) bool { return target == ErrRefused }
func (r refusal) Unwrap() error      { return r.error }

// Refuse is fmt.Errorf for an error that is also ErrRefused.
func Refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// CheckName holds a run's id, or anything else that is named like one, to what is safe in a path and a command.
func CheckName(what, name string) error {
	if !validName.MatchString(name) {
		return Refuse("bad %s %q: use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit", what, name)
	}
	return nil
}

// NewID returns a random id for a run.
func NewID() string { return strings.ToLower(rand.Text()[:8]) }

// Create makes a top-level run, for Drive to start, and returns its id. An
// empty id asks for a random one.
func (e *Engine) Create(id string, s Start) (string, error) {
	if id == "" {
		id = NewID()
	}
	if err := CheckName("id", id); err != nil {
		return "", err
	}
	s.Parent, s.Tree, s.Deputy = "", "", false
	if s.Queue == "" {
		s.Machine = e.Machine
	}
	return id, e.create(id, s)
}

func (e *Engine) create(id string, s Start) error {
	flow, ok := e.Flows[s.Flow]
	if !ok {
		return Refuse("unknown flow %q", s.Flow)
	}
	s.Version, s.Seed = flow.Version, rand.Text()
	s.KeepsList = s.KeepsList && !s.Preview
	s.Listed = (s.Listed || s.KeepsList) && !s.Preview
	w := &writer{engine: e, history: newHistory(id, nil)}
	bound, err := e.bindSubmitted(s)
	if err != nil {
		return err
	}
	w.record(Record{Kind: KindStart, Start: &s, Payload: s.Input, Variables: bound})
	return w.commitWith(func(b journal.Batch) error { return e.Store.Create(id, b) })
}

// Discard removes a run that did no work, as if it had never been asked for.
func (e *Engine) Discard(id string) error {
	w, err := e.own(newHistory(id, nil))
	if err != nil {
		return err
	}
	defer w.release()
	if w.start.Parent != "" || len(w.children) > 0 || w.used()[Effects] > 0 || !w.outcome.BadInput && w.seq > 1 {
		return Refuse("run %s has begun its work, and is kept", id)
	}
	return e.Store.Discard(w.lease)
}

// flow returns the code for a run, and its tools.
func (e *Engine) flow(h *history) (Flow, Toolbox, error) {
	if err := e.checkVersions(h); err != nil {
		return Flow{}, Toolbox{}, err
	}
	flow := e.Flows[h.start.Flow]
	toolbox, err := flow.Tools(h.id, h.start)
	if err != nil {
		return Flow{}, Toolbox{}, refusal{err}
	}
	return flow, toolbox, nil
}

// checkVersions refuses a run if its flow, or that of an unfinished run beneath
// it, has changed since it began.
func (e *Engine) checkVersions(h *history) error {
	switch flow, ok := e.Flows[h.start.Flow]; {
	case h.seq == 0:
	case !ok:
		return Refuse("run %s has the flow %q, which this program does not have; it was left untouched", h.id, h.start.Flow)
	case flow.Version != h.start.Version && !e.outdated(h):
		return Refuse("run %s began under version %d of the flow %q, and this program has version %d; it was left untouched",
			h.id, h.start.Version, h.start.Flow, flow.Version)
	}
	for _, child := range h.openChildren() {
		if err := e.checkVersions(child); err != nil {
			return err
		}
	}
	return nil
}

// Records yields a run's records after number after, checking the chain.
func (e *Engine) Records(id string, after int64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for stored, err := range e.Store.Read(id, after) {
			if err != nil {
				yield(Record{}, err)
				return
			}
			r, err := Decode(stored)
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// unseenBy yields the records that h has yet to apply. Only a first reading can be a skim.
func (e *Engine) unseenBy(h *history, skim bool) iter.Seq2[Record, error] {
	if skim && h.seq == 0 {
		return e.Skim(h.id)
	}
	return e.Records(h.id, h.seq)
}

// catchUp applies the records that h has not seen, up to number last, and
// attaches its unfinished child runs, whose spending is part of its own.
func (e *Engine) catchUp(h *history, last int64) error {
	for r, err := range e.unseenBy(h, !h.playable) {
		if err != nil {
			return err
		}
		if r.Seq > last {
			break
		}
		if r.Start != nil && h.playable && e.Flows[r.Start.Flow].BulkAfter > 0 {
			h.outline = newOutline(e.Flows[r.Start.Flow].BulkAfter)
			h.archive = newArchive(e.Store, h.id)
		}
		if err := h.applyStored(&r); err != nil {
			return err
		}
	}
	h.account.confirm()
	for _, c := range h.children {
		if c.receipt != nil {
			continue
		}
		if c.child == nil {
			c.child = h.newChild(c.childID)
		}
		// A crash can fall between a child's intent and its first record.
		if err := e.catchUp(c.child, Unlimited); err != nil && !errors.Is(err, journal.ErrNotFound) {
			return err
		}
	}
	return nil
}

// load skims a run.
func (e *Engine) load(id string) (*history, error) {
	h := newHistory(id, nil)
	return h, e.catchUp(h, Unlimited)
}
