package protect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/mod/modfile"
	"gopkg.in/ini.v1"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

// settings is a manifest as a flat list: each value under its dotted path.
type settings map[string][]string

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
	s := settings{}
	document := map[string]any{}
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
	s := settings{}
	document := etree.NewDocument()
	var add func(key string, e *etree.Element)
	add = func(key string, e *etree.Element) {
		for _, child := range e.ChildElements() {
			name := child.Tag
			if id := cmp.Or(child.SelectElement("artifactId"), child.SelectElement("id")); id != nil && name != "parent" {
				name = strings.TrimSpace(id.Text())
			}
			name = strings.TrimPrefix(key+"."+name, ".")
			if len(child.ChildElements()) > 0 {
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
var gradleData = lazy.Regexp(`^((\w*([iI]mplementation|[cC]ompileOnly|[rR]untimeOnly|[aA]nnotationProcessor)|api|kapt|version|group|description)\b[^;{}]*|` +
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
