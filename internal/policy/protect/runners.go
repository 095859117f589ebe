package protect

import (
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text/lazy"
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
	jsRunner   = lazy.Regexp(`^(` + jsRunners + `)$`)
	pthImports = lazy.Regexp(`(?m)^import[ \t]`)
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
		found[folder] = manifest.Version
		if isTool || jsRunner().MatchString(name) {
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
