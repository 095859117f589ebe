package detect

import (
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/text"
)

// Whatever a project's scripts and manifests hold, the search ends, and gives the same offer each time.
func FuzzManifests(f *testing.F) {
	f.Add("npm run a && cd x; jest --watch | tee log", "npm test", "[tool.pytest.ini_options]\n[tool.poetry]\nname = 'a'\ntest: all\n")
	f.Fuzz(func(t *testing.T, test, other, manifest string) {
		scripts := map[string]any{"scripts": map[string]string{"test": test, "a": other}}
		files := tree{"package.json": string(text.JSON(scripts)), "pyproject.toml": manifest, "tox.ini": manifest, "Makefile": manifest}
		first, err := offered(t, files)
		if err != nil {
			t.Fatal(err)
		}
		if second, _ := offered(t, files); first != second && !strings.Contains(test+other+manifest, "$HOME") {
			t.Errorf("got %q, and then %q", first, second)
		}
	})
}
