package gotest

import (
	"bufio"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/gate/census"
)

// Whatever a test prints, a failure that follows is counted, and only the last word says that the binary succeeded.
func FuzzOutput(f *testing.F) {
	f.Add(frame + "--- PASS: TestA (0.00s)\n    a_test.go:1: why\n" + frame + "--- SKIP: TestB/c (0.00s)\n" + census.ExitLine + "0\n")
	f.Fuzz(func(t *testing.T, printed string) {
		output := printed + "\n" + frame + "--- FAIL: TestA (0.00s)\n" + census.ExitLine + "1\n"
		tests, succeeded, err := parseOutput(bufio.NewReader(strings.NewReader(output)), "p")
		if err != nil || succeeded || tests[testID("p", "TestA")].Outcome != census.Failed {
			t.Errorf("%v, %v, %v", tests, succeeded, err)
		}
	})
}
