package engine

import (
	"cmp"
	"container/heap"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"unicode/utf8"
)

// ErrStopped tells a flow that its run is parking, exhausted or cancelled. The
// flow should return. Nothing that it does from then on has any effect.
var ErrStopped = errors.New("run stopped")

// ID returns the run's id.
func (r *Run) ID() string { return r.id }

// Input decodes the run's input into v.
func (r *Run) Input(v any) error { return json.Unmarshal(r.start.Input, v) }

// ChangedLimits returns those of the run's limits that a person has changed since it began. A replay sees
// the latest, so a flow may pass them on to a child, but must put one in the journal before it decides by it.
func (r *Run) ChangedLimits() Budget {
	changed := maps.Clone(r.account.budget)
	maps.DeleteFunc(changed, func(d Dimension, limit Limit) bool { return limit == r.start.Budget[d] })
	return changed
}

// Granted returns the names of the tools that the run may call.
func (r *Run) Granted() []string { return r.start.Grant }

// TreeKey returns a key that is the same for an identity in every run of this one's tree.
func (r *Run) TreeKey(identity string) string {
	return derive(cmp.Or(r.start.Tree, r.start.Seed), "\x00"+identity)
}

// Withdraw ends a timer, a request to a person or a child that is held, which the flow
// no longer cares about, with a failure. Any other call goes on.
func (r *Run) Withdraw(p *Pending) {
	if p.err != nil || p.entry.receipt != nil || p.Tool != ToolTimer && p.Tool != ToolPerson && !p.builtin.forUnlisted && !p.held {
		return
	}
	if timer := r.timers[p]; timer != nil {
		timer.Stop()
		delete(r.timers, p)
	}
	for _, place := range []*[]*Pending{&r.todo, &r.queued, &r.blocked} {
		*place = slices.DeleteFunc(*place, func(other *Pending) bool { return other == p })
	}
	var used Usage
	if child := p.entry.child; child != nil {
		used = child.used().pooled()
	}
	r.fail(p, &Failure{Code: CodeWithdrawn, Message: "no longer needed"}, used)
}

// CodeWithdrawn is the code of a call that its flow withdrew.
const CodeWithdrawn = "withdrawn"

// A Pending is a call that a flow has started.
type Pending struct {
	Call
	entry *entry
	args  json.RawMessage
	asked json.RawMessage // the arguments that the flow gave, which an attempt in doubt may override
	tool  Tool
	n     int   // how many calls the flow started before it
	err   error // the flow's own mistake, which never reaches the journal

	committed  bool      // its receipt is on disk
	taken      bool      // and the flow has been told
	permitted  bool      // it has passed its grant, rules and approval
	held       bool      // it is a child that the flow does not want driven yet
	paused     bool      // it waits for a later drive
	short      *shortage // the budget that it lacks
	childShort *shortage // the budget that its child run lacks

	facts        []string // the keys of those on which it was last judged
	turn         *turn    // its claim on them
	turnsCleared int64    // the count of turnTable.cleared when its child run was last driven

	identity string // what it takes a turn on, if it has Once
	second   secondEffect

	approval   string // why it needs approval, if a list's signature is to give that
	caveat     string // the end of that: see Effect.Caveat
	unlisted   bool   // it waits for an entry of a signed list, or its child run does
	withheld   bool   // its arguments are in the journal
	reuseTried bool
}

// Start begins a call and returns at once. Calls run concurrently, and their
// results come from Next or Await.
func (r *Run) Start(c Call) *Pending {
	p := &Pending{Call: c, n: r.begun}
	r.begun++
	r.outstanding++
	p.entry, p.err = r.entryFor(&p.Call)
	if p.err == nil && p.entry.receipt == nil {
		p.args, p.err = payload(c.Args)
		p.asked = p.args
	}
	if p.err != nil || p.entry.receipt != nil {
		r.deliver(p)
	} else {
		r.todo = append(r.todo, p)
	}
	return p
}

// entryFor returns the entry of a call that the flow is starting, or the flow's mistake.
func (r *Run) entryFor(c *Call) (*entry, error) {
	const badName = "the call name %q is empty, already used or not UTF-8"
	if c.Name == "" || !utf8.ValidString(c.Name) {
		return nil, fmt.Errorf(badName, c.Name)
	}
	if c.Tool == ToolPerson && !slices.Contains([]Cause{Approval, Question, Stalled}, c.builtin.ask) {
		return nil, fmt.Errorf("call %s cannot ask a person for %q", c.Name, c.builtin.ask)
	}
	entry, again := r.claim(c.Name)
	if again {
		return nil, fmt.Errorf(badName, c.Name)
	}
	return entry, nil
}

// Next returns the call whose receipt comes next in the journal. The order is
// therefore the same on every replay, however the calls raced the first time.
func (r *Run) Next() (*Pending, error) {
	if r.outstanding == 0 {
		return nil, errors.New("no call is outstanding")
	}
	for !r.stopped {
		for r.results.Len() > 0 {
			if p := heap.Pop(&r.results).(*Pending); !p.taken {
				r.take(p)
				return p, nil
			}
		}
		r.advance()
	}
	return nil, ErrStopped
}

// Ready returns what Next would, if that takes no waiting and no call that the
// flow has yet to start could come before it. Otherwise it returns nil. A flow
// can so take several results before it acts on any, and keep their order.
func (r *Run) Ready() *Pending {
	if r.stopped || r.results.Len() == 0 {
		return nil
	}
	if p := r.results[0]; p.taken || p.err != nil || p.entry.place != r.taken+1 {
		return nil
	}
	p := heap.Pop(&r.results).(*Pending)
	r.take(p)
	return p
}

// WriteNotes commits the notes with Call.EvenOnFailure that have been started, and begins no other call.
// They otherwise stay in memory until the flow next waits, which is too long for one that starts a great many.
func (r *Run) WriteNotes() {
	if r.stopped {
		return
	}
	todo := r.todo
	r.todo = nil
	for _, p := range todo {
		if p.EvenOnFailure {
			r.admit(p)
		} else {
			r.todo = append(r.todo, p)
		}
	}
	r.flush()
}

// Await waits for one call. The results of others keep their turn for Next.
func (r *Run) Await(p *Pending) error {
	for !p.committed && !r.stopped {
		r.advance()
	}
	if r.stopped {
		return ErrStopped
	}
	r.take(p)
	for r.results.Len() > 0 && r.results[0].taken {
		heap.Pop(&r.results)
	}
	return nil
}

// Result decodes the result of a finished call into v, which may be nil.
func (p *Pending) Result(v any) error {
	if p.err != nil {
		return p.err
	}
	if !p.taken {
		return fmt.Errorf("call %s was not awaited", p.Name)
	}
	value, err := p.entry.result()
	if err != nil || v == nil || len(value) == 0 {
		return err
	}
	return json.Unmarshal(value, v)
}

// Used returns the tokens and cost on a finished call's receipt.
func (p *Pending) Used() Usage {
	if p.err != nil || !p.taken {
		return Usage{}
	}
	return p.entry.receipt.Usage
}

// Do makes one call and waits for its result.
func Do[T any](r *Run, c Call) (result T, err error) {
	p := r.Start(c)
	if err := r.Await(p); err != nil {
		return result, err
	}
	err = p.Result(&result)
	return result, err
}

// Fail returns an error that ends the run with the given outcome, or nil if the
// run already failed at this place and a person has repaired it since.
func (r *Run) Fail(at string, o Outcome) error {
	if r.passed[at] {
		return nil
	}
	o.State, o.At = Failed, at
	return failedAt{o}
}

// Interrupt returns an error that leaves the run interrupted, for a fault of this machine's
// that a resume need not meet again. Calls that are under way finish, and no other begins.
func (r *Run) Interrupt(why error) error {
	r.interrupted = why
	return ErrStopped
}

type failedAt struct{ Outcome }

func (f failedAt) Error() string { return f.Detail }

// outcomeOf turns what a flow returned into an outcome.
func outcomeOf(o Outcome, err error) Outcome {
	if failed, ok := errors.AsType[failedAt](err); ok {
		o, err = failed.Outcome, nil
	}
	switch {
	case FailureCode(err) == CodeDenied:
		return Outcome{State: Failed, Cause: Denied, Detail: err.Error()}
	case err != nil:
		return Outcome{State: Failed, Cause: Error, Detail: err.Error()}
	case len(o.Output) > 0 && !json.Valid(o.Output):
		return Outcome{State: Failed, Cause: Error, Detail: "the flow's output is not JSON"}
	case o.State != Succeeded && o.State != Failed, checkTransition(Running, o) != nil:
		return Outcome{State: Failed, Cause: Error, Detail: fmt.Sprintf("a flow cannot end its run as %q", o)}
	}
	return o
}

func (r *Run) deliver(p *Pending) {
	p.committed = true
	heap.Push(&r.results, p)
}

func (r *Run) take(p *Pending) {
	if !p.taken {
		p.taken, p.args, p.Args, p.Attachment = true, nil, nil, nil
		p.asked, p.StandIn, p.builtin.ahead = nil, nil, nil
		r.outstanding--
		if p.err == nil && p.entry.receipt != nil {
			r.taken++
		}
	}
}

// results is a heap of finished calls, in the order of their receipts. Before
// them come the flow's own mistakes, in the order that it made them.
type results []*Pending

func (p *Pending) order() int64 {
	if p.err != nil {
		return math.MinInt64 + int64(p.n)
	}
	return p.entry.receipt.Seq
}

func (h results) Len() int           { return len(h) }
func (h results) Less(i, j int) bool { return h[i].order() < h[j].order() }
func (h results) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *results) Push(p any)        { *h = append(*h, p.(*Pending)) }
func (h *results) Pop() any {
	p := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return p
}
