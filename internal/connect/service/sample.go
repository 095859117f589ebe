package service

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// The bounds on a sample, which hold even where its schema asks for more.
const (
	maxSampleValues = 20_000
	maxSampleDepth  = 32
	maxSampleLength = 4096 // of a string or an array
)

// Sample makes up a plausible value that fits a schema, for a dry run. The same
// schema always gives the same value, and no schema gives a string.
func Sample(schema json.RawMessage) json.RawMessage {
	s := &sampler{document: parse(schema)}
	return encode(s.value(s.root, position{name: "text"}))
}

type sampler struct {
	document
	made int
}

// A position is where in a sample a value goes.
type position struct {
	name    string // of the nearest field
	variant int    // values that differ in this differ, where they can
	depth   int
	refs    []string // the references that led here
	// least leaves out all that may be left out, which is how recursion ends.
	least bool
}

// paging matches the fields that would send a plan round for another page, for ever.
var paging = regexp.MustCompile(`(?i)^next($|_?(page|url|link|token|offset))|cursor$|page_?token$|^has_?(more|next)`)

func (s *sampler) value(schema any, at position) any {
	s.made++
	if s.made > maxSampleValues || at.depth > maxSampleDepth {
		return nil
	}
	at.depth++
	at.least = at.least || s.made > maxSampleValues/20 || at.depth > maxSampleDepth/3
	if ref, ok := as[object](schema)["$ref"].(string); ok {
		at.least = at.least || slices.Contains(at.refs, ref)
		at.refs = append(slices.Clip(at.refs), ref)
	}
	flat := s.flatten(schema)
	if value, ok := statedValue(flat, at.variant); ok {
		return value
	}
	wantNull := at.least || paging.MatchString(at.name)
	if choices := branches(flat); len(choices) > 0 {
		delete(flat, "anyOf")
		delete(flat, "oneOf")
		choice := slices.MinFunc(choices, func(a, b any) int { return s.cost(a, wantNull) - s.cost(b, wantNull) })
		return s.value(object{"allOf": []any{flat, choice}, "$ref": as[object](choice)["$ref"]}, at)
	}
	kind := "string"
	if kinds := kinds(flat); len(kinds) > 0 {
		kind = slices.MinFunc(kinds, func(a, b string) int {
			return s.cost(object{"type": a}, wantNull) - s.cost(object{"type": b}, wantNull)
		})
	}
	switch kind {
	case "null":
		return nil
	case "boolean":
		return at.variant%2 == 1
	case "integer", "number":
		return sampleNumber(flat, kind == "integer", at.variant)
	case "array":
		return s.array(flat, at)
	case "object":
		return s.object(flat, at)
	}
	return sampleString(flat, at)
}

// cost orders a union's branches: null last, or else the simplest first.
func (s *sampler) cost(schema any, simplest bool) int {
	switch kinds := kinds(s.flatten(schema)); {
	case slices.Equal(kinds, []string{"null"}) && simplest:
		return -1
	case slices.Equal(kinds, []string{"null"}), simplest && as[object](schema)["$ref"] != nil:
		return 2
	case simplest && slices.Contains(kinds, "object"):
		return 1
	}
	return 0
}

// statedValue returns a value that the schema itself offers.
func statedValue(s object, variant int) (any, bool) {
	if value, ok := s["const"]; ok {
		return value, true
	}
	if values := as[[]any](s["enum"]); len(values) > 0 {
		return values[variant%len(values)], true
	}
	offers := append(slices.Clone(as[[]any](s["examples"])), s["example"], s["default"])
	offers = slices.DeleteFunc(offers, func(offer any) bool {
		return slices.Contains([]string{"null", "[]", "{}", `""`}, string(encode(offer)))
	})
	if variant >= len(offers) {
		return nil, false
	}
	fits, err := compile(encode(s))
	return offers[variant], err == nil && fits(offers[variant]) == nil
}

func (s *sampler) object(schema object, at position) object {
	fields := object{}
	properties := as[object](schema["properties"])
	add := func(name string, property any) {
		field := at
		field.name = name
		fields[name] = s.value(property, field)
	}
	for _, name := range as[[]any](schema["required"]) {
		if property, ok := properties[as[string](name)]; ok {
			add(as[string](name), property)
		} else {
			add(as[string](name), schema["additionalProperties"])
		}
	}
	least := number(schema, "minProperties", 0)
	most := number(schema, "maxProperties", math.Inf(1))
	for _, name := range names(properties) {
		wanted := !at.least && !paging.MatchString(name) || float64(len(fields)) < least
		if wanted && !requires(schema, name) && properties[name] != false && float64(len(fields)) < most {
			add(name, properties[name])
		}
	}
	for i := 1; float64(len(fields)) < min(least, maxSampleLength); i++ {
		add(fmt.Sprint("key", i), schema["additionalProperties"])
	}
	return fields
}

func (s *sampler) array(schema object, at position) []any {
	first, rest := elements(schema)
	length := float64(cmp.Or(len(first), 2))
	if at.least || rest == false {
		length = float64(len(first))
	}
	length = min(max(length, number(schema, "minItems", 0)), number(schema, "maxItems", maxSampleLength), maxSampleLength)
	items := []any{}
	seen := map[string]bool{}
	for i := range int(length) {
		item := rest
		place := at
		if i < len(first) {
			item = first[i]
		}
		place.variant = (at.variant*int(length) + i) % 1_000_000
		value := s.value(item, place)
		if schema["uniqueItems"] == true {
			encoded := string(encode(value))
			if seen[encoded] {
				continue
			}
			seen[encoded] = true
		}
		items = append(items, value)
	}
	return items
}

// far is as far from zero as a number can be, and still be exact both as an integer and in JavaScript.
const far = firstUnsafeInteger

// number returns a keyword's value, or otherwise. It goes no further than far, so that arithmetic on it cannot overflow.
func number(s object, keyword string, otherwise float64) float64 {
	if n, err := as[json.Number](s[keyword]).Float64(); err == nil {
		return min(max(n, -far), far)
	}
	return otherwise
}

// sampleNumber counts up from 1, or from the nearest number to it that the bounds allow.
func sampleNumber(s object, whole bool, variant int) float64 {
	low := max(number(s, "minimum", -far), math.Nextafter(number(s, "exclusiveMinimum", -far), far))
	high := min(number(s, "maximum", far), math.Nextafter(number(s, "exclusiveMaximum", far), -far))
	step := number(s, "multipleOf", 1)
	if step < 1.0/far || whole && step != math.Trunc(step) {
		step = 1
	}
	first := math.Ceil(low / step)
	last := math.Floor(high / step)
	if first*step < low { // the division rounded
		first++
	}
	if last*step > high {
		last--
	}
	if first > last {
		return low + (high-low)/float64(2+variant)
	}
	n := min(max(1, first), last) + float64(variant)
	if n > last {
		n = max(last-float64(variant), first)
	}
	return n * step
}

// formats hold a number from 1 to 28. Their hosts and addresses are reserved for examples.
var formats = map[string]string{
	"date-time": "2025-01-%02dT12:00:00Z", "date": "2025-01-%02d", "time": "12:%02d:00Z", "duration": "PT%dM",
	"email": "person%d@example.com", "hostname": "host%d.example.com", "ipv4": "192.0.2.%d", "ipv6": "2001:db8::%d",
	"uri": "https://example.com/%d", "url": "https://example.com/%d", "uri-reference": "/example/%d",
	"uuid": "00000000-0000-4000-8000-%012d", "byte": "AA%02d",
}

func sampleString(s object, at position) string {
	sample := fmt.Sprintf("sample %s %d", at.name, at.variant+1)
	if format, ok := formats[as[string](s["format"])]; ok {
		sample = fmt.Sprintf(format, at.variant%28+1)
	}
	least := int(min(number(s, "minLength", 0), maxSampleLength))
	most := int(max(min(number(s, "maxLength", maxSampleLength), maxSampleLength), 0))
	runes := []rune(sample + strings.Repeat("x", max(least-utf8.RuneCountInString(sample), 0)))
	sample = string(runes[max(len(runes)-most, 0):]) // the end is what differs

	pattern := as[string](s["pattern"])
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if fits, _ := regexp.MatchString(pattern, sample); fits || err != nil {
		return sample
	}
	for repeats := 1; ; repeats++ {
		if sample = matching(parsed, at.variant, repeats); len(sample) >= least || repeats > least {
			return sample
		}
	}
}

// matching returns a string that a pattern matches, with each repetition as near to repeats as it allows.
func matching(re *syntax.Regexp, variant, repeats int) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return string(rune('a' + variant%26))
	case syntax.OpCharClass:
		var allowed []rune
		for _, r := range "1234567890abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" {
			if i, edge := slices.BinarySearch(re.Rune, r); edge || i%2 == 1 { // Rune holds ranges, as pairs
				allowed = append(allowed, r)
			}
		}
		if len(allowed) == 0 {
			return string(re.Rune[:min(len(re.Rune), 1)])
		}
		return string(allowed[variant%len(allowed)])
	case syntax.OpAlternate:
		return matching(re.Sub[variant%len(re.Sub)], variant, repeats)
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		part := matching(re.Sub[0], variant, 1)
		n := max(repeats, re.Min)
		if re.Op == syntax.OpRepeat && re.Max >= 0 {
			n = min(n, re.Max)
		}
		return strings.Repeat(part, n)
	}
	var out strings.Builder
	for _, sub := range re.Sub {
		out.WriteString(matching(sub, variant, repeats))
	}
	return out.String()
}
