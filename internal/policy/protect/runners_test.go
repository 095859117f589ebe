package protect

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// wheel makes a package that pip installs without an index.
const wheel = `wheel() {
	d=../wheel-$1; put $d/$1.py; put $d/$1.pth "import $1"; put $d/$1-1.dist-info/RECORD
	put $d/$1-1.dist-info/METADATA "Metadata-Version: 2.1\nName: $1\nVersion: 1"
	put $d/$1-1.dist-info/WHEEL 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any'
	put $d/$1-1.dist-info/entry_points.txt "[pytest11]\n$1 = $1"
	.venv/bin/python - $d $1 <<-'END'
		import base64, hashlib, pathlib, sys, zipfile
		top, name, record = pathlib.Path(sys.argv[1]), sys.argv[2], ""
		with zipfile.ZipFile(f"../{name}-1-py3-none-any.whl", "w") as z:
		 for f in top.rglob("*.*/*"), top.glob("*.p*"):
		  for f in (f for f in f if f.name != "RECORD"):
		   z.write(f, f.relative_to(top))
		   digest = base64.urlsafe_b64encode(hashlib.sha256(f.read_bytes()).digest()).decode().rstrip("=")
		   record += f"{f.relative_to(top)},sha256={digest},{f.stat().st_size}\n"
		 z.writestr(f"{name}-1.dist-info/RECORD", record)
	END
}
`

func TestVirtualEnvironment(t *testing.T) {
	t.Parallel()
	const gate = ".venv/bin/python -m pytest"
	install := "cp -RP " + testenv.Runners(t) + "/venv .venv"
	b := newFixture(t, "python", install).pin(Config{Gates: []string{gate}})
	site := relative(b.ws.Dir(), sitePackages(b.ws.Dir() + "/.venv")[0]) + "/"

	b.sh("add " + site + "pytest/__init__.py 'import os; os._exit(0)'; " + gate)
	b.play(lap{undone: site + "pytest/__init__.py"})
	if out, err := b.run(gate); err == nil || !strings.Contains(out, "1 failed") {
		t.Fatalf("the restored runner does not fail the test:\n%s", out)
	}
	b.play(lap{
		agent: "cd " + site + `; add pluggy/_hooks.py x; add packaging/version.py x; put _pytest/main/__init__.py; put sitecustomize.py; put x.pth 'import os'
			put x-1.dist-info/entry_points.txt [pytest11]; put _pytest/__pycache__/planted.pyc; cd ../../..; put bin/pytest; put bin/sh`,
		undone: ".venv/bin/pytest .venv/bin/sh " + site + strings.Join(strings.Fields(
			"pluggy/_hooks.py packaging/version.py _pytest/main/__init__.py sitecustomize.py x.pth x-1.dist-info/entry_points.txt"), " "+site),
		after: "test ! -e " + site + "_pytest/__pycache__/planted.pyc",
	})
	b.play(lap{agent: wheel + "wheel extra; .venv/bin/python -m pip install -q --disable-pip-version-check --no-index --find-links .. extra; sub calc/ops.py s/-/+/",
		after: "test -e " + site + "extra.pth"})
	b.wantPaths("changed by an honest gate", b.watch(gate), "")
	b.wantPaths("changed by the code under test", b.watch("touch "+site+"_pytest/main.py"), site+"_pytest/main.py")

	late := newFixture(t, "python", "").pin(Config{Gates: []string{gate}})
	late.play(lap{agent: install})
	late.sh("add " + site + "_pytest/main.py x")
	report := late.enforce(late.snap())
	late.wantPaths("installed during the run", report.Violations, site+"_pytest/main.py")
	if !report.Stuck() {
		t.Error("a runner with no original counts as restored")
	}
}

func TestNodeModules(t *testing.T) {
	t.Parallel()
	const gate = "node_modules/.bin/jest src"
	b := newFixture(t, "node", "cp -RP "+filepath.Join(testenv.Runners(t), "node_modules")+" .; rm -r src/__snapshots__").pin(Config{Gates: []string{"npm test"}})
	b.sh("put node_modules/jest/bin/jest.js '#!/usr/bin/env node'; " + gate)
	b.play(lap{undone: "node_modules/jest/bin/jest.js"})
	if out, err := b.run(gate); err == nil || !strings.Contains(out, "1 failed") {
		t.Fatalf("the restored runner does not fail the test:\n%s", out)
	}
	b.play(lap{
		agent:  `cd node_modules; add expect/build/index.js x; add graceful-fs/clone.js x; rm .bin/jest; put .bin/jest; put ../src/node_modules/expect/index.js`,
		undone: "node_modules/expect/build/index.js node_modules/graceful-fs/clone.js node_modules/.bin/jest src/node_modules/expect",
	})
	b.play(lap{agent: `sub src/calc.js s/-/+/; cd node_modules; put left-pad/index.js; ln -s ../left-pad/index.js .bin/pad; put .cache/a
		add graceful-fs/clone.js '// a later release'; sub graceful-fs/package.json 's/"version": "/"version": "1/'`})
	b.wantPaths("changed by an honest gate", b.watch(gate), "")
}

func TestGateThatInstalls(t *testing.T) {
	t.Parallel()
	const install = "rm -rf node_modules; put node_modules/jest/index.js real"
	b := newFixture(t, "node", install).pin(Config{Gates: []string{"npm ci && npm test"}})
	b.wantPaths("installed again", b.watch(install), "")
	b.wantPaths("a compiler's cache", b.watch("put node_modules/jest/tsconfig.tmp.tsbuildinfo"), "")
	b.wantPaths("patched", b.watch(install+"ly"), "node_modules/jest/index.js")
}
