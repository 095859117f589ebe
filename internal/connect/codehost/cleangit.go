package codehost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/text"
)

const (
	maxShallowFile = 16 << 20
	// localTimeout ends a git that waits on a pipe which was put in place of the checkout's config.
	localTimeout = time.Minute
	pushTimeout  = 30 * time.Minute
)

// A cleanGit runs git outside the sandbox, in a new, empty repository that borrows only a checkout's
// objects. An agent may have written the checkout's config and hooks, and git has too many
// settings that run a program or redirect a push to override them one by one.
// The user's own config is left out too, since an insteadOf there would also move the push.
type cleanGit struct {
	program string
	dir     string
	env     []string
	input   string
	// tracking has the commits of the checkout's remote-tracking branches, one a line.
	tracking string
}

// reading returns a git that has input on its stdin.
func (g *cleanGit) reading(input string) *cleanGit {
	reader := *g
	reader.input = input
	return &reader
}

// A setting is one of git's. It is passed in the environment, which other users cannot read.
type setting struct{ key, value string }

var cleanSettings = []setting{
	{"http.followRedirects", "false"}, // the token would go along
	{"http.lowSpeedLimit", "1"},
	{"http.lowSpeedTime", "300"},
	// A commit graph lies among the objects, and a forged one could pass off any push as a fast-forward.
	{"core.commitGraph", "false"},
	// By default git would run in each repository that the objects name as an alternate.
	{"core.alternateRefsCommand", "exit 0"},
	// If the host's branches have moved on, git would otherwise send all history, which a partial clone lacks.
	{"push.negotiate", "true"},
}

func newCleanGit(ctx context.Context, checkout Checkout, env []string) (*cleanGit, error) {
	ctx, cancel := context.WithTimeout(ctx, localTimeout)
	defer cancel()
	trusted := slices.DeleteFunc(filepath.SplitList(text.Getenv(env, "PATH")), checkout.AgentMayWrite)
	path := strings.Join(trusted, string(filepath.ListSeparator))
	program, found := sandbox.FindTrusted("git", path, checkout.AgentMayWrite)
	if !found {
		return nil, errors.New("git is not on PATH, outside the folders that the agent can write to")
	}

	// These commands start no other program. They get the user's config for the sake of safe.directory.
	user := &cleanGit{program: program, dir: checkout.Dir, env: append(sandbox.CleanEnv(env, nil), "PATH="+path)}
	out, err := user.command(ctx, nil, "rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return nil, err
	}
	format, gitDir, _ := strings.Cut(strings.TrimSuffix(out, "\n"), "\n")
	if !filepath.IsAbs(gitDir) {
		return nil, errors.New("pushing needs git 2.31 or later")
	}

	tracking, err := user.command(ctx, nil, "rev-parse", "--remotes")
	if err != nil {
		return nil, err
	}

	dir, err := os.MkdirTemp("", "lapwing-push-")
	if err != nil {
		return nil, err
	}
	g := &cleanGit{program: program, dir: dir, env: networkVariables(env), tracking: tracking}
	g.env = append(g.env, "PATH="+path, "HOME="+dir, "GIT_DIR="+dir, "LC_ALL=C",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=http:https")
	if err := g.borrowObjects(ctx, gitDir, format); err != nil {
		g.remove()
		return nil, err
	}
	return g, nil
}

func (g *cleanGit) borrowObjects(ctx context.Context, gitDir, format string) error {
	if _, err := g.run(ctx, nil, "init", "--bare", "--template=", "--object-format="+format); err != nil {
		return err
	}
	g.env = append(g.env, "GIT_OBJECT_DIRECTORY="+filepath.Join(gitDir, "objects"))
	// A shallow clone's objects make sense only with the list of where its history stops.
	shallow, err := files.Read(os.OpenFile, filepath.Join(gitDir, "shallow"), maxShallowFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(g.dir, "shallow"), shallow, 0o600)
}

// networkVariables returns those that choose a proxy and certificates, so that git reaches what the API's client does.
func networkVariables(env []string) []string {
	var kept []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		switch strings.ToUpper(name) {
		case "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY":
			kept = append(kept, strings.ToLower(name)+"="+value)
		case "SSL_CERT_FILE":
			kept = append(kept, "GIT_SSL_CAINFO="+value)
		case "SSL_CERT_DIR":
			kept = append(kept, "GIT_SSL_CAPATH="+value)
		}
	}
	return kept
}

func (g *cleanGit) remove() { _ = os.RemoveAll(g.dir) } // it is small, and holds no secret

// run runs git with the clean settings, and more.
func (g *cleanGit) run(ctx context.Context, more []setting, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	settings := slices.Concat(cleanSettings, more)
	env := []string{fmt.Sprint("GIT_CONFIG_COUNT=", len(settings))}
	for i, s := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.value))
	}
	return g.command(ctx, env, args...)
}

// command returns git's stdout. If git fails, the error is its stderr.
func (g *cleanGit) command(ctx context.Context, env []string, args ...string) (string, error) {
	git := exec.CommandContext(ctx, g.program, args...)
	git.Dir = g.dir
	git.Stdin = strings.NewReader(g.input)
	git.Env = slices.Concat(g.env, env)
	// The transfer is done by a child of git's, which must stop with it.
	git.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	git.Cancel = func() error { return syscall.Kill(-git.Process.Pid, syscall.SIGKILL) }
	out, err := git.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(cmp.Or(string(exit.Stderr), exit.Error()))
	}
	return string(out), err
}
