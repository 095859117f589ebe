package protect

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/spec"
)

// ServerGlobs is [ProgramGlobs] for the commands of MCP servers, which no shell reads. It does not follow
// the files that editable covers: whoever may change one decides what it imports.
func ServerGlobs(dir string, commands [][]string, editable []string) []string {
	t := newImportTracer(dir)
	t.editable = editable
	for _, command := range commands {
		var args []string
		for _, arg := range command {
			args = append(args, spec.Expand(arg, os.Getenv))
		}
		t.command(args, atTop)
		t.projectScripts(args)
		for _, file := range service.ProgramFiles(dir, command) { // a launcher that the tracer does not know may run them
			t.execute(file, false, atTop)
		}
	}
	maps.Copy(t.scripts, t.manifests)
	return t.programGlobs()
}

// projectScripts follows the programs that a pyproject.toml declares, as in: uv --directory srv run shop.
func (t *tracer) projectScripts(args []string) {
	projects := []string{"."}
	for _, arg := range args {
		projects = append(projects, t.folder(arg, atTop))
	}
	for _, project := range slices.Compact(projects) {
		manifest := path.Join(project, "pyproject.toml")
		var fields struct {
			Project struct{ Scripts map[string]string }
		}
		_ = toml.Unmarshal([]byte(t.read(manifest)), &fields) // a broken one declares nothing
		for _, arg := range args {
			if module, _, found := strings.Cut(fields.Project.Scripts[arg], ":"); found {
				t.manifests[manifest] = true
				t.importPython(module, project, project)
			}
		}
	}
}
