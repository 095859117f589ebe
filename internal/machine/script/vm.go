package script

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/lapwing/lapwing/internal/machine/script/child"
	"github.com/lapwing/lapwing/internal/text"
)

//go:embed prelude.ts
var preludeSource string

var prelude = sync.OnceValues(func() ([]byte, error) {
	result := api.Transform(preludeSource, api.TransformOptions{Loader: api.LoaderTS, Format: api.FormatIIFE})
	if len(result.Errors) > 0 {
		return nil, bundlerProblems(result.Errors)
	}
	return result.Code, nil
})

// A Fault is the script's own doing: an exception, or a limit that it met, which
// errors.Is finds. Any other error of a VM is the machine's.
type Fault struct {
	Err   error
	Trace string // as from [Program.Trace]; may be empty
}

func (f *Fault) Unwrap() error { return f.Err }

func (f *Fault) Error() string {
	if f.Trace == "" {
		return f.Err.Error()
	}
	frames := strings.Split(f.Trace, "\n")
	frames[0] += ": " + f.Err.Error()
	return strings.Join(frames, "\n  from ")
}

// A VM is a program running in a child process. The program has one global beyond
// the language's own:
//
//	__host: {
//		send(message: string): void;
//		receive(handler: (message: string) => void): void;
//		call(head: string, args: unknown): Promise<unknown>;
//		resolve(id: number, value: unknown): void;
//		reject(id: number, reason: unknown): void;
//	}
//
// call sends its head, its arguments as JSON and a new id. Its promise is settled by
// [VM.Resolve], or by the program itself when a message tells it to.
//
// The program has one turn for each message or result, in which all promise jobs run. So nothing
// depends on how they are batched, and a [Fault] comes after all that was sent in earlier turns.
//
// Its first error ends a VM, and is returned by every later call. Close may be
// called at any time from any goroutine; the other methods one at a time.
type VM struct {
	*process
	sent    []Message // while loading, and not yet returned
	err     error
	reading bool      // a reply, or was when its handler panicked
	leave   sync.Once // the process, which may then be another VM's
}

// A Message is what a script sends, or a call that it makes.
type Message struct {
	Text []byte // or a call's head
	ID   int    // of a call, from 1 up
	Args []byte // of a call, as JSON
}

// Start loads p in a new child process, which ends with this one at the latest.
func Start(p Program, limits Limits) (*VM, error) { return load(p, limits, false) }

func load(p Program, limits Limits, reusable bool) (*VM, error) {
	if limits.CPU < 0 || limits.Memory < 0 || limits.Output < 0 {
		return nil, errors.New("start script: negative limit")
	}
	limits = limits.withDefaults()
	process, err := spawn(p, limits)
	if err != nil {
		return nil, fmt.Errorf("start script: %w", err)
	}
	vm := &VM{process: process}
	first, err := prelude() // while the child starts
	if err != nil {
		vm.Close()
		return nil, fmt.Errorf("start script: %w", err)
	}
	setup := child.Setup{CPU: limits.CPU, Memory: limits.Memory, Output: limits.Output, Parent: os.Getpid(), Reusable: reusable}
	vm.unsent = child.AppendFrame(vm.unsent, child.Load, child.Encode(setup))
	vm.unsent = child.AppendFrame(vm.unsent, child.Message, first)
	vm.unsent = child.AppendFrame(vm.unsent, child.Message, []byte(p.code))
	if _, err := vm.await(func(m Message) { vm.greeting = append(vm.greeting, m) }); err != nil {
		return nil, err
	}
	vm.sent = vm.greeting
	return vm, nil
}

// Post hands a message to the script's handler, which may begin on it at once. It never blocks.
func (vm *VM) Post(message []byte) {
	if vm.err == nil {
		vm.unsent = child.AppendFrame(vm.unsent, child.Message, message)
		vm.offer()
	}
}

// Resolve gives a call its value, which is JSON, in its turn among the messages. It never blocks.
func (vm *VM) Resolve(id int, value []byte) {
	if vm.err == nil {
		vm.unsent = child.AppendResult(vm.unsent, id, value)
		vm.offer()
	}
}

// Receive returns once the script has had its turn for all that has been posted or resolved. It gives
// handle what the script sends, while the script works on. What handle posts is for the next Receive.
func (vm *VM) Receive(handle func(Message)) error {
	sent := vm.sent
	vm.sent = nil
	vm.request(child.Sync)
	for _, m := range sent {
		handle(m)
	}
	_, err := vm.await(handle)
	return err
}

// Send posts messages, and returns the texts that it then receives.
func (vm *VM) Send(messages ...[]byte) (texts [][]byte, err error) {
	for _, message := range messages {
		vm.Post(message)
	}
	err = vm.Receive(func(m Message) { texts = append(texts, m.Text) })
	return texts, err
}

// Unhandled returns the oldest rejections, up to 20, of promises that have no
// handler so far. A script may await a promise well after it was rejected, so ask
// when the script says that it has finished.
func (vm *VM) Unhandled() ([]*Fault, error) {
	vm.request(child.Unhandled)
	return vm.await(func(m Message) { vm.sent = append(vm.sent, m) })
}

// Close ends the child process, and with it any Receive in progress.
func (vm *VM) Close() {
	vm.leave.Do(func() { _ = vm.end() })
}

func (vm *VM) request(kind child.Kind) {
	if vm.err == nil {
		vm.unsent = child.AppendFrame(vm.unsent, kind, nil)
	}
}

// await sends what is unsent, and reads to the end of the reply.
func (vm *VM) await(handle func(Message)) (rejections []*Fault, err error) {
	if vm.err != nil {
		return nil, vm.err
	}
	vm.reading = true
	wait := vm.flush()
	rejections, vm.err = vm.readReply(handle)
	wait()
	vm.reading = false
	return rejections, vm.err
}

func (vm *VM) readReply(handle func(Message)) (rejections []*Fault, err error) {
	for {
		kind, payload, err := child.ReadFrame(vm.replies, nil)
		switch {
		case err != nil:
			return nil, vm.whyEnded()
		case kind == child.Message:
			handle(Message{Text: payload})
		case kind == child.Call:
			id, head, args := child.SplitCall(payload)
			handle(Message{Text: head, ID: id, Args: args})
		case kind == child.Rejection:
			rejections = append(rejections, vm.fault(payload))
		case kind == child.Done:
			return rejections, nil
		default:
			_ = vm.end()
			return nil, vm.fault(payload)
		}
	}
}

func (vm *VM) fault(payload []byte) *Fault {
	var f child.Failure
	if err := json.Unmarshal(payload, &f); err != nil {
		return &Fault{Err: err}
	}
	fault := &Fault{errors.New(text.Printable(f.Message)), vm.program.Trace(f.Stack)}
	if f.Limit != child.NoLimit {
		fault.Err = vm.limits.explain(f.Limit)
	}
	return fault
}
