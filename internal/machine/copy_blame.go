package machine

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

var (
	mountBusy = lazy.Regexp(`(?i:resource busy)|\bEBUSY\b`)
	notThere  = lazy.Regexp(`(?i)no such file|not found|can't cd|does not exist|\bENOENT\b`)
)

// Blame says how running in a copy broke a gate, with the remedy. It goes by the gate's output.
func (c *Copy) Blame(output string) []string {
	var reasons []string
	_, unshown := c.h.shownOfCheckout(Role{})
	for line := range strings.Lines(output) {
		reasons = append(reasons, c.blameUnshown(line, unshown), c.blameCheckout(line), c.blameWorktree(line), c.blameMountPoint(line), c.blameReadOnlyLoan(line))
	}
	slices.Sort(reasons)
	return slices.DeleteFunc(slices.Compact(reasons), func(reason string) bool { return reason == "" })
}

func (c *Copy) blameCheckout(line string) string {
	refused := writeRefused().MatchString(line)
	if c.mounted || !refused || applyMoves(c.moves(), line) == line {
		return ""
	}
	return fmt.Sprintf("it reached for %s by its absolute path, but it runs in a copy of that folder; use relative paths, or install bubblewrap, which shows the copy at the same path", c.h.Dir)
}

func (c *Copy) blameWorktree(line string) string {
	if c.h.Reach.Unconfined || !writeRefused().MatchString(line) && !notThere().MatchString(line) || applyMoves(c.h.checkMoves(Role{}), line) == line {
		return ""
	}
	return fmt.Sprintf("it reached for %s by its absolute path, but the work is in a worktree of that folder; use relative paths", c.h.userTop())
}

func (c *Copy) blameUnshown(line string, unshown []string) string {
	if len(unshown) == 0 || c.h.Reach.Unconfined || !writeRefused().MatchString(line) && !notThere().MatchString(line) {
		return ""
	}
	for _, path := range slices.Backward(unshown) { // of two names that begin alike, the longer comes first
		if strings.Contains(line, path) {
			return fmt.Sprintf("it reached for %s, but sees only %d of the checkout's untracked files; allow that with `readable: %[1]s`", path, maxShownOfCheckout)
		}
	}
	return ""
}

func (c *Copy) blameMountPoint(line string) string {
	if !c.mounted || !mountBusy().MatchString(line) {
		return ""
	}
	for _, passthrough := range c.files.Passthroughs() {
		if name := filepath.Base(passthrough.Path); passthrough.Writable && strings.Contains(line, name) {
			return fmt.Sprintf("it tried to remove %s, which is mounted from your checkout; empty the folder instead, or move that step to `setup`", name)
		}
	}
	return ""
}

func (c *Copy) blameReadOnlyLoan(line string) string {
	if !writeRefused().MatchString(line) {
		return ""
	}
	for _, passthrough := range c.files.Passthroughs() {
		name, inside := files.Below(c.real, passthrough.Path)
		if inside && !passthrough.Writable && strings.Contains(line, name+"/") {
			return fmt.Sprintf("it wrote to %s, which is too large to copy, and so is yours and read-only; allow that with `writable: %[1]s`", name)
		}
	}
	return ""
}
