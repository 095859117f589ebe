package agentcli

import (
	"context"
	"errors"
)

// Needs says what a sandbox must grant the agent, for a user whose environment is env.
func (a Agent) Needs(env []string) Needs {
	return Needs{Readable: []string{a.Path}, Env: a.cli.variables, Hosts: a.cli.hosts}
}

// Work runs the CLI on a job until it finishes or ctx ends. An error means that
// it could not be run; how it fared is in the Result.
func (a Agent) Work(ctx context.Context, job Job) (Result, error) {
	return Result{}, errors.ErrUnsupported
}
