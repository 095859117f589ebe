// Package compile turns the sentences of a rules file into rules.
package compile

import (
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/harness"
)

// Name is the flow's name in the journal.
const Name = "rules"

// Flow returns the flow, with its calls carried out on host.
func Flow(*harness.Host) engine.Flow { return engine.Flow{} }
