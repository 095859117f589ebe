package flow

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// Settings are what a run was started with, as far as that matters outside its flow.
type Settings struct {
	// Terms are shown when the run starts, before its budget, and BudgetNote after that.
	Terms      []Term
	BudgetNote string
	// Project is set if the Rules of that folder bind the run, and are to be announced.
	Project string
	Rules   spec.Rules
	// Reach is set if the run may run commands.
	Reach   *spec.Reach
	Catalog service.Catalog
	Notices []spec.Notice
	DryRun  bool
	// ChildServices are those that its children may call, beside its own.
	ChildServices []map[string]spec.Service
	// Job, if set, is plain data that is equal for two runs that would have the same effects.
	Job any
	// Portable says that the run touches no file, and so can go on from any machine.
	Portable bool
	// Folder is where its tools work on this host, if that may not be its workspace.
	Folder string
}

// Services returns every service that the run, its rules or its children may call, in sets that may share names.
func (s Settings) Services() []map[string]spec.Service {
	return append([]map[string]spec.Service{s.Catalog.Services, s.Rules.Services}, s.ChildServices...)
}

// A Term is one line of what a run is about to do.
type Term struct {
	Tone        tone.Tone
	Label, Text string
}

// ToolTerms lists a catalog's reads and effects. If the run can write to its workspace,
// they warn of each server whose code is there.
func ToolTerms(catalog service.Catalog, canWrite bool) (terms []Term) {
	const shown = 8
	var reads, effects []string
	for _, tool := range catalog.Tools {
		if tool.Class.Irreversible() {
			effects = append(effects, tool.Name)
		} else {
			reads = append(reads, tool.Name)
		}
	}
	if len(reads) > 0 {
		terms = append(terms, Term{Label: "reads", Text: text.Some(reads, len(reads), shown)})
	}
	if len(effects) > 0 {
		terms = append(terms, Term{Label: "effects", Text: text.Some(effects, len(effects), shown)})
	}
	if !canWrite {
		return terms
	}
	for _, name := range slices.Sorted(maps.Keys(catalog.Services)) {
		if programs := service.ProgramFiles(catalog.Dir, catalog.Services[name].Command); len(programs) > 0 {
			warning := fmt.Sprintf("The server %s runs %s outside the sandbox. Its own Python and JavaScript imports are protected, but not packages that are installed here.", name, programs[0])
			terms = append(terms, Term{Tone: tone.Warning, Text: warning})
		}
	}
	return terms
}
