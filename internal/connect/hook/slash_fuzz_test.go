package hook

import (
	"strings"
	"testing"
)

// A prompt is always the last argument, and the end of what was typed, byte for byte.
func FuzzSlash(f *testing.F) {
	f.Add(`/lapwing --until "a 'b'" --repair spec.md -- Fix  "it`)
	f.Add("$lapwing resume r\n")
	f.Fuzz(func(t *testing.T, prompt string) {
		typed, _ := Typed(prompt)
		args, _ := Split(typed, func(name string) (known, valued bool) { return name == "until" || name == "repair", name == "until" })
		if len(args) == 0 || strings.Contains(strings.NewReplacer(`"`, "", "'", "").Replace(typed), "--prompt=") {
			return
		}
		for i, arg := range args {
			if words, isPrompt := strings.CutPrefix(arg, "--prompt="); isPrompt && (i != len(args)-1 || !strings.HasSuffix(typed, words)) {
				t.Errorf("%q", args)
			}
		}
	})
}
