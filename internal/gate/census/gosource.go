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

// survey completes a red run from the source: it lists the tests of the packages
// that did not build. At the baseline it also notes the packages whose TestMain
// already decides whether they run, in case the command never got as far as them.
func (w *goWatcher) survey() {
	imports := map[string]string{} // by folder
	w.walk(func(dir string, entry fs.DirEntry) {
		if !entry.IsDir() {
			return
		}
		mod, _ := w.read(path.Join(dir, "go.mod"))
		if module := modfile.ModulePath(mod); module != "" {
			imports[dir] = module
		} else if parent, ok := imports[path.Dir(dir)]; ok {
			imports[dir] = parent + "/" + entry.Name()
		} else {
			return
		}
		isUnbuilt, isBaseline := w.unbuilt[imports[dir]], w.plan.Base == nil
		if isUnbuilt {
			w.leave(dir, Unbuilt)
		} else if !isBaseline {
			return
		}
		source, tests := w.parseGoTests(dir), Set{}
		for name, test := range source.tests {
			id := ID{Suite: dir, Name: name}
			switch _, reported := w.tests[id]; {
			case reported:
			case source.guarded && isBaseline:
				tests[id] = Entry{Outcome: Evaded, File: test.file}
			case isUnbuilt && test.always:
				tests[id] = Entry{Outcome: Unbuilt, File: test.file}
			}
		}
		w.take(tests)
	})
}
