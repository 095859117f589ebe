package loop

import (
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/connect/codehost"
)

func TestAPullRequestWithNoChecks(t *testing.T) {
	for precedent, want := range map[codehost.Precedent]struct {
		wait time.Duration
		good bool
	}{
		"":                      {3 * time.Minute, true}, // as stored runs have it
		codehost.Nowhere:        {3 * time.Minute, true},
		codehost.OnBase:         {30 * time.Minute, true},
		codehost.OnPullRequests: {30 * time.Minute, false},
	} {
		wait := patienceWith(codehost.Checks{State: codehost.None, Precedent: precedent})
		if standing := withoutChecks("it", precedent); wait != want.wait || standing.good != want.good {
			t.Errorf("with %q, it waits %v, and then: %+v", precedent, wait, standing)
		}
	}
}
