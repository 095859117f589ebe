package child

import (
	"strconv"
	"unicode/utf8"

	js "modernc.org/libquickjs"
)

// Past these, a value is left to the engine, which finds cycles and counts its memory.
const (
	plainDepth = 16
	plainBytes = 64 << 10
)

// An encoder writes what JSON.stringify would, in a third of the time, but only for plain data. It gives
// up on all else, such as a getter or a string that needs an escape. Until then it has run none of the script's code.
type encoder struct {
	quickjs
	objectPrototype, arrayPrototype value
	toJSON                          js.TJSAtom
	text                            []byte
}

func newEncoder(q quickjs) *encoder {
	return &encoder{
		quickjs:         q,
		objectPrototype: js.XJS_GetClassProto(q.tls, q.context, js.EJS_CLASS_OBJECT),
		arrayPrototype:  js.XJS_GetClassProto(q.tls, q.context, js.EJS_CLASS_ARRAY),
		toJSON:          q.atom("toJSON"),
	}
}

// encode returns text that lasts until its next call.
func (e *encoder) encode(v value) (text []byte, ok bool) {
	e.text = e.text[:0]
	ok = e.value(v, plainDepth)
	return e.text, ok
}

func (e *encoder) value(v value, depth int) bool {
	if depth == 0 || len(e.text) > plainBytes {
		return false
	}
	switch v.Ftag {
	case js.EJS_TAG_NULL, js.EJS_TAG_UNDEFINED:
		e.text = append(e.text, null...)
		return true
	case js.EJS_TAG_BOOL:
		e.text = strconv.AppendBool(e.text, e.integer(v) != 0)
		return true
	case js.EJS_TAG_INT:
		e.text = strconv.AppendInt(e.text, int64(e.integer(v)), 10)
		return true
	case js.EJS_TAG_FLOAT64:
		return e.float(v)
	case js.EJS_TAG_STRING, js.EJS_TAG_STRING_ROPE:
		return e.string(v)
	}
	switch js.XJS_GetClassID(e.tls, v) {
	case js.EJS_CLASS_OBJECT:
		return e.inherits(v, e.objectPrototype) && !e.hasToJSON(v) && e.object(v, depth-1)
	case js.EJS_CLASS_ARRAY:
		plain := e.inherits(v, e.arrayPrototype) && e.inherits(e.arrayPrototype, e.objectPrototype)
		return plain && !e.hasToJSON(v) && e.array(v, depth-1)
	}
	return false
}

// inherits rules out a proxy among an object's prototypes, whose traps a lookup would run.
func (e *encoder) inherits(object, prototype value) bool {
	own := js.XJS_GetPrototype(e.tls, e.context, object)
	e.free(own)
	return own == prototype
}

func (e *encoder) hasToJSON(object value) bool {
	return js.XJS_HasProperty(e.tls, e.context, object, e.toJSON) != 0
}

func (e *encoder) float(v value) (finite bool) {
	e.withBytes(v, func(digits []byte) {
		last := digits[len(digits)-1]
		finite = '0' <= last && last <= '9'
		e.text = append(e.text, digits...)
	})
	return finite
}

func (e *encoder) string(v value) (plain bool) {
	e.withBytes(v, func(s []byte) {
		plain = len(s) <= plainBytes && !needsEscape(s)
		if plain {
			e.text = append(append(append(e.text, '"'), s...), '"')
		}
	})
	return plain
}

func needsEscape(s []byte) bool {
	for _, c := range s {
		if c < ' ' || c == '"' || c == '\\' {
			return true
		}
	}
	return !utf8.Valid(s) // it has half of a surrogate pair
}

func (e *encoder) object(object value, depth int) bool {
	e.text = append(e.text, '{')
	start := len(e.text)
	ok := e.allKeys(object, func(key js.TJSAtom) bool {
		field, ok := e.ownData(object, key)
		if !ok || field.Ftag == js.EJS_TAG_UNDEFINED {
			return ok
		}
		defer e.free(field)
		if len(e.text) > start {
			e.text = append(e.text, ',')
		}
		name := js.XJS_AtomToString(e.tls, e.context, key)
		defer e.free(name)
		if !e.string(name) {
			return false
		}
		e.text = append(e.text, ':')
		return e.value(field, depth)
	})
	e.text = append(e.text, '}')
	return ok
}

func (e *encoder) array(array value, depth int) bool {
	e.text = append(e.text, '[')
	for i := range e.integer(e.get(array, "length")) {
		item, ok := e.ownData(array, js.XJS_NewAtomUInt32(e.tls, e.context, uint32(i))) // a small index needs no freeing
		if !ok {
			return false
		}
		if i > 0 {
			e.text = append(e.text, ',')
		}
		ok = e.value(item, depth)
		e.free(item)
		if !ok {
			return false
		}
	}
	e.text = append(e.text, ']')
	return true
}
