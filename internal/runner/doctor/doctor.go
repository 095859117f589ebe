// Package doctor checks that this machine and the current folder are ready for a run.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/connect/agents"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/runner/session"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// minFree is the room, in MiB, below which the journal and snapshots are at risk.
const minFree = 100

// Examine makes each check in turn, and tells found what it saw or what is wrong.
// open gives the state folder, which is the first thing to be checked.
func Examine(ctx context.Context, open func() (*runner.Runner, error), found func(check, seen string, err error)) {
	check := func(name string, examine func() (string, error)) {
		seen, err := examine()
		found(name, seen, err)
	}
	if r, err := open(); err != nil {
		found("state", "", err)
	} else {
		check("state", func() (string, error) { return examineDisk(r) })
		check("journal", func() (string, error) { return examineJournal(r) })
		check("key", func() (string, error) { return examineKey(r) })
		check("workspace", func() (string, error) { return examineWorkspace(r) })
	}
	check("shell", func() (string, error) { return examineShell(ctx) })
	check("sandbox", examineSandbox)
	check("plans", examineChecker)
	check("agents", examineAgents)
	check("hooks", examineHooks)
}

func examineDisk(r *runner.Runner) (string, error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(r.Folder.String(), &disk); err != nil {
		return "", err
	}
	free := disk.Bavail * uint64(disk.Bsize) >> 20
	if free < minFree {
		return "", fmt.Errorf("%s has only %d MiB free; make room for the journal and snapshots", r.Folder, free)
	}
	return fmt.Sprintf("%s, %.1f GiB free", r.Folder, float64(free)/1024), nil
}

func examineJournal(r *runner.Runner) (string, error) {
	runs, err := r.Journal.List("")
	if err != nil {
		return "", err
	}
	var damaged []string
	for _, run := range runs {
		if err := r.Engine.Verify(run.Run); err != nil {
			damaged = append(damaged, err.Error())
		}
	}
	if len(damaged) > 0 {
		return "", fmt.Errorf("%d of %s cannot be read; the rest are sound:\n  %s", len(damaged), text.Count(len(runs), "run"), strings.Join(damaged, "\n  "))
	}
	seen := text.Count(len(runs), "run") + ", every chain sound"
	if r.Engine.Machine != "" {
		seen += "; on the shared store, where this is the machine " + r.Engine.Machine
	}
	return seen, r.Journal.Check()
}

func examineKey(r *runner.Runner) (string, error) {
	key, err := runner.ReadKey(r.Folder.Key())
	if errors.Is(err, fs.ErrNotExist) {
		return "will be made by the first run", nil
	} else if err != nil {
		return "", err
	}
	return ssh.FingerprintSHA256(key.PublicKey()), nil
}

func examineWorkspace(r *runner.Runner) (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	if _, err := config.Defaults(r.Host.Home, dir); err != nil {
		return "", err
	}
	if r.CheckOutside(files.Real(dir)) != nil {
		return "run loops from a project's folder: this one holds the state folder", nil
	}
	return dir, nil
}

func examineShell(ctx context.Context) (string, error) {
	exit, err := sandbox.Run(ctx, sandbox.Command{Args: sandbox.Shell("true"), Env: os.Environ()})
	if err != nil {
		return "", err
	}
	if exit.Code != 0 {
		return "", errors.New("cannot run sh; put it on PATH")
	}
	return "sh runs under a supervisor", nil
}

func examineSandbox() (string, error) {
	backend, err := machine.NewHost("", os.Environ(), nil).Backend()
	if err != nil {
		return "", fmt.Errorf("%w; install bubblewrap", err)
	}
	dir, _ := os.Getwd()
	limits := backend.Limits(sandbox.Policy{Workspace: dir, Network: spec.Network{Mode: spec.NetworkListed}})
	return strings.Join(append([]string{backend.Name()}, limits...), "\n"), nil
}

func examineChecker() (string, error) {
	if path, err := script.Checker(); err == nil {
		return "type-checked by " + path, nil
	}
	return "not needed for loops; for plans, install the type checker with `go install ./cmd/lapwing tool`", nil
}

func examineAgents() (string, error) {
	var names []string
	for _, agent := range agents.Installed(os.Environ()) {
		names = append(names, agent.Name)
	}
	return cmp.Or(strings.Join(names, ", "), "no agent CLI on PATH; a run needs --model or --agent-cmd"), nil
}

func examineHooks() (string, error) {
	installed, err := session.InstalledHooks(agents.SessionNames()...)
	return cmp.Or(strings.Join(installed, ", "), "none installed; only a CLI that you start yourself needs them"), err
}
