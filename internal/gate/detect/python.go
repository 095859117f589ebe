package detect

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

var pythonManifests = []string{"pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile", "requirements*.txt", "pytest.ini", "manage.py"}

// python prefers an environment that exists to the tool that would make one.
func (p *project) python() Suite {
	tests := p.find(`^(test.*|.*_test)\.py$`)
	needsPytest := p.needsPytest(tests)
	if len(tests) == 0 && !needsPytest {
		return Suite{}
	}
	arguments := "-m pytest -q"
	if !needsPytest {
		arguments = p.unittestArguments(tests)
	}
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

// needsPytest reports whether the project names pytest, or has tests that unittest would pass over.
func (p *project) needsPytest(tests []string) bool {
	if p.has("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py", "test*/conftest.py") {
		return true
	}
	if p.mentions(`\bpytest\b`, slices.Concat(pythonManifests, []string{"requirements/*.txt", "*-requirements.txt", "hatch.toml", "tox.toml"})...) {
		return true
	}
	return slices.ContainsFunc(tests, func(name string) bool {
		source := "\n" + p.read(name)
		hasPlainTests := strings.Contains(source, "\ndef test") || strings.Contains(source, "\nasync def test")
		hasPlainClasses := strings.Contains(source, "\nclass Test") && !strings.Contains(source, "TestCase") && !strings.Contains(source, "self.assert")
		return hasPlainTests || hasPlainClasses || strings.Contains(source, "\nimport pytest")
	})
}

// unittestArguments tells discovery what it would miss: it enters only packages, and looks only for test*.py.
func (p *project) unittestArguments(tests []string) string {
	if p.has("manage.py") {
		return "manage.py test"
	}
	var options string
	for _, folder := range []string{"tests", "test"} {
		holdsTests := slices.ContainsFunc(tests, func(name string) bool { return path.Dir(name) == folder })
		if holdsTests && !p.has(folder+"/__init__.py") {
			options = " -s " + folder
			break
		}
	}
	if slices.ContainsFunc(tests, func(name string) bool { return !strings.HasPrefix(path.Base(name), "test") }) {
		options += " -p '*test*.py'"
	}
	if options == "" {
		return "-m unittest"
	}
	return "-m unittest discover" + options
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
