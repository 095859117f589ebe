// Package ignore matches paths against git's ignore rules.
//
// General glob libraries differ from git on braces, POSIX classes and bytes
// that are not UTF-8, and a difference here decides whether a file is kept.
package ignore

import (
	"slices"
	"strings"
)

// Rules is a stack of ignore files, the innermost first. It is immutable, so
// the walks of sibling folders share their parents' rules.
type Rules struct {
	outer    *Rules
	base     string
	foldCase bool
	patterns []pattern // the last line first, because the last match wins
}

// New returns rules that ignore nothing. foldCase is git's core.ignoreCase.
func New(foldCase bool) *Rules { return &Rules{foldCase: foldCase} }

// With returns r overridden by the text of an ignore file in the folder base,
// which is empty or ends in a slash.
func (r *Rules) With(base, text string) *Rules {
	inner := &Rules{outer: r, base: r.fold(base), foldCase: r.foldCase}
	for line := range strings.SplitSeq(r.fold(strings.TrimPrefix(text, "\ufeff")), "\n") {
		if p, ok := parse(line); ok {
			inner.patterns = append(inner.patterns, p)
		}
	}
	if len(inner.patterns) == 0 {
		return r
	}
	slices.Reverse(inner.patterns)
	return inner
}

// Match reports whether the rules ignore path, which must lie under the base
// of every file in the stack. It judges the path alone: that everything in an
// ignored folder is ignored is left to the caller's walk.
func (r *Rules) Match(path string, isDir bool) bool {
	path = r.fold(path)
	name := path[strings.LastIndexByte(path, '/')+1:]
	last := name[len(name)-1]
	for ; r != nil; r = r.outer {
		for i := range r.patterns {
			p := &r.patterns[i]
			if p.last != 0 && p.last != last || p.dirOnly && !isDir {
				continue
			}
			if p.anchored && matchPath(p.segments, path[len(r.base):]) ||
				!p.anchored && matchName(p.segments[0], name) {
				return !p.negated
			}
		}
	}
	return false
}

func (r *Rules) fold(s string) string {
	if !r.foldCase {
		return s
	}
	folded := []byte(s)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] = c - 'A' + 'a'
		}
	}
	return string(folded)
}

type pattern struct {
	segments []string
	last     byte // the byte that every match ends in, or 0; it rules out most patterns at once
	negated  bool
	dirOnly  bool
	anchored bool // matched against the path from the ignore file, not just the name
}

func parse(line string) (p pattern, ok bool) {
	if strings.HasPrefix(line, "#") {
		return p, false
	}
	line = trimSpaces(strings.TrimSuffix(line, "\r"))
	line, p.negated = strings.CutPrefix(line, "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	p.anchored = strings.Contains(line, "/")
	line = strings.TrimPrefix(line, "/")
	if line == "" {
		return p, false
	}
	p.segments = split(line)
	if last := line[len(line)-1]; !strings.ContainsRune("*?]", rune(last)) {
		p.last = last
	}
	return p, true
}

// split parts a pattern at each slash, escaped or not, that is outside a set.
func split(line string) (segments []string) {
	start := 0
	for i := 0; i < len(line); i++ {
		switch rest := line[i:]; {
		case rest[0] == '/':
			segments = append(segments, line[start:i])
			start = i + 1
		case strings.HasPrefix(rest, `\/`):
			segments = append(segments, line[start:i])
			start = i + 2
			if isGlobstar(segments[len(segments)-1]) {
				segments = append(segments[:len(segments)-1], "*", "**") // before such a slash, it cannot stand for nothing
			}
			i++
		case rest[0] == '\\':
			i++
		case rest[0] == '[':
			after, _ := matchSet(rest[1:], 0)
			i += len(rest) - len(after) - 1
		}
	}
	return append(segments, line[start:])
}

// trimSpaces drops trailing spaces that no backslash protects.
func trimSpaces(line string) string {
	end := 0
	for i := 0; i < len(line); i++ {
		if line[i] == '\\' {
			i++
		} else if line[i] == ' ' {
			continue
		}
		end = min(i+1, len(line))
	}
	return line[:end]
}

var escapes = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, ` `, `\ `)

// Escape returns the pattern that matches only path, where that follows a slash in a line of an ignore file.
func Escape(path string) string { return escapes.Replace(path) }
