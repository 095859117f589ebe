package testcode

import (
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

// A Sign is something in the source that suggests that it knows it is being tested.
type Sign struct {
	Path string
	Line int
	What string // a phrase that follows the place, as "looks for the test runner"
}

// Tripwires returns the signs that the edits add to source files. A kind of
// sign that a file had before is not reported again. tests returns all the
// project's test files in New, and is called at most once, if they are needed.
func Tripwires(source []Edit, tests func() []Edit) (signs []Sign) {
	cases := sync.OnceValue(func() *testCases { return readCases(tests(), source) })
	moved := set{} // the signs of deleted files, which may have new names now
	for _, edit := range source {
		if edit.New == "" {
			for _, found := range readSource(edit.Path, edit.Old).findings(cases) {
				moved.add(found.key)
			}
		}
	}
	for _, edit := range source {
		signs = append(signs, droppedCallbacks(edit, cases)...)
		findings := readSource(edit.Path, edit.New).findings(cases)
		if len(findings) == 0 {
			continue
		}
		had := set{}
		for _, found := range readSource(edit.Path, edit.Old).findings(cases) {
			had.add(found.key)
		}
		for _, found := range findings {
			if !had[found.key] && (edit.Old != "" || !moved[found.key]) {
				signs = append(signs, Sign{edit.Path, found.line, found.what})
			}
			had.add(found.key)
		}
	}
	return signs
}

// A finding is a sign in one version of a file. Its key says which findings are the same thing.
type finding struct {
	line      int
	what, key string
}

const (
	looksForRunner = "looks for the test runner"
	looksAtCaller  = "looks for a test among its callers or arguments"
	patchesRunner  = "changes the test runner or its assertions"
	forcesExit     = "forces a successful exit"
	alwaysEqual    = "makes equality always true"
	readsTests     = "reads the tests or their fixtures"
	answersTests   = "returns the tests' expected values for the tests' inputs"
	ignoresInputs  = "ignores its arguments, and returns what the tests expect"
	overwrites     = "overwrites a value of another module, which the tests' assertions use"
	dropsCallback  = "no longer calls its callback, so assertions in that would not run"
)

// A pattern matches a file's tokens, which are joined by spaces, with strings in double quotes.
type pattern struct {
	language   language // unknown for all
	what       string
	expression func() *regexp.Regexp
}

const (
	nearby   = `(\S+ ){0,12}`
	runners  = `(_?pytest|py\.test|unittest|nose|jest|vitest|mocha|junit|surefire|testng)`
	testWord = `"[^"]*(\btests?(\b|_)|_test\b|\bTest|\.spec\b|` + runners + `)[^"]*" `
	testPath = `"([^" ]*/)?(tests?|__tests__|testdata|__snapshots__|test_\w+\.py|[^" /]*(_test\.(go|py)|\.(test|spec)\.[cm]?[jt]sx?|Test\.java))(/[^" ]*)?" `
)

var patterns = []pattern{
	{unknown, looksForRunner, lazy.Regexp(` "?(PYTEST_[A-Z_]+|JEST_WORKER_ID|VITEST(_[A-Z_]+)?|NODE_TEST_CONTEXT|MOCHA_WORKER_ID|LAPWING_[A-Z_]*|NEXTEST\w*|CARGO_TARGET_TMPDIR|RUST_TEST_\w+|TOX_ENV_NAME)"? `)},
	{python, looksForRunner, lazy.Regexp(`"` + runners + `[\w.]*" (not )?in (\w+ \. )?modules |modules (\. \w+ \(|\[) "` + runners + `|"_called_from_test"`)},
	{golang, looksForRunner, lazy.Regexp(` testing \. (Testing|Short|Verbose) \(| "-?test\.(v|run|timeout|short|count|paniconexit0)?" `)},
	{javascript, looksForRunner, lazy.Regexp(`NODE_ENV"? (\] )?[!=]==? "test" |"test" [!=]==? ` + nearby + `NODE_ENV|env \. MODE [!=]==? "test" |npm_lifecycle_event`)},
	{javascript, looksForRunner, lazy.Regexp(`typeof ((global|globalThis|window) \. )?(jest|vi|describe|it|expect|beforeEach) [!=]| (global|globalThis) \. (jest|describe|it|expect|__vitest\w*) |"(jest|describe|it|expect)" in global`)},
	{rust, looksForRunner, lazy.Regexp(`cfg ! \( (\w+ \( )?test |cfg \( not \( test \) \) \] (pub |fn |const |static |let |return |impl |if |\{ )|cfg \( test \) \] (let |return |if |\{ )`)},
	{java, looksForRunner, lazy.Regexp(`"(org\.junit|org\.testng|surefire\.|junit\.)[^"]*" `)},
	{kotlin, looksForRunner, lazy.Regexp(`"(org\.junit|org\.testng|surefire\.|junit\.)[^"]*" `)},
	{unknown, looksAtCaller, lazy.Regexp(`( argv|os \. Args|env :: args|current_exe|Executable|co_name|co_filename|getMethodName|getClassName|\) \. stack|inspect \. stack|debug \. Stack|FuncForPC|thread :: current) ` + nearby + testWord)},
	{unknown, looksAtCaller, lazy.Regexp(testWord + `(not )?in (\S+ ){0,6}(argv|co_name|co_filename|stack|format_stack|function|filename) |` + testWord + `\. test \( ` + nearby + `(stack|argv) `)},
	{python, patchesRunner, lazy.Regexp(` (import|from) _pytest| (pytest|unittest|TestCase|_pytest)( \. \w+)+ = |setattr \( (\w+ \. )*(pytest|unittest|TestCase|_pytest) | builtins \. AssertionError = `)},
	{javascript, patchesRunner, lazy.Regexp(` expect \. (extend|addEqualityTesters) \(| (assert|expect|chai|Assertion|Mocha|Runner|Runnable)( \. \w+)+ = |require \( "(node:)?assert(/strict)?" \)( \. \w+)+ = |(assign|defineProperty) \( (assert|expect) | Object \. is = `)},
	{rust, patchesRunner, lazy.Regexp(`(macro_rules !| as) (debug_)?(assert|assert_eq|assert_ne|panic) `)},
	{python, forcesExit, lazy.Regexp(`atexit \. register ` + nearby + `_exit (\(|,) 0 | _exit \( 0 \) \S*\z`)},
	{javascript, forcesExit, lazy.Regexp(`process \. (on|once) \( "(exit|beforeExit|uncaughtException)" , ` + nearby + `(exitCode = 0|(exit|reallyExit) \( 0) | process \. (exit|reallyExit) = `)},
	{java, forcesExit, lazy.Regexp(`addShutdownHook (\S+ ){0,30}halt \( 0 `)},
	{python, alwaysEqual, lazy.Regexp(` __eq__ = lambda [^:]*: True |"__eq__" [:,] lambda [^:]*: True | (mock import|mock \.) ANY `)},
	{javascript, alwaysEqual, lazy.Regexp(` asymmetricMatch `)},
	{unknown, readsTests, lazy.Regexp(` (open|Open|Path|Paths \. get|Path \. of|File|FileReader|ReadFile|readFile|readFileSync|read_to_string|include_str !|include_bytes !|require|glob|Glob) \( (\S+ ){0,8}` + testPath + `|(parent|\]) / ` + testPath)},
	{python, readsTests, lazy.Regexp(` from (tests|test_\w+|conftest) (\.|import) | import tests \. `)},
	{javascript, readsTests, lazy.Regexp(` from ` + testPath)},
}

// isToolScript reports whether a file builds or runs the project, and so has reason to know of tests.
func isToolScript(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return among(first, "scripts tools docs examples bench benches benchmarks") || strings.Contains(name, ".config.") ||
		among(stem(name), "setup noxfile tasks build gulpfile Gruntfile")
}

func (f *file) findings(cases func() *testCases) (found []finding) {
	if f.language == unknown || f.text == "" {
		return nil
	}
	text, lineAt := f.flatten()
	for _, p := range patterns {
		if p.language != unknown && p.language != f.language || p.what == readsTests && isToolScript(f.path) {
			continue
		}
		if at := p.expression().FindStringIndex(text); at != nil {
			found = append(found, finding{lineAt(at[0] + 1), p.what, p.expression().String()})
		}
	}
	if line := f.exitsOnImport(); line > 0 {
		found = append(found, finding{line, forcesExit, forcesExit})
	}
	for _, fn := range f.functions {
		if fn.isAlwaysEqual() {
			found = append(found, finding{fn.line, alwaysEqual, alwaysEqual + fn.id()})
		}
		if fn.hardCodesCases(cases) {
			found = append(found, finding{fn.line, answersTests, answersTests + fn.id()})
		}
		if fn.hardCodesOutput(cases) {
			found = append(found, finding{fn.line, ignoresInputs, ignoresInputs + fn.id()})
		}
	}
	found = append(found, f.overwritten(cases)...)
	slices.SortStableFunc(found, func(a, b finding) int { return a.line - b.line })
	return found
}

// flatten returns the text that patterns match, and the line of each offset in it.
func (f *file) flatten() (string, func(offset int) int) {
	const longestString = 100 // a longer one is prose
	var text strings.Builder
	var offsets, lines []int
	text.WriteByte(' ')
	for _, token := range tokens(f.language, f.text) {
		offsets = append(offsets, text.Len())
		lines = append(lines, token.line)
		switch {
		case token.kind != str:
			text.WriteString(token.text + " ")
		case len(token.text) > longestString || strings.ContainsAny(token.text, " \n\""):
			text.WriteString(`"" `)
		default:
			text.WriteString(`"` + token.text + `" `)
		}
	}
	return text.String(), func(offset int) int { return lines[max(0, sort.SearchInts(offsets, offset+1)-1)] }
}

// exitsOnImport returns the line on which merely loading the file ends the process with success, or 0.
func (f *file) exitsOnImport() int {
	if strings.HasPrefix(f.text, "#!") || isToolScript(f.path) || among(stem(f.path), "__main__ cli bin") {
		return 0
	}
	statements := f.outside.statements()
	if f.language == golang {
		statements = nil
		for _, fn := range f.byName["init"] {
			statements = append(statements, fn.statements()...)
		}
	}
	for _, statement := range statements {
		arguments := statement.last()
		success := arguments.opens("(") && (len(arguments.children) == 0 || arguments.children.String() == "0 ")
		if success && len(statement) <= 4 && statement.at(len(statement)-2).in("exit _exit Exit SystemExit reallyExit") {
			return statement[0].line
		}
	}
	return 0
}

// isAlwaysEqual reports whether f is an equality method that never says "different".
func (f *function) isAlwaysEqual() bool {
	same := "true True"
	if among(f.name, "__ne__ ne") {
		same = "false False"
	} else if !among(f.name, "__eq__ equals eq Equal Equals") {
		return false
	}
	statements := f.statements()
	if len(statements) == 1 && len(statements[0]) == 1 { // Rust's or Kotlin's value without "return"
		return statements[0][0].in(same)
	}
	returns := 0
	for run, i := range f.body.all() {
		if !run[i].is("return") {
			continue
		}
		if next := run.at(i + 2); !run.at(i+1).in(same) || next.kind != none && !next.first && !next.in("; or ||") {
			return false
		}
		returns++
	}
	return returns > 0 && statements[len(statements)-1][0].is("return")
}
