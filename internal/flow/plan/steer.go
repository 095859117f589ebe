package plan

import (
	"regexp"

	"github.com/lapwing/lapwing/internal/engine"
)

// startsChild matches the functions with which a plan can start an agent. A mere mention
// counts too, since to refuse a steer that an agent could have had is the worse mistake.
var startsChild = regexp.MustCompile(`\b(agent|loop|plan|bootstrap)\b`)

func hasAgent(start engine.Start) bool {
	p, _ := InputOf(start) // driving it says what is wrong
	for _, source := range p.Source.Files {
		if startsChild.MatchString(source) {
			return true
		}
	}
	return false
}
