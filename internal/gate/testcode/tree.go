package testcode

import (
	"iter"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

type kind uint8

const (
	none kind = iota
	word
	number
	str
	symbol
	group // its text is the opening bracket
)

// A node is a token, or a pair of brackets with what is between them.
type node struct {
	kind       kind
	first      bool // nothing comes before it on its line
	block      bool // an indented block of Python, which is a group with the text "{"
	text       string
	children   code
	line       int
	indent     int
	start, end int // offsets in the file
}

// code is a sequence of nodes: a file, a statement or an expression.
type code []node

// maxDepth bounds the nesting of groups, and with it recursion and the times
// that one token is visited. Deeper brackets stay plain symbols.
const maxDepth = 48

func parse(lang language, text string) code {
	rest := normalize(lang, tokens(lang, text))
	tree := nest(&rest, 0)
	if lang == python {
		return indentBlocks(&tree, 0, 0)
	}
	return tree
}

// normalize undoes two things that formatters do: it joins a string that is
// written in parts, and takes the quotes off a JavaScript key that needs none.
func normalize(lang language, all code) (normal code) {
	for len(all) > 0 {
		token := all[0]
		all = all[1:]
		if token.kind != str {
			normal = append(normal, token)
			continue
		}
		parts := []string{token.text}
		for {
			if all.at(0).is("+") && all.at(1).kind == str {
				all = all[1:]
			} else if lang != python || all.at(0).kind != str {
				break
			}
			parts = append(parts, all[0].text)
			token.end = all[0].end
			all = all[1:]
		}
		token.text = strings.Join(parts, "")
		if lang == javascript && normal.last().in("{ ,") && all.at(0).is(":") && identifier().MatchString(token.text) {
			token.kind = word
		}
		normal = append(normal, token)
	}
	return normal
}

var identifier = lazy.Regexp(`^[A-Za-z_$][\w$]*$`)

// nest takes tokens up to the bracket that closes the current group.
func nest(rest *code, depth int) (nested code) {
	tooDeep := 0
	for len(*rest) > 0 {
		token := (*rest)[0]
		if token.in(") ] }") && depth > 0 {
			if tooDeep == 0 {
				break
			}
			tooDeep--
		}
		*rest = (*rest)[1:]
		switch {
		case !token.in("( [ {"):
		case depth == maxDepth:
			tooDeep++
		default:
			token.kind = group
			token.children = nest(rest, depth+1)
			token.end = max(token.end, token.children.last().end, rest.at(0).end)
			*rest = rest.from(1)
		}
		nested = append(nested, token)
	}
	return nested
}

// indentBlocks gives Python the shape of the other languages: what follows a
// compound statement's colon becomes a group.
func indentBlocks(rest *code, indent, depth int) (nested code) {
	for len(*rest) > 0 && (*rest)[0].indent >= indent {
		end := 1
		for end < len(*rest) && !(*rest)[end].first {
			end++
		}
		line := (*rest)[:end]
		*rest = (*rest)[end:]
		colon := line.index(":")
		compound := line[0].in("if elif else for while try except finally with def class async") || colon == end-1
		if colon < 0 || !compound || depth == maxDepth {
			nested = append(nested, line...)
			continue
		}
		block := line[colon]
		block.kind = group
		block.text = "{"
		block.block = true
		block.children = line[colon+1:]
		if len(block.children) == 0 {
			block.children = indentBlocks(rest, line[0].indent+1, depth+1)
		}
		block.end = max(block.end, block.children.last().end)
		nested = append(append(nested, line[:colon]...), block)
	}
	return nested
}

// among reports whether text is one of the space-separated words.
func among(text, words string) bool {
	for start := 0; start < len(words); {
		end := start
		for end < len(words) && words[end] != ' ' {
			end++
		}
		if words[start:end] == text {
			return true
		}
		start = end + 1
	}
	return false
}

// is reports whether n is the given word or symbol.
func (n node) is(text string) bool { return (n.kind == word || n.kind == symbol) && n.text == text }

// in reports whether n is one of the space-separated words and symbols.
func (n node) in(texts string) bool {
	return (n.kind == word || n.kind == symbol) && among(n.text, texts)
}

func (n node) opens(bracket string) bool { return n.kind == group && n.text == bracket }

func (n node) endsValue() bool { return n.kind != none && (n.kind != symbol || n.in(") ] } ++ --")) }

// at returns the node at i, or the zero node if there is none.
func (c code) at(i int) node {
	if i < 0 || i >= len(c) {
		return node{}
	}
	return c[i]
}

func (c code) last() node { return c.at(len(c) - 1) }

func (c code) from(i int) code { return c[min(i, len(c)):] }

// index returns the place of the first of the words and symbols outside brackets, or -1.
func (c code) index(texts string) int {
	return slices.IndexFunc(c, func(n node) bool { return n.in(texts) })
}

func (c code) indexGroup(bracket string) int {
	return slices.IndexFunc(c, func(n node) bool { return n.opens(bracket) })
}

// split cuts c at the separators that are outside brackets, and drops empty parts.
func (c code) split(separators string) (parts []code) {
	for len(c) > 0 {
		end := c.index(separators)
		if end < 0 {
			end = len(c)
		}
		if end > 0 {
			parts = append(parts, c[:end])
		}
		c = c.from(end + 1)
	}
	return parts
}

// all visits every node at any depth, as the sequence that holds it and its index there.
func (c code) all() iter.Seq2[code, int] {
	return func(yield func(code, int) bool) { c.visit(yield) }
}

func (c code) visit(yield func(code, int) bool) bool {
	for i := range c {
		if !yield(c, i) || !c[i].children.visit(yield) {
			return false
		}
	}
	return true
}

// mentions reports whether one of the words and symbols occurs at any depth.
func (c code) mentions(texts string) bool {
	for run, i := range c.all() {
		if run[i].in(texts) {
			return true
		}
	}
	return false
}

// words returns the names and keywords at any depth.
func (c code) words() set {
	found := set{}
	for run, i := range c.all() {
		if run[i].kind == word {
			found[run[i].text] = true
		}
	}
	return found
}

// literals returns the values of the strings and numbers at any depth.
func (c code) literals() (values []string) {
	for run, i := range c.all() {
		switch n := run[i]; {
		case n.kind == number && run.at(i-1).is("-") && !run.at(i-2).endsValue():
			values = append(values, "-"+n.text)
		case n.kind == number:
			values = append(values, n.text)
		case n.kind == str:
			values = append(values, `"`+n.text)
		}
	}
	return values
}

// String returns the tokens, without the commas and semicolons that a formatter adds or drops.
func (c code) String() string {
	var text strings.Builder
	c.write(&text)
	return text.String()
}

func (c code) write(text *strings.Builder) {
	for _, n := range c {
		switch {
		case n.in(", ;"):
		case n.kind == group:
			text.WriteString(n.text + " ")
			n.children.write(text)
			text.WriteString(") ")
		case n.kind == str:
			text.WriteString(`"` + n.text + `" `)
		default:
			text.WriteString(n.text + " ")
		}
	}
}

// statements cuts a file or a block into statements. Decorators and attributes
// stay with what they decorate, and else and catch with their if and try.
func (c code) statements(lang language) (all []code) {
	for len(c) > 0 {
		end := c.statementEnd(lang)
		if end > 0 {
			all = append(all, c[:end])
		}
		c = c[end:]
		if c.at(0).is(";") {
			c = c[1:]
		}
	}
	return all
}

func (c code) statementEnd(lang language) int {
	start := c.afterAttributes()
	control := c.at(start).in("if for while switch")
	for i := start; i < len(c); i++ {
		n := c[i]
		before := c.at(i - 1)
		if lang == golang && c[0].in("case default") && n.is(":") { // so that an if after the label is read as one
			return i + 1
		}
		if n.is(";") && (lang != golang || !control || before.opens("{")) {
			return i
		}
		if i == start || n.in("else elif except catch finally") && before.opens("{") {
			continue
		}
		afterBlock := before.opens("{") && (n.kind == word && !n.in("as in of from instanceof") || n.in("@ #"))
		switch lang {
		case python:
			if n.first {
				return i
			}
		case rust, java:
			if afterBlock || before.opens("{") && control {
				return i
			}
		default:
			bareIf := control && i == start+2 && before.opens("(") && lang != golang
			starts := n.kind == word || n.is("@") || lang == golang || n.opens("[") && before.opens("{")
			if n.first && starts && !bareIf && (before.endsValue() || before.is(">")) && !before.is("else") {
				return i
			}
		}
	}
	return len(c)
}

// afterAttributes returns how many nodes the leading @decorators and #[attributes] take.
func (c code) afterAttributes() int {
	for i := 0; ; {
		switch {
		case c.at(i).is("#") && c.at(i+1).opens("["):
			i += 2
		case c.at(i).is("@") && c.at(i+1).kind == word:
			i += 2
			for c.at(i).is(".") && c.at(i+1).kind == word {
				i += 2
			}
			if c.at(i).opens("(") {
				i++
			}
		default:
			return i
		}
	}
}

type set map[string]bool

func (s set) add(items ...string) {
	for _, item := range items {
		s[item] = true
	}
}
