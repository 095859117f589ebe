package rules

import (
	"slices"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/spec"
)

// A manifest names the same packages with Windows line ends.
func FuzzDependencies(f *testing.F) {
	files := []string{"go.mod", "package.json", "Cargo.toml", "pyproject.toml", "requirements.txt"}
	for i, seed := range []string{
		"module a\nrequire b.example/c v1.0.0\n",
		`{"dependencies": {"a": "npm:@b/c@1", "d": "1"}}`,
		"[dependencies]\na = { package = \"b\" }\n[target.x.dev-dependencies]\nc = \"1\"\n",
		"[project]\ndependencies = [\"A_b[c]>=1\"]\n[dependency-groups]\nd = [\"e\", {include-group = \"f\"}]\n",
		"# a\nb==1 \\\n  --hash=x\n-e git+https://c.example/d\n",
	} {
		f.Add(uint8(i), seed)
	}
	f.Fuzz(func(t *testing.T, kind uint8, source string) {
		file := files[int(kind)%len(files)]
		want, err := dependencies(file, source)
		if err != nil || strings.Contains(source, "\r") || strings.Contains(source, `"""`) || strings.Contains(source, `'''`) {
			t.Skip()
		}
		if file == "go.mod" && strings.Contains(source, "\\\n") { // Go's own parser lets a backslash escape only the bare line end
			t.Skip()
		}
		if got, err := dependencies(file, strings.ReplaceAll(source, "\n", "\r\n")); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

// A rule's command is found as its author wrote it, in each kind of quotes, so that its scripts are frozen.
func FuzzCommands(f *testing.F) {
	f.Add("sh \"a b\" 'c' `d` \\n ${e}\n\tf")
	f.Fuzz(func(t *testing.T, command string) {
		for _, quote := range []string{`"`, "'", "`"} {
			literal := quote + strings.NewReplacer(`\`, `\\`, quote, `\`+quote, "\n", `\n`, "$", `\$`).Replace(command) + quote
			for _, call := range []string{"mustPass(", `passBefore(["git push"], // why` + "\n"} {
				source := call + literal + ")"
				if got := Commands(spec.Rules{Files: map[string]string{"a.ts": source}}); !slices.Contains(got, command) {
					t.Errorf("%s gives %q", source, got)
				}
			}
		}
	})
}
