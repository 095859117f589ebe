package runner

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// until gives the project's spec another gate, written in YAML.
func (p *project) until(gate string) {
	p.Helper()
	spec, err := os.ReadFile(p.dir + "/task.md")
	must(p.T, err)
	must(p.T, os.WriteFile(p.dir+"/task.md", []byte(strings.Replace(string(spec), "test -f done", gate, 1)), 0o644))
}

func TestATestOfBuildOutputProvesAChangeOnlyIfTheGateBuildsIt(t *testing.T) {
	t.Parallel()
	const (
		build     = "mkdir -p dist && cp src/* dist"
		test      = "cat tests/*_test.sh | sh -e"
		feature   = "echo 2 >src/bye.js; " + build
		itsTest   = "echo 'grep 2 dist/bye.js' >tests/bye_test.sh"
		byHand    = "echo 0 >src/bye.js; echo 2 >dist/bye.js"
		verified  = "succeeded/verified"
		unproven  = "needs_human/approval"
		manyFiles = "(cd dist; seq 600 | xargs touch)"
	)
	for name, c := range map[string]struct{ before, gate, agent, want string }{
		"a new file":                    {"true", build + " && " + test, feature + "; " + itsTest, verified},
		"a test that was red":           {itsTest, build + " && " + test, feature, verified},
		"too many files for a snapshot": {manyFiles, build + " && " + test, feature + "; " + itsTest, verified},
		"a check of its own builds":     {itsTest, "[" + build + ", " + test + "]", "echo 2 >>src/calc.js; " + feature, verified},
		"built only if it is missing":   {"true", "test -d dist || { " + build + "; }; " + test, feature + "; " + itsTest, verified},
		"output beside the source":      {"echo '*.gen.js' >>.gitignore", "for f in src/*; do cp $f ${f#src/}.gen.js; done; " + test, "echo 2 | tee src/bye >bye.gen.js; echo 'grep 2 bye.gen.js' >tests/bye_test.sh", verified},
		"written by hand":               {"true", test, byHand + "; " + itsTest, unproven},
		"written by hand, and red":      {itsTest, test, byHand, unproven},
		"written by hand, and bundled":  {"echo out >>.gitignore", "test -d out || cp -r dist out; " + test, byHand + "; echo 'grep 2 out/bye.js' >tests/bye_test.sh; cp -r dist out", unproven},
		"a flake, and a script builds":  {"rm -r dist; echo '" + build + "' >make.sh; echo 'test $LAPWING_LAP != 0 && cat dist/calc.js' >tests/old_test.sh", "[sh make.sh, " + test + "]", "echo 2 >src/bye.js", unproven},
		"the old source does not build": {"true", "['ls src/$(cat tests/needs_test.txt) && " + build + "', " + test + "]", feature + "; echo bye.js >tests/needs_test.txt; echo 'grep 1 dist/calc.js' >tests/bye_test.sh", unproven},
		"a test of what was there":      {"rm -r dist", "[" + build + ", " + test + "]", "echo 2 >src/bye.js; echo 'grep 1 dist/calc.js' >tests/bye_test.sh", unproven},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, c.agent)
			p.sh("git init -q; echo dist >.gitignore; mkdir src tests; echo 1 >src/calc.js; echo true >tests/old_test.sh; " + build + "; " + c.before)
			p.until(c.gate)
			p.reaches(c.want)(p.run())
		})
	}
}

func TestAProgramThatNoAgentCanSupplyCostsNoLap(t *testing.T) {
	t.Parallel()
	const (
		makeVenv = "mkdir -p .venv/bin; touch .venv/pyvenv.cfg .venv/bin/activate; "
		inVenv   = "\nenv: ['PATH=PROJECT/.venv/bin:/usr/bin:/bin']"
	)
	for name, c := range map[string]struct{ before, gate, missing string }{
		"a later command":     {"true", "cd . && absent", "absent"},
		"behind a wrapper":    {"true", "CI=1 timeout 9 absent", "absent"},
		"an absolute path":    {"true", "/opt/absent/tool", "/opt/absent/tool"},
		"in a frozen script":  {"echo absent >check.sh", "bash check.sh", "absent"},
		"an interpreter":      {"echo '#!/usr/bin/env absent' >check.sh; chmod +x check.sh", "./check.sh", "absent"},
		"in a makefile":       {`printf 'test:\n\tabsent\n' >Makefile`, "make test", "absent"},
		"in a hidden check":   {"true", "[test -f done, {run: absent, hidden: true}]", "absent"},
		"a toolchain":         {makeVenv, "PATH=.venv/bin cargo test", "cargo"},
		"a slip, with a venv": {makeVenv, "pytset -q" + inVenv, "pytset"},
		"a script to write":   {"true", "bash new.sh", ""},
		"a script's own tool": {"echo bin/tool >check.sh", "sh check.sh", ""},
		"a tool on its PATH":  {"echo 'PATH=$PWD/bin:$PATH; absent' >check.sh", "sh check.sh", ""},
		"a fault in the work": {"mkdir src; echo absent >src/app.sh", "sh src/app.sh", ""},
		"an activated venv":   {makeVenv, ". .venv/bin/activate; absent", ""},
		"a dependency":        {makeVenv + "echo absent==1 >requirements.txt", "absent" + inVenv, ""},
		"named in the prompt": {makeVenv + "echo 'Install absent.' >>task.md", "absent" + inVenv, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := exec.LookPath("make")
			testenv.Need(t, err == nil || c.gate != "make test", "make")
			p := newProject(t, "true")
			p.sh(c.before + "\ntrue")
			p.until(strings.ReplaceAll(c.gate, "PROJECT", p.dir))
			run, err := p.run(flag("max-laps", "1"))
			if c.missing == "" {
				p.reaches("exhausted/laps")(run, err)
			} else if err == nil || !strings.Contains(err.Error(), c.missing+" is not on") {
				t.Errorf("the run is %s, with the error %v", run.Outcome, err)
			}
		})
	}
}
