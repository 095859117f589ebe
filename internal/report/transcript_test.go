package report

import (
	"errors"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
)

// A position comes from a browser. It is refused, or else is one that a page could have given.
func FuzzTranscriptPosition(f *testing.F) {
	for _, seed := range []string{"12.500.1.500", "-1.0.0.0", "1.2.3", "1.2.3.4 and more", "99999999999999999999.0.0.0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		p, err := parsePosition(s)
		if err != nil && !errors.Is(err, engine.ErrRefused) || err == nil && s != "" && (p.String() != s || p.intent < 0 || p.after < 0) {
			t.Errorf("%q gave %+v, %v", s, p, err)
		}
	})
}
