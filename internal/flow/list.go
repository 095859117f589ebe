package flow

import (
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/text"
)

// DescribeList gives the counts and sums of a list by tool, then up to most of its
// entries, what was denied, and what its preview could not know.
func DescribeList(list engine.List, most int) string {
	lines := []string{text.Count(len(list.Effects), "effect") + " to sign:"}
	if len(list.Effects) == 0 {
		lines = []string{"No effects."}
	}
	lines = append(lines, totals(list.Effects)...)
	section := func(heading string, effects []engine.Effect, label func(i int) string) {
		if len(effects) > 0 {
			lines = append(lines, heading)
		}
		for i, e := range effects[:min(len(effects), most)] {
			line := strings.TrimRight(fmt.Sprintf("  %s%s %s", label(i), e.Tool, e.Args), " ")
			if e.Note != "" {
				line += "  (" + text.OneLine(e.Note, 400) + ")"
			}
			lines = append(lines, line)
		}
		if more := len(effects) - most; more > 0 {
			lines = append(lines, fmt.Sprintf("  and %d more", more))
		}
	}
	section("In order:", list.Effects, func(i int) string { return fmt.Sprint(i+1, ". ") })
	section("Not on the list, since their arguments come from made-up results:", list.Guessed, func(int) string { return "" })
	if len(list.Guessed) > 0 {
		lines = append(lines, "  "+LaterRequests(list.Guessed))
	}
	section("Denied:", list.Denied, func(int) string { return "" })
	if len(list.Unknown) > 0 {
		lines = append(lines, "The preview could not know:")
	}
	for _, unknown := range list.Unknown {
		lines = append(lines, "  "+text.OneLine(unknown, 600))
	}
	return strings.Join(lines, "\n")
}

// MapItem marks the part of an engine.Call.Item that is an item of a plan's map, and not a child run.
const MapItem = "/"

// LaterRequests says how often a person will be asked for the effects that a preview could only guess.
func LaterRequests(guessed []engine.Effect) string {
	outsideMaps := 0
	for _, e := range guessed {
		if !strings.Contains(e.Item, MapItem) {
			outsideMaps++
		}
	}
	if outsideMaps > 1 {
		return fmt.Sprintf("This plan may ask for each of these in turn, %d times, since it makes them outside a `map`. In a `map`, one request has those of all its items.", outsideMaps)
	}
	return "You will be asked for them once their arguments are known: for all the items of a `map` at once, unless its concurrency is 1."
}

// totals has a line for each tool.
func totals(effects []engine.Effect) (lines []string) {
	const sumsShown = 8
	counts := map[string]int{}
	sums := map[string]sumsByField{}
	for _, e := range effects {
		if counts[e.Tool]++; counts[e.Tool] == 1 {
			sums[e.Tool] = sumsByField{}
		}
		sums[e.Tool].add("", "", gjson.ParseBytes(e.Args))
	}
	for _, tool := range slices.Sorted(maps.Keys(counts)) {
		var parts []string
		for _, field := range slices.Sorted(maps.Keys(sums[tool])) {
			parts = append(parts, text.OneLine(field, 80)+" "+exactly(sums[tool][field]))
		}
		line := fmt.Sprintf("  %s: %d", tool, counts[tool])
		if len(parts) > 0 {
			line += "; sum of " + text.Some(parts, len(parts), sumsShown)
		}
		lines = append(lines, line)
	}
	return lines
}

// Amounts returns what one effect adds to each of its tool's sums, as exact decimals.
func Amounts(e engine.Effect) map[string]string {
	sums := sumsByField{}
	sums.add("", "", gjson.ParseBytes(e.Args))
	amounts := make(map[string]string, len(sums))
	for field, sum := range sums {
		amounts[field] = exactly(sum)
	}
	return amounts
}

func exactly(sum *big.Rat) string {
	digits, _ := sum.FloatPrec()
	return sum.FloatString(digits)
}

// sumsByField adds numbers up exactly, by their path in the arguments and their currency.
type sumsByField map[string]*big.Rat

var (
	idField    = regexp.MustCompile(`(^|[._])(?i:ids?)$|[a-z]I[Dd]s?$`)
	moneyField = regexp.MustCompile(`(?i)(amount|total|price|value)$`) // which some APIs write as a string
	decimal    = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d{1,3})?$`)
)

func (s sumsByField) add(path, currency string, value gjson.Result) {
	number := value.Raw
	switch {
	case value.IsObject():
		for _, name := range []string{"currency", "currency_code"} {
			if own := value.Get(name); own.Type == gjson.String {
				currency = " in " + own.Str
			}
		}
		for name, field := range value.Map() {
			s.add(strings.TrimPrefix(path+"."+name, "."), currency, field)
		}
		return
	case value.IsArray():
		for _, item := range value.Array() {
			s.add(path, currency, item)
		}
		return
	case value.Type == gjson.String && moneyField.MatchString(path):
		number = value.Str
	}
	if !decimal.MatchString(number) || idField.MatchString(path) {
		return
	}
	amount, ok := new(big.Rat).SetString(number)
	if !ok { // it has over a million decimals
		return
	}
	if sum := s[path+currency]; sum != nil {
		amount.Add(amount, sum)
	}
	s[path+currency] = amount
}
