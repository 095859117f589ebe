package flow

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
)

// The sums that a person signs for take one line a tool, and do not depend on the order of the effects.
func FuzzTotals(f *testing.F) {
	f.Add(`{"amount": "19.99", "currency": "eur\n", "items": [{"price": 1e999, "id": 3}]}`, `{"amount": -0.01, "currency": "eur\n"}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		if !json.Valid([]byte(first)) || !json.Valid([]byte(second)) {
			return
		}
		effects := []engine.Effect{{Tool: "pay", Args: []byte(first)}, {Tool: "pay", Args: []byte(second)}}
		lines := totals(effects)
		slices.Reverse(effects)
		if reversed := totals(effects); len(lines) != 1 || strings.Contains(lines[0], "\n") || !slices.Equal(lines, reversed) {
			t.Errorf("%q, and reversed %q", lines, reversed)
		}
	})
}

func TestAnAmountTooLongToAddUpIsLeftOutOfTheTotals(t *testing.T) {
	args := `{"amount": 0.` + strings.Repeat("0", 1_000_001) + `1}`
	if lines := totals([]engine.Effect{{Tool: "pay", Args: []byte(args)}}); lines[0] != "  pay: 1" {
		t.Errorf("%.100q", lines)
	}
}
