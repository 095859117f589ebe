package testcode

import (
	"strings"
	"testing"
)

// Splitting a Rust file loses and repeats nothing but white space, so that no edit can hide between the halves.
func FuzzSplitRust(f *testing.F) {
	f.Add("fn a() { r#\"}\"#; }\n\n#[cfg(test)]\nmod tests {\n  #[test]\n  fn b() {}\n}\nmod c { #[test] fn d() {} }\n")
	f.Fuzz(func(t *testing.T, text string) {
		size := func(s string) int { return len(strings.Join(strings.Fields(s), "")) }
		text = strings.ToValidUTF8(text, "")
		source, tests := SplitRust(text)
		if size(source)+size(tests) != size(text) || tests == "" && source != text {
			t.Errorf("the source is %q, and the tests %q", source, tests)
		}
	})
}
