// Package plan is the flow that runs a TypeScript program. plan.go passes its
// requests to the engine, and ops.go lists what it can ask for.
package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	vm   *script.VM

	waiting map[*engine.Pending]func(*engine.Pending)
	replied bool            // the program has had replies, and what it asks for next has yet to be read
	serving bool            // that is being read
	failure *engine.Pending // the next result, once it has acted on those
	ending  *engine.Outcome

	waitingChildren int // how many of the waiting calls are child runs
	newLogs         int // lines of the log that have yet to be written, since the plan last waited

	skipped   dryRunLog
	origin    string // the snapshot from before the plan, if its rules need one
	madeUp    int    // answers of models, in a dry run
	names     names
	once      map[string]*identity
	repeats   repeatGuard
	watch     listWatch
	slept     bool       // in a preview
	twin      *twin      // likewise
	metStrike bool       // the program has been told of an effect that a person struck out
	queue     *loopQueue // if it has jobs

	requests requestReader
	outside  map[string]*outsideTool // by name
}

// play passes requests from the program to the engine, and results back in the
// order of the journal. When the run stops, the program is not told: it cannot
// catch its own exhaustion or cancellation.
func play(r *engine.Run) (engine.Outcome, error) {
	p := &plan{run: r, waiting: map[*engine.Pending]func(*engine.Pending){}, once: map[string]*identity{}, skipped: dryRunLog{}}
	p.outside = map[string]*outsideTool{}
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
	if p.vm, err = script.Acquire(p.code, script.Limits{}); err != nil {
		return engine.Outcome{}, err
	}
	defer p.vm.Release()

	p.send(p.opening())
	p.openTwin()
	defer p.twin.close()
	p.watchUnlisted()
	for err == nil {
		switch {
		case p.replied:
			err = p.serveRequests()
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
			if err := unhandledRejection(p.vm); err != nil {
				return engine.Outcome{}, err
			}
			return *p.ending, p.finish()
		default:
			err = errors.New("the plan waits on a promise that nothing can settle")
		}
		if err == nil && !p.replied && !p.hasFailed() {
			err = p.advanceQueue()
		}
	}
	return engine.Outcome{}, err
}

// An opening is the program's first message.
type opening struct {
	Value json.RawMessage `json:"value,omitempty"`
	Dry   bool            `json:"dry"`
	Bare  bool            `json:"bare"`
	Held  []string        `json:"held,omitzero"`
	Items bool            `json:"items,omitempty"`
}

func (p *plan) opening() opening {
	return opening{Value: service.QuoteLongIntegers(p.Input), Dry: p.DryRun, Bare: p.InputIsOptional(), Held: p.heldTools(), Items: p.namesItems()}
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

// serveRequests begins what the program asks for in answer to its replies, while it is still at work on later ones.
func (p *plan) serveRequests() error {
	p.replied = false
	p.serving = true
	p.newLogs = 0
	var unreadable error
	err := p.vm.Receive(func(m script.Message) {
		if unreadable != nil || p.hasFailed() {
			return
		}
		var q request
		if q, unreadable = p.requests.read(m); unreadable != nil {
			return
		}
		p.serve(q)
		if p.mayRunAhead() {
			p.settleReady(p.run.Ready())
		}
	})
	p.serving = false
	if p.hasFailed() { // whether the program went on to a fault depends on how many replies it had
		return nil
	}
	return cmp.Or(unreadable, err)
}

// mayRunAhead reports whether the program may be given more results before it has acted on those it has. A replay
// has each as soon as its call is begun, and so the program need never wait. The exceptions are those of settleReady.
func (p *plan) mayRunAhead() bool {
	listed, _ := p.run.Listed()
	return p.failure == nil && p.ending == nil && !listed && p.queue == nil && !p.repeats.watching() && !p.repeats.widening
}

// collect waits for one result, and takes as many more as are ready.
func (p *plan) collect() (err error) {
	call := p.failure
	p.failure = nil
	if call == nil {
		call, err = p.run.Next()
	}
	p.settleReady(call)
	return err
}

// settleReady acts on a result, if there is one, and on those that are ready after it. How many
// that is differs on a replay, so nothing may depend on it: a failure, which can free an
// identity or start another call, waits until the program has acted on all before it.
func (p *plan) settleReady(call *engine.Pending) {
	for ; call != nil; call = p.run.Ready() {
		if (p.replied || p.serving) && mayBeFailure(call) {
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
}

// mayBeFailure is also true of any bootstrap, which is taken up as soon as the program asks
// for it again. A child plan is taken up only when its check is over, in the order of the journal.
func mayBeFailure(call *engine.Pending) bool {
	return call.Result(nil) != nil || call.Tool == engine.ToolChild && What(call.Name) == "bootstrap"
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

// note puts a value in the journal.
func (p *plan) note(name string, value any, then func()) {
	p.call(paidNote(name, value), func(*engine.Pending) { then() })
}

// paidNote costs a step, so that a budget stops a plan which makes notes without end.
func paidNote(name string, value any) engine.Call {
	call := engine.Note(name, value)
	call.Free = false
	return call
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
	p.post(encoded)
}

func (p *plan) post(message []byte) {
	p.twin.tell(message)
	p.vm.Post(message)
	p.replied = true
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
	p.metStrike = p.metStrike || message.Error != nil && message.Error.Code == engine.CodeStruck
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
	o.Detail += p.strikeAdvice(t)
	p.ending = &o
	return nil
}
