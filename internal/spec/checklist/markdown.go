package checklist

import (
	"sort"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	mdtext "github.com/yuin/goldmark/text"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

// maxDepth bounds how deeply lists and quotes nest, since each line costs time for each level.
const maxDepth = 32

const tooDeep = "lists and quotes nest too deeply here; flatten them"

// A lineKind is what Markdown makes of a line.
type lineKind uint8

const (
	ordinary    lineKind = iota
	heading              // its text, and not an underline
	indented             // code, by its indentation
	fenceStart           // opens a code fence
	fenced               // the rest of a fence
	comment              // an HTML comment, on lines of its own
	unclosed             // in a fence or a comment that is never closed
	frontMatter          // with its dashes
)

type line struct {
	raw   string
	text  string // raw, with ordinary spaces and no invisible characters
	kind  lineKind
	level uint8 // of a heading
}

// splitLines cuts decoded text into lines.
func splitLines(source string) []line {
	lines := make([]line, 0, strings.Count(source, "\n")+1)
	for raw := range strings.SplitSeq(source, "\n") {
		raw = strings.TrimRightFunc(raw, unicode.IsSpace)
		lines = append(lines, line{raw: raw, text: strings.TrimRight(strings.Map(plainSpace, raw), " \t")})
	}
	return lines
}

func plainSpace(r rune) rune {
	if r != '\t' && unicode.IsSpace(r) {
		return ' '
	}
	if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
		return -1
	}
	return r
}

var yamlKey = lazy.Regexp(`^[\w-]+ *:`)

// markFrontMatter marks YAML at the top of the file. Dashes with no key after them are only a rule.
func markFrontMatter(lines []line) {
	start := 0
	for start < len(lines) && lines[start].text == "" {
		start++
	}
	if start+1 >= len(lines) || lines[start].text != "---" || !yamlKey().MatchString(lines[start+1].text) {
		return
	}
	for end := start + 1; end < len(lines); end++ {
		if lines[end].text == "---" || lines[end].text == "..." {
			setKind(lines[:end+1], frontMatter)
			return
		}
	}
}

func setKind(lines []line, kind lineKind) {
	for i := range lines {
		lines[i].kind = kind
	}
}

// classify has goldmark find the headings, code and comments. Its lists are not used:
// people nest items by eye, and write many that CommonMark takes for plain text.
func (d *document) classify() error {
	markFrontMatter(d.lines)
	var source []byte
	starts := make([]int, len(d.lines))
	for i, l := range d.lines {
		starts[i] = len(source)
		if i > 0 && l.text == "" && d.lines[i-1].text == "" {
			continue // goldmark keeps a record of each blank line for each open list
		}
		if l.kind != frontMatter {
			source = append(source, l.text...)
		}
		source = append(source, '\n')
	}
	lineAt := func(offset int) int { return max(0, sort.SearchInts(starts, offset+1)-1) }

	tooDeepAt := -1
	blockParsers := parser.DefaultBlockParsers()
	for i := range blockParsers {
		blockParsers[i].Value = depthLimit{blockParsers[i].Value.(parser.BlockParser), &tooDeepAt}
	}
	// Inline markup is not parsed: nothing here needs it, and some takes quadratic time.
	root := parser.NewParser(parser.WithBlockParsers(blockParsers...)).Parse(mdtext.NewReader(source))
	if tooDeepAt >= 0 {
		return d.errorAt(lineAt(tooDeepAt), tooDeep)
	}
	return ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering || n.Type() != ast.TypeBlock || n.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		first := lineAt(n.Lines().At(0).Start)
		end := lineAt(n.Lines().At(n.Lines().Len()-1).Start) + 1
		switch n := n.(type) {
		case *ast.Heading:
			d.lines[end-1].kind = heading
			d.lines[end-1].level = uint8(n.Level)
		case *ast.CodeBlock:
			setKind(d.lines[first:end], indented)
		case *ast.FencedCodeBlock:
			d.markFence(max(0, first-1), end)
		case *ast.HTMLBlock:
			if n.HasClosure() {
				end = lineAt(n.ClosureLine.Start) + 1
			}
			d.markComments(first, end)
		}
		return ast.WalkContinue, nil
	})
}

// depthLimit is a block parser that opens nothing past maxDepth, and notes the offset where it first refused.
type depthLimit struct {
	parser.BlockParser
	refusedAt *int
}

// Open implements parser.BlockParser.
func (p depthLimit) Open(parent ast.Node, reader mdtext.Reader, context parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		if n.Kind() == ast.KindListItem || n.Kind() == ast.KindBlockquote {
			depth++
		}
	}
	if depth <= maxDepth {
		return p.BlockParser.Open(parent, reader, context)
	}
	if *p.refusedAt < 0 {
		_, position := reader.Position()
		*p.refusedAt = position.Start
	}
	return nil, parser.NoChildren
}

var fenceMark = lazy.Regexp("```+|~~~+")

// markFence marks the fence that opens at start, and whose content stops before end.
func (d *document) markFence(start, end int) {
	for end < len(d.lines) && d.lines[end].text == "" { // goldmark saw only the first of these
		end++
	}
	mark := fenceMark().FindString(d.lines[start].text)
	content := d.lines[start+1 : end]
	d.lines[start].kind = fenceStart
	setKind(content, unclosed)
	if end == len(d.lines) {
		return
	}
	closer := strings.TrimLeft(d.lines[end].text, " \t>")
	if !strings.HasPrefix(closer, mark) || strings.Trim(closer, "`~") != "" {
		return
	}
	d.lines[end].kind = fenced
	for _, l := range content {
		// Another fence opens inside this one, so the closing line was meant for that.
		if strings.HasPrefix(strings.TrimLeft(l.text, " \t>"), mark) {
			return
		}
	}
	setKind(content, fenced)
}

// markComments marks the comments among the lines of an HTML block. Its other lines
// stay ordinary, since a list often follows <details> with no blank line.
func (d *document) markComments(first, end int) {
	for i := first; i < end; i++ {
		if !strings.HasPrefix(strings.TrimLeft(d.lines[i].text, " \t>"), "<!--") {
			continue
		}
		start := i
		for i < end && !strings.Contains(d.lines[i].text, "-->") {
			i++
		}
		if i == end {
			setKind(d.lines[start:end], unclosed)
			return
		}
		setKind(d.lines[start:i], comment)
		if strings.HasSuffix(d.lines[i].text, "-->") {
			d.lines[i].kind = comment
		}
	}
}
