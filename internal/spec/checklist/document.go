package checklist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// A document is a parsed checklist.
type document struct {
	// numbered says that a number such as 1.2 is an id in this list.
	numbered bool

	name  string
	lines []line
	boxes []*box
	// onDependencies has the lines, under no box, of the sections on the order of the items.
	onDependencies []int
	// problem is the first line that might be misread. It stops Read, and not Tick:
	// a slip elsewhere in the file should not leave finished work unticked.
	problem error
}

// A section is a heading and the prose between it and its first box. The top of the file is one too.
type section struct {
	parent  *section
	level   uint8
	heading string
	intro   string
}

func parse(data []byte, name string) (*document, error) {
	if len(data) > text.MaxFile {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB; split the list", name, text.MaxFile>>20)
	}
	source, err := text.Decode(data, name)
	if err != nil {
		return nil, err
	}
	d := &document{name: name, lines: splitLines(source)}
	if err := d.classify(); err != nil {
		return nil, err
	}
	s := scanner{document: d, section: &section{}}
	for i := range d.lines {
		s.scan(i)
		if len(s.stack) > maxDepth {
			return nil, d.errorAt(i, tooDeep)
		}
		if len(d.boxes) > MaxItems {
			return nil, d.errorAt(i, "more than the limit of %d items; split the list", MaxItems)
		}
	}
	d.dropVersions()
	return d, nil
}

// dropVersions takes a leading 3.13 for a version and not an id, unless the list is numbered
// that way: all of its items are, or some count from one, as in 2.1.
func (d *document) dropVersions() {
	countsFromOne := slices.ContainsFunc(d.boxes, func(b *box) bool { return strings.HasSuffix(b.id, ".1") })
	hasNoID := func(b *box) bool { return b.id == "" }
	d.numbered = countsFromOne || !slices.ContainsFunc(d.boxes, hasNoID)
	for _, b := range d.boxes {
		if !d.numbered && isDotted().MatchString(b.id) && !explicitID().MatchString(b.text) {
			b.title = b.id + " " + b.title
			b.id = ""
		}
	}
}

// errorAt returns an error about the line at an index.
func (d *document) errorAt(index int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", d.name, index+1, fmt.Sprintf(format, args...))
}

func (d *document) report(index int, message string) {
	if d.problem == nil {
		d.problem = d.errorAt(index, "%s", message)
	}
}

// A position is where a line's text starts.
type position struct {
	margin int // columns before any quote mark
	quotes int
	indent int // columns after the last quote mark
}

func positionOf(s string) position {
	const tabWidth = 4
	var p position
	for _, r := range s {
		switch r {
		case ' ':
			p.indent++
		case '\t':
			p.indent += tabWidth - p.indent%tabWidth
		case '>':
			p.quotes++
			p.indent = 0
		default:
			return p
		}
		if p.quotes == 0 {
			p.margin = p.indent
		}
	}
	return p
}

// under reports whether p is nested under parent. One column further in is taken for a slip.
func (p position) under(parent position) bool {
	const minIndent = 2
	if p.quotes == parent.quotes {
		return p.indent >= parent.indent+minIndent
	}
	return p.quotes > parent.quotes && p.margin >= parent.margin+minIndent
}

// An entry is a list item, with or without a box, under which further lines may nest.
type entry struct {
	position
	line int
	box  *box
}

// A scanner builds a document's boxes and sections, a line at a time.
type scanner struct {
	*document
	stack      []entry
	section    *section
	introDone  bool
	prose      []int // the lines under no box, since the last box or heading
	preamble   string
	afterBlank bool
}

var thematicBreak = lazy.Regexp(`^[ \t]*(?:(?:[-*_][ \t]*){3,}|=+|--)$`)

func (s *scanner) scan(i int) {
	l := s.lines[i]
	if l.kind == comment {
		return
	}
	if strings.Trim(l.text, " \t>") == "" {
		s.afterBlank = true
		return
	}
	switch l.kind {
	case frontMatter:
		s.reportOpenBox(i, "this item is in the front matter; move it below the closing `---`")
	case unclosed:
		s.reportOpenBox(i, "this item is in a code fence or a comment that is never closed; close that above it")
		s.addText(i)
	case fenced:
		s.addText(i)
	default:
		s.scanVisible(i)
	}
	s.afterBlank = false
}

func (s *scanner) reportOpenBox(i int, message string) {
	if b, _ := parseBox(s.lines[i].text); b != nil && b.open {
		s.report(i, message)
	}
}

// scanVisible reads a line that may be an item.
func (s *scanner) scanVisible(i int) {
	l := s.lines[i]
	at := positionOf(l.text)
	b, known := parseBox(l.text)
	stray := false // in a task none is, since the agent is given all of its text
	switch {
	case b != nil:
		if !known {
			s.report(i, "this mark means different things in different tools; write `[ ]` to have the item done, or `[x]` to leave it out")
		}
		s.addBox(i, b, at)
		stray = b.task == nil && boxAsCell().MatchString(codeSpan().ReplaceAllString(b.text, "code"))
	case thematicBreak().MatchString(l.text):
		s.unwind(at)
	default:
		isItem := listItem().MatchString(l.text)
		stray = !s.underTask(at) && hasStrayBox(l.text)
		// Text straight after an item continues it, however it is indented.
		if isItem || s.afterBlank || l.kind == heading {
			s.unwind(at)
		}
		if l.kind == heading && s.innermost() == nil {
			s.startSection(l)
			break
		}
		if isItem {
			s.stack = append(s.stack, entry{position: at, line: i})
		}
		s.addText(i)
	}
	if stray {
		s.report(i, "this looks like an open item, but is not one; begin a line with `- [ ]` to have it done, or put the box in backticks")
	}
}

func (s *scanner) underTask(at position) bool {
	for _, e := range s.stack {
		if e.box != nil && e.box.task != nil && at.under(e.position) {
			return true
		}
	}
	return false
}

// unwind ends the list items that a line is not nested under.
func (s *scanner) unwind(at position) {
	for len(s.stack) > 0 && !at.under(s.stack[len(s.stack)-1].position) {
		s.stack = s.stack[:len(s.stack)-1]
	}
}

// unwindForBox is unwind, but keeps item 2 open for an item 2.1 beside it, as Kiro nests them.
func (s *scanner) unwindForBox(b *box, at position) {
	for len(s.stack) > 0 {
		top := s.stack[len(s.stack)-1]
		numberedUnder := top.box != nil && top.box.id != "" && strings.HasPrefix(b.id, top.box.id+".")
		if at.under(top.position) || at == top.position && numberedUnder {
			return
		}
		s.stack = s.stack[:len(s.stack)-1]
	}
}

func (s *scanner) innermost() *box {
	for i := len(s.stack) - 1; i >= 0; i-- {
		if s.stack[i].box != nil {
			return s.stack[i].box
		}
	}
	return nil
}

func (s *scanner) task() *box {
	if b := s.innermost(); b != nil {
		return b.task
	}
	return nil
}

func (s *scanner) addBox(i int, b *box, at position) {
	s.unwindForBox(b, at)
	const codeIndent = 4
	if b.open && s.lines[i].kind == indented && len(s.stack) == 0 && at.indent >= codeIndent {
		s.report(i, "this item is indented so far that Markdown makes it code; unindent it, or put it in a code fence if it is an example")
	}
	b.line = i
	b.section = s.section
	b.task = s.task()
	if b.task == nil && b.open {
		b.task = b
	}
	for _, e := range s.stack {
		b.parents = append(b.parents, e.line)
		if e.box != nil {
			e.box.nested = append(e.box.nested, b)
		}
	}
	s.stack = append(s.stack, entry{at, i, b})
	s.extend(i)
	s.endProse(s.stack[0].line)
	b.preamble = s.preamble
	s.boxes = append(s.boxes, b)
}

// extend makes a line the last so far of each box that it is under.
func (s *scanner) extend(i int) {
	for _, e := range s.stack {
		if e.box != nil {
			e.box.end = i + 1
		}
	}
}

func (s *scanner) addText(i int) {
	b := s.innermost()
	if b == nil {
		s.prose = append(s.prose, i)
		if s.section.isOnDependencies() {
			s.onDependencies = append(s.onDependencies, i)
		}
		return
	}
	if b.title == "" && s.lines[i].kind == ordinary {
		b.title = strings.TrimSpace(listItem().ReplaceAllString(s.lines[i].text, ""))
	}
	b.own = append(b.own, i)
	s.extend(i)
}

// endProse files the prose before a line as the section's introduction, or as a label over the next list.
func (s *scanner) endProse(before int) {
	var prose []string
	for _, i := range s.prose {
		if i < before {
			prose = append(prose, s.lines[i].raw)
		}
	}
	s.prose = nil
	if !s.introDone {
		s.section.intro = text.Ends(strings.Join(prose, "\n"), maxIntro)
		s.introDone = true
		return
	}
	if len(prose) == 0 {
		return
	}
	s.preamble = ""
	if last := prose[len(prose)-1]; strings.HasSuffix(last, ":") || strings.HasSuffix(last, "**") {
		s.preamble = text.Head(last, maxTitle)
	}
}

func (s *scanner) startSection(l line) {
	s.endProse(len(s.lines))
	parent := s.section
	for parent.level >= l.level {
		parent = parent.parent
	}
	title := strings.TrimSuffix(strings.TrimLeft(l.text, "#> \t"), " "+strings.Repeat("#", int(l.level)))
	s.section = &section{parent: parent, level: l.level, heading: text.OneLine(title, maxTitle)}
	s.introDone = false
	s.preamble = ""
}
