// Package census finds out which tests a command ran, and what became of each.
//
// Each test runner that needs no set-up has a descriptor, in a file of its own. Most
// have a probe, which rides in on the environment and leaves records in a scratch
// folder. Any other runner writes a report that the user names. Code under test can
// reach both, so both are read as untrusted input.
package census

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/text"
)

const (
	nameBytes  = 300       // bounds each part of a test's name
	maxBytes   = 256 << 20 // bounds a report, and any other file that is read whole
	maxUnbuilt = 10_000    // bounds the build failures that are kept from the output
)

// A Plan describes one run of a command.
type Plan struct {
	Script        string
	Report        string // a file or glob that Script writes, or empty
	Hidden        bool   // the names of tests must not be left in the workspace
	Base          *Tally // nil at the baseline
	KnownFailures bool   // what was broken at the Base may stay so
	KeepGoing     bool   // runners are asked to go on past failures
	Dir           string // where the workspace's files are read
	Seen          string // the workspace as the command sees it; empty means Dir
	Scratch       string
	Env           []string
	Secrets       *text.Secrets
}

// A Taker takes the census of one run. Run its Script with its Env added, show it
// the output with Watch, ask for the Tally, and Close it.
type Taker struct {
	Script string
	Env    []string

	plan     Plan
	realSeen string // plan.Seen without links, as probes give it
	command  command
	folder   string // holds the probes and their records
	watchers []watcher

	tests     Set
	unreached map[string]Outcome
	reported  map[string]bool // by the runner's name
	flaws     []flaw
	badReport bool
}

// A flaw is a reason why a census is incomplete.
type flaw struct {
	why     string
	unbuilt bool // it is a failure to build or load, which may be a known one
}

// None returns a Taker that leaves script as it is, and counts nothing.
func None(script string) *Taker { return &Taker{Script: script} }

// Prepare does what must be done before the command runs.
func Prepare(p Plan) (*Taker, error) {
	dir, err := filepath.Abs(p.Dir)
	if err != nil {
		return nil, err
	}
	p.Dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	p.Seen = cmp.Or(p.Seen, dir)
	t := &Taker{
		Script: p.Script, plan: p, realSeen: files.Real(p.Seen), command: parseCommand(p.Script),
		tests: Set{}, unreached: map[string]Outcome{}, reported: map[string]bool{},
	}
	if t.command.mayTest {
		if err := t.installProbes(); err != nil {
			t.Close()
			return nil, err
		}
	}
	if p.Report != "" {
		t.watchers = append(t.watchers, t.watchReport())
	}
	return t, nil
}

// Watch takes a line of the command's output.
func (t *Taker) Watch(line string) {
	for _, w := range t.watchers {
		w.watch(line)
	}
}

// Tally returns the census, or nil if the command has nothing to do with tests.
// succeeded says whether it exited 0.
func (t *Taker) Tally(succeeded bool) *Tally {
	if t.folder != "" {
		t.readRecords()
	}
	for _, w := range t.watchers {
		w.finish(succeeded)
	}
	reported := slices.Sorted(maps.Keys(t.reported))
	if succeeded && t.tests.has(Unrun) && !t.tests.has(Failed) && !t.tests.has(Unbuilt) {
		t.fault("%s stopped early", cmp.Or(strings.Join(reported, " or "), "the runner"))
	}
	t.faultSilentRunners(succeeded)

	base := cmp.Or(t.plan.Base, &Tally{})
	if !succeeded {
		t.leaveSilentFiles(base)
	}
	if len(t.tests) == 0 && len(t.flaws) == 0 && len(base.Tests) == 0 {
		return nil
	}
	result := &Tally{Tests: t.tests, Runners: reported, Unreached: t.unreached, BadReport: t.badReport}
	result.judge(t.plan.Base, t.plan.KnownFailures)
	excused := result.Known.Count > 0 && result.Missing.Count == 0 && t.unbuiltAsAt(base)
	for _, f := range t.flaws {
		if !f.unbuilt || !excused {
			result.Flaw = f.why
			break
		}
	}
	return result
}

// faultSilentRunners notes the runners that should have reported, and did not.
func (t *Taker) faultSilentRunners(succeeded bool) {
	for _, r := range runners {
		switch {
		case t.reported[r.name]:
		case t.reportedAtBase(r.name):
			t.fault("%s did not report", r.name)
			t.leave(everywhere, Unrun)
		case succeeded && r.mustReport != nil && r.mustReport(t):
			t.fault("%s did not report; if it ignores %s here, give the check a `report`", r.name, r.variable)
		}
	}
}

func (t *Taker) reportedAtBase(runner string) bool {
	return t.plan.Base != nil && slices.Contains(t.plan.Base.Runners, runner)
}

// leaveSilentFiles notes the test files that are still there, and of which a failed
// command told nothing. It may have stopped before their turn, as `a && b` does.
func (t *Taker) leaveSilentFiles(base *Tally) {
	told := map[string]bool{}
	for id, e := range t.tests {
		told[id.Suite], told[e.File] = true, true
	}
	run := Tally{Unreached: t.unreached}
	for id, e := range base.Tests {
		if told[id.Suite] || told[e.File] {
			continue
		}
		told[e.File] = true
		if run.lookup(id, e.File) == Absent && t.isFile(e.File) {
			t.leave(e.File, Unrun)
		}
	}
}

// unbuiltAsAt reports whether every place that does not build did not at the base either.
func (t *Taker) unbuiltAsAt(base *Tally) bool {
	for place, outcome := range t.unreached {
		if outcome == Unbuilt && !base.lookup(ID{Suite: place}, place).blocked() {
			return false
		}
	}
	return true
}

// Close removes the probes and their records.
func (t *Taker) Close() {
	if t.folder != "" {
		_ = os.RemoveAll(t.folder) // what is left goes with the scratch folder, and is never read
	}
}

// take adds the tests of one record or report.
func (t *Taker) take(tests Set) {
	for id, e := range tests {
		id = ID{t.clean(id.Suite), t.clean(id.Name), t.clean(id.Case)}
		e.Reason = t.clean(e.Reason)
		if was := t.tests[id].Outcome; t.command.retries && was.ran() && e.Outcome.ran() {
			t.tests[id] = Entry{Outcome: min(was, e.Outcome), File: e.File}
			continue
		}
		t.tests.add(id, e)
	}
}

// leave notes a place whose tests did not get to run; see Tally.Unreached.
func (t *Taker) leave(place string, outcome Outcome) {
	place = t.clean(place)
	if outcome.outranks(t.unreached[place]) {
		t.unreached[place] = outcome
	}
}

func (t *Taker) clean(name string) string {
	return text.OneLine(t.plan.Secrets.Strike(name), nameBytes)
}

// fault notes that the census is incomplete. The first reason stands.
func (t *Taker) fault(format string, args ...any) {
	t.flaws = append(t.flaws, flaw{why: t.clean(fmt.Sprintf(format, args...))})
}

// faultBuild is fault for something that does not build or load.
func (t *Taker) faultBuild(format string, args ...any) {
	t.flaws = append(t.flaws, flaw{why: t.clean(fmt.Sprintf(format, args...)), unbuilt: true})
}

// stoppedEarly notes that a runner did not reach its end, so any test may be unrun.
func (t *Taker) stoppedEarly(runner string) {
	t.fault("%s stopped early", runner)
	t.leave(everywhere, Unrun)
}

// relative gives a path that the command saw from the workspace, or as it is if it lies outside.
func (t *Taker) relative(path string) string {
	if rel, ok := files.Below(t.plan.Seen, path); ok {
		return rel
	}
	if rel, ok := files.Below(t.realSeen, path); ok {
		return rel
	}
	return path
}

// isFile reports whether the workspace has something other than a folder at name.
func (t *Taker) isFile(name string) bool {
	info, err := os.Lstat(filepath.Join(t.plan.Dir, name))
	return err == nil && !info.IsDir() && filepath.IsLocal(name)
}

// walk visits the workspace's files, less what is installed or hidden, and what cannot be listed.
func (t *Taker) walk(visit func(name string, entry fs.DirEntry)) {
	_ = fs.WalkDir(os.DirFS(t.plan.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		base := entry.Name()
		if entry.IsDir() && name != "." && (base[0] == '.' || slices.Contains([]string{"vendor", "testdata", "node_modules"}, base)) {
			return fs.SkipDir
		}
		visit(name, entry)
		return nil
	})
}

// read reads a file of the workspace, which a command may have replaced with a pipe or a link that leads out.
func (t *Taker) read(name string) ([]byte, error) {
	return files.Read(files.In(t.plan.Dir), name, maxBytes)
}

// remove removes a file of the workspace, and follows no link out of it.
func (t *Taker) remove(name string) error {
	root, err := os.OpenRoot(t.plan.Dir)
	if err != nil {
		return err
	}
	return errors.Join(root.Remove(name), root.Close())
}
