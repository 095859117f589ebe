package lapwing_test

import (
	"os"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/lapwing/lapwing"

// roleOf names the entry of internal/ that holds a package. The Go package and the program are roles too.
func roleOf(path string) string {
	if path == module {
		return "lapwing"
	}
	role, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(path, module+"/"), "internal/"), "/")
	return role
}

// roleRanks reads the table of roles in the docs. Those of one row share a rank.
func roleRanks(t *testing.T) map[string]int {
	ranks := map[string]int{"cmd": -1}
	for row, cell := range matches(t, "docs/internals/architecture.md", "(?m)^\\| (`.*?) \\|") {
		for name := range strings.SplitSeq(cell, ", ") {
			ranks[strings.Trim(name, "`")] = row
		}
	}
	return ranks
}

func TestEachEntryOfInternalIsARoleInTheDocs(t *testing.T) {
	ranks := roleRanks(t)
	entries, err := os.ReadDir("internal")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if _, known := ranks[entry.Name()]; !known {
			t.Errorf("docs/internals/architecture.md has no role %s", entry.Name())
		}
	}
}

func TestImportsPointDownTheRoles(t *testing.T) {
	ranks := roleRanks(t)
	for _, line := range listed(t, `{{.ImportPath}} {{join .Imports " "}}`) {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && ranks[roleOf(imported)] < ranks[roleOf(paths[0])] {
				t.Errorf("%s imports %s, which is above it", paths[0], imported)
			}
		}
	}
}

// Dependencies that are slow to build, or large.
const (
	sqliteDriver   = "github.com/ncruces/go-sqlite3"
	postgresDriver = "github.com/jackc/pgx"
	anthropicSDK   = "github.com/anthropics/anthropic-sdk-go"
	openAISDK      = "github.com/openai/openai-go"
	temporalSDK    = "go.temporal.io/"
	mcpSDK         = "github.com/modelcontextprotocol/go-sdk"
	javaScript     = "modernc.org/libquickjs"
	bundler        = "github.com/evanw/esbuild"
	telemetry      = "go.opentelemetry.io/"
)

var heavy = []string{sqliteDriver, postgresDriver, anthropicSDK, openAISDK, temporalSDK, mcpSDK, javaScript, bundler, telemetry}

func TestLightPackagesLinkNothingHeavy(t *testing.T) {
	mustNotLink := map[string][]string{module: {temporalSDK}} // a user's program has no worker
	for _, light := range []string{
		"text", "files", "journal", "engine", "spec", "spec/library", "machine", "machine/state", "machine/sandbox", "machine/workspace", "machine/repo",
		"connect/agentcli", "connect/agents", "connect/hook", "connect/hook/relay", "connect/model", "gate", "gate/census", "gate/runners", "gate/testcode",
		"runner/notify", "runner/schedule", "runner/worktree",
	} {
		mustNotLink[module+"/internal/"+light] = heavy
	}
	for _, line := range listed(t, `{{.ImportPath}} {{join .Deps " "}}`) {
		paths := strings.Fields(line)
		for _, banned := range mustNotLink[paths[0]] {
			if slices.ContainsFunc(paths[1:], func(dependency string) bool { return strings.HasPrefix(dependency, banned) }) {
				t.Errorf("%s links %s; `go mod why` and `go list -deps` say how", paths[0], banned)
			}
		}
		delete(mustNotLink, paths[0])
	}
	for missing := range mustNotLink {
		t.Errorf("there is no package %s", missing)
	}
}
