package census_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/gate/census"
	"github.com/lapwing/lapwing/internal/gate/runners"
)

func tallyOf(t *testing.T, dir, script, report string) *census.Tally {
	collector, err := census.Prepare(runners.All, census.Plan{Dir: dir, Scratch: dir, Script: script, Report: "report"})
	if err != nil {
		t.Fatal(err)
	}
	defer collector.Close()
	if err := os.WriteFile(filepath.Join(dir, "report"), []byte(report), 0o600); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = os.Remove(filepath.Join(dir, "report")) }()
	for line := range strings.SplitSeq(report, "\n") {
		collector.Watch(line)
	}
	return collector.Tally(true)
}

// Any report gives a tally that can be journaled, and one with no tests is never clean.
func FuzzReport(f *testing.F) {
	f.Add(`<?xml version="1.0" encoding="latin1"?><testsuites><testsuite name="s"><testcase name="a[1]" file="a.py"><skipped/></testcase></testsuite></testsuites>`)
	f.Add(`{"Action":"pass","Package":"p","Test":"TestA/b"}` + "\nFAIL\tq [build failed]\n")
	f.Add("test result: ok. 1 passed; 0 failed; 2 ignored; 0 measured; 3 filtered out\nRan 2 tests in 0.1s\n")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, report string) {
		tally := tallyOf(t, dir, "./check", report)
		if _, err := json.Marshal(tally); err != nil || len(tally.Tests) == 0 && tally.Flaw == "" {
			t.Errorf("%+v, %v", tally, err)
		}
	})
}

// Whatever a failing test and its neighbour are called, the report is not clean.
func FuzzFailureShows(f *testing.F) {
	f.Add("a", "a", "s")
	f.Add("TestA/b", "", "a.test.js")
	f.Add(" ", "a", "s")
	dir := f.TempDir()
	escaped := func(s string) string {
		var b strings.Builder
		_ = xml.EscapeText(&b, []byte(s)) // a builder takes every write
		return b.String()
	}
	f.Fuzz(func(t *testing.T, failing, passing, suite string) {
		report := fmt.Sprintf(`<testsuite name="%s"><testcase name="%s" classname="%[1]s"><failure/></testcase><testcase name="%[3]s" classname="%[1]s"/></testsuite>`,
			escaped(suite), escaped(failing), escaped(passing))
		if tally := tallyOf(t, dir, "./check", report); tally.Wanting() == 0 && tally.Flaw == "" {
			t.Errorf("%s gives %+v", report, tally)
		}
	})
}

// Any test reads back from the journal as it was, and any command can be given its probes.
func FuzzSetAndCommand(f *testing.F) {
	f.Add("! ./todos && env A=1 python -m pytest -q || go test ./...", "TestA/b\n")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, script, name string) {
		name = strings.ToValidUTF8(name, "")
		tests := census.Set{{Suite: name, Name: name}: {Outcome: census.Skipped, File: name, Reason: name}}
		var again census.Set
		written, _ := json.Marshal(tests)
		if err := json.Unmarshal(written, &again); err != nil || !maps.Equal(tests, again) {
			t.Errorf("%v, and then %v, %v", tests, again, err)
		}
		if _, err := json.Marshal(tallyOf(t, dir, script, "")); err != nil {
			t.Error(err)
		}
	})
}

// Planting keeps a file's own text, and adds a test of the name that is given.
func FuzzPlant(f *testing.F) {
	files := []string{"a_test.go", "test_a.py", "a.test.js", "a.test.ts", "tests/a.rs", "ATest.java"}
	f.Add(uint8(0), "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { check(t, 1, 1) }")
	f.Add(uint8(1), "import unittest\nclass A(unittest.TestCase):\n  def test_a(self): self.assertEqual(1, 1)")
	f.Add(uint8(2), "const assert = require('assert');\nit('a', () => { expect(1).toBe(1); assert.equal(1, 1) });")
	f.Fuzz(func(t *testing.T, choice uint8, source string) {
		planted, ok := census.Plant(runners.All, files[int(choice)%len(files)], source, "xyzzy")
		added, kept := strings.CutPrefix(planted, source)
		if ok && (!kept || !strings.Contains(strings.ToLower(added), "xyzzy")) {
			t.Error(planted)
		}
	})
}
