package cargo

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/gate/census"
)

// Every test that is found in a crate's source has a file, and modules that name one another end.
func FuzzCrate(f *testing.F) {
	f.Add("#[cfg(test)] mod a { #[test] fn b() { let _ = r#\"}\"#; } }\n#[path = \"lib.rs\"] mod c;\nmod d;")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, source string) {
		for _, name := range []string{"lib.rs", "d.rs"} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(source), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		collector, err := census.Prepare(nil, census.Plan{Dir: dir, Scratch: dir, Script: "./check"})
		if err != nil {
			t.Fatal(err)
		}
		defer collector.Close()
		found := parseCrate(collector, "lib.rs")
		for _, test := range found.tests {
			if found.fileOf(test) == "" {
				t.Errorf("%s has no file", test)
			}
		}
	})
}

// Whatever the harness and its tests print, no count is negative, and a test that the closing list names has failed.
func FuzzLibtest(f *testing.F) {
	f.Add("test b ... ignored, slow\ntest src/a.rs - c (line 3) ... noise\nok")
	f.Add("test result: ok.\nrunning 99999999999999999999 tests")
	f.Fuzz(func(t *testing.T, printed string) {
		run := libtestRun{tests: map[string]census.Entry{}}
		for line := range strings.SplitSeq("running 1 test\ntest a ... ok\n"+printed+"\nfailures:\n    a\ntest result: FAILED.", "\n") {
			run.add(line)
		}
		if run.announced < 0 || run.open || run.tests["a"].Outcome != census.Failed {
			t.Errorf("%+v", run)
		}
	})
}
