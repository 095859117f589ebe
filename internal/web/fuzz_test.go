package web

import (
	"strings"
	"testing"
)

// Any text can be read as a patch. A file's counts are those of the lines that it shows.
func FuzzDiff(f *testing.F) {
	f.Add("diff --git a/x b/x\n--- \"a/r\\303\\251\"\n+++ /dev/null\n@@ -1,2 +1 @@\n--- a\n\n\\ No newline at end of file\n")
	f.Fuzz(func(t *testing.T, patch string) {
		for _, file := range parseDiff(patch) {
			shown := ""
			for _, h := range file.Hunks {
				shown += "\n" + strings.Join(h.Lines, "\n")
			}
			if file.Added != strings.Count(shown, "\n+") || file.Removed != strings.Count(shown, "\n-") {
				t.Errorf("got %+v", file)
			}
		}
	})
}
