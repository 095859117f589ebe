package program

import (
	"maps"
	"slices"
	"sync"

	"github.com/lapwing/lapwing/internal/machine/script"
)

// A bundle depends on the source alone, since all that differs among libraries is types.
type bundle struct {
	source script.Source
	code   script.Program
}

const bundlesKept = 16

// recent spares the work for a plan's previews, and for child plans that are started again and again.
var recent struct {
	sync.Mutex
	bundles []bundle // the latest last
}

// Build bundles the plan for a script.VM.
func (p Program) Build() (script.Program, error) {
	if code, ok := recentBundle(p.Source); ok {
		return code, nil
	}
	code, err := script.Build(p.whole(), p.Library(nil))
	if err != nil {
		return script.Program{}, err
	}
	keepBundle(bundle{p.Source, code})
	return code, nil
}

func recentBundle(source script.Source) (script.Program, bool) {
	recent.Lock()
	defer recent.Unlock()
	for _, b := range recent.bundles {
		if b.source.Entry == source.Entry && maps.Equal(b.source.Files, source.Files) {
			return b.code, true
		}
	}
	return script.Program{}, false
}

func keepBundle(b bundle) {
	recent.Lock()
	defer recent.Unlock()
	recent.bundles = append(recent.bundles, b)
	if len(recent.bundles) > bundlesKept {
		recent.bundles = slices.Delete(recent.bundles, 0, 1)
	}
}
