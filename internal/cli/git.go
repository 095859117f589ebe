package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os/exec"
	"strings"

	"github.com/lapwing/lapwing/internal/harness"
	"github.com/lapwing/lapwing/internal/repo"
	"github.com/lapwing/lapwing/internal/text"
)

// gitIn runs git as the user would, with no sandbox. It is for commands that only
// read, and for those that come before any agent has been at work.
func gitIn(dir string) repo.Git {
	return func(ctx context.Context, env []string, stdin []byte, args ...string) (string, error) {
		command := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...)
		command.Env = append(harness.WithoutStore(command.Environ()), env...) // the repository's hooks get it
		command.Stdin = bytes.NewReader(stdin)
		out, err := command.Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			err = errors.New(text.OneLine(cmp.Or(string(exit.Stderr), exit.Error()), 400))
		}
		return string(out), err
	}
}

// git is gitIn for a command with no input, and a line or so of output.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := gitIn(dir)(ctx, nil, nil, args...)
	return strings.TrimSpace(out), err
}
