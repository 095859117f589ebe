package detect

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

var pythonManifests = []string{"pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile", "requirements*.txt", "pytest.ini", "manage.py"}

var (
	pythonTestName = lazy.Regexp(`^(test.*|.*_test)\.py$`)
	// definesTests tells a file of tests from a tool with a name like one, such as testgen.py.
	definesTests = lazy.Regexp(`(?m)^\s*((async )?def (test|load_tests)|class (Test|.*TestCase))`)
)

// python returns a suite for each command. Joined by &&, one that failed would hide the tests of the next.
func (p *project) python() (suites []Suite) {
	tests := slices.DeleteFunc(p.find(pythonTestName().String()), func(name string) bool { return !definesTests().MatchString(p.read(name)) })
	if p.namesPytest() || p.hasPytestTests(tests) {
		return []Suite{p.pythonSuite("-m pytest -q", true)}
	}
	for _, arguments := range p.unittestArguments(tests) {
		suites = append(suites, p.pythonSuite(arguments, false))
	}
	return suites
}

// pythonSuite prefers an environment that exists to the tool that would make one.
func (p *project) pythonSuite(arguments string, needsPytest bool) Suite {
	for _, env := range p.environments() {
		if !needsPytest || env.has("pytest") {
			return Suite{Run: p.sourcePath(env.hasEditable()) + env.python + " " + arguments}
		}
	}
	if run, install := p.pythonManager(); run != "" {
		return Suite{Run: run + " python " + arguments, Install: install}
	}
	switch {
	case !needsPytest:
		return Suite{Run: p.sourcePath(false) + "python3 " + arguments}
	case p.onPath("pytest"): // which, unlike python -m, leaves the current folder off the path
		return Suite{Run: cmp.Or(p.sourcePath(false), "PYTHONPATH=. ") + "pytest -q"}
	case p.onPath("tox") && p.usesTox():
		return Suite{Run: p.sourcePath(false) + ".tox/py/bin/python " + arguments, Install: "tox -e py --notest"}
	}
	return Suite{Run: ".venv/bin/python " + arguments, Install: p.pipInstall()}
}

func (p *project) namesPytest() bool {
	if p.has("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py", "test*/conftest.py") {
		return true
	}
	return p.mentions(`\bpytest\b`, slices.Concat(pythonManifests, []string{"requirements/*.txt", "*-requirements.txt", "hatch.toml", "tox.toml"})...)
}

// hasPytestTests reports whether there are tests that unittest would pass over.
func (p *project) hasPytestTests(tests []string) bool {
	return slices.ContainsFunc(tests, func(name string) bool {
		source := "\n" + p.read(name)
		hasPlainTests := strings.Contains(source, "\ndef test") || strings.Contains(source, "\nasync def test")
		hasPlainClasses := strings.Contains(source, "\nclass Test") && !strings.Contains(source, "TestCase") && !strings.Contains(source, "self.assert")
		return hasPlainTests || hasPlainClasses || strings.Contains(source, "\nimport pytest")
	})
}

// unittestArguments returns those of each command that it takes to reach all the tests. Unless it is told
// otherwise, discovery enters only packages, and looks only for test*.py.
func (p *project) unittestArguments(tests []string) (all []string) {
	byRoot := map[string][]string{}
	for _, name := range tests {
		root := path.Dir(name)
		for root != "." && exists(filepath.Join(p.dir, root, "__init__.py")) {
			root = path.Dir(root)
		}
		byRoot[root] = append(byRoot[root], path.Base(name))
	}
	for _, root := range slices.Sorted(maps.Keys(byRoot)) {
		var folder, pattern string
		if root != "." {
			folder = " " + text.ShellWord(root)
		}
		if slices.ContainsFunc(byRoot[root], func(name string) bool { return !strings.HasPrefix(name, "test") }) {
			pattern = " -p '*test*.py'"
		}
		switch {
		case p.has("manage.py"):
			all = append(all, "manage.py test"+folder+pattern)
		case folder != "":
			all = append(all, "-m unittest discover -s"+folder+pattern)
		case pattern != "":
			all = append(all, "-m unittest discover"+pattern)
		default:
			all = append(all, "-m unittest")
		}
	}
	return all
}

// sourcePath leads Python to the code in src. Without it, tests would find no package, or an installed copy that no edit reaches.
func (p *project) sourcePath(installedEditable bool) string {
	if installedEditable || p.has("src/__init__.py") || !p.has("src/*.py", "src/*/*.py") {
		return ""
	}
	return "PYTHONPATH=src "
}

// pythonManager returns how the project's manager runs a command, and how it makes its environment.
func (p *project) pythonManager() (run, install string) {
	switch {
	case p.onPath("uv") && p.hasAbove("uv.lock"):
		return "uv run --no-sync", "uv sync"
	case p.onPath("poetry") && (p.has("poetry.lock") || p.mentions(`\[tool\.poetry\b`, "pyproject.toml")):
		return "poetry run", "poetry install"
	case p.onPath("pdm") && p.has("pdm.lock"):
		return "pdm run", "pdm install"
	case p.onPath("pipenv") && p.has("Pipfile"):
		return "pipenv run", "pipenv install --dev"
	case p.onPath("hatch") && (p.has("hatch.toml") || p.mentions(`\[tool\.hatch\.envs\b`, "pyproject.toml")):
		return "hatch run", "hatch env create"
	}
	return "", ""
}

func (p *project) usesTox() bool {
	return p.has("tox.toml") || p.mentions(`\[(testenv|tool\.tox)\b`, "tox.ini", "setup.cfg", "pyproject.toml")
}

func (p *project) pipInstall() string {
	command := "python3 -m venv .venv && .venv/bin/pip install pytest"
	for _, file := range glob(p.dir, "requirements*.txt") {
		command += " -r " + text.ShellWord(filepath.Base(file))
	}
	if p.has("setup.py") || p.mentions(`\[(project|build-system)\]`, "pyproject.toml") {
		command += " -e ."
	}
	return command
}
