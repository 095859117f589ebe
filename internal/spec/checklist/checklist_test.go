package checklist

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/lapwing/lapwing/internal/text"
)

func read(t *testing.T, source string) []Item {
	t.Helper()
	items, err := Read([]byte(source), "TODO.md")
	if err != nil {
		t.Fatal(err)
	}
	return items
}

// summary writes items as "id=title<after", with semicolons between.
func summary(items []Item) string {
	var parts []string
	for _, item := range items {
		s := item.Title
		if item.ID != "" {
			s = item.ID + "=" + s
		}
		if item.After != nil {
			s = item.ID + "<" + strings.Join(item.After, ",")
		}
		parts = append(parts, s)
	}
	return strings.Join(parts, "; ")
}

const fourTasks = "- [ ] T1 a\n- [ ] T2 b\n- [ ] T3 c\n- [ ] T4 d\n\n## Dependencies & Execution Order\n\n"

var readable = map[string]struct{ source, want string }{
	"markers":          {"- [ ] a\n* [ ] b\n+ [ ] c\n1. [ ] d\n2) [ ] e\n• [ ] f\n-[ ]g\n[ ] h\n- - [ ] i", "a; b; c; d; e; f; g; h; i"},
	"marks":            {"- [] a\n- [x] no\n- [X] no\n- [ x] no\n- [✔️] no\n- [~] b\n- [/] c\n- [  ] d\n- [ ] ~~no~~", "a; b; c; d"},
	"versions":         {"- [ ] 2.0 release notes\n- [ ] Drop it after 2.0\n- [ ] 3.13 support", "2.0 release notes; Drop it after 2.0; 3.13 support"},
	"spaces":           {"-\u00a0[\u00a0]\u00a0a\n\u00a0\u00a0- [ ] step\n-\t[\t]\tb\n\u200b- [ ] c\n-      [ ] d", "a; b; c; d"},
	"not boxes":        {"- [x](url)\n- [P] means parallel\n- [1] note\nKey: [ ] open, [x] done\nWrite `- [ ]` here\n- [ ] a", "a"},
	"hidden":           {"---\ntags: []\n---\n```\n- [ ] no\n```\n<!--\n- [ ] no\n-->\n<!-- - [ ] no -->\n~~~md\n- [ ] no\n~~~\n- [ ] a", "a"},
	"quotes and html":  {"- [ ] a\n\n> - [ ] b\n>   - [ ] step\n\n<details>\n- [ ] c\n</details>", "a; b; c"},
	"blank lines":      {"\n\n\n```\n\n\n- [ ] no\n\n\n\n```\n\n\n<!--\n\n\n- [ ] no\n\n\n-->\n\n\n- [ ] a", "a"},
	"rules":            {"---\n- [ ] a\n---\n[ ] b\n---", "a; b"},
	"nesting":          {"1. [ ] a\n  - [ ] step\n- [x] done\n  - [ ] b\n- plain\n\t- [ ] c\n - [ ] d", "a; b; c; d"},
	"all checked":      {"- [x] T001 a\n- [x] T001 b (depends on T009)", ""},
	"title below":      {"- [ ]\n  a", "a"},
	"ids":              {"- [ ] T001 [P] [US1] a\n- [ ] **T002**: b\n- [ ] **T3 — c**\n- [ ]* 1.2 d\n- [ ] 2. e\n- [ ] f (id: last)", "T001=a; T002=b; T3=c; 1.2=d; 2=e; last=f"},
	"not ids":          {"- [ ] 404 page\n- [ ] UTF-8 in\n- [ ] UTF-8 out\n- [ ] fix: a\n- [ ] fix: b", "404 page; UTF-8 in; UTF-8 out; fix: a; fix: b"},
	"numbered again":   {"# A\n- [ ] 1. a\n# B\n- [ ] 1. b", "a; b"},
	"flat subtasks":    {"- [ ] 1. a\n- [ ] 1.1 step\n- [ ] 1.2 step\n- [ ] 2. b\n  - _Depends: 1.2_\n  - _Requirements: 7.1_", "1=a; 2<1"},
	"depends":          {"- [x] T1 a\n- [ ] T2 b\n- [ ] T3 c\n- [ ] T4 d (depends on T1, T2 (model) and\n  T3)", "T2=b; T3=c; T4<T2,T3"},
	"range":            {"- [ ] T1 a\n- [ ] T2 b\n- [ ] T3 c\n- [ ] T4 d, after T1–T3", "T1=a; T2=b; T3=c; T4<T1,T2,T3"},
	"list of ids":      {"- [ ] T1 a\n- [ ] T2 b\n- [ ] T3 c\n  - **Depends on**:\n    - T1\n    - T2\n  - Blocks: T9", "T1=a; T2=b; T3<T1,T2"},
	"labels":           {"- [ ] a: one\n- [ ] two (id: b)\n- [ ] three\n  after: a, b", "a=a: one; b=two; <a,b"},
	"section":          {fourTasks + "- Tests (T1-T2) before code (T3)\n- **T3** (`model`) blocks T4 — it is used by T1", "T1=a; T2=b; T3<T1,T2; T4<T3"},
	"section of needs": {fourTasks + "### Tasks\nT2 depends on T1, T3 requires T2. T4 must follow T1/T2 and T9", "T1=a; T2<T1; T3<T2; T4<T1,T2"},
	"section, between": {fourTasks + "- T2 must follow T3 and precede T1; T4 needs to be done before T3", "T1<T2; T2<T3; T3<T4; T4=d"},
	"section, when":    {fourTasks + "T3 needs T1 and T2 before it can start\nT4 requires T2, T3 to be done before T4 begins", "T1=a; T2=b; T3<T1,T2; T4<T2,T3"},
	"section, two":     {fourTasks + "T2 needs T1 and T4 runs after setup\nT3 needs T2, T4 needs a database", "T1=a; T2<T1; T3<T2; T4=d"},
	"section, arrows":  {fourTasks + "```\nT1 → T2, T3 --> T4\n```", "T1=a; T2<T1; T3<T1; T4<T2,T3"},
	"section, numbers": {"- [ ] Task 1: a\n- [ ] Task 2: b\n- [ ] Task 3: c\n# Task Dependencies\n- [Task 3] depends on [Task 1, 2]\n- Phase 2 after Phase 1", "1=a; 2=b; 3<1,2"},
	"section, prose":   {fourTasks + "T1 does not depend on T2\nT1 starts after setup, in parallel with T3\nModels before T4\n## Notes\nT4 blocks T1", "T1=a; T2=b; T3=c; T4=d"},
	"list numbers":     {"1. [ ] a\n2. [ ] b (after 1)", "1=a; <1"},
	"not dependencies": {"- [ ] 2. retry after 2 seconds\n  Depends on: none\n- [ ] 3. b\n  It depends on Redis, no longer depends on T7.\n  Dependencies: react\n  Wait after 2 tries", "2=retry after 2 seconds; 3=b"},
}

func TestRead(t *testing.T) {
	for name, c := range readable {
		t.Run(name, func(t *testing.T) {
			if got := summary(read(t, c.source)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			checkTicking(t, []byte(c.source))
		})
	}
}

func TestWhatMightBeMisreadIsAnErrorWithItsLine(t *testing.T) {
	cases := map[string]string{
		"just prose":                               ": there is no checklist",
		"- [-] a":                                  ":1: this mark",
		"- [?] a":                                  ":1: this mark",
		"Tasks\n\n    - [ ] a":                     ":3: this item is indented",
		"```\ncode\n- [ ] a":                       ":3: this item is in a code fence",
		"```go\n- [ ] a\n```go\n```":               ":2: this item is in a code fence",
		"<!-- note\n- [ ] a":                       ":2: this item is in a code fence",
		"---\ntitle: x\n- [ ] a\n---":              ":3: this item is in the front matter",
		"- [ ] a\n- [ ]":                           ":2: this item has no text",
		"- [x] a - [ ] b":                          ":1: this looks like",
		"- [ ] T1 a\n- [x] T1 b":                   ":2: the id T1 is already used on line 1",
		"- [ ] a (depends on T9)":                  `:1: this item depends on "T9"`,
		"- [ ] a (depends on 1.2)":                 `:1: this item depends on "1.2"`,
		"- [ ] a after: b":                         `:1: this item depends on "b"`,
		"- [ ] a: x\n- [ ] a: y\n- [ ] z after: a": `:3: this item depends on "a", which`,
		"- [ ] T1 after T2\n- [ ] T2 after T1":     ":1: this item waits for itself",
		"- [ ] T001 [P] after T002\n- [ ] T002 b":  ":1: this item waits for itself",
		"- [ ] a\n- [ ] caf\xe9":                   ":2: not UTF-8",
		strings.Repeat("> ", 99) + "- [ ] a":       ":1: lists and quotes nest",
		strings.Repeat("- [ ] a\n", MaxItems+1):    ":10001: more than the limit",
		strings.Repeat("x", text.MaxFile+1):        ": larger than the limit",
	}
	for _, stray := range []string{
		"## [ ] b", "| [ ] | b |", "| b | [x] | [ ] |", "- ☐ b", "- **[ ]** b", "a. [ ] b", `- \[ \] b`, "- ［ ］ b", "- []b", "- [ b",
		"- T002 [ ] b", "- write all the docs [ ]", "<!-- c --> - [ ] b", `<input type="checkbox"> b`,
	} {
		cases["- [ ] a\n"+stray] = ":2: this looks like an open item"
	}
	for source, want := range cases {
		if _, err := Read([]byte(source), "TODO.md"); err == nil || !strings.HasPrefix(err.Error(), "TODO.md"+want) {
			t.Errorf("%.60q: got %v, want %s", source, err, want)
		}
	}
}

func TestPromptHasTheItemAndItsContext(t *testing.T) {
	items := read(t, "# Shop\nSells tea.\n## Old\nNot this.\n## Cart\n<!-- nor this -->\nUse cents.\n- [x] Done\n\nBackend:\n- Totals\n  - [ ] Add tax\n    - [ ] Round it\n\n    ```\n    - [ ] sample\n    ```\n  - [ ] Other\n")
	want := "Add tax\n  - [ ] Round it\n\n  ```\n  - [ ] sample\n  ```\n\n" +
		"This is one item of the checklist in TODO.md. The other items are not part of this task. For context, it comes under:\n\n" +
		"> # Shop\n> Sells tea.\n> ## Cart\n> Use cents.\n> Backend:\n> - Totals\n"
	if items[0].Prompt != want || items[0].Line != 12 {
		t.Errorf("line %d:\n%s", items[0].Line, items[0].Prompt)
	}
}

func TestDependencies(t *testing.T) {
	for source, want := range map[string]string{
		"## Phase 1\n- [ ] a\n## Phase 2\n- [ ] b":  "[[] []]",
		"- [ ] 1.1 a\n- [ ] 1.2 b (depends on 1.1)": "[[] [0]]",
		"## Phase 1\n- [ ] T001 a\n- [ ] T002 [P] b\n### More\n- [ ] T003 [P] c\n- [ ] T004 d\n## Phase 2\n- [x] T005 e\n## Phase 3\n- [ ] T006 [P] f": "[[] [0] [0] [1 2] [3]]",
		"## Fase 1\n- [ ] T001 [P] a\n- [ ] T002 [P] b\n## Fase 2\n- [ ] T003 [P] c\n- [ ] T004 [P] d (depends on T003)":                               "[[] [] [4] [2 4] [0 1]]",
	} {
		if got := fmt.Sprint(Dependencies(read(t, source))); got != want {
			t.Errorf("%q: got %s, want %s", source, got, want)
		}
	}
}

func TestAThousandItemsStayLinear(t *testing.T) {
	var source strings.Builder
	for i := range 1000 {
		if i%500 == 0 {
			fmt.Fprintf(&source, "## Phase %d\n%s\n", i, strings.Repeat("A long introduction.\n", 500))
		}
		fmt.Fprintf(&source, "- [ ] T%03d [P] Port a file\n", i)
	}
	items := read(t, source.String())
	edges := 0
	for _, waits := range Dependencies(items) {
		edges += len(waits)
	}
	if size := len(text.JSON(items)); len(items) != 1000 || edges != 1000 || size > 2000*len(items) {
		t.Errorf("%d items, %d edges, %d bytes", len(items), edges, size)
	}
}

func TestTickFindsAnItemInAnEditedFile(t *testing.T) {
	const twins = "# A\n- [ ] test\n# B\n- [ ] test\n"
	for name, c := range map[string]struct {
		source       string
		item         int
		edited, want string // want is empty if the item must not be found
	}{
		"moved":           {"# A\n- [ ] a\n- [ ] b", 0, "# B\n- [x] b\n* [ ] a\n  note\n- [-] c", "# B\n- [x] b\n* [x] a\n  note\n- [-] c"},
		"removed":         {"- [ ] a\n- [ ] b", 0, "- [ ] b", ""},
		"reworded":        {"- [ ] add tax", 0, "- [ ] add more tax", ""},
		"reworded, id":    {"- [ ] T001 add tax", 0, "- [ ] T001 add more tax", "- [x] T001 add more tax"},
		"id reused":       {"- [ ] T001 add tax", 0, "- [ ] T001 add login", ""},
		"renumbered":      {"- [ ] 1.1 a", 0, "- [ ] 1.1 new\n- [ ] 1.2 a", "- [ ] 1.1 new\n- [x] 1.2 a"},
		"twin moved":      {twins, 0, "# B\n- [ ] test\n# A\n- [ ] test", "# B\n- [ ] test\n# A\n- [x] test"},
		"twin removed":    {twins, 0, "# B\n- [ ] test", ""},
		"id twin removed": {"- [ ] 1.1 a\n- [ ] 2.1 a", 0, "- [ ] 2.1 a", ""},
		"copy":            {"- [ ] a\n- [ ] a\n- [ ] a", 1, "- [x] a\n- [ ] a\n- [ ] a", "- [x] a\n- [x] a\n- [ ] a"},
		"copy removed":    {"- [ ] a\n- [ ] a", 0, "- [ ] a", ""},
		"steps":           {"- [ ] a\n  - [] s", 0, "- [ ] a\n  - [ ] new\n  - [] s", "- [x] a\n  - [ ] new\n  - [x] s"},
		"now an example":  {"- [ ] a", 0, "```\n- [ ] a\n```", ""},
	} {
		var item Item
		if err := json.Unmarshal(text.JSON(read(t, c.source)[c.item]), &item); err != nil {
			t.Fatal(err)
		}
		got, found := Tick([]byte(c.edited), item)
		if found != (c.want != "") || found && string(got) != c.want || !found && string(got) != c.edited {
			t.Errorf("%s: got %q, %v", name, got, found)
		}
	}
}

func TestTickKeepsTheEncodingAndLineEndings(t *testing.T) {
	const source = "# 字\u5b0a\u0d5b🙂\r\n\r- [ ] a \n-\u00a0[%s] b [ ]\r\n- [ ] c"
	for _, encode := range []func(string) (string, error){
		unicode.UTF8.NewEncoder().String,
		unicode.UTF8BOM.NewEncoder().String,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String,
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String,
	} {
		before, _ := encode(fmt.Sprintf(source, "\u00a0"))
		want, _ := encode(fmt.Sprintf(source, "x"))
		if got, _ := Tick([]byte(before), read(t, before)[1]); string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// documented returns the example at the top of the docs' page.
func documented(t testing.TB) string {
	page, err := os.ReadFile("../../../docs/reference/checklists.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(page), "```markdown\n")
	example, _, _ = strings.Cut(example, "```")
	return example
}

func TestTheExampleInTheDocs(t *testing.T) {
	const want = "tax=tax: Add sales tax to the total; Reject an empty cart; <tax"
	if got := summary(read(t, documented(t))); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

var anyBox = regexp.MustCompile(`\[[^\[\]\n]*\]`)

// checkTicking ticks each item in turn. Only boxes may change, and only that item may go.
func checkTicking(t *testing.T, data []byte) {
	items, err := Read(data, "TODO.md")
	if err != nil {
		return
	}
	withoutMarks := func(data []byte) string {
		source, _ := text.Decode(data, "")
		return anyBox.ReplaceAllString(source, "[]")
	}
	openLines := func(data []byte) (lines []int) {
		doc, _ := parse(data, "")
		for _, b := range doc.boxes {
			if b.task == b {
				lines = append(lines, b.line)
			}
		}
		return lines
	}
	for _, item := range items[:min(len(items), 20)] {
		ticked, found := Tick(data, item)
		if !found || withoutMarks(ticked) != withoutMarks(data) {
			t.Fatalf("%q became %q, %v", data, ticked, found)
		}
		if again, found := Tick(ticked, item); !found || !bytes.Equal(again, ticked) {
			t.Fatalf("%q, ticked again, became %q, %v", ticked, again, found)
		}
		if got := openLines(ticked); !reflect.DeepEqual(append([]int{item.Line - 1}, got...), openLines(data)) {
			t.Fatalf("%q has open items on lines %v", ticked, got)
		}
		data = ticked
	}
}

func FuzzReadAndTick(f *testing.F) {
	f.Add([]byte("- [ ] T001 a\n- [ ] T002 b\n- [ ] T003 c\n## Dependencies\n- T003 needs T001-T002 before it can start; T001 → T002\n"))
	for _, c := range readable {
		f.Add([]byte(c.source))
	}
	f.Add([]byte(documented(f)))
	f.Add([]byte("\xff\xfe[\x00]\x00 \x00a\x00"))
	f.Fuzz(checkTicking)
}
