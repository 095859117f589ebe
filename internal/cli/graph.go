package cli

import (
	"fmt"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/graph"
)

// resumedElsewhere says how a run goes on, if it is a graph's. Only its own program has the code.
func resumedElsewhere(id string, start engine.Start) (how string, ok bool) {
	name, ok := graph.NameOf(start.Flow)
	return fmt.Sprintf("call Resume with the ID %q, in the Go program that has the graph %q", id, name), ok
}
