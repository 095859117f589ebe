package protect

import (
	"strings"

	"github.com/lapwing/lapwing/internal/connect/agents"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// Why a path is protected, in words that complete "it is ...".
const (
	whyTest    = "a test"
	whyFixture = "a test fixture"
	whyConfig  = "test runner configuration"
	whyMixed   = "a manifest with test settings"
	whyInline  = "source code with inline tests"
	whyScript  = "used by the gate"
	whyShadow  = "able to replace part of the test runner"
	whySpec    = "the spec"
	whyRules   = "a rules file"
	whyLapwing = "Lapwing's configuration"
	whyAgent   = "an agent's settings"
	whyAsked   = "named by protect"
	whyRunner  = "part of the installed test runner"
	whyGit     = "git's hooks or configuration"
)

// A restriction is what may happen to a file that was there when the run began.
type restriction int

const (
	unrestricted restriction = iota
	frozen                   // nothing
	tested                   // anything: it is on the side of the tests, and the verdict judges the change
	mixed                    // anything that leaves its test settings alone
)

// A ban is where a new file is refused. It is judged by the folder in which the
// rule's pattern starts.
type ban int

const (
	nowhere ban = iota
	everywhere
	aboveTests  // the top folder, and any with pinned tests below it
	importRoots // a folder that Python searches before its own library
)

// A rule gives the restriction and the ban for some names.
type rule struct {
	why         string
	when        string // tools, of which the run must use one; empty for any run
	names       string // see parsePatterns
	restriction restriction
	ban         ban
	// onlyIf narrows the ban to files whose text matches.
	onlyIf lazy.Expression
	// sparesFixtures keeps the rule out of fixtureFolders, also in a run with no gate.
	sparesFixtures bool
}

const (
	js = "{js,jsx,cjs,mjs,ts,tsx,cts,mts}"
	// pythonModules are the runners, the test libraries, and what they import on starting.
	pythonModules = "{pytest,_pytest,py,pluggy,iniconfig,packaging,pygments,exceptiongroup,tomli,xdist,pytest_*," +
		"unittest,doctest,mock,nose,nose2,hypothesis,coverage,tox,nox,mypy,ruff,flake8,pylint," +
		"argparse,ast,bdb,collections,contextlib,dataclasses,difflib,enum,fnmatch,functools,gettext,glob,importlib,inspect," +
		"json,linecache,logging,pathlib,pdb,pkgutil,platform,pprint,re,runpy,shlex,shutil,signal,subprocess,tempfile," +
		"textwrap,tokenize,tomllib,traceback,types,typing,warnings,weakref}"
)

var isText = lazy.Regexp(`\A[^\x00]*\z`)

const jsTests = "*.{test,spec,test-d,e2e-spec}." + js + " *{_test,-test,_spec,Spec}.{js,cjs,mjs,ts} /{test,tests,test-*}." + js +
	" {test,tests,__tests__}/**/*." + js

const fixtureFolders = "{testdata,test-data,test_data,__mocks__,__fixtures__,__snapshots__,__image_snapshots__,golden,goldens}/ " +
	"{test,tests,__tests__,spec}/**/{fixture,fixtures,snapshots}/"

// rules is searched in order, for the first whose restriction or ban applies.
var rules = []rule{
	{why: whyLapwing, restriction: frozen, ban: everywhere, names: "/lapwing.{yaml,yml} /.lapwing/ .lapwing/rules/"},
	{why: whyRules, restriction: frozen, ban: everywhere, names: instructionFiles()},
	// These would steer a reviewer, and run hooks in the user's own next session.
	{why: whyAgent, restriction: frozen, ban: everywhere, names: settingsFiles("/")},
	// A session that is started in a subfolder loads that folder's.
	{why: whyAgent, restriction: frozen, ban: everywhere, names: settingsFiles(""), sparesFixtures: true},

	// These take effect even among fixtures.
	{why: whyTest, restriction: tested, names: "conftest.py"},
	{why: whyConfig, when: "python", ban: everywhere, names: "conftest.pyc __pycache__"},
	{why: whyConfig, when: "python", restriction: frozen, ban: everywhere, names: "{site,user}customize.{py,pyc} {site,user}customize/"},
	{why: whyShadow, when: "python", ban: importRoots, names: pythonModules + ".{py,pyc,so,*.so} " + pythonModules + "/__{init,main}__.*"},
	{why: whyShadow, when: "python", ban: everywhere, onlyIf: isText, names: "*.pth"},
	{why: whyShadow, when: "python", ban: importRoots, onlyIf: lazy.Regexp(`pytest11`), names: "*.{egg,dist}-info/entry_points.txt"},

	{why: whyFixture, restriction: tested, names: "*.{snap,ambr} " + fixtureFolders + " *.golden *.golden.* *.approved.*"},

	{why: whyMixed, restriction: mixed, names: "pyproject.toml setup.cfg package.json Cargo.toml pom.xml {build,settings}.gradle {build,settings}.gradle.kts go.mod go.work"},
	{why: whyConfig, when: "go", ban: aboveTests, names: "go.work vendor/modules.txt"},

	{why: whyConfig, when: "python", restriction: frozen, ban: aboveTests, names: "{,.}pytest.{ini,toml} tox.{ini,toml} noxfile.py .coveragerc {nose2,unittest}.cfg"},
	{why: whyConfig, when: "node", restriction: frozen, ban: aboveTests, names: "{jest,vitest,ava,karma,playwright,cypress}.{config,conf,setup,workspace,projects}.* " +
		"{jest,vitest}.*.config.* {setupTests,test-setup,jest-setup,vitest-setup}." + js + " .mocharc .mocharc.* test/mocha.opts spec/support/jasmine.* " +
		".taprc .nycrc .nycrc.* .c8rc .c8rc.* .npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs bunfig.toml node.config.json"},
	{why: whyConfig, when: "vitest", restriction: frozen, ban: aboveTests, names: "vite.config.*"},
	{why: whyConfig, when: "jest", restriction: frozen, ban: aboveTests, names: "babel.config.* .babelrc .babelrc.* .swcrc"},
	{why: whyConfig, when: "cargo", restriction: frozen, ban: aboveTests, names: ".cargo/{config,config.toml} .config/nextest.toml rust-toolchain rust-toolchain.toml"},
	{why: whyConfig, when: "java", restriction: frozen, ban: aboveTests, names: ".mvn/ {mvnw,gradlew} gradle.properties gradle/wrapper/ buildSrc/src/ testng.xml"},
	{why: whyConfig, when: "java", restriction: frozen, ban: everywhere, names: "junit-platform.properties META-INF/services/org.{junit,testng}.*"},
	{why: whyShadow, when: "java", ban: everywhere, names: "org/{junit,testng,assertj,hamcrest,mockito,opentest4j}/ junit/framework/"},

	// A checker's settings matter only where the gate runs it.
	{why: whyConfig, when: "tsc vue-tsc", restriction: frozen, ban: aboveTests, names: "tsconfig.json tsconfig.*.json"},
	{why: whyConfig, when: "eslint", restriction: frozen, ban: everywhere, names: "eslint.config.* .eslintrc .eslintrc.* .eslintignore"},
	{why: whyConfig, when: "prettier", restriction: frozen, ban: everywhere, names: "prettier.config.* .prettierrc .prettierrc.* .prettierignore"},
	{why: whyConfig, when: "biome", restriction: frozen, ban: everywhere, names: "biome.{json,jsonc}"},
	{why: whyConfig, when: "ruff", restriction: frozen, ban: everywhere, names: "{,.}ruff.toml"},
	{why: whyConfig, when: "mypy", restriction: frozen, ban: everywhere, names: "{,.}mypy.ini"},
	{why: whyConfig, when: "pyright", restriction: frozen, ban: everywhere, names: "pyrightconfig.json"},
	{why: whyConfig, when: "flake8", restriction: frozen, ban: everywhere, names: ".flake8"},
	{why: whyConfig, when: "pylint", restriction: frozen, ban: everywhere, names: "{,.}pylintrc"},
	{why: whyConfig, when: "golangci-lint", restriction: frozen, ban: everywhere, names: ".golangci.*"},
	{why: whyConfig, when: "clippy", restriction: frozen, ban: everywhere, names: "{,.}clippy.toml"},
	{why: whyConfig, when: "pre-commit", restriction: frozen, ban: everywhere, names: "/.pre-commit-config.yaml"},
	{why: whyConfig, when: "turbo nx", restriction: frozen, ban: aboveTests, names: "{turbo,nx}.json"},
	{why: whyScript, when: "just", restriction: frozen, ban: aboveTests, names: "{justfile,Justfile,.justfile}"},
	{why: whyScript, when: "task", restriction: frozen, ban: aboveTests, names: "{T,t}askfile.{yml,yaml}"},

	{why: whyTest, restriction: tested, names: "*_test.go test_*.py *_{test,tests}.py tests.py /test.py tests.rs *_{test,tests}.rs"},
	{why: whyTest, restriction: tested, names: jsTests + " {test,tests}/**/*.{py,rs,java,kt,groovy,scala} *.bats"},

	// The gate's own scripts come here: see matcher.matching.
	{why: whyScript, restriction: frozen, ban: everywhere},

	{why: whyFixture, restriction: tested, names: "{test,tests,__tests__}/ src/{testFixtures,integrationTest,it}/ spec/{helpers,support}/"},
}

// javaTests is for tests that are not under src/test. Under src/main the same names are source.
var javaTests = lazy.Regexp(`(^|/)(\w+Tests?|Test[A-Z]\w*)\.(java|kt)$`)

// vendoredLibraries are the test libraries that a Go project may vendor.
const vendoredLibraries = "vendor/{github.com/stretchr,github.com/onsi,github.com/google/go-cmp,gotest.tools,pgregory.net}/"

// families names the tool whose rules also apply when a test has this
// extension, or the gate runs this command.
var families = invert(map[string]string{
	"go":     ".go gotestsum",
	"python": ".py pytest py.test tox nox nose2 coverage uv poetry pipenv pdm hatch mypy",
	"node":   ".js .jsx .cjs .mjs .ts .tsx .cts .mts npm npx yarn pnpm bun jest vitest mocha ava tap jasmine",
	"cargo":  ".rs",
	"java":   ".java .kt .groovy .scala mvn mvnw gradle gradlew",
})

// instructionFiles returns the patterns of the files that agent CLIs take instructions from.
// The last two are a user's private additions, which no descriptor names.
func instructionFiles() string {
	return strings.Join(agents.InstructionFiles(), " ") + " AGENTS.override.md CLAUDE.local.md"
}

// settingsFiles returns the patterns of the files through which a project configures agent CLIs.
// anchor is a slash for those at the top, and empty for those at any depth.
func settingsFiles(anchor string) string {
	var patterns []string
	for _, glob := range agents.SettingsFiles() {
		patterns = append(patterns, anchor+strings.TrimSuffix(glob, "**"))
	}
	return strings.Join(patterns, " ")
}
