package program

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/machine/cache"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

func programOf(t *testing.T, source string, tools ...service.Tool) Program {
	t.Helper()
	loaded, err := FromText(source)
	if err != nil {
		t.Fatal(err)
	}
	return Program{World: World{Catalog: service.Catalog{Tools: tools}}, Source: loaded}
}

// checkIn makes a check with the cache in dir, and says how it ended. One that the cache answers is
// told by its working with no folder for temporary files, which the compiler needs.
func checkIn(t *testing.T, dir string, p Program, grant []string) string {
	t.Helper()
	testenv.Checker(t, script.Checker)
	temporary := os.TempDir()
	t.Setenv("TMPDIR", dir+"/missing")
	err := p.Check(t.Context(), cache.New(dir), grant, true)
	t.Setenv("TMPDIR", temporary)
	if err == nil {
		return "cached"
	}
	if p.Check(t.Context(), cache.New(dir), grant, true) != nil {
		return "refused"
	}
	return "passed"
}

func TestACheckServesEveryInputOfItsType(t *testing.T) {
	dir := t.TempDir()
	p := programOf(t, "export default (input: { ids: number[]; mode?: 'fast'; order?: `o${number}` }) => input;")
	for _, c := range [][2]string{
		{`{"ids": [1]}`, "passed"},
		{`{"ids": [7, 8.5]}`, "cached"},
		{`{"ids": ["7"]}`, "refused"},
		{`{"ids": [7], "further": 1}`, "refused"},
		{`{"ids": [11], "mode": "fast"}`, "passed"},
		{`{"ids": [12], "mode": "fast"}`, "cached"},
		{`{"ids": [12], "mode": "slow"}`, "refused"},
		{`{"ids": [], "order": "o1"}`, "passed"},
		{`{"ids": [], "order": "o1"}`, "cached"},
		{`{"ids": [], "order": "x1"}`, "refused"},
	} {
		p.Input = json.RawMessage(c[0])
		if got := checkIn(t, dir, p, Least); got != c[1] {
			t.Errorf("%s is %s, and should be %s", c[0], got, c[1])
		}
	}
}

func TestACheckServesNoOtherSourceGrantOrSchema(t *testing.T) {
	const source = `import { tools } from "lapwing"; export default async (): Promise<number> => tools.shop.count();`
	count := func(kind string) service.Tool {
		return service.Tool{Name: "shop.count", Input: []byte(`{}`), Output: fmt.Appendf(nil, `{"type": %q}`, kind)}
	}
	dir := t.TempDir()
	grant := []string{"shop.count"}
	got := []string{
		checkIn(t, dir, programOf(t, source, count("number")), grant),
		checkIn(t, dir, programOf(t, source, count("number")), grant),
		checkIn(t, dir, programOf(t, source, count("string")), grant),
		checkIn(t, dir, programOf(t, source, count("number")), Least),
		checkIn(t, dir, programOf(t, strings.Replace(source, "number", "string", 1), count("number")), grant),
	}
	if fmt.Sprint(got) != "[passed cached refused refused refused]" {
		t.Error(got)
	}
}

func TestLargeResultsAreTrimmedOnlyWhereThePlanCannotGetThem(t *testing.T) {
	large := fmt.Appendf(nil, `{"description": %q}`, strings.Repeat("x", maxSpareResults))
	for body, want := range map[string]string{
		`tools.s.a() // and no other tools`:    "[s.a]",
		`tools["s"]["b-c"]()`:                  "[s.b-c]",
		`tools.s[name]()`:                      "[s.a s.b-c]",
		`use(tools)`:                           "[s.a s.b-c]",
		`import { tools as t } from "lapwing"`: "[s.a s.b-c]",
		`agent("Work.", { uses: ["s.*"] })`:    "[s.a s.b-c]",
	} {
		p := programOf(t, `import { agent, tools } from "lapwing";`+body, service.Tool{Name: "s.a", Output: large}, service.Tool{Name: "s.b-c", Output: large})
		var typed []string
		for _, tool := range p.TrimmedCatalog().Tools {
			if len(tool.Output) == len(large) {
				typed = append(typed, tool.Name)
			}
		}
		if fmt.Sprint(typed) != want {
			t.Errorf("%s keeps the results of %s, and should keep those of %s", body, typed, want)
		}
	}
}
