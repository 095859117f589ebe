package loop

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/workspace"
)

// perLap are the variables that the loop sets. One run may be started from
// inside another, and must not pass the outer run's on.
var perLap = []string{"PWD", "LAPWING_RUN", "LAPWING_LAP", "LAPWING_REPORT", "LAPWING_NOTES"}

func inherited(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(perLap, name)
	})
}

// dotenv returns the variables in the workspace's .env files, so that a test
// which prints one does not put it in a prompt or the journal.
func dotenv(dir string) []string {
	var env []string
	names, _ := fs.Glob(os.DirFS(dir), ".env*")
	for _, name := range names {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || !workspace.IsSecret(name) {
			continue
		}
		source, _ := spec.ReadText(path, name)
		values, _ := godotenv.Unmarshal(source) // it returns what it read before any error
		for name, value := range values {
			env = append(env, name+"="+value)
		}
	}
	return env
}
