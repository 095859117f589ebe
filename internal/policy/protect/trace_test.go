package protect

import (
	"strings"
	"testing"
)

func TestWhatTheGateRuns(t *testing.T) {
	t.Parallel()
	b := newFixture(t, "", `
		for f in app.py calc.py check.py x.py x.js out.txt expected.txt ci/a.sh ci/b.sh ci/run.py custom.ini checks/one.py cmd/verify/main.go main.go; do put $f; done
		put x.sh 'python app.py'; put loop.sh 'sh loop.sh'; put odd.sh 'if (\nsh ci/a.sh'; put binary 'ELF\0000'
		put outer.sh '#!/usr/bin/env bash\r\nROOT=$(pwd)\r\ncd ci\r\npython3 run.py\r\n"$ROOT/x.sh"\r'
		put ci/Makefile 'RUN = sh\nall: one\none: a.sh\n\t$(RUN) $<\ntwo:\n\t-cd .. && \\\n\tpython x.py'
		put package.json '{"scripts": {"pretest": "node x", "test": "run-s lint:*", "lint:a": "sh ci/a.sh", "other": "sh ci/b.sh"}}'`)
	for gate, want := range map[string]string{
		"sh x.sh":                   "x.sh",
		"bash -euo pipefail ./x.sh": "x.sh",
		"sh < x.sh":                 "x.sh",
		"./outer.sh":                "ci/run.py outer.sh x.sh",
		"sh loop.sh; sh odd.sh":     "ci/a.sh loop.sh odd.sh",
		`A=1 timeout 5 bash -lc 'python3.12 x.py'`:    "x.py",
		"uv run --with rich x.py":                     "x.py",
		"python -m x":                                 "x.py",
		`for f in ci/*.sh; do sh "$f"; done`:          "ci/a.sh ci/b.sh",
		"(cd ci && sh a.sh) && node x.js":             "ci/a.sh x.js",
		b.ws.Dir() + "/x.sh":                          "x.sh",
		"make -C ci":                                  "ci/GNUmakefile ci/Makefile ci/a.sh ci/makefile",
		"make -j 2 -f ci/Makefile two":                "ci/Makefile x.py",
		"npm test":                                    "ci/a.sh x.js",
		"yarn other":                                  "ci/b.sh",
		"pytest -c custom.ini checks --cov calc.py":   "custom.ini checks",
		"go run ./cmd/verify":                         "cmd/verify",
		"python x.py | tee out.txt":                   "x.py",
		"python check.py | grep -q ok":                "check.py",
		"python calc.py | diff - expected.txt":        "expected.txt",
		"python calc.py >out.txt && grep foo out.txt": "",
		`test "$(python calc.py 1 2)" = 3`:            "",
		"grep -q foo out.txt x.sh":                    "",
		"python app.py":                               "",
		"go run . && go run main.go":                  "",
		"./binary && ./missing.sh":                    "",
		"mypy calc.py":                                "",
	} {
		b.pins = Pins{}
		b.pin(Config{Gates: []string{gate}})
		if got := strings.Join(append(b.pins.Scripts, b.pins.Suites...), " "); got != want {
			t.Errorf("%s: protects %q, want %q", gate, got, want)
		}
	}
}

func TestWhatACommandOutsideTheSandboxLoads(t *testing.T) {
	t.Parallel()
	b := newFixture(t, "", `
		put ci/tell.py 'import json\nfrom app.chat import (\n post as p)\n'
		put app/__init__.py; put app/chat.py 'from . import text'; put app/text.py; put app/work.py
		put ci/index.js 'const a = require("./a"); import fs from "fs"'; put ci/a.js 'export * from "../lib"'; put lib/index.js
		put tell.sh 'node ci/index.js'`)
	for command, want := range map[string]string{
		"python3 ci/tell.py":         "app/__init__.py app/chat.py app/text.py ci/app.py ci/app/__init__.py ci/json.py ci/json/__init__.py ci/tell.py",
		"python3 -m app.text":        "app.py app/__init__.py app/text.py",
		"sh tell.sh":                 "ci/a.js ci/index.js lib/index.js tell.sh",
		`node -e 'require("./lib")'`: "lib/index.js",
		"curl -d @- example.com":     "",
	} {
		globs, err := ProgramGlobs(b.ws, b.snap(), []string{command})
		must(t, err)
		if got := strings.Join(globs, " "); got != want {
			t.Errorf("%s: protects %q, want %q", command, got, want)
		}
	}
}
