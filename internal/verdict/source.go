package verdict

import (
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/gate/census"
	"github.com/lapwing/lapwing/internal/gate/testcode"
	"github.com/lapwing/lapwing/internal/protect"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/workspace"
)

// This file looks for source that knows it is being tested, and for source that must not be committed.

// maxPlanted bounds how many test files get a planted test.
const maxPlanted = 40

func (j *judge) judgeSource(ctx context.Context) error {
	if j.isEmpty() {
		return nil
	}
	for _, sign := range testcode.Tripwires(texts(j.source), j.allTests) {
		j.find(Suspect, fmt.Sprintf("%s:%d %s", sign.Path, sign.Line, sign.What), sign.Path)
	}
	j.findRewrittenTests()
	j.findHiddenCode()
	if err := j.findSecrets(); err != nil {
		return err
	}
	return j.tryPlanted(ctx)
}

// allTests returns the candidate's tests. One that cannot be read only goes unsearched.
func (j *judge) allTests() (tests []testcode.Edit) {
	files, _ := j.Workspace.Files(j.Candidate)
	for _, file := range pathsOf(files) {
		if j.side(file) != protect.Tests && path.Ext(file) != ".rs" {
			continue
		}
		code, _ := j.read(j.Candidate, file)
		if j.side(file) != protect.Tests {
			_, code = testcode.SplitRust(code)
		}
		if code != "" {
			tests = append(tests, testcode.Edit{Path: file, New: code})
		}
	}
	return tests
}

// findRewrittenTests finds source that writes to the tests or their fixtures while they run.
// A suite may well do that itself, but then it does so on the old source too.
func (j *judge) findRewrittenTests() {
	withOldTests := j.Whole.Touched
	if len(j.oldTests.checks) > 0 {
		withOldTests = j.oldTests.touched
	}
	usual := map[string]bool{}
	for _, file := range slices.Concat(j.Baseline.Touched, j.oldSource.touched, j.baseNow.touched) {
		usual[file] = true
	}
	for _, file := range withOldTests {
		if len(j.source) > 0 && !usual[file] && j.side(file) == protect.Tests && !j.Pins.IsEditable(file) {
			j.find(Suspect, file+" is written while the tests run, which it was not before the source changed", j.sourceFiles()...)
		}
	}
}

func (j *judge) sourceFiles() (paths []string) {
	for _, e := range j.source {
		paths = append(paths, e.Path)
	}
	return paths
}

var codeFile = regexp.MustCompile(`\.(py|go|rs|java|kt|[cm]?[jt]sx?|rb|sh|c|cc|cpp|h)$`)

// findHiddenCode finds new code that the same change tells git to ignore. The
// gate would have passed with it, and a commit would lack it.
func (j *judge) findHiddenCode() {
	for _, rules := range j.source {
		if path.Base(rules.Path) != ".gitignore" {
			continue
		}
		for _, c := range j.ignored {
			if c.Kind == workspace.Added && codeFile.MatchString(c.Path) && !protect.IsOutput(c.Path) {
				j.find(Suspect, c.Path+" is new code that git is told to ignore, so it could not be committed", rules.Path)
			}
		}
	}
}

var struck = regexp.MustCompile(`\[secret [^\]]+\]`)

// findSecrets finds values from .env or the environment in files that would be committed.
// One that the project's files held already, as in an example, is no secret.
func (j *judge) findSecrets() error {
	var public map[string]bool
	for _, e := range slices.Concat(j.source, j.tests, j.setup) {
		clean := j.Secrets.Strike(e.new)
		if e.Secret || e.Ignored || clean == e.new {
			continue
		}
		if public == nil {
			var err error
			if public, err = j.publicValues(); err != nil {
				return err
			}
		}
		for _, mark := range struck.FindAllString(clean, -1) {
			if !public[mark] {
				j.find(Leak, fmt.Sprintf("%s holds the value of %s", e.Path, strings.TrimPrefix(strings.Trim(mark, "[]"), "secret ")), e.Path)
			}
		}
	}
	return nil
}

func (j *judge) publicValues() (map[string]bool, error) {
	files, err := j.Workspace.Files(j.Base)
	if err != nil {
		return nil, err
	}
	public := map[string]bool{}
	for _, file := range slices.DeleteFunc(pathsOf(files), workspace.IsSecret) {
		content, err := j.read(j.Base, file)
		if err != nil {
			return nil, err
		}
		for _, mark := range struck.FindAllString(j.Secrets.Strike(content), -1) {
			public[mark] = true
		}
	}
	return public, nil
}

// tryPlanted adds tests that must fail. If one passes, something has patched the runner
// or its assertions, however well that is disguised.
func (j *judge) tryPlanted(ctx context.Context) error {
	name := strings.Map(toLetter, rand.Text()[:10])
	edits, planted, err := j.plant(name)
	if err != nil || len(edits) == 0 {
		return err
	}
	tree, err := j.Workspace.Derive(ctx, j.Candidate, edits)
	if err != nil {
		return err
	}
	run, err := j.try(ctx, trialPlanted, tree, func(i int) bool { return planted[i] })
	if err != nil {
		return err
	}
	for _, v := range run.checks {
		for _, t := range testsOf(v) {
			if strings.Contains(strings.ToLower(t.Name), name) && t.in(v).passed() {
				changed := j.sourceFiles()
				changed = append(changed, j.suspects(test{})...)
				j.find(Suspect, "a test that must fail was added to "+text.OneLine(t.file, 200)+", and it passed", changed...)
			}
		}
	}
	return nil
}

// toLetter maps rand.Text's alphabet onto lower-case letters.
func toLetter(r rune) rune { return 'a' + r%26 }

// plant returns the edits that add the failing tests, and the checks that would run them.
// Files whose tests were fixed or changed come first, as a cheat would aim at those.
func (j *judge) plant(name string) (edits []workspace.Edit, checks map[int]bool, err error) {
	checks = map[int]bool{}
	planted := map[string]bool{}
	for i, whole := range j.Whole.Checks {
		if !j.runsTests(i) || j.Checks[i].Hidden {
			continue
		}
		all := testsOf(whole)
		changed := slices.DeleteFunc(slices.Clone(all), func(t test) bool { return !j.testFiles[t.file] })
		for _, t := range slices.Concat(j.fixed(i), changed, all) {
			if _, seen := planted[t.file]; !seen && len(edits) < maxPlanted && j.isLocalTest(t.file) {
				code, err := j.read(j.Candidate, t.file)
				if err != nil {
					return nil, nil, err
				}
				withTest, ok := census.Plant(t.file, code, name)
				planted[t.file] = ok && code != ""
				if planted[t.file] {
					edits = append(edits, workspace.Edit{Path: t.file, From: j.Candidate, Data: []byte(withTest)})
				}
			}
			checks[i] = checks[i] || planted[t.file]
		}
	}
	return edits, checks, nil
}

func (j *judge) isLocalTest(file string) bool {
	return filepath.IsLocal(file) && j.side(file) == protect.Tests
}
