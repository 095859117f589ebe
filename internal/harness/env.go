package harness

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/lapwing/lapwing/internal/sandbox"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/workspace"
)

// perRun are the variables that Lapwing sets. One run may be started from
// inside another, and must not pass the outer run's on.
var perRun = []string{"PWD", "LAPWING_RUN", "LAPWING_LAP", "LAPWING_REPORT", "LAPWING_NOTES", "LAPWING_MODEL"}

// StoreVariable holds the URL of a shared journal. Whoever has that can rewrite any
// run, so no command of a run gets it, confined or not.
const StoreVariable = "LAPWING_STORE"

// WithoutStore returns the user's environment for a command that runs in a workspace, outside any room.
func WithoutStore(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return name(entry) == StoreVariable })
}

// environment is the user's, without credentials unless the run is unconfined.
func (h *Harness) environment(role Role) []string {
	env := slices.DeleteFunc(WithoutStore(h.Env), func(entry string) bool { return slices.Contains(perRun, name(entry)) })
	keep, set := slices.Clone(role.Keep), []string{"PWD=" + h.Dir, "LAPWING_RUN=" + h.run}
	for _, entry := range h.Reach.Env {
		if entry == name(entry) {
			keep = append(keep, entry)
		} else {
			set = append(set, entry)
		}
	}
	if !h.Reach.Unconfined || role.NoCredentials {
		env = sandbox.CleanEnv(env, keep)
	}
	set = append(set, role.Env...)
	env = slices.DeleteFunc(env, func(entry string) bool {
		return slices.ContainsFunc(set, func(other string) bool { return name(other) == name(entry) })
	})
	return append(env, set...)
}

func name(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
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
		source, _ := text.ReadFile(path, name)
		values, _ := godotenv.Unmarshal(source) // it returns what it read before any error
		for name, value := range values {
			env = append(env, name+"="+value)
		}
	}
	return env
}
