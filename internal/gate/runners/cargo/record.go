package cargo

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lapwing/lapwing/internal/gate/census"
)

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
	tests     map[string]census.Entry
	announced int  // how many tests it said it would run
	open      bool // it began, and did not end
	failing   bool // within the closing list of failures
	exit      string
}

func (r *libtestRun) add(line string) {
	if m := libtestBegins.FindStringSubmatch(line); m != nil && !r.open {
		n, _ := strconv.Atoi(m[1])           // too many digits give the largest number
		r.announced += min(n, math.MaxInt32) // so that the sum cannot overflow
		r.open = true
		return
	}
	if status, ok := strings.CutPrefix(line, census.ExitLine); ok {
		r.exit = status
		return
	}
	if name, ok := strings.CutPrefix(line, "    "); ok && r.failing && r.tests[name].Outcome != census.Absent {
		r.tests[name] = census.Entry{Outcome: census.Failed}
		return
	}
	r.failing = line == "failures:"
	if m := libtestTest.FindStringSubmatch(line); m != nil && r.open && r.tests[m[1]].Outcome == census.Absent {
		r.tests[m[1]] = libtestEntry(m[2])
	}
	if !libtestEnds.MatchString(line) {
		return
	}
	r.open = false
	for name, e := range r.tests {
		if e.Outcome == census.Unrun { // its own output hid its result, and the list of failures lacks it
			r.tests[name] = census.Entry{Outcome: census.Passed}
		}
	}
}

func libtestEntry(result string) census.Entry {
	switch word, reason, _ := strings.Cut(result, ", "); word {
	case "ok":
		return census.Entry{Outcome: census.Passed}
	case "FAILED":
		return census.Entry{Outcome: census.Failed}
	case "ignored":
		return census.Entry{Outcome: census.Skipped, Reason: reason}
	}
	return census.Entry{Outcome: census.Unrun}
}

// readRecord reads the record of one binary, or of rustdoc: a line that holds its
// folder, its path and its crate's root, each ended by NUL, then its output, then a
// framed exit status.
func readRecord(c *census.Collector, record io.Reader) error {
	reader := bufio.NewReader(io.LimitReader(record, census.MaxBytes))
	line, err := reader.ReadString('\n')
	header := strings.Split(line, "\x00")
	if err != nil || len(header) != 4 {
		return fmt.Errorf("a record of %s has no header", runnerName)
	}
	dir := c.Relative(header[0])
	binary := header[1]
	root := header[2]

	run := libtestRun{tests: map[string]census.Entry{}}
	for err == nil {
		line, err = reader.ReadString('\n')
		run.add(colour.ReplaceAllString(strings.TrimSuffix(line, "\n"), ""))
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if run.open || len(run.tests) < run.announced {
		c.StoppedEarly(runnerName)
	}
	if run.exit != "0" && !c.Plan.KeepGoing { // cargo starts no further binary
		c.MarkUnreached(census.Everywhere, census.Unrun)
	}
	if binary == "" {
		addDocTests(c, dir, run.tests)
		return nil
	}

	root = findAbove(c, dir, root)
	crate := parseCrate(c, root)
	suite := cmp.Or(root, strings.TrimRight(path.Base(binary), "0123456789abcdef"))
	tests := census.Set{}
	for name, e := range run.tests {
		e.File = crate.fileOf(name)
		tests[census.ID{Suite: suite, Name: name}] = e
	}
	c.Add(tests)
	return nil
}

// addDocTests names doc tests by their item and their order in it, since lines move.
func addDocTests(c *census.Collector, dir string, results map[string]census.Entry) {
	type docTest struct {
		id   census.ID
		line int
		census.Entry
	}
	var found []docTest
	for name, e := range results {
		if m := docTestName.FindStringSubmatch(name); m != nil {
			line, _ := strconv.Atoi(m[3]) // it only orders them
			e.File = findAbove(c, dir, m[1])
			found = append(found, docTest{census.ID{Suite: cmp.Or(e.File, m[1]), Name: census.DocTestPrefix + m[2]}, line, e})
		}
	}
	slices.SortFunc(found, func(a, b docTest) int { return a.line - b.line })
	tests := census.Set{}
	seen := map[census.ID]int{}
	for _, test := range found {
		id := test.id
		seen[id]++
		if n := seen[id]; n > 1 {
			id.Name += "#" + strconv.Itoa(n)
		}
		tests[id] = test.Entry
	}
	c.Add(tests)
}

// findAbove finds a file that the compiler named from the root of cargo's workspace,
// which is dir or a folder above it. It returns "" if there is none.
func findAbove(c *census.Collector, dir, file string) string {
	if filepath.IsAbs(file) {
		return c.Relative(file)
	}
	for file != "" && filepath.IsLocal(dir) {
		if name := path.Join(dir, file); c.IsFile(name) {
			return name
		}
		if dir == "." {
			break
		}
		dir = path.Dir(dir)
	}
	return ""
}
