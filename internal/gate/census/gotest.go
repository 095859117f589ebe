package census

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

// frame starts each line that a test binary writes of itself under -test.v=test2json.
const frame = "\x16"

var (
	framed = regexp.MustCompile(`^(?:=== (RUN) +|\s*--- (PASS|FAIL|SKIP): )(\S+)`)
	// unbuilt matches go test's line for a package that does not compile, in JSON or not.
	unbuilt    = regexp.MustCompile(`^(?:\{.*"Output":")?FAIL(?:\t|\\t)(\S+) \[(?:build|setup) failed\]`)
	goOutcomes = map[string]Outcome{"run": Unrun, "pass": Passed, "fail": Failed, "skip": Skipped}
)

func goID(suite, test string) ID {
	name, _, _ := strings.Cut(test, "/")
	return ID{suite, name, test[len(name):]}
}

// readGoRecord takes the record of one test binary: a line that holds its folder
// and arguments, each ended by NUL, then its output, then a framed exit status.
func (t *Taker) readGoRecord(record io.Reader) error {
	lines := bufio.NewReaderSize(record, 64<<10)
	header, err := lines.ReadString('\n')
	if err != nil {
		return err
	}
	args := strings.Split(header, "\x00")
	dir := t.relative(args[0])
	tests, succeeded := Set{}, false
	for {
		line, err := lines.ReadSlice('\n') // a longer line comes in parts
		if _, after, ok := bytes.Cut(line, []byte(frame)); ok {
			succeeded = string(after) == "exit 0\n"
			if m := framed.FindStringSubmatch(string(after)); m != nil {
				tests.add(goID(dir, m[3]), Entry{Outcome: goOutcomes[strings.ToLower(m[1]+m[2])]})
			}
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}

	source := t.parseGoTests(dir)
	silent := Unrun
	if source.hasMain && succeeded && len(tests) == 0 {
		silent = Evaded
	}
	selects := goFilter(args[1:])
	for name, test := range source.tests {
		if test.always && selects(name) {
			tests.add(ID{Suite: dir, Name: name}, Entry{Outcome: silent})
		} else {
			tests.add(ID{Suite: dir, Name: name}, Entry{Outcome: Deselected})
		}
	}
	for id, e := range tests {
		tests[id] = Entry{e.Outcome, source.tests[id.Name].file}
	}
	t.take(tests)
	return nil
}

// goFilter returns which top-level tests a binary's arguments are sure to select.
func goFilter(args []string) func(name string) bool {
	patterns := map[string]*regexp.Regexp{}
	for _, arg := range args {
		flag, pattern, _ := strings.Cut(arg, "=")
		if flag != "-test.run" && flag != "-test.skip" || pattern == "" {
			continue
		}
		alternatives := strings.Split(pattern, "|")
		for i := range alternatives {
			alternatives[i], _, _ = strings.Cut(alternatives[i], "/")
		}
		var err error
		if patterns[flag], err = regexp.Compile(strings.Join(alternatives, "|")); err != nil {
			return func(string) bool { return false }
		}
	}
	run, skip := patterns["-test.run"], patterns["-test.skip"]
	return func(name string) bool {
		return (run == nil || run.MatchString(name)) && (skip == nil || !skip.MatchString(name))
	}
}

// readGoJSON takes the tests in the output of go test -json, which may have other
// lines among it, and says how many it lists.
func (t *Taker) readGoJSON(data []byte) (int, error) {
	tests, events, cached := Set{}, 0, ""
	for line := range bytes.Lines(data) {
		var e struct{ Action, Package, Test, Output string }
		if json.Unmarshal(line, &e) != nil || e.Action == "" {
			t.noteUnbuilt(string(line))
			continue
		}
		events++
		switch outcome, ok := goOutcomes[e.Action]; {
		case e.Test != "" && ok && !strings.HasPrefix(e.Test, "Benchmark"):
			tests.add(goID(e.Package, e.Test), Entry{Outcome: outcome})
		case e.Test == "" && strings.Contains(e.Output, "\t(cached)"):
			cached = e.Package
		case e.Test == "":
			t.noteUnbuilt(e.Output)
		}
	}
	if events == 0 {
		return 0, errNotReport
	}
	if cached != "" {
		t.fault("the result of %s is cached; pass -count=1 to go test", cached)
	}
	if !t.probed[golang] { // the probe knows these tests better
		t.take(tests)
	}
	return len(tests), nil
}

// noteUnbuilt watches for packages that do not compile, which no probe can see.
func (t *Taker) noteUnbuilt(line string) {
	const most = 10_000
	if strings.Contains(line, " failed]") && len(t.unbuilt) < most {
		if m := unbuilt.FindStringSubmatch(line); m != nil {
			t.unbuilt[m[1]] = true
		}
	}
}

func (t *Taker) faultUnbuilt() {
	if n := len(t.unbuilt); n > 0 {
		t.fault("cannot build %s", text.Some(slices.Sorted(maps.Keys(t.unbuilt)), n, 2))
	}
}

// goQuote makes s one word for the go command, which knows quotes but no escapes.
func goQuote(s string) string {
	switch {
	case !strings.Contains(s, " "):
		return s
	case strings.Contains(s, `"`):
		return "'" + s + "'"
	}
	return `"` + s + `"`
}
