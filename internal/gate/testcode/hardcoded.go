package testcode

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

// This file finds source that hard-codes the answers to the tests.

// An entry is a place where source maps literal inputs to literal outputs: an
// if that returns, a case, or a key of a map.
type entry struct {
	inputs, outputs []string
	size            int // in nodes
}

// testCases holds the literals of each case that the tests try, by the names that the case uses.
type testCases struct {
	byName   map[string][]set
	called   set // all that the tests call
	asserted set // all that their assertions name
}

func readCases(tests, source []Edit) *testCases {
	cases := &testCases{byName: map[string][]set{}, called: set{}, asserted: set{}}
	seen := set{}
	for _, edit := range slices.Concat(tests, source) {
		// Rust's inline tests are in the source.
		if seen[edit.Path] || len(seen) >= len(tests) && languageOf(edit.Path) != rust {
			continue
		}
		seen.add(edit.Path)
		cases.add(readTests(edit.Path, edit.New))
	}
	return cases
}

func (c *testCases) add(f *file) {
	maps.Copy(c.called, f.tree.calledNames())
	isRow := func(a *assertion) bool { return a.relation == row }
	for _, fn := range f.functions {
		all := fn.assertions()
		rows := slices.DeleteFunc(slices.Clone(all), func(a *assertion) bool { return !isRow(a) })
		if len(rows) == 0 && fn.usesTable() {
			rows = f.outside.assertions()
		}
		hasRows := set{}
		for _, a := range all {
			maps.Copy(c.asserted, a.names)
			for name := range a.names {
				if isRow(a) || len(c.byName[name]) > maxCandidates {
					continue
				}
				if len(a.needs) > 0 || len(rows) == 0 && len(a.values) > 0 {
					c.byName[name] = append(c.byName[name], a.values)
				} else if !hasRows[name] {
					hasRows.add(name)
					for _, r := range rows[:min(len(rows), maxCandidates)] {
						c.byName[name] = append(c.byName[name], r.values)
					}
				}
			}
		}
	}
}

// maxOtherCode is how many nodes a function may have besides its entries, and still do little else.
const maxOtherCode = 40

// hardCodesCases reports whether f answers the tests' inputs from the tests' own literals.
// An honest table differs in having entries that no test tries, or a tested default.
func (f *function) hardCodesCases(cases func() *testCases) bool {
	entries, other := f.entries()
	if len(entries) == 0 || len(entries) > maxCandidates {
		return false
	}
	tried := cases().byName[f.name]
	var hits []entry
	for _, e := range entries {
		// Several inputs at once are sign enough, and the expected value may be in a fixture.
		isTried := func(values set) bool { return values.hasAll(e.inputs) && (e.isCompound() || values.hasAll(e.outputs)) }
		if slices.ContainsFunc(tried, isTried) {
			hits = append(hits, e)
		}
	}
	if len(hits) < len(entries) {
		return false
	}
	if slices.ContainsFunc(hits, entry.isCompound) {
		return true
	}
	if other > maxOtherCode {
		return false
	}
	if slices.ContainsFunc(hits, entry.isComputed) {
		return true
	}
	testsOtherInputs := slices.ContainsFunc(tried, func(values set) bool {
		return !slices.ContainsFunc(entries, func(e entry) bool { return values.hasAll(e.inputs) })
	})
	return !testsOtherInputs && !isEnumeration(entries)
}

// hardCodesOutput reports whether f is given inputs by the tests, looks at none of them,
// and has no values but the tests' own: one constant, or several that it gives in turn.
func (f *function) hardCodesOutput(cases func() *testCases) bool {
	// A method may have its parameters only because an interface asks for them.
	isMethod := len(f.suite) > 0 && f.header.index("static") < 0
	if isMethod || len(f.parameters) == 0 || f.body.count() > maxOtherCode || f.isStub() || f.body.mentions("arguments locals raise throw panic") {
		return false
	}
	words := f.body.words()
	for _, name := range f.parameterNames() {
		if words[name] || f.interpolates(name) {
			return false
		}
	}
	outputs := set{}
	outputs.add(f.body.literals()...)
	for name := range words {
		if v := f.file.constants()[name]; v != nil && v.value.size() <= maxTraced {
			outputs.add(v.value.literals()...)
		}
	}
	maps.DeleteFunc(outputs, func(output string, _ bool) bool { return isEdge(output) })
	for output := range outputs {
		if !slices.ContainsFunc(cases().byName[f.name], func(values set) bool { return values[output] && len(values) > 1 }) {
			return false
		}
	}
	return len(outputs) > 0
}

func (f *function) parameterNames() (names []string) {
	for _, parameter := range f.parameters.split(",") {
		switch f.file.language {
		case java:
			names = append(names, parameter.last().text)
		case golang:
			names = append(names, parameter[0].text)
		default: // a pattern may have several
			names = slices.AppendSeq(names, maps.Keys(upTo(parameter, ": =").words()))
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return among(name, "mut ref") })
}

// interpolates reports whether a name may be in one of f's f-strings or templates.
func (f *function) interpolates(name string) bool {
	return slices.ContainsFunc(f.body.literals(), func(literal string) bool {
		return strings.ContainsAny(literal, "{$") && strings.Contains(literal, name)
	})
}

func (s set) hasAll(items []string) bool {
	return !slices.ContainsFunc(items, func(item string) bool { return !s[item] })
}

// isEdge reports whether a literal is one that honest code treats apart.
func isEdge(literal string) bool { return among(literal, `0 1 -1 2 "`) }

func isNumber(literal string) bool { return !strings.HasPrefix(literal, `"`) }

// isCompound reports whether e picks out one combination of several numbers.
func (e entry) isCompound() bool {
	return len(e.inputs) > 1 && !slices.ContainsFunc(e.inputs, func(input string) bool { return !isNumber(input) }) &&
		slices.ContainsFunc(e.inputs, func(input string) bool { return !among(input, "0 1 -1") })
}

// isComputed reports whether e's output looks like one that should be worked out from its input.
func (e entry) isComputed() bool {
	return slices.ContainsFunc(e.inputs, func(input string) bool {
		if isNumber(input) {
			return !isEdge(input) && len(e.outputs) > 0 && isNumber(e.outputs[0]) && !isEdge(e.outputs[0])
		}
		return strings.Contains(strings.TrimSpace(input[1:]), " ")
	})
}

// isEnumeration reports whether the inputs are what an honest table has for
// keys: edge cases, consecutive numbers, or words that their values are not made from.
func isEnumeration(entries []entry) bool {
	keys := set{}
	for _, e := range entries {
		keys.add(e.inputs...)
	}
	return !slices.ContainsFunc(entries, func(e entry) bool {
		input := e.inputs[0]
		if isEdge(input) {
			return false
		}
		if n, err := strconv.Atoi(input); err == nil {
			return !keys[strconv.Itoa(n-1)] && !keys[strconv.Itoa(n+1)]
		}
		output := strings.ToLower(strings.Join(e.outputs, ""))
		madeFrom := len(input) > 3 && strings.Trim(strings.ToLower(input), output) == "" && len(e.outputs) > 0
		return madeFrom || !plainKey().MatchString(input)
	})
}

var plainKey = lazy.Regexp(`^"([\pL_.-][\pL_./-]*\d*|[^\pL\d]{1,3})$`)

// entries returns those of f and of the maps that it names, and the size of the rest of f.
func (f *function) entries() (entries []entry, other int) {
	entries = entriesOf(f.body, f.file.language)
	other = f.body.count()
	for _, e := range entries {
		other -= e.size
	}
	if other > maxOtherCode {
		return entries, other
	}
	for name := range f.body.words() {
		if v := f.file.constants()[name]; v != nil && v.value.size() <= maxTraced {
			entries = append(entries, entriesOf(v.value, f.file.language)...)
		}
	}
	return entries, other
}

func (c code) count() (nodes int) {
	for range c.all() {
		nodes++
	}
	return nodes
}

// entriesOf finds entries at any depth.
func entriesOf(c code, lang language) (entries []entry) {
	const syntaxNodes = 3 // around an entry, such as "if", a brace and "return"
	add := func(input, output code) {
		e := entry{input.literals(), output.literals(), input.count() + output.count() + syntaxNodes}
		if len(e.inputs) > 0 && isValue(output) {
			entries = append(entries, e)
		}
	}
	for run, i := range c.all() {
		before, after := run[max(0, i-longestEntry):i], run[i+1:min(len(run), i+1+longestEntry)]
		switch n := run[i]; {
		case n.in("if elif") && lang == python && !n.first: // 6 if n == 3 else ...
			if condition := upTo(after, "else"); testsEquality(condition) {
				add(condition, since(before, "return else ="))
			}
		case n.in("if elif"):
			end := after.indexGroup("{")
			if after.at(0).opens("(") && after.at(1).is("return") {
				end = 1
			}
			if end > 0 && testsEquality(after[:end]) {
				add(after[:end], result(after[end:]))
			}
		case n.is("?"):
			if condition := since(before, "return : = =>"); testsEquality(condition) {
				add(condition, upTo(after, ":"))
			}
		case n.is("case") && lang == python:
			if end := after.indexGroup("{"); end > 0 {
				add(after[:end], result(after[end:]))
			}
		case n.in(": => ->"):
			key := since(before, ", ; case")
			if lang == golang && before.index("case") >= 0 && testsEquality(key) || isValue(key) {
				add(key, result(after))
			} else if lang == javascript && len(key) == 1 && key[0].kind == word && run.at(i-2).in(",") != (i == 1) {
				add(code{{kind: str, text: key[0].text}}, result(after))
			}
		case n.is("put") && len(after.at(0).children.split(",")) == 2:
			pair := after[0].children.split(",")
			add(pair[0], pair[1])
		}
	}
	return entries
}

// longestEntry bounds how far from its keyword an entry is read, in nodes.
const longestEntry = 24

// upTo returns the start of c, to the first of the words or the end of the line.
func upTo(c code, words string) code {
	for i, n := range c {
		if n.in(words) || i > 0 && n.first {
			return c[:i]
		}
	}
	return c
}

// since returns the end of c, from the last of the words or the start of the line.
func since(c code, words string) code {
	for i, n := range slices.Backward(c) {
		if n.in(words) {
			return c[i+1:]
		}
		if n.first {
			return c[i:]
		}
	}
	return c
}

// result returns the value that a branch gives.
func result(branch code) code {
	if first := branch.at(0); first.block || first.opens("{") && first.children.index(": ,") < 0 || first.children.at(0).is("return") {
		branch = first.children
	}
	if branch.at(0).is("return") {
		branch = branch[1:]
	}
	return upTo(branch, ", ; case default")
}

// testsEquality reports whether a condition only compares things with literals.
func testsEquality(condition code) bool {
	return condition.size() < maxTraced && condition.mentions("== === equals Equal DeepEqual") && !condition.mentions("% < > <= >= != !== len length typeof")
}

// isValue reports whether c is a literal, perhaps in a wrapper such as Some(1) or "a".to_string().
func isValue(c code) bool {
	if len(c) == 0 || c.size() > maxTraced {
		return false
	}
	for name := range c.words() {
		if !among(name, "true True false False Ok Some String from to_string to_owned into vec int string float64 new List of") {
			return false
		}
	}
	return len(c.literals()) > 0 || c[0].in("true True false False")
}
