package harness

import (
	_ "embed" // for sitecustomize.py
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/workspace"
)

// siteCustomize leads Python's editable installs to the folder that commands run in.
//
//go:embed sitecustomize.py
var siteCustomize string

// siteVariable names the folder of sitecustomize.py, for a script that sets PYTHONPATH itself.
const siteVariable = "LAPWING_PYTHON_SITE"

// setsPythonPath matches an assignment to PYTHONPATH at the start of a shell command.
var setsPythonPath = regexp.MustCompile(`(?m)(^|[;&|(]|\b(export|env)\s)\s*(\w+=\S*\s+)*PYTHONPATH=`)

// redirect leads a room's commands from the folders that the moves leave to those that they
// reach, one move after another. It returns a folder that they must be able to read.
func (h *Harness) redirect(r *Room, moves []workspace.Move) (site string, err error) {
	site, err = h.writeSite(moves)
	if err != nil {
		return "", err
	}
	r.moves = moves
	for i, entry := range r.Env {
		r.Env[i] = applyMoves(moves, entry)
	}
	pythonPath := strings.TrimSuffix(site+":"+text.Getenv(r.Env, "PYTHONPATH"), ":")
	r.Env = slices.DeleteFunc(r.Env, func(entry string) bool {
		return slices.Contains([]string{"PWD", "PYTHONPATH", siteVariable}, name(entry))
	})
	r.Env = append(r.Env, "PWD="+r.Dir, "PYTHONPATH="+pythonPath, siteVariable+"="+site)
	return site, nil
}

// writeSite makes the folder with the sitecustomize.py for some moves.
func (h *Harness) writeSite(moves []workspace.Move) (string, error) {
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
func (r *Room) redirectScript(script string) string {
	if len(r.moves) == 0 {
		return script
	}
	return setsPythonPath.ReplaceAllString(applyMoves(r.moves, script), `${0}"$$`+siteVariable+`":`)
}

func applyMoves(moves []workspace.Move, text string) string {
	for _, m := range moves {
		text = m.Apply(text)
	}
	return text
}
