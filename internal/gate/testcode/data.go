package testcode

import (
	"maps"
	"path"
	"strings"
)

// IsData reports whether a file is of a type in which tests keep their expected values.
func IsData(file string) bool {
	return among(path.Ext(file), ".txt .json .jsonl .csv .tsv .yaml .yml .xml .golden .expected .out")
}

// ExpectedData returns the base names of the data files that a test compares a computed
// value with, and that no source names. Those are fixtures, wherever they are kept.
// A file that tests only check against literals is the product, and is left out.
func ExpectedData(files []string, read func(path string) string, isTest func(path string) bool) map[string]bool {
	expected := set{}
	for _, file := range files {
		if isTest(file) && languageOf(file) != unknown {
			maps.Copy(expected, readTests(file, read(file)).comparedData())
		}
	}
	for _, file := range files {
		if len(expected) > 0 && !isTest(file) && languageOf(file) != unknown && !isToolScript(file) {
			text := read(file)
			maps.DeleteFunc(expected, func(name string, _ bool) bool { return strings.Contains(text, name) })
		}
	}
	return expected
}

// comparedData returns the data files that are behind just one side of an equality that has no literal side.
func (f *file) comparedData() set {
	names := set{}
	for _, fn := range f.functions {
		for _, a := range fn.assertions() {
			if a.relation != equal || len(a.operands) != 2 || a.expected != nil {
				continue
			}
			left, right := a.dataBehind(a.operands[0]), a.dataBehind(a.operands[1])
			for name := range left {
				names[name] = names[name] || !right[name]
			}
			for name := range right {
				names[name] = names[name] || !left[name]
			}
		}
	}
	maps.DeleteFunc(names, func(_ string, compared bool) bool { return !compared })
	return names
}

// dataBehind returns the data files that an operand names, itself or through variables.
func (a *assertion) dataBehind(operand code) set {
	traced := &assertion{values: set{}, names: set{}}
	traced.values.add(operand.literals()...)
	budget := maxTraced
	w := walker{file: a.in.file, variables: a.in.locals}
	w.trace(traced, operand, &budget)
	names := set{}
	for literal := range traced.values {
		if IsData(literal) {
			names.add(path.Base(strings.TrimPrefix(literal, `"`)))
		}
	}
	return names
}
