// Package doctor checks that this machine and a folder are ready for a run.
package doctor

import (
	"context"
	"fmt"
	"os"

	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/machine/state"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/spec"
)

// A Level says how much a finding matters.
type Level string

// The levels.
const (
	OK   Level = "ok"
	Note Level = "note" // only some runs need what is missing
	Fail Level = "FAIL" // it would stop a run
)

// A Finding is what one check saw. Unless all is well, its text has the remedy.
type Finding struct {
	Level Level
	Text  string
}

func (l Level) says(format string, args ...any) Finding {
	return Finding{l, fmt.Sprintf(format, args...)}
}

// Examine makes each check for a run in dir with those flags, and tells found of it. open opens the
// state folder. A check goes ahead though others have failed, so that one visit shows every fault.
func Examine(ctx context.Context, dir string, flags []spec.Flag, open func() (*runner.Runner, error), found func(check string, f Finding)) {
	folder, _ := state.Default() // open fails for the same reason
	if r, err := open(); err != nil {
		found(failedToOpen(err))
	} else {
		folder = r.Folder
		found("state", examineDisk(r))
		found("journal", examineJournal(r))
		found("key", examineKey(r))
	}

	host := &flow.Host{Host: flow.NewMachine(folder.String(), os.Environ(), nil)}
	s, err := config.ForPlan(host.Home, dir, flags)
	if err != nil {
		found("workspace", Fail.says("%v\nNo run starts here until that is mended.", err))
	} else {
		found("workspace", examineWorkspace(folder, dir))
		found("gate", examineGate(s, host.Env))
		found("agent", examineAgent(ctx, host, s))
	}
	found("shell", examineShell(ctx))
	found("sandbox", examineSandbox(host, dir, s))
	found("git", examineGit())
	found("plans", examineChecker())
	found("hooks", examineHooks())
}
