package program

import (
	"maps"
	"slices"
	"sync"

	"github.com/lapwing/lapwing/internal/machine/script"
)

// Build bundles the plan for a script.VM.
func (p Program) Build() (script.Program, error) { return p.bundle().build() }

// A bundle depends on the source alone, since all that differs among libraries is types.
type bundle struct {
	source script.Source
	build  func() (script.Program, error) // does its work once
}

// maxBundles is how many plans' bundles a process keeps.
const maxBundles = 32

// bundles spares the work for a plan's previews, and for child plans that are started
// again and again. They are kept in memory, since it is a flow that asks for them.
var bundles struct {
	sync.Mutex
	newestFirst []bundle
}

func (p Program) bundle() bundle {
	bundles.Lock()
	defer bundles.Unlock()
	for _, b := range bundles.newestFirst {
		if b.source.Entry == p.Source.Entry && maps.Equal(b.source.Files, p.Source.Files) {
			return b
		}
	}
	source := p.whole()
	build := func() (script.Program, error) { return script.Build(source, World{}.Library(nil)) }
	b := bundle{p.Source, sync.OnceValues(build)}
	kept := bundles.newestFirst[:min(len(bundles.newestFirst), maxBundles-1)]
	bundles.newestFirst = slices.Insert(kept, 0, b)
	return b
}
