package census

import (
	"crypto/rand"
	_ "embed"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// pythonShared begins each of Python's probes. As a module of its own, a file of
// the project's could stand in for it.
//
//go:embed probes/shared.py
var pythonShared string

var python = regexp.MustCompile(`^(python|pypy)[\d.]*$`)

func isPython(args []string) bool { return python.MatchString(path.Base(args[0])) }

func runsModule(args []string, module string) bool {
	m := slices.Index(args, "-m")
	return isPython(args) && m > 0 && m+1 < len(args) && args[m+1] == module
}

// pythonModule puts a module on PYTHONPATH.
func (p *probe) pythonModule(name, source string) {
	p.prepend("PYTHONPATH", ":", filepath.Dir(p.file("python/"+name+".py", source)))
}

// pythonPlugin adds a module as an entry point of a group, so that its runner still
// runs where PYTHONPATH is lost. The name, which it returns, is random, so that no
// file or setting can be made ready for it.
func (p *probe) pythonPlugin(group, source string) string {
	name := "lapwing_" + strings.ToLower(rand.Text()[:8])
	p.pythonModule(name, source)
	p.file("python/"+name+"-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: "+name+"\nVersion: 1\n")
	p.file("python/"+name+"-1.dist-info/entry_points.txt", fmt.Sprintf("[%s]\n%s = %[2]s\n", group, name))
	return name
}
