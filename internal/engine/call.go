package engine

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// A Call is a flow's request of the world.
type Call struct {
	// Name is the call's identity, unique in its run: "lap/3/agent". A resumed
	// flow gets the receipt recorded under that name, whatever Args are now.
	Name string
	Tool string
	Args any
	// Attachment reaches the tool as it is, and not the journal. It is for what the
	// flow rebuilds on each replay, and Args only refer to: a whole conversation.
	Attachment any

	// Reserve is taken from the budget before the call. Its tokens and cost are
	// settled against what the tool reports. The engine adds the step, and the
	// effect if the call is irreversible.
	Reserve Usage
	// UpTo raises the tokens and cost that are reserved, as far as the budget
	// allows. It is for a tool that can fit its work to Attempt.Reserved.
	UpTo Usage
	// Headroom must be left over beyond Reserve, and is not charged: a flow says
	// here what it needs to finish what the call begins. No more than a third of
	// the time budget is kept back this way.
	Headroom Usage
	// Free marks housekeeping, which costs no step.
	Free bool
	// EvenOnFailure marks a note that is written, at no cost, though its flow fails without waiting for it.
	EvenOnFailure bool
	// Key, if set, is the idempotency key in place of the name's own: one from
	// Run.TreeKey, for a call that is the same effect as another.
	Key string
	// Once, if set, is the identity in Name as a person would know it. The call is not
	// made if another run of the tree has had that effect. See once.go.
	Once string
	// Final keeps a failure through a repair. It is for one that the flow takes as
	// an answer and goes on from, such as a person's no.
	Final bool
	// Retries names an earlier call that failed, and that this one makes again. See reopen.go.
	Retries string
	// Paced is for a call that its flow lets go along with many others. Only a few such are under way at once.
	Paced bool
	// StandIn, if set, is the result. The call is judged and journaled, and not made.
	StandIn *StandIn
	// Item names the part of the flow's work that the call is for, the same in a preview as in the real run.
	// Among identical calls, it decides which gets a reused result or a struck entry. A child's calls are within it.
	Item string
	// Guessed marks an effect in a preview whose arguments come from a made-up result. It is held, and not listed.
	Guessed bool

	builtin builtin
	body    *Tool // of a closing call, which is in no toolbox
}

// A builtin is a call that the engine serves itself, and that needs no grant.
type builtin struct {
	sleep time.Duration
	park  bool
	ask   Cause
	text  string
	child *Start

	subject *Subject // of what is asked

	watched   *Pending // a child's call. See parked.go.
	forAnswer bool

	forUnlisted bool  // see list.go
	ahead       *List // likewise
}

// The tool names under which builtins appear in the journal.
const (
	ToolTimer  = "timer"
	ToolPerson = "person"
	ToolNote   = "note"
	ToolChild  = "child"
)

// Wait is a call that ends after d. The time counts against the budget.
func Wait(name string, d time.Duration) Call {
	return Call{Name: name, Tool: ToolTimer, Free: true, builtin: builtin{sleep: d}}
}

// Sleep is a call that ends after d. A run with nothing else to do parks, and
// the time is free.
func Sleep(name string, d time.Duration) Call {
	return Call{Name: name, Tool: ToolTimer, builtin: builtin{sleep: d, park: true}}
}

// Ask is a call that a person completes with a signed decision. Its result is
// their text, and it fails as denied if they reject it.
func Ask(name string, kind Cause, text string) Call {
	return Call{Name: name, Tool: ToolPerson, Free: true, builtin: builtin{ask: kind, text: text}}
}

// Note is a call that only puts value in the journal.
func Note(name string, value any) Call {
	return Call{Name: name, Tool: ToolNote, Args: value, Free: true}
}

// A Class says what to do about an attempt that has an intent and no receipt.
type Class string

const (
	// Opaque cannot be repeated or asked about: a person decides. It is the default.
	Opaque Class = ""
	// Read changes nothing, and runs again.
	Read Class = "read"
	// Keyed is sent again with the same key, which its receiver uses to drop duplicates.
	Keyed Class = "keyed"
	// Lookup is asked about by its key, then recorded or sent.
	Lookup Class = "lookup"
	// Local works inside the workspace. It is recovered by looking, where the
	// tool has a Lookup, and otherwise is safe to run again.
	Local Class = "local"
)

// Irreversible reports whether calls of class c count as effects.
func (c Class) Irreversible() bool { return c != Read && c != Local }

// A Tool is the body of a call.
type Tool struct {
	Class Class
	// Execute makes one attempt. It returns a *Failure if the call is over, or a
	// *Retry if nothing happened. Any other error leaves the attempt in doubt.
	// The reply's usage is charged either way. It must return soon after ctx ends.
	Execute func(ctx context.Context, a Attempt) (Reply, error)
	// Lookup finds out whether an earlier attempt happened, and with what result.
	Lookup func(ctx context.Context, a Attempt) (reply Reply, found bool, err error)
	// KeyTTL is how long a Keyed receiver remembers a key. Zero is DefaultKeyTTL.
	KeyTTL time.Duration
	// InFlight is how long a request that was already sent may take to show in
	// Lookup. "Not found" is believed only after that long. Zero believes it at once.
	InFlight time.Duration
	// Approval makes each call wait for a person.
	Approval bool
	// Outlasts marks a Local tool that writes outside the workspace, and so outside a preview's copy of it.
	Outlasts bool

	// MakeUp, if set, checks the arguments of an effect that a preview holds, and returns a likely result.
	MakeUp func(args json.RawMessage) (any, error)
	// Reusable, if set, reports whether a call's result in a preview is to stand when the run is made for real.
	Reusable func(args json.RawMessage) bool
	// Recalled lets a preview that looks ahead have the results that its run has had. Effects always are.
	Recalled bool
}

// DefaultKeyTTL is the shortest that the common payment APIs keep a key.
const DefaultKeyTTL = 24 * time.Hour

// An Attempt is one try at a call.
type Attempt struct {
	Run, Call  string
	Args       json.RawMessage
	Attachment any
	Key        string // the idempotency key: the same for every attempt, in every process
	Number     int    // from 1
	Intent     int64  // the number of the record that began it; a Lookup has none
	Reserved   Usage  // what was set aside for it
	// Left is what remains of the budgets beyond that, less the headroom in time.
	// Calls under way together share it: only Reserved is this attempt's own.
	Left Usage
	// Enforced lists the limits on tokens and cost that a user set. A tool that
	// cannot measure one of them must say so.
	Enforced []Dimension
	// Remark puts a value in the run's journal while the attempt is under way, and returns once it is on disk.
	Remark func(name string, value any) error
	// Meter draws on the budget a request at a time. A Lookup has none.
	Meter *Meter
}

// A Reply is what an attempt produced, and the tokens and cost that it used.
type Reply struct {
	Value any
	Usage Usage
}

// Plain makes a tool of a function that is safe to run again, and whose errors will
// not mend by that. Only a call that was cut short is left for a resume to repeat.
func Plain[A, R any](class Class, f func(context.Context, A) (R, error)) Tool {
	return Tool{Class: class, Execute: Func(func(ctx context.Context, _ Attempt, args A) (Reply, error) {
		result, err := f(ctx, args)
		if _, failure := errors.AsType[*Failure](err); err != nil && !failure && ctx.Err() == nil {
			err = &Failure{Message: err.Error()}
		}
		return Reply{Value: result}, err
	})}
}

// Func makes an Execute from a function on typed arguments.
func Func[A any](f func(ctx context.Context, a Attempt, args A) (Reply, error)) func(context.Context, Attempt) (Reply, error) {
	return func(ctx context.Context, a Attempt) (Reply, error) {
		var args A
		if err := json.Unmarshal(a.Args, &args); err != nil {
			return Reply{}, &Failure{Message: "bad arguments: " + err.Error()}
		}
		return f(ctx, a, args)
	}
}

// A Failure is a call's final answer of no. It is journaled as the receipt, and
// reaches the flow as the call's error.
type Failure struct {
	Code    string // optional, for the flow to tell failures apart
	Message string
	// Unsure marks a receiver's error that does not prove that nothing happened.
	Unsure bool
}

func (f *Failure) Error() string { return f.Message }

// CodeDenied is the code of a call that a grant, a rule or a person refused.
const CodeDenied = "denied"

// CodeBadResult is the code of a call that happened, but whose result cannot be
// used. No repair makes it again.
const CodeBadResult = "bad_result"

// FailureCode returns the code of the Failure in err, if any.
func FailureCode(err error) string {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Code
	}
	return ""
}

// A Retry says that an attempt did nothing, and may do better later. It costs
// no lap, step or effect.
type Retry struct {
	Code    string // of the Failure that it becomes when the attempts run out
	Message string
	After   time.Duration // zero backs off by itself
	Park    bool          // the wait is long: let the run sleep, with its clock stopped
	Stop    bool          // no attempt can do better in this drive: leave the run interrupted
}

func (r *Retry) Error() string { return r.Message }
