package protect

import (
	"strconv"
	"strings"
)

// A rustItem is a function, a module or the like, with its attributes.
type rustItem struct {
	key        string // its header, after those of the modules around it
	attributes string
	conditions string // the cfg attributes of the file and the modules around it
	text       string
	start, end int
	nested     bool
}

var (
	// rustToken matches the start of whatever may hide a bracket.
	rustToken     = lazily(`//.*|/\*|\b[bc]?r(#*)"|"(?s:[^"\\]|\\.)*"|'(?:[^'\\]|\\.[^']*)'`)
	rustComment   = lazily(`/\*|\*/`)
	rustTest      = lazily(`#\[(cfg\(((all|any)\(([^()]*,)?)?test\b|(\w+::)*(test|rstest|test_case|quickcheck)\b)`)
	rustCondition = lazily(`#!?\[(cfg|cfg_attr|path)\b[^\]]*\]`)
	rustHeader    = lazily(`^(?:pub(?:\s*\([^)]*\))?\s+)?([^{(;=]*)`)
)

func (i rustItem) isTest() bool { return rustTest().MatchString(i.attributes) }

// declares returns the name in "mod name;".
func (i rustItem) declares() (module string, ok bool) {
	module, ok = strings.CutPrefix(i.key, "mod ")
	module, _, _ = strings.Cut(module, " ")
	return module, ok && word().FindString(module) == module && module != "" && !i.nested && strings.HasSuffix(i.text, ";")
}

// scanRust lists the items of a file and of its inline modules. A module of
// tests is one item.
func scanRust(source string) []rustItem {
	code := blankRust(source)
	var items []rustItem
	seen := map[string]int{}
	var scan func(at, limit int, prefix, conditions string)
	scan = func(at, limit int, prefix, conditions string) {
		skipSpace := func() { at = limit - len(strings.TrimLeft(code[at:limit], " \t\r\n\ufeff")) }
		for skipSpace(); at < limit; skipSpace() {
			start := at
			for at < limit && code[at] == '#' {
				from := at
				at = endOf(code[:limit], at, "]")
				if attribute := squeeze(source[from:at]); strings.HasPrefix(attribute, "#!") {
					conditions += rustCondition().FindString(attribute)
					skipSpace()
					start = at
				}
				skipSpace()
			}
			header := at
			at = endOf(code[:limit], at, ";}")
			if at < limit && code[at] == ';' {
				at++
			}
			name := strings.Join(strings.Fields(rustHeader().FindStringSubmatch(code[header:at])[1]), " ")
			item := rustItem{
				key: prefix + name, attributes: squeeze(rustAttributes(source[start:header], code[start:header])),
				conditions: conditions, text: source[start:at], start: start, end: at, nested: prefix != "",
			}
			if seen[item.key]++; seen[item.key] > 1 {
				item.key += " #" + strconv.Itoa(seen[item.key])
			}
			items = append(items, item)
			if open := strings.IndexByte(code[header:at], '{'); strings.HasPrefix(name, "mod ") && open >= 0 && !item.isTest() {
				inner := conditions + strings.Join(rustCondition().FindAllString(item.attributes, -1), "")
				scan(header+open+1, max(at-1, header+open+1), item.key+"::", inner)
			}
		}
	}
	scan(0, len(code), "", "")
	return items
}

// rustAttributes returns a run of attributes without the comments between them.
func rustAttributes(source, code string) (attributes string) {
	for at := 0; at < len(code); at++ {
		if code[at] == '#' {
			end := endOf(code, at, "]")
			attributes, at = attributes+source[at:end], end-1
		}
	}
	return attributes
}

// endOf returns the offset after the first of the closers that is outside all brackets.
func endOf(code string, at int, closers string) int {
	for depth := 0; at < len(code); at++ {
		switch code[at] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		}
		if depth <= 0 && strings.IndexByte(closers, code[at]) >= 0 {
			return at + 1
		}
	}
	return at
}

// blankRust replaces comments and literals with spaces, byte for byte.
func blankRust(source string) string {
	code := []byte(source)
	for at := 0; ; {
		m := rustToken().FindStringSubmatchIndex(source[at:])
		if m == nil {
			return string(code)
		}
		start, end := at+m[0], at+m[1]
		if m[2] >= 0 { // a raw string
			closer := `"` + source[at+m[2]:at+m[3]]
			body, _, _ := strings.Cut(source[end:], closer)
			end = min(end+len(body)+len(closer), len(source))
		} else if source[start:end] == "/*" { // these nest
			for depth := 1; depth > 0; {
				m := rustComment().FindStringIndex(source[end:])
				if m == nil {
					end = len(source)
					break
				}
				if depth--; source[end+m[0]] == '/' {
					depth += 2
				}
				end += m[1]
			}
		}
		copy(code[start:], strings.Repeat(" ", end-start))
		at = end
	}
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), "") }
