package graph

import (
	"encoding/json"
	"fmt"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/spec"
)

// Descriptor stands for every graph. It has no name and no code, since those are in the user's program.
var Descriptor = flow.Descriptor{ResumedBy: resumedBy, HasAgent: hasAgent, Settings: settingsOf}

func settingsOf(_ *flow.Host, start engine.Start) (s flow.Settings) {
	var in Input
	_ = json.Unmarshal(start.Input, &in) // driving it says what is wrong
	for _, child := range in.Children {
		var pinned struct {
			Catalog service.Catalog
			Rules   spec.Rules
		}
		_ = json.Unmarshal(child.Input, &pinned)
		s.ChildServices = append(s.ChildServices, pinned.Catalog.Services, pinned.Rules.Services)
	}
	return s
}

// hasAgent reports whether the graph declares a loop, or a plan, which may start agents.
func hasAgent(start engine.Start) bool {
	var in Input
	_ = json.Unmarshal(start.Input, &in) // driving it says what is wrong
	return len(in.Children) > 0
}

func resumedBy(id string, start engine.Start) string {
	name, ok := NameOf(start.Flow)
	if !ok {
		return ""
	}
	return fmt.Sprintf("call Resume with the ID %q, in the Go program that has the graph %q", id, name)
}
