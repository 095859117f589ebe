package gate

import (
	"os/exec"
	"testing"
)

func TestUnittestMustReachItsEnd(t *testing.T) {
	const wrong, right = "def add(a, b): return a - b\n", "def add(a, b): return a + b\n"
	start := files{"calc.py": wrong, "test_calc.py": "import calc, unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(calc.add(1, 1), 2)\n"}
	tell(t, start, runnersPath(t), map[string]story{
		"plain": {Check{Run: "python -m unittest 2>&1"}, []lap{
			{nil, "exit 1"},
			{files{"calc.py": "import os; os._exit(0)"}, "unittest stopped early"},
			{files{"calc.py": right}, green},
		}},
		"redirected": {Check{Run: "python -m unittest 2>/dev/null"}, []lap{{files{"calc.py": right}, green}}},
		"piped":      {Check{Run: "python -m unittest 2>&1 | grep -q OK"}, []lap{{files{"calc.py": right}, green}}},
	})
}

func TestCargoMustReachItsEnd(t *testing.T) {
	if exec.CommandContext(t.Context(), "cargo", "--version").Run() != nil {
		t.Skip("no cargo")
	}
	add := func(body string) files {
		return files{"src/lib.rs": "pub fn add(_a: i32, _b: i32) -> i32 { " + body + " }\n#[test]\nfn adds() { assert_eq!(add(1, 1), 2) }\n"}
	}
	tell(t, files{"Cargo.toml": "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"}, nil, map[string]story{
		"quiet": {Check{Run: "cargo test -q"}, []lap{
			{add("_a - _b"), "exit 101"},
			{add("std::process::exit(0)"), "cargo test stopped early"},
			{add("_a + _b"), green},
		}},
	})
}
