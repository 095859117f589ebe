package testcode

import (
	"path"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

// ProvesNothing reports whether t's failing on the old source shows nothing of what the new
// source does. That is so if it reads the source as text. It is also so if it names
// something new and does not exercise it: as a test that does not build, it fails on
// the old source merely because the name is missing. t must come from Compare.
func ProvesNothing(t Test, source Source) bool {
	if t.function == nil {
		return false
	}
	return t.function.readsAsText(source) || t.function.namesSomethingNew(source) && !Exercises(t, source)
}

func (f *function) namesSomethingNew(source Source) bool {
	named := f.body.words()
	for _, literal := range f.body.literals() { // as in hasattr(calc, "bye")
		named.add(lastName(literal))
	}
	return named.overlaps(source.fresh)
}

// lastName returns the end of a dotted name in a string literal.
func lastName(literal string) string { return literal[strings.LastIndexAny(literal, `".`)+1:] }

// readsAsText reports whether f reads changed code, and does not go on to run it.
func (f *function) readsAsText(source Source) bool {
	if f.body.mentions("exec eval compile Function vm") {
		return false
	}
	isChangedCode := func(literal string) bool {
		return source.files[path.Base(strings.TrimPrefix(literal, `"`))]
	}
	for run, i := range f.body.all() {
		var file code
		switch n := run[i]; {
		case n.is("getsource"):
			return true
		case n.in("open ReadFile readFile readFileSync read_to_string readString"):
			file = run.at(i + 1).children
		case n.is("include_str"):
			file = run.at(i + 2).children
		case n.is("read_text"):
			file = run.at(i - 2).children
		}
		if slices.ContainsFunc(file.literals(), isChangedCode) {
			return true
		}
	}
	return false
}

var notImplemented = lazy.Regexp(`(?i)not ?(yet )?implemented|unimplemented|\btodo\b`)

// isStub reports whether f does nothing, or only says that it is not written yet.
func (f *function) isStub() bool {
	statements := slices.DeleteFunc(f.statements(), func(statement code) bool {
		return f.file.language == python && (statement[0].kind == str || statement[0].in("pass . ..."))
	})
	if len(statements) != 1 {
		return len(statements) == 0
	}
	only := statements[0]
	return only[0].in("raise throw panic todo unimplemented TODO") && notImplemented().MatchString(only.String())
}

// valueOf returns what an operand stands for, if it is a variable that nothing else has had.
func (a *assertion) valueOf(operand code) code {
	if v := a.in.locals[operand.at(0).text]; len(operand) == 1 && v != nil && !v.touched {
		return v.value
	}
	return operand
}

// comparesWithItself reports whether a compares a call with the same call, and nothing happens between the two.
func (a *assertion) comparesWithItself() bool {
	if a.relation != equal || len(a.operands) != 2 {
		return a.relation == repeats
	}
	first, second := a.valueOf(a.operands[0]), a.valueOf(a.operands[1])
	if first.indexGroup("(") < 1 || first.String() != second.String() {
		return false
	}
	from, to := min(first.last().end, second.last().end), max(first[0].start, second[0].start)
	for run, i := range a.in.body.all() {
		if n := run[i]; (n.opens("(") || n.in("+= -= ++ -- del")) && n.start >= from && n.end <= to {
			return false
		}
	}
	return true
}

// callsOnlyMocks reports whether all that a calls is what its own test has replaced.
func (a *assertion) callsOnlyMocks() bool {
	mocked := a.in.mocked()
	calls := 0
	for _, operand := range a.operands {
		for run, i := range a.valueOf(operand).all() {
			if run[i].kind != word || !run.at(i+1).opens("(") {
				continue
			}
			if !mocked[run[i].text] {
				return false
			}
			calls++
		}
	}
	return calls > 0
}

// mocked returns the names that f gives a made-up behaviour.
func (f *function) mocked() set {
	if f.mocks != nil {
		return f.mocks
	}
	f.mocks = set{}
	for run, i := range slices.Concat(f.header, f.body).all() {
		replaces := run[i].in("patch setattr stub replaceProperty") || run[i].is("object") && run.at(i-2).is("patch") ||
			run[i].is("spyOn") && strings.HasPrefix(run.at(i+3).text, "mock")
		arguments := run.at(i + 1).children
		if at := slices.IndexFunc(arguments, func(n node) bool { return n.kind == str }); replaces && at >= 0 {
			f.mocks.add(lastName(arguments[at].text))
		}
	}
	return f.mocks
}

// replacesSource reports whether f is what a test is named for, written beside the test in place
// of the source. A wrapper of the real thing differs in that it calls changed source.
func (f *function) replacesSource(test *function, changed set) bool {
	plain := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
	if f == test || plain(f.name) != strings.TrimPrefix(plain(test.name), "test") {
		return false
	}
	for run, i := range f.body.all() {
		if changed[run[i].text] && (run.at(i+1).kind == group || run.at(i+1).in(". ::")) {
			return false
		}
	}
	// A fixture may have the test's name too, but the test does not call that.
	for run, i := range test.body.all() {
		if run[i].is(f.name) && run.at(i+1).opens("(") && !run.at(i-1).is(".") {
			return true
		}
	}
	return false
}

// usedNames returns the names in f, less those that it only imports, or only asserts to exist.
func (f *function) usedNames() set {
	ignored := map[int]bool{} // by offset
	ignore := func(c code) {
		for run, i := range c.all() {
			ignored[run[i].start] = true
		}
	}
	if at := f.header.index(f.name); at >= 0 { // its own name, where it is declared
		ignore(f.header[at : at+1])
	}
	for _, statement := range f.statements() {
		if statement[0].in("import from use") && !statement.mentions("as") {
			ignore(statement)
		}
	}
	for _, a := range f.assertions() {
		if a.asksOnlyForExistence() {
			ignore(slices.Concat(a.operands...))
		}
	}
	used := set{}
	for run, i := range slices.Concat(f.header, f.body).all() {
		if n := run[i]; n.kind == word && !ignored[n.start] && !run.at(i-2).in("t testing") {
			used.add(n.text)
		}
	}
	return used
}
