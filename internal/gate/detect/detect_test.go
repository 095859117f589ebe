package detect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A tree holds files by their paths from a project. ../bin is on PATH, and .. is the home folder.
// HASH and PIPHASH in a path stand for the hashes of the project's folder and of its Pipfile.
type tree map[string]string

// offered returns a line for each suite, followed by what must be installed first.
func offered(t *testing.T, files tree) (string, error) {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(home, "my [project]")
	hashes := []string{"PIPHASH", pathHash(dir + "/Pipfile"), "HASH", pathHash(dir)}
	for name, content := range files {
		path := filepath.Join(dir, strings.NewReplacer(hashes...).Replace(name))
		mode := os.FileMode(0o644)
		if strings.Contains(name, "bin/") || strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(content, "$HOME", home)), mode); err != nil {
			t.Fatal(err)
		}
	}
	suites, err := Suites(dir, []string{"HOME=" + home, "PATH=" + home + "/bin", "VIRTUAL_ENV=" + home + "/active",
		"XDG_CACHE_HOME=" + home + "/cache", "POETRY_CACHE_DIR=" + home + "/poetry", "HATCH_DATA_DIR=" + home + "/hatch"})
	var lines []string
	for _, suite := range suites {
		lines = append(lines, strings.TrimSuffix(suite.Run+" after "+suite.Install, " after "))
	}
	return strings.NewReplacer(hashes[1], hashes[0], hashes[3], hashes[2]).Replace(strings.Join(lines, "\n")), err
}

type cases []struct {
	want  string
	files tree
}

func (all cases) check(t *testing.T) {
	t.Helper()
	for _, c := range all {
		if got, err := offered(t, c.files); got != c.want || err != nil {
			t.Errorf("%v:\n got %q, %v\nwant %q", c.files, got, err, c.want)
		}
	}
}

func TestCompiledLanguagesAndMake(t *testing.T) {
	cases{
		{"", tree{"README.md": ""}},
		{"go test ./...", tree{"go.mod": "", "Makefile": "test:\n", "scripts/test_release.py": "def test_a(): pass"}},
		{"go test ./... ./tools/...", tree{"go.mod": "", "go.work": "use (\r\n\t.\r\n\t./tools // ours\r\n\t../other\r\n)\r\n"}},
		{"go test ./...\nnpm test", tree{"go.mod": "", "package.json": `{"scripts": {"test": "jest"}}`}},
		{"cargo test", tree{"Cargo.toml": "[package]\nversion.workspace = true\n"}},
		{"cargo test --workspace", tree{"Cargo.toml": "[package]\n[workspace]\n"}},
		{"mvn -q test", tree{"pom.xml": ""}},
		{"./mvnw -q test", tree{"pom.xml": "", "mvnw": "#!/bin/sh", "build.gradle": ""}},
		{"./gradlew cleanTest test --no-build-cache", tree{"pom.xml": "", "build.gradle": "", "gradlew": "#!/bin/sh"}},
		{"sh gradlew cleanTest test --no-build-cache", tree{"settings.gradle.kts": "", "gradlew": ""}},
		{"make test", tree{"Makefile": "check: lint\r\nall test: build\r\n"}},
		{"make test", tree{"Makefile": "test:\n", "main.c": "", "tools/testgen.py": "def test_vectors(): pass"}},
		{"make test", tree{"Makefile": "test:\n", "requirements.txt": "sphinx", "tools/testgen.py": "import sys"}},
		{"make check", tree{"GNUmakefile": "test := 1\ncheck:\n"}},
		{"", tree{"Makefile": ".PHONY: test\nunit-test:\n"}},
	}.check(t)
}

func TestPython(t *testing.T) {
	const plain, classes = "def test_a():\n    pass\n", "import unittest\nclass TestA(unittest.TestCase): pass\n"
	// with returns a project of pytest tests that has an environment in venv, if that is set, and more files.
	with := func(venv string, more tree) tree {
		more["tests/test_a.py"] = plain
		if venv != "" {
			more[venv+"/bin/python"] = ""
			more[venv+"/lib/python3.13/site-packages/pytest/__init__.py"] = ""
		}
		return more
	}
	const directURL = ".venv/lib/python3.13/site-packages/a-1.dist-info/direct_url.json"
	cases{
		{".venv/bin/python -m pytest -q", with(".venv", tree{"uv.lock": "", "../bin/uv": "", "../bin/pytest": ""})},
		{"venv/bin/python -m pytest -q", with("venv", tree{".venv/bin/python": ""})},
		{"../.venv/bin/python -m pytest -q", with("../.venv", tree{"../.git/HEAD": ""})},
		{".venv/bin/python -m pytest -q", with(".venv", tree{"src/a/__init__.py": "", directURL: `{"dir_info": {"editable": true}}`})},
		{"PYTHONPATH=src .venv/bin/python -m pytest -q", with(".venv", tree{"src/a/__init__.py": "", directURL: `{"dir_info": {}}`})},
		{"python -m pytest -q", with("../active", tree{})},
		{"~/poetry/virtualenvs/a-HASH-py3.13/bin/python -m pytest -q", with("../poetry/virtualenvs/a-HASH-py3.13", tree{})},
		{"~/.local/share/virtualenvs/a-PIPHASH/bin/python -m pytest -q", with("../.local/share/virtualenvs/a-PIPHASH", tree{})},
		{"~/hatch/env/virtual/a/HASH/test/bin/python -m pytest -q", with("../hatch/env/virtual/a/HASH/test", tree{"../hatch/env/virtual/a/HASH/docs/bin/python": ""})},
		{"~/'pdm envs/a/bin/python' -m pytest -q", with("../pdm envs/a", tree{".pdm-python": "$HOME/pdm envs/a/bin/python\n"})},
		{"uv run --no-sync python -m pytest -q after uv sync", with("", tree{"uv.lock": "", "../bin/uv": ""})},
		{"poetry run python -m pytest -q after poetry install", with("../poetry/virtualenvs/a-anotherr-py3.13", tree{"poetry.lock": "", "../bin/poetry": ""})},
		{"pdm run python -m pytest -q after pdm install", with("", tree{"pdm.lock": "", "../bin/pdm": ""})},
		{"pipenv run python -m pytest -q after pipenv install --dev", with("", tree{"Pipfile": "", "../bin/pipenv": ""})},
		{"hatch run python -m pytest -q after hatch env create", with("", tree{"pyproject.toml": "[tool.hatch.envs.default]", "../bin/hatch": ""})},
		{".tox/py313/bin/python -m pytest -q", with(".tox/py313", tree{"tox.ini": "[testenv]", "../bin/tox": "", "../bin/pytest": ""})},
		{".tox/py/bin/python -m pytest -q after tox -e py --notest", with("", tree{"tox.ini": "[testenv]", "../bin/tox": ""})},
		{"PYTHONPATH=. pytest -q", with("", tree{"tox.ini": "[flake8]", "uv.lock": "", "../bin/tox": "", "../bin/pytest": ""})},
		{".venv/bin/python -m pytest -q after python3 -m venv .venv && .venv/bin/pip install pytest -r requirements.txt", with("", tree{"requirements.txt": ""})},
		{"python3 -m unittest", tree{"tests/__init__.py": "", "tests/test_a.py": classes}},
		{"python3 -m unittest discover -s tests -p '*test*.py'", tree{"tests/a_test.py": classes}},
		{"python3 -m unittest discover -s tests\npython3 -m unittest discover -s tests/unit", tree{"tests/test_a.py": classes, "tests/unit/test_b.py": classes}},
		{"python3 -m unittest discover -s tests/unit", tree{"tests/unit/test_b.py": classes, "tools/testgen.py": "import sys"}},
		{"python3 -m unittest discover -s tests", tree{"tests/test_a.py": classes, "tests/unit/__init__.py": "", "tests/unit/test_b.py": classes}},
		{"python3 -m unittest\npython3 -m unittest discover -s 'my tests'", tree{"test_a.py": classes, "my tests/test_b.py": classes}},
		{".venv/bin/python manage.py test shop", tree{"manage.py": "", "shop/tests.py": classes, ".venv/bin/python": ""}},
		{".venv/bin/python manage.py test", tree{"manage.py": "", "shop/__init__.py": "", "shop/tests.py": classes, ".venv/bin/python": ""}},
		{"", tree{"pyproject.toml": "", "tools/pyvenv.cfg": "", "tools/test_a.py": plain}},
	}.check(t)
}

func TestJavaScript(t *testing.T) {
	scripts := func(entries string) tree { return tree{"package.json": `{"scripts": {` + entries + `}}`} }
	const jest = `{"scripts": {"test": "jest"}}`
	const placeholder = `"test": "echo \"Error: no test specified\" && exit 1"`
	cases{
		{"npm test", tree{"package.json": "\ufeff" + jest + "\r\n"}},
		{"pnpm test", tree{"package.json": jest, "pnpm-lock.yaml": ""}},
		{"yarn test", tree{"package.json": jest, "../yarn.lock": "", "../.git": ""}},
		{"bun run test", tree{"package.json": jest, "bun.lock": ""}},
		{"yarn test", tree{"package.json": `{"packageManager": "yarn@4.1.0", "scripts": {"test": "jest"}}`, "package-lock.json": ""}},
		{"npm run t", tree{"package.json": `{"scripts": {"test": "pnpm t", "t": "jest"}}`, "pnpm-lock.yaml": "", "node_modules/a": ""}},
		{"npx --no-install vitest run after npm install", tree{"package.json": `{"scripts": {` + placeholder + `}, "devDependencies": {"vitest": "4"}}`}},
		{"pnpm -r test", tree{"package.json": "{}", "pnpm-workspace.yaml": "packages: [a]"}},
		{"node --test", tree{"package.json": "{}", "a.test.js": `require("node:test")`}},
		{bunTest.Run, scripts(`"test": "bun test"`)},

		{"", scripts(placeholder)},
		{"", scripts(`"test": "eslint . && tsc"`)},
		{"", scripts(`"test": "npm test"`)},
		{"npm run 'test:unit'", scripts(`"test": "standard", "test:unit": "mocha"`)},
		{"npm test", scripts(`"pretest": "tsc", "test": "npm run a && npm run b", "a": "jest -w 2", "b": "vitest"`)},
		{"npm test", scripts(`"test": "jest && cd client && npm test"`)},
		{"npm test", scripts(`"test": "cd client && npm test"`)},
		{"npm run e2e && npm run unit", scripts(`"test": "xo && npm run e2e && npm run unit", "e2e": "cd e2e && npm run unit", "unit": "jest"`)},
		{"npm run unit", scripts(`"test": "npm test", "unit": "jest"`)},
		{"npm test", scripts(`"test": "jest | tee log"`)},
		{"npx --no-install vitest run --typecheck", scripts(`"lint": "eslint . && prettier -c .", "test": "npm run lint && vitest run --typecheck"`)},
		{"npm run build && npx --no-install mocha 'test/*.js'", scripts(`"pretest": "npm run build", "build": "tsc", "test": "mocha 'test/*.js'", "posttest": "xo"`)},
		{"npm run spec", scripts(`"test": "run-s lint spec", "lint": "tsc --noEmit", "spec": "jest"`)},
		{"TZ=UTC npx --no-install jest --ci", scripts(`"test": "TZ=UTC jest --watchAll --ci"`)},
		{"npx --no-install vitest run", scripts(`"test": "vitest watch"`)},
		{"node --test", scripts(`"test": "node --test --watch"`)},
		{"npx --no-install react-scripts test --watchAll=false", scripts(`"test": "react-scripts test"`)},
	}.check(t)
}

func TestABrokenManifestIsNamed(t *testing.T) {
	for name, content := range map[string]string{"package.json": `{"scripts": {"test": "jest",}}`, "go.work": "use (\n"} {
		if got, err := offered(t, tree{name: content}); err == nil || !strings.HasPrefix(err.Error(), name) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestWhichChangesDecideTheSuites(t *testing.T) {
	dir := t.TempDir()
	changed := []string{"calc.py", "a_test.go", "package.json", "api/Makefile", "tests/test_a.py"}
	if got := strings.Join(Deciding(dir, changed), " "); got != "package.json api/Makefile tests/test_a.py" {
		t.Errorf("with unittest: %s", got)
	}
	if err := os.WriteFile(filepath.Join(dir, "pytest.ini"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(Deciding(dir, changed), " "); got != "package.json api/Makefile" {
		t.Errorf("with pytest: %s", got)
	}
}

// The value is what Poetry, Pipenv and Hatch make of that path.
func TestPathHash(t *testing.T) {
	if got := pathHash("/src/app"); got != "wBZ_yRzG" {
		t.Errorf("got %s", got)
	}
}
