package machine

import (
	_ "embed" // for sitecustomize.py
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// siteCustomize leads Python's editable installs to the folder that commands run in.
//
//go:embed sitecustomize.py
var siteCustomize string

// siteVariable names the folder of sitecustomize.py, for a script that sets PYTHONPATH itself.
const siteVariable = "LAPWING_PYTHON_SITE"

// searchPaths are the variables by which tools find programs and packages.
var searchPaths = []string{"PATH", "PYTHONPATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CONDA_PREFIX", "NODE_PATH", "LD_LIBRARY_PATH"}

// setsPythonPath matches an assignment to PYTHONPATH at the start of a shell command.
var setsPythonPath = lazy.Regexp(`(?m)(^|[;&|(]|\b(export|env)\s)\s*(\w+=\S*\s+)*PYTHONPATH=`)

// redirect leads a sandbox's commands from the checkout to its worktree, and from the workspace
// to its copy. It returns a folder that they must be able to read.
//
// Only search paths follow toWorktree, since `setup` may well fetch something from the checkout.
// For a check, toCopy begins with the moves from there.
func (h *Environment) redirect(r *Sandbox, toWorktree, toCopy []workspace.Move) (site string, err error) {
	site, err = h.writeSite(slices.Concat(toWorktree, toCopy))
	if err != nil {
		return "", err
	}
	r.redirected, r.toCopy = true, toCopy
	for i, entry := range r.Env {
		if slices.Contains(searchPaths, name(entry)) {
			entry = applyMoves(toWorktree, entry)
		}
		r.Env[i] = applyMoves(toCopy, entry)
	}
	pythonPath := strings.TrimSuffix(site+":"+text.Getenv(r.Env, "PYTHONPATH"), ":")
	r.Env = slices.DeleteFunc(r.Env, func(entry string) bool {
		return slices.Contains([]string{"PWD", "PYTHONPATH", siteVariable}, name(entry))
	})
	r.Env = append(r.Env, "PWD="+r.Dir, "PYTHONPATH="+pythonPath, siteVariable+"="+site)
	return site, nil
}

// writeSite makes the folder with the sitecustomize.py for some moves.
func (h *Environment) writeSite(moves []workspace.Move) (string, error) {
	var pairs [][2]string
	for _, m := range moves {
		pairs = append(pairs, [2]string{m.From, m.To})
	}
	settings, err := json.Marshal(map[string]any{"moves": pairs, "fixed": []string{h.shared(), files.Real(h.shared())}})
	if err != nil {
		return "", err
	}
	source := strings.Replace(siteCustomize, "{}  # filled in by Lapwing", string(settings), 1)
	site := filepath.Join(h.shared(), "python", h.tag(source))
	file := filepath.Join(site, "sitecustomize.py")
	if written, _ := os.ReadFile(file); string(written) == source {
		return site, nil
	}
	return site, files.Write(file, []byte(source), 0o600)
}

// redirectScript moves the paths in a script, and keeps sitecustomize.py on any PYTHONPATH that it sets.
func (r *Sandbox) redirectScript(script string) string {
	if !r.redirected {
		return script
	}
	return setsPythonPath().ReplaceAllString(applyMoves(r.toCopy, script), `${0}"$$`+siteVariable+`":`)
}

func applyMoves(moves []workspace.Move, text string) string {
	for _, m := range moves {
		text = m.Apply(text)
	}
	return text
}
