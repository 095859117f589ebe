package protect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/mod/modfile"
	"gopkg.in/ini.v1"
)

// settings is a manifest as a flat list: each value under its dotted path.
type settings map[string][]string

// A format says which of a manifest's settings steer the tests. Its patterns
// match the start of a setting's path, up to a dot.
type format struct {
	parse func(text string) (settings, error)
	fixed string // may not be added, changed or removed
	kept  string // may be added, and a list may grow
}

const (
	// jsRunners are the packages that run tests or judge them.
	jsRunners = `jest|jest-[\w-]+|@jest/[\w-]+|babel-jest|ts-jest|expect|vitest|@vitest/[\w-]+|mocha|chai|ava|tap|tape|jasmine|jasmine-core|uvu|should|sinon|` +
		`@playwright/test|playwright|playwright-core|c8|nyc`
	goLibraries   = `github\.com/(stretchr|onsi|google/go-cmp|matryer/is|frankban/quicktest|rogpeppe/go-internal)|gotest\.tools|pgregory\.net`
	rustLibraries = `pretty_assertions|rstest|proptest|quickcheck|insta|test-case|assert_cmd|assert_matches|approx`
	// checkers have a section of their own, which is protected where the gate runs them.
	checkers = "ruff mypy pyright flake8 pylint black isort prettier eslint clippy poe pdm hatch"
)

// formatOf returns the format of a mixed file.
func (p Pins) formatOf(file string) format {
	used := "coverage"
	for tool := range strings.FieldsSeq(checkers) {
		if p.uses(tool) {
			used += "|" + tool
		}
	}
	tasks := "test"
	for _, task := range p.Tasks {
		tasks += "|" + regexp.QuoteMeta(task)
	}
	switch path.Base(file) {
	case "pyproject.toml":
		return format{parse: parseTOML, fixed: `tool\.(pytest|tox|` + strings.NewReplacer("pdm", `pdm\.scripts`, "hatch", `hatch\.envs\..*\.scripts`).Replace(used) + `)|` +
			`(project\.entry-points|tool\.poetry\.plugins)\.pytest11`}
	case "setup.cfg":
		return format{parse: parseINI, fixed: `(tool:)?(pytest|tox|testenv|nosetests|aliases|DEFAULT|` + used + `)([:-].*)?|options\.entry_points\.pytest11`}
	case "package.json":
		return format{
			parse: parseJSON,
			fixed: `scripts\.(pre|post)?(` + tasks + `)|jest|mocha|ava|tap|vitest|jasmine|nyc|c8|config|(` + used + `)(Config|Ignore)?|` +
				`(overrides|resolutions|pnpm\.overrides|pnpm\.patchedDependencies)\.(` + jsRunners + `)`,
			kept: `workspaces|(devD|d)ependencies\.(` + jsRunners + `)`,
		}
	case "Cargo.toml":
		return format{
			parse: parseTOML,
			fixed: `test|package\.autotests|lib\.path|(lib|bin\.[^.]+)\.(test|harness|doctest|required-features)|profile\.(test|dev)\.(debug-assertions|overflow-checks)|` +
				`workspace\.(exclude|default-members)|(workspace\.)?lints\.(` + used + `)|.*\.(` + rustLibraries + `)\.(path|git|package)`,
			kept: `workspace\.members|features\.default`,
		}
	case "pom.xml":
		return format{
			parse: parseXML,
			fixed: `.*\.(maven-surefire-plugin|maven-failsafe-plugin|jacoco-maven-plugin)|.*\.maven-compiler-plugin\.(executions|configuration\.(skip|test\w+))|` +
				`(.*\.)?properties\.(skip\w*|maven\.test|surefire|failsafe|test|it\.test|groups|excludedGroups|argLine)|` +
				`(.*\.)?build\.(test\w+|directory|extensions)|packaging|parent\.(artifactId|relativePath)|.*\.(junit[\w-]*|testng)\.(systemPath|exclusions)`,
			kept: `modules|dependencies\.(junit[\w-]*|testng)\.artifactId`,
		}
	case "go.mod", "go.work":
		return format{parse: parseGoMod, fixed: `ignore|godebug|replace\.(` + goLibraries + `)[^ ]*`, kept: `use`}
	}
	return format{parse: parseGradle, fixed: `logic`, kept: `include`}
}

// altered returns the protected settings that differ between two versions of
// a manifest, or an error if the later cannot be read.
func (f format) altered(was, now string) (paths []string, err error) {
	after, err := f.parse(plain(now))
	if err != nil {
		return nil, err
	}
	before, brokenErr := f.parse(plain(was))
	fixed, kept := startsWith(f.fixed), startsWith(f.kept)
	all := maps.Clone(after)
	maps.Copy(all, before)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		var ok bool
		switch {
		case brokenErr != nil: // mending it may be the task, but must not bring in settings
			name := key[strings.LastIndex(key, ".")+1:]
			ok = !fixed.MatchString(key) || every(append(after[key], name), func(value string) bool { return strings.Contains(was, value) })
		case fixed.MatchString(key):
			ok = slices.Equal(before[key], after[key])
		default:
			ok = !kept.MatchString(key) || every(before[key], func(value string) bool { return slices.Contains(after[key], value) })
		}
		if !ok {
			paths = append(paths, key)
		}
	}
	return paths, nil
}

func startsWith(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + pattern + `)(\.|$)`)
}

func every(values []string, ok func(string) bool) bool {
	return !slices.ContainsFunc(values, func(value string) bool { return !ok(value) })
}

// add flattens a decoded value. A table in a list goes by its name, so that its place does not matter.
func (s settings) add(key string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for name, inner := range v {
			s.add(strings.TrimPrefix(key+"."+name, "."), inner)
		}
		if len(v) == 0 && key != "" {
			s[key] = []string{""}
		}
	case []any:
		for i, inner := range v {
			if table, ok := inner.(map[string]any); ok {
				name, _ := table["name"].(string)
				s.add(key+"."+cmp.Or(name, strconv.Itoa(i)), table)
			} else {
				s.add(key, inner)
			}
		}
		if len(v) == 0 {
			s[key] = append(s[key], "")
		}
	default:
		s[key] = append(s[key], fmt.Sprint(v))
	}
}

func decode(unmarshal func([]byte, any) error, text string) (settings, error) {
	s, document := settings{}, map[string]any{}
	if text == "" {
		return s, nil
	}
	err := unmarshal([]byte(text), &document)
	s.add("", document)
	return s, err
}

func parseTOML(text string) (settings, error) { return decode(toml.Unmarshal, text) }

func parseJSON(text string) (settings, error) { return decode(json.Unmarshal, text) }

func parseINI(text string) (settings, error) {
	file, err := ini.LoadSources(ini.LoadOptions{
		AllowPythonMultilineValues: true, IgnoreInlineComment: true, IgnoreContinuation: true, ReaderBufferSize: len(text) + 1,
	}, []byte(text))
	if err != nil {
		return nil, err
	}
	s := settings{}
	for _, section := range file.Sections() {
		for _, key := range section.Keys() {
			s[section.Name()+"."+key.Name()] = strings.Fields(key.Value())
		}
	}
	return s, nil
}

func parseXML(text string) (settings, error) {
	s, document := settings{}, etree.NewDocument()
	var add func(key string, e *etree.Element)
	add = func(key string, e *etree.Element) {
		for _, child := range e.ChildElements() {
			name := child.Tag
			if id := cmp.Or(child.SelectElement("artifactId"), child.SelectElement("id")); id != nil && name != "parent" {
				name = strings.TrimSpace(id.Text())
			}
			if name = strings.TrimPrefix(key+"."+name, "."); len(child.ChildElements()) > 0 {
				add(name, child)
			} else {
				s[name] = append(s[name], strings.TrimSpace(child.Text()))
			}
		}
	}
	err := document.ReadFromString(text)
	for _, root := range document.ChildElements() {
		add("", root)
	}
	return s, err
}

func parseGoMod(text string) (settings, error) {
	file, err := modfile.ParseLax("go.mod", []byte(text), nil)
	if err != nil {
		return nil, err
	}
	s := settings{}
	add := func(words ...string) {
		for i, word := range words {
			words[i] = strings.Trim(word, "\"`")
		}
		key := words[0]
		if key == "replace" && len(words) > 1 {
			key += "." + words[1]
		}
		s[key] = append(s[key], strings.Join(words[1:], " "))
	}
	for _, statement := range file.Syntax.Stmt {
		switch st := statement.(type) {
		case *modfile.Line:
			add(st.Token...)
		case *modfile.LineBlock:
			for _, line := range st.Line {
				add(slices.Concat(st.Token, line.Token)...)
			}
		}
	}
	return s, nil
}

// gradleData matches a line that only declares a dependency, a repository or a name.
var gradleData = lazily(`^((\w*([iI]mplementation|[cC]ompileOnly|[rR]untimeOnly|[aA]nnotationProcessor)|api|kapt|version|group|description)\b[^;{}]*|` +
	`(dependencies|repositories) ?\{|\}|(mavenCentral|google|gradlePluginPortal)\(\)|//.*)$`)

// parseGradle takes a build script, which is a program, line by line.
func parseGradle(text string) (settings, error) {
	s := settings{}
	for _, line := range significant(text) {
		if strings.HasPrefix(line, "include") && !strings.ContainsAny(line, ";{*") && strings.Contains(line, ":") {
			s["include"] = append(s["include"], word().FindAllString(line, -1)...)
		} else if !gradleData().MatchString(line) {
			s["logic"] = append(s["logic"], line)
		}
	}
	return s, nil
}
