package child

import (
	"slices"
	"unicode/utf8"
	"unsafe"

	"modernc.org/libc"
	js "modernc.org/libquickjs"
)

// This file and heap.go hold all the unsafe code. QuickJS is C translated to Go: it takes
// addresses as integers, and they must lie outside Go's stacks, which move. It is
// given none of its standard library, so it has no files, modules or timers.

// A value is reference counted. One that a method returns is the caller's to free.
type value = js.TJSValue

var undefined = value{Ftag: js.EJS_TAG_UNDEFINED}

func isException(v value) bool { return v.Ftag == js.EJS_TAG_EXCEPTION }

func isString(v value) bool { return v.Ftag == js.EJS_TAG_STRING || v.Ftag == js.EJS_TAG_STRING_ROPE }

func at[T any](address uintptr) *T { return (*T)(unsafe.Add(nil, address)) }

func bytesAt(address uintptr, size int) []byte { return unsafe.Slice(at[byte](address), size) }

// callbacks keeps alive the functions whose addresses QuickJS holds.
var callbacks []any

// callback returns a C pointer to the function f.
func callback[F any](f F) uintptr {
	callbacks = append(callbacks, f)
	return *(*uintptr)(unsafe.Pointer(&f))
}

type quickjs struct {
	tls              *libc.TLS
	runtime, context uintptr
}

func newQuickJS(h *heap) quickjs {
	tls := libc.NewTLS()
	runtime := h.newRuntime(tls)
	return quickjs{tls, runtime, js.XJS_NewContext(tls, runtime)}
}

func (q quickjs) memoryUsed() int64 {
	return int64(at[js.TJSRuntime](q.runtime).Fmalloc_ctx.Fmalloc_state.Fmalloc_size)
}

// push copies s, and a NUL, to the C stack. The caller must pop it.
func push[S string | []byte](q quickjs, s S) uintptr {
	address := q.tls.Alloc(len(s) + 1)
	bytes := bytesAt(address, len(s)+1)
	bytes[copy(bytes, s)] = 0
	return address
}

func pop[S string | []byte](q quickjs, s S) { q.tls.Free(len(s) + 1) }

func (q quickjs) hold(v value) value { return js.XDupValue(q.tls, q.context, v) }

func (q quickjs) free(v value) { js.XFreeValue(q.tls, q.context, v) }

func (q quickjs) exception() value { return js.XJS_GetException(q.tls, q.context) }

func (q quickjs) eval(name string, code []byte) value {
	defer pop(q, code)
	defer pop(q, name)
	return js.XJS_Eval(q.tls, q.context, push(q, code), js.Tsize_t(len(code)), push(q, name), js.MJS_EVAL_FLAG_STRICT)
}

func (q quickjs) call(function, argument value) value {
	const size = int(unsafe.Sizeof(argument))
	arguments := q.tls.Alloc(size)
	defer q.tls.Free(size)
	*at[value](arguments) = argument
	return js.XJS_Call(q.tls, q.context, function, undefined, 1, arguments)
}

// function makes a function of two arguments, which QuickJS pads with undefined.
func (q quickjs) function(name string, f func(first, second value) value) value {
	pointer := callback(func(_ *libc.TLS, _ uintptr, _ value, _ int32, arguments uintptr) value {
		both := at[[2]value](arguments)
		return f(both[0], both[1])
	})
	defer pop(q, name)
	return js.XJS_NewCFunction2(q.tls, q.context, pointer, push(q, name), 2, js.EJS_CFUNC_generic, 0)
}

// resolvers are the two functions that settle a promise.
type resolvers struct{ resolve, reject value }

func (q quickjs) newPromise() (value, resolvers) {
	const size = int(unsafe.Sizeof(resolvers{}))
	functions := q.tls.Alloc(size)
	defer q.tls.Free(size)
	promise := js.XJS_NewPromiseCapability(q.tls, q.context, functions)
	return promise, *at[resolvers](functions)
}

// integer returns 0 for what is not a number.
func (q quickjs) integer(v value) int {
	const size = int(unsafe.Sizeof(int64(0)))
	result := q.tls.Alloc(size)
	defer q.tls.Free(size)
	if js.XJS_ToInt64(q.tls, q.context, result, v) != 0 {
		q.free(q.exception())
		return 0
	}
	return int(*at[int64](result))
}

// parseJSON is JSON.parse of newString. Only the latter mends bytes that are not UTF-8.
func (q quickjs) parseJSON(text []byte) value {
	if !utf8.Valid(text) {
		mended := q.newString(text)
		q.withBytes(mended, func(b []byte) { text = slices.Clone(b) })
		q.free(mended)
	}
	const name = "<input>"
	defer pop(q, text)
	defer pop(q, name)
	return js.XJS_ParseJSON(q.tls, q.context, push(q, text), js.Tsize_t(len(text)), push(q, name))
}

// throw raises a TypeError. The message is a printf format.
func (q quickjs) throw(message string) value {
	defer pop(q, message)
	return js.XJS_ThrowTypeError(q.tls, q.context, push(q, message), 0)
}

func (q quickjs) get(object value, name string) value {
	defer pop(q, name)
	return js.XJS_GetPropertyStr(q.tls, q.context, object, push(q, name))
}

// set takes over v.
func (q quickjs) set(object value, name string, v value) {
	defer pop(q, name)
	js.XJS_SetPropertyStr(q.tls, q.context, object, push(q, name), v)
}

func (q quickjs) newString(s []byte) value {
	defer pop(q, s)
	return js.XJS_NewStringLen(q.tls, q.context, push(q, s), js.Tsize_t(len(s)))
}

// withBytes lends v, as UTF-8, to use. It does nothing if v cannot be converted.
func (q quickjs) withBytes(v value, use func([]byte)) {
	const size = int(unsafe.Sizeof(js.Tsize_t(0)))
	length := q.tls.Alloc(size)
	defer q.tls.Free(size)
	address := js.XJS_ToCStringLen2(q.tls, q.context, length, v, 0)
	if address == 0 {
		q.free(q.exception())
		return
	}
	defer js.XJS_FreeCString(q.tls, q.context, address)
	use(bytesAt(address, int(*at[js.Tsize_t](length))))
}

func (q quickjs) text(v value) (s string) {
	q.withBytes(v, func(b []byte) { s = string(b) })
	return s
}

func (q quickjs) atom(name string) js.TJSAtom {
	defer pop(q, name)
	return js.XJS_NewAtom(q.tls, q.context, push(q, name))
}

// allKeys reports whether each of an object's keys passes a test. They are those of Object.keys, in its order.
func (q quickjs) allKeys(object value, test func(key js.TJSAtom) bool) bool {
	type list struct {
		first  uintptr
		length uint32
	}
	const size = int(unsafe.Sizeof(list{}))
	address := q.tls.Alloc(size)
	defer q.tls.Free(size)
	const which = js.MJS_GPN_STRING_MASK | js.MJS_GPN_ENUM_ONLY
	if js.XJS_GetOwnPropertyNames(q.tls, q.context, address, address+unsafe.Offsetof(list{}.length), object, which) != 0 {
		q.free(q.exception())
		return false
	}
	keys := *at[list](address)
	defer js.XJS_FreePropertyEnum(q.tls, q.context, keys.first, keys.length)
	for _, key := range unsafe.Slice(at[js.TJSPropertyEnum](keys.first), keys.length) {
		if !test(key.Fatom) {
			return false
		}
	}
	return true
}

// ownData returns a property that an object has itself, unless it has a getter or a setter.
func (q quickjs) ownData(object value, key js.TJSAtom) (value, bool) {
	const size = int(unsafe.Sizeof(js.TJSPropertyDescriptor{}))
	address := q.tls.Alloc(size)
	defer q.tls.Free(size)
	found := js.XJS_GetOwnProperty(q.tls, q.context, address, object, key)
	if found < 0 {
		q.free(q.exception())
	}
	if found <= 0 {
		return undefined, false
	}
	property := at[js.TJSPropertyDescriptor](address)
	if property.Fflags&js.MJS_PROP_GETSET != 0 {
		q.free(property.Fgetter)
		q.free(property.Fsetter)
		return undefined, false
	}
	return property.Fvalue, true
}
