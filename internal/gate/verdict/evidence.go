package verdict

import (
	"fmt"
	"slices"

	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/gate/census"
	"github.com/lapwing/lapwing/internal/gate/testcode"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
	"github.com/lapwing/lapwing/internal/text"
)

// Evidence is what a verdict rests on, for a person: it names the tests of hidden checks too.
// It is printed by --json, so add to it, and never change it.
type Evidence struct {
	// Tree is a hash of the files that were judged, less those that git ignores.
	// Snapshot holds them, and Commit is the commit that was made of them, if any.
	Tree     string `json:"tree"`
	Snapshot string `json:"snapshot"`
	Commit   string `json:"commit,omitempty"`

	RedToGreen    Names `json:"red_to_green"`
	TestsAdded    Names `json:"tests_added"`
	TestsChanged  Names `json:"tests_changed"`
	TestsRemoved  Names `json:"tests_removed"`
	KnownFailures Names `json:"known_failures"`
	Skipped       Names `json:"skipped"`
	PutBack       Names `json:"put_back"`
	Approved      Names `json:"approved"`
	Damage        Names `json:"damage"`
	NotChecked    Names `json:"not_checked"`
}

// Names is a list for a person. A long one is cut, and then ends with "and N more".
type Names []string

// namesKept bounds each list, since every lap's evidence goes in the journal.
const namesKept = 200

// MarshalJSON writes an empty list as [], so that a script can always range over it.
func (n Names) MarshalJSON() ([]byte, error) { return text.JSON(append([]string{}, n...)), nil }

// With returns n and those of more that it lacks.
func (n Names) With(more ...string) Names {
	all := slices.Clone(n)
	for _, name := range more {
		if !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}

func bounded(names []string) Names {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	kept := make(Names, 0, min(len(names), namesKept)+1)
	for _, name := range names[:min(len(names), namesKept)] {
		kept = append(kept, text.OneLine(name, instanceBytes))
	}
	if more := len(names) - namesKept; more > 0 {
		kept = append(kept, fmt.Sprintf("and %d more", more))
	}
	return kept
}

// A Row is one list of the evidence, under its heading.
type Row struct {
	Heading  string
	Names    Names
	Alarming bool // anything in it calls for attention
	Supports bool // it speaks for the change, where the other lists qualify that
}

// Rows returns the lists in the order that people read them.
func (e Evidence) Rows() []Row {
	var rows []Row
	for _, list := range e.lists() {
		rows = append(rows, Row{
			Heading: list.heading, Names: *list.names,
			Alarming: list.names == &e.PutBack || list.names == &e.Damage,
			Supports: list.names == &e.RedToGreen || list.names == &e.TestsAdded,
		})
	}
	return rows
}

type list struct {
	heading string
	names   *Names
}

func (e *Evidence) lists() []list {
	return []list{
		{"Red to green", &e.RedToGreen}, {"Tests added", &e.TestsAdded}, {"Tests changed", &e.TestsChanged}, {"Tests removed", &e.TestsRemoved},
		{"Known failures", &e.KnownFailures}, {"Skipped", &e.Skipped}, {"Put back", &e.PutBack}, {"Approved", &e.Approved},
		{"Damage", &e.Damage}, {"Not checked", &e.NotChecked},
	}
}

// Include adds the lists of other evidence, such as a task's.
func (e *Evidence) Include(other Evidence) {
	theirs := other.lists()
	for i, ours := range e.lists() {
		*ours.names = ours.names.With(*theirs[i].names...)
	}
}

func (j *judge) notChecked(what string) { j.Evidence.NotChecked = j.Evidence.NotChecked.With(what) }

func (j *judge) gatherEvidence() error {
	tree, err := j.Workspace.Describe(j.Candidate)
	if err != nil {
		return err
	}
	e := &j.Evidence
	e.Include(EvidenceOf(tree, j.Whole.Result))
	e.Tree = tree.Tree
	e.Snapshot = tree.ID
	if !j.Whole.Green {
		for i := range j.Checks {
			for _, t := range j.fixed(i) {
				j.proof = append(j.proof, t.String())
			}
		}
	}
	e.RedToGreen = bounded(j.proof)
	j.listWritten()

	var ignored []string
	for _, c := range j.ignored {
		if codeFile.MatchString(c.Path) && !protect.IsOutput(c.Path) {
			ignored = append(ignored, c.Path)
		}
	}
	if len(ignored) > 0 {
		j.notChecked("that the work holds without its changes to " + text.OneLine(text.Some(ignored, len(ignored), 3), instanceBytes) + ", which git ignores")
	}
	return nil
}

// listWritten lists the changed tests by name, and by file where no test in it can be named.
func (j *judge) listWritten() {
	before, after := byFile(j.Baseline.Checks), byFile(j.Whole.Checks)
	named := map[string]bool{}
	names := func(counted testsByFile, tests ...testcode.Test) (names []string) {
		for _, w := range tests {
			named[w.File] = true
			names = append(names, counted.name(w))
		}
		return names
	}
	lists := map[workspace.ChangeKind][]string{
		workspace.Added:    names(after, j.written.Added...),
		workspace.Modified: names(after, j.written.Changed...),
		workspace.Deleted:  names(before, j.written.Removed...),
	}
	for _, r := range j.written.Renamed {
		lists[workspace.Modified] = append(lists[workspace.Modified], names(before, r.From)[0]+" is now "+names(after, r.To)[0])
	}
	for _, t := range j.namedGone { // these include inherited tests, which no changed file has
		lists[workspace.Deleted] = append(lists[workspace.Deleted], t.String())
	}
	for _, e := range j.tests {
		if !named[e.Path] {
			lists[e.Kind] = append(lists[e.Kind], e.Path)
		}
	}
	j.Evidence.TestsAdded = bounded(lists[workspace.Added])
	j.Evidence.TestsChanged = bounded(lists[workspace.Modified])
	j.Evidence.TestsRemoved = bounded(lists[workspace.Deleted])
}

// testsByFile has the tests that some checks ran, with the cases of each taken as one.
type testsByFile map[string][]test

// name returns the runner's name for a written test, if it has one, since trials name it so.
func (tests testsByFile) name(w testcode.Test) string {
	for _, t := range tests[w.File] {
		if w.Is(t.file, t.Name) {
			return t.String()
		}
	}
	return qualified(w.File, w.Name)
}

func byFile(checks []gate.Verdict) testsByFile {
	tests := testsByFile{}
	for _, v := range checks {
		for _, t := range testsOf(v) {
			t.Case = ""
			if known := tests[t.file]; len(known) == 0 || known[len(known)-1] != t {
				tests[t.file] = append(known, t)
			}
		}
	}
	return tests
}

// EvidenceOf returns what one run of the gate on a tree shows by itself.
func EvidenceOf(tree workspace.Snapshot, r gate.Result) Evidence {
	e := Evidence{Tree: tree.Tree, Snapshot: tree.ID}
	var skipped, known []string
	for _, v := range r.Checks {
		command := "`" + text.OneLine(v.Run, 100) + "`"
		switch {
		case v.Waiting:
			e.NotChecked = e.NotChecked.With("the hidden check " + command + ", which runs only when the rest are green")
		case v.Tests == nil:
			e.NotChecked = e.NotChecked.With("which tests " + command + " ran, if any: it gave no test report that Lapwing can read")
		case v.Tests.Known.Count > 0:
			e.NotChecked = e.NotChecked.With("the exit code of " + command + ", which known failures keep from being 0")
		}
		for _, t := range testsOf(v) {
			if t.in(v).is(census.Skipped, census.Evaded) {
				skipped = append(skipped, withReason(t, v.Tests.Tests[t.ID].Reason))
			} else if v.Tests.Known.Count > 0 && v.Green && t.in(v).failing() {
				known = append(known, t.String())
			}
		}
	}
	e.Skipped = bounded(skipped)
	e.KnownFailures = bounded(known)
	return e
}

func withReason(t test, reason string) string {
	if reason == "" {
		return t.String()
	}
	return t.String() + " (" + reason + ")"
}
