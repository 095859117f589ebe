package protect

import (
	"path"
	"strings"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

// A makefile is as much of one as shows what its targets run. Conditionals
// count as true, and pattern rules and functions are passed over.
type makefile struct {
	vars    map[string]string
	needs   map[string][]string
	recipes map[string][]string
	goal    string // the default

	expanded int // bytes of variables, so far
}

const (
	maxExpanded = 1 << 20
	maxNesting  = 5
)

// makefileNames are in the order in which make looks for them.
var makefileNames = []string{"GNUmakefile", "makefile", "Makefile"}

var (
	makeInclude    = lazy.Regexp(`^\s*[-s]?include\s+(.*)`)
	makeAssignment = lazy.Regexp(`^\s*(?:export\s+|override\s+)*([\w.-]+)\s*(:*|\?|\+)=\s*(.*)`)
	makeRule       = lazy.Regexp(`^([^\s:#][^:#]*)::?([^;#]*)(?:;(.*))?`)
	makeReference  = lazy.Regexp(`\$(\$|[<^@]|\([^()]*\)|\{[^{}]*\})`)
)

// make protects the makefiles that a make command reads, and follows the
// recipes of its goals.
func (t *tracer) make(args []string, at place) {
	var files, goals []string
	for i := 0; i < len(args); i++ {
		switch flag, value, joined := strings.Cut(args[i], "="); {
		case oneOf("-C --directory -f --file", flag):
			if !joined && i+1 < len(args) {
				i++
				value = args[i]
			}
			if oneOf("-f --file", flag) {
				files = append(files, value)
			} else {
				at.dir = t.folder(value, at)
			}
		case !joined && !strings.HasPrefix(flag, "-") && strings.Trim(flag, "0123456789") != "":
			goals = append(goals, flag)
		}
	}
	at.home = at.dir
	if files == nil {
		files = t.defaultMakefile(at.dir)
	}
	m := &makefile{vars: map[string]string{"MAKE": "make"}, needs: map[string][]string{}, recipes: map[string][]string{}}
	read := map[string]bool{}
	var include func(word string)
	include = func(word string) {
		t.include(word, at, func(file string) {
			if !read[file] {
				read[file] = true
				m.parse(t.read(file), include)
			}
		})
	}
	for _, file := range files {
		include(file)
	}
	if goals == nil {
		goals = []string{m.goal}
	}
	for ; len(goals) > 0; goals = goals[1:] {
		if goal := goals[0]; t.first("make", at.dir, strings.Join(files, " "), goal) {
			goals = append(goals, m.needs[goal]...)
			m.vars["@"], m.vars["^"] = goal, strings.Join(m.needs[goal], " ")
			m.vars["<"], _, _ = strings.Cut(m.vars["^"], " ")
			var lines []string
			for _, line := range m.recipes[goal] {
				lines = append(lines, "("+strings.TrimLeft(m.expand(line, 0), "@-+ \t")+"\n)")
			}
			t.shell(strings.Join(lines, "\n"), at)
		}
	}
}

// defaultMakefile returns the makefile of a folder, and bars those that make would prefer to it.
func (t *tracer) defaultMakefile(dir string) []string {
	for i, name := range makefileNames {
		if f, ok := t.file(path.Join(dir, name)); ok && !f.Ignored { // an ignored one is generated
			for _, rival := range makefileNames[:i] {
				t.scripts[path.Join(dir, rival)] = true
			}
			return []string{name}
		}
	}
	return nil
}

func (m *makefile) parse(text string, include func(word string)) {
	var targets []string
	addRecipe := func(line string) {
		for _, target := range targets {
			m.recipes[target] = append(m.recipes[target], line)
		}
	}
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\\\n", " "), "\n") {
		if strings.HasPrefix(line, "\t") {
			addRecipe(line)
		} else if found := makeInclude().FindStringSubmatch(line); found != nil {
			for word := range strings.FieldsSeq(m.expand(found[1], 0)) {
				if path.Ext(word) != ".d" { // a compiler's list of headers
					include(word)
				}
			}
		} else if found := makeAssignment().FindStringSubmatch(line); found != nil {
			if found[2] == "+" {
				found[3] = m.vars[found[1]] + " " + found[3]
			}
			m.vars[found[1]] = found[3]
			if found[1] == ".DEFAULT_GOAL" {
				m.goal = found[3]
			}
		} else if found := makeRule().FindStringSubmatch(line); found != nil {
			targets = strings.Fields(m.expand(found[1], 0))
			for _, target := range targets {
				m.needs[target] = append(m.needs[target], strings.Fields(m.expand(found[2], 0))...)
				if m.goal == "" && !strings.HasPrefix(target, ".") {
					m.goal = target
				}
			}
			if found[3] != "" {
				addRecipe(found[3])
			}
		}
	}
}

func (m *makefile) expand(text string, depth int) string {
	return makeReference().ReplaceAllStringFunc(text, func(reference string) string {
		name := strings.Trim(reference[1:], "(){}")
		if name == "$" {
			return name
		}
		m.expanded += len(m.vars[name])
		if depth == maxNesting || m.expanded > maxExpanded { // a variable may refer to itself, and many times
			return ""
		}
		return m.expand(m.vars[name], depth+1)
	})
}
