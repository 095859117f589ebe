package prose

import (
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/util"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

// A piece is some words, and the line on which they begin.
type piece struct {
	text string
	line int
}

var typographic = strings.NewReplacer("’", "'", "‘", "'", "“", `"`, "”", `"`, "\u00a0", " ", "\u200b", "", "\ufeff", "")

// lines returns a block's words, line by line, with no markup but code spans.
func (r *reader) lines(block ast.Node) (lines []piece) {
	var words strings.Builder
	line := 0
	write := func(s string, offset int) {
		if line == 0 {
			line = r.lineAt(offset)
		}
		words.WriteString(s)
	}
	flush := func() {
		if s := strings.Join(strings.Fields(words.String()), " "); s != "" {
			lines = append(lines, piece{s, line})
		}
		words.Reset()
		line = 0
	}
	_ = ast.Walk(block, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // it never fails
		if marks := r.underscores(n); marks != "" {
			write(marks, n.Pos())
		}
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.CodeSpan:
			write(r.span(n), n.Pos())
			return ast.WalkSkipChildren, nil
		case *ast.AutoLink:
			write(string(n.Label(r.source)), n.Pos())
		case *ast.RawHTML:
			if raw := string(n.Segments.Value(r.source)); !strings.HasPrefix(raw, "<!--") {
				write(raw, n.Pos())
			}
		case *ast.Text:
			write(typographic.Replace(string(util.UnescapePunctuations(util.ResolveEntityNames(n.Value(r.source))))), n.Segment.Start)
			if n.SoftLineBreak() || n.HardLineBreak() {
				flush()
			}
		}
		return ast.WalkContinue, nil
	})
	flush()
	return lines
}

// underscores returns the marks of what only looks like emphasis: __init__.py, or src/*/gen/*.go.
func (r *reader) underscores(n ast.Node) string {
	emphasis, ok := n.(*ast.Emphasis)
	if !ok || n.Pos() < 0 {
		return ""
	}
	if after, ok := n.NextSibling().(*ast.Text); ok && pathGoesOn().Match(after.Value(r.source)) {
		return strings.Repeat(string(r.source[n.Pos()]), emphasis.Level)
	}
	return ""
}

var pathGoesOn = lazy.Regexp(`^(/|\.\w)`)

func (r *reader) span(n *ast.CodeSpan) string {
	var code []byte
	for part := n.FirstChild(); part != nil; part = part.NextSibling() {
		code = append(code, part.(*ast.Text).Value(r.source)...)
	}
	if strings.ContainsRune(string(code), '`') {
		return "`` " + string(code) + " ``"
	}
	return "`" + string(code) + "`"
}

func whole(lines []piece) (p piece) {
	var words []string
	for _, line := range lines {
		words = append(words, line.text)
		if p.line == 0 {
			p.line = line.line
		}
	}
	p.text = strings.Join(words, " ")
	return p
}

var (
	stop         = lazy.Regexp(`[.!?]+["')\]]*( |$)`)
	abbreviation = lazy.Regexp(`(?i)(^|\W)(e\.?g|i\.?e|vs|cf|approx|incl|excl|esp|resp|mr|mrs|ms|dr|inc|u\.s)$`)
	// quotedWithin matches whole sentences that are quoted in the midst of another.
	quotedWithin = lazy.Regexp(` ('[^']*[.!?]'|"[^"]*[.!?]") \p{Ll}`)
	stops        = strings.NewReplacer(".", "_", "!", "_", "?", "_")
	// opener matches the start of a line that begins a sentence, even if the line before has no full stop.
	opener   = lazy.Regexp(`^(Never|NEVER|Always|ALWAYS|Do|DO|Don't|DON'T|No|Ask|Only|ONLY|Use|Run|Keep|If|When|Before|Every|All|Commits?|Refunds?)\b`)
	dangling = lazy.Regexp(`(?i)([,;(-]|\b(and|or|but|the|a|an|to|of|in|on|you|must|should))$`)
)

// split cuts a paragraph into sentences.
func split(lines []piece) (sentences []piece) {
	var open []piece
	end := func() {
		if s := whole(open); strings.ContainsFunc(s.text, func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) || c == '`' }) {
			sentences = append(sentences, s)
		}
		open = nil
	}
	for i, line := range lines {
		next := ""
		if i+1 < len(lines) {
			next = lines[i+1].text
		}
		masked := Span.ReplaceAllStringFunc(line.text, func(s string) string { return strings.Repeat("`", len(s)) })
		masked = quotedWithin().ReplaceAllStringFunc(masked, stops.Replace)
		from := 0
		for _, at := range stop().FindAllStringIndex(masked, -1) {
			after := masked[at[1]:]
			if after == "" {
				after = next
			}
			if ends(masked[max(at[0]-10, 0):at[0]], after) {
				open = append(open, piece{strings.TrimSpace(line.text[from:at[1]]), line.line})
				from = at[1]
				end()
			}
		}
		if rest := line.text[from:]; rest != "" {
			open = append(open, piece{rest, line.line})
			if strings.HasSuffix(rest, ":") && len(open) == 1 || opener().MatchString(next) && !dangling().MatchString(rest) {
				end()
			}
		}
	}
	end()
	return sentences
}

// ends reports whether a full stop between two texts ends a sentence.
func ends(before, after string) bool {
	if abbreviation().MatchString(before) || strings.HasSuffix(before, " ") { // as in "git add ."
		return false
	}
	word, _, _ := strings.Cut(after, " ")
	return !strings.HasSuffix(before, "etc") && !strings.HasSuffix(before, ".") || opener().MatchString(word) || word != strings.ToLower(word)
}
