package protect

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lapwing/lapwing/internal/machine/workspace"
)

func projectFiles(f *testing.F) (files []txtar.File) {
	for project := range gates {
		archive, err := txtar.ParseFile("testdata/" + project + ".txtar")
		must(f, err)
		files = append(files, archive.Files...)
	}
	return files
}

// Whatever an agent writes, restoring gives a manifest with the original's test settings.
func FuzzMend(f *testing.F) {
	originals := map[string]string{}
	for _, file := range projectFiles(f) {
		if (Pins{}).matcher().ruleFor(file.Name).restriction == mixed {
			originals[file.Name] = string(file.Data)
			f.Add(file.Name, string(file.Data[:len(file.Data)/2]))
			f.Add(file.Name, string(slices.Concat(file.Data, file.Data)))
		}
	}
	f.Fuzz(func(t *testing.T, name, now string) {
		format, was := Pins{}.formatOf(name), originals[name]
		if altered, err := format.altered(was, format.restoreSettings(was, now)); len(altered) > 0 || err != nil {
			t.Errorf("still altered: %q, %v", altered, err)
		}
	})
}

// A makefile runs the same with Windows line ends, and no variable expands without bound.
func FuzzMakefile(f *testing.F) {
	f.Add("include a.mk\nT ?= pytest \\\n -q\nT += $(T)\n.PHONY: test\ntest lint: build; @$(T) $@\n\t-${T} $$x\n")
	f.Add("A = " + strings.Repeat("$(A)", 40) + "\nall:\n\t$(A)\n")
	read := func(source string) (all []string) {
		m := &makefile{vars: map[string]string{}, needs: map[string][]string{}, recipes: map[string][]string{}}
		m.parse(plain(source), func(word string) { all = append(all, word) })
		for _, line := range m.recipes[m.goal] {
			all = append(all, strings.Fields(m.expand(line, 0))...)
		}
		return append(append(all, m.goal), m.needs[m.goal]...)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if want, got := read(source), read(strings.ReplaceAll(source, "\n", "\r\n")); !strings.Contains(source, "\r") && !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// oneScript is a tree whose only file with any text is the script.
type oneScript struct {
	snapshotTree
	script, code string
}

func (o oneScript) content(name string) string {
	if name == o.script {
		return o.code
	}
	return ""
}

// An import is found in each way of writing it, whatever is in the comments around it and on the lines after it.
// All that any code leads to is a valid glob within the workspace.
func FuzzImports(f *testing.F) {
	f.Add("a), b \\", "from .... import (x,\nimport")
	f.Add(`*/ "`, `require("./[a]{b}/../../../c"); import "./\\"`)
	forms := map[string][]string{
		"ci/run.py": {
			"#%s\nimport lib.wanted",
			"import os, lib.wanted as w #%s",
			"#%s\nif x: from lib import wanted",
			"from lib import ( #%[1]s\n a, #%[1]s\n wanted,\n)",
			"#%s\nfrom lib \\\n import a, \\\n wanted",
			"#%s\nfrom .lib import(wanted)",
			"#%s\nfrom lib.wanted import*",
		},
		"ci/run.js": {
			"//%s\nconst w = require('./lib/wanted')",
			"import { //%s\n a } from\n\"./lib/wanted.js\"",
			"await import( //%s\n /* a hint */ `./lib/wanted.js`)",
		},
	}
	f.Fuzz(func(t *testing.T, comment, after string) {
		if strings.ContainsAny(comment, "\r\n") || strings.Contains(comment+after, "\x00") {
			return
		}
		for script, ways := range forms {
			wanted := "ci/lib/wanted" + filepath.Ext(script)
			files := newSnapshotTree(nil, "", []workspace.File{{Path: script}, {Path: wanted}})
			for _, way := range ways {
				code := fmt.Sprintf(way, comment) + "\n" + after
				tracer := newTracer("/project", oneScript{files, script, code})
				tracer.followsImports = true
				tracer.execute(script, false, atTop)
				globs := tracer.programGlobs()
				if !covers(globs, wanted) {
					t.Errorf("%q freezes only %q", code, globs)
				}
				for _, glob := range globs {
					if !doublestar.ValidatePattern(glob) || !filepath.IsLocal(glob) || covers([]string{glob}, "ci") {
						t.Errorf("%q gives the glob %q", code, glob)
					}
				}
			}
		}
	})
}

// Whatever else a gate's script has in it, the script that it runs first is frozen, and no folder or path outside the workspace is.
func FuzzGateScript(f *testing.F) {
	f.Add("cd ci && for f in *.sh; do . ../../$f; done | npm t; make -C .. -f")
	f.Add(". ..; . .; . ci")
	f.Add("if (\nuv run python -m ci.check <(eval 'sh -c')")
	f.Fuzz(func(t *testing.T, rest string) {
		files := newSnapshotTree(nil, "", []workspace.File{{Path: "gate.sh"}, {Path: "ci/check.sh"}})
		tracer := newTracer("/project", oneScript{files, "gate.sh", "sh ci/check.sh\n" + strings.ReplaceAll(rest, "\x00", "")})
		tracer.run([]string{"sh gate.sh"})
		if !tracer.scripts["ci/check.sh"] {
			t.Errorf("it freezes only %v", tracer.scripts)
		}
		for file := range tracer.scripts {
			if !filepath.IsLocal(file) || files.isFolder(file) {
				t.Errorf("it freezes %q", file)
			}
		}
	})
}
