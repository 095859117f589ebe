package loop

import (
	"encoding/json"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/spec"
)

// Repair returns the input with which a failed loop goes on: its prompt and its
// agent, read again from where they came from and from flags. The rest stays as
// it was pinned, since no run can change its own gate.
func Repair(start engine.Start, flags []spec.Flag) (json.RawMessage, error) {
	var s spec.Spec
	if err := json.Unmarshal(start.Input, &s); err != nil {
		return nil, err
	}
	names := func(flags []spec.Flag, names ...string) bool {
		return slices.ContainsFunc(flags, func(f spec.Flag) bool { return slices.Contains(names, f.Name) })
	}
	earlier := slices.DeleteFunc(s.Flags, func(f spec.Flag) bool {
		return names(flags, f.Name) || names(flags, "agent", "agent-cmd") && (f.Name == "agent" || f.Name == "agent-cmd")
	})
	fresh, err := spec.Load(start.Workspace, s.Path, append(earlier, flags...))
	if err != nil {
		return nil, err
	}
	s.Prompt, s.AgentCmd, s.LapTime, s.Flags = fresh.Prompt, fresh.AgentCmd, fresh.LapTime, fresh.Flags
	return json.Marshal(s)
}
