package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// Suggest names the known word that is nearest to a mistyped one, or else all of them.
func Suggest(word string, known []string) string {
	distance := func(name string) int { return levenshtein.Distance(strings.ToLower(word), name, nil) }
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= 2 {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of " + Some(known, len(known), 40)
}
