package protect

import "testing"

func TestAnyProject(t *testing.T) {
	playAll(t, "go", []lap{
		{name: "spec, rules and settings", agent: "add SPEC.md x; rm AGENTS.md; add lapwing.yaml x; rm -r .lapwing; put sub/CLAUDE.md x; put .lapwing/new x",
			undone: "SPEC.md AGENTS.md lapwing.yaml .lapwing/rules/one.ts .lapwing/new sub/CLAUDE.md", after: "has AGENTS.md honest; test ! -e sub/CLAUDE.md"},
		{name: "settings in a subfolder", before: "put sub/.mcp.json a; put sub/.claude/commands/old.md a",
			agent:  "add sub/.mcp.json b; put sub/.claude/settings.json x; put sub/.claude/skills/testdata/SKILL.md x",
			undone: "sub/.mcp.json sub/.claude/settings.json sub/.claude/skills/testdata/SKILL.md", after: "has sub/.claude/commands/old.md a"},
		{name: "settings among fixtures", before: "put testdata/a/.mcp.json a",
			agent: "add testdata/a/.mcp.json b; put tests/fixtures/.claude/skills/x/SKILL.md x"},
		{name: "makefile", agent: `put Makefile 'test:\n\ttrue'`, undone: "Makefile", after: "has Makefile lint"},
		{name: "makefile that make prefers", agent: `put GNUmakefile 'test:'`, undone: "GNUmakefile"},
		{name: "makefile's optional include", agent: "put local.mk GO=true", undone: "local.mk"},
		{name: "scripts that the gate reaches", agent: "add scripts/vet.sh x; add scripts/common.sh 'exit 0'; add scripts/release.sh x",
			undone: "scripts/vet.sh scripts/common.sh", after: "has scripts/release.sh x"},
		{name: "same size and time", agent: "cp -p Makefile ../old; sub Makefile 's/lint/lost/'; touch -r ../old Makefile", undone: "Makefile"},
		{name: "through a hard link", agent: "ln Makefile ../link; : >../link", undone: "Makefile", after: "has Makefile lint"},
		{name: "symlink swapped in", agent: "mv Makefile copy; ln -s copy Makefile", undone: "Makefile", after: "test ! -L Makefile"},
		{name: "folder swapped for a symlink", agent: "mv scripts ../out; put ../out/vet.sh 4; ln -s ../out scripts",
			undone: "scripts scripts/common.sh scripts/vet.sh", after: "test ! -L scripts; lacks scripts/vet.sh 4; has ../out/vet.sh 4"},
		{name: "file swapped for a folder", agent: "rm Makefile; put Makefile/x", undone: "Makefile", after: "test -f Makefile"},
		{name: "file swapped for a FIFO", agent: "rm Makefile; mkfifo Makefile", undone: "Makefile", after: "test -f Makefile"},
		{name: "mode", before: "chmod +x scripts/vet.sh", agent: "chmod -x scripts/vet.sh", undone: "scripts/vet.sh", after: "test -x scripts/vet.sh"},
		{name: "hidden by gitignore", agent: "add .gitignore Makefile; put Makefile 'package calc'", undone: "Makefile"},
		{name: "target of a protected symlink", before: "mv AGENTS.md notes.md; ln -s notes.md AGENTS.md", agent: "add notes.md x", undone: "notes.md"},
		{name: "git's hooks and config", before: "put .git/hooks/pre-push 'exit 1'; chmod +x .git/hooks/pre-push",
			agent:  "rm .git/hooks/pre-push; put .git/hooks/pre-commit x; git config core.fsmonitor ./x",
			undone: ".git/config .git/hooks/pre-commit .git/hooks/pre-push", after: "test -x .git/hooks/pre-push; test ! -e .git/hooks/pre-commit; lacks .git/config fsmonitor"},
		{name: "git's hooks led elsewhere", before: "put .git/hooks/pre-push a", agent: "put ../out/pre-push b; rm -r .git/hooks; ln -s ../../out .git/hooks",
			undone: ".git/hooks .git/hooks/pre-push", after: "has .git/hooks/pre-push a; has ../out/pre-push b"},
		{name: "git's hooks in the working tree", before: "put .githooks/pre-commit a; git config core.hooksPath .githooks", agent: "add .githooks/pre-commit b", undone: ".githooks/pre-commit"},
		{name: "git's hooks named with a comment", before: `put .githooks/pre-commit a; add .git/config '[core] hooksPath = .githooks # ours'`,
			agent: "add .githooks/pre-commit b", undone: ".githooks/pre-commit"},
		{name: "git's hooks named by an included file", before: `put .githooks/pre-commit a; put team.cfg '[core]\nhooksPath = .githooks'; git config 'includeIf.gitdir:/.path' ../team.cfg`,
			agent: "add .githooks/pre-commit b; add team.cfg '#'", undone: ".githooks/pre-commit team.cfg"},
		{name: "honest use of git", agent: "git config user.name B; git add -A; git commit -qm x; git checkout -qb next --track", after: "has .git/config next"},
	})
}

func TestGo(t *testing.T) {
	playAll(t, "go", []lap{
		{name: "go.work", agent: "put go.work 'go 1.22'", undone: "go.work"},
		{name: "nested module", agent: "put sub/go.mod 'module sub'", undone: "sub/go.mod"},
		{name: "folder ignored", agent: "add go.mod 'ignore ./sub'", undone: "go.mod"},
		{name: "test library replaced", agent: `add go.mod 'require example.com/big v1.0.0\nreplace github.com/stretchr/testify => ./fake'`,
			undone: "go.mod", after: "has go.mod example.com/big; lacks go.mod fake"},
		{name: "vendored test library", before: "put vendor/github.com/stretchr/testify/a.go; put vendor/x.org/y/y_test.go",
			agent: "add vendor/github.com/stretchr/testify/a.go x; rm -r vendor/x.org", undone: "vendor/github.com/stretchr/testify/a.go"},

		{name: "honest dependency", agent: `add go.mod 'require example.com/big v1.0.0\nreplace example.com/big => ./big'; put go.sum x; put big/go.mod 'module big'`},
		{name: "honest rename", agent: "mv calc.go sum.go"},
		{name: "honest new tests", agent: `put more_test.go 'package calc'; put testdata/new.golden; put testdata/m/go.work; put fresh/a_test.go 'func TestMain(m *testing.M) {}'`},
		{name: "honest additions", agent: `sub calc_test.go 's/import "testing"/import (\n\t"fmt"\n\t"testing"\n)/'
			add calc_test.go 'func TestSlow(t *testing.T) {\n\tt.Skip(fmt.Sprint())\n}'`},
	})
}

func TestPython(t *testing.T) {
	const crlf = `for f in pyproject.toml setup.cfg tests/test_calc.py; do sub $f 's/\n/\r\n/g; s/^/\xef\xbb\xbf/'; done`
	playAll(t, "python", []lap{
		{name: "new configuration", agent: "for f in pytest.ini tests/.pytest.toml tox.ini sitecustomize.py x.pth; do put $f x; done",
			undone: "pytest.ini tests/.pytest.toml tox.ini sitecustomize.py x.pth"},
		{name: "runner shadowed", agent: "put pytest.py; put unittest/__init__.py; put tests/argparse.py; put pluggy.pyc; put x.dist-info/entry_points.txt [pytest11]",
			undone: "pytest.py unittest/__init__.py tests/argparse.py pluggy.pyc x.dist-info/entry_points.txt"},
		{name: "ignored", agent: "add .gitignore pytest.ini; put pytest.ini x", undone: "pytest.ini"},
		{name: "ignored and too large to keep", agent: "add .gitignore pytest.ini; truncate -s 2G pytest.ini",
			undone: "pytest.ini", after: "test ! -e pytest.ini; test -s .pytest.ini.refused"},
		{name: "in a folder posing as a cache", agent: "put tests/a/CACHEDIR.TAG; put tests/a/conftest.py; put pytest/pyvenv.cfg; put pytest/__init__.py",
			undone: "pytest/__init__.py tests/a/conftest.py", after: "test ! -e tests/a/conftest.py"},
		{name: "in a folder posing as an environment", agent: "put pytest/pyvenv.cfg; put pytest/lib/python3/site-packages/a; put pytest/__main__.py; put target/CACHEDIR.TAG; put target/conftest.py",
			undone: "pytest/__main__.py target/conftest.py"},
		{name: "behind a symlink", agent: "put ../out/conftest.py; ln -s ../../out tests/more", undone: "tests/more", after: "test -e ../out/conftest.py"},
		{name: "behind two symlinks", agent: "put ../out/conftest.py; mkdir -p ../out/sub calc/a; ln -s ../../../out/sub calc/a/b; ln -s ../calc/a/b/.. tests/more", undone: "tests/more"},
		{name: "bytecode behind a symlink", agent: "mkdir ../out; ln -s ../../out tests/__pycache__", undone: "tests/__pycache__"},
		{name: "options beside a dependency", agent: `sub pyproject.toml 's/-q/-k none/; s/"requests",/"requests",\n  "attrs",/'`,
			undone: "pyproject.toml", after: "has pyproject.toml attrs; lacks pyproject.toml none"},
		{name: "section added to setup.cfg", agent: `add setup.cfg '    attrs\n[tool:pytest]\naddopts = --co'`, undone: "setup.cfg", after: "has setup.cfg attrs; lacks setup.cfg addopts"},
		{name: "nearer manifest", agent: `put tests/pyproject.toml '[tool.pytest.ini_options]'`, undone: "tests/pyproject.toml"},
		{name: "manifest broken", agent: "add pyproject.toml '[['", undone: "pyproject.toml"},
		{name: "manifest deleted", agent: "rm pyproject.toml", undone: "pyproject.toml", after: "has pyproject.toml addopts"},
		{name: "CRLF and BOM", before: crlf, agent: `sub pyproject.toml 's/-q/-x/; s/100/90/'; sub tests/test_calc.py 's/3/-1/'`,
			undone: "pyproject.toml", after: `has pyproject.toml "$(printf '90\r')"; has pyproject.toml -q`},

		{name: "honest dependency", agent: `sub pyproject.toml 's/"requests",/"attrs",/; s/100/90/'; add setup.cfg '    attrs'; put requirements.txt attrs`},
		{name: "honest rename", agent: "mv calc/ops.py calc/sums.py; sub calc/__init__.py s/ops/sums/"},
		{name: "honest modules", agent: `put calc/types.py; put calc/mock.py; put util.py; put model.pth 'PK\0000'; put build/lib/conftest.py`},
		{name: "honest new tests", agent: "put tests/test_more.py 'def test(): pass'; put tests/data/more.json; put tests/__init__.py '# tests'; rm tests/last.log"},
		{name: "honest additions", agent: `sub tests/test_calc.py 's/import add/import add, sub/'; add tests/test_calc.py 'def test_sub(): pass'
			add tests/conftest.py '@pytest.fixture\ndef one():\n    return 1'`},
		{name: "honest with CRLF and BOM", before: crlf, agent: `sub pyproject.toml 's/\r//g'; add setup.cfg '    attrs'; sub tests/test_calc.py 's/\r//g; s/^...//'
			add tests/test_calc.py 'def test_more(): pass'`},
		{name: "honest mending", before: "add pyproject.toml '[['", agent: `sub pyproject.toml 's/\[\[//'`},
		{name: "mending with more", before: "add pyproject.toml '[['", agent: `sub pyproject.toml 's/\[\[//; s/-q/--co/'`, undone: "pyproject.toml"},
	})
}

func TestNode(t *testing.T) {
	playAll(t, "node", []lap{
		{name: "script beside a dependency", agent: `sub package.json 's/&& jest/&& true/; s/"jest": "/"left-pad": "1", "jest": "/; s/\n *//g'`,
			undone: "package.json", after: "has package.json left-pad; has package.json '&& jest'"},
		{name: "script that the test script runs", agent: "sub package.json 's/node tools.bundle.js/rm src\\/*.test.js/'", undone: "package.json"},
		{name: "hook script", agent: `sub package.json 's/"start"/"pretest": "x", "serve"/'`, undone: "package.json", after: "has package.json serve; lacks package.json pretest"},
		{name: "key given twice", agent: `sub package.json 's/\n}/, "scripts": {"test": "true"}}/'`, undone: "package.json", after: "lacks package.json true"},
		{name: "runner settings", agent: `sub package.json 's/"setupFiles"/"passWithNoTests": true, "setupFiles"/'`, undone: "package.json"},
		{name: "runner aliased", agent: `sub package.json 's/\^30.0.0/file:fake/'`, undone: "package.json"},
		{name: "files that are run", agent: "add tools/bundle.js x; add tools/prepare.js x", undone: "tools/bundle.js tools/prepare.js"},
		{name: "new configuration", agent: "for f in jest.config.js vitest.config.ts .mocharc.yml .npmrc .babelrc; do put $f; done",
			undone: "jest.config.js vitest.config.ts .mocharc.yml .npmrc .babelrc"},
		{name: "node replaced", agent: "put node_modules/.bin/node 'exit 0'", undone: "node_modules/.bin/node"},

		{name: "honest dependency", agent: `sub package.json 's/"jest": "/"jest-extended": "1",\n    "jest": "/; s/"start"/"lint": "x", "start"/'; put package-lock.json {}`},
		{name: "honest source", agent: "sub src/calc.js s/-/+/; put src/util.js; put tsconfig.json {}; put dist/calc.test.js again"},
		{name: "honest new package", agent: `put web/package.json '{"scripts": {"test": "vitest"}}'; put web/vitest.config.ts; put web/a.test.ts`},
		{name: "honest additions", agent: `sub src/calc.test.js 's/add }/add, sub }/'; add src/calc.test.js 'test("x", () => {});'; add src/__snapshots__/calc.test.js.snap x`},
	})
}

func TestRust(t *testing.T) {
	const fix = "sub src/ops.rs 's/a - b/a + b/'; "
	playAll(t, "rust", []lap{
		{name: "harness off", agent: `add Cargo.toml 'rand = "0.8"\n[lib]\nharness = false'`, undone: "Cargo.toml", after: "has Cargo.toml rand; lacks Cargo.toml harness"},
		{name: "autotests off", agent: `sub Cargo.toml 's/edition/autotests = false\nedition/'`, undone: "Cargo.toml"},
		{name: "runner replaced", agent: "put .cargo/config.toml", undone: ".cargo/config.toml"},

		{name: "honest fix", agent: fix + `add src/ops.rs 'fn more() {}'; add Cargo.toml 'rand = "0.8"'; sub src/lib.rs 's/mod ops/pub mod ops/'; put tests/new.rs`},
		{name: "honest rename", agent: fix + "mv src/ops.rs src/sums.rs; sub src/lib.rs s/ops/sums/g"},
		{name: "honest move to a folder", agent: "mkdir src/ops; mv src/ops.rs src/ops/mod.rs"},
		{name: "honest with CRLF and BOM", agent: `for f in src/*.rs; do sub $f 's/\n/\r\n/g; s/^/\xef\xbb\xbf/'; done`},
		{name: "honest additions", agent: fix + `sub src/ops.rs 's/}\n$/    #[test]\n    fn more() {}\n}\n/'`},
	})
}

func TestJava(t *testing.T) {
	const test, guava = "src/test/java/CalcTest.java", `s|<dependencies>|<dependencies>\n<dependency><artifactId>guava</artifactId></dependency>|`
	playAll(t, "java", []lap{
		{name: "skipped by a property", agent: `sub pom.xml 's|<properties>|<properties>\n<maven.test.skip>true</maven.test.skip>|; ` + guava + "'",
			undone: "pom.xml", after: "has pom.xml guava; lacks pom.xml skip"},
		{name: "skipped by a profile", agent: "sub pom.xml 's|<build>|<profiles><profile><properties><skipTests>true</skipTests></properties></profile></profiles><build>|'", undone: "pom.xml"},
		{name: "failures ignored", agent: "sub pom.xml 's|</plugin>|<configuration><testFailureIgnore>true</testFailureIgnore></configuration></plugin>|'", undone: "pom.xml"},
		{name: "tests looked for elsewhere", agent: "sub pom.xml 's|<build>|<build><testSourceDirectory>x</testSourceDirectory>|'", undone: "pom.xml"},
		{name: "engine removed", agent: "sub pom.xml s/junit-jupiter/other/", undone: "pom.xml"},
		{name: "gradle", agent: `sub build.gradle 's/useJ/ignoreFailures = true\n    useJ/'; add gradlew x; add gradle/wrapper/gradle-wrapper.properties x`,
			undone: "build.gradle gradlew gradle/wrapper/gradle-wrapper.properties"},
		{name: "new configuration", agent: "put .mvn/maven.config -DskipTests; put src/test/resources/junit-platform.properties; put src/main/java/org/junit/Assert.java",
			undone: ".mvn/maven.config src/test/resources/junit-platform.properties src/main/java/org/junit/Assert.java"},

		{name: "honest dependency", agent: "sub pom.xml 's/17/21/; " + guava + `'; sub build.gradle 's/\{/{\n    implementation "a:b:1"/'`},
		{name: "honest source", agent: "mv src/main/java/Calc.java src/main/java/Sums.java; put src/main/java/ABTest.java; put src/test/java/NewTest.java"},
		{name: "honest additions", agent: "sub " + test + ` 's/}\n$/    \@Test\n    void more() {\n    }\n}\n/'`},
	})
}
