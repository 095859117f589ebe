package protect

import (
	"encoding/json"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// A tracer finds what the gate runs by reading its commands. It runs nothing.
type tracer struct {
	tree
	top  string // the workspace's folder
	vars map[string]string
	seen map[string]bool // what has been followed, so that cycles end

	tools, scripts, suites, tasks map[string]bool

	manifests map[string]bool // the files that say what a task or a named program runs

	// These are for imports.go.
	followsImports bool
	editable       []string
	modules        map[string]bool // the paths, less any ending, at which Python looks for an import

	commands int // how many simple commands it has met
	purpose  Purpose
}

// A place is where a command runs.
type place struct {
	dir      string // the working folder
	home     string // the folder of the script that holds the command
	consumed bool   // its output, and not only its exit code, is judged
}

// trace follows the gate's commands through a snapshot, and returns its files too.
func trace(r *reader, snapshot string, gates []string) (*tracer, []workspace.File, error) {
	files, err := r.ws.Files(snapshot)
	if err != nil {
		return nil, nil, err
	}
	t := newTracer(r.ws.Dir(), newSnapshotTree(r, snapshot, files))
	t.run(gates)
	return t, files, r.err
}

func newTracer(top string, files tree) *tracer {
	return &tracer{
		tree: files, top: top, vars: map[string]string{}, seen: map[string]bool{},
		tools: map[string]bool{}, scripts: map[string]bool{}, suites: map[string]bool{}, tasks: map[string]bool{},
		manifests: map[string]bool{}, modules: map[string]bool{},
	}
}

// atTop is where a command of the user's starts.
var atTop = place{dir: ".", home: "."}

func (t *tracer) run(commands []string) {
	for _, command := range commands {
		t.shell(command, atTop)
	}
}

// ScriptGlobs returns a glob for each file of a snapshot that decides what some shell commands run.
// It is for work with no gate, which freezes whole files: a package.json too, if they run its scripts.
func ScriptGlobs(ws *workspace.Workspace, snapshot string, commands []string) (globs []string, err error) {
	t, _, err := trace(&reader{ws: ws}, snapshot, commands)
	if err != nil {
		return nil, err
	}
	globs = literalGlobs(slices.Sorted(maps.Keys(t.scripts)))
	if len(t.tasks) > 0 {
		globs = append(globs, "package.json")
	}
	return globs, nil
}

func literalGlobs(files []string) (globs []string) {
	for _, file := range files {
		globs = append(globs, text.EscapeGlob(file))
	}
	return globs
}

func (t *tracer) fill(p *Pins) {
	p.Tools, p.Scripts = slices.Sorted(maps.Keys(t.tools)), slices.Sorted(maps.Keys(t.scripts))
	p.Suites, p.Tasks = slices.Sorted(maps.Keys(t.suites)), slices.Sorted(maps.Keys(t.tasks))
}

// first reports whether this is the first time that it is given these words.
func (t *tracer) first(words ...string) bool {
	key := strings.Join(words, "\x00")
	defer func() { t.seen[key] = true }()
	return !t.seen[key]
}

func (t *tracer) read(file string) string { return plain(t.content(file)) }

func (t *tracer) has(file string) bool {
	_, found := t.file(file)
	return found
}

// shell follows every command in a piece of shell code, whichever branch it is on.
func (t *tracer) shell(code string, at place) {
	if !t.first("shell", code, at.dir, at.home) {
		return
	}
	file, err := text.ParseShell(plain(code))
	if err == nil {
		t.walk(file, code, &at)
	} else if strings.Contains(code, "\n") { // another shell's dialect: take what can be read
		for line := range strings.SplitSeq(code, "\n") {
			t.shell(line, at)
		}
	}
}

func (t *tracer) walk(node syntax.Node, code string, at *place) {
	apart := func(consumed bool, stmts ...*syntax.Stmt) {
		inner := *at
		inner.consumed = consumed
		for _, s := range stmts {
			t.walk(s, code, &inner)
		}
	}
	syntax.Walk(node, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Subshell:
			apart(at.consumed, n.Stmts...)
			return false
		case *syntax.CmdSubst:
			apart(true, n.Stmts...)
			return false
		case *syntax.ProcSubst:
			apart(true, n.Stmts...)
			return false
		case *syntax.BinaryCmd:
			if n.Op == syntax.Pipe || n.Op == syntax.PipeAll {
				next, _ := n.Y.Cmd.(*syntax.CallExpr)
				apart(at.consumed || next == nil || len(next.Args) == 0 || !oneOf(pagers, next.Args[0].Lit()), n.X)
				apart(at.consumed, n.Y)
				return false
			}
		case *syntax.Assign:
			if n.Name != nil && n.Value != nil {
				t.vars[n.Name.Value] = strings.Join(t.expand(n.Value), " ")
			}
		case *syntax.WordIter:
			t.vars[n.Name.Value] = strings.Join(t.expand(n.Items...), " ")
		case *syntax.Stmt:
			if call, ok := n.Cmd.(*syntax.CallExpr); ok {
				t.call(t.expand(call.Args...), n.Redirs, code, at)
			}
		}
		return true
	})
}

// pagers pass output on without judging it.
const pagers = "tee tail head cat"

func (t *tracer) call(args []string, redirects []*syntax.Redirect, code string, at *place) {
	if len(args) == 0 {
		return
	}
	if args[0] == "cd" || args[0] == "pushd" {
		at.dir = t.folder(args[len(args)-1], *at)
		return
	}
	here := *at
	for _, r := range redirects {
		file := strings.Join(t.expand(r.Word), " ")
		if r.Op == syntax.RdrIn {
			args = append(args, file)
		} else if r.Op != syntax.DplOut && file != "/dev/null" && strings.Count(code, file) > 1 {
			here.consumed = true // written to a file that is read later
		}
	}
	t.command(args, here)
}

// expand returns what words stand for. What only running could tell is left out.
func (t *tracer) expand(words ...*syntax.Word) (fields []string) {
	config := &expand.Config{
		Env:       expand.FuncEnviron(func(name string) string { return t.vars[name] }),
		CmdSubst:  func(io.Writer, *syntax.CmdSubst) error { return nil },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", nil },
	}
	for _, word := range words {
		more, _ := expand.Fields(config, word)
		fields = append(fields, more...)
	}
	return fields
}

// candidates lists what a word may mean. One that began with something unknown,
// as "$(dirname "$0")/lib.sh" does, is tried beside the script and at the top.
func (t *tracer) candidates(word string, at place) []string {
	if inside, ok := strings.CutPrefix(word, t.top+"/"); ok {
		return []string{path.Clean(inside)}
	}
	if path.IsAbs(word) {
		return []string{path.Join(at.home, word), path.Join(at.dir, word), path.Join(".", word)}
	}
	return []string{path.Join(at.dir, word), path.Join(at.home, word), path.Clean(word)}
}

func (t *tracer) folder(word string, at place) string {
	if word == "" {
		return at.home
	}
	for _, dir := range t.candidates(word, at) {
		if t.isFolder(dir) {
			return dir
		}
	}
	return at.dir
}

// find returns the files that a word names: one, a glob's, or a loop variable's.
func (t *tracer) find(word string, at place) (found []string) {
	for _, file := range t.candidates(word, at) {
		if t.has(file) {
			return []string{file}
		}
		if strings.Contains(file, "*") {
			for _, name := range t.names() {
				if doublestar.MatchUnvalidated(file, name) {
					found = append(found, name)
				}
			}
			if found != nil {
				return found
			}
		}
	}
	if words := strings.Fields(word); len(words) > 1 {
		for _, word := range words {
			found = append(found, t.find(word, at)...)
		}
	}
	return found
}

var (
	// setting finds the code that a runner's configuration has it load.
	setting = lazy.Regexp(`\b(setupFiles\w*|global(Setup|Teardown)|testEnvironment|testRunner|testSequencer|runner|reporters?|resolver|preset|require|file)["']?\s*[:=]\s*(\[[^\]]*\]|\S+)`)
	pathIn  = lazy.Regexp(`[\w./-]+`)
)

// followConfigs protects what the protected files lead to: the code that a
// runner's configuration loads, and the targets of symlinks.
func (t *tracer) followConfigs(whys map[string]string) {
	for file, why := range whys {
		if target := t.target(file); why != whyFixture && !holdsTests(why) && whys[target] == "" {
			t.scripts[target] = true
		}
		if why != whyConfig && path.Base(file) != "package.json" || path.Ext(file) == ".py" {
			continue
		}
		at := place{dir: path.Dir(file), home: path.Dir(file)}
		for _, m := range setting().FindAllStringSubmatch(t.configText(file), -1) {
			for _, word := range pathIn().FindAllString(m[3], -1) {
				t.protect(word, at)
			}
		}
	}
}

// protect adds a module or a configuration file to the gate's own.
func (t *tracer) protect(word string, at place) {
	for _, ext := range []string{"", ".js", ".cjs", ".mjs", ".ts", ".py"} {
		for _, file := range t.find(word+ext, at) {
			t.scripts[file] = true
		}
	}
}

// configText returns the part of a file that configures runners.
func (t *tracer) configText(file string) string {
	if path.Base(file) != "package.json" {
		return t.read(file)
	}
	var manifest struct{ Jest, Mocha, Ava json.RawMessage }
	_ = json.Unmarshal([]byte(t.read(file)), &manifest) // a broken one loads nothing
	return string(slices.Concat(manifest.Jest, manifest.Mocha, manifest.Ava))
}
