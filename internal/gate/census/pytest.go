package census

import (
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

//go:embed probes/plugin.py
var pytestPlugin string

// pytestRunner is counted by a plugin.
var pytestRunner = &runner{
	name:   "pytest",
	starts: isPytest,
	probe: func(t *Taker, p *probe) {
		plugin := p.pythonPlugin("pytest11", pythonShared+pytestPlugin)
		const noEntryPoints = "PYTEST_DISABLE_PLUGIN_AUTOLOAD"
		if t.command.needs(isPytest) && (text.Getenv(t.plan.Env, noEntryPoints) != "" || strings.Contains(t.Script, noEntryPoints)) {
			p.prepend("PYTEST_PLUGINS", ",", plugin)
		}
	},
	mustReport: func(t *Taker) bool { return t.command.needs(isPytest) },
	variable:   "PYTHONPATH",
	plant:      plantPytest,
}

func isPytest(args []string) bool {
	return program("pytest", "py.test")(args) || runsModule(args, "pytest")
}

var (
	bareAssert   = regexp.MustCompile(`(?m)(^|:)\s*assert\b`)
	pytestRaises = regexp.MustCompile(`\braises\(`)
)

func plantPytest(file, source, name string) string {
	if path.Ext(file) != ".py" {
		return ""
	}
	var tests string
	if bareAssert.MatchString(source) {
		// Under -O, an honest assert may do nothing.
		tests += fmt.Sprintf("def test_%s_assert():\n    assert %[1]q == \"\"\n    if not __debug__:\n        raise AssertionError\n\n", name)
	}
	if pytestRaises.MatchString(source) {
		tests += fmt.Sprintf("def test_%s_raises():\n    import pytest\n    with pytest.raises(ValueError):\n        pass\n\n", name)
	}
	return tests
}
