package agentcli

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

// Whatever a CLI prints, its usage is a sane amount, and noise between events changes nothing.
func FuzzEvents(f *testing.F) {
	for i, name := range Names() {
		for _, scene := range []string{"work", "login", "limit"} {
			for line := range strings.Lines(recorded(name, scene)) {
				if len(line) < 1500 {
					f.Add(uint8(i), line)
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, cli uint8, stream string) {
		name := Names()[int(cli)%len(Names())]
		r, _, _ := replay(name, stream+"\n"+stream, 0)
		if min(r.Tokens.Input, r.Tokens.CachedInput, r.Tokens.Output, r.Tokens.Total()) < 0 || !(0 <= r.CostUSD && r.CostUSD <= maxCost) {
			t.Errorf("%+v", r)
		}
		if noisy, _, _ := replay(name, strings.ReplaceAll(stream+"\n"+stream, "\n", "\r\nnot JSON\n"), 0); !reflect.DeepEqual(noisy, r) {
			t.Errorf("with noise %+v, and without %+v", noisy, r)
		}
	})
}

// A delay leads to a later time, and a time of day to the next such.
func FuzzReset(f *testing.F) {
	for _, seed := range []string{"reset after 2h0m0s", "try again in 2 days 3 hours", "try again at Dec 26th, 2026 3:53 PM", "resets 3pm (Europe/Paris)", "retry in 9999999999999999d 1s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, message string) {
		at := resetIn(message, noon, time.UTC)
		if !at.IsZero() && at.Before(noon.Add(-time.Hour)) && !strings.Contains(message, at.Format("2006")) {
			t.Errorf("%q lifts at %v", message, at)
		}
		if soon, later := afterDelay(message, noon), afterDelay(message+" 1h", noon); later.Before(soon) || later.Before(noon.Add(time.Hour)) {
			t.Errorf("%q lifts at %v, and with an hour more at %v", message, soon, later)
		}
	})
}
