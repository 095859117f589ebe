package spec

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/lapwing/lapwing/internal/engine"
)

// A spec and lapwing.yaml mean the same with Windows line ends and a byte-order mark.
func FuzzAsSaved(f *testing.F) {
	f.Add("budget: {laps: 3, time: 2h, cost: $5}\nnetwork: [default, a.example]\n", clean)
	f.Add("tools:\n  shop:\n    command: [a, b]\n    effects: {c: read, d: {key_argument: k}}\n", "---\nuntil: {run: a, score: {min: 80%}}\nprotect: [a/**]\n---\nDo it.")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, config, source string) {
		if strings.ContainsAny(config+source, "\r\ufeff") || !utf8.ValidString(config) || !utf8.ValidString(source) {
			t.Skip()
		}
		saved := func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") }
		want, wantErr := load(t, dir, config, source)
		got, err := load(t, dir, saved(config), saved(source))
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v\nwant %+v, %v", got, err, want, wantErr)
		}
		if _, unpinnable := json.Marshal(want); wantErr == nil && unpinnable != nil {
			t.Error(unpinnable)
		}
	})
}

// A limit that is accepted is one that the engine can count, and a scalar reads back as it is written.
func FuzzScalars(f *testing.F) {
	for _, seed := range []string{"1_000", "1h 30m", "$0.50", "80%", "1e400", "0x10", "none", "9223372036854775807", "2562047h"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		v := value{shape: scalar, text: written}
		if d, err := v.duration(); err == nil {
			if again, _ := (value{text: d.String()}).duration(); again != d || d < time.Millisecond {
				t.Errorf("%q is %v, and then %v", written, d, again)
			}
		}
		for _, d := range engine.Dimensions {
			limits, _ := json.Marshal(map[string]string{d.String(): written})
			if budget, err := Allowance(limits); err == nil && budget.Max(d) < 0 {
				t.Errorf("%s is a limit of %d", limits, budget.Max(d))
			}
		}
	})
}

// Whatever a model proposes, a harness has a kind, and paths inside the workspace.
func FuzzHarness(f *testing.F) {
	f.Add("kind: Loop\npaths: [src/**, /w/a]\nuntil: [a, {run: b, repeat: 2}]\nbudget: {cost: 1}\nrules: []\n")
	f.Add(`{"kind": "plan", "tools": ["a.b"], "paths": "../x", "why": "\/\ud83d", "hosts": null}`)
	f.Fuzz(func(t *testing.T, source string) {
		h, err := ParseHarness("/w", "harness", source)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "harness") {
				t.Errorf("the error does not say where: %v", err)
			}
			return
		}
		if h.Kind != KindLoop && h.Kind != KindPlan || slices.ContainsFunc(h.Paths, func(path string) bool { return !filepath.IsLocal(path) }) {
			t.Errorf("%+v", h)
		}
	})
}
