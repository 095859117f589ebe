// Package bootstrap builds the least harness for a task, and has the task done in it.
package bootstrap

import (
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/harness"
)

// Name is the flow's name in the journal.
const Name = "do"

// Flow returns the flow, with its calls carried out on host.
func Flow(*harness.Host) engine.Flow { return engine.Flow{} }
