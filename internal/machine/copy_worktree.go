package machine

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/machine/workspace"
)

// A check in a worktree that names the checkout means the run's work, which is not there.
// So its command line and variables are led to the worktree, and the sandbox keeps it from the rest.

// maxShownOfCheckout bounds the exceptions to a hidden checkout, since each takes a mount. The rest stay hidden.
const maxShownOfCheckout = 200

// checkMoves lead a role's checks from the checkout to the worktree. What the worktree did not get stays,
// and so do the hidden checks. Neither depends on what the worktree holds now, which is up to the agent.
func (h *Environment) checkMoves(role Role) (moves []workspace.Move) {
	c := h.checkout()
	if len(c.Names) == 0 {
		return nil
	}
	top := c.Names[0]
	fixed := h.resolve(c.inCheckout(c.Untracked), role.Hidden, role.Readable, h.Reach.Writable, h.Reach.Sockets, []string{h.Home, sandbox.GitDir(h.Dir)})
	fixed = slices.DeleteFunc(fixed, func(path string) bool { return files.Within(path, top) })
	for _, name := range c.Names {
		stays := func(path string) bool { return files.WithinAny(fixed, files.Real(top+strings.TrimPrefix(path, name))) }
		moves = append(moves, workspace.Move{From: name, To: c.tree, Stays: stays})
	}
	return moves
}

// AsChecksRun returns commands with the paths that they have as checks in the workspace.
func (h *Environment) AsChecksRun(commands []string) (moved []string) {
	moves := h.checkMoves(Role{})
	for _, command := range commands {
		moved = append(moved, applyMoves(moves, command))
	}
	return moved
}

// hideCheckout keeps a copy's commands from what the worktree has a version of its own of.
func (c *Copy) hideCheckout(p *sandbox.Policy, role Role) {
	checkout := c.h.checkout()
	if len(checkout.Names) == 0 || slices.Contains(sandbox.Homes(c.h.Env), checkout.Names[0]) { // that holds the toolchains too
		return
	}
	shown, _ := c.h.shownOfCheckout(role)
	p.Hidden = append(p.Hidden, checkout.Names[0])
	p.Readable = slices.Concat(p.Readable, shown, []string{sandbox.GitDir(c.real)})
}

// shownOfCheckout returns what the worktree did not get, as far as a sandbox can show it, and the rest.
func (h *Environment) shownOfCheckout(role Role) (shown, rest []string) {
	checkout := h.checkout()
	hidden := h.hiddenFrom(role)
	// The linked come first, since the worktree is broken without them.
	paths := slices.DeleteFunc(checkout.inCheckout(slices.Concat(checkout.Linked, checkout.Untracked)), func(path string) bool {
		return files.Real(path) != path || files.WithinAny(hidden, path)
	})
	count := min(len(paths), maxShownOfCheckout)
	return paths[:count], paths[count:]
}

// inCheckout returns the paths of some names from the checkout's top.
func (c checkout) inCheckout(names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(c.Names[0], name))
	}
	return paths
}
