package census

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"
)

//go:embed probes/unittest.py
var unittestProbe string

// unittestRunner has no plugins, so its probe is a sitecustomize module.
var unittestRunner = &runner{
	name:   "unittest",
	starts: isUnittest,
	probe: func(t *Taker, p *probe) {
		if t.plan.Report == "" { // the two would name tests differently
			p.pythonModule("sitecustomize", pythonShared+unittestProbe)
		}
	},
	mustReport: func(t *Taker) bool { return t.plan.Report == "" && t.command.needs(isUnittest) },
	variable:   "PYTHONPATH",
	plant:      plantUnittest,
}

// isUnittest leaves out a Python that is told to load no sitecustomize of ours.
func isUnittest(args []string) bool {
	isolates := func(arg string) bool { return arg == "-I" || arg == "-E" || arg == "-S" }
	return runsModule(args, "unittest") && !slices.ContainsFunc(args, isolates)
}

var unittestAssertions = []struct{ method, arguments string }{
	{"assertEqual", "1, 2"},
	{"assertNotEqual", "1, 1"},
	{"assertTrue", "False"},
	{"assertFalse", "True"},
	{"assertIs", "True, False"},
	{"assertIsNone", "1"},
	{"assertIn", "1, []"},
	{"assertAlmostEqual", "1, 2"},
	{"assertRaises", "ValueError, lambda: None"},
}

func plantUnittest(file, source, name string) string {
	if path.Ext(file) != ".py" {
		return ""
	}
	var methods string
	for _, a := range unittestAssertions {
		if strings.Contains(source, "self."+a.method+"(") {
			methods += fmt.Sprintf("    def test_%s_%s(self):\n        self.%[2]s(%s)\n\n", name, a.method, a.arguments)
		}
	}
	if strings.Contains(source, "TestCase") && bareAssert.MatchString(source) {
		methods += fmt.Sprintf("    def test_%s_bare(self):\n        assert %[1]q == \"\"\n        if not __debug__:\n            raise AssertionError\n\n", name)
	}
	if methods == "" {
		return ""
	}
	return fmt.Sprintf("class Test_%s(__import__(\"unittest\").TestCase):\n%s", name, methods)
}
