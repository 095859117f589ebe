// Package machine turns what a run was granted into sandboxes on this machine.
// Every flow that runs a command in a workspace does so in one of them.
//
// A [Host] is the machine. An [Environment] is one run on it, with the paths, hosts and
// variables that the run may reach. A [Sandbox] confines the commands of one [Role] in
// that run, such as its agent or its gate. A [Copy] holds a snapshot of the workspace,
// and has sandboxes of its own.
package machine

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/machine/state"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// A Host is the machine that runs work on.
type Host struct {
	Home string   // Lapwing's state folder
	Env  []string // the user's environment
	// Logins lists folders that are hidden as the sandbox's well-known credentials are.
	Logins []string
	// KeyFiles lists agents' settings that may hold keys, and that commands find without them.
	// A relative path stands for that file in any folder.
	KeyFiles []string
	// StandIn, on a worker, is the folder for a plan that moves and whose own is not here.
	StandIn string
	// Live sees each line that a command prints, made safe to show.
	Live func(line string)

	detect  sync.Once
	backend sandbox.Backend
	err     error

	searching     sync.Mutex
	searches      map[string]*workspace.SecretSearch // by folder
	secretWatches sync.Map                           // of *secretWatch, by its file
}

// NewHost returns this machine, for a user whose state is in home.
func NewHost(home string, env []string, live func(line string)) *Host {
	return &Host{Home: home, Env: env, Live: live}
}

// Backend returns the sandbox that works here.
func (h *Host) Backend() (sandbox.Backend, error) {
	h.detect.Do(func() { h.backend, h.err = sandbox.Detect(h.Getenv("LAPWING_SANDBOX")) })
	return h.backend, h.err
}

// Getenv returns one of the user's variables.
func (h *Host) Getenv(name string) string { return text.Getenv(h.Env, name) }

// An Environment is one run's Reach on one Host.
type Environment struct {
	*Host
	Reach   spec.Reach
	Dir     string // the workspace
	Secrets *text.Secrets
	// AgentOutside is set, before Open, if the agent works in none of the run's sandboxes.
	// Its files then cannot be told from the user's.
	AgentOutside bool

	run         string
	secretWatch *secretWatch // set by Open, if the run's agents are confined

	listing sync.Mutex
	listed  *secretList
}

// Environment returns the environment of a run in the workspace dir. It starts nothing.
func (h *Host) Environment(run, dir string, reach spec.Reach) *Environment {
	return &Environment{Host: h, Reach: reach, Dir: dir, run: run}
}

// Open readies the environment. For a run that may run commands, it finds the sandbox,
// and ends whatever a crashed owner left running.
func (h *Environment) Open(commands bool) error {
	if _, err := os.Stat(h.Dir); err != nil {
		return fmt.Errorf("workspace missing: %w", err)
	}
	h.Secrets = h.knownSecrets()
	if !commands {
		return nil
	}
	if err := h.CheckSandbox(); err != nil {
		return err
	}
	_, err := sandbox.Sweep(h.Mark())
	if err != nil || h.Reach.Unconfined || h.Reach.Survey == nil || h.AgentOutside {
		return err
	}
	h.secretWatch, err = h.loadSecretWatch()
	return err
}

// Release removes the run's scratch folder and, if it is a top-level run, the
// temporary files and build caches of its whole tree. An interrupted run keeps
// them, since they say what became of its last call, and so does one that waits.
func (h *Environment) Release(state engine.State) {
	if h.secretWatch != nil {
		h.secretWatch.settle(h)
	}
	switch {
	case state == engine.Interrupted, state == engine.Sleeping, state == engine.NeedsHuman:
	case strings.Contains(h.run, "/"):
		_ = sandbox.Discard(h.Scratch())
	case state == engine.Succeeded:
		_ = sandbox.Discard(h.Lasting(""))
		fallthrough
	default:
		_ = sandbox.Discard(h.shared())
	}
	if !strings.Contains(h.run, "/") { // another process may take the run further
		h.secretWatches.Delete(h.Lasting(secretsFile))
	}
}

// Mark returns the mark that the run's processes carry, by which [sandbox.Sweep] finds them.
func (h *Environment) Mark() string { return h.tag(h.run) }

// Lasting is [Host.LastingFile] for the environment's own run.
func (h *Environment) Lasting(name string) string { return h.LastingFile(h.run, name) }

// LastingFile returns a path for a file of a run's whole tree, which is kept for as long as that can be resumed.
func (h *Host) LastingFile(run, name string) string {
	return state.Folder(h.Home).Lasting(h.tag(engine.TopID(run)), name)
}

// Scratch returns a path in a folder of the run's own, which lasts through a crash.
func (h *Environment) Scratch(names ...string) string {
	return filepath.Join(h.shared(), h.tag(h.run), filepath.Join(names...))
}

// Fresh makes an empty folder in the run's scratch folder.
func (h *Environment) Fresh(name string) (string, error) {
	dir := h.Scratch(name)
	return dir, errors.Join(sandbox.Discard(dir), os.MkdirAll(dir, 0o700))
}

// shared is the folder of a whole tree of runs, so that a child finds caches warm.
func (h *Environment) shared() string {
	return state.Folder(h.Home).Scratch(h.tag(engine.TopID(h.run)))
}

// FileOfWorkspace returns a path for a file that belongs to the workspace dir, whichever run is in it.
func (h *Host) FileOfWorkspace(dir, kind string) string {
	return state.Folder(h.Home).OfWorkspace(kind, h.tag(dir))
}

// tag names a run among all those of the machine.
func (h *Host) tag(run string) string {
	sum := sha256.Sum256([]byte(h.Home + "\x00" + run))
	return hex.EncodeToString(sum[:8])
}
