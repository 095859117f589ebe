package testcode

import (
	"path"
	"strings"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

// helperName matches the names that projects give to code for their own tests.
// "testing" is not one: libraries publish modules of that name.
var helperName = lazy.Regexp(`(?i)^_*(test(ing|s)?[-_.]?(utils?|helpers?|support|kit|lib|env|fixtures?|tools|common|harness)|mocks__)$`)

func isHelperName(name string) bool { return helperName().MatchString(name) }

// IsHelper reports whether a file that looks like source is a helper that only
// tests use. It must be named like one, some test must refer to it, and no
// source file may. files lists the project; nothing is listed or read unless the name fits.
func IsHelper(file string, files func() []string, read func(path string) string, isTest func(path string) bool) bool {
	lang := languageOf(file)
	name, root := helperModule(file)
	if name == "" {
		return false
	}
	// A Go package such as "storetest" shows what it is for by what it imports.
	if !isHelperName(name) && !refersTo(golang, read(file), "testing") {
		return false
	}
	used := false
	for _, other := range files() {
		if languageOf(other) != lang || other == file || strings.HasPrefix(other, root+"/") {
			continue
		}
		text := read(other)
		if !strings.Contains(text, name) || !refersTo(lang, text, name) {
			continue
		}
		otherName, _ := helperModule(other)
		switch {
		case isTest(other):
			used = true
		case isHelperName(otherName):
		case lang == rust && !refersTo(lang, blankRust(text, true), name):
			used = true
		default:
			return false
		}
	}
	return used
}

// helperModule returns the name and the path of the folder or file that may make file a helper.
func helperModule(file string) (name, root string) {
	lang := languageOf(file)
	if lang == unknown {
		return "", ""
	}
	parts := strings.Split(strings.TrimSuffix(file, path.Ext(file)), "/")
	if lang == golang {
		parts = parts[:len(parts)-1] // files are not imported
	}
	for i, part := range parts {
		goPackage := lang == golang && i == len(parts)-1 && strings.Contains(part, "test") && strings.Contains("/"+file, "/internal/")
		if isHelperName(part) || goPackage {
			return part, strings.Join(parts[:i+1], "/")
		}
	}
	return "", ""
}

// refersTo reports whether code names a module, outside comments.
func refersTo(lang language, text, module string) bool {
	byPath := lang == golang || lang == javascript
	for _, token := range tokens(lang, text) {
		if !byPath && token.is(module) {
			return true
		}
		if token.kind != str {
			continue
		}
		for part := range strings.FieldsFuncSeq(token.text, func(r rune) bool { return r == '/' || r == '.' }) {
			if part == module {
				return true
			}
		}
	}
	return false
}
