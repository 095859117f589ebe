// Package detect finds a project's own test commands, to offer as a gate.
//
// It only reads files. The project may be a stranger's, and no sandbox is open yet,
// so asking a package manager would run that stranger's plugins unconfined.
package detect

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

// A Suite is one way to run a project's tests.
type Suite struct {
	// Run is the command. Once the dependencies are installed, it needs no network.
	Run string
	// Report is as in a check, for a runner whose tests are counted only through one.
	Report string
	// Install, if set, installs dependencies that are missing.
	Install string
}

// Suites returns the test commands of the project in dir, at least one for each of its languages.
// env is the user's environment. The error is about a manifest that cannot be understood.
func Suites(dir string, env []string) ([]Suite, error) {
	p := &project{dir: dir, env: env}
	var suites []Suite
	for _, find := range []func() (Suite, error){p.goModules, p.cargo, p.javaScript, p.jvm} {
		suite, err := find()
		if err != nil {
			return nil, err
		}
		if suite.Run != "" {
			suites = append(suites, suite)
		}
	}
	if p.has(pythonManifests...) {
		suites = append(suites, p.python()...)
	}
	if len(suites) == 0 {
		suites = p.makeTarget()
	}
	if len(suites) == 0 { // last, since projects in any language have a stray Python script
		suites = p.python()
	}
	return suites, nil
}

type project struct {
	dir string
	env []string
}

// has reports whether any of some globs matches.
func (p *project) has(globs ...string) bool {
	return slices.ContainsFunc(globs, func(pattern string) bool { return len(glob(p.dir, pattern)) > 0 })
}

// read returns a file's text, or nothing if it has none to give.
func (p *project) read(name string) string { return read(filepath.Join(p.dir, name)) }

// mentions reports whether a pattern is in a file that one of the globs matches.
func (p *project) mentions(pattern string, globs ...string) bool {
	wanted := regexp.MustCompile(pattern)
	for _, name := range globs {
		if slices.ContainsFunc(glob(p.dir, name), func(path string) bool { return wanted.MatchString(read(path)) }) {
			return true
		}
	}
	return false
}

func (p *project) getenv(name string) string { return text.Getenv(p.env, name) }

func (p *project) onPath(program string) bool {
	return slices.ContainsFunc(filepath.SplitList(p.getenv("PATH")), func(folder string) bool {
		return filepath.IsAbs(folder) && isProgram(filepath.Join(folder, program))
	})
}

// folders returns the project's folder, and those above it in the same repository.
// A package of a monorepo has its lock file and its dependencies up there.
func (p *project) folders() []string {
	var all []string
	for dir := p.dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		all = append(all, dir)
		if exists(filepath.Join(dir, ".git")) {
			return all
		}
	}
	return []string{p.dir}
}

// hasAbove reports whether one of those folders has a file.
func (p *project) hasAbove(name string) bool {
	return slices.ContainsFunc(p.folders(), func(dir string) bool { return exists(filepath.Join(dir, name)) })
}

// These keep a search quick in a folder that is no project, such as a user's home.
const (
	maxDepth   = 8
	maxEntries = 20_000
)

var notSource = []string{"node_modules", "vendor", "third_party", "site-packages", "testdata", "build", "dist", "target"}

// find returns the project's own files whose names match a pattern.
func (p *project) find(pattern string) (names []string) {
	wanted := regexp.MustCompile(pattern)
	entries := 0
	_ = fs.WalkDir(os.DirFS(p.dir), ".", func(name string, entry fs.DirEntry, err error) error { // what cannot be listed is passed over
		entries++
		switch {
		case entries > maxEntries:
			return fs.SkipAll
		case err != nil || name == ".":
		case !entry.IsDir():
			if wanted.MatchString(entry.Name()) {
				names = append(names, name)
			}
		case entry.Name()[0] == '.', slices.Contains(notSource, entry.Name()), strings.Count(name, "/") == maxDepth,
			exists(filepath.Join(p.dir, name, "pyvenv.cfg")):
			return fs.SkipDir
		}
		return nil
	})
	return names
}

// glob returns the paths under dir that match. Nothing in dir's own name is taken for a pattern.
func glob(dir, pattern string) (paths []string) {
	names, _ := fs.Glob(os.DirFS(dir), pattern) // the only error is a bad glob
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

func read(path string) string {
	content, _ := text.ReadFile(path, path) // a file that cannot be read gives no hint
	return content
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isProgram(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}
