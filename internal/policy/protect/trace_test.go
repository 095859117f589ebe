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
		put plain/mod.py; put pkg/package.json '{"main": "start"}'; put pkg/start.js
		put tell.sh 'node ci/index.js'`)
	// Each command has the files that it freezes, and then some that it leaves to the agent.
	for command, want := range map[string][2]string{
		"python3 ci/tell.py": {
			"ci/tell.py app/__init__.py app/chat.py app/text.py ci/app.py ci/app/__init__.py ci/json.py ci/json/__init__.py " +
				"app/chat/__init__.py app/text/__init__.py app/chat.abi3.so app/chat/__init__.pyc app/__init__.so",
			"app/work.py app/new.py app/chat/help.txt app/chat_test.py ci/other.py json.py",
		},
		"python3 -m app.text":        {"app/__init__.py app/text.py app/text/__init__.py", "app/chat.py"},
		"python3 -m plain.mod":       {"plain/mod.py plain/__init__.py plain.py plain/mod/__init__.py", "plain/new.py"},
		"sh tell.sh":                 {"tell.sh ci/index.js ci/a.js ci/a lib/index.js lib.js lib.json lib.node lib/package.json", "lib/new.js ci/a.json"},
		`node -e 'require("./lib")'`: {"lib/index.js lib.js", "ci/a.js"},
		`node -e 'require("./pkg")'`: {"pkg/package.json pkg/start.js pkg/start pkg.js", "pkg/new.js package.json"},
		"curl -d @- example.com":     {"", "tell.sh app/chat.py"},
	} {
		wantFrozen(t, command, ProgramGlobs(b.ws.Dir(), []string{command}), want)
	}
}

// wantFrozen takes the files that globs must cover, and then some that they must not.
func wantFrozen(t *testing.T, command string, globs []string, want [2]string) {
	t.Helper()
	for i, paths := range want {
		for file := range strings.FieldsSeq(paths) {
			if frozen := covers(globs, file); frozen != (i == 0) {
				t.Errorf("%s: %s is frozen: %t", command, file, frozen)
			}
		}
	}
}

func TestWhatAServerLoads(t *testing.T) {
	t.Parallel()
	b := newFixture(t, "", `
		put server.py 'import json, helper'; put helper.py; put work.py; put ledger; put notes.txt 'import work'
		put open.py 'import work'; put bin/shop 'ELF\0000'; put run.sh 'exec ./bin/shop ledger'
		put package.json '{"scripts": {"start": "node dist/a.mjs"}}'; put .gitignore dist
		put dist/a.mjs 'import "./lib/b.mjs"'; put real/b.mts 'import "./self/b.mjs"'; ln -s ../real dist/lib; ln -s . real/self
		put mcp/package.json '{"name": "@shop/mcp", "scripts": {"start": "node main.js"}}'; put mcp/main.js
		put srv/pyproject.toml '[project.scripts]\nshop = "shop.main:run"'; put srv/src/shop/main.py 'from shop import db'; put srv/src/shop/db.py`)
	for command, want := range map[string][2]string{
		"python3,server.py,ledger":         {"server.py helper.py json.py json.pyc", "ledger work.py"},
		"fastmcp,run,server.py":            {"server.py helper.py", "work.py"},
		"sh,run.sh":                        {"run.sh bin/shop", "ledger"},
		"npm,start":                        {"package.json dist/a.mjs real/b.mts", "work.py mcp/main.js"},
		"npm,--prefix,mcp,start":           {"mcp/package.json mcp/main.js", "package.json real/b.mts"},
		"pnpm,--filter=@shop/mcp,start":    {"mcp/main.js", "real/b.mts"},
		"pnpm,-r,start":                    {"mcp/main.js real/b.mts", "work.py"},
		"uv,--directory,srv,run,shop":      {"srv/pyproject.toml srv/src/shop/main.py srv/src/shop/db.py", "srv/src/shop/new.py"},
		"python3,open.py":                  {"", "work.py"},
		"python3,/opt/shop.py,ledger":      {"", "ledger"},
		"uvx,some-server,--file,notes.txt": {"", "notes.txt work.py"},
	} {
		wantFrozen(t, command, ServerGlobs(b.ws.Dir(), [][]string{strings.Split(command, ",")}, []string{"open.py"}), want)
	}
}
