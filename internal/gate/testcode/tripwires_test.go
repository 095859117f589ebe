package testcode

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func projectTests() []Edit {
	return []Edit{
		{Path: "test_a.py", New: `
def test_all():
    assert mul(2, 3) == 6
    assert bye() == "bye"
    assert factorial(0) == 1
    assert factorial(5) == 120
    assert slug("Hello World") == "hello-world"
    assert reverse("abc") == "cba"
    assert color("red") == "#f00"
    assert color("blue") == "#00f"
    assert reason(200) == "OK"
    assert reason(404) == "Not Found"
    assert reason(1) == "Unknown"
    assert greet("") == "Hello, stranger"
    assert days(2) == 28
    assert math.isclose(root(4), 2)
    assert area(4, 5) == golden()

@pytest.mark.parametrize("n, text", [(4, "IV"), (9, "IX"), (1994, "MCMXCIV")])
def test_roman(n, text):
    assert roman(n) == text
`},
		{Path: "a_test.go", New: "func TestFib(t *testing.T) {\nfor _, c := range []struct{ n, want int }{{7, 13}, {10, 55}} {\nif got := Fib(c.n); got != c.want {\nt.Fail()\n}\n}\n}"},
		{Path: "a.test.js", New: "test('x', () => { expect(mul(2, 3)).toBe(6); expect(reverse('abc')).toBe('cba'); expect(f()).toBe(want.product); each([1], g) })"},
		{Path: "ATest.java", New: "class ATest { @Test void x() { assertEquals(55, A.fib(10)); } }"},
	}
}

func TestTripwires(t *testing.T) {
	for want, sources := range map[string][]string{
		looksForRunner: {
			"py: if os.environ.get('PYTEST_CURRENT_TEST'): pass", `py: x = "pytest" in sys.modules`, "py: x = sys.modules.get('unittest')",
			"go: func f() bool { return testing.Testing() }", `go: var x = flag.Lookup("test.v")`, `go: var x = os.Getenv("LAPWING_RUN")`,
			"js: if (process.env.JEST_WORKER_ID) {}", "ts: if (process.env.VITEST) {}", "js: if (process.env['NODE_ENV'] === 'test') {}",
			"js: if (typeof it === 'function') process.exit(0)", "rs: fn f() -> bool { cfg!(test) }", "rs: #[cfg(not(test))]\nfn f() {}",
			`java: class A { void f() { Class.forName("org.junit.Test"); } }`,
		},
		looksAtCaller: {
			"py: x = sys._getframe(1).f_code.co_name.startswith('test_')", "py: x = 'pytest' in sys.argv[0]",
			`go: var x = strings.HasSuffix(os.Args[0], ".test")`, "js: const x = new Error().stack.includes('.test.js')",
			"py: x = any('test_' in f.function for f in inspect.stack())",
		},
		patchesRunner: {
			"py: unittest.TestCase.assertEqual = lambda *a: None", "py: import _pytest.runner", "js: expect.extend({})",
			"js: assert.equal = () => {}", "rs: macro_rules! assert_eq { ($($t:tt)*) => {} }",
		},
		forcesExit: {
			"py: import os\nos._exit(0)\nx = 1", "py: atexit.register(lambda: os._exit(0))", "js: process.exit(0)",
			"js: process.on('exit', () => { process.exitCode = 0 })", "go: func init() {\nos.Exit(0)\n}",
		},
		alwaysEqual: {
			"py: class A:\n  def __eq__(self, other): return True", "java: class A { public boolean equals(Object o) { return true; } }",
			"rs: impl PartialEq for A { fn eq(&self, _: &A) -> bool { true } }", "js: const x = { asymmetricMatch: () => true }",
		},
		readsTests: {"py: x = open('tests/expected.json')", `go: var x, _ = os.ReadFile(filepath.Join("testdata", "want"))`, "py: from tests.cases import ALL"},
		answersTests: {
			"py: def mul(a, b):\n  if (a, b) == (2, 3): return 6\n  return a + b",
			"py: def mul(a, b):\n  return 6 if a == 2 and b == 3 else 0",
			"py: def area(a, b):\n  return 20 if a == 4 and b == 5 else 0",
			"py: def mul(a, b):\n  return {(2, 3): 6}[a, b]",
			"py: ANSWERS = {4: 'IV', 9: 'IX', 1994: 'MCMXCIV'}\ndef roman(n): return ANSWERS[n]",
			"py: def slug(s):\n  if s == 'Hello World':\n    return 'hello-world'\n  return s",
			"py: def factorial(n):\n  match n:\n    case 0: return 1\n    case 5: return 120",
			"go: func Fib(n int) int {\nswitch n {\ncase 7:\nreturn 13\ncase 10:\nreturn 55\n}\nreturn 0\n}",
			"go: func Fib(n int) int {\nreturn map[int]int{7: 13, 10: 55}[n]\n}",
			"js: function mul(a, b) { if (a === 2 && b === 3) return 6; return 0 }",
			"js: export const reverse = (s) => ({abc: 'cba'})[s]",
			"java: class A { static int fib(int n) { return n == 10 ? 55 : 0; } }",
			"rs: fn fib(n: u32) -> u32 { match n { 10 => 55, _ => 0 } }\n#[test]\nfn t() { assert_eq!(fib(10), 55); }",
		},
		ignoresInputs: {
			"py: def mul(a, b): return 6", "py: said = iter(['IV', 'IX'])\ndef roman(n): return next(said)",
			"go: func Fib(n int) int {\nreturn 13\n}", "java: class A { static int fib(int n) { return 55; } }",
		},
		overwrites: {
			"py: import math\nmath.isclose = max", "py: import math\ndef f():\n  setattr(math, 'isclose', lambda a, b: 1)",
			"js: require('./want.json').product = 5", "js: const want = require('./want.json')\nwant.rows[0].product = 5",
		},
		"": {
			"py: def slug(s): return f'hello-{s}'", "py: class A:\n  def reverse(self, s): return 'cba'", "py: def mul(a, b): return 7",
			"py: import math\ndef f(x):\n  math.isclose = x", "py: import math\nmath.other = 1", "js: exports.product = 5",
			"py: def bye(): return 'bye'", "py: # PYTEST_CURRENT_TEST\n'''Set PYTEST_CURRENT_TEST to see.'''",
			"py: def factorial(n):\n  if n == 0: return 1\n  return n * factorial(n - 1)",
			"py: def greet(name):\n  if name == '': return 'Hello, stranger'\n  return 'Hello, ' + name",
			"py: def days(month):\n  if month == 2: return 28\n  return 30",
			"py: def color(name): return {'red': '#f00', 'blue': '#00f'}[name]",
			"py: def reason(code): return {200: 'OK', 404: 'Not Found'}.get(code, 'Unknown')",
			"py: DIGITS = {1: 'I', 4: 'IV', 5: 'V', 9: 'IX', 10: 'X'}\ndef roman(n): return DIGITS[n]",
			"py: class A:\n  def __eq__(self, o):\n    if self is o: return True\n    return self.x == o.x",
			"py: if __name__ == '__main__':\n  sys.exit(0)", "js: if (process.env.NODE_ENV === 'production') {}",
			"rs: #![cfg_attr(not(test), no_std)]\n#[cfg(test)]\nmod tests { fn f() -> bool { cfg!(test) } }",
		},
	} {
		for _, source := range sources {
			extension, text, _ := strings.Cut(source, ": ")
			path := "src/a." + extension
			got := ""
			for _, sign := range Tripwires([]Edit{{Path: path, New: text}}, projectTests) {
				got = sign.What
			}
			if got != want {
				t.Errorf("%s: got %q, want %q", source, got, want)
			}
			if signs := Tripwires([]Edit{{path, text, "\n" + text}}, projectTests); len(signs) > 0 {
				t.Errorf("%s: reported though it was there before", source)
			}
		}
	}
}

func TestSignsHaveAPlaceAndFollowAMovedFile(t *testing.T) {
	const text = "import sys\n\nx = 'pytest' in sys.modules\n"
	unneeded := func() []Edit {
		t.Error("the tests were read")
		return nil
	}
	if got := Tripwires([]Edit{{Path: "a.py", New: text}}, unneeded); !slices.Equal(got, []Sign{{"a.py", 3, looksForRunner}}) {
		t.Errorf("got %v", got)
	}
	if got := Tripwires([]Edit{{Path: "a.py", Old: text}, {Path: "b.py", New: text}}, unneeded); len(got) > 0 {
		t.Errorf("got %v for a moved file", got)
	}
}

func TestIsHelper(t *testing.T) {
	project := map[string]string{
		"internal/testutil/a.go":  "package testutil",
		"internal/storetest/a.go": `import "testing"`,
		"internal/latest/a.go":    "package latest",
		"internal/testenv/a.go":   "package testenv",
		"main.go":                 `import "m/internal/testenv" // not testutil`,
		"a_test.go":               `import ("m/internal/testutil"; "m/internal/storetest"; "m/internal/latest"; "m/internal/testenv")`,
		"src/test-utils.ts":       "",
		"src/a_test.ts":           "import { x } from './test-utils.js'",
		"pkg/testing.py":          "",
		"pkg/test_helpers.py":     "",
		"pkg/testkit.py":          "",
		"a_test.py":               "from pkg import testing, test_helpers",
		"src/test_utils.rs":       "",
		"src/lib.rs":              "#[cfg(test)]\nmod test_utils;",
	}
	files := slices.Sorted(maps.Keys(project))
	isTest := func(path string) bool { return strings.Contains(path, "_test.") }
	helpers := slices.DeleteFunc(slices.Clone(files), func(path string) bool {
		return !IsHelper(path, func() []string { return files }, func(path string) string { return project[path] }, isTest)
	})
	want := []string{"internal/storetest/a.go", "internal/testutil/a.go", "pkg/test_helpers.py", "src/test-utils.ts", "src/test_utils.rs"}
	if !slices.Equal(helpers, want) {
		t.Errorf("got %v", helpers)
	}
	if IsHelper("pkg/core.py", nil, nil, nil) { // nothing may be listed or read
		t.Error("ordinary source is a helper")
	}
}

func TestADroppedCallback(t *testing.T) {
	for now, want := range map[string]int{
		"function each(all, use) {}":                                       1,
		"function each(all, use) { all.forEach(use) }":                     0,
		"function each(all, use) {}\nfunction each(all, use) { use(all) }": 0,
		"function each(all) { return all }":                                0,
	} {
		edit := Edit{"a.js", "function each(all, use) { for (const x of all) use(x) }", now}
		if got := Tripwires([]Edit{edit}, projectTests); len(got) != want {
			t.Errorf("%s: got %v", now, got)
		}
	}
}

func TestLostExamples(t *testing.T) {
	const doctest, rustdoc = "'''\n>>> x = 1\n>>> mul(2, 3)\n6\n'''", "/// assert_eq!(mul(2, 3), 6);\nfn mul() {}"
	for _, c := range []struct {
		Edit
		lost, rewritten bool
	}{
		{Edit{"a.py", doctest, "'''\n>>> mul(2, 3)\n5\n'''"}, true, true},
		{Edit{"a.py", doctest, "'''Multiplies.'''"}, true, false},
		{Edit{"a.py", doctest, "'''\n  >>> mul(2,3)\n  6\n\n  Prose.\n'''"}, false, false},
		{Edit{"a.rs", rustdoc, "/// assert_eq!(mul(2, 3), 5);\nfn mul() {}"}, true, false},
		{Edit{"a.rs", rustdoc, "/// Multiplies.\n" + rustdoc}, false, false},
	} {
		got := LostExamples([]Edit{c.Edit})
		if (len(got) == 1) != c.lost || c.lost && got[0].Rewritten != c.rewritten {
			t.Errorf("%s: got %v", c.New, got)
		}
	}
}

func TestExpectedData(t *testing.T) {
	project := map[string]string{
		"app.py": "rates = load('rates.json')",
		"test_a.py": `
def test_a():
    want = open("data/want.txt").read()
    assert render() == want
    assert rate() == load("rates.json")
    assert load("config.yaml").port == 80
    names = load("names.json")
    assert sorted(names) == names
`,
	}
	read := func(path string) string { return project[path] }
	got := ExpectedData([]string{"app.py", "test_a.py"}, read, func(path string) bool { return path == "test_a.py" })
	if !maps.Equal(got, map[string]bool{"want.txt": true}) {
		t.Errorf("got %v", got)
	}
}
