package census

import (
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// goSource is what the test files of a Go package declare.
type goSource struct {
	tests   map[string]goTest
	hasMain bool
	guarded bool // its TestMain may leave without running them
}

type goTest struct {
	file   string
	always bool // it is a Test function that no build constraint can leave out
}

var goTestName = regexp.MustCompile(`^Test($|\P{Ll})`)

// parseGoTests reads the test files in a folder of the workspace. What it cannot
// read or parse it passes over, since go test says so better.
func (t *Taker) parseGoTests(dir string) goSource {
	source := goSource{tests: map[string]goTest{}}
	entries, _ := fs.ReadDir(os.DirFS(t.plan.Dir), dir)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if !strings.HasSuffix(name, "_test.go") {
			continue
		}
		data, err := t.read(name)
		if err != nil {
			continue
		}
		file, _ := parser.ParseFile(token.NewFileSet(), name, data, parser.SkipObjectResolution)
		noPlatform := build.Context{GOOS: "none", GOARCH: "none"}
		always, _ := noPlatform.MatchFile(filepath.Join(t.plan.Dir, dir), entry.Name())
		always = always && !strings.Contains(string(data[:max(file.Package-1, 0)]), "go:build")
		for _, decl := range file.Decls {
			fn, ok := decl.(*ast.FuncDecl)
			switch {
			case !ok || fn.Recv != nil || fn.Body == nil || source.tests[fn.Name.Name].always:
			case fn.Name.Name == "TestMain":
				source.hasMain, source.guarded = true, source.guarded || leavesEarly(fn)
			case goTestName.MatchString(fn.Name.Name):
				source.tests[fn.Name.Name] = goTest{name, always}
			case strings.HasPrefix(fn.Name.Name, "Example"), strings.HasPrefix(fn.Name.Name, "Fuzz"):
				source.tests[fn.Name.Name] = goTest{file: name}
			}
		}
	}
	return source
}

// leavesEarly reports whether a TestMain can succeed before it hands on its *testing.M.
func leavesEarly(fn *ast.FuncDecl) (leaves bool) {
	run := ""
	if params := fn.Type.Params.List; len(params) == 1 && len(params[0].Names) == 1 {
		run = params[0].Names[0].Name
	}
	running := false
	ast.Inspect(fn.Body, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			return false
		case *ast.Ident:
			running = running || n.Name == run
		case *ast.ReturnStmt:
			leaves = leaves || !running
		case *ast.CallExpr:
			leaves = leaves || !running && types.ExprString(n) == "os.Exit(0)"
		}
		return true
	})
	return leaves
}

// surveyGo completes a red baseline from the source. It enrols the tests of the
// packages that did not build. It also notes the packages whose TestMain already
// decides whether they run, in case the command never got as far as them.
func (t *Taker) surveyGo() {
	imports := map[string]string{} // by folder
	_ = fs.WalkDir(os.DirFS(t.plan.Dir), ".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil
		}
		if name := entry.Name(); dir != "." && (name[0] == '.' || slices.Contains([]string{"vendor", "testdata", "node_modules"}, name)) {
			return fs.SkipDir
		}
		mod, _ := t.read(path.Join(dir, "go.mod"))
		if module := modfile.ModulePath(mod); module != "" {
			imports[dir] = module
		} else if parent, ok := imports[path.Dir(dir)]; ok {
			imports[dir] = parent + "/" + entry.Name()
		} else {
			return nil
		}
		source, tests := t.parseGoTests(dir), Set{}
		for name, test := range source.tests {
			id := ID{Suite: dir, Name: name}
			switch _, reported := t.tests[id]; {
			case reported:
			case source.guarded:
				tests[id] = Entry{Evaded, test.file}
			case t.unbuilt[imports[dir]] && test.always:
				tests[id] = Entry{Unrun, test.file}
			}
		}
		t.take(tests)
		return nil
	})
}
