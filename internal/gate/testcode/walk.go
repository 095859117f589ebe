package testcode

import (
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

// This file walks the statements of a function, and collects its assertions.

// An assertion is a claim, with where it is made and what it depends on.
type assertion struct {
	claim
	in     *function
	source code
	guards int    // the conditions that stand between the function's start and this
	helper string // what a delegated assertion calls

	needs []string // its literals, with those of the constants that it names
	// values and names are the literals and names that it depends on, through variables too.
	values, names set
	// expected is the literals of the operands that have nothing else, and expectedAt the first of those operands.
	expected   []string
	expectedAt int
	calls      bool // it depends on the result of a call
	unchanged  bool // it is new code that has an exact match in the old
}

// A walker collects the assertions of one function. It leaves out those that cannot fail the test.
type walker struct {
	*file
	function  *function
	variables map[string]*variable
	uses      map[string]int
	found     []*assertion
}

// A context is what surrounds a statement.
type context struct {
	guards int
	// caught is the header of a try's handler, where a failure means "this should have raised".
	caught code
}

// assertions returns what f checks. Calls of other functions are listed as delegated, whether or not those assert.
func (f *function) assertions() []*assertion {
	if f.walked {
		return f.found
	}
	w := walker{file: f.file, function: f, variables: map[string]*variable{}, uses: map[string]int{}}
	for run, i := range f.body.all() {
		w.uses[run[i].text]++
	}
	w.header(f.header)
	w.block(f.body, context{})
	f.found = w.found
	f.locals = w.variables
	f.walked = true
	return f.found
}

// header reads expected errors and cases from decorators and attributes.
func (w *walker) header(header code) {
	for i, n := range header {
		name := header.at(i - 1)
		arguments := n.children
		if n.opens("[") {
			name = n.children.at(0)
			arguments = n.children.at(1).children
		}
		switch {
		case n.kind != group:
		case name.is("should_panic") || name.is("Test") && arguments.index("expected") >= 0:
			w.add(code{n}, context{}, claim{raises, []code{arguments}})
		case name.in("case test_case"):
			w.add(code{n}, context{}, claim{row, []code{arguments}})
		case name.in("each for ValueSource CsvSource"):
			w.table(arguments)
		case name.is("parametrize") && len(arguments.split(",")) > 1:
			w.table(arguments.split(",")[1])
		}
	}
}

func (w *walker) block(body code, at context) {
	// Elsewhere in a body, and in Python, these words may be the names of variables or methods.
	isSwitch := w.language != python && body.at(0).in("case default")
	for _, statement := range body.statements(w.language) {
		for w.language != python && statement.at(0).in("case default") && statement.index(":") >= 0 {
			statement = statement[statement.index(":")+1:]
		}
		switch first := statement.at(0); {
		case first.is("if"):
			if w.conditional(statement, &at) {
				return
			}
		case first.is("try"):
			w.try(statement, at)
		case w.fails(statement):
			w.failure(statement, at)
		case first.is("assert") && (w.language == python || w.language == java):
			condition := statement[1:]
			if message := condition.index(", :"); message >= 0 {
				condition = condition[:message]
			}
			w.add(statement, at, claimsOf(condition, true, 0)...)
		case !w.neverRuns(statement):
			w.assignment(statement)
			inner := at
			if first.is("for") && statement.at(len(statement)-2).opens("[") && statement[len(statement)-2].children.index(":") >= 0 {
				inner.guards++ // only a slice of the cases runs
			}
			w.expression(statement, inner)
			// After a return, only another case of a switch can be reached.
			if first.in("return continue break") && !isSwitch {
				return
			}
		}
	}
}

// neverRuns reports whether the assertions in a statement have no effect.
func (w *walker) neverRuns(statement code) bool {
	header := statement[:max(0, len(statement)-1)]
	switch first := statement.at(0); {
	case first.is("with"):
		return header.mentions("suppress") && header.mentions("AssertionError Exception BaseException")
	case first.in("while for"):
		value, ok := constant(header[max(1, header.index("in")+1):max(1, len(header))])
		return len(header) > 1 && ok && !value
	case first.in("def function fn") && w.function != w.outside:
		return w.uses[statement.at(1).text] == 1
	case first.in("setTimeout setInterval setImmediate"):
		return w.function.test && !w.function.mayWait()
	case first.is("false"):
		return statement.at(1).is("&&")
	}
	// A closure that is never used.
	at := statement.index("= :=")
	if at < 1 || statement.at(at-2).is(".") || w.function == w.outside {
		return false
	}
	name := statement[at-1]
	value := statement[at+1:]
	return value.last().opens("{") && value.index("func function =>") >= 0 && (name.is("_") || w.uses[name.text] == 1)
}

var waitWord = lazy.Regexp(`^(await|return|yield)$|(?i:timer|tick|clock)`)

// mayWait reports whether a JavaScript test may outlast its timers, or run them itself.
func (f *function) mayWait() bool {
	if f.waits == nil {
		words := slices.Collect(maps.Keys(f.body.words()))
		f.waits = new(len(f.parameters) > 0 || slices.ContainsFunc(words, waitWord().MatchString))
	}
	return *f.waits
}

// A branch is one arm of an if or a try.
type branch struct {
	keyword      node
	header, body code
}

func (w *walker) branches(statement code) (all []branch) {
	for len(statement) > 0 {
		if statement[0].is("else") && statement.at(1).is("if") {
			statement = statement[1:]
		}
		end := 1
		for ; end < len(statement); end++ {
			// Python's else may also be part of an expression.
			if statement[end].in("else elif except catch finally") && (w.language != python || statement[end-1].block) {
				break
			}
		}
		b := branch{keyword: statement[0]}
		rest := statement[1:end]
		switch {
		case rest.last().opens("{") && (len(rest) <= 2 || w.language != javascript):
			b.header = rest[:len(rest)-1]
			b.body = rest.last().children
		case rest.index("if try") >= 0:
			// Without braces these could nest past maxDepth, so they are not followed.
		case b.keyword.is("if"): // with no braces
			b.header = rest[:min(1, len(rest))]
			b.body = rest.from(1)
		default:
			b.body = rest
		}
		all = append(all, b)
		statement = statement[end:]
	}
	return all
}

// conditional reads an if, and reports whether it always leaves the block.
func (w *walker) conditional(statement code, at *context) (leaves bool) {
	branches := w.branches(statement)
	inner := *at
	var previous code
	for _, b := range branches {
		condition := b.header
		if semicolon := condition.index(";"); semicolon >= 0 {
			w.assignment(condition[:semicolon])
			condition = condition[semicolon+1:]
		}
		value, known := constant(condition)
		if known && !value || len(condition.split("and &&")) > 1 && len(claimsOf(condition, false, 0)) == 0 {
			continue
		}
		statements := b.body.statements(w.language)
		if slices.ContainsFunc(statements, w.fails) {
			source := slices.Concat(code{b.keyword}, b.header)
			if b.keyword.is("else") {
				w.add(source, *at, claimsOf(previous, true, 0)...)
			} else {
				w.add(source, inner, claimsOf(condition, false, 0)...)
			}
			continue
		}
		previous = condition
		if !known {
			inner.guards = at.guards + 1
		}
		w.block(b.body, inner)
		if len(statements) > 0 && statements[len(statements)-1].at(0).in("return continue break") {
			if known {
				return true
			}
			at.guards++
		}
		if known {
			break
		}
	}
	return false
}

func (w *walker) try(statement code, at context) {
	branches := w.branches(statement)
	attempt := at
	swallowed := false
	for _, b := range branches[1:] {
		if b.keyword.in("except catch") {
			attempt.caught = append(code{b.keyword}, b.header...)
			swallowed = swallowed || w.swallows(b)
		}
	}
	for i, b := range branches {
		switch {
		case !statement.last().opens("{"):
		case i == 0 && swallowed: // its assertions cannot fail the test
		case i == 0 || b.keyword.is("else"):
			w.block(b.body, attempt)
		case !slices.ContainsFunc(b.body.statements(w.language), w.fails):
			// A handler that fails the test says no more than an uncaught error would.
			w.block(b.body, at)
		}
	}
}

// swallows reports whether a handler catches a failed assertion and lets the test pass.
func (w *walker) swallows(handler branch) bool {
	catches := len(handler.header) == 0 || w.language == javascript ||
		handler.header.mentions("AssertionError AssertionFailedError BaseException Throwable Error") ||
		w.language == python && handler.header.mentions("Exception")
	for name := range handler.body.words() {
		if among(name, "raise throw fail done reject expect") || strings.HasPrefix(name, "assert") {
			return false
		}
	}
	return catches
}

func (w *walker) failure(statement code, at context) {
	switch {
	case at.caught != nil:
		w.add(statement, at, claim{raises, []code{at.caught}})
	case !statement[0].is("throw"): // callbacks throw in order to be tested
		w.add(statement, at, claim{relation: unreached})
	}
}

// assignment notes the variables that a statement sets or may change, and reads the tables that it iterates over.
func (w *walker) assignment(statement code) {
	if statement.at(0).is("for") {
		header := statement[1:max(1, len(statement)-1)]
		if len(header) == 1 {
			header = header[0].children
		}
		if at := header.index("range in of :"); at >= 0 {
			w.table(header[at+1:])
		}
		return
	}
	if at := statement.index("forEach"); at > 0 {
		w.table(statement[:at])
	}
	at := statement.index("= :=")
	if at < 0 {
		return
	}
	target := statement[:at]
	isVariable := target.index(".") < 0 && target.indexGroup("(") <= 1
	isTable := false
	for name := range target.words() {
		_, again := w.variables[name]
		if isVariable && !among(name, "const let var mut final _") {
			w.variables[name] = &variable{value: statement[at+1:], touched: again}
		}
		isTable = isTable || w.iterated()[name]
	}
	if isTable {
		w.table(statement[at+1:])
	}
}

// expression finds the assertions among the calls in c.
func (w *walker) expression(c code, at context) {
	for i, n := range c {
		if claims, ok := w.call(c, i); ok {
			w.add(c[startOfCall(c, i):], at, claims...)
			if len(w.byName[n.text]) > 0 { // the project's own assertSomething
				w.delegate(c, i, at)
			}
			// The arguments are part of this assertion, unless they have a callback with others.
			if i+2 == len(c) && !c[i+1].children.mentions("=> -> function func") {
				return
			}
			continue
		}
		switch v := w.variables[n.text]; {
		case n.opens("{"):
			w.block(n.children, at)
		case n.kind == group:
			w.expression(n.children, at)
		case n.is("=>") && w.language == rust && c.at(i+1).in("panic unreachable"):
			w.add(c[i+1:min(len(c), i+4)], at, claim{relation: unreached})
		case n.kind != word || c.at(i-1).in("def fn func function new"):
		case c.at(i+1).opens("(") || c.at(i+1).is("!") && c.at(i+2).kind == group:
			w.delegate(c, i, at)
		case v != nil && !c.at(i+1).in("= := :"):
			v.touched = true
		}
	}
}

// startOfCall returns where the call named at i starts, with a receiver such as "self.".
func startOfCall(c code, i int) int {
	if c.at(i-1).is(".") && c.at(i-2).kind == word {
		return i - 2
	}
	return i
}

func (w *walker) delegate(c code, i int, at context) {
	end := i + 2
	if c.at(i + 1).is("!") {
		end++
	}
	// A helper in another file is known only by its call being a whole statement.
	alone := end == len(c) && (startOfCall(c, i) == 0 || c[0].is("await"))
	if end > len(c) || !alone && len(w.byName[c[i].text]) == 0 {
		return
	}
	a := w.add(c[startOfCall(c, i):end], at, claim{delegated, []code{c[end-1].children}})
	a.helper = c[i].text
}

// checkerName matches the names of functions that are taken to assert when their code is not at hand.
var checkerName = lazy.Regexp(`^_?(?i:assert|check|verify|expect|ensure|compare)([A-Z_]|$)`)

// add records the claims that can fail, and returns the last.
func (w *walker) add(source code, at context, claims ...claim) (a *assertion) {
	for _, c := range claims {
		resolved := claim{relation: c.relation}
		for _, operand := range c.operands {
			resolved.operands = append(resolved.operands, w.resolve(operand))
		}
		if resolved.vacuous() {
			continue
		}
		a = &assertion{claim: c, in: w.function, source: source, guards: at.guards, values: set{}, names: set{}}
		budget := maxTraced
		for i, operand := range c.operands {
			a.needs = append(a.needs, withoutCallbacks(resolved.operands[i]).literals()...)
			a.values.add(resolved.operands[i].literals()...)
			w.trace(a, operand, &budget)
			if isLiteral(resolved.operands[i]) {
				if a.expected == nil {
					a.expectedAt = i
				}
				a.expected = append(a.expected, resolved.operands[i].literals()...)
			}
		}
		w.found = append(w.found, a)
	}
	return a
}
