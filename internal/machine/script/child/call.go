package child

import js "modernc.org/libquickjs"

// A script could make calls with messages alone. But every call of a plan passes
// here, and the same work takes several times as long in the interpreter.

var null = []byte("null")

// startCall sends a call, and returns the promise of its result. Arguments that have no JSON reject it.
func (e *engine) startCall(head, args value) value {
	if !isString(head) {
		return e.throw("__host.call takes a string")
	}
	promise, r := e.newPromise()
	if isException(promise) {
		return promise
	}
	send := func(args []byte) {
		e.lastCall++
		e.waiting[e.lastCall] = r
		e.withBytes(head, func(head []byte) { e.host.sendCall(e.lastCall, head, args) })
	}
	if text, ok := e.encoder.encode(args); ok {
		send(text)
		return promise
	}
	encoded := js.XJS_JSONStringify(e.tls, e.context, args, undefined, undefined)
	defer e.free(encoded)
	switch {
	case isException(encoded):
		reason := e.exception()
		e.free(e.finish(r, r.reject, reason))
		e.free(reason)
	case isString(encoded):
		e.withBytes(encoded, send)
	default:
		send(null)
	}
	return promise
}

// deliverResult resolves a call with a value in JSON, and runs the jobs that follow.
func (e *engine) deliverResult(id int, text []byte) {
	outcome := e.parseJSON(text)
	if !isException(outcome) {
		parsed := outcome
		outcome = e.resolve(id, parsed)
		e.free(parsed)
	}
	e.settle(outcome)
}

func (e *engine) resolveCall(id, result value) value { return e.resolve(e.integer(id), result) }

func (e *engine) resolve(id int, result value) value {
	r, ok := e.take(id)
	if !ok {
		return undefined
	}
	return e.finish(r, r.resolve, result)
}

func (e *engine) rejectCall(id, reason value) value {
	r, ok := e.take(e.integer(id))
	if !ok {
		return undefined
	}
	return e.finish(r, r.reject, reason)
}

func (e *engine) take(id int) (resolvers, bool) {
	r, ok := e.waiting[id]
	delete(e.waiting, id)
	return r, ok
}

// finish calls one of a promise's resolvers, and frees both.
func (e *engine) finish(r resolvers, which, argument value) value {
	defer e.free(r.resolve)
	defer e.free(r.reject)
	return e.call(which, argument)
}
