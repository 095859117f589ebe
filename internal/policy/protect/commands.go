package protect

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

const (
	shells       = "sh bash dash zsh ksh"
	interpreters = "python node tsx ts-node deno ruby perl php lua java"
	// wrappers run the command that follows their own arguments.
	wrappers = "env time timeout nice nohup exec command sudo xargs xvfb-run stdbuf cross-env dotenv npx bunx uvx c8 nyc"
	// launchers are wrappers when followed by "run".
	launchers = "uv poetry pipenv pdm hatch conda coverage"
	runners   = "pytest py.test unittest nose2 tox nox jest vitest mocha ava tap tape jasmine karma playwright bats " +
		"go cargo mvn mvnw gradle gradlew tsc eslint prettier biome ruff mypy pyright flake8 pylint golangci-lint"
	packageManagers = "npm yarn pnpm bun"
	// configFlags are followed by a file that configures a runner, or that it loads first.
	configFlags = "-c --config --config-file --rcfile -p --project -r --require --import --loader --file --setupFiles --setupFilesAfterEnv " +
		"--test-reporter --reporter -s --settings -f -I --init-script -exec -overlay --env-file"
)

// installing stands in Pins.Tools for any command that installs packages.
const installing = "(install)"

var (
	checkName    = lazy.Regexp(`(?i)(^|[/_.-])(run)?(tests?|specs?|checks?|verify|validate|lint|ci|gate|e2e|smoke|grade|score|acceptance)([/_.-]|$)`)
	programName  = lazy.Regexp(`(^|/)(src|lib)/|(^|/)(main|__main__|app|cli|index|server|solution|program)(\.\w+)?$`)
	expectedName = lazy.Regexp(`(?i)expect|golden|want|baseline|reference|answer`)
	installs     = lazy.Regexp(`^((npm|pnpm|yarn|bun) (ci|i|install)|yarn$|pip3? install|uv (sync|run|pip|venv)|(poetry|pdm|pipenv) (install|sync)|venv|virtualenv)\b`)
	pythonName   = lazy.Regexp(`^(python|pypy)[\d.]*$`)
	toolName     = lazy.Regexp(`^[\w.+-]+$`)
)

func toolOf(word string) string { return pythonName().ReplaceAllString(path.Base(word), "python") }

// command follows one simple command.
func (t *tracer) command(args []string, at place) {
	if len(args) == 0 {
		return
	}
	t.commands++
	seen := t.commands
	t.follow(args, at)
	if t.commands == seen { // it led to no other command, so it is one that does the work
		t.purpose = max(t.purpose, purposeOf(args))
	}
}

func (t *tracer) follow(args []string, at place) {
	tool := toolOf(args[0])
	rest := args[1:]
	if toolName().MatchString(tool) {
		t.tools[tool] = true
	}
	if family := families[tool]; family != "" {
		t.tools[family] = true
	}
	if installs().MatchString(strings.Join(append([]string{tool}, rest...), " ")) {
		t.tools[installing] = true
	}
	if strings.Contains(args[0], "/") {
		t.execute(args[0], false, at)
	}
	switch verb, after := operand(rest); {
	case oneOf(wrappers, tool):
		t.unwrap(rest, at)
	case tool == "coverage" && verb == "run":
		t.interpret(after, at)
	case oneOf(launchers, tool) && verb == "run", oneOf(packageManagers, tool) && oneOf("exec dlx x", verb):
		t.unwrap(after, at)
	case tool == "eval":
		t.shell(strings.Join(rest, " "), at)
	case tool == "." || tool == "source":
		t.include(verb, at, func(file string) { t.shell(t.read(file), place{dir: at.dir, home: path.Dir(file)}) })
	case oneOf(shells, tool):
		t.subshell(rest, at)
	case oneOf(interpreters, tool):
		t.interpret(rest, at)
	case tool == "make" || tool == "gmake":
		t.make(rest, at)
	case oneOf(packageManagers+" npm-run-all run-s run-p turbo lerna concurrently", tool):
		t.npm(tool, rest, at)
	case tool == "diff" || tool == "cmp":
		for _, word := range rest {
			if expectedName().MatchString(word) {
				t.protect(word, at)
				if dir := t.folder(word, at); dir != at.dir {
					t.protect(path.Join(t.top, dir, "**"), at)
				}
			}
		}
	case oneOf(runners, tool):
		if verb == "clippy" {
			t.tools[verb] = true
		}
		t.runner(tool, rest, at)
	}
}

// operand returns the first argument that is not a flag, and those after it.
func operand(args []string) (string, []string) {
	for i, arg := range args {
		if !strings.HasPrefix(arg, "-") {
			return arg, args[i+1:]
		}
	}
	return "", nil
}

// unwrap finds the command among a wrapper's arguments, whose flags it does not know.
func (t *tracer) unwrap(args []string, at place) {
	i := slices.IndexFunc(args, func(arg string) bool {
		known := strings.Join([]string{shells, interpreters, wrappers, launchers, runners, packageManagers, "make"}, " ")
		return oneOf(known, toolOf(arg)) || t.find(arg, at) != nil && !t.isData(arg, at)
	})
	if i < 0 {
		_, rest := operand(args)
		i = max(len(args)-len(rest)-1, 0)
	} else if !strings.Contains(args[i], "/") {
		t.execute(args[i], false, at) // as in: uv run check.py
	}
	t.command(args[i:], at)
}

func (t *tracer) subshell(args []string, at place) {
	for i, arg := range args {
		switch {
		case strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c"):
			code, _ := operand(args[i+1:])
			t.shell(code, at)
			return
		case t.find(arg, at) != nil:
			t.execute(arg, true, at)
			return
		case t.isScriptElsewhere(arg):
			return
		}
	}
}

func (t *tracer) interpret(args []string, at place) {
	for i := 0; i < len(args); i++ {
		switch flag, value, joined := strings.Cut(args[i], "="); {
		case oneOf("-c -e --eval", flag):
			t.imports(strings.Join(args[i+1:], "\n"), path.Join(at.dir, flag), at.dir)
			return
		case flag == "--test":
			t.runner("node", args, at)
			return
		case flag == "-m" && i+1 < len(args):
			t.importPython(args[i+1]+".__main__", at.dir, at.dir)
			module := strings.ReplaceAll(args[i+1], ".", "/")
			t.execute(module+".py", false, at)
			t.execute(module+"/__main__.py", false, at)
			t.command(args[i+1:], at)
			return
		case oneOf("-r --require --import --loader", flag):
			if !joined && i+1 < len(args) {
				i++
				value = args[i]
			}
			t.protect(value, at)
			if t.followsImports && strings.HasPrefix(value, ".") {
				t.importNode(path.Join(at.dir, value), at.dir)
			}
		case strings.Contains(args[i], "node_modules/"): // as in: node node_modules/jest/bin/jest.js
			t.command(append([]string{strings.TrimSuffix(path.Base(args[i]), ".js")}, args[i+1:]...), at)
			return
		case t.find(args[i], at) != nil:
			t.execute(args[i], false, at)
			return
		case t.find(args[i]+".js", at) != nil:
			t.execute(args[i]+".js", false, at)
			return
		case t.isScriptElsewhere(args[i]):
			return
		}
	}
}

// runner protects the configuration and the tests that a runner is pointed to.
func (t *tracer) runner(tool string, args []string, at place) {
	for i, arg := range args {
		if flag, value, joined := strings.Cut(arg, "="); oneOf(configFlags, flag) {
			if !joined && i+1 < len(args) {
				value = args[i+1]
			}
			t.protect(value, at)
			continue
		}
		// The operands of a checker, and most of go's, are the work.
		arg, _, _ = strings.Cut(arg, "::")
		if checkName().MatchString(arg) && (tool == "go" && args[0] == "run" || oneOf("node pytest py.test jest vitest mocha ava tap tape jasmine bats", tool)) {
			t.suite(arg, at)
		}
	}
}

// suite counts a file, a folder or a glob as tests.
func (t *tracer) suite(word string, at place) {
	if dir := t.folder(word, at); dir != at.dir {
		t.suites[dir] = true
	} else if t.find(word, at) != nil {
		t.suites[t.candidates(word, at)[0]] = true
	}
}

// execute protects a file that the gate runs, unless it is the program under
// work, and follows it if it is shell code.
func (t *tracer) execute(word string, isShell bool, at place) {
	for _, file := range t.find(word, at) {
		code := t.read(file)
		isProgram := !t.followsImports && !checkName().MatchString(file) && (at.consumed || programName().MatchString(file))
		if isProgram || covers(t.editable, file) {
			continue
		}
		if t.followsImports {
			t.importFile(file, path.Dir(t.target(file)))
		}
		if strings.Contains(code, "\x00") {
			continue
		}
		t.scripts[file] = true
		line, _, _ := strings.Cut(code, "\n")
		switch shebang, ok := strings.CutPrefix(line, "#!"); {
		case oneOf("gradlew mvnw", path.Base(file)): // long, generated, and calling nothing of the project's
		case isShell || path.Ext(file) == ".sh" || ok && slices.ContainsFunc(strings.Fields(shebang), func(w string) bool { return oneOf(shells, path.Base(w)) }):
			t.shell(code, place{dir: at.dir, home: path.Dir(file)})
		case ok:
			t.shell(shebang, at)
		}
	}
}

// include protects a file that is read as part of a script, and follows it.
// One that is missing would be read if it appeared, so it must stay missing.
func (t *tracer) include(word string, at place, follow func(file string)) {
	found := t.find(word, at)
	for _, file := range found {
		t.scripts[file] = true
		follow(file)
	}
	file := path.Join(at.dir, word)
	mayAppear := filepath.IsLocal(file) && t.isFolder(path.Dir(file)) && !t.isFolder(file)
	if found == nil && mayAppear && toolName().MatchString(path.Base(word)) && !path.IsAbs(word) {
		t.scripts[file] = true
	}
}

// npm follows the scripts that a package manager runs. Any argument may name one.
func (t *tracer) npm(tool string, args []string, at place) {
	var names []string
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if tool == "concurrently" {
			t.shell(arg, at)
		}
		names = append(names, strings.TrimPrefix(arg, "npm:"))
	}
	if slices.Contains(names, "t") {
		names = append(names, "test")
	}
	if installs().MatchString(tool + " " + strings.Join(args, " ")) {
		names = append(names, "install", "prepare")
		t.tasks["install"], t.tasks["prepare"] = true, true
	}
	for _, manifest := range t.packagesFor(tool, args, at) {
		file := manifest.file
		for _, task := range slices.Sorted(maps.Keys(manifest.Scripts)) {
			if slices.ContainsFunc(names, func(name string) bool { return covers([]string{name, "pre" + name, "post" + name}, task) }) {
				t.tasks[task] = true
				t.manifests[file] = true
				t.shell(manifest.Scripts[task], place{dir: path.Dir(file), home: path.Dir(file), consumed: at.consumed})
			}
		}
	}
	if verb, _ := operand(args); tool != "npm" && !t.tasks[verb] { // as in: yarn jest
		t.unwrap(args, at)
	}
}
