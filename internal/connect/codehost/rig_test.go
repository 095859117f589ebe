package codehost

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
	"github.com/lapwing/lapwing/internal/text"
)

// A checkout is a git repository with one commit on main, and the environment in which Lapwing runs there.
type checkout struct {
	*testing.T
	dir string
	env []string
}

func newCheckout(t *testing.T, remote string, env []string) *checkout {
	c := &checkout{T: t, dir: t.TempDir(), env: append(env, "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir())}
	c.git("init", "--initial-branch=main")
	c.git("remote", "add", "origin", remote)
	c.commit("first")
	return c
}

func (c *checkout) git(args ...string) string {
	c.Helper()
	out, err := testenv.Git(c.dir, "", append([]string{"-c", "user.name=A", "-c", "user.email=a@example.com"}, args...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		c.Fatalf("git %s: %s", args, exit.Stderr)
	}
	must(c, err)
	return strings.TrimSpace(out)
}

// commit changes the one file, and returns the new commit.
func (c *checkout) commit(content string) string {
	c.Helper()
	must(c, os.WriteFile(filepath.Join(c.dir, "file"), []byte(content), 0o644))
	c.git("add", "file")
	c.git("commit", "-m", content)
	return c.git("rev-parse", "HEAD")
}

func (c *checkout) run(_ context.Context, _ []string, _ []byte, args ...string) (string, error) {
	return testenv.Git(c.dir, "", args...)
}

func (c *checkout) locate() Repo {
	c.Helper()
	r, err := Locate(c.Context(), c.run, c.env)
	must(c, err)
	return r
}

func (c *checkout) issue(ref string) (Issue, error) { return ReadIssue(c.Context(), c.run, c.env, ref) }

func (c *checkout) tools() map[string]engine.Tool {
	return Tools(c.locate(), workspaceAt(c.dir), c.env)
}

func workspaceAt(dir string) Checkout {
	return Checkout{Dir: dir, AgentMayWrite: func(path string) bool { return files.Within(files.Real(dir), files.Real(path)) }}
}

// try makes a first attempt at a call.
func try[R any](t *testing.T, tool engine.Tool, args any) (R, error) {
	reply, err := tool.Execute(t.Context(), engine.Attempt{Args: text.JSON(args), Number: 1})
	result, _ := reply.Value.(R)
	return result, err
}

func call[R any](t *testing.T, tool engine.Tool, args any) R {
	t.Helper()
	result, err := try[R](t, tool, args)
	must(t, err)
	return result
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func wantFailure(t testing.TB, err error, code string) {
	t.Helper()
	if failure, ok := errors.AsType[*engine.Failure](err); !ok || failure.Code != code {
		t.Errorf("got %#v, want a failure with the code %q", err, code)
	}
}
