package census

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

const maven = "maven"

// mavenRunner is counted from the reports that Surefire and Failsafe always write.
var mavenRunner = &runner{
	name:   maven,
	starts: isMaven,
	probe: func(t *Taker, p *probe) {
		if t.plan.KeepGoing && mayRunMaven(t) {
			p.prepend("MAVEN_OPTS", " ", "-Dmaven.test.failure.ignore=true")
			p.prepend("MAVEN_ARGS", " ", "--fail-at-end") // Maven reads this from 3.9 on
		}
	},
	watch: func(t *Taker) watcher {
		if !mayRunMaven(t) {
			return nil
		}
		return &mavenWatcher{Taker: t, stale: t.mavenReports(), uncompiled: map[string]bool{}}
	},
}

var isMaven = program("mvn", "mvnw")

// runsMavenTests reports whether a call asks for a phase that runs tests, and skips none.
func runsMavenTests(args []string) bool {
	isPhase := func(arg string) bool { return slices.Contains([]string{"test", "package", "verify", "install"}, arg) }
	skips := func(arg string) bool {
		return strings.HasPrefix(arg, "-DskipTests") || strings.HasPrefix(arg, "-Dmaven.test.skip")
	}
	return isMaven(args) && slices.ContainsFunc(args, isPhase) && !slices.ContainsFunc(args, skips)
}

func mayRunMaven(t *Taker) bool {
	return t.plan.Report == "" && (t.command.runs(isMaven) || t.isFile("pom.xml"))
}

var (
	mavenReport = regexp.MustCompile(`(^|/)(surefire|failsafe)-reports/TEST-[^/]*\.xml$`)
	// compileError matches javac's and kotlinc's errors, as Maven prints them.
	compileError = regexp.MustCompile(`^\[ERROR\] (?:file://)?(/.+?\.(?:java|kt)):`)
	mavenTests   = regexp.MustCompile(`^(\[INFO\])? +T E S T S$`)
	// mavenEnds also matches Surefire's summary, since under -q nothing says that the build succeeded.
	mavenEnds = regexp.MustCompile(`^\[INFO\] BUILD (SUCCESS|FAILURE)|^Results :`)
)

func (t *Taker) mavenReports() map[string]os.FileInfo {
	found := map[string]os.FileInfo{}
	t.walk(func(name string, entry fs.DirEntry) {
		if !strings.HasPrefix(entry.Name(), "TEST-") || !mavenReport.MatchString(name) {
			return
		}
		if info, err := entry.Info(); err == nil {
			found[name] = info
		}
	})
	return found
}

// A mavenWatcher reads the reports of one run, and from the output what they leave out.
type mavenWatcher struct {
	*Taker
	stale      map[string]os.FileInfo
	uncompiled map[string]bool // source files
	testing    bool            // tests have begun, and the build has not ended
	crashed    bool
}

func (w *mavenWatcher) watch(line string) {
	if m := compileError.FindStringSubmatch(line); m != nil && len(w.uncompiled) < maxUnbuilt {
		w.uncompiled[w.relative(m[1])] = true
	}
	w.testing = (w.testing || mavenTests.MatchString(line)) && !mavenEnds.MatchString(line)
	w.crashed = w.crashed || strings.Contains(line, "The forked VM terminated without")
}

func (w *mavenWatcher) finish(succeeded bool) {
	written := freshReports(w.stale, w.mavenReports())
	w.readReports(written)
	// Output that a pipe has cut short lacks the end as well.
	if w.crashed || w.testing && succeeded && !strings.Contains(w.plan.Script, "|") {
		w.reported[maven] = true
		w.stoppedEarly(maven)
	}
	if len(written)+len(w.uncompiled) == 0 {
		return
	}
	// A command that only compiles has no tests to answer for, now or later.
	if len(written) == 0 && !w.command.runs(runsMavenTests) && !w.reportedAtBase(maven) {
		return
	}
	w.reported[maven] = true
	if !succeeded { // a failure ends the module's later phases, and the modules that follow
		w.leave(everywhere, Unrun)
	}
	files := slices.Sorted(maps.Keys(w.uncompiled))
	if len(files) > 0 {
		w.faultBuild("cannot build %s", text.Some(files, len(files), 2))
	}
	modules := map[string]bool{}
	for _, file := range files {
		if module, _, ok := strings.Cut("/"+file, "/src/"); ok {
			modules[path.Join(".", module)] = true
		}
	}
	for module := range modules {
		w.leave(path.Join(module, "src")+"/", Unbuilt)
	}
	w.survey(modules)
}

var (
	// surefireClass matches the files that Surefire runs by default, and splits off the class.
	surefireClass = regexp.MustCompile(`^(?:(.*)/)?src/test/java/((?:.*/)?(?:Test\w*|\w*(?:Test|Tests|TestCase)))\.java$`)
	javaComment   = regexp.MustCompile(`(?s)"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?\*/`)
	javaTest      = regexp.MustCompile(`@Test\b(?:\([^()]*\))?\s+(?:public\s+)?void\s+(\w+)\s*\(\s*\)`)
	// javaUnsure matches what may give a class's tests other names, or keep them from running.
	javaUnsure = regexp.MustCompile(`\babstract\s+class\b|\binterface\b|@(RunWith|Nested|Tag|Category|Ignore|Disabled|DisplayName)`)
	pomUnsure  = regexp.MustCompile(`<(includes|excludes|groups|excludedGroups|suiteXmlFiles|skipTests)>|-Dtest=|-Dgroups| -pl `)
)

// survey lists the tests that the modules which do not compile are sure to have.
func (w *mavenWatcher) survey(modules map[string]bool) {
	root, _ := w.read("pom.xml") // there need be none
	for module := range modules {
		pom, _ := w.read(path.Join(module, "pom.xml"))
		modules[module] = !pomUnsure.MatchString(w.plan.Script + string(root) + string(pom))
	}
	if len(modules) == 0 {
		return
	}
	tests := Set{}
	w.walk(func(name string, _ fs.DirEntry) {
		m := surefireClass.FindStringSubmatch(name)
		if m == nil || !modules[path.Join(".", m[1])] {
			return
		}
		data, _ := w.read(name) // the compiler says why it cannot be read
		source := javaComment.ReplaceAllString(string(data), " ")
		if javaUnsure.MatchString(source) {
			return
		}
		for _, test := range javaTest.FindAllStringSubmatch(source, -1) {
			tests[ID{Suite: strings.ReplaceAll(m[2], "/", "."), Name: test[1]}] = Entry{Outcome: Unbuilt, File: name}
		}
	})
	w.take(tests)
}
