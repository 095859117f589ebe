package service

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// JavaScript rounds integers from 2^53 on, so plans and rules hold them as strings.
const firstUnsafeInteger = 1 << 53

var manyDigits = regexp.MustCompile(`^-?[1-9][0-9]{15,}$`)

// isLongInteger reports whether s spells an integer that a plan would hold as a string.
func isLongInteger(s string) bool { return manyDigits.MatchString(s) && isUnsafe(json.Number(s)) }

func isUnsafe(n json.Number) bool {
	f, _ := n.Float64() // one that is out of range is infinite
	return math.Abs(f) >= firstUnsafeInteger
}

// hasManyDigits finds where an integer might not fit a JavaScript number. Every
// result passes here, so it is one scan of the bytes.
func hasManyDigits(value []byte) bool {
	const digitsOf2To53 = 16
	digits := 0
	for _, c := range value {
		digits++
		if c < '0' || c > '9' {
			digits = 0
		}
		if digits == digitsOf2To53 {
			return true
		}
	}
	return false
}

// QuoteLongIntegers makes strings of the integers that JavaScript would round. An id that is
// off by a few would have an effect strike the wrong thing, or a rule take one customer for another.
func QuoteLongIntegers(value json.RawMessage) json.RawMessage {
	if !hasManyDigits(value) {
		return value
	}
	var out bytes.Buffer
	asJavaScript := []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
	decoder := jsontext.NewDecoder(bytes.NewReader(value), asJavaScript...)
	encoder := jsontext.NewEncoder(&out, asJavaScript...)
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return out.Bytes()
		}
		if err != nil {
			return value
		}
		if token.Kind() == '0' && isLongInteger(token.String()) {
			token = jsontext.String(token.String())
		}
		if encoder.WriteToken(token) != nil {
			return value
		}
	}
}

// mapScalars replaces each string, number, boolean and null in a value with what replace
// returns. That is told the scalar's path, and the types that the shapes name for it.
func mapScalars(shapes []*shape, value any, path []string, replace func(scalar any, path []string, kinds func() []string) any) any {
	children := func(child func(variant) *shape) (all []*shape) {
		for _, s := range shapes {
			for _, v := range s.candidates(value) {
				if c := child(v); c != nil && len(all) < maxVariants {
					all = append(all, c)
				}
			}
		}
		return all
	}
	switch v := value.(type) {
	case []any:
		for i, item := range v {
			inner := children(func(v variant) *shape { return v.item(i) })
			v[i] = mapScalars(inner, item, append(path, strconv.Itoa(i)), replace)
		}
	case object:
		for _, name := range names(v) {
			inner := children(func(v variant) *shape { return v.field(name) })
			v[name] = mapScalars(inner, v[name], append(path, name), replace)
		}
	default:
		return replace(value, path, func() (all []string) {
			for _, s := range shapes {
				all = append(all, s.kinds()...)
			}
			return all
		})
	}
	return value
}

// mayHoldLongNumber spares most calls a walk through their arguments.
func mayHoldLongNumber(args []byte) bool {
	return hasManyDigits(args) || bytes.Contains(args, []byte("e+"))
}

// restoreIntegers makes numbers again of the long integers that a plan held as strings,
// wherever the schema wants a number and no string.
func (t Tool) restoreIntegers(args object) {
	mapScalars([]*shape{shapeOf(t.Input)}, args, nil, func(scalar any, _ []string, kinds func() []string) any {
		digits := as[string](scalar)
		if isLongInteger(digits) && isNumeric(kinds()) && !slices.Contains(kinds(), "string") {
			return json.Number(digits)
		}
		return scalar
	})
}

// CheckUnrounded is for arguments that JavaScript wrote. It refuses an integer that JavaScript
// may have rounded, as Number(id) does, since that would name another thing.
func (t Tool) CheckUnrounded(args json.RawMessage) (err error) {
	if !mayHoldLongNumber(args) {
		return nil
	}
	value, _ := decode(args) // the call itself refuses what is not JSON
	mapScalars([]*shape{shapeOf(t.Input)}, value, nil, func(scalar any, path []string, kinds func() []string) any {
		n, ok := scalar.(json.Number)
		// Where fractions are allowed, one that has an exponent is a quantity and no id.
		if ok && err == nil && isUnsafe(n) && (manyDigits.MatchString(string(n)) || slices.Contains(kinds(), "integer")) {
			err = errors.New(located(path, string(n)+" is too large for a JavaScript number, and may have been rounded; "+
				"pass it as a string of digits, as results and parseJSON give it"))
		}
		return scalar
	})
	return err
}
