package protect

import (
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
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

	// These are tried in this order after the name of a module: first as a file, and then as a folder.
	nodeEndings = []string{".js", ".json", ".node", ".ts", ".mjs", ".cjs"}
	nodeIndexes = []string{"index.js", "index.json", "index.node", "index.ts"}
)

// compiledPython matches, after a module's path, the compiled forms that Python prefers to its source.
const compiledPython = "{.*so,/__init__.*so,/__init__.pyc}"

// ProgramGlobs returns a glob for each file of a snapshot that some shell commands run or that those import,
// and for each that would be imported in place of one if it appeared.
func ProgramGlobs(ws *workspace.Workspace, snapshot string, commands []string) ([]string, error) {
	t, _, err := newTracer(ws, snapshot)
	if err != nil {
		return nil, err
	}
	t.followsImports = true
	t.modules = map[string]bool{}
	err = t.run(commands)
	globs := literalGlobs(slices.Sorted(maps.Keys(t.scripts)))
	for _, module := range literalGlobs(slices.Sorted(maps.Keys(t.modules))) {
		globs = append(globs, module+compiledPython)
	}
	return globs, err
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

// importNode protects the file that a module resolves to, and each absent one that Node would try first.
func (t *tracer) importNode(module, root string) {
	if !filepath.IsLocal(module) || !t.first("node", module, root) {
		return
	}
	stem, isScript := strings.CutSuffix(module, ".js")
	isTypeScript := isScript && t.importFile(stem+".ts", root) // as it names its own files
	// The glob for a folder's name would freeze all that is in it.
	if !t.folders[module] && t.importOrReserve(module, root) || isTypeScript {
		return
	}
	for _, ending := range nodeEndings {
		if module != "." && t.importOrReserve(module+ending, root) {
			return
		}
	}
	if manifest := path.Join(module, "package.json"); t.importOrReserve(manifest, root) {
		var fields struct{ Main string }
		if json.Unmarshal([]byte(t.read(manifest)), &fields) == nil && fields.Main != "" {
			t.importNode(path.Join(module, fields.Main), root)
		}
	}
	for _, index := range nodeIndexes {
		if t.importOrReserve(path.Join(module, index), root) {
			return
		}
	}
}

// importPython protects a module, the packages that lead to it, and what would take the place of any.
func (t *tracer) importPython(module, dir, root string) {
	if !t.followsImports || !pythonModule().MatchString(module) {
		return
	}
	name := strings.TrimLeft(module, ".")
	names := strings.FieldsFunc(name, func(c rune) bool { return c == '.' })
	if dots := len(module) - len(name); dots > 0 {
		folder := path.Join(dir, strings.Repeat("../", dots-1))
		if filepath.IsLocal(folder) {
			t.importOrReserve(path.Join(folder, "__init__.py"), root)
			t.importPythonFrom(folder, names, root)
		}
		return
	}
	t.importPythonFrom(root, names, root) // even a module of the standard library gives way to one beside the script

	installed := []string{".", "src"} // where a project is installed from
	hasIt := func(folder string) bool {
		stem := path.Join(folder, names[0])
		_, isFile := t.files[stem+".py"]
		return isFile || t.folders[stem]
	}
	if slices.ContainsFunc(installed, hasIt) {
		for _, folder := range installed {
			if folder == "." || t.folders[folder] {
				t.importPythonFrom(folder, names, root)
			}
		}
	}
}

// importPythonFrom follows a module's names down from one folder. For each, Python
// takes a package, or else a file, or else a plain folder.
func (t *tracer) importPythonFrom(folder string, names []string, root string) {
	for _, name := range names {
		folder = path.Join(folder, name)
		t.modules[folder] = true
		if t.importOrReserve(folder+"/__init__.py", root) {
			continue
		}
		if t.importOrReserve(folder+".py", root) || !t.folders[folder] {
			return
		}
	}
}

// importOrReserve is importFile, but a file that is missing must stay so.
func (t *tracer) importOrReserve(file, root string) bool {
	t.scripts[file] = true
	return t.importFile(file, root)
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
