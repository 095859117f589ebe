package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

func TestARowTakesItsFigureFromItsOwnBenchmark(t *testing.T) {
	const output = "BenchmarkCalls/64\nBenchmarkCalls/640-2 \t 3\t 9 ns/op\t 9 ratio\nBenchmarkCalls/64-2 \t 3\t 1234567 ns/op\t 0.65432 ratio\t 19449 calls/s\n"
	for line, want := range map[string]string{
		"| Calls | 1 | ≥ 0.7 | `bench Calls/64 3x ratio` |":     "| Calls | **0.654** | ≥ 0.7 | `bench Calls/64 3x ratio` |",
		"| Calls | **1** | ≤ 0.7 | `bench Calls/64 3x ratio` |": "| Calls | 0.654 | ≤ 0.7 | `bench Calls/64 3x ratio` |",
		"| `run` | | | `bench Calls/64 3x calls/s` |":           "| `run` | 19400 | | `bench Calls/64 3x calls/s` |",
		"| Calls | 1s | | `bench Calls/64 3x ns/op` |":          "| Calls | 1.23ms | | `bench Calls/64 3x ns/op` |",
		"| Calls | 1 | | `bench Calls/6 3x ratio` |":            "",
	} {
		row, isRow := parseRow(line)
		got := ""
		if figure, found := row.figureIn(output); found {
			got = row.with(figure)
		}
		if !isRow || got != want {
			t.Errorf("%s\n gives %s\n want  %s", line, got, want)
		}
	}
}

func TestThePageHasEveryBenchmarkAndNoOther(t *testing.T) {
	repository := os.DirFS("../..")
	content, err := fs.ReadFile(repository, page)
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]bool{}
	for line := range strings.SplitSeq(string(content), "\n") {
		if row, isRow := parseRow(line); isRow {
			found[row.folder+" "+row.function] = false
		}
	}
	declaration := regexp.MustCompile(`(?m)^func Benchmark(\w+)\(`)
	err = fs.WalkDir(repository, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(repository, name)
		for _, m := range declaration.FindAllStringSubmatch(string(source), -1) {
			benchmark := path.Dir(name) + " " + m[1]
			if _, listed := found[benchmark]; !listed {
				t.Errorf("%s has no row for %s", page, benchmark)
			}
			found[benchmark] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for benchmark, exists := range found {
		if !exists {
			t.Errorf("there is no benchmark %s", benchmark)
		}
	}
}
