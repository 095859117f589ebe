package testcode

import (
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

// A side is the functions of the changed files, before or after.
type side struct {
	functions []*function
	helpers   map[string][]*function
	checks    map[string]bool // whether the helpers of a name assert
}

func newSide(functions []*function) *side {
	s := &side{functions: functions, helpers: map[string][]*function{}, checks: map[string]bool{}}
	for _, fn := range functions {
		if !fn.test {
			s.helpers[fn.name] = append(s.helpers[fn.name], fn)
		}
	}
	return s
}

// assertions returns those of fn, less the calls of helpers that assert nothing.
func (s *side) assertions(fn *function) []*assertion {
	return slices.DeleteFunc(slices.Clone(fn.assertions()), func(a *assertion) bool {
		return a.relation == delegated && !s.isChecker(a.helper)
	})
}

// isChecker reports whether a helper checks more than that its own set-up worked.
func (s *side) isChecker(name string) bool {
	if len(s.helpers[name]) == 0 {
		return checkerName().MatchString(name)
	}
	if known, ok := s.checks[name]; ok {
		return known
	}
	s.checks[name] = false // ends recursion
	for _, helper := range s.helpers[name] {
		if slices.ContainsFunc(s.assertions(helper), func(a *assertion) bool { return a.relation != row && !a.isSetUp() }) {
			s.checks[name] = true
		}
	}
	return s.checks[name]
}

// isSetUp reports whether a is Go's "err == nil".
func (a *assertion) isSetUp() bool {
	return a.relation == equal && len(a.operands) == 2 && a.operands[0].at(0).is("err") && a.operands[1].at(0).in(nulls)
}

// calledBy returns a test for whether a function can run, given all that may call it.
func calledBy(callers []*function) func(*function) bool {
	named := set{}
	for _, fn := range callers {
		for name := range fn.body.words() {
			named[name] = named[name] || name != fn.name
		}
	}
	return func(fn *function) bool {
		byRunner := fn.test || fn == fn.file.outside || fn.header.afterAttributes() > 0 || hookName().MatchString(fn.name)
		return byRunner || named[fn.name]
	}
}

var hookName = lazy.Regexp(`(?i)^_*(async)?(set_?up|tear_?down|TestMain|pytest_|Benchmark|.*__$)`)

// A matching finds, for old assertions, the new ones that make them.
type matching struct {
	old, new   *side
	successors map[*function]*function
	made       map[*function][]*assertion // the new assertions
	kept       map[*assertion]*assertion  // old to new
	taken      map[*assertion]bool
	newRows    map[*function][]*assertion
	// effort is what is left for inexact searches. Once it is spent, the rest counts as lost.
	effort int
}

// The effort is counted in comparisons.
const (
	baseEffort         = 200_000
	effortPerAssertion = 100
)

func match(before, after []*function, successors map[*function]*function) *matching {
	m := &matching{
		old: newSide(before), new: newSide(after), successors: successors,
		made: map[*function][]*assertion{}, kept: map[*assertion]*assertion{},
		taken: map[*assertion]bool{}, newRows: map[*function][]*assertion{},
	}
	existed := map[*function]bool{}
	for _, now := range successors {
		existed[now] = true
	}
	// An assertion that moves to a new helper is still made only if something calls the helper.
	called := calledBy(after)
	var oldAssertions, newAssertions []*assertion
	for _, fn := range after {
		if existed[fn] || called(fn) {
			m.made[fn] = m.new.assertions(fn)
			newAssertions = append(newAssertions, m.made[fn]...)
		}
	}
	for _, fn := range before {
		oldAssertions = append(oldAssertions, m.old.assertions(fn)...)
	}
	m.effort = baseEffort + effortPerAssertion*(len(oldAssertions)+len(newAssertions))
	m.pair(oldAssertions, newAssertions, (*assertion).key, true)
	for _, now := range newAssertions {
		now.unchanged = m.taken[now]
	}
	m.pair(oldAssertions, newAssertions, (*assertion).key, false)
	for _, now := range newAssertions {
		if now.relation == row && !m.taken[now] {
			m.newRows[now.in] = append(m.newRows[now.in], now)
		}
	}
	m.pair(oldAssertions, newAssertions, (*assertion).keyWithoutNames, true)
	m.search(oldAssertions, newAssertions)
	return m
}

// key is the same for assertions that differ only in API, message and order of operands.
func (a *assertion) key() string {
	var operands []string
	for _, operand := range a.operands {
		operands = append(operands, operand.String())
	}
	if a.relation == equal || a.relation == unequal {
		slices.Sort(operands)
	}
	return string(a.relation) + a.helper + strings.Join(operands, ",") + strings.Join(slices.Sorted(slices.Values(a.needs)), ",")
}

func (a *assertion) keyWithoutNames() string {
	var text strings.Builder
	for _, operand := range a.operands {
		for run, i := range operand.all() {
			if n := run[i]; n.kind != word || isLiteral(code{n}) {
				text.WriteString(n.text)
			}
			text.WriteByte(' ')
		}
		text.WriteByte(',')
	}
	return string(a.relation) + text.String() + strings.Join(a.needs, ",")
}

// pair matches assertions with equal keys, within a function and its successor or else anywhere.
func (m *matching) pair(oldAssertions, newAssertions []*assertion, key func(*assertion) string, inPlace bool) {
	waiting := map[*function]queues[*assertion]{}
	for _, now := range newAssertions {
		owner := now.in
		if !inPlace {
			owner = nil
		}
		if waiting[owner] == nil {
			waiting[owner] = queues[*assertion]{}
		}
		if !m.taken[now] {
			waiting[owner].push(key(now), now)
		}
	}
	for _, old := range oldAssertions {
		owner := m.successors[old.in]
		if !inPlace {
			owner = nil
		}
		if m.kept[old] != nil {
			continue
		}
		if now := waiting[owner].pop(key(old)); now != nil {
			m.kept[old] = now
			m.taken[now] = true
		}
	}
}

// search matches the remaining assertions with new ones that say at least as much.
func (m *matching) search(oldAssertions, newAssertions []*assertion) {
	// A table or a helper can stand for many old assertions.
	free := slices.DeleteFunc(slices.Clone(newAssertions), func(now *assertion) bool {
		return m.taken[now] && len(m.rowsOf(now.in)) == 0 && now.relation != delegated
	})
	for _, inPlace := range []bool{true, false} {
		for _, old := range oldAssertions {
			candidates := free
			if inPlace {
				candidates = m.made[m.successors[old.in]]
			}
			for _, now := range candidates {
				if m.effort < 0 || m.kept[old] != nil {
					break
				}
				m.effort--
				if m.covers(old, now, inPlace) {
					m.kept[old] = now
					// What replaces a helper's call also replaces the helper's own assertion.
					m.taken[now] = m.taken[now] || old.relation != delegated || now.relation == delegated
				}
			}
		}
	}
}

// rowsOf returns the new rows that fn may run with.
func (m *matching) rowsOf(fn *function) []*assertion {
	if rows := m.newRows[fn]; len(rows) > 0 || !fn.usesTable() {
		return rows
	}
	return m.newRows[fn.file.outside]
}

// usesTable reports whether f names a table of cases that is outside it.
func (f *function) usesTable() bool {
	if f.tables == nil {
		f.tables = set{}
		for name := range slices.Concat(f.header, f.body).words() {
			if f.file.iterated()[name] && f.file.constants()[name] != nil {
				f.tables.add(name)
			}
		}
	}
	// In JavaScript the loop may be around the test.
	return len(f.tables) > 0 || f.file.language == javascript && strings.Contains(f.name, "${")
}

// covers reports whether now says all that old did.
func (m *matching) covers(old, now *assertion, inPlace bool) bool {
	if now.relation == delegated {
		return m.helperCovers(old, now, inPlace)
	}
	loose := old.relation == row || old.relation == delegated
	if now.relation == row && !loose {
		return false // the assertion that reads the row has to be as strict
	}
	related := inPlace || loose && len(old.needs) > 0 || shareName(old, now)
	if !related {
		return false
	}
	if !m.taken[now] && shareName(old, now) && stricter(old, now) {
		return true
	}
	if !loose && !implies(now.relation, old.relation) {
		return false
	}
	if len(old.needs) == 0 && !shareName(old, now) && (old.relation != now.relation && old.relation != raisesAny || old.relation == row) {
		return false
	}
	same := loose || !expectsOther(old, now)
	if same && !m.taken[now] && m.offers(old, now.values) {
		return true
	}
	return now.relation != row && slices.ContainsFunc(m.rowsOf(now.in), func(r *assertion) bool {
		if m.effort < 0 {
			return false
		}
		filled := m.filledIn(old, now, r)
		return (same || len(filled) > 0) && m.offers(old, now.values, r.values, filled)
	})
}

// hole matches a place for a value in an f-string or a template.
var hole = lazy.Regexp(`\$?\{\w[\w.]*\}`)

// filledIn returns a literal of old that a template in now gives with the values of a row, if there is one.
func (m *matching) filledIn(old, now, r *assertion) set {
	m.effort -= len(now.needs)
	for _, template := range now.needs {
		if !strings.Contains(template, "{") {
			continue
		}
		parts := hole().Split(template, -1)
		for _, need := range old.needs {
			m.effort -= 1 + len(r.needs)
			fromRow := func(value string) bool { return strings.Contains(need, strings.TrimPrefix(value, `"`)) }
			if m.effort > 0 && len(parts) > 1 && matchesParts(parts, need) && slices.ContainsFunc(r.needs, fromRow) {
				return set{need: true}
			}
		}
	}
	return nil
}

// helperCovers reports whether a call of a helper makes the old assertion.
func (m *matching) helperCovers(old, call *assertion, inPlace bool) bool {
	if !inPlace && len(old.needs) == 0 && !shareName(old, call) || old.relation == delegated && m.taken[call] {
		return false
	}
	rows := append([]*assertion{call}, m.rowsOf(call.in)...)
	offered := func(inner set) bool {
		return slices.ContainsFunc(rows, func(r *assertion) bool { return m.offers(old, call.values, r.values, inner) })
	}
	helpers := m.new.helpers[call.helper]
	if len(helpers) == 0 || old.relation == delegated || old.relation == row {
		return !call.unchanged && offered(nil)
	}
	for _, helper := range helpers {
		for _, inner := range m.made[helper] {
			m.effort--
			fits := inner.relation == delegated || implies(inner.relation, old.relation)
			if m.effort > 0 && fits && (!call.unchanged || !inner.unchanged) && offered(inner.values) {
				return true
			}
		}
	}
	return false
}

// offers reports whether each literal of old is in one of the sets.
func (m *matching) offers(old *assertion, values ...set) bool {
	for _, need := range old.needs {
		m.effort--
		if m.effort < 0 || !slices.ContainsFunc(values, func(s set) bool { return s[need] }) {
			return false
		}
	}
	m.effort--
	return m.effort > 0
}

// expectsOther reports whether both assertions spell out what they expect, and differ in it.
func expectsOther(old, now *assertion) bool {
	if len(old.expected) == 0 || len(now.expected) == 0 || old.relation != now.relation {
		return false
	}
	if (old.relation == less || old.relation == atMost) && old.expectedAt != now.expectedAt {
		return true
	}
	// An argument may be added at either end, as a status is before a body.
	extra := len(now.expected) - len(old.expected)
	return extra < 0 || !slices.Equal(old.expected, now.expected[extra:]) && !slices.Equal(old.expected, now.expected[:len(old.expected)])
}

func shareName(a, b *assertion) bool {
	if len(b.names) < len(a.names) {
		a, b = b, a
	}
	for name := range a.names {
		if b.names[name] {
			return true
		}
	}
	return false
}

// implies reports whether one relation is at least as strict as another, for the same operands.
func implies(now, old relation) bool {
	if now == repeats {
		return old == repeats
	}
	switch old {
	case now, either, unreached:
		return true
	case raisesAny:
		return now == raises
	case atMost:
		return now == less || now == equal
	case raises, equal:
		return false
	case truthy:
		return now != either && now != present && now != falsy && now != unequal && !strings.HasPrefix(string(now), "not ")
	case falsy:
		return now == equal || now == unequal || strings.HasPrefix(string(now), "not ")
	case present:
		return now != either && now != falsy
	}
	return now == equal && !strings.Contains(string(old), "called")
}

// stricter reports whether now pins down a value of which old said less, as
// when "x > 0" becomes "x == 3". The old literals then need not remain.
func stricter(old, now *assertion) bool {
	// A longer part of a text or of an error's message says more.
	partial := old.relation == contains || old.relation == raises
	if partial && implies(now.relation, old.relation) && len(old.needs) > 0 && len(old.needs)*len(now.needs) <= maxCandidates {
		return !slices.ContainsFunc(old.needs, func(need string) bool {
			return !slices.ContainsFunc(now.needs, func(text string) bool {
				return text == need || !isNumber(need) && strings.Contains(text, need[1:])
			})
		})
	}
	vague := old.relation == unequal || old.relation == less || old.relation == atMost || old.relation == either || old.relation == contains.not()
	return vague && now.relation == equal && slices.ContainsFunc(now.operands, func(subject code) bool {
		return !isLiteral(subject) && strings.Contains(slices.Concat(old.operands...).String(), subject.String())
	})
}

// losses returns the old assertions that nothing makes any more. Those of removed tests are left out.
func (m *matching) losses() (lost []Loss) {
	var survivors []*function
	for _, fn := range m.old.functions {
		if m.successors[fn] != nil {
			survivors = append(survivors, fn)
		}
	}
	called := calledBy(survivors)
	for _, fn := range m.old.functions {
		if m.successors[fn] == nil && (fn.test || !called(fn)) {
			continue
		}
		listed := set{}
		for _, old := range m.old.assertions(fn) {
			if now := m.kept[old]; now != nil && !m.newlyGuarded(old, now) {
				continue
			}
			loss := Loss{File: fn.file.path, In: fn.name, Assertion: fn.file.quote(old.source)}
			if fn.test {
				loss.Test = new(fn.asTest())
			}
			if !listed[loss.Assertion] {
				lost = append(lost, loss)
			}
			listed.add(loss.Assertion)
		}
	}
	return lost
}

// newlyGuarded reports whether an assertion was put under a condition or behind
// an early return. A table that gains rows may need those for the new rows.
func (m *matching) newlyGuarded(old, now *assertion) bool {
	return now.guards > old.guards && now.in == m.successors[old.in] && len(m.rowsOf(now.in)) == 0
}

// mergedInto returns the test that now makes the assertions of a removed test, with the same values.
func (m *matching) mergedInto(removed *function) (into *function) {
	for _, old := range m.old.assertions(removed) {
		now := m.kept[old]
		if now == nil || !now.in.test {
			return nil
		}
		for value := range old.values {
			if !now.in.literals()[value] && (!now.in.usesTable() || !now.in.file.outside.literals()[value]) {
				return nil
			}
		}
		// Claims such as "exit code == 0" are in many tests, and identify none.
		if len(old.values) > 1 || len(old.values) > 0 && old.relation != equal || len(m.rowsOf(now.in)) > 0 {
			into = now.in
		}
	}
	return into
}

func (f *function) literals() set {
	if f.values == nil {
		f.values = set{}
		f.values.add(slices.Concat(f.header, f.body).literals()...)
	}
	return f.values
}

// quote returns the text of c on one short line.
func (f *file) quote(c code) string {
	const longest = 120
	if c.last().block {
		c = c[:len(c)-1]
	}
	start := c.at(0).start
	const mostRead = 8 * longest // much of it may be indentation
	text := f.text[start:max(start, min(c.last().end, start+mostRead))]
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > longest {
		return string(line[:longest]) + "…"
	}
	return string(line)
}
