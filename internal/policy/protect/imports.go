package protect

import (
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// What a gate's script imports is the work, and runs in the sandbox. A command that runs outside
// it must load nothing that an agent has written, so there the imports are followed too.

// pythonLetters is what the name of a module is made of.
const pythonLetters = `\pL\pN\pM_.`

var (
	// pythonImport's groups are the module after "from", and the list after "import".
	pythonImport = lazy.Regexp(`(?m)(?:^|[;:])[ \t\f]*(?:from\b[ \t]*([` + pythonLetters + `]+)[ \t]*)?\bimport\b[ \t]*` +
		`(\([` + pythonLetters + `,\s]*\)|[` + pythonLetters + `, \t*]+)`)
	pythonComment = lazy.Regexp(`#.*`)
	pythonModule  = lazy.Regexp(`^[` + pythonLetters + `]+$`)
	nodeImport    = lazy.Regexp("\\b(?:require|import|from)(?:[\\s(]|/\\*[^*\\n]*\\*/|//.*\\n)*[\"'`](\\.[^\"'`\\n]*)[\"'`]")

	// These are tried in this order after the name of a module: first as a file, and then as a folder.
	nodeEndings = []string{".js", ".json", ".node", ".ts", ".tsx", ".mjs", ".cjs"}
	nodeIndexes = []string{"index.js", "index.json", "index.node", "index.ts"}
)

// compiledPython matches, after a module's path, its compiled forms.
const compiledPython = "{.*so,.pyc,/__init__.*so,/__init__.pyc}"

// ProgramGlobs returns a glob for each file in the workspace dir that some shell commands run or that those import,
// and for each that would be imported in place of one if it appeared.
func ProgramGlobs(dir string, commands []string) []string {
	t := newImportTracer(dir)
	t.run(commands)
	return t.programGlobs()
}

func newImportTracer(dir string) *tracer {
	t := newTracer(dir, diskTree(dir))
	t.followsImports = true
	return t
}

func (t *tracer) programGlobs() []string {
	globs := literalGlobs(slices.Sorted(maps.Keys(t.scripts)))
	for _, module := range literalGlobs(slices.Sorted(maps.Keys(t.modules))) {
		globs = append(globs, module+compiledPython)
	}
	return globs
}

// isForPythonImport reports whether one of some globs only holds the place of a module.
func isForPythonImport(glob string, globs []string) bool {
	module := strings.TrimSuffix(strings.TrimSuffix(glob, ".py"), "/__init__")
	return strings.HasSuffix(glob, compiledPython) || slices.Contains(globs, module+compiledPython)
}

// isData reports whether a word among the arguments of an unknown program names a file that it may write to.
func (t *tracer) isData(word string, at place) bool {
	return t.followsImports && !slices.ContainsFunc(t.find(word, at), func(file string) bool {
		return service.IsCode(file) || strings.HasPrefix(t.read(file), "#!")
	})
}

// isScriptElsewhere reports whether a word that names nothing in the workspace is an interpreter's script, so that data follows it.
func (t *tracer) isScriptElsewhere(word string) bool {
	return t.followsImports && !strings.HasPrefix(word, "-") && (path.IsAbs(word) || service.IsCode(word))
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
	if oneOf(".js .jsx .mjs .cjs .ts .tsx .mts .cts .json", path.Ext(file)) { // anything else may be either, by its first line
		return
	}
	// Only a parser could tell a comment from a # in a string, so the code is read both ways.
	t.pythonImports(code, dir, root)
	t.pythonImports(strings.ReplaceAll(pythonComment().ReplaceAllString(code, ""), "\\\n", " "), dir, root)
}

func (t *tracer) pythonImports(code, dir, root string) {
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
	extension := path.Ext(module)
	source := strings.TrimSuffix(module, extension) + strings.Replace(extension, "js", "ts", 1)
	isTypeScript := oneOf(".js .jsx .mjs .cjs", extension) && t.importFile(source, root) // as it names its own files
	// The glob for a folder's name would freeze all that is in it.
	if !t.isFolder(module) && t.importOrReserve(module, root) || isTypeScript {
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

	for project := root; ; project = path.Dir(project) {
		if project == "." || t.has(project+"/pyproject.toml") {
			t.importInstalled(project, names, root)
		}
		if project == "." {
			return
		}
	}
}

// importInstalled follows a module of a project that is installed from its own folder.
func (t *tracer) importInstalled(project string, names []string, root string) {
	installed := []string{project, path.Join(project, "src")}
	hasIt := func(folder string) bool {
		stem := path.Join(folder, names[0])
		return t.has(stem+".py") || t.isFolder(stem)
	}
	if !slices.ContainsFunc(installed, hasIt) {
		return
	}
	for _, folder := range installed {
		if t.isFolder(folder) {
			t.importPythonFrom(folder, names, root)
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
		if t.importOrReserve(folder+".py", root) || !t.isFolder(folder) {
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
	if !t.has(file) {
		return false
	}
	if covers(t.editable, file) || !t.first("import", file, root) {
		return true
	}
	t.scripts[file] = true
	if target := t.target(file); target != file {
		t.importFile(target, root)
		if path.Base(target) == path.Base(file) { // a linked folder may be a cycle, with no end of names for one file
			return true
		}
	}
	if code := t.read(file); !strings.Contains(code, "\x00") {
		t.imports(code, file, root)
	}
	return true
}
