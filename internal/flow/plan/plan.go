// Package plan is the flow that runs a TypeScript program. plan.go passes its
// requests to the engine, and ops.go lists what it can ask for.
package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/text"
)

// version changes only if calls are named, or held back, in another way.
const version = 2

// bulkAfter is how many routine calls of each tool a plan's reports list. They only count the rest.
const bulkAfter = 1000

// A plan is the flow's state. The program's own is in its VM, and both are
// rebuilt from receipts on each resume.
type plan struct {
	run *engine.Run
	program.Program
	code script.Program

	waiting map[*engine.Pending]func(*engine.Pending)
	replies [][]byte        // for the program, in order
	failure *engine.Pending // the next result, once the program has had those
	ending  *engine.Outcome

	waitingChildren int // how many of the waiting calls are child runs

	skipped dryRunLog
	origin  string // the snapshot from before the plan, if its rules need one
	madeUp  int    // answers of models, in a dry run
	names   names
	once    map[string]*identity
	repeats repeatGuard
	watch   listWatch
	slept   bool       // in a preview
	queue   *loopQueue // if it has jobs

	resultTypes map[string]service.ResultType // by tool
}

// A request is something that the program asks for. It is read warily: the
// program can forge any request, so none may do more than its grant allows.
type request struct {
	ID   int             `json:"id"`
	Op   string          `json:"op"`
	Args json.RawMessage `json:"args"`
	Tool string          `json:"tool"`
	Once string          `json:"once"`
	Mock json.RawMessage `json:"mock"` // in a dry run, the user's stand-in for the result
}

// anyString lets JSON hold what a JavaScript string can: half of a surrogate pair.
var anyString = jsontext.AllowInvalidUTF8(true)

// play passes requests from the program to the engine, and results back in the
// order of the journal. When the run stops, the program is not told: it cannot
// catch its own exhaustion or cancellation.
func play(r *engine.Run) (engine.Outcome, error) {
	p := &plan{run: r, waiting: map[*engine.Pending]func(*engine.Pending){}, once: map[string]*identity{}, skipped: dryRunLog{}}
	p.names, p.repeats = loadRepair(r.Repair())
	p.names.started = r.Started
	outcome, err := p.play()
	if errors.Is(err, script.ErrKilled) { // no fault of the plan's, and a resume rebuilds its state
		return engine.Outcome{}, r.Interrupt(err)
	}
	return outcome, err
}

func (p *plan) play() (_ engine.Outcome, err error) {
	if err := p.run.Input(&p.Program); err != nil {
		return engine.Outcome{}, err
	}
	if p.code, err = p.Build(); err != nil {
		return engine.Outcome{}, err
	}
	if err := p.previewFirst(); err != nil {
		return engine.Outcome{}, err
	}
	if err := p.markOrigin(); err != nil {
		return engine.Outcome{}, err
	}
	if err := p.openQueue(); err != nil {
		return engine.Outcome{}, err
	}
	vm, err := script.Start(p.code, script.Limits{})
	if err != nil {
		return engine.Outcome{}, err
	}
	defer vm.Close()

	p.send(struct {
		ID    int             `json:"id"`
		Value json.RawMessage `json:"value,omitempty"`
		Dry   bool            `json:"dry"`
		Bare  bool            `json:"bare"`
		Held  []string        `json:"held,omitzero"`
	}{0, service.QuoteLongIntegers(p.Input), p.DryRun, p.InputIsOptional(), p.heldTools()})
	p.watchUnlisted()
	for err == nil {
		switch {
		case len(p.replies) > 0:
			err = p.exchange(vm)
		case p.hasFailed():
			return *p.ending, nil
		case p.watch.due:
			err = p.signFurther()
		case p.hasCallsUnderWay():
			if p.ending != nil {
				p.withdraw()
			}
			err = p.collect()
		case p.release():
		case p.ending != nil:
			p.endWatch()
			if err := unhandledRejection(vm); err != nil {
				return engine.Outcome{}, err
			}
			return *p.ending, p.finish()
		default:
			err = errors.New("the plan waits on a promise that nothing can settle")
		}
		if err == nil && len(p.replies) == 0 && !p.hasFailed() {
			err = p.advanceQueue()
		}
	}
	return engine.Outcome{}, err
}

func (p *plan) hasFailed() bool { return p.ending != nil && p.ending.State == engine.Failed }

// finish does what stands between a plan that has returned and its success.
func (p *plan) finish() error {
	if err := p.judgeChanges(); err != nil {
		return err
	}
	_, err := p.saveChanges()
	return err
}

// withdraw drops the timers and questions of a plan that has returned, such as the
// losers of a race. The program never hears of them again.
func (p *plan) withdraw() {
	byName := func(a, b *engine.Pending) int { return strings.Compare(a.Name, b.Name) }
	for _, call := range slices.SortedFunc(maps.Keys(p.waiting), byName) {
		if (call.Tool == engine.ToolTimer || call.Tool == engine.ToolPerson) && slices.Contains([]string{"sleep", "approve", "ask"}, What(call.Name)) {
			p.run.Withdraw(call)
			p.waiting[call] = func(*engine.Pending) {}
		}
	}
}

// held returns what the plan may call: its run's grant, or less since a repair.
func (p *plan) held() []string {
	if p.Held != nil {
		return p.Held
	}
	return p.run.Granted()
}

// unhandledRejection fails a plan that has returned without ever looking at a call that failed.
func unhandledRejection(vm *script.VM) error {
	rejections, err := vm.Unhandled()
	if err != nil || len(rejections) == 0 {
		return err
	}
	return fmt.Errorf("the plan returned, but a promise that it never awaited had failed: %w", rejections[0])
}

// exchange gives the program its replies, and begins what it then asks for.
func (p *plan) exchange(vm *script.VM) error {
	requests, err := vm.Send(p.replies...)
	p.replies = p.replies[:0]
	for _, encoded := range requests {
		var q request
		if err != nil || p.hasFailed() {
			break
		}
		if err = jsonv2.Unmarshal(encoded, &q, anyString); err == nil {
			p.serve(q)
		}
	}
	return err
}

// collect waits for one result, and takes as many more as are ready. How many that
// is differs on a replay, so nothing may depend on it: a failure, which can free an
// identity or start another call, waits until the program has acted on all before it.
func (p *plan) collect() (err error) {
	call := p.failure
	p.failure = nil
	if call == nil {
		call, err = p.run.Next()
	}
	for ; call != nil; call = p.run.Ready() {
		if len(p.replies) > 0 && call.Result(nil) != nil {
			p.failure = call
			break
		}
		then := p.waiting[call]
		delete(p.waiting, call)
		p.names.forget(call.Name)
		if call.Tool == engine.ToolChild {
			p.waitingChildren--
		}
		then(call)
		if call.Tool == engine.ToolWatch && p.watch.asked { // the program must answer first
			break
		}
		p.watchUnlisted()
		if p.repeats.watching() || p.queue != nil { // what those hold back depends on each result in turn
			break
		}
	}
	return err
}

// call starts a call, and has then given its result in its turn.
func (p *plan) call(c engine.Call, then func(*engine.Pending)) *engine.Pending {
	call := p.run.Start(c)
	p.waiting[call] = then
	if c.Tool == engine.ToolChild {
		p.waitingChildren++
	}
	return call
}

// note puts a value in the journal, at the cost of a step.
func (p *plan) note(name string, value any, then func()) {
	call := engine.Note(name, value)
	call.Free = false
	p.call(call, func(*engine.Pending) { then() })
}

// Aside is what a plan's journal calls a request that was settled with no call of its own.
const Aside = "aside"

// replyWithoutCall settles a request that is refused, or that shares another's result. It
// goes through the journal all the same. That fixes its place among the results, and
// lets a budget or a signal stop a plan that makes such requests without end.
func (p *plan) replyWithoutCall(q request, value any, err error) {
	why := "it needs no call"
	if err != nil {
		why = text.Head(err.Error(), 4<<10)
	}
	same, _ := json.Marshal([]any{q.Op, q.Tool, q.Once, q.Args}) // each part has been JSON before
	p.note(p.names.next(Aside, same), q.explain(why), func() { p.reply(q, value, err) })
}

// explain names the request's tool in a message, unless the tool has done so.
func (q request) explain(message string) string {
	if q.Tool == "" || strings.HasPrefix(message, q.Tool+": ") {
		return message
	}
	return q.Tool + ": " + message
}

func (p *plan) send(message any) {
	encoded, _ := json.Marshal(message) // each part has been JSON before
	p.replies = append(p.replies, encoded)
}

// reply settles a request with a value or an error.
func (p *plan) reply(q request, value any, err error) {
	if result, ok := value.(json.RawMessage); ok && q.Op == "tool" && len(result) > 0 && err == nil && !p.DryRun {
		p.deliver(q, result)
		return
	}
	type failure struct {
		Message string `json:"message"`
		Code    string `json:"code"`
		Run     string `json:"run,omitempty"`
	}
	message := struct {
		ID    int      `json:"id"`
		Value any      `json:"value,omitempty"`
		Error *failure `json:"error,omitempty"`
	}{ID: q.ID, Value: value}
	if child, ok := errors.AsType[childError](err); ok {
		message.Value = nil
		message.Error = &failure{err.Error(), string(child.cause), child.run}
	} else if err != nil {
		message.Value = nil
		message.Error = &failure{Message: q.explain(err.Error()), Code: engine.FailureCode(err)}
	}
	p.send(message)
}

// forward returns a then that settles a request with its call's result as it is.
func (p *plan) forward(q request) func(*engine.Pending) {
	return func(call *engine.Pending) {
		var value json.RawMessage
		if err := call.Result(&value); err != nil || value == nil {
			p.reply(q, value, err)
		} else { // most replies come this way, and are JSON already
			p.deliver(q, value)
		}
	}
}

// verifying comes before the calls of the plan's verify.
func (p *plan) verifying(request) error {
	p.names.scope = fmt.Sprint("verify", p.repeats.repair, "-")
	return nil
}

type returned struct {
	Output   json.RawMessage `json:"output"`
	Verified *bool           `json:"verified"`
}

func (p *plan) returned(_ request, r returned) error {
	o := engine.Outcome{State: engine.Succeeded, Cause: engine.Completed, Detail: "the plan ran to its end", Output: r.Output}
	if r.Verified != nil && *r.Verified {
		o.Cause, o.Detail = engine.Verified, "the plan's verify passed"
	} else if r.Verified != nil {
		o.State = engine.Failed
		o.Cause = engine.Error
		o.Detail = "the plan's verify did not pass its output"
	}
	if p.Rehearse { // on made-up results, a verify that fails is only worth a mention
		o = engine.Outcome{State: engine.Succeeded, Cause: engine.Completed, Output: p.skipped.summary(o.Detail + ", returning " + text.OneLine(string(r.Output), 600))}
	}
	p.ending = &o
	return nil
}

// struckOutput tells a parent that its child failed only for an effect that a person struck out.
const struckOutput = `"struck"`

type thrown struct{ Message, Stack, Code string }

func (p *plan) thrown(_ request, t thrown) error {
	o := engine.Outcome{State: engine.Failed, Cause: engine.Error, Detail: strings.TrimSpace(fmt.Sprintf("%s\n%s", text.Head(t.Message, 4<<10), program.Trace(p.code.Trace(t.Stack))))}
	if t.Code == string(engine.Denied) || t.Code == string(engine.Impossible) {
		o.Cause = engine.Cause(t.Code)
	}
	if t.Code == engine.CodeStruck {
		o.Cause = engine.Denied
		if _, keeps := p.run.Listed(); !keeps {
			o.Output = json.RawMessage(struckOutput)
		}
	}
	p.ending = &o
	return nil
}
