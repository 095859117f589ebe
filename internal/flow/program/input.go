package program

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// The type checker takes minutes over an input of megabytes. But a type can tell two values apart
// only by their shape, or by a literal that is written in it. So a long list is checked by one item of each kind.

const (
	// wholeInput is the size up to which an input is checked as it is.
	wholeInput = 256 << 10
	// longestTuple is how many items of a list are kept whatever their kind.
	longestTuple = 64
)

var literal = regexp.MustCompile("\"([^\"\\n]*)\"|'([^'\\n]*)'|`([^`\\n]*)`|([\\pL\\pN_$.]+)")

// forTypeCheck returns an input that has the same types in it as the one given, and is much shorter.
func forTypeCheck(input json.RawMessage, sources ...map[string]string) string {
	if len(input) <= wholeInput {
		return string(input)
	}
	short, _ := literalsIn(sources...).shorten(gjson.ParseBytes(input))
	return short
}

// literals holds the strings, numbers and names that a plan's types could mention.
type literals map[string]bool

func literalsIn(sources ...map[string]string) literals {
	written := literals{}
	for _, files := range sources {
		for _, source := range files {
			for _, match := range literal.FindAllStringSubmatch(source, -1) {
				written[strings.Join(match[1:], "")] = true
			}
		}
	}
	return written
}

func (l literals) has(scalar gjson.Result) bool { return l[strings.TrimPrefix(scalar.String(), "-")] }

// shorten returns a value without the items that are like an earlier one, and a description of its kind.
func (l literals) shorten(value gjson.Result) (short, kind string) {
	if !value.IsObject() && !value.IsArray() {
		return value.Raw, l.kindOf(value)
	}
	var items, kinds []string
	seen := map[string]bool{}
	value.ForEach(func(name, item gjson.Result) bool {
		short, kind := l.shorten(item)
		if value.IsObject() {
			short, kind = name.Raw+":"+short, l.kindOf(name)+":"+kind
		}
		if len(items) < longestTuple || !seen[kind] {
			items, kinds = append(items, short), append(kinds, kind)
		}
		seen[kind] = true
		return true
	})
	if value.IsObject() {
		return "{" + strings.Join(items, ",") + "}", "{" + strings.Join(kinds, ",") + "}"
	}
	return "[" + strings.Join(items, ",") + "]", "[" + strings.Join(kinds, ",") + "]"
}

func (l literals) kindOf(scalar gjson.Result) string {
	if l.has(scalar) {
		return scalar.Raw
	}
	return scalar.Type.String()
}
