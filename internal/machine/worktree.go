package machine

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/state"
	"github.com/lapwing/lapwing/internal/machine/workspace"
)

// Worktree returns where a run's git worktree goes.
func (h *Host) Worktree(run string) string { return state.Folder(h.Home).Worktree(run) }

// CheckoutFile returns the file that says which checkout a run's worktree was made from.
// The worktree's .git would not do: a command can rewrite it, and it leads to the
// repository's first working tree, which need not be the one that the user was in.
func (h *Host) CheckoutFile(run string) string { return state.Folder(h.Home).Checkout(run) }

// A checkout is what a CheckoutFile holds.
type checkout struct {
	Names  []string `json:"names"`  // its real path, and any other by which the user knows it
	Copied []string `json:"copied"` // the ignored files and folders that the worktree got, from its top
	// Linked lists those that were too large to copy, and Untracked the files and folders that it did not get.
	Linked    []string `json:"linked,omitempty"`
	Untracked []string `json:"untracked,omitempty"`

	tree string // the worktree
}

// worktreeOwner returns the run whose worktree the workspace is, or is a folder of.
func (h *Environment) worktreeOwner() (run string, ok bool) {
	rest, ok := strings.CutPrefix(files.Real(h.Dir), files.Real(h.Worktree(""))+"/")
	run, _, _ = strings.Cut(rest, "/")
	return run, ok
}

// checkout returns the zero value unless the workspace is in a worktree that was prepared.
func (h *Environment) checkout() checkout {
	run, ok := h.worktreeOwner()
	if !ok {
		return checkout{}
	}
	c := checkout{tree: files.Real(h.Worktree(run))}
	data, err := os.ReadFile(h.CheckoutFile(run))
	if err != nil || json.Unmarshal(data, &c) != nil {
		return checkout{}
	}
	return c
}

// moves lead from the checkout to the worktree. What only the checkout has stays where it is.
func (c checkout) moves() []workspace.Move {
	var moves []workspace.Move
	for _, name := range c.Names {
		stays := func(path string) bool { return exists(path) && !exists(c.tree+strings.TrimPrefix(path, name)) }
		moves = append(moves, workspace.Move{From: name, To: c.tree, Stays: stays})
	}
	return moves
}

// original returns the checkout's path for a real one in the worktree. Any other stays as it is.
func (c checkout) original(path string) string {
	if len(c.Names) == 0 || !files.Within(c.tree, path) {
		return path
	}
	return c.Names[0] + strings.TrimPrefix(path, c.tree)
}

// twin is the reverse of original.
func (c checkout) twin(path string) string {
	if len(c.Names) == 0 || !files.Within(c.Names[0], path) || files.Within(c.tree, path) {
		return path
	}
	return c.tree + strings.TrimPrefix(path, c.Names[0])
}

// copiesOf returns the worktree's copies of some real paths in the checkout.
func (c checkout) copiesOf(paths []string) (copies []string) {
	for _, path := range paths {
		twin := c.twin(path)
		if twin == path || files.Within(path, c.tree) {
			continue
		}
		for _, name := range c.Copied {
			switch copied := filepath.Join(c.tree, name); {
			case files.Within(twin, copied):
				copies = append(copies, copied)
			case files.Within(copied, twin):
				copies = append(copies, twin)
			}
		}
	}
	// What lies behind a link is no copy.
	return slices.DeleteFunc(copies, func(path string) bool { return files.Real(filepath.Dir(path)) != filepath.Dir(path) })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
