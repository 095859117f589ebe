package script

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/machine/script/child"
)

// Whatever the compiler has printed, a diagnostic that follows is reported, and none is about another file.
func FuzzDiagnostics(f *testing.F) {
	f.Add("source/a.ts(1,2): error TS2322: No.\n  Why.\nother.ts(1,1): error TS1: No.")
	p := project{dir: "/tmp/p", top: "source", names: map[string]string{"source/a.ts": "a.ts"}}
	f.Fuzz(func(t *testing.T, output string) {
		problems := p.problems(output + "\nsource/a.ts(7,8): error TS1: Last.")
		if len(problems) == 0 || problems[len(problems)-1] != (Problem{"a.ts", 7, 8, "Last."}) {
			t.Fatalf("%#v", problems)
		}
		for _, problem := range problems {
			if problem.File != "a.ts" {
				t.Errorf("%#v", problem)
			}
		}
	})
}

// Whatever stack a script makes up, its trace is short, and names only its own files.
func FuzzTrace(f *testing.F) {
	program, err := Build(Source{Entry: "a.ts", Files: map[string]string{"a.ts": "function f() {\n  throw 1;\n}\nf();\n"}}, Library{})
	if err != nil {
		f.Fatal(err)
	}
	f.Add("at f (@:4:5)\nat @:0:0\nat @:99999999999999999999:1")
	f.Fuzz(func(t *testing.T, stack string) {
		trace := program.Trace(strings.ReplaceAll(stack, "@", child.ProgramName))
		if lines := strings.Fields(trace); len(lines) > framesShown || strings.Count(trace, "a.ts:") != len(lines) {
			t.Errorf("%q", trace)
		}
	})
}

// A tool that is called by its name is found, whatever comment or string comes before.
func FuzzMembers(f *testing.F) {
	f.Add("tools.x.y")
	f.Fuzz(func(t *testing.T, noise string) {
		source := fmt.Sprintf("import { tools } from 'lapwing'; /* %s */ log(%q); tools.a[\"b-c\"]();", strings.ReplaceAll(noise, "*", ""), noise)
		if got := fmt.Sprint(Members(Source{Files: map[string]string{"a.ts": source}}, "tools")); got != "[[a b-c]]" {
			t.Errorf("%s uses %s", source, got)
		}
	})
}
