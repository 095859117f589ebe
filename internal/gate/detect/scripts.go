package detect

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"

	"github.com/lapwing/lapwing/internal/text"
)

// A scriptReader makes a gate of a script in package.json. Two things in a script do not suit one. A runner
// that watches never ends. A linter stops the tests from running on code that is only untidy, as a trial's may be.
type scriptReader struct {
	scripts map[string]gjson.Result
	manager packageManager
	missing string // a manager that scripts may name, and that is not installed

	read int // how many scripts, since they may call each other in a circle
}

const maxScripts = 100

var (
	linters = []string{
		"eslint", "prettier", "biome", "oxlint", "standard", "semistandard", "ts-standard", "xo", "tslint", "jshint",
		"stylelint", "markdownlint", "cspell", "knip", "publint", "tsd",
	}
	// builds get tests ready, and run none.
	builds = []string{"tsc", "rimraf", "rm", "mkdir", "cp"}
	// systemPrograms are not among a project's dependencies.
	systemPrograms = []string{"node", "sh", "bash", "make", "rm", "mkdir", "cp", "env", "npx", "npm", "pnpm", "yarn", "bun"}
	// runOnce holds the flags for runners that watch unless told not to.
	runOnce = map[string]string{
		"react-scripts test": "--watchAll=false", "craco test": "--watchAll=false", "ng test": "--watch=false", "karma start": "--single-run",
	}
)

// A reading is what a script comes to.
type reading struct {
	commands []string
	changed  bool // they are not all that the script does, as it does it
	tests    bool // one of them may run tests
}

func (r *reading) add(other reading) {
	r.commands = append(r.commands, other.commands...)
	r.changed = r.changed || other.changed
	r.tests = r.tests || other.tests
}

// testCommands returns the commands that run a script's tests once, or nil if it runs none.
func (s *scriptReader) testCommands(name string) []string {
	s.read = 0
	if r := s.script(name); r.tests {
		return r.commands
	}
	return nil
}

// script has the manager run a script that suits as it is, and takes apart one that does not.
func (s *scriptReader) script(name string) (r reading) {
	s.read++
	if s.scripts[name].Str == "" || s.read > maxScripts {
		return reading{changed: true}
	}
	for _, part := range []string{"pre" + name, name, "post" + name} {
		source := s.scripts[part].Str
		file, err := text.ParseShell(source)
		if err != nil { // the shell is the judge of that
			return reading{commands: []string{s.manager.run(name)}, tests: true}
		}
		calls, ok := sequence(file.Stmts...)
		if !ok {
			return reading{commands: []string{s.manager.run(name)}, tests: true}
		}
		if slices.ContainsFunc(calls, changesFolder) { // what follows is about another package's scripts and programs
			return reading{commands: []string{s.manager.run(name)}, tests: true}
		}
		for _, call := range calls {
			r.add(s.call(sourcesOf(call.Assigns, source), sourcesOf(call.Args, source)))
		}
	}
	if !r.changed {
		r.commands = []string{s.manager.run(name)}
	}
	return r
}

func changesFolder(call *syntax.CallExpr) bool {
	program := call.Args[0].Lit()
	return program == "cd" || program == "pushd"
}

// call reads one command of a script, with the variables that are set for it.
func (s *scriptReader) call(variables, words []string) (r reading) {
	if names := s.scriptsCalledBy(words); len(names) > 0 {
		r.changed = words[0] == s.missing
		for _, name := range names {
			r.add(s.script(name))
		}
		for i, command := range r.commands {
			r.commands[i] = strings.Join(append(slices.Clip(variables), command), " ")
		}
		return r
	}
	program := words[0]
	if program == "npx" && len(words) > 1 {
		program = words[1]
	}
	switch {
	case program == "echo", program == "exit", program == "true": // all that npm's placeholder has
		return reading{}
	case slices.Contains(linters, program), strings.HasSuffix(program, "tsc") && slices.Contains(words, "--noEmit"):
		return reading{changed: true}
	}
	once := withoutWatching(words)
	r = reading{changed: !slices.Equal(once, words), tests: !slices.Contains(builds, program)}
	if !slices.Contains(systemPrograms, words[0]) && !strings.Contains(words[0], "/") {
		once = append([]string{s.manager.exec}, once...)
	}
	r.commands = []string{strings.Join(slices.Concat(variables, once), " ")}
	return r
}

// scriptsCalledBy returns the scripts that a command runs, if it does no more than that.
func (s *scriptReader) scriptsCalledBy(words []string) []string {
	names := slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool {
		return slices.Contains([]string{"run", "run-script", "-s", "--silent"}, word)
	})
	isManager := slices.ContainsFunc(packageManagers, func(m packageManager) bool { return m.name == words[0] })
	isList := slices.Contains([]string{"run-s", "run-p", "npm-run-all"}, words[0])
	isUnknown := func(name string) bool { return s.scripts[name].Str == "" }
	switch {
	case slices.ContainsFunc(names, isUnknown), slices.Equal(words, []string{"bun", "test"}):
		return nil
	case isList, isManager && len(names) == 1:
		return names
	}
	return nil
}

// withoutWatching returns a command that runs once. Vitest does that by itself where there is no terminal.
func withoutWatching(words []string) []string {
	shortFlag := slices.ContainsFunc(words, func(word string) bool { return word == "mocha" || word == "vitest" || word == "ava" })
	var once []string
	for i, word := range words {
		switch {
		case word == "--watch", word == "--watchAll", word == "--watch=true", word == "--watchAll=true", word == "--ui", word == "-w" && shortFlag:
		case i > 0 && words[i-1] == "vitest" && (word == "watch" || word == "dev"):
			once = append(once, "run")
		default:
			once = append(once, word)
		}
	}
	if flag := runOnce[strings.Join(once[:min(len(once), 2)], " ")]; flag != "" && !slices.Contains(once, flag) {
		once = append(once, flag)
	}
	return once
}

// sequence returns the commands of a script that is only simple ones, each after the last.
func sequence(statements ...*syntax.Stmt) (calls []*syntax.CallExpr, ok bool) {
	for _, statement := range statements {
		if statement.Negated || statement.Background || len(statement.Redirs) > 0 {
			return nil, false
		}
		switch command := statement.Cmd.(type) {
		case *syntax.CallExpr:
			if len(command.Args) == 0 {
				return nil, false
			}
			calls = append(calls, command)
		case *syntax.BinaryCmd:
			both, ok := sequence(command.X, command.Y)
			if !ok || command.Op != syntax.AndStmt {
				return nil, false
			}
			calls = append(calls, both...)
		default:
			return nil, false
		}
	}
	return calls, true
}

// sourcesOf returns each node as the script has it.
func sourcesOf[Node syntax.Node](nodes []Node, script string) (words []string) {
	for _, node := range nodes {
		words = append(words, script[node.Pos().Offset():node.End().Offset()])
	}
	return words
}
