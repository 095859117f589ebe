package protect

import (
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// A Purpose is the most that a check's command does with the project, as far as
// reading it can tell. The numbers are journaled.
type Purpose int

const (
	// Inspects means that it only looks at files or asks a service: test, grep, curl.
	Inspects Purpose = iota
	// Lints means that it compiles or lints the code, and runs none of it.
	Lints
	// RunsCode means that it runs something unknown, which may be tests.
	RunsCode
	// RunsTests means that it starts a test runner, or something named as a test.
	RunsTests
)

const (
	inspectors = "test [ true false : exit echo printf cat grep egrep rg ls wc head tail sort uniq cut tr sed awk jq find seq date sleep " +
		"touch mkdir rm cp mv chmod set export read git gh curl wget kubectl"
	linters = "tsc vue-tsc eslint prettier biome ruff mypy pyright flake8 pylint black isort golangci-lint gofmt staticcheck " +
		"shellcheck markdownlint stylelint rustfmt pre-commit"
	// lintingVerbs make a linter of go and cargo.
	lintingVerbs = "vet build fmt clippy check doc mod generate"
)

var namesTests = lazy.Regexp(`(?i)test|spec`)

// PurposeOf reads a check's command, and the scripts of a snapshot that it leads to.
func PurposeOf(ws *workspace.Workspace, snapshot, command string) (Purpose, error) {
	t, _, err := trace(&reader{ws: ws}, snapshot, []string{command})
	if err != nil {
		return RunsTests, err
	}
	switch {
	case t.purpose == Lints || len(t.scripts) == 0:
		return t.purpose, nil
	case slices.ContainsFunc(slices.Collect(maps.Keys(t.scripts)), namesTests().MatchString):
		return RunsTests, nil
	}
	// A project's own script can be a test with nothing but grep.
	return max(t.purpose, RunsCode), nil
}

// purposeOf judges a simple command that leads to no other.
func purposeOf(args []string) Purpose {
	tool := toolOf(args[0])
	verb, _ := operand(args[1:])
	switch {
	case oneOf(inspectors, tool):
		return Inspects
	case oneOf(linters, tool), oneOf("go cargo", tool) && oneOf(lintingVerbs, verb):
		return Lints
	case isRunner(tool) && verb != "run", namesTests().MatchString(strings.Join(args, " ")):
		return RunsTests
	}
	return RunsCode
}
