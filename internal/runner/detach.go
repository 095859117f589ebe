package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/flows"
)

// The hidden flags of `lapwing resume` that set DriveOptions.Detached and Changes.Unasked.
const (
	DetachedFlag = "detached"
	UnaskedFlag  = "unasked"
)

// ExitRefused is the exit code for bad usage or input: no agent or tool ran.
const ExitRefused = 2

// Spawn has a run resumed by a detached process, with any more variables, and reports whether it goes on.
// That process is `lapwing resume`, in a session of its own.
func (r *Runner) Spawn(id string, c Changes, env ...string) (going bool, err error) {
	// The journal has all that the run does. This has any reason that it could not be written.
	log, err := openLog(r.Folder.DetachedLog(id), os.O_WRONLY)
	if err != nil {
		return false, err
	}
	defer func() { _ = log.Close() }()
	child, err := DetachedCommand(append([]string{"resume", id, "--" + DetachedFlag}, c.arguments()...)...)
	if err != nil {
		return false, err
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return false, err
	}
	defer func() { _ = ours.Close() }()
	child.Env = append(os.Environ(), env...)
	child.Stderr = log
	child.ExtraFiles = []*os.File{theirs}
	if err := errors.Join(child.Start(), theirs.Close()); err != nil {
		return false, fmt.Errorf("detach: %w", err)
	}
	var reply handshake
	unheard := json.NewDecoder(ours).Decode(&reply)
	if reply.Going {
		go func() { _ = child.Wait() }() // a server outlives many, and must leave no zombies
		return true, nil
	}
	_ = child.Wait() // its exit code is the run's outcome, or follows from the reply
	if unheard != nil {
		return false, fmt.Errorf("the process that was to resume run %s ended first (%s); see %s", id, child.ProcessState, log.Name())
	}
	return false, reply.err()
}

// arguments gives c as the flags of `lapwing resume`.
func (c Changes) arguments() (args []string) {
	for _, flag := range c.Flags {
		args = append(args, "--"+flag.Name+"="+flag.Values[0])
	}
	if c.Repair {
		args = append(args, "--repair")
	}
	for _, name := range c.Accept {
		args = append(args, "--accept-variable="+name)
	}
	if c.Unasked {
		args = append(args, "--"+UnaskedFlag)
	}
	return args
}

// DetachedCommand returns this program with args, set to outlive its caller and its terminal.
func DetachedCommand(args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.Command(self, args...)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return command, nil
}

func openLog(path string, flags int) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, flags|os.O_CREATE|os.O_APPEND, 0o600)
}

// awaitFirstLap stays with a detached run through its first gate, if it has one and that is
// quick, since what the gate refuses is best heard before the user walks away.
func (r *Runner) awaitFirstLap(ctx context.Context, id string, start engine.Start) (engine.Status, error) {
	const patience, interval = 5 * time.Second, 20 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	checking := flows.Of(start.Flow).Checking
	for ctx.Err() == nil && r.Journal.Owned(id) && checking(r.Host, id) {
		time.Sleep(interval)
	}
	return r.Engine.Status(id)
}
