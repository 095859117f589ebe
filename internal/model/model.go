// Package model asks a language model for one reply, the same way whoever
// provides it. Retries, budgets and the journal belong to the caller.
package model

import (
	"context"
	"errors"

	"github.com/lapwing/lapwing/internal/agentcli"
)

// A Host is all that a provider may know of the world outside its request.
type Host struct {
	// Env holds keys and base URLs, as NAME=value.
	Env []string
	// CLI runs an agent CLI on a prompt, for cli/ models.
	CLI func(ctx context.Context, agent, model, prompt string) (agentcli.Result, error)
}

// Check says what is wrong with a model's name, or which variable it lacks.
func Check(name string, env []string) error { return errors.ErrUnsupported }

// IsName reports whether name starts with a provider.
func IsName(name string) bool { return false }

// Complete makes one attempt at a reply.
func Complete(ctx context.Context, host Host, name string, req Request, live func(text string)) (Reply, error) {
	return Reply{}, &Error{Kind: Invalid, Message: "no provider", Unbilled: true}
}
