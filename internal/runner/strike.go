package runner

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
)

// parseStrike reads the numbers of the entries to strike off a list of so many, as in "3, 7-9".
func parseStrike(given string, entries int) (struck []int, err error) {
	reach := make([]int, entries+1) // the furthest end of a range that begins at each number
	for part := range strings.SplitSeq(given, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, badFirst := strconv.Atoi(strings.TrimSpace(from))
		last, badLast := strconv.Atoi(strings.TrimSpace(to))
		if badFirst != nil || badLast != nil || first < 1 || last < first || last > entries {
			return nil, engine.Refuse("cannot strike %q: the effects are numbered from 1 to %d; write them as in 3,7-9", part, entries)
		}
		reach[first] = max(reach[first], last)
	}
	last := 0
	for n := 1; n <= entries; n++ {
		last = max(last, reach[n])
		if n <= last {
			struck = append(struck, n)
		}
	}
	return struck, nil
}

// struck returns the entries that d strikes off the list in its request.
func (d Decision) struck(s engine.Status) ([]int, error) {
	if d.Strike == nil {
		return nil, nil
	}
	i := slices.IndexFunc(s.Requests, func(q engine.Request) bool { return q.ID == d.Request })
	if d.All || d.Kind != engine.Approve || i < 0 || s.Requests[i].List == nil {
		return nil, engine.Refuse("effects are struck out only in approving one request that has a list of them")
	}
	return parseStrike(*d.Strike, len(s.Requests[i].Effects))
}
