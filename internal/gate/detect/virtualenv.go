package detect

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/text"
)

// An environment is a Python with packages of its own.
type environment struct {
	dir    string
	python string // as a command starts it
}

const sitePackages = "lib/*/site-packages/"

func (e environment) has(name string) bool { return len(glob(e.dir, sitePackages+name)) > 0 }

// hasEditable reports whether a package is installed as a link to its source.
func (e environment) hasEditable() bool {
	isEditable := func(path string) bool {
		return strings.Contains(strings.ReplaceAll(read(path), " ", ""), `"editable":true`)
	}
	return e.has("*.egg-link") || slices.ContainsFunc(glob(e.dir, sitePackages+"*.dist-info/direct_url.json"), isEditable)
}

// environments returns those that may be the project's, the likeliest first.
//
// Each is started by its own path. A manager finds its environment by the project's path, so in a
// worktree or a copy `poetry run` would make an empty one. `uv run` and tox would build the
// package again, which needs the network.
func (p *project) environments() (found []environment) {
	add := func(dir, python string) {
		if isProgram(filepath.Join(dir, "bin", "python")) {
			found = append(found, environment{dir, python})
		}
	}
	addNearby := func(dir string) {
		relative, _ := filepath.Rel(p.dir, dir) // both are absolute
		add(dir, text.ShellWord(relative+"/bin/python"))
	}
	for _, folder := range p.folders() {
		for _, name := range []string{".venv", "venv", "env", ".env"} {
			addNearby(filepath.Join(folder, name))
		}
	}
	for _, dir := range p.managedEnvironments() {
		python := dir + "/bin/python"
		if inHome, ok := files.Below(p.getenv("HOME"), python); ok {
			add(dir, "~/"+text.ShellWord(inHome))
		} else {
			add(dir, text.ShellWord(python))
		}
	}
	if active := cmp.Or(p.getenv("VIRTUAL_ENV"), p.getenv("CONDA_PREFIX")); active != "" {
		add(active, "python")
	}
	for _, dir := range glob(p.dir, ".tox/py*") {
		addNearby(dir)
	}
	return found
}

// managedEnvironments returns those that PDM, Poetry, Pipenv and Hatch keep for the project outside it.
func (p *project) managedEnvironments() (dirs []string) {
	home := p.getenv("HOME")
	shared := cmp.Or(p.getenv("XDG_DATA_HOME"), home+"/.local/share")
	cache, data := cmp.Or(p.getenv("XDG_CACHE_HOME"), home+"/.cache"), shared
	if runtime.GOOS == "darwin" {
		cache, data = home+"/Library/Caches", home+"/Library/Application Support"
	}
	poetry := cmp.Or(p.getenv("POETRY_VIRTUALENVS_PATH"), cmp.Or(p.getenv("POETRY_CACHE_DIR"), cache+"/pypoetry")+"/virtualenvs")
	pipenv := cmp.Or(p.getenv("WORKON_HOME"), shared+"/virtualenvs")
	hatch := cmp.Or(p.getenv("HATCH_DATA_DIR"), data+"/hatch")

	if python := strings.TrimSpace(p.read(".pdm-python")); filepath.IsAbs(python) {
		dirs = append(dirs, filepath.Dir(filepath.Dir(python)))
	}
	dir := files.Real(p.dir)
	return slices.Concat(dirs,
		glob(poetry, "*-"+pathHash(dir)+"-py*"),
		glob(pipenv, "*-"+pathHash(dir+"/Pipfile")+"*"),
		glob(hatch, "env/virtual/*/"+pathHash(dir)+"/*"),
	)
}

// pathHash is how Poetry, Pipenv and Hatch all put a project's path in a folder's name.
func pathHash(path string) string {
	const letters = 8
	sum := sha256.Sum256([]byte(path))
	return base64.URLEncoding.EncodeToString(sum[:])[:letters]
}
