package machine

import (
	"fmt"
	"path/filepath"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
)

// MayWrite reports whether an agent could change a file or folder, or a link on the way to it.
// A relative path, as in PATH, could be anywhere.
func (h *Environment) MayWrite(path string) bool { return h.RoleMayWrite(Role{}, path) }

// RoleMayWrite is MayWrite for an agent that has a role's grants too.
func (h *Environment) RoleMayWrite(role Role, path string) bool {
	if !filepath.IsAbs(path) {
		return true
	}
	// The state folder has agents' temporary files, caches and worktrees.
	writable := h.resolve([]string{h.Dir, h.Home}, h.Reach.Writable, role.Writable)
	for _, step := range append(foldersAbove(path), path) {
		if files.WithinAny(writable, files.Real(step)) {
			return true
		}
	}
	return false
}

// TrustedProgram finds a program on PATH, passing over any that the agent could have put there.
func (h *Environment) TrustedProgram(name string) (string, error) {
	path, found := sandbox.FindTrusted(name, h.Getenv("PATH"), h.MayWrite)
	if !found {
		return "", fmt.Errorf("%s is not on PATH, outside the folders that the agent can write to", name)
	}
	return path, nil
}
