package config

import (
	"slices"

	"github.com/lapwing/lapwing/internal/policy/protect"
	"github.com/lapwing/lapwing/internal/spec"
)

// ProtectNotifyPrograms adds to what s protects all the code of the workspace dir that `notify` loads.
func ProtectNotifyPrograms(dir string, s *spec.Spec) {
	globs := protect.ProgramGlobs(dir, notifyCommands(*s))
	globs = slices.DeleteFunc(globs, func(glob string) bool { return slices.Contains(s.Protect, glob) })
	s.Protect = slices.Concat(s.Protect, globs)
}

func notifyCommands(s spec.Spec) (commands []string) {
	for _, notice := range s.Notify {
		if notice.Run != "" {
			commands = append(commands, notice.Run)
		}
	}
	return commands
}
