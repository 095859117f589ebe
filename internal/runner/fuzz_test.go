package runner

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// What is struck is on the list, once each and in order, and reads back as it is written.
func FuzzStrike(f *testing.F) {
	f.Add("3, 7-9,+1 - 8", uint8(9))
	f.Add("1-9223372036854775807", uint8(2))
	f.Fuzz(func(t *testing.T, given string, entries uint8) {
		struck, err := parseStrike(given, int(entries))
		if err != nil {
			return
		}
		again, err := parseStrike(strings.ReplaceAll(strings.Trim(fmt.Sprint(struck), "[]"), " ", ","), int(entries))
		if err != nil || !slices.Equal(again, struck) || !slices.IsSorted(struck) || struck[0] < 1 || struck[len(struck)-1] > int(entries) {
			t.Errorf("%v, and then %v, %v", struck, again, err)
		}
	})
}
