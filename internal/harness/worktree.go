package harness

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/workspace"
)

// Worktree returns where a run's git worktree goes.
func (h *Host) Worktree(run string) string { return filepath.Join(h.Home, "worktrees", run) }

// CheckoutFile returns the file that names the checkout which a run's worktree was made from.
// The worktree's .git would not do: a command can rewrite it, and it leads to the
// repository's first working tree, which need not be the one that the user was in.
func (h *Host) CheckoutFile(run string) string { return filepath.Join(h.Home, "checkouts", run) }

// worktreeOwner returns the run whose worktree the workspace is, or is a folder of.
func (h *Harness) worktreeOwner() (run string, ok bool) {
	rest, ok := strings.CutPrefix(files.Real(h.Dir), files.Real(h.Worktree(""))+"/")
	run, _, _ = strings.Cut(rest, "/")
	return run, ok
}

// worktreeMoves lead from the user's checkout to the worktree that the workspace is in, if it is in one.
func (h *Harness) worktreeMoves() []workspace.Move {
	run, ok := h.worktreeOwner()
	if !ok {
		return nil
	}
	record, _ := os.ReadFile(h.CheckoutFile(run))
	tree := files.Real(h.Worktree(run))
	var moves []workspace.Move
	for checkout := range strings.FieldsFuncSeq(string(record), func(c rune) bool { return c == 0 }) {
		// What only the checkout has, such as a hidden check that was never committed, is meant as named.
		stays := func(path string) bool {
			inState := files.Within(h.Home, path) && !files.Within(h.Home, checkout)
			return inState || exists(path) && !exists(tree+strings.TrimPrefix(path, checkout))
		}
		moves = append(moves, workspace.Move{From: checkout, To: tree, Stays: stays})
	}
	return moves
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
