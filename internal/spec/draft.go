package spec

import "github.com/goccy/go-yaml"

// Draft returns a spec for a person to edit. With no checks, its gate is theirs to fill in.
func Draft(checks []Check) (string, error) {
	var gate any = writeChecks(checks)
	if len(checks) == 1 && checks[0].Report == "" {
		gate = checks[0].Run
	}
	until, err := write(yaml.MapSlice{{Key: "until", Value: gate}})
	if len(checks) == 0 {
		until = "until:\n"
	}
	return `---
# The gate: the run succeeds only when this exits 0.
` + until + `# The default is the agent that is installed. Or choose one, or any program:
# agent: claude
# agent_cmd: ./my-agent
budget: {laps: 15, time: 2h}
---
Make the failing tests pass by fixing the code, not the tests.
`, err
}
