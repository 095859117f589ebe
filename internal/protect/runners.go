package protect

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
)

const (
	// pythonRunners are frozen, in site-packages.
	pythonRunners = "pytest _pytest py.py pluggy iniconfig xdist pytest_* {pytest,pluggy}-*.dist-info nose2 _virtualenv.py __pycache__"
	// pythonDependencies are frozen while their version stays the same.
	pythonDependencies = "packaging pygments exceptiongroup tomli execnet coverage hypothesis mock"
	// startupModules are run by Python itself, if they exist.
	startupModules = "sitecustomize sitecustomize.py sitecustomize.pyc usercustomize usercustomize.py usercustomize.pyc"
	// systemTools are never installed in a project, where they would come first in PATH.
	systemTools = "sh bash env node npm npx make"
)

var (
	jsRunner   = lazily(`^(` + jsRunners + `)$`)
	pthImports = lazily(`(?m)^import[ \t]`)
)

func isRunner(name string) bool { return oneOf(runners, name) }

// sitePackages returns the package folders of a virtual environment.
func sitePackages(venv string) (folders []string) {
	if !exists(venv + "/pyvenv.cfg") {
		return nil
	}
	for _, python := range glob(venv+"/lib", "python* pypy*") {
		folders = append(folders, glob(python, "site-packages")...)
	}
	return folders
}

// runnerFiles returns the runner's files and folders in a virtual environment
// or a node_modules, each with the Version of its area.
func (p Pins) runnerFiles(folder string) map[string]string {
	found := map[string]string{}
	if path.Base(folder) == "node_modules" && p.uses("node") {
		p.addPackages(found, folder)
	}
	for _, site := range sitePackages(folder) {
		if !p.uses("python") {
			break
		}
		for _, file := range slices.Concat(glob(site, pythonRunners), glob(folder+"/bin", "python python3 python3.* pytest py.test activate")) {
			found[file] = ""
		}
		for name := range strings.FieldsSeq(startupModules + " __pycache__") {
			found[site+"/"+name] = ""
		}
		for name := range strings.FieldsSeq(pythonDependencies + " " + checkers) {
			if version := versionOf(site + "/" + name); version != "" && (p.uses(name) || oneOf(pythonDependencies, name)) {
				found[site+"/"+name] = version
			}
		}
		found[folder+"/pyvenv.cfg"] = ""
	}
	return found
}

// addPackages adds the runners and the gate's tools in modules, and all that they depend on.
func (p Pins) addPackages(found map[string]string, modules string) {
	var add func(name, from string, isTool bool)
	add = func(name, from string, isTool bool) {
		folder := resolvePackage(name, from, path.Dir(modules))
		real, err := filepath.EvalSymlinks(folder)
		if _, seen := found[folder]; seen || err != nil || !strings.Contains(real, "/node_modules/") || !within(path.Dir(modules), real) {
			return // a link to one of the project's own packages is the work
		}
		manifest := readPackage(folder)
		if found[folder] = manifest.Version; isTool || jsRunner().MatchString(name) {
			found[folder] = ""
		}
		for name := range manifest.Dependencies {
			add(name, real, false)
		}
	}
	for _, tool := range p.Tools {
		if target, err := filepath.EvalSymlinks(modules + "/.bin/" + tool); err == nil {
			names := strings.SplitN(strings.TrimPrefix(target, modules+"/"), "/", 3)
			if name := names[0]; strings.HasPrefix(name, "@") && len(names) > 1 {
				add(name+"/"+names[1], path.Dir(modules), true)
			} else if toolName().MatchString(name) && name[0] != '.' {
				add(name, path.Dir(modules), true)
			}
		}
	}
	for _, name := range packagesIn(modules) {
		if jsRunner().MatchString(name) {
			add(name, path.Dir(modules), true)
		}
	}
}

func packagesIn(modules string) (names []string) {
	for _, folder := range glob(modules, "*") {
		names = append(names, relative(modules, folder))
	}
	for _, scope := range glob(modules, "@*") {
		for _, folder := range glob(scope, "*") {
			names = append(names, relative(modules, folder))
		}
	}
	return names
}

// resolvePackage finds a package as Node does, going up from one folder to another.
func resolvePackage(name, from, top string) string {
	for ; within(top, from) && from != "/"; from = path.Dir(from) {
		if folder := path.Join(from, "node_modules", name); exists(folder) {
			return folder
		}
	}
	return ""
}

type packageJSON struct {
	Version      string
	Bin          any
	Dependencies map[string]any
}

func readPackage(folder string) (manifest packageJSON) {
	text, _ := peek(folder, "package.json")
	_ = json.Unmarshal([]byte(plain(text)), &manifest) // a broken one has no version
	return manifest
}

// versionOf returns the version of an installed package, or nothing.
func versionOf(folder string) string {
	if site, name := path.Split(folder); path.Base(site) == "site-packages" {
		found := glob(site, name+"-*.dist-info")
		if len(found) == 1 {
			return path.Base(found[0])
		}
		return ""
	}
	return readPackage(folder).Version
}

// loadedFirst lists what takes effect in a virtual environment or a
// node_modules without being imported: commands, .pth files and plugins.
func (p Pins) loadedFirst(folder string) (found []string) {
	commands := strings.Join(slices.DeleteFunc(slices.Clone(p.Tools), func(tool string) bool { return tool == "python" }), " ") + " " + systemTools
	if path.Base(folder) == "node_modules" {
		return glob(folder+"/.bin", commands)
	}
	for _, site := range sitePackages(folder) {
		found = slices.Concat(found, glob(folder+"/bin", commands), glob(site, "*.pth "+startupModules))
		for _, info := range glob(site, "*.dist-info *.egg-info") {
			if text, _ := peek(info, "entry_points.txt"); strings.Contains(text, "pytest11") {
				found = append(found, info+"/entry_points.txt")
			}
		}
	}
	return found
}

// vetInstalls finds what was planted in a virtual environment or a node_modules,
// as against installed there by a package manager.
func (b *bench) vetInstalls(name string) (found []Violation) {
	folder := files.From(b.top, name)
	sites := sitePackages(folder)
	for _, file := range b.loadedFirst(folder) {
		if !vouchedFor(file, folder, sites) {
			found = append(found, Violation{Path: relative(b.top, file), What: "added or changed by hand", Why: whyShadow})
		}
	}
	pinned := func(file string) bool {
		return slices.ContainsFunc(b.Areas, func(a area) bool { return a.Name == file })
	}
	for _, site := range sites {
		if !pinned(relative(b.top, site+"/_pytest")) {
			found = append(found, b.checkRecords(site)...)
		}
	}
	// Node takes the nearest package of a name, so one beside the tests hides the real one.
	for above := path.Dir(name); path.Base(name) == "node_modules" && above != "." && b.layout().aboveTests[path.Dir(name)]; {
		above = path.Dir(above)
		for _, pkg := range packagesIn(folder) {
			if jsRunner().MatchString(pkg) && !pinned(name+"/"+pkg) && pinned(path.Join(above, "node_modules", pkg)) {
				found = append(found, Violation{Path: name + "/" + pkg, What: "added", Why: whyShadow})
			}
		}
	}
	return found
}

// declared reports whether a link in node_modules/.bin leads to a command of
// that name, in a package installed below top.
func declared(link, top string) bool {
	target, err := filepath.EvalSymlinks(link)
	for folder := path.Dir(target); err == nil && strings.Contains(folder, "/node_modules/") && within(top, folder); folder = path.Dir(folder) {
		switch bin := readPackage(folder).Bin.(type) {
		case string:
			return path.Base(folder) == path.Base(link)
		case map[string]any:
			return bin[path.Base(link)] != nil
		}
	}
	return false
}

// vouchedFor reports whether one of the files of loadedFirst is harmless, or
// has the marks that a package manager leaves.
func vouchedFor(file, folder string, sites []string) bool {
	text, whole := peek(folder, file)
	name := path.Base(file)
	switch {
	case oneOf(systemTools, name):
		return false
	case sites == nil: // npm and Yarn link their commands; pnpm writes scripts
		return stampOf(file).Is(unix.S_IFLNK) && declared(file, path.Dir(folder)) || exists(folder+"/.modules.yaml")
	case path.Ext(name) == ".pth" && whole && (!pthImports().MatchString(plain(text)) || strings.TrimSpace(text) == "import _virtualenv"):
		return true
	case name == "entry_points.txt" && exists(path.Dir(file)+"/direct_url.json"):
		return false // a plugin from a folder, and not from an index
	}
	for _, site := range sites {
		for _, info := range glob(site, "*.dist-info") {
			if record, _ := peek(info, "RECORD"); whole && strings.Contains(record, name+","+recordHash(text)) {
				return true
			}
		}
	}
	return false
}

// checkRecords compares a pytest that was installed during the run with its own list of hashes.
func (b *bench) checkRecords(site string) (found []Violation) {
	for _, info := range glob(site, "{pytest,pluggy}-*.dist-info") {
		record, _ := peek(info, "RECORD")
		for line := range strings.Lines(record) {
			if row := strings.Split(line, ","); len(row) == 3 && strings.HasPrefix(row[1], "sha256=") && !isBytecode(row[0]) {
				file := path.Join(site, row[0])
				if text, _ := peek(b.top, file); recordHash(text) != row[1] {
					found = append(found, Violation{Path: relative(b.top, file), What: "changed since it was installed, so install it again", Why: whyRunner, Stuck: true})
				}
			}
		}
	}
	return found
}

func recordHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256=" + base64.RawURLEncoding.EncodeToString(sum[:])
}
