package maven

import (
	"slices"
	"strings"
	"testing"
)

// Whatever a comment or a character holds, the tests around it are found, and no other.
func FuzzJavaSource(f *testing.F) {
	f.Add(`@Test void hidden() {} "`, byte('"'))
	f.Fuzz(func(t *testing.T, comment string, char byte) {
		if strings.Contains(comment, "*/") || strings.IndexByte("'\\\r\n", char) >= 0 {
			t.Skip()
		}
		source := "class ATest { @Test void a() { c = '" + string(rune(char)) + `'; } @Test void b() { s = "@Test void no()"; } /* ` +
			comment + " */ @Test public void c() { s = \"\"\"\n@Test void no() {}\n\"\"\"; } }"
		if names := testsIn(source); !slices.Equal(names, []string{"a", "b", "c"}) {
			t.Errorf("found %q in %s", names, source)
		}
	})
}
