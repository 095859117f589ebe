package census

import (
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A crate is what Rust source declares.
type crate struct {
	modules map[string]string // the file of each module, by a path such as "a::b::", or ""
	tests   []string          // those that no cfg but test can leave out
	read    map[string]bool   // files, since #[path] can make a cycle
}

// fileOf returns the file that defines a test, or else the nearest known module's.
func (c crate) fileOf(test string) string {
	for {
		module := test[:strings.LastIndex(test, ":")+1]
		if file, ok := c.modules[module]; ok || module == "" {
			return file
		}
		test = strings.TrimRight(module, ":")
	}
}

// parseCrate reads a crate from its root file. What it cannot read it passes over.
func (t *Taker) parseCrate(root string) crate {
	c := crate{modules: map[string]string{}, read: map[string]bool{}}
	t.parseRustFile(&c, root, rustScope{dir: path.Dir(root), always: true})
	return c
}

// A rustScope is the inside of a pair of braces, or of a file.
type rustScope struct {
	module string // its path
	dir    string // where the files of its modules lie
	always bool   // it is a module, and no cfg but test can leave it out
}

var (
	// rustToken matches comments and literals, to pass over them, and what shapes modules.
	rustToken = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|\bb?r##".*?"##|\bb?r#".*?"#|\bb?r"[^"]*"|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'` +
		`|(#!?\[(?:"(?:\\.|[^"\\])*"|[^\]"])*\])|\bmod\s+(?:r#)?(\w+)\s*([;{])|\bfn\s+(\w+)|([;{}])`)
	rustPath = regexp.MustCompile(`#\[path="([^"]+)"\]`)
)

// maxModuleBytes bounds the path of a module, and so how deep modules are followed.
const maxModuleBytes = 1000

func (t *Taker) parseRustFile(c *crate, file string, outer rustScope) {
	if c.read[file] {
		return
	}
	c.read[file] = true
	data, err := t.read(file)
	if err != nil {
		return
	}
	c.modules[outer.module] = file
	scopes := []rustScope{outer}
	var attributes strings.Builder // of the next item, without spaces
	for _, m := range rustToken.FindAllStringSubmatch(string(data), -1) {
		attribute, module, opens, function, mark := m[1], m[2], m[3], m[4], m[5]
		scope := &scopes[len(scopes)-1]
		if module+function+mark == "" {
			attribute = strings.Join(strings.Fields(attribute), "")
			scope.always = scope.always && (!strings.HasPrefix(attribute, "#![cfg(") || attribute == "#![cfg(test)]")
			attributes.WriteString(attribute)
			continue
		}
		attrs := attributes.String()
		attributes.Reset()
		always := scope.always && !strings.Contains(strings.ReplaceAll(attrs, "#[cfg(test)]", ""), "#[cfg(")
		inner := rustScope{scope.module + module + "::", path.Join(scope.dir, module), always}
		switch {
		case function != "":
			if always && strings.Contains(attrs, "#[test]") {
				c.tests = append(c.tests, scope.module+function)
			}
		case mark == "{", opens == "{" && len(inner.module) > maxModuleBytes:
			scopes = append(scopes, rustScope{module: scope.module, dir: scope.dir})
		case mark == "}" && len(scopes) > 1:
			scopes = scopes[:len(scopes)-1]
		case opens == "{":
			c.modules[inner.module] = file
			scopes = append(scopes, inner)
		case opens == ";":
			t.parseRustModule(c, file, inner, rustPath.FindStringSubmatch(attrs))
		}
	}
}

// parseRustModule reads a module that parent declares, with rustPath's match, if any.
func (t *Taker) parseRustModule(c *crate, parent string, scope rustScope, named []string) {
	file := scope.dir + ".rs"
	if named != nil {
		file = path.Join(path.Dir(parent), named[1])
		scope.dir = path.Dir(file)
	} else if !t.isFile(file) {
		file = path.Join(scope.dir, "mod.rs")
	}
	t.parseRustFile(c, file, scope)
}

// cargoPackages returns the folder of each of the workspace's packages, by name.
func (t *Taker) cargoPackages() map[string]string {
	packages := map[string]string{}
	t.walk(func(name string, entry fs.DirEntry) {
		if entry.Name() != "Cargo.toml" || strings.Contains("/"+name, "/target/") {
			return
		}
		var manifest struct{ Package struct{ Name string } }
		data, _ := t.read(name) // cargo says why it cannot be read
		if toml.Unmarshal(data, &manifest) == nil && manifest.Package.Name != "" {
			packages[manifest.Package.Name] = path.Dir(name)
		}
	})
	return packages
}
