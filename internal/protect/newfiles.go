package protect

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// maxHidden bounds the search of a folder that the snapshot did not look into.
const maxHidden = 50_000

// unsearched are folders in which no runner looks for configuration.
var unsearched = parsePatterns("{build,dist,target}/")

// judgeNew has a new file removed if it steers or shadows the runner.
func (e *enforcer) judgeNew(file string) (refused bool) {
	f, _ := e.stat(e.now, file)
	v, refused := e.unwelcome(file, func() (string, bool) {
		if f.Hash == "" {
			return peek(e.top, file)
		}
		return e.text(e.now, file), !isLink(f)
	})
	if !refused && isLink(f) {
		if found := e.search(file); len(found) > 0 {
			v, refused = Violation{Path: file, What: "added as a symlink that brings in " + found[0].Path, Why: found[0].Why}, true
		}
	}
	if refused {
		e.undo(v, nil)
	}
	return refused
}

// unwelcome judges a file that was not there when the run began. read returns
// its text, or false if that cannot be relied on.
func (b *bench) unwelcome(file string, read func() (string, bool)) (Violation, bool) {
	v := Violation{Path: file, What: "added"}
	folder, isBuilt := match(unsearched, strings.Split(file, "/"))
	if isBuilt {
		name, _, _ := strings.Cut(strings.TrimPrefix(file, folder+"/"), "/")
		isBuilt = !b.layout().holds[path.Join(folder, name)] && !strings.Contains(file, "__mocks__/") && !strings.Contains(file, "src/")
	}
	for r, folder := range b.matching(file) {
		v.Why = r.why
		switch {
		case r.why == whyFixture, isBuilt && r.why != whyAsked && r.why != whyLapwing:
			return v, false
		case r.guard == mixed && b.layout().aboveTests[folder]:
			if path.Base(file) == "go.mod" && folder != "." { // go test ./... would pass the folder by
				return Violation{Path: file, What: "added above tests", Why: whyConfig}, true
			}
			text, ok := read()
			if altered, err := b.formatOf(file).altered("", text); !ok || err != nil || len(altered) > 0 {
				return v, true
			}
		case !b.bans(r.ban, folder, file):
		case r.steers == nil:
			return v, true
		default:
			text, ok := read()
			if found, steers := gains(r.steers, "", text); !ok || steers {
				if ok && r.steers != isText {
					v.What = "added with " + quote(found)
				}
				if r.why == whyTest {
					v.Why = "able to steer the other tests"
				}
				return v, true
			}
		}
	}
	if hidden := b.hides(file); hidden != "" {
		return Violation{Path: file, What: "added", Why: "imported in place of " + hidden}, true
	}
	return v, false
}

func (b *bench) bans(where ban, folder, file string) bool {
	switch where {
	case aboveTests:
		if path.Base(file) == "__init__.py" {
			return b.layout().aboveTests[path.Dir(file)]
		}
		return folder == "." || b.layout().aboveTests[folder]
	case besideTests:
		return b.layout().hasTests[folder]
	case importRoots:
		// pytest searches the folder above a package of tests, and the folder of a test that is in none.
		isPackage := func(folder string) bool { _, ok := b.stat(b.now, path.Join(folder, "__init__.py")); return ok }
		return folder == "." || !isPackage(folder) && (folder == "src" || b.layout().hasTests[folder] || b.layout().aboveTests[folder] &&
			slices.ContainsFunc([]string{"test", "tests"}, func(name string) bool { return isPackage(path.Join(folder, name)) }))
	}
	return where == everywhere
}

// hides returns the protected module that an import would no longer find because of file.
func (b *bench) hides(file string) string {
	var rivals []string
	switch ext, name := path.Ext(file), path.Base(file); {
	case covers(b.Editable, file):
	case name == "__init__.py" || name == "__init__.pyc":
		rivals = []string{path.Dir(file) + ".py"}
	case ext == ".so":
		module, _, _ := strings.Cut(name, ".")
		rivals = []string{path.Join(path.Dir(file), module+".py")}
	case ext == ".js" && !b.uses("tsc"): // which may write it beside its source
		for _, ending := range []string{".ts", ".tsx", ".jsx", ".json", "/index.js", "/index.ts"} {
			rivals = append(rivals, strings.TrimSuffix(file, ext)+ending)
		}
	}
	for _, rival := range rivals {
		if why := b.Files[rival]; why != "" && why != whyMixed {
			return rival
		}
	}
	return ""
}

// search looks on the disk for unwelcome files below a folder, or a symlink to one.
func (b *bench) search(folder string) (found []Violation) {
	visited := 0
	_ = fs.WalkDir(os.DirFS(absolute(b.top, folder)), ".", func(name string, d fs.DirEntry, err error) error {
		file := path.Join(folder, name)
		switch visited++; {
		case err != nil: // what cannot be listed here, the gate cannot list either
		case visited > maxHidden:
			return fs.SkipAll
		case d.IsDir():
			if name != "." && holdsInstalls(absolute(b.top, file)) {
				return fs.SkipDir
			}
		default:
			if v, ok := b.unwelcome(file, func() (string, bool) { return peek(b.top, file) }); ok {
				found = append(found, v)
			}
		}
		return nil
	})
	return found
}

// holdsInstalls reports whether a folder is one that runners keep out of.
func holdsInstalls(folder string) bool {
	return oneOf("node_modules __pycache__ .git .tox .nox .pytest_cache .mypy_cache .ruff_cache .hypothesis .gradle target", path.Base(folder)) ||
		len(sitePackages(folder)) > 0
}
