package checklist

import (
	"slices"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

var (
	specKitID    = lazy.Regexp(`^T\d{3}`)
	phaseHeading = lazy.Regexp(`(?i)^[^\pL]*phase\b`)
)

// phases numbers each box's phase if the list is spec-kit's: it has ids such as T001, with a [P] or a phase.
func (d *document) phases() []int {
	phases := make([]int, len(d.boxes))
	isSpecKit := false
	var current *section
	count := 0
	for i, b := range d.boxes {
		s, named := phaseOf(b.section)
		if s != current {
			current = s
			count++
		}
		phases[i] = count
		if specKitID().MatchString(b.id) && (named || b.parallel) {
			isSpecKit = true
		}
	}
	if !isSpecKit {
		clear(phases)
	}
	return phases
}

// phaseOf returns the nearest section that is named as a phase. Failing that,
// as in another language, it is the one at the level where spec-kit puts phases.
func phaseOf(s *section) (phase *section, named bool) {
	const phaseLevel = 2
	for ; s.level > phaseLevel; s = s.parent {
		if phaseHeading().MatchString(s.heading) {
			return s, true
		}
	}
	return s, phaseHeading().MatchString(s.heading)
}

// Dependencies returns, for each of the items that Read gave, the indexes of what it waits for directly.
// That is its After and, if it has a Phase, the stage before its own. A stage is one item with
// no [P], or the [P] items that follow one another in a phase.
//
// The result may be longer than items. Each further entry is a join: it has no work, and is done
// once all that it waits for are. One stands between two stages that both have several items,
// which would otherwise need an edge for each pair. So the result is linear in the items and their After.
func Dependencies(items []Item) [][]int {
	index := map[string]int{}
	for i, item := range items {
		index[item.ID] = i
	}
	waits := make([][]int, len(items))
	var previous []int
	for _, stage := range stages(items) {
		if len(previous) > 1 && len(stage) > 1 {
			waits = append(waits, previous)
			previous = []int{len(waits) - 1}
		}
		for _, i := range stage {
			waits[i] = slices.Clone(previous)
		}
		previous = stage
	}
	for i, item := range items {
		for _, id := range item.After {
			if j, ok := index[id]; ok {
				waits[i] = append(waits[i], j)
			}
		}
		slices.Sort(waits[i])
		waits[i] = slices.Compact(waits[i])
	}
	return waits
}

func stages(items []Item) [][]int {
	var all [][]int
	for i, item := range items {
		if item.Phase == 0 {
			continue
		}
		if i == 0 || !item.Parallel || !items[i-1].Parallel || items[i-1].Phase != item.Phase {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], i)
	}
	return all
}

// FindCycle returns the lowest index on some cycle, which is never a join's, or -1.
func FindCycle(waits [][]int) int {
	onPath := make([]bool, len(waits))
	cleared := make([]bool, len(waits))
	var path []int
	var visit func(i int) int
	visit = func(i int) int {
		if onPath[i] {
			return slices.Min(path[slices.Index(path, i):])
		}
		if cleared[i] {
			return -1
		}
		onPath[i] = true
		path = append(path, i)
		for _, j := range waits[i] {
			if found := visit(j); found >= 0 {
				return found
			}
		}
		path = path[:len(path)-1]
		onPath[i] = false
		cleared[i] = true
		return -1
	}
	for i := range waits {
		if found := visit(i); found >= 0 {
			return found
		}
	}
	return -1
}
