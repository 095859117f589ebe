package census

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/lapwing/lapwing/internal/text"
)

// A command is what the text of a script tells of the tests that it runs.
type command struct {
	mayTest bool // it starts a runner, or something that may
	pytest  bool // it cannot succeed without running pytest
	node    bool // it starts node --test
	npm     bool // it starts a script of package.json
	jest    bool // it names Jest or Vitest
	// It cannot succeed without running these, and leaves their output as it is.
	cargo, unittest bool
	retries         bool // it starts a runner again if the first fails
	sets            []assignment
}

// An assignment is a place where a script gives a variable a value.
type assignment struct {
	name   string
	offset int // of the value
	value  string
}

var (
	python = regexp.MustCompile(`^(python|pypy)[\d.]*$`)
	// wrappers run the rest of their arguments as a command, on this machine.
	wrappers = []string{"env", "time", "timeout", "nice", "exec", "command", "xvfb-run", "uv", "uvx", "poetry", "pdm", "pipenv", "coverage"}
	// launchers run commands that the script does not show.
	launchers       = []string{"make", "gmake", "just", "task", "mage", "sh", "bash", "xargs", "tox", "nox", "hatch", "pixi", "conda", "gotestsum", "uv", "poetry", "pdm", "pipenv"}
	packageManagers = []string{"npm", "npx", "pnpm", "yarn"}
	// idle are the flags with which a runner runs no test.
	idle = []string{"--collect-only", "--co", "--version", "-V", "--help", "-h", "--fixtures", "--markers", "--setup-only", "--setup-plan"}
)

// parseCommand reads a script. One that does not parse is left to the shell to
// judge, and one that wants a runner to fail gets no probes.
func parseCommand(script string) command {
	file, err := text.ParseShell(script)
	if err != nil {
		return command{mayTest: true}
	}
	c, inverted := survey(file, script), false
	c.pytest = needs(script, isPytest, file.Stmts...)
	if !reroutes(file) {
		c.cargo, c.unittest = needs(script, isCargoTest, file.Stmts...), needs(script, isUnittest, file.Stmts...)
	}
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
			for i, arg := range starts(args) {
				name, rest := path.Base(arg), args[i+1:]
				c.node = c.node || name == "node" && slices.Contains(rest, "--test")
				c.npm = c.npm || slices.Contains(packageManagers, name)
				c.jest = c.jest || name == "jest" || name == "vitest"
				c.mayTest = c.mayTest || c.node || c.npm || c.jest || isPytest(args[i:]) || name == "go" && slices.Contains(rest, "test") ||
					slices.Contains(launchers, name) || python.MatchString(name) || strings.Contains(arg, "/")
				if i > 0 {
					c.noteAssignment(node.Args[i], script) // env NAME=value
				}
			}
		}
	}
	return c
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

// reroutes reports whether a script may keep some of its output from Lapwing.
func reroutes(file *syntax.File) bool {
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Redirect:
			if node.Op != syntax.DplOut { // 2>&1 loses nothing
				return true
			}
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
				return true
			}
		}
	}
	return false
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

func isPytest(args []string) bool {
	name := path.Base(args[0])
	return name == "pytest" || name == "py.test" || runsModule(args, "pytest")
}

func isUnittest(args []string) bool { return runsModule(args, "unittest") }

func isCargoTest(args []string) bool {
	return path.Base(args[0]) == "cargo" && slices.Contains(args, "test")
}

func runsModule(args []string, module string) bool {
	m := slices.Index(args, "-m")
	return python.MatchString(path.Base(args[0])) && m > 0 && m+1 < len(args) && args[m+1] == module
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
