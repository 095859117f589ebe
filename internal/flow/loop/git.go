package loop

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/repo"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/text"
)

// repo returns the workspace's repository. Its git runs in the sandbox, since hooks and filters may run the agent's code.
func (x *executor) repo(hidden []string) repo.Repo {
	return repo.Repo{Git: x.git(hidden), StartBatch: x.gitBatch(machine.Role{Hidden: hidden}), Workspace: x.Workspace}
}

// resetTo gives a task's worktree the files of a commit, whatever it had.
func (x *executor) resetTo(ctx context.Context, commit string) error {
	git := x.repo(nil)
	git.StartBatch = x.gitBatch(machine.Role{ChecksOut: true})
	return git.Batch(ctx, func(git repo.Repo) error { return git.MoveTo(ctx, commit, true) })
}

// git gives each command a sandbox like the gate's, whose caches a hook finds warm.
func (x *executor) git(hidden []string) repo.Git {
	return func(ctx context.Context, env []string, stdin []byte, args ...string) (string, error) {
		program, err := x.TrustedProgram("git")
		if err != nil {
			return "", err
		}
		box, err := x.Sandbox(machine.Role{Name: "gate", Hidden: hidden, Env: env, Search: machine.SearchIfStale})
		if err != nil {
			return "", err
		}
		defer box.Close()
		var out strings.Builder
		c := box.Command(append([]string{program}, args...)...)
		c.Stdin = stdin
		c.Stdout = &out
		err = x.gitOutcome(&out, func(stderr io.Writer) (sandbox.Exit, error) {
			c.Stderr = stderr
			return sandbox.Run(ctx, c)
		})
		return out.String(), err
	}
}

func (x *executor) gitBatch(role machine.Role) repo.StartBatch {
	role.Name = "git" // and not the gate's, whose caches it would hold while a hook wants them
	role.Search = machine.SearchIfStale
	return func(ctx context.Context) (repo.Git, func() error, error) {
		program, err := x.TrustedProgram("git")
		if err != nil {
			return nil, nil, err
		}
		shell, err := x.TrustedProgram("sh")
		if err != nil {
			return nil, nil, err
		}
		folder, err := x.Fresh("git-" + rand.Text())
		if err != nil {
			return nil, nil, err
		}
		role := role
		role.Writable = []string{folder}
		box, err := x.Sandbox(role)
		if err != nil {
			return nil, nil, err
		}
		series, err := sandbox.StartSeries(ctx, box.Command(shell), folder)
		if err != nil {
			box.Close()
			return nil, nil, err
		}
		end := func() error {
			defer box.Close()
			return errors.Join(series.End(), sandbox.Discard(folder))
		}
		return x.gitIn(series, program), end, nil
	}
}

func (x *executor) gitIn(series *sandbox.Series, program string) repo.Git {
	return func(_ context.Context, env []string, stdin []byte, args ...string) (string, error) {
		var out strings.Builder
		err := x.gitOutcome(&out, func(stderr io.Writer) (sandbox.Exit, error) {
			output, err := series.Run(append([]string{program}, args...), env, stdin)
			out.Write(output.Stdout)
			_, _ = stderr.Write(output.Stderr)
			return sandbox.Exit{Code: output.Code}, err
		})
		return out.String(), err
	}
}

// gitOutcome shows what run writes to stderr, with secrets struck out, and puts the last of it in the error for a failure.
func (x *executor) gitOutcome(stdout fmt.Stringer, run func(stderr io.Writer) (sandbox.Exit, error)) error {
	complaint := &text.Last{Max: errorsBytes}
	stderr := x.lines(complaint)
	exit, err := run(stderr)
	stderr.Flush()
	if err != nil {
		return err
	}
	if exit.Code != 0 || exit.Stopped {
		return fmt.Errorf("git exited %d: %s", exit.Code, text.OneLine(cmp.Or(complaint.String(), stdout.String()), 600))
	}
	return nil
}
