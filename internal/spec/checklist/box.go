package checklist

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

const (
	quoteAndIndent = `^[ \t>]*`
	listMarker     = `(?:[-*+•◦▪‣·–—]|\d{1,9}(?:\.\d+)*[.)]|\d+(?:\.\d+)+)`

	taskID   = `(?:T|TASK|CHK)-?\d+(?:\.\d+)*(?:[a-z]\d?)?` // T012, as spec-kit writes
	dottedID = `\d+[a-z]?(?:\.\d+[a-z]?)+`                  // 1.2, as OpenSpec and Kiro write
	nameID   = `[\pL\pN#](?:[\pL\pN_./-]*[\pL\pN])?`
)

var (
	listItem = lazy.Regexp(quoteAndIndent + listMarker + `(?:[ \t]+|$)`)
	// boxStart matches a line up to the end of its box. No bracket comes before the box, which Tick relies on.
	boxStart = lazy.Regexp(quoteAndIndent + `((?:` + listMarker + `[ \t>]+)*` + listMarker + `?)\[[ \t]*([^\s\[\]]?)\x{FE0F}?[ \t]*\]`)

	leadingID   = lazy.Regexp("^[*_`\\[(]*(?:(?i:task) )?(?:(" + taskID + `|` + dottedID + `)|(\d+)[.):])` + "[*_`\\]).:]*(?:[ \t]+(?:[-–—:][ \t]+)?|$)")
	explicitID  = lazy.Regexp(`(?i)[(\[]id: *(` + nameID + `)[)\]]`)
	leadingName = lazy.Regexp("^[*_`\\[(]*(" + nameID + ")([*_`]*[\\]):]|[*_`]+|)")
	leadingTag  = lazy.Regexp("^[*`]*(?:\\[(P|US-?\\d+)\\]|\\((P)\\))[*`]*[ \t]*")
	trailingTag = lazy.Regexp(`[ \t]\[P\]$`)
	struckOut   = lazy.Regexp(`^~~[^~]+~~(?:$| *[-–—(])`)
)

// A box is a list item that begins with a checkbox.
type box struct {
	text     string // the rest of its first line
	title    string
	id       string
	labels   []string // other names, one of which becomes its id if an item depends on it
	parallel bool
	open     bool

	line     int   // indexes the document's lines
	end      int   // the line after the last that is nested under it
	own      []int // the lines under it that belong to no deeper box
	nested   []*box
	parents  []int // the lines of the list items that it is nested under
	section  *section
	preamble string // a label over its list, such as "Backend:"
	task     *box   // the outermost open box of it and those it is under, or nil
}

// parseBox returns the box that begins a line, if any, and whether the meaning of its mark is known.
func parseBox(s string) (b *box, known bool) {
	if !strings.Contains(s, "[") {
		return nil, false
	}
	match := boxStart().FindStringSubmatch(s)
	if match == nil {
		return nil, false
	}
	marker := strings.TrimSpace(match[1])
	mark := match[2]
	rest := s[len(match[0]):]
	if strings.HasPrefix(rest, "(") { // a link
		return nil, false
	}
	if strings.HasSuffix(match[0], "[]") && rest != "" && !strings.ContainsAny(rest[:1], " \t*") { // a type, such as []byte
		return nil, false
	}
	b = &box{}
	switch mark {
	case "", "~", "/":
		b.open = true
		known = true
	case "x", "X", "х", "×", "✓", "✔", "✅", "☑", "√":
		known = true
	default:
		r, _ := utf8.DecodeRuneInString(mark)
		if marker == "" || unicode.IsLetter(r) || unicode.IsDigit(r) { // a tag or a footnote, such as [P] or [1]
			return nil, false
		}
	}
	if strings.HasPrefix(rest, "* ") || strings.HasPrefix(rest, `\* `) { // Kiro's mark of an optional task
		_, rest, _ = strings.Cut(rest, " ")
	}
	b.setText(strings.TrimSpace(rest))
	if number := strings.TrimRight(marker, ".)"); number != "" && unicode.IsDigit(rune(number[0])) {
		b.labels = append(b.labels, number)
	}
	return b, known
}

// setText takes the id, the tags and the title from an item's first line.
func (b *box) setText(s string) {
	b.text = s
	s = b.cutTags(s)
	if match := leadingID().FindStringSubmatch(s); match != nil {
		b.id = match[1] + match[2]
		s = b.cutTags(s[len(match[0]):])
		if strings.HasPrefix(b.text, "**") && strings.Count(s, "**")%2 == 1 { // bold that began before the id
			s = strings.Replace(s, "**", "", 1)
		}
	} else if match := explicitID().FindStringSubmatch(s); match != nil {
		b.id = match[1]
		s = strings.Replace(s, match[0], "", 1)
	} else if match := leadingName().FindStringSubmatch(s); match != nil && (match[2] != "" || strings.ContainsAny(match[1], "0123456789")) {
		b.labels = append(b.labels, match[1])
	}
	if tag := trailingTag().FindString(s); tag != "" {
		b.parallel = true
		s = strings.TrimSuffix(s, tag)
	}
	if struckOut().MatchString(s) {
		b.open = false
	}
	b.title = strings.Join(strings.Fields(s), " ")
	if b.title == "" {
		b.title = b.id
	}
}

func (b *box) cutTags(s string) string {
	for {
		match := leadingTag().FindStringSubmatch(s)
		if match == nil {
			return s
		}
		if match[1] == "P" || match[2] == "P" {
			b.parallel = true
		}
		s = s[len(match[0]):]
	}
}

const emptyBox = `(?:\\?\[[ \t]+\\?\]|\[&nbsp;\]|［ *］|【 *】)`

var (
	codeSpan = lazy.Regexp("`[^`]*`")
	// boxAsCell and boxInProse match an open box that parseBox does not read.
	boxAsCell  = lazy.Regexp(`\|[ \t*-]*(?:` + emptyBox + `|☐|\[\] *\|)|\s[-*+] ` + emptyBox + ` `)
	boxInProse = lazy.Regexp(`^[^\pL]*(?:\S+[ \t]+[^\pL]*){0,2}` + emptyBox + `|\s` + emptyBox + `[ *]*$|` +
		quoteAndIndent + listMarker + `?[ \t]*(?:[☐□⬜🔲]|\\\[\\\])|` + quoteAndIndent + `(?:` + listMarker + `[ \t]*(?:\[\]\pL|\[ +[^\]]*$|\( \))|#+ *\[\] )`)
	checkedMark = lazy.Regexp(`\[[xX]\\?\]`)
	htmlBox     = lazy.Regexp(`(?i)^[^\pL]*(?:<li>\s*)?<input[^>]*checkbox[^>]*>`)
)

// hasStrayBox reports whether a line that is no open item would look like one to a person.
func hasStrayBox(s string) bool {
	if !strings.ContainsAny(s, "[(<［【☐□⬜🔲") {
		return false
	}
	s = codeSpan().ReplaceAllString(s, "code")
	if tag := htmlBox().FindString(s); tag != "" {
		return !strings.Contains(tag, "checked")
	}
	if checkedMark().MatchString(s) { // a legend, unless it is a table's row
		return strings.HasPrefix(strings.TrimSpace(s), "|") && boxAsCell().MatchString(s)
	}
	return boxAsCell().MatchString(s) || boxInProse().MatchString(s)
}
