package census

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/lapwing/lapwing/internal/text"
)

// A command is what the text of a script tells of the tests that it runs.
type command struct {
	mayTest bool // it starts a runner, or something that may
	script  string
	stmts   []*syntax.Stmt
	calls   [][]string // each program that it may start, with its arguments
	retries bool       // it starts a runner again if the first fails
	sets    []assignment
}

// An assignment is a place where a script gives a variable a value.
type assignment struct {
	name   string
	offset int // of the value
	value  string
}

var (
	// wrappers run the rest of their arguments as a command, on this machine.
	wrappers = []string{"env", "time", "timeout", "nice", "exec", "command", "xvfb-run", "uv", "uvx", "poetry", "pdm", "pipenv", "coverage", "nyc", "c8", "cross-env"}
	// launchers run commands that the script does not show.
	launchers = []string{"make", "gmake", "just", "task", "mage", "sh", "bash", "xargs", "nox", "hatch", "pixi", "conda", "gotestsum", "uv", "poetry", "pdm", "pipenv"}
	// idle are the flags with which a runner runs no test.
	idle = []string{"--collect-only", "--co", "--version", "-V", "--help", "-h", "--fixtures", "--markers", "--setup-only", "--setup-plan", "--no-run", "--list"}
)

// parseCommand reads a script. One that does not parse is left to the shell to
// judge, and one that wants a runner to fail gets no probes.
func parseCommand(script string) command {
	file, err := text.ParseShell(script)
	if err != nil {
		return command{mayTest: true}
	}
	c, inverted := survey(file, script), false
	c.script, c.stmts = script, file.Stmts
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Stmt:
			inverted = inverted || node.Negated && survey(node, script).mayTest
		case *syntax.BinaryCmd:
			c.retries = c.retries || node.Op == syntax.OrStmt && survey(node.X, script).mayTest && survey(node.Y, script).mayTest
		}
	}
	if inverted {
		return command{}
	}
	return c
}

// survey looks at every call and assignment under root.
func survey(root syntax.Node, script string) (c command) {
	for node := range syntax.Preorder(root) {
		switch node := node.(type) {
		case *syntax.Assign:
			if !node.Naked && !node.Append {
				c.noteAssignment(node, script)
			}
		case *syntax.CallExpr:
			args := words(node, script)
			for i := range starts(args) {
				c.calls = append(c.calls, args[i:])
				c.mayTest = c.mayTest || mayTest(args[i:])
				if i > 0 {
					c.noteAssignment(node.Args[i], script) // env NAME=value
				}
			}
		}
	}
	return c
}

// mayTest reports whether a call starts a runner, or something that may.
func mayTest(args []string) bool {
	return slices.ContainsFunc(runners, func(r *runner) bool { return r.starts(args) }) ||
		slices.Contains(launchers, path.Base(args[0])) || isPackageManager(args) || isPython(args) || strings.Contains(args[0], "/")
}

// runs reports whether the script has a call that matches.
func (c command) runs(matches func(args []string) bool) bool {
	return slices.ContainsFunc(c.calls, matches)
}

// needs reports whether the script cannot succeed without a call that matches.
func (c command) needs(matches func(args []string) bool) bool {
	return needs(c.script, matches, c.stmts...)
}

func (c *command) noteAssignment(node syntax.Node, script string) {
	if name, value, ok := strings.Cut(source(node, script), "="); ok {
		c.sets = append(c.sets, assignment{name, int(node.Pos().Offset()) + len(name) + 1, value})
	}
}

// needs reports whether some statement starts a runner whenever all goes well.
func needs(script string, isRunner func(args []string) bool, stmts ...*syntax.Stmt) bool {
	return slices.ContainsFunc(stmts, func(stmt *syntax.Stmt) bool {
		switch cmd := stmt.Cmd.(type) {
		case *syntax.CallExpr:
			args := words(cmd, script)
			for i := range starts(args) {
				if isRunner(args[i:]) {
					return !slices.ContainsFunc(args[i:], func(arg string) bool { return slices.Contains(idle, arg) })
				}
			}
		case *syntax.BinaryCmd:
			return needs(script, isRunner, cmd.X) || cmd.Op != syntax.OrStmt && needs(script, isRunner, cmd.Y)
		case *syntax.Subshell:
			return needs(script, isRunner, cmd.Stmts...)
		case *syntax.Block:
			return needs(script, isRunner, cmd.Stmts...)
		}
		return false
	})
}

// starts returns the leading arguments at which a program's name may stand.
func starts(args []string) []string {
	if len(args) == 0 || !slices.Contains(wrappers, path.Base(args[0])) {
		return args[:min(len(args), 1)]
	}
	// Past these words are packages to install, or a command for another machine.
	if end := slices.IndexFunc(args, func(arg string) bool {
		return slices.Contains([]string{"add", "install", "show", "-v", "docker", "podman", "ssh", "kubectl"}, arg)
	}); end >= 0 {
		return args[:end]
	}
	return args
}

// program returns a test for a call of one of the named programs.
func program(names ...string) func(args []string) bool {
	return func(args []string) bool { return slices.Contains(names, path.Base(args[0])) }
}

// words returns a call's arguments as written, less their outer quotes.
func words(call *syntax.CallExpr, script string) []string {
	args := make([]string, len(call.Args))
	for i, word := range call.Args {
		args[i] = strings.Trim(source(word, script), `"'`)
	}
	return args
}

func source(node syntax.Node, script string) string {
	return script[node.Pos().Offset():node.End().Offset()]
}
