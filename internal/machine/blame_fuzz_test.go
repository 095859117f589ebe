package machine

import (
	"path/filepath"
	"strings"
	"testing"
)

// Any output can be searched for any variable or file, and names only absolute paths.
func FuzzBlame(f *testing.F) {
	f.Add("CAF\xc9_KEY", "KeyError: 'KEY'\ncannot open '/a b/c': connect to 127.0.0.1:5432", "postgres://db:5432/shop")
	f.Fuzz(func(t *testing.T, name, output, address string) {
		for _, path := range pathsIn(output) {
			if !filepath.IsAbs(path) {
				t.Errorf("%q is not absolute", path)
			}
		}
		missesLogin(name, address, output)
		withholding{name: name}.blame("", output)
		blamed := misses(name, "", output) || failsOn(name, output)
		if blamed && !strings.Contains(output, name) && isASCII(name) {
			t.Errorf("%q is blamed, though not named", name)
		}
	})
}

func isASCII(s string) bool { return !strings.ContainsFunc(s, func(c rune) bool { return c > '~' }) }
