// Package census finds out which tests a command ran, and holds them against the
// roll of those that must run.
//
// It has two sources. Probes, which ride into pytest, go test, node --test, Jest
// and Vitest on the environment, leave records in a scratch folder. Any other runner
// writes a report that the user names. Code under test can reach both, so both are
// read as untrusted input.
package census

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/text"
)

const (
	nameBytes = 300       // bounds each part of a test's name
	maxBytes  = 256 << 20 // bounds a report, and any other file that is read whole
)

// A Plan describes one run of a command.
type Plan struct {
	Script  string
	Report  string // a file or glob that Script writes, or empty
	Hidden  bool   // the names of tests must not be left in the workspace
	Roll    Set    // nil at the baseline
	Dir     string // the workspace
	Scratch string
	Env     []string
	Secrets *text.Secrets
}

// A Taker takes the census of one run. Run its Script with its Env added, show it
// the output with Watch, ask for the Tally, and Close it.
type Taker struct {
	Script string
	Env    []string

	plan    Plan
	command command
	folder  string // holds the probes and their records
	stale   map[string]os.FileInfo

	tests   Set
	probed  map[string]bool // the runners that left a record
	unbuilt map[string]bool // Go packages, by import path
	summary summary
	flaw    string
}

// None returns a Taker that leaves script as it is, and counts nothing.
func None(script string) *Taker { return &Taker{Script: script} }

// Prepare does what must be done before the command runs.
func Prepare(p Plan) (*Taker, error) {
	dir, err := filepath.Abs(p.Dir)
	if err == nil {
		p.Dir, err = filepath.EvalSymlinks(dir) // as probes see it
	}
	if err != nil {
		return nil, err
	}
	t := &Taker{Script: p.Script, plan: p, command: parseCommand(p.Script), tests: Set{}, probed: map[string]bool{}, unbuilt: map[string]bool{}}
	if p.Report != "" {
		t.noteStaleReports()
		t.Env = []string{"JEST_JUNIT_ADD_FILE_ATTRIBUTE=true"}
	}
	if t.command.mayTest {
		if err := t.plantProbes(); err != nil {
			t.Close()
			return nil, err
		}
	}
	return t, nil
}

// Watch takes a line of the command's output.
func (t *Taker) Watch(line string) {
	if t.folder != "" {
		t.noteUnbuilt(line)
	}
	if t.command.cargo || t.command.unittest {
		t.summary.watch(line)
	}
}

// Tally returns the census, or nil if the command has nothing to do with tests.
// succeeded says whether it exited 0.
func (t *Taker) Tally(succeeded bool) *Tally {
	if t.folder != "" {
		t.readRecords()
	}
	if t.plan.Report != "" {
		t.readReports()
	}
	if t.command.pytest && succeeded && !t.probed[pytest] {
		t.fault("pytest did not report; if it ignores PYTHONPATH here, give the check a `report`")
	}
	if succeeded {
		t.faultEarlyExit()
	}
	t.faultUnbuilt()
	if t.folder != "" && t.plan.Roll == nil && (!succeeded || t.flaw != "") {
		t.surveyGo()
	}
	if len(t.tests) == 0 && len(t.plan.Roll) == 0 && t.flaw == "" {
		return nil
	}
	result := tally(t.tests, t.plan.Roll)
	result.Flaw = t.flaw
	return &result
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
		if was := t.tests[id].Outcome; t.command.retries && was.ran() && e.Outcome.ran() {
			t.tests[id] = Entry{min(was, e.Outcome), e.File}
			continue
		}
		t.tests.add(id, e)
	}
}

func (t *Taker) clean(name string) string {
	return text.OneLine(t.plan.Secrets.Strike(name), nameBytes)
}

// fault notes that the census is incomplete. The first reason stands.
func (t *Taker) fault(format string, args ...any) {
	t.flaw = cmp.Or(t.flaw, t.clean(fmt.Sprintf(format, args...)))
}

// relative gives a path from the workspace, or as it is if it lies outside.
func (t *Taker) relative(path string) string {
	if rel, ok := files.Below(t.plan.Dir, path); ok {
		return rel
	}
	return path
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
