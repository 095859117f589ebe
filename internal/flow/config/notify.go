package config

import (
	"context"
	"fmt"
	"slices"

	"github.com/lapwing/lapwing/internal/policy"
	"github.com/lapwing/lapwing/internal/spec"
)

// ProtectNotifyPrograms adds to what s protects all the code of the workspace dir that `notify` loads.
func ProtectNotifyPrograms(ctx context.Context, home, dir string, s *spec.Spec) error {
	globs, err := policy.ProgramGlobs(ctx, home, dir, notifyCommands(*s))
	if err != nil {
		return fmt.Errorf("find the code that notify runs: %w", err)
	}
	globs = slices.DeleteFunc(globs, func(glob string) bool { return slices.Contains(s.Protect, glob) })
	s.Protect = slices.Concat(s.Protect, globs)
	return nil
}

func notifyCommands(s spec.Spec) (commands []string) {
	for _, notice := range s.Notify {
		if notice.Run != "" {
			commands = append(commands, notice.Run)
		}
	}
	return commands
}
