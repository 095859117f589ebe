package protect

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
)

// An npmPackage is what the tracer reads of a package.json.
type npmPackage struct {
	file    string
	Name    string
	Scripts map[string]string
}

// everyPackage has the arguments with which a package manager runs a script in all of a monorepo's packages.
const everyPackage = "-r --recursive -ws --workspaces workspaces"

// packagesFor returns the packages whose scripts a package manager may run. For a gate that is all of them. A program's
// imports are frozen too, so for it they are only those that the command selects, or else the one that it is run in.
func (t *tracer) packagesFor(tool string, args []string, at place) []npmPackage {
	all := t.packages()
	fansOut := func(arg string) bool { return oneOf(everyPackage, arg) || strings.Contains(arg, "*") }
	if !t.followsImports || oneOf("turbo lerna", tool) || slices.ContainsFunc(args, fansOut) {
		return all
	}
	var selected []npmPackage
	for _, p := range all {
		if slices.ContainsFunc(selectorsIn(args), func(selector string) bool { return t.selects(selector, p, at) }) {
			selected = append(selected, p)
		}
	}
	if len(selected) > 0 {
		return selected
	}
	return slices.DeleteFunc(all, func(p npmPackage) bool {
		dir := path.Dir(p.file)
		return dir != "." && !strings.HasPrefix(at.dir+"/", dir+"/")
	})
}

// selectingFlags are followed by a package's folder or its name.
const selectingFlags = "--prefix -C --dir --cwd -w --workspace workspace -F --filter"

func selectorsIn(args []string) (selectors []string) {
	for i, arg := range args {
		switch flag, value, isJoined := strings.Cut(arg, "="); {
		case !oneOf(selectingFlags, flag):
		case isJoined:
			selectors = append(selectors, value)
		case i+1 < len(args):
			selectors = append(selectors, args[i+1])
		}
	}
	return selectors
}

func (t *tracer) selects(selector string, p npmPackage, at place) bool {
	selector = strings.TrimSuffix(selector, "...") // with pnpm, its dependencies too
	isName := p.Name != "" && (selector == p.Name || selector == path.Base(p.Name))
	return isName || slices.Contains(t.candidates(selector, at), path.Dir(p.file))
}

func (t *tracer) packages() (all []npmPackage) {
	for _, file := range t.names() {
		if path.Base(file) == "package.json" && !strings.Contains(file, "node_modules/") {
			p := npmPackage{file: file}
			_ = json.Unmarshal([]byte(t.read(file)), &p) // a broken one runs nothing
			all = append(all, p)
		}
	}
	return all
}
