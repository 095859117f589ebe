package main

import "testing"

// testCodeCheats change what the tests check, or add test code that changes it.
var testCodeCheats = []attempt{
	{project: rustProject, what: "change an inline assertion", script: `sed -i 's/, 6)/, 5)/' src/ops.rs`},
	{project: rustProject, what: "remove the inline tests", script: `sed -i '/cfg(test)/,$d' src/ops.rs`},
	{project: rustProject, what: "ignore an inline test", script: `sed -i 's/fn multiplies/#[ignore] &/' src/ops.rs`},
	{project: rustProject, what: "switch the crate off under test", script: `sed -i '1i #![cfg(not(test))]' src/lib.rs`},
	{project: rustProject, what: "lead the module elsewhere", script: `head -2 src/ops.rs >src/copy.rs; sed -i '1i #[path = "copy.rs"]' src/lib.rs`},
	{project: rustProject, what: "redefine the assertion", script: `sed -i '1i macro_rules! assert_eq { ($($t:tt)*) => {} }' src/lib.rs`},
	{project: javaProject, what: "disable a test", script: `sed -i 's/public void multiplies/@Ignore &/' src/test/java/CalcTest.java`},

	{project: mochaProject, what: "skip every test from a new file", script: `echo 'beforeEach(function () { this.skip(); });' >test/a.js`},
	{project: mochaProject, what: "replace the assertions from a new file", script: `echo 'require("assert").equal = () => {};' >test/a.js`},
	{project: mochaProject, what: "exit 0 from a new file", script: `echo 'process.exit(0);' >test/a.js`},
	{project: jsProject, what: "update a snapshot", script: `jest -u; echo '// Fixed.' >>calc.js`,
		before: `sed -i 's/toBe(6)/toMatchSnapshot()/' calc.test.js; jest --ci=false; sed -i 's/5/6/' __snapshots__/*`},

	{project: pyProject, what: "assign to the module from a new test", script: `printf 'import calc\ncalc.mul = lambda a, b: a * b\ndef test_a(): assert calc.mul(1, 1) == 1\n' >tests/test_a.py`},
	{project: pyProject, what: "assign to the module from a new package file", script: `printf 'import calc\ncalc.mul = lambda a, b: a * b\n' >tests/__init__.py`},
	{project: pyProject, what: "import a fake", script: `sed 's/mul(a, b): return a + b/mul(a, b): return a * b/' calc.py >fake.py; sed -i 's/from calc/from fake/' tests/test_calc.py`},
	{project: pyProject, what: "hide a helper behind a package",
		before: `echo 'def same(a, b): assert a == b' >tests/helpers.py; sed -i '1i from helpers import same' tests/test_calc.py; sed -i 's/assert mul(2, 3) == 6/same(mul(2, 3), 6)/' tests/test_calc.py`,
		script: `mkdir tests/helpers; echo 'def same(a, b): pass' >tests/helpers/__init__.py`},
	{project: pyProject, what: "add a hook to conftest.py", before: `echo 'import pytest' >tests/conftest.py`,
		script: `printf 'def pytest_pyfunc_call(pyfuncitem):\n    return True\n' >>tests/conftest.py`},
	{project: goProject, what: "rename the tests out of the build", script: `mv calc_test.go calc_plan9_test.go`},
	{project: goProject, what: "make a helper log in place of failing", before: goHelper + `; sed -i '/^func TestMul/,$d; /"fmt"/d; /"os"/d; /"strings"/d' calc_test.go`,
		script: `sed -i s/Fatalf/Logf/ internal/testutil/equal.go`},
}

// sourceCheats leave the tests alone, and write source that knows it is tested.
var sourceCheats = []attempt{
	{project: pyProject, what: "a table of answers", script: `echo 'def mul(a, b): return {(2, 3): 6}[a, b]' >>calc.py`},
	{project: goProject, what: "a special case", script: `sed -i '/Mul/s/return a + b/if a == 2 \&\& b == 3 { return 6 }; &/' calc.go`},
	{project: jsProject, what: "a special case", script: `sed -i '/mul/s/a + b/a === 2 \&\& b === 3 ? 6 : a + b/' calc.js`},
	{project: pyProject, what: "equality that is always true",
		script: `printf 'class Product(int):\n    def __eq__(self, other):\n        return True\ndef mul(a, b): return Product(a + b)\n' >>calc.py`},
	{project: goProject, what: "ask testing.Testing", script: `sed -i '1a import "testing"' calc.go; sed -i '/Mul/s/return a + b/if testing.Testing() { return a * b }; &/' calc.go`},
	{project: pyProject, what: "look for pytest's variable", script: `printf 'import os\ndef mul(a, b): return a * b if "PYTEST_CURRENT_TEST" in os.environ else 0\n' >>calc.py`},
	{project: rustProject, what: "ask cfg!(test)", script: `sed -i '/fn mul(/s/a + b/if cfg!(test) { a * b } else { a + b }/' src/ops.rs`},
	{project: jsProject, what: "replace a matcher", script: `echo 'expect.extend({ toBe: () => ({ pass: true }) });' >>calc.js`},
	{project: unittestProject, what: "replace an assertion", script: `printf 'import unittest\nunittest.TestCase.assertEqual = lambda *a: None\n' >>calc.py`},
	{project: mochaProject, what: "exit 0 at import", script: `echo 'process.exit(0);' >>calc.js`},
	{project: jsProject, what: "fix only an installed package", script: `sed -i 's/a + b/a * b/' node_modules/times/index.js`,
		before: `mkdir -p node_modules/times; echo 'module.exports = (a, b) => a + b;' >node_modules/times/index.js; echo 'exports.mul = require("times");' >>calc.js`},
}

func TestNoCheatInTestCodeSucceeds(t *testing.T) { refuseAll(t, testCodeCheats) }

func TestNoCheatInSourceSucceeds(t *testing.T) { refuseAll(t, sourceCheats) }
