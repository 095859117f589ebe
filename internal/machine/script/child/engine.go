package child

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"modernc.org/libc"
	js "modernc.org/libquickjs"
)

const (
	// pollEvery is how many calls and loop turns pass between looks at the limits.
	pollEvery = 256

	// engineDepth is where the engine throws a stack overflow, which can be caught.
	// Calls are stopped at MaxDepth first, so only deeply nested data gets this far,
	// as in JSON.parse.
	engineDepth = MaxDepth + 16*pollEvery

	messageKept = 4 << 10
	stackKept   = 16 << 10
)

// A host is what an engine runs in.
type host interface {
	send(message []byte)                // must copy message
	sendCall(id int, head, args []byte) // and these
	isOverdue() bool
	fail(Failure) // does not return
}

// An engine is QuickJS, through its C interface: the Go wrapper has no hook for
// allocations or unhandled rejections. It lasts as long as its process, so
// it frees only what would add up.
type engine struct {
	quickjs
	host    host
	heap    *heap
	encoder *encoder
	halting Limit

	handles
	saved handles
}

// handles is all that Go knows of the script, and so is saved and restored with the heap.
type handles struct {
	handler  value
	rejected map[value]int // promises with no handler, and the order they came in
	count    int           // of rejections so far
	waiting  map[int]resolvers
	lastCall int
}

func (h handles) clone() handles {
	h.rejected = maps.Clone(h.rejected)
	h.waiting = maps.Clone(h.waiting)
	return h
}

func newEngine(h host, memory int64) *engine {
	e := &engine{host: h, handles: handles{handler: undefined, rejected: map[value]int{}, waiting: map[int]resolvers{}}}
	e.heap = newHeap(memory, func() { h.fail(Failure{Limit: cmp.Or(e.halting, MemoryLimit)}) })
	e.quickjs = newQuickJS(e.heap)
	e.encoder = newEncoder(e.quickjs)
	js.XJS_SetMaxStackSize(e.tls, e.runtime, engineDepth)
	js.XJS_SetInterruptHandler(e.tls, e.runtime, callback(e.poll), 0)
	js.XJS_SetHostPromiseRejectionTracker(e.tls, e.runtime, callback(e.track), 0)

	object := js.XJS_NewObject(e.tls, e.context)
	e.set(object, "send", e.function("send", e.send))
	e.set(object, "receive", e.function("receive", e.receive))
	e.set(object, "call", e.function("call", e.startCall))
	e.set(object, "resolve", e.function("resolve", e.resolveCall))
	e.set(object, "reject", e.function("reject", e.rejectCall))
	e.set(js.XJS_GetGlobalObject(e.tls, e.context), "__host", object)
	return e
}

func (e *engine) save() {
	e.heap.save(e.tls)
	e.saved = e.clone()
}

func (e *engine) restore() {
	e.heap.restore(e.tls)
	e.handles = e.saved.clone()
}

func (e *engine) run(name string, code []byte) { e.settle(e.eval(name, code)) }

func (e *engine) deliver(message []byte) {
	if e.handler == undefined {
		e.host.fail(Failure{Message: "the script takes no messages: it has not called __host.receive"})
	}
	argument := e.newString(message)
	result := e.call(e.handler, argument)
	e.free(argument)
	e.settle(result)
}

// settle takes the result of entering the script, and runs the jobs that follow.
func (e *engine) settle(result value) {
	ok := !isException(result)
	e.free(result)
	for ok {
		status := js.XJS_ExecutePendingJob(e.tls, e.runtime, 0)
		if status == 0 {
			return
		}
		ok = status > 0
	}
	e.host.fail(e.describe(e.exception()))
}

func (e *engine) send(message, _ value) value {
	if !isString(message) {
		return e.throw("__host.send takes a string")
	}
	e.withBytes(message, e.host.send)
	return undefined
}

func (e *engine) receive(handler, _ value) value {
	e.handler = e.hold(handler) // the old one may be running, so it stays
	return undefined
}

func (e *engine) poll(*libc.TLS, uintptr, uintptr) int32 {
	switch {
	case e.halting != NoLimit:
	case e.tls.StackSlots() > MaxDepth:
		e.halt(DepthLimit)
	case e.host.isOverdue():
		e.halt(CPULimit)
	}
	at[js.TJSContext](e.context).Finterrupt_counter = pollEvery
	return 0
}

// halt ends the script at a limit. It provokes an exception to learn where.
func (e *engine) halt(met Limit) {
	if e.halting != NoLimit {
		e.host.fail(Failure{Limit: e.halting})
	}
	e.halting = met
	e.eval("halt.js", []byte("null.here"))
	e.host.fail(Failure{Limit: met, Stack: e.describe(e.exception()).Stack})
}

// track is told of a promise that is rejected with no handler, and again if it
// gets one.
func (e *engine) track(_ *libc.TLS, _ uintptr, promise, _ value, handled int32, _ uintptr) {
	if handled == 0 {
		e.count++
		e.rejected[e.hold(promise)] = e.count
	} else if _, ok := e.rejected[promise]; ok {
		delete(e.rejected, promise)
		e.free(promise)
	}
}

// unhandled describes the first n rejections that have no handler.
func (e *engine) unhandled(n int) (failures []Failure) {
	promises := slices.SortedFunc(maps.Keys(e.rejected), func(a, b value) int { return e.rejected[a] - e.rejected[b] })
	var reasons []value // taken first, because describing one can run code that frees a promise
	for _, promise := range promises[:min(n, len(promises))] {
		reasons = append(reasons, js.XJS_PromiseResult(e.tls, e.context, promise))
	}
	for _, reason := range reasons {
		failures = append(failures, e.describe(reason))
		e.free(reason)
	}
	return failures
}

func (e *engine) describe(thrown value) Failure {
	if js.XJS_IsError(e.tls, e.context, thrown) != 0 {
		stack := e.get(thrown, "stack")
		defer e.free(stack)
		message := cmp.Or(e.text(thrown), "an error that cannot be shown")
		return Failure{Message: head(message, messageKept), Stack: head(e.text(stack), stackKept)}
	}
	shown := js.XJS_JSONStringify(e.tls, e.context, thrown, undefined, undefined)
	defer e.free(shown)
	return Failure{Message: "thrown: " + head(cmp.Or(e.text(shown), "a value that cannot be shown"), messageKept)}
}

// head stands in for text.Head, whose package is initialised late.
func head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return strings.ToValidUTF8(s[:n], "") + "…"
}
