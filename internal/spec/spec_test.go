package spec

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/lapwing/lapwing/internal/engine"
)

func load(t testing.TB, dir, config, source string, flags ...Flag) (Spec, error) {
	t.Helper()
	for name, content := range map[string]string{ConfigFile: config, "task.md": source} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return testReader.Load(dir, "task.md", flags)
}

func flag(name string, values ...string) Flag { return Flag{name, values} }

const clean = `---
until:
  - true
  - {run: "grep -q 'a: b' out", repeat: 20, timeout: 90s}
  - |
    cd web
    npm test
agent_cmd: ./agent --fast   # a comment
budget: {laps: 010, time: 1h 30m, cost: $2.50, tokens: 1_000_000, lap_time: 10m}
writable: ..
---
Make naïve ` + "`slug`" + ` pass.

---
until: this is the prompt
`

func TestEveryWayOfSavingASpecReadsTheSame(t *testing.T) {
	dir := t.TempDir()
	want, err := load(t, dir, "", clean)
	if err != nil {
		t.Fatal(err)
	}
	checks := []Check{{Run: "true"}, {Run: "grep -q 'a: b' out", Repeat: 20, Timeout: 90 * time.Second}, {Run: "set -e; cd web\nnpm test\n"}}
	budget := engine.Budget{
		engine.Laps: {Max: 10}, engine.Time: {Max: 5_400_000}, engine.Cost: {Max: 2_500_000_000},
		engine.Tokens: {Max: 1_000_000}, engine.Steps: {Max: 100_000, Default: true},
	}
	if !reflect.DeepEqual(want.Until, checks) || !reflect.DeepEqual(want.Budget, budget) || want.LapTime != 10*time.Minute ||
		want.Agent.Cmd != "./agent --fast" || want.Reach.Writable[0] != filepath.Dir(dir) ||
		want.Prompt != "Make naïve `slug` pass.\n\n---\nuntil: this is the prompt\n" {
		t.Fatalf("read %+v", want)
	}

	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for name, source := range map[string]string{
		"CRLF":            crlf,
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":             "\ufeff" + clean,
		"BOM and CRLF":    "\ufeff" + crlf,
		"UTF-16":          utf16,
		"blank lines":     "\n \n" + strings.Replace(clean, "---\nMake", "---\n\nMake", 1),
		"trailing spaces": strings.Replace(clean, "---\n", "--- \t\n", 2),
	} {
		if got, err := load(t, dir, "", source); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestFlagsBeatFrontMatterWhichBeatsConfig(t *testing.T) {
	s, err := load(t, t.TempDir(),
		"\ufeffuntil: config\r\nagent_cmd: config\r\nallow_green: true\r\nbudget: {laps: 1, steps: 1, tokens: 1}\r\n",
		"---\nuntil: front\nbudget: {laps: 2, steps: 2}\n---\nfront",
		flag("until", "a", "b"), flag("max-laps", "3"), flag("max-cost", "none"), flag("work-first", "true"), flag("prompt", " $(x) \n"))
	if err != nil {
		t.Fatal(err)
	}
	got := []any{len(s.Until), s.Agent.Cmd, s.Prompt, s.AllowGreen, s.WorkFirst}
	for _, d := range []engine.Dimension{engine.Laps, engine.Steps, engine.Tokens, engine.Cost} {
		got = append(got, s.Budget.Max(d))
	}
	if want := []any{2, "config", " $(x) \n", false, true, int64(3), int64(2), int64(1), int64(engine.Unlimited)}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAModelBelongsToTheAgentThatItWasChosenFor(t *testing.T) {
	for agent, want := range map[string]Agent{"claude": {Name: "claude", Model: "opus"}, "Codex": {Name: "codex"}} {
		s, err := load(t, t.TempDir(), "model: opus\nagent: claude\nuntil: x", "Go.", flag("agent", agent))
		if err != nil || !reflect.DeepEqual(s.Agent, want) {
			t.Errorf("--agent %s: %+v, %v", agent, s.Agent, err)
		}
	}
}

func TestListsOfPathsAndVariablesAddUpAcrossLayers(t *testing.T) {
	dir := t.TempDir()
	s, err := load(t, dir, "protect: a\nenv: {CI: true, TOKEN: $TOKEN}\nuntil: x",
		"---\nprotect: [./b/, "+dir+"/c]\nenv: [X=1=2]\n---\nGo.", flag("protect", "d/**"))
	if got, want := [][]string{s.Protect, s.Reach.Env}, [][]string{{"a", "b", "c", "d/**"}, {"CI=true", "TOKEN", "X=1=2"}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBadInputNamesFileLineAndFix(t *testing.T) {
	front := func(lines string) string { return "---\nagent_cmd: x\n" + lines + "\n---\nGo.\n" }
	for source, want := range map[string]string{
		front("unti1: make"):                        `task.md:3: unknown key "unti1"; did you mean "until"?`,
		front("Until: make"):                        `task.md:3: unknown key "Until"; did you mean "until"?`,
		front("until:"):                             `task.md:3: the value is blank`,
		front("until: '  '"):                        `task.md:3: the value is blank`,
		front("until: []"):                          `task.md:3: the gate is empty`,
		front("until: '# later'"):                   `task.md:3: the command is only a comment`,
		front("until:\n  - make\n  - ''"):           `task.md:5: the value is blank`,
		front("until: ! grep -q TODO x"):            `task.md:3: a value that begins with "!" needs single quotes`,
		front("until: [ -f done ]"):                 `task.md:3: YAML reads [ ... ] as a list`,
		front("until: [ $n -eq 3 ]"):                `task.md:3: YAML reads [ ... ] as a list`,
		front("until: grep a: b"):                   `task.md:3: bad YAML`,
		front("until:\n  - grep -q ok: log"):        `task.md:4: YAML reads a command with`,
		front("until: “make test”"):                 `task.md:3: the command is in curly quotes`,
		front(`until: echo "open`):                  `task.md:3: sh cannot read the command`,
		front("until: a\nuntil: b"):                 `task.md:4: a key appears twice`,
		front("until:\n\t- make"):                   `indent with spaces, not tabs`,
		front("until: {repeat: 2}"):                 `task.md:3: the check has no command`,
		front("until: {run: x, repeat: 0}"):         `task.md:3: "0" is not a whole number, 1 or more`,
		front("until: {run: x, timeout: 30}"):       `task.md:3: "30" is not a length of time`,
		front("budget:\n  laps: 2\n  cost: 1,5"):    `task.md:5: "1,5" is not an amount of US dollars`,
		front("budget: {cost: .nan}"):               `task.md:3: ".nan" is not an amount`,
		front("budget: {laps: none}"):               `task.md:3: "none" is not a whole number`,
		front("budget: {lap: 2}"):                   `task.md:3: unknown key "lap"; did you mean "laps"?`,
		front("budget: 5"):                          "task.md:3: expected `key: value` pairs",
		front("allow_green: true\nwork_first: yes"): `task.md:4: cannot be used with allow_green`,
		front("approvers: x"):                       `task.md:3: unknown key "approvers"`,
		front("protect: ../other/**"):               `task.md:3: "../other/**" is not inside the workspace`,
		front("editable: 'a[b'"):                    `task.md:3: "a[b" is not a glob`,
		front("writable: nowhere"):                  `nowhere does not exist`,
		front("sandbox: docker"):                    `task.md:3: "docker" is not auto or off`,
		front("network: off"):                       `task.md:3: "off" is not open, none or a host`,
		front("network: [open, a.example]"):         `task.md:3: open cannot be listed with hosts`,
		front("env: [A B]"):                         `task.md:3: expected NAME or NAME=value`,
		front("agent: claude"):                      `task.md:3: cannot be used with agent_cmd`,
		front("review: {agent: claud}"):             `task.md:3: unknown agent "claud"; did you mean "claude"? (for any`,
		front("review: look for races"):             "write `review: {prompt: TEXT}`",
		front("notify: {url: ftp://x}"):             `task.md:3: "ftp://x" is not an http or https address`,
		front("tasks:\n  - prompt: a"):              `task.md:1: no gate`,
		front("tasks:\n  - until: a"):               `task.md:4: the task has no prompt`,
		front("until: {run: x, score: {}}"):         `task.md:3: the score has no goal`,
		front("until: {run: x, score: high}"):       `task.md:3: "high" is not a number`,
		front("until: {run: x, hidden: nowhere}"):   `nowhere does not exist`,
		front(""):                               `task.md:1: no gate`,
		front("until: caf\xe9"):                 `task.md:3: not UTF-8 text; save the file as UTF-8`,
		"\n---\nuntil: make\nGo.\n":             `task.md:2: the front matter is never closed`,
		"---\nuntil: make\n---\n \n":            `task.md:1: no prompt`,
		strings.Repeat("x", 1<<20+1):            `task.md: larger than the limit of 1 MiB`,
		front(strings.Repeat("# x\n", maxYAML)): `more than the limit of 64 KiB`,
	} {
		if _, err := load(t, t.TempDir(), "", source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q:\n got %v\nwant %s", source, err, want)
		}
	}
}

// The parser's memory grows by the square of the depth.
func TestDeepNestingIsRefusedHoweverItIsWritten(t *testing.T) {
	for _, level := range []string{"[", "[ ", "[{a: ", "[\n ", "- "} {
		if _, err := parseYAML("x", 0, "until:\n "+strings.Repeat(level, 100)); err == nil || !strings.Contains(err.Error(), "nest too deeply") {
			t.Errorf("%q: %v", level, err)
		}
	}
	for _, shallow := range []string{"'" + strings.Repeat("[", 100) + "'", "\n" + strings.Repeat("- [a]\n", 100)} {
		if _, err := parseYAML("x", 0, "until: "+shallow); err != nil {
			t.Error(err)
		}
	}
}

func TestASavedSpecMeansWhatItsFileAndFlagsDid(t *testing.T) {
	const source = "---\nuntil: x\nagent: claude\nmodel: opus\nfallback: openai/a\nallow_green: true\nprotect: a\n---\nGo.\n"
	for _, flags := range [][]Flag{
		{flag("agent", "codex")}, {flag("agent", "claude")}, {flag("agent-cmd", "x")}, {flag("model", "m"), flag("agent", "codex")},
		{flag("work-first", "true")}, {flag("work-first", "false")}, {flag("protect", "b"), flag("max-laps", "2")},
	} {
		dir := t.TempDir()
		want, err := load(t, dir, "", source, flags...)
		saved, saveErr := testReader.Markdown(want)
		got, loadErr := load(t, dir, "", saved)
		want.Flags = nil
		if errors.Join(err, saveErr, loadErr) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v is saved as\n%s%v", flags, saved, errors.Join(err, saveErr, loadErr))
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(clean)
	f.Add("---\n? a\n: &b [*c, !!d {e}]\n<<: x\n---\n")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, source string) {
		s, err := load(t, dir, "", source)
		if err == nil && len(s.Until) == 0 || err != nil && !strings.HasPrefix(err.Error(), "task.md") {
			t.Errorf("%+v, %v", s, err)
		}
	})
}

var testReader = Reader{Agents: []string{"claude", "codex", "gemini", "opencode", Builtin}, Providers: []string{"anthropic", "cli", "compat", "openai"}}
