package protect

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// What a gate's script imports is the work, and runs in the sandbox. A command that runs outside
// it must load nothing that an agent has written, so there the imports are followed too.

var (
	// pythonImport's groups are the module after "from", and the list after "import".
	pythonImport = lazy.Regexp(`(?m)(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|[\w., \t*]+)`)
	pythonModule = lazy.Regexp(`^[\w.]+$`)
	nodeImport   = lazy.Regexp("\\b(?:require|import|from)\\s*\\(?\\s*[\"'`](\\.[^\"'`\\n]*)[\"'`]")

	// nodeEndings are tried in this order after the name of a module.
	nodeEndings = []string{"", ".js", ".json", ".ts", ".mjs", ".cjs", "/index.js", "/index.ts"}
)

// ProgramGlobs returns a glob for each file of a snapshot that some shell commands run or that those import,
// and for each that would be imported in place of one if it appeared.
func ProgramGlobs(ws *workspace.Workspace, snapshot string, commands []string) ([]string, error) {
	t, _, err := newTracer(ws, snapshot)
	if err != nil {
		return nil, err
	}
	t.followsImports = true
	err = t.run(commands)
	return literalGlobs(slices.Sorted(maps.Keys(t.scripts))), err
}

// imports protects what the code of a file imports. root is the folder in which Python looks first.
func (t *tracer) imports(code, file, root string) {
	if !t.followsImports {
		return
	}
	dir := path.Dir(file)
	for _, m := range nodeImport().FindAllStringSubmatch(code, -1) {
		t.importNode(path.Join(dir, m[1]), root)
	}
	if oneOf(".js .mjs .cjs .ts", path.Ext(file)) { // anything else may be either, by its first line
		return
	}
	for _, m := range pythonImport().FindAllStringSubmatch(code, -1) {
		from := m[1]
		if from != "" {
			t.importPython(from, dir, root)
		}
		if from != "" && !strings.HasSuffix(from, ".") {
			from += "."
		}
		for item := range strings.SplitSeq(strings.Trim(m[2], "()"), ",") {
			if words := strings.Fields(item); len(words) > 0 {
				t.importPython(from+words[0], dir, root)
			}
		}
	}
}

func (t *tracer) importNode(module, root string) {
	if stem, ok := strings.CutSuffix(module, ".js"); ok { // as TypeScript names its own files
		t.importFile(stem+".ts", root)
	}
	for _, ending := range nodeEndings {
		if t.importFile(module+ending, root) {
			return
		}
	}
}

// importPython protects a module, and the packages that lead to it.
func (t *tracer) importPython(module, dir, root string) {
	if !t.followsImports || !pythonModule().MatchString(module) {
		return
	}
	name := strings.TrimLeft(module, ".")
	names := strings.Split(name, ".")
	folders := []string{root, ".", "src"} // the last two are where a project is installed from
	if dots := len(module) - len(name); dots > 0 {
		folders = []string{path.Join(dir, strings.Repeat("../", dots-1))}
	} else { // even a module of the standard library gives way to one beside the script
		t.scripts[path.Join(root, names[0]+".py")] = true
		t.scripts[path.Join(root, names[0], "__init__.py")] = true
	}
	for _, folder := range folders {
		for _, name := range names {
			folder = path.Join(folder, name)
			t.importFile(folder+".py", root)
			t.importFile(folder+"/__init__.py", root)
		}
	}
}

// importFile protects a file and what it imports, and reports whether there is one.
func (t *tracer) importFile(file, root string) bool {
	if _, ok := t.files[file]; !ok {
		return false
	}
	if t.first("import", file, root) {
		t.scripts[file] = true
		t.scripts[t.target(file)] = true
		t.imports(t.read(file), file, root)
	}
	return true
}
