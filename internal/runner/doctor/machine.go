package doctor

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/agents"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/runner/session"
	"github.com/lapwing/lapwing/internal/spec"
)

func examineShell(ctx context.Context) Finding {
	exit, err := sandbox.Run(ctx, sandbox.Command{Args: sandbox.Shell("true"), Env: os.Environ()})
	if err != nil {
		return Fail.says("cannot run sh: %v", err)
	}
	if exit.Code != 0 {
		return Fail.says("cannot run sh; put it on PATH")
	}
	return OK.says("sh runs under a supervisor")
}

func examineSandbox(host *flow.Host, dir string, s spec.Spec) Finding {
	if s.Reach.Unconfined {
		return Note.says("off, so an agent can reach all that you can")
	}
	backend, err := host.Backend()
	if err != nil {
		return Fail.says("%v\nInstall bubblewrap and allow user namespaces, or pass --sandbox off to let an agent reach all that you can.", err)
	}
	s.Dir = dir // settings that could not be read may lack it
	config.PinReach(&s, host.Host)
	if err := host.Environment("doctor", dir, s.Reach).CheckSandbox(); err != nil {
		return Fail.says("%v", err)
	}
	limits := backend.Limits(sandbox.Policy{Workspace: dir, Network: spec.Network{Mode: spec.NetworkListed}})
	if len(limits) == 0 {
		return Finding{OK, backend.Name()}
	}
	return Note.says("%s\n%s", backend.Name(), strings.Join(limits, "\n"))
}

func examineGit() Finding {
	path, err := exec.LookPath("git")
	if err != nil {
		return Note.says("not on PATH; install it for `lapwing verify`, commits, worktrees and pull requests")
	}
	return Finding{OK, path}
}

func examineChecker() Finding {
	path, err := script.Checker()
	if err != nil {
		return Note.says("loops do without the type checker, but plans need it: %v", err)
	}
	return OK.says("type-checked by %s", path)
}

func examineHooks() Finding {
	installed, err := session.InstalledHooks(agents.SessionNames()...)
	if err != nil {
		return Fail.says("%v", err)
	}
	return Finding{OK, cmp.Or(strings.Join(installed, ", "), "none installed; only a CLI that you start yourself needs them")}
}
