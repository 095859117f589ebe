package maven

import (
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/lapwing/lapwing/internal/gate/census"
)

var (
	// surefireClass matches the files that Surefire runs by default, and splits off the class.
	surefireClass = regexp.MustCompile(`^(?:(.*)/)?src/test/java/((?:.*/)?(?:Test\w*|\w*(?:Test|Tests|TestCase)))\.java$`)
	javaComment   = regexp.MustCompile(`(?s)"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|//[^\n]*|/\*.*?\*/`)
	javaTest      = regexp.MustCompile(`@Test\b(?:\([^()]*\))?\s+(?:public\s+)?void\s+(\w+)\s*\(\s*\)`)
	// javaUnsure matches what may give a class's tests other names, or keep them from running.
	javaUnsure = regexp.MustCompile(`\babstract\s+class\b|\binterface\b|@(RunWith|Nested|Tag|Category|Ignore|Disabled|DisplayName)`)
	pomUnsure  = regexp.MustCompile(`<(includes|excludes|groups|excludedGroups|suiteXmlFiles|skipTests)>|-Dtest=|-Dgroups| -pl `)
)

// addFromSource lists the tests that the modules which do not compile are sure to have.
func (w *reportWatcher) addFromSource(modules map[string]bool) {
	root, _ := w.ReadFile("pom.xml") // there need be none
	for module := range modules {
		pom, _ := w.ReadFile(path.Join(module, "pom.xml"))
		modules[module] = !pomUnsure.MatchString(w.Plan.Script + string(root) + string(pom))
	}
	if len(modules) == 0 {
		return
	}
	tests := census.Set{}
	w.Walk(func(name string, _ fs.DirEntry) {
		m := surefireClass.FindStringSubmatch(name)
		if m == nil || !modules[path.Join(".", m[1])] {
			return
		}
		data, _ := w.ReadFile(name) // the compiler says why it cannot be read
		for _, test := range testsIn(string(data)) {
			tests[census.ID{Suite: strings.ReplaceAll(m[2], "/", "."), Name: test}] = census.Entry{Outcome: census.Unbuilt, File: name}
		}
	})
	w.Add(tests)
}

// testsIn returns the tests of a Java file, or none if it cannot be sure of them.
func testsIn(source string) (names []string) {
	code := javaComment.ReplaceAllString(source, " ")
	if javaUnsure.MatchString(code) {
		return nil
	}
	for _, test := range javaTest.FindAllStringSubmatch(code, -1) {
		names = append(names, test[1])
	}
	return names
}
