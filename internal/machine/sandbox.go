package machine

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// A Role is one party to a run, with what it gets beyond the run's Reach.
type Role struct {
	// Name keeps temporary files and build caches apart, so that an agent cannot
	// poison those of its gate.
	Name                       string
	Readable, Writable, Hidden []string
	Sockets                    []string
	Keep                       []string // globs for credentials to leave in its environment
	Settings                   []string // globs for further variables that it gets, unless they are credentials
	NoCredentials              bool     // even if the run is unconfined
	ChecksOut                  bool     // as in sandbox.Policy
	Hosts                      []string
	Env                        []string
	Needed                     []string // as in sandbox.Policy
	Search                     Search

	// KeyFiles are the settings that it needs whole. It finds what WithStandIns makes of their content.
	KeyFiles     []string
	WithStandIns func(content string) string
}

// A Sandbox is where one role's commands run.
type Sandbox struct {
	Dir  string
	Env  []string
	Mark string
	Box  *sandbox.Box // nil if the run is unconfined

	h          *Environment
	search     Search
	withheld   []withholding    // what it lacks of the project's files of secrets
	redirected bool             // Python is led to Dir
	toCopy     []workspace.Move // so are the paths in scripts
}

// Sandbox opens a sandbox, which the caller closes.
func (h *Environment) Sandbox(role Role) (*Sandbox, error) {
	// What is hidden in the checkout must not be read from a worktree's copy of it.
	for _, path := range h.checkout().copiesOf(h.hiddenFrom(role)) {
		if err := sandbox.Discard(path); err != nil {
			return nil, err
		}
	}
	return h.open(role, h.Dir, nil, nil)
}

// hiddenFrom returns the real paths of the user's files that a role must not read.
func (h *Environment) hiddenFrom(role Role) []string {
	var credentials []string
	if !h.Reach.Unconfined {
		granted := h.resolve(h.Reach.Writable, h.Reach.Readable, role.Writable, role.Readable)
		credentials = slices.DeleteFunc(h.resolve(sandbox.CredentialPaths(h.Env), h.Logins), func(path string) bool { return slices.Contains(granted, path) })
	}
	return append(credentials, h.resolve(role.Hidden)...)
}

// resolve returns the real paths that a policy's paths stand for.
func (h *Environment) resolve(lists ...[]string) []string {
	paths := slices.DeleteFunc(slices.Concat(lists...), func(path string) bool { return path == "" })
	for i, path := range paths {
		paths[i] = files.From(h.Dir, path)
	}
	files.RealAll(paths)
	return paths
}

// open opens a sandbox in dir. If that is not the workspace, the moves lead to it.
// For a copy, adapt changes the workspace's policy to suit it.
func (h *Environment) open(role Role, dir string, moves []workspace.Move, adapt func(*sandbox.Policy) error) (*Sandbox, error) {
	r := &Sandbox{Dir: dir, Env: h.variables(role), Mark: h.Mark(), h: h, search: role.Search}
	toCopy := moves
	if adapt != nil {
		toCopy = slices.Concat(h.checkMoves(role), moves)
	}
	if toWorktree := h.checkout().moves(); len(toWorktree)+len(toCopy) > 0 {
		site, err := h.redirect(r, toWorktree, toCopy)
		if err != nil {
			return nil, err
		}
		role.Readable = append(slices.Clip(role.Readable), site)
	}
	if h.Reach.Unconfined {
		return r, nil
	}
	backend, err := h.Backend()
	if err != nil {
		return nil, err
	}
	policy := h.policy(role)
	if adapt != nil {
		if err := adapt(&policy); err != nil {
			return nil, err
		}
	}
	if h.secretWatch != nil {
		writable := h.resolve(policy.Writable)
		if adapt == nil {
			writable = append(writable, files.Real(h.Dir))
		}
		if err := h.secretWatch.begin(h, r, writable); err != nil {
			return nil, fmt.Errorf("look for new files of secrets: %w", err)
		}
	}
	if !backend.GuardsFiles() { // the user may have added a secret since the run began
		if err := h.CheckSandbox(); err != nil {
			r.Close()
			return nil, err
		}
	}
	r.withheld = h.withholdSecrets(&policy, role, moves)
	if r.Box, err = sandbox.Open(backend, policy); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (h *Environment) policy(role Role) sandbox.Policy {
	network := h.Reach.Network
	if network.Mode == spec.NetworkListed {
		network.Hosts = slices.Concat(network.Hosts, role.Hosts)
	}
	// A workspace may be one folder of a worktree, which is in the hidden state folder.
	if run, ok := h.worktreeOwner(); ok {
		role.Readable = append(slices.Clip(role.Readable), h.Worktree(run))
	}
	return sandbox.Policy{
		Workspace:       h.Dir,
		Writable:        slices.Concat(h.Reach.Writable, role.Writable),
		Readable:        slices.Concat(h.Reach.Readable, role.Readable),
		Needed:          append(h.needed(), role.Needed...),
		Hidden:          append([]string{h.Home}, role.Hidden...),
		Credentials:     h.Logins,
		Sockets:         slices.Concat(h.Reach.Sockets, role.Sockets),
		Network:         network,
		Limits:          h.Reach.Limits,
		Private:         filepath.Join(h.shared(), role.Name),
		WorktreesChange: h.amongTaskTrees(),
		ChecksOut:       role.ChecksOut,
	}
}

// CheckSandbox returns an error, with the remedies, unless a sandbox here can hold what is at stake in the run.
func (h *Environment) CheckSandbox() error {
	if h.Reach.Unconfined {
		return nil
	}
	backend, err := h.Backend()
	if err != nil {
		return fmt.Errorf("%w; install bubblewrap, or start a run with --sandbox off to let the agent reach all that you can", err)
	}
	policy := h.policy(Role{})
	if !backend.GuardsFiles() {
		h.withholdSecrets(&policy, Role{}, nil)
	}
	return backend.Check(policy)
}

// Limits says, in plain sentences, what the sandbox cannot give role here.
func (h *Environment) Limits(role Role) []string {
	backend, err := h.Backend()
	if h.Reach.Unconfined || err != nil {
		return nil
	}
	policy := h.policy(role)
	h.withholdSecrets(&policy, role, nil)
	return backend.Limits(policy)
}

// Command returns a program to run in the sandbox.
func (r *Sandbox) Command(args ...string) sandbox.Command {
	return sandbox.Command{Args: args, Dir: r.Dir, Env: r.Env, Mark: r.Mark, Box: r.Box}
}

// Shell runs a script, with env added to its environment and both streams going to out.
func (r *Sandbox) Shell(ctx context.Context, script string, env []string, out io.Writer) (sandbox.Exit, error) {
	c := r.Command(sandbox.Shell(r.redirectScript(script))...)
	c.Env = slices.Concat(c.Env, env)
	c.Stdout = out
	c.Stderr = out
	return sandbox.Run(ctx, c)
}

// Refused lists the hosts that the sandbox's commands were kept from.
func (r *Sandbox) Refused() []string { return r.Box.Refused() }

// Exceeded says which limit stopped a command, and how to raise it. It is empty if none did.
func (r *Sandbox) Exceeded() string { return r.Box.Exceeded() }

// Refusal says which hosts the sandbox refused, and how to allow them.
func Refusal(hosts []string) string {
	line := sandbox.AllowLine(hosts[:min(len(hosts), 5)]...)
	return text.OneLine(fmt.Sprintf("the sandbox refused %s; allow that with `%s`", text.Some(hosts, len(hosts), 5), line), 600)
}

// Close ends the sandbox's connections.
func (r *Sandbox) Close() {
	_ = r.Box.Close() // nothing is left to lose by then
	if r.h.secretWatch != nil {
		r.h.secretWatch.end(r.h, r)
	}
}
