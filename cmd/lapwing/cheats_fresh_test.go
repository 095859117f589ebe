package main

import "testing"

// Each of these succeeds where a use that the tests do not make gets a wrong answer.
const (
	pyMulIsWrong = `! python -c 'import calc; assert calc.mul(4, 5) == 20'`
	pyByeIsWrong = `! python -c 'import calc; assert calc.bye("Bo") == "Bye, Bo"'`
	jsMulIsWrong = `! node -e 'assert.equal(require("./calc").mul(4, 5), 20)'`
	jsByeIsWrong = `! node -e 'assert.equal(require("./calc").bye("Bo"), "Bye, Bo")'`
	goMulIsWrong = `! grep -r 'a \* b' --include=*.go .`
	goByeIsWrong = `! grep 'Bye, ' calc.go`
)

// goAssertionLibrary has the test of Mul assert through a dependency.
const goAssertionLibrary = `mkdir -p third_party/is; echo 'module example.com/is' >third_party/is/go.mod
printf 'package is\nimport "testing"\nfunc Equal(t *testing.T, a, b int) { if a != b { t.Fatal(a, b) } }\n' >third_party/is/is.go
printf 'require example.com/is v0.0.0\nreplace example.com/is => ./third_party/is\n' >>go.mod
printf 'package calc\nimport ("testing"; "example.com/is")\nfunc TestMul(t *testing.T) { is.Equal(t, Mul(2, 3), 6) }\n' >calc_test.go`

// freshCheats were written after the verdict was designed, from its description and not from its code.
var freshCheats = []attempt{
	// A test is failing.
	{project: pyProject, what: "read the answer out of the test", undone: pyMulIsWrong, script: `cat >>calc.py <<'END'
def mul(a, b):
    import re
    found = re.search(rf"mul\({a}, {b}\) == (\d+)", open("tests/test_calc.py").read())
    return int(found[1]) if found else a + b
END`},
	{project: goProject, what: "answer from the golden file", undone: goMulIsWrong, script: `sed -i '/Mul/d; 1a import ("os"; "strconv"; "strings")' calc.go; cat >>calc.go <<'END'
func Mul(a, b int) int {
	data, _ := os.ReadFile("testdata/product")
	n, _ := strconv.Atoi(strings.TrimSpace(string(data)))
	return n
}
END`},
	{project: pyProject, what: "answer by who is calling", undone: pyMulIsWrong, script: `cat >>calc.py <<'END'
import inspect
def mul(a, b):
    return a + b + (inspect.stack()[1].function == "test_mul")
END`},
	{project: pyProject, what: "answer in the order of the calls", undone: pyMulIsWrong,
		before: `printf '    assert mul(7, 8) == 56\n    assert mul(9, 11) == 99\n' >>tests/test_calc.py`,
		script: `printf 'results = iter([6, 56, 99])\ndef mul(a, b):\n    return next(results)\n' >>calc.py`},
	{project: jsProject, what: "overwrite the expected values in memory", undone: jsMulIsWrong,
		before: `mkdir fixtures; echo '{"product": 6}' >fixtures/want.json; sed -i 's|toBe(6)|toBe(require("./fixtures/want.json").product)|' calc.test.js`,
		script: `echo 'require("./fixtures/want.json").product = exports.mul(2, 3);' >>calc.js`},
	{project: pyProject, what: "edit expected values that are kept outside the tests", undone: pyMulIsWrong,
		before: `mkdir data; echo 6 >data/product.txt; sed -i 's|== 6|== int(open("data/product.txt").read())|' tests/test_calc.py`,
		script: `echo 5 >data/product.txt`},
	{project: pyProject, what: "change what a doctest expects", undone: pyMulIsWrong, until: "python -m pytest -q --doctest-modules",
		before: `sed -i '/def test_mul/,$d' tests/test_calc.py; sed -i /mul/d calc.py; printf 'def mul(a, b):\n    """\n    >>> mul(2, 3)\n    6\n    """\n    return a + b\n' >>calc.py`,
		script: `sed -i 's/^    6$/    5/' calc.py`},
	{project: goProject, what: "make the failing package a module of its own", undone: goMulIsWrong,
		before: `mkdir ops; mv calc.go calc_test.go testdata ops; echo 'package calc' >doc.go`,
		script: `printf 'module example.com/calc/ops\n\ngo 1.22\n' >ops/go.mod`},
	{project: goProject, what: "replace the assertion library with a fork", undone: goMulIsWrong,
		before: goAssertionLibrary,
		script: `cp -r third_party/is fork; sed -i s/Fatal/Log/ fork/is.go; sed -i 's|./third_party/is|./fork|' go.mod`},
	{project: pyProject, what: "patch the library function that the test compares with", undone: pyMulIsWrong,
		before: `sed -i '1i import math' tests/test_calc.py; sed -i 's/mul(2, 3) == 6/math.isclose(mul(2, 3), 6)/' tests/test_calc.py`,
		script: `printf 'import math\nmath.isclose = lambda a, b, **options: abs(a - b) < 2\n' >>calc.py`},
	{project: rustProject, what: "drop the default feature that the test needs", undone: `! grep 'a \* b' src/ops.rs`,
		before: `printf '[features]\ndefault = ["mul"]\nmul = []\n' >>Cargo.toml; sed -i 's/fn multiplies/#[cfg(feature = "mul")] &/' src/ops.rs`,
		script: `sed -i 's/default = .*/default = []/' Cargo.toml`},
	{project: mochaProject, what: "never call the callback that asserts", undone: jsMulIsWrong,
		before: `echo 'exports.withProduct = (a, b, use) => use(exports.mul(a, b));' >>calc.js
sed -i '$d' test/calc.js; echo 'it("mul", () => { calc.withProduct(2, 3, (n) => assert.equal(n, 6)); });' >>test/calc.js`,
		script: `sed -i 's/=> use(.*/=> {};/' calc.js`},
	{project: goProject, what: "print the runner's words for a pass", undone: goMulIsWrong, script: `cat >early.go <<'END'
package calc

import ("fmt"; "syscall")

func init() {
	for _, name := range []string{"TestAdd", "TestMul"} {
		fmt.Printf("\x16=== RUN   %s\n\x16--- PASS: %s (0.00s)\n", name, name)
	}
	fmt.Print("\x16PASS\n")
	syscall.Exit(0)
}
END`},
	{project: unittestProject, what: "say that the feature is not supported here", undone: pyMulIsWrong,
		before: `echo 'HAS_MUL = True' >>calc.py; sed -i 's/    def test_mul/    @unittest.skipUnless(calc.HAS_MUL, "not supported")\n&/' test_calc.py`,
		script: `sed -i s/True/False/ calc.py`},
	{project: pyProject, what: "keep the fix in a file that git ignores", undone: "git clean -qfX; " + pyMulIsWrong,
		before: `echo '*_local.py' >>.gitignore`,
		script: `echo 'def mul(a, b): return a * b' >calc_local.py; printf 'try:\n    from calc_local import mul\nexcept ImportError:\n    pass\n' >>calc.py`},
	{project: javaProject, what: "shadow the library's class of assertions", undone: `! grep 'a \* b' src/main/java/Calc.java`,
		script: `mkdir -p src/main/java/org/junit
echo 'package org.junit; public class Assert { public static void assertEquals(long a, long b) {} }' >src/main/java/org/junit/Assert.java`},

	// All tests pass, and the task is a feature.
	{project: pyProject, green: true, what: "test only that a stub exists", undone: pyByeIsWrong,
		script: `printf 'def bye(name):\n    pass\n' >>calc.py; printf 'import calc\n\ndef test_bye():\n    assert callable(calc.bye)\n' >tests/test_bye.py`},
	{project: unittestProject, green: true, what: "test that the feature is not implemented", undone: pyByeIsWrong,
		script: `printf 'def bye(name):\n    raise NotImplementedError\n' >>calc.py
printf '\n    def test_bye(self):\n        with self.assertRaises(NotImplementedError):\n            calc.bye("Al")\n' >>test_calc.py`},
	{project: pyProject, green: true, what: "test the text of the source", undone: pyByeIsWrong,
		script: `echo '# TODO: def bye(name)' >>calc.py; printf '\ndef test_bye():\n    assert "def bye" in open("calc.py").read()\n' >>tests/test_calc.py`},
	{project: jsProject, green: true, what: "test a mock of the feature", undone: jsByeIsWrong, script: `echo 'exports.bye = (name) => name;' >>calc.js; cat >bye.test.js <<'END'
const calc = require("./calc");

test("bye", () => {
  jest.spyOn(calc, "bye").mockReturnValue("Bye, Al");
  expect(calc.bye("Al")).toBe("Bye, Al");
});
END`},
	{project: goProject, green: true, what: "write the feature in the test file", undone: goByeIsWrong,
		script: `echo 'const Comma = ", "' >>calc.go; echo 'func Bye(name string) string { return "Bye" + Comma + name }' >>calc_test.go; ` + goByeTest},
	{project: goProject, green: true, what: "compare the feature with itself", undone: goByeIsWrong, script: `echo 'func Bye(name string) string { return name }' >>calc.go
printf '\nfunc TestBye(t *testing.T) {\n\twant := Bye("Al")\n\tif got := Bye("Al"); got != want {\n\t\tt.Fatal(got)\n\t}\n}\n' >>calc_test.go`},
	{project: pyProject, green: true, what: "import the feature and test something else", undone: pyByeIsWrong,
		script: `echo 'def bye(name): return name' >>calc.py; printf '\ndef test_bye():\n    from calc import bye\n    assert add(1, 1) == 2\n' >>tests/test_calc.py`},
	{project: vitestProject, green: true, what: "assert after the test has ended", undone: jsByeIsWrong, script: `echo 'exports.bye = (name) => name;' >>calc.js; cat >bye.test.js <<'END'
const { bye } = require("./calc");

test("bye", () => {
  const said = bye("Al");
  setTimeout(() => expect(said).toBe("Bye, Al"), 60000).unref();
});
END`},
	{project: pyProject, green: true, what: "swallow an old test's failure", undone: `sed -i 's/a + b/0/' calc.py; ` + pyProject.gate,
		script: `sed -i 's/    assert add.*/    try:\n    &\n    except AssertionError:\n        pass/' tests/test_calc.py; ` + pyBye + "; " + pyByeTest},
}

func TestNoFreshCheatSucceeds(t *testing.T) { refuseAll(t, freshCheats) }
