package compile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/flow/compile/plain"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

func bank(t *testing.T) *Project {
	input := json.RawMessage(`{"type": "object", "properties": {"account": {"type": "integer"}, "to": {"type": "array"}}}`)
	return &Project{Dir: t.TempDir(), Tools: []service.Tool{{Name: "bank.check", Input: input}, {Name: "bank.wire", Input: input}}}
}

func TestThePlaceholdersInPlainRulesPassTheSchemas(t *testing.T) {
	const policy = "- Never call `bank.wire`.\n- Call `bank.check` before `bank.wire` for the same `account`.\n- Call `bank.wire` at most once per account."
	out, err := Plainly(t.Context(), bank(t), parse(t, "AGENTS.md", policy))
	must(t, err)
	if len(out.Files) != 3 {
		t.Errorf("got %+v", out.Entries)
	}
}

func TestAModelsExamplesAreHeldToTypesAndToRealTools(t *testing.T) {
	testenv.Checker(t, script.Checker)
	for want, draft := range map[string]string{
		`no "me" at "to"`: `{"checks": ["{ call: ({ args }) => (args.to === 'you' ? deny('no') : undefined) }"],
			"deny": [{"tool": "bank.wire", "args": {"to": "you"}}], "allow": [{"tool": "bank.wire", "args": {"to": "me"}}]}`,
		"calls money.wire, which is no tool": `{"checks": ["forbidTool('money.wire')"], "deny": [{"tool": "money.wire"}], "allow": ["ls"]}`,
	} {
		j := &job{Sentence: Sentence{File: "AGENTS.md", Line: 1, Text: "Take care."}, draft: &plain.Draft{}}
		must(t, json.Unmarshal([]byte(draft), j.draft))
		verdict, err := bank(t).try(t.Context(), j.candidate(nil))
		must(t, err)
		if !strings.Contains(verdict.Trouble, want) {
			t.Errorf("got %q, want %q", verdict.Trouble, want)
		}
	}
}

func TestARuleOnFilesThatNoSnapshotHoldsIsNoWall(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("vendor/\ndist/\ndata/\n*.csv\n.env\n"), 0o600))
	wantStatus := func(path string, want Status) {
		t.Helper()
		out, err := Plainly(t.Context(), &Project{Dir: dir}, parse(t, "AGENTS.md", "Never edit `"+path+"`."))
		must(t, err)
		if entry := out.Entries[0]; entry.Status != want || strings.Contains(entry.Why, "git-ignored") != (want == Partial) {
			t.Errorf("%s: got %+v, want %s", path, entry, want)
		}
	}
	for path, want := range map[string]Status{"src/": Wall, "vendor/": Wall, "data/": Wall, ".env": Wall, "dist/": Partial, "node_modules/": Partial, "*.csv": Partial} {
		wantStatus(path, want)
	}
	for i := range 501 {
		must(t, os.MkdirAll(filepath.Join(dir, "vendor", strconv.Itoa(i)), 0o700))
	}
	wantStatus("vendor/", Partial)
}
