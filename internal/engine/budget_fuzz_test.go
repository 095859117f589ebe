package engine

import (
	"encoding/json"
	"maps"
	"testing"
)

// A budget or a usage that can be read is written so that it reads the same.
func FuzzBudget(f *testing.F) {
	f.Add([]byte(`{"laps": {"max": 3, "default": true}, "cost": {"max": -1}}`))
	f.Add([]byte(`{"tokens": 9223372036854775807, "Time": -5, "other": 1}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var budget, budgetAgain Budget
		if json.Unmarshal(data, &budget) == nil {
			written, _ := json.Marshal(budget)
			if err := json.Unmarshal(written, &budgetAgain); err != nil || !maps.Equal(budget, budgetAgain) {
				t.Errorf("%v is written as %s: %v", budget, written, err)
			}
		}
		var usage, usageAgain Usage
		if json.Unmarshal(data, &usage) == nil {
			written, _ := json.Marshal(usage)
			if err := json.Unmarshal(written, &usageAgain); err != nil || usage != usageAgain {
				t.Errorf("%v is written as %s: %v", usage, written, err)
			}
		}
	})
}
