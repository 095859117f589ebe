package config

import (
	"context"
	"fmt"
	"slices"

	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
	"github.com/lapwing/lapwing/internal/spec"
)

// ProtectNotifyPrograms adds to what s protects all the code of the workspace dir that `notify` loads.
func ProtectNotifyPrograms(ctx context.Context, home, dir string, s *spec.Spec) error {
	commands := notifyCommands(*s)
	if len(commands) == 0 {
		return nil
	}
	globs, err := programGlobs(ctx, home, dir, commands)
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

func programGlobs(ctx context.Context, home, dir string, commands []string) ([]string, error) {
	ws, err := workspace.Open(home, dir)
	if err != nil {
		return nil, err
	}
	snapshot, err := ws.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return protect.ProgramGlobs(ws, snapshot.ID, commands)
}
