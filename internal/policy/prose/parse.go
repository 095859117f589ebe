package prose

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	table "github.com/yuin/goldmark/extension/ast"
	mdtext "github.com/yuin/goldmark/text"

	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

var (
	markdown    = goldmark.New(goldmark.WithExtensions(extension.Table, extension.TaskList)).Parser()
	frontMatter = lazy.Regexp(`(?s)\A\n*---[ \t]*\n(?:[ \t]*(?:#[^\n]*)?\n)*[\w-]+[ \t]*:.*?\n---[ \t]*\n`)
	roundBullet = lazy.Regexp(`(?m)^([ \t]*)[•◦▪‣–] `)
	tag         = lazy.Regexp(`(?s)<!--.*?(?:-->|\z)|</?[a-zA-Z][^<>]*>`)
	tagName     = lazy.Regexp(`^\s*<([a-zA-Z][\w-]*)`)
	// commanding matches a heading that is a rule in itself.
	commanding = lazy.Regexp(`(?i)^(never|always|do not|don't|no) \S+ \S.*[^:]$`)
)

// tooDeep matches nesting that no person writes. The parser's time grows with its square.
var tooDeep = lazy.Regexp(`(?m)^[ \t]*((>|[-*+] |\d+[.)] )[ \t]*){40}`)

// Parse cuts the text of a rules file into sentences.
func Parse(file, source string) ([]Sentence, error) {
	if at := tooDeep().FindStringIndex(source); at != nil {
		return nil, fmt.Errorf("%s:%d: lists and quotes may nest no more than 39 deep", file, 1+strings.Count(source[:at[0]], "\n"))
	}
	scope, err := spec.ParseScope(file, source)
	if err != nil {
		return nil, err
	}
	r := &reader{file: file}
	if folder := path.Dir(file); folder != "." && slices.Contains(Names, path.Base(file)) {
		r.folder = strings.TrimSuffix(strings.TrimSuffix(folder, ".claude"), "/") // .claude/CLAUDE.md governs the folder above
	}
	r.read(roundBullet().ReplaceAllString(frontMatter().ReplaceAllStringFunc(source, onlyLines), "$1- "), 1, nil)
	if len(r.found) > maxSentences {
		return nil, tooMany(file)
	}
	sentences := withCaveats(r.found)
	for i := range sentences {
		sentences[i].Scope = scope
	}
	return sentences, nil
}

func onlyLines(s string) string { return strings.Repeat("\n", strings.Count(s, "\n")) }

type reader struct {
	file, folder, title string
	headings            []heading
	found               []placed
	blocks              int // counted so far

	source []byte
	first  int   // the source's first line
	starts []int // the offset of each of its later lines
}

type heading struct {
	level int
	text  string
}

// labelLevel is the level of a paragraph that stands in for a heading.
const labelLevel = 7

// placed is a sentence, and where it stands among the others.
type placed struct {
	Sentence
	block int // shared by the sentences of a paragraph
	depth int // in lists
}

func (r *reader) read(source string, line int, leads []string) {
	outer := *r
	r.source = []byte(source)
	r.first = line
	r.starts = nil
	for i, c := range r.source {
		if c == '\n' {
			r.starts = append(r.starts, i+1)
		}
	}
	r.children(markdown.Parse(mdtext.NewReader(r.source)), leads, 0)
	r.source = outer.source
	r.first = outer.first
	r.starts = outer.starts
}

func (r *reader) lineAt(offset int) int {
	before, _ := slices.BinarySearch(r.starts, offset+1)
	return r.first + before
}

func (r *reader) children(parent ast.Node, leads []string, depth int) {
	under := leads // with the lead of the block at hand
	for n := parent.FirstChild(); n != nil && len(r.found) <= maxSentences; n = n.NextSibling() {
		r.blocks++
		switch n := n.(type) {
		case *ast.Heading:
			r.heading(n)
			under = leads
		case *ast.Paragraph, *ast.TextBlock:
			under = r.paragraph(n, leads, under, depth)
		case *ast.List:
			for item := n.FirstChild(); item != nil; item = item.NextSibling() {
				r.children(item, under, depth+1)
			}
			if _, goesOn := n.NextSibling().(*ast.List); !goesOn { // with another kind of bullet
				under = leads
			}
		case *ast.Blockquote:
			r.children(n, under, depth)
			under = leads
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			if code := strings.TrimSpace(string(n.Lines().Value(r.source))); code != "" {
				r.add(piece{code, r.lineAt(n.Lines().At(0).Start)}, Code, under, depth+1)
			}
			under = leads
		case *table.Table:
			r.table(n, under, depth)
			under = leads
		case *ast.HTMLBlock:
			r.html(n, under)
		}
	}
}

func (r *reader) add(p piece, form Form, leads []string, depth int) {
	s := Sentence{File: r.file, Line: p.line, Text: p.text, Form: form, Folder: r.folder, Title: r.title, Leads: leads}
	for _, h := range r.headings {
		s.Headings = append(s.Headings, h.text)
	}
	r.found = append(r.found, placed{s, r.blocks, depth})
}

func (r *reader) heading(n *ast.Heading) {
	words := whole(r.lines(n))
	if n.Level == 1 && r.title == "" && len(r.headings) == 0 && len(r.found) == 0 {
		r.title = words.text
		return
	} else if n.Level == 1 {
		r.title = ""
	}
	r.open(n.Level, words)
}

func (r *reader) open(level int, words piece) {
	r.headings = slices.DeleteFunc(r.headings, func(h heading) bool { return h.level >= level })
	if commanding().MatchString(words.text) {
		r.add(words, "", nil, 0)
	}
	r.headings = append(r.headings, heading{level, words.text})
}

// paragraph reads one, and returns the leads of the block after it.
func (r *reader) paragraph(n ast.Node, leads, under []string, depth int) []string {
	pieces := split(r.lines(n))
	if bold, ok := n.FirstChild().(*ast.Emphasis); ok && bold.NextSibling() == nil && depth == 0 && len(pieces) == 1 && isLabel(pieces[0].text) {
		r.open(labelLevel, pieces[0])
		return leads
	}
	introduces := false
	switch n.NextSibling().(type) {
	case *ast.List, *ast.FencedCodeBlock, *ast.CodeBlock, *table.Table:
		introduces = true
	}
	next := leads
	for i, p := range pieces {
		last := i == len(pieces)-1
		if strings.HasSuffix(p.text, ":") && (!last || n.NextSibling() != nil) {
			if i == 0 {
				under = leads
			}
			r.add(p, Lead, under, depth)
			under = append(slices.Clip(leads), p.text)
			if last {
				next = under
			}
			continue
		}
		// With no colon it may still govern a list, as "Never" does, or be a rule with details below.
		r.add(p, "", under, depth)
		if last && introduces && (depth > 0 || !strings.ContainsAny(p.text[len(p.text)-1:], ".!?") || pointsOn().MatchString(p.text)) {
			next = append(slices.Clip(leads), p.text)
		}
	}
	return next
}

var pointsOn = lazy.Regexp(`(?i)\b(these|following|below)\b`)

func isLabel(words string) bool {
	return strings.HasSuffix(words, ":") || strings.Count(words, " ") < 4 && !strings.ContainsAny(words, ".`")
}

// table makes a sentence of each row, led by the row of headers.
func (r *reader) table(n *table.Table, leads []string, depth int) {
	for row := n.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []piece
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			if words := whole(r.lines(cell)); words.text != "" {
				cells = append(cells, words, piece{text: "-"})
			}
		}
		r.blocks++
		if len(cells) == 0 {
			continue
		}
		words := whole(cells[:len(cells)-1])
		if row == n.FirstChild() {
			leads = append(slices.Clip(leads), words.text)
		} else {
			r.add(words, "", leads, depth+1)
		}
	}
}

// html reads what is between tags, as in <important>...</important>, with the tag for a lead.
func (r *reader) html(n *ast.HTMLBlock, leads []string) {
	block := n.Lines().Value(r.source)
	if n.HasClosure() {
		block = append(bytes.Clone(block), n.ClosureLine.Value(r.source)...)
	}
	if name := tagName().FindSubmatch(block); name != nil {
		leads = append(slices.Clip(leads), string(name[1]))
	}
	inner := strings.ReplaceAll(tag().ReplaceAllStringFunc(string(block), onlyLines), "<", `\<`)
	r.read(inner, r.lineAt(n.Lines().At(0).Start), leads)
}
