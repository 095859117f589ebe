package program

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A child plan is mostly called with a new input each time, and of the same type. So the checker is asked
// about that type too, and its yes holds for every such input. A type that does not fit decides nothing.

// maxInputType is the length of the longest type that is worth asking about, in bytes.
const maxInputType = 16 << 10

// inputTypes returns TypeScript types that an input has, widest first, each on one line. In the
// first, every string and number is just that. The second keeps those that the sources mention.
func inputTypes(input json.RawMessage, sources map[string]string) (types []string) {
	if len(input) > wholeInput || !json.Valid(input) {
		return nil
	}
	for _, kept := range []literals{nil, literalsIn(sources)} {
		inputType := kept.typeOf(gjson.ParseBytes(input))
		// JSON lets a string hold these two, at which TypeScript counts a new line.
		if len(inputType) <= maxInputType && !strings.ContainsAny(inputType, "\u2028\u2029") {
			types = append(types, inputType)
		}
	}
	return slices.Compact(types)
}

// typeOf returns the type of a value, with no literals but l's and booleans.
func (l literals) typeOf(value gjson.Result) string {
	var members []string
	switch {
	case value.IsObject():
		for name, field := range value.ForEach {
			members = append(members, name.Raw+": "+l.typeOf(field))
		}
		return "{" + strings.Join(members, ", ") + "}"
	case value.IsArray():
		members = append(members, "never") // the items of an empty list
		for _, item := range value.ForEach {
			members = append(members, l.typeOf(item))
		}
		slices.Sort(members)
		return "(" + strings.Join(slices.Compact(members), " | ") + ")[]"
	case l.has(value):
		return value.Raw
	case value.Type == gjson.String:
		return "string"
	case value.Type == gjson.Number:
		return "number"
	}
	return value.Raw
}
