package census

import (
	"bufio"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

//go:embed probes/cargo.sh
var cargoProbe string

const cargoTest = "cargo test"

// cargoRunner starts each test binary, and rustdoc, through a script that records
// their output. A suite is a crate, named by its root file, or a file of doc tests.
var cargoRunner = &runner{
	name:       cargoTest,
	starts:     isCargoTest,
	probe:      probeCargo,
	readRecord: (*Taker).readCargoRecord,
	watch: func(t *Taker) watcher {
		// A command that only compiles has no tests to answer for, now or later.
		if !t.command.needs(isCargoTest) && !t.reportedAtBase(cargoTest) || !mayProbeCargo(t) {
			return nil
		}
		return &cargoWatcher{Taker: t, unbuilt: map[cargoTarget]bool{}}
	},
}

func isCargoTest(args []string) bool {
	return program("cargo")(args) && (slices.Contains(args, "test") || slices.Contains(args, "t"))
}

// hostTargets are the platforms, as cargo's variables spell them, whose binaries run as they are.
var hostTargets = []string{
	"X86_64_UNKNOWN_LINUX_GNU", "X86_64_UNKNOWN_LINUX_MUSL", "X86_64_APPLE_DARWIN",
	"AARCH64_UNKNOWN_LINUX_GNU", "AARCH64_UNKNOWN_LINUX_MUSL", "AARCH64_APPLE_DARWIN",
}

var setsRunner = regexp.MustCompile(`(?m)^[^#\n]*\brunner\s*=`)

// mayProbeCargo reports whether cargo may run, with no report and no runner of the
// project's own, which may be what makes its tests work.
func mayProbeCargo(t *Taker) bool {
	if t.plan.Report != "" || !t.command.runs(isCargoTest) && !t.isFile("Cargo.toml") {
		return false
	}
	for _, name := range []string{".cargo/config.toml", ".cargo/config"} {
		if config, _ := t.read(name); setsRunner.Match(config) {
			return false
		}
	}
	return !slices.ContainsFunc(hostTargets, func(target string) bool { return text.Getenv(t.plan.Env, runnerVariable(target)) != "" })
}

func runnerVariable(target string) string { return "CARGO_TARGET_" + target + "_RUNNER" }

func probeCargo(t *Taker, p *probe) {
	if !mayProbeCargo(t) {
		return
	}
	wrapper := p.file("runner/lapwing-cargo-runner", cargoProbe)
	if strings.Contains(wrapper, " ") { // where cargo would split it
		p.prepend("PATH", ":", filepath.Dir(wrapper))
		wrapper = filepath.Base(wrapper)
	}
	if t.plan.KeepGoing {
		p.prepend("PATH", ":", filepath.Dir(p.file("bin/cargo", cargoProbe)))
	}
	rustdoc := cmp.Or(text.Getenv(t.plan.Env, "RUSTDOC"), "rustdoc")
	p.env = append(p.env, "LAPWING_RUSTDOC="+rustdoc, "RUSTDOC="+p.file("rustdoc", cargoProbe))
	for _, target := range hostTargets {
		p.env = append(p.env, runnerVariable(target)+"="+wrapper)
	}
}

var (
	libtestBegins = regexp.MustCompile(`^running (\d+) tests?$`)
	// What a test prints may come before its name, or between that and its result.
	libtestTest = regexp.MustCompile(`\btest (\S+|.+ \(line \d+\))(?: - [a-z ]+)? \.\.\. (.*)`)
	libtestEnds = regexp.MustCompile(`\btest result: `)
	colour      = regexp.MustCompile("\x1b(\\[[\\d;]*m|\\(B)|\x0f")
	docTestName = regexp.MustCompile(`^(.+?) - (.*?) ?\(line (\d+)\)$`)
)

// A libtestRun is what the output of Rust's test harness tells.
type libtestRun struct {
	tests     map[string]Entry
	announced int  // how many tests it said it would run
	open      bool // it began, and did not end
	failing   bool // within the closing list of failures
	exit      string
}

func (r *libtestRun) add(line string) {
	if m := libtestBegins.FindStringSubmatch(line); m != nil && !r.open {
		n, _ := strconv.Atoi(m[1]) // too many digits give the largest number
		r.announced, r.open = r.announced+n, true
		return
	}
	if status, ok := strings.CutPrefix(line, frame+"exit "); ok {
		r.exit = status
		return
	}
	if name, ok := strings.CutPrefix(line, "    "); ok && r.failing && r.tests[name].Outcome != Absent {
		r.tests[name] = Entry{Outcome: Failed}
		return
	}
	r.failing = line == "failures:"
	if m := libtestTest.FindStringSubmatch(line); m != nil && r.open && r.tests[m[1]].Outcome == Absent {
		r.tests[m[1]] = libtestEntry(m[2])
	}
	if !libtestEnds.MatchString(line) {
		return
	}
	r.open = false
	for name, e := range r.tests {
		if e.Outcome == Unrun { // its own output hid its result, and the list of failures lacks it
			r.tests[name] = Entry{Outcome: Passed}
		}
	}
}

func libtestEntry(result string) Entry {
	switch word, reason, _ := strings.Cut(result, ", "); word {
	case "ok":
		return Entry{Outcome: Passed}
	case "FAILED":
		return Entry{Outcome: Failed}
	case "ignored":
		return Entry{Outcome: Skipped, Reason: reason}
	}
	return Entry{Outcome: Unrun}
}

// readCargoRecord takes the record of one binary, or of rustdoc: a line that holds its
// folder, its path and its crate's root, each ended by NUL, then its output, then a
// framed exit status.
func (t *Taker) readCargoRecord(record io.Reader) error {
	reader := bufio.NewReader(io.LimitReader(record, maxBytes))
	line, err := reader.ReadString('\n')
	header := strings.Split(line, "\x00")
	if err != nil || len(header) != 4 {
		return fmt.Errorf("a record of %s has no header", cargoTest)
	}
	dir, binary, root := t.relative(header[0]), header[1], header[2]

	run := libtestRun{tests: map[string]Entry{}}
	for err == nil {
		line, err = reader.ReadString('\n')
		run.add(colour.ReplaceAllString(strings.TrimSuffix(line, "\n"), ""))
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if run.open || len(run.tests) < run.announced {
		t.stoppedEarly(cargoTest)
	}
	if run.exit != "0" && !t.plan.KeepGoing { // cargo starts no further binary
		t.leave(everywhere, Unrun)
	}
	if binary == "" {
		t.takeDocTests(dir, run.tests)
		return nil
	}

	root = t.findAbove(dir, root)
	crate := t.parseCrate(root)
	suite := cmp.Or(root, strings.TrimRight(path.Base(binary), "0123456789abcdef"))
	tests := Set{}
	for name, e := range run.tests {
		e.File = crate.fileOf(name)
		tests[ID{Suite: suite, Name: name}] = e
	}
	t.take(tests)
	return nil
}

// takeDocTests names doc tests by their item and their order in it, since lines move.
func (t *Taker) takeDocTests(dir string, results map[string]Entry) {
	type docTest struct {
		id   ID
		line int
		Entry
	}
	var found []docTest
	for name, e := range results {
		if m := docTestName.FindStringSubmatch(name); m != nil {
			line, _ := strconv.Atoi(m[3]) // it only orders them
			e.File = t.findAbove(dir, m[1])
			found = append(found, docTest{ID{Suite: cmp.Or(e.File, m[1]), Name: "doc:" + m[2]}, line, e})
		}
	}
	slices.SortFunc(found, func(a, b docTest) int { return a.line - b.line })
	tests, seen := Set{}, map[ID]int{}
	for _, test := range found {
		id := test.id
		seen[id]++
		if n := seen[id]; n > 1 {
			id.Name += "#" + strconv.Itoa(n)
		}
		tests[id] = test.Entry
	}
	t.take(tests)
}

// findAbove finds a file that the compiler named from the root of cargo's workspace,
// which is dir or a folder above it. It returns "" if there is none.
func (t *Taker) findAbove(dir, file string) string {
	if filepath.IsAbs(file) {
		return t.relative(file)
	}
	for file != "" && filepath.IsLocal(dir) {
		if name := path.Join(dir, file); t.isFile(name) {
			return name
		}
		if dir == "." {
			break
		}
		dir = path.Dir(dir)
	}
	return ""
}

// A cargoTarget is something that cargo compiles. Its name is empty for a library.
type cargoTarget struct {
	pkg, kind, name string
	tested          bool // it is compiled with its tests
}

var cargoUnbuilt = regexp.MustCompile("^error: (?:could not compile|failed to run custom build command for) `([\\w-]+)[^`]*`(?: \\((\\w+)(?: \"([^\"]+)\")?( test)?)?")

// A cargoWatcher looks for crates that do not compile, which no probe can see.
type cargoWatcher struct {
	*Taker
	unbuilt map[cargoTarget]bool
}

func (w *cargoWatcher) watch(line string) {
	if strings.HasPrefix(line, "error: ") && len(w.unbuilt) < maxUnbuilt {
		if m := cargoUnbuilt.FindStringSubmatch(line); m != nil {
			w.unbuilt[cargoTarget{m[1], m[2], m[3], m[2] == "test" || m[4] != ""}] = true
		}
	}
}

func (w *cargoWatcher) finish(succeeded bool) {
	if len(w.unbuilt) == 0 || succeeded {
		return
	}
	packages := w.cargoPackages()
	names := map[string]bool{}
	for target := range w.unbuilt {
		names[target.pkg] = true
		if dir, ok := packages[target.pkg]; ok {
			w.survey(dir, target)
		}
	}
	w.reported[cargoTest] = true
	w.faultBuild("cannot build %s", text.Some(slices.Sorted(maps.Keys(names)), len(names), 2))
	w.leave(everywhere, Unrun) // cargo runs nothing unless everything builds
}

// survey notes what a target's failure to build takes with it, and lists its tests.
func (w *cargoWatcher) survey(dir string, target cargoTarget) {
	var roots []string
	switch target.kind {
	case "test":
		roots = []string{path.Join(dir, "tests", target.name+".rs"), path.Join(dir, "tests", target.name, "main.rs")}
	case "bin":
		roots = []string{path.Join(dir, "src/bin", target.name+".rs"), path.Join(dir, "src/bin", target.name, "main.rs"), path.Join(dir, "src/main.rs")}
	case "example", "bench":
	default:
		roots = []string{path.Join(dir, "src/lib.rs")}
		if !target.tested { // the rest of a package needs its library
			w.leave(path.Join(dir, "src")+"/", Unbuilt)
			w.leave(path.Join(dir, "tests")+"/", Unbuilt)
		}
	}
	i := slices.IndexFunc(roots, w.isFile)
	if i < 0 {
		return
	}
	w.leave(roots[i], Unbuilt)
	if !target.tested || w.command.runs(filtersCargoTests) {
		return
	}
	crate, tests := w.parseCrate(roots[i]), Set{}
	for _, name := range crate.tests {
		tests[ID{Suite: roots[i], Name: name}] = Entry{Outcome: Unbuilt, File: crate.fileOf(name)}
	}
	w.take(tests)
}

// filtersCargoTests reports whether a call may pick tests by name. Those that it
// leaves out never report, so to list them from the source would make them look gone.
func filtersCargoTests(args []string) bool {
	takesValue := []string{"-p", "--package", "-F", "--features", "--test", "--bin", "-j", "--manifest-path", "--exclude", "--test-threads"}
	for i := slices.Index(args, "test") + 1; isCargoTest(args) && i > 0 && i < len(args); i++ {
		if args[i] == "--ignored" || args[i] == "--doc" || !strings.HasPrefix(args[i], "-") && !slices.Contains(takesValue, args[i-1]) {
			return true
		}
	}
	return false
}
