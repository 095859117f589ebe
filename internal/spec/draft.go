package spec

import (
	"io/fs"
	"regexp"
	"strings"
)

// runners are the test commands that Draft knows, each with the files that give
// it away. The first match in each group wins.
var runners = [][]struct{ command, glob, holds string }{
	{{"go test ./...", "go.mod", ""}},
	{{"cargo test", "Cargo.toml", ""}},
	{
		{"uv run pytest -q", "uv.lock", `name = "pytest"`},
		{"pytest -q", "pytest.ini", ""}, {"pytest -q", "conftest.py", ""}, {"pytest -q", "pyproject.toml", "pytest"},
		{"pytest -q", "test_*.py", ""}, {"pytest -q", "*/test_*.py", ""}, {"pytest -q", "*/*/test_*.py", ""}, {"pytest -q", "*/*_test.py", ""},
	},
	{{"pnpm test", "pnpm-lock.yaml", ""}, {"yarn test", "yarn.lock", ""}, {"npm test", "package.json", `"test"\s*:`}},
	{{"./mvnw -q test", "mvnw", ""}, {"mvn -q test", "pom.xml", ""}, {"./gradlew test", "gradlew", ""}, {"gradle test", "build.gradle*", ""}},
}

// Draft suggests a spec for a project, and says how many gates it found there.
func Draft(project fs.FS) (draft string, gates int) {
	var commands []string
	for _, group := range runners {
		for _, runner := range group {
			if has(project, runner.glob, runner.holds) {
				commands = append(commands, runner.command)
				break
			}
		}
	}
	if len(commands) == 0 && has(project, "[Mm]akefile", `(?m)^test\s*:`) {
		commands = []string{"make test"}
	}

	until := "until: " + strings.Join(commands, "")
	if len(commands) > 1 {
		until = "until:\n  - " + strings.Join(commands, "\n  - ")
	}
	return `---
# The gate: the run succeeds only when this exits 0.
` + strings.TrimSpace(until) + `
# The default is the agent that is installed. Or choose one, or any program:
# agent: claude
# agent_cmd: ./my-agent
budget: {laps: 15, time: 2h}
---
Make the failing tests pass by fixing the code, not the tests.
`, len(commands)
}

func has(project fs.FS, glob, pattern string) bool {
	names, _ := fs.Glob(project, glob)
	if len(names) == 0 || pattern == "" {
		return len(names) > 0
	}
	data, _ := fs.ReadFile(project, names[0])
	return regexp.MustCompile(pattern).Match(data)
}
