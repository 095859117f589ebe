package testcode

import (
	"path"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

// An Edit is one file before and after a change. A text of "" means that the file is absent.
type Edit struct{ Path, Old, New string }

// A Test is a test as it is written, which may run many times with different parameters.
type Test struct {
	File string
	Name string // the function's name, or the title in JavaScript
	Line int

	function *function
}

func (f *function) asTest() Test {
	return Test{File: f.file.path, Name: f.name, Line: f.line, function: f}
}

// Is reports whether a runner means this test by a file and a name. The file
// may be "" if it is unknown, or else a Go package, a Python module or a Java
// class. The name has no parameters or subtests: "TestClass::test_x",
// "Class.test_x", "TestX", "suite > title", "module::tests::name" or "method()".
func (t Test) Is(file, name string) bool {
	var suite []string
	if t.function != nil {
		suite = t.function.suite
	}
	lang := languageOf(t.File)
	if !t.isIn(file) {
		return false
	}
	if lang == javascript {
		return matchesTitle(suite, t.Name, name)
	}
	name, _, _ = strings.Cut(name, "(")
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == ':' || r == '.' || r == '#' })
	if len(parts) == 0 || parts[len(parts)-1] != t.Name {
		return false
	}
	outer := parts[:len(parts)-1]
	switch {
	case len(outer) == 0 || t.function == nil:
		return true
	case lang == rust:
		return len(outer) >= len(suite) && slices.Equal(outer[len(outer)-len(suite):], suite)
	case lang != python:
		return true
	}
	class := outer[len(outer)-1]
	if len(suite) == 0 {
		return class == strings.TrimSuffix(path.Base(t.File), ".py")
	}
	return t.function.file.inherits(class, suite[len(suite)-1], set{})
}

func (f *file) inherits(class, base string, seen set) bool {
	if class == base {
		return true
	}
	if seen[class] {
		return false
	}
	seen.add(class)
	return slices.ContainsFunc(f.bases[class], func(parent string) bool { return f.inherits(parent, base, seen) })
}

func (t Test) isIn(file string) bool {
	lang := languageOf(t.File)
	switch {
	case file == "":
		return true
	case languageOf(file) != unknown:
		// A runner may work in a folder above or below the workspace's root.
		return hasPathSuffix(file, t.File) || hasPathSuffix(t.File, path.Clean(file))
	case lang == golang:
		return path.Dir(t.File) == "." || hasPathSuffix(file, path.Dir(t.File))
	case lang == rust:
		return true // the name of a crate or a binary
	}
	stem := strings.TrimSuffix(path.Base(t.File), path.Ext(t.File))
	return slices.Contains(strings.FieldsFunc(file, func(r rune) bool { return r == '.' || r == '/' || r == '$' }), stem)
}

func hasPathSuffix(whole, suffix string) bool { return strings.HasSuffix("/"+whole, "/"+suffix) }

// placeholder matches the parts of a title that a runner or a template fills in.
var placeholder = lazy.Regexp(`\$\{[^}]*\}|%[sdifjop#]|\$[a-zA-Z][\w.]*`)

func matchesTitle(suite []string, title, name string) bool {
	full := append(slices.Clip(suite), title)
	for _, written := range []string{strings.Join(full, " > "), strings.Join(full, " "), title} {
		if matchesParts(placeholder().Split(written, -1), name) {
			return true
		}
	}
	// Suites made by a helper function are missing from what is written.
	return len(suite) == 0 && strings.HasSuffix(name, " > "+title)
}

// matchesParts reports whether name is the parts with anything between them.
func matchesParts(parts []string, name string) bool {
	if len(parts) <= 1 {
		return name == strings.Join(parts, "")
	}
	name, ok := strings.CutPrefix(name, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if !ok {
			return false
		}
		_, name, ok = strings.Cut(name, part)
	}
	return ok && strings.HasSuffix(name, parts[len(parts)-1])
}
