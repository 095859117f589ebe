package plain

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	theTests = `(?:the )?(?:tests|test (?:files|code))`
	// where says in which files a rule about lines holds.
	where = `(?: (?:anywhere )?(?:in|to|under|inside|from) (?:(?P<anywhere>(?:the |any |new |committed |your )?(?:code|codebase|source code|source files|repo|repository))|(?P<tests>` + theTests + `)|(?P<shipped>production code|non-test code)|` +
		`(?:any )?(?P<language>[a-z]+)(?: files| code)?|(?P<in>{paths}))| anywhere)?(?:(?:{except}(?: in)?|,? outside(?: of)?) (?:(?P<untested>` + theTests + `)|(?P<except>{paths}))\)?)?`
	things = `(?:any |new |an? |the )?(?P<what>{list})(?P<noun> (?:calls?|statements?|comments?|types?|keyword|directives?|function|macros?))?`
)

var lineActs = []wording{
	says(forbidLines, `(?:(?:{add}|{use}|call(?:ing)?|leav(?:e|ing)|writ(?:e|ing)|{commit}):? )?`+things+where),
	says(forbidImport, `import(?:ing)? (?:from )?(?P<what>{span})`+where),
}

var lineDuties = []wording{
	says(func(r *reading, m match) *Draft {
		m["what"] = m["bad"]
		d := forbidLines(r, m)
		if d == nil || strings.Contains(r.one(m["good"]), strings.TrimSuffix(r.one(m["bad"]), "()")) { // as `ast.literal_eval` does `eval`
			return nil
		}
		return d
	}, insteadOf[0]+where, insteadOf[1]),
	says(requireInNew, `(?:every|all|each) new (?:(?P<language>[a-z]+) |(?P<in>{span}) )?files? {must} (?:contain|include|have) (?P<what>{span})`),
}

var (
	scripts   = slices.Concat(languages["typescript"], languages["javascript"])
	testFiles = []string{"test/", "tests/", "__tests__/", "*_test.*", "test_*.py", "conftest.py", "*.test.*", "*.spec.*"}
	// documents may speak of what code must not do, and so may the rules themselves.
	documents = []string{"*.md", "*.mdx", "*.rst", "*.txt", "/.lapwing/"}
)

// A scope is the files that a rule looks at.
type scope struct {
	in, except []string
	inside     string   // one that it looks at
	outside    []string // some that it does not
}

// scope reads where a rule holds. usual is where it does if the sentence does not say.
func (r *reading) scope(m match, usual []string) (s scope, ok bool) {
	s.in, ok = r.globs(m["in"])
	except, alsoOK := r.globs(m["except"])
	switch {
	case !ok || !alsoOK || strings.Contains(m["in"]+m["except"], "existing") || strings.Contains(m["in"]+m["except"], "generated"):
		return s, false
	case m["language"] != "":
		if s.in = languages[m["language"]]; s.in == nil {
			return s, false
		}
	case m["tests"] != "":
		s.in = testFiles
	case m["in"] != "":
	case r.topic != "" && m["anywhere"]+m["shipped"]+m["untested"] == "": // "Frontend" or "Testing" may be all that it is meant for
		return s, false
	case r.language != nil:
		s.in = r.language
	default:
		s.in = usual
	}
	if (m["tests"] != "" || m["in"] != "") && r.language != nil {
		return s, false
	}
	if m["shipped"]+m["untested"] != "" {
		except = append(except, testFiles...)
	}
	ending := ".js"
	if len(usual) > 0 {
		ending = path.Ext(usual[0])
	}
	source := func(glob string) string {
		return strings.NewReplacer("example.txt", "example"+ending, ".example", ending).Replace(r.sample(glob))
	}
	s.except, s.inside = except, source(append(slices.Clip(s.in), "main"+ending)[0])
	if len(except) > 0 {
		s.outside = append(s.outside, source(except[0]))
	}
	if len(s.in) > 0 {
		s.outside = append(s.outside, r.beside(s.in[0]))
	}
	if !slices.ContainsFunc(s.in, func(glob string) bool { return slices.Contains(documents, "*"+path.Ext(glob)) }) && (len(s.in) == 0 || path.Ext(s.in[0]) == "") {
		s.except = append(s.except, documents...)
	}
	return s, true
}

func (s scope) options(more ...any) object {
	return append(object{"in", s.in, "except", s.except}, more...)
}

func adds(file, line string) work { return work{"after": work{file: line + "\n"}} }

// forbid is a rule against added lines that match, such as bad and unlike good.
func (s scope) forbid(pattern, unless code, bad, good string) *Draft {
	old := work{"before": work{s.inside: bad + "\n"}, "after": work{s.inside: bad + "\n" + good + "\n"}}
	d := rule(call("forbidAdded", pattern, s.options("unless", unless)), of(adds(s.inside, bad)), of(old))
	for _, file := range s.outside {
		d.Allow = append(d.Allow, adds(file, bad))
	}
	return d
}

// A construct is a piece of code that a sentence may name.
type construct struct {
	pattern, bad, good string
	in                 []string
	comment            bool // it is found in comments
}

// keywords are the plain words whose meaning as code is beyond doubt.
var keywords = map[string]construct{
	"any":      {pattern: `(:|\bas|[<|&]|\btype \w+ =)\s*any\b(?! \w)|,\s*any\s*[>\]]|\bany\[\]`, bad: "let x: any;", good: "let many: unknown;", in: languages["typescript"]},
	"var":      {pattern: `(^|[\s;(])var\s+[\w${[]`, bad: "var x = 1;", good: "let variable = 1;", in: scripts},
	"debugger": {pattern: `(^|[\s;{])debugger\s*(;|}|$)`, bad: "debugger;", good: "attach(debuggerPort);", in: scripts},
}

var (
	builtin   = pattern(`eval|exec|print|panic|alert|breakpoint`)
	called    = pattern(`\.?[A-Za-z_]\w*(?:(?:\.|::)\w+)*(?:\(\)?|!(?:\(\))?)`)
	dotted    = pattern(`[A-Za-z_]\w*(?:(?:\.|::)\w+)+`)
	marker    = pattern(`TODO|FIXME|XXX|HACK|@ts-[a-z-]+|eslint-disable[a-z-]*|(?:#|//) ?[a-z][\w :-]*|noqa|nolint`)
	verbatim  = pattern(`as any|!important|except:|except \w+:|import \*|\.only|\.skip|dangerouslySetInnerHTML|innerHTML`)
	wordStart = search(`^\w`)
	wordEnd   = search(`\w$`)
)

// bounded is a pattern for a text that is not part of a longer word.
func bounded(s string) string {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(s), " ", `\s*`)
	if wordStart().MatchString(s) {
		pattern = `\b` + pattern
	}
	if wordEnd().MatchString(s) {
		pattern += `\b`
	}
	return pattern
}

func constructOf(span, noun string) (c construct, ok bool) {
	name := strings.TrimRight(span, "()")
	switch c, ok = keywords[span]; {
	case ok:
		return c, span != "any" || noun == "" || strings.HasPrefix(noun, " type")
	case marker().MatchString(span):
		return construct{pattern: bounded(span), bad: "x = 1 // " + span, good: "x = 2", comment: true}, true
	case builtin().MatchString(name) || called().MatchString(span) && !strings.ContainsAny(name, ".:!"):
		return construct{pattern: `(?<![\w.$])` + name + `\s*\(`, bad: name + "(x)", good: "my_" + name + "(x)"}, true
	case called().MatchString(span):
		return construct{pattern: bounded(name) + `\s*[({[]`, bad: "y = " + strings.Replace(" "+name, " .", "x.", 1) + "(x)", good: "y = x"}, true
	case verbatim().MatchString(span):
		return construct{pattern: bounded(span), bad: strings.Replace(" "+span, " .", "it.", 1), good: "y = x"}, true
	case dotted().MatchString(span) && !fileShaped().MatchString(span):
		return construct{pattern: bounded(span), bad: span + "(x)", good: span + "_not(x)"}, true
	}
	return c, false
}

const commentLine code = `/^\s*(\/\/|# |\/\*|\* )/`

func forbidLines(r *reading, m match) (d *Draft) {
	d = &Draft{}
	for _, span := range r.list(m["what"]) {
		c, ok := constructOf(span, m["noun"])
		s, scoped := r.scope(m, c.in)
		if _, isTool := r.listed(span); !ok || !scoped || isTool || c.in != nil && !slices.ContainsFunc(c.in, func(glob string) bool { return path.Ext(s.inside) == glob[1:] }) {
			return nil
		}
		if c.in != nil && (m["in"] != "" || m["tests"] != "") && path.Ext(s.in[0]) == "" { // a folder: keep to the keyword's language
			s.in = crossed(s.in, c.in)
		}
		unless := commentLine
		if c.comment {
			unless = ""
		}
		d = both(d, s.forbid(regex(c.pattern), unless, c.bad, c.good))
	}
	return d
}

// crossed returns globs for the files of some kinds within folders. Other globs stay as they are.
func crossed(places, kinds []string) (globs []string) {
	for _, place := range places {
		if strings.Contains(path.Base(place), ".") {
			globs = append(globs, place)
			continue
		}
		folder := strings.TrimRight(place, "/*")
		if !strings.Contains(folder, "/") {
			folder = "**/" + folder
		}
		for _, kind := range kinds {
			globs = append(globs, folder+"/**/"+kind)
		}
	}
	return globs
}

var moduleShaped = pattern(`@?\w[\w./-]*`)

func forbidImport(r *reading, m match) *Draft {
	name := r.one(m["what"])
	s, ok := r.scope(m, nil)
	if !ok || !moduleShaped().MatchString(name) || strings.HasSuffix(name, "/") || name != strings.ToLower(name) { // a capital marks a symbol
		return nil
	}
	quoted := regexp.QuoteMeta(name)
	pattern := `(\bfrom|\bimport|\brequire)[\s(]*["']` + quoted + `["'/]|^\s*(\w+ )?"` + quoted + `"$|^\s*(import ` + quoted + `(\.[\w.]+)?( as \w+)?;?$|from ` + quoted + `[. ]|use ` + quoted + `(::|;))`
	return s.forbid(regex(pattern), commentLine, `import x from "`+name+`";`, `import y from "`+name+`-not";`)
}

func requireInNew(r *reading, m match) *Draft {
	what := r.one(m["what"])
	s, ok := r.scope(m, nil)
	if !ok || strings.ContainsAny(what, "<>{}") || strings.Contains(what, "...") || strings.Contains(what, "YYYY") {
		return nil
	}
	return rule(call("requireInNewFiles", what, s.options()), of(adds(s.inside, "...")), of(adds(s.inside, what), change("modified", s.inside)))
}
