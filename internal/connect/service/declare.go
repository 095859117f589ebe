package service

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

const preamble = `export interface CallOptions {
  /** The effect's business identity: it happens once in the run, whatever its arguments. */
  once?: string | number;
}

/** One part of a reply that is not all text. An image's data is in base64. */
export interface Block {
  type: string;
  text?: string;
  data?: string;
  mimeType?: string;
  [field: string]: unknown;
}

/** The result of a tool with no output schema: nearly always its text. Read JSON in it with parseJSON, and check that with a schema of your own. */
export type Untyped = string | Block[] | { [field: string]: unknown };
`

// maxDoc is how much of a description is kept, in bytes.
const maxDoc = 2000

// Declarations returns the TypeScript declarations of the catalog's tools.
func (c Catalog) Declarations() string {
	w := &declarer{docs: maxDoc, multiline: true, taken: map[string]bool{}}
	var services []string
	for _, tools := range c.byService() {
		var methods []string
		for _, t := range tools {
			doc := comment(strings.TrimSpace(text.Head(t.Description, maxDoc)+" "+t.effectLabel()), 2*maxDoc)
			methods = append(methods, w.documented(doc, key(t.ownName())+w.signature(t, ", options?: CallOptions")))
		}
		services = append(services, key(tools[0].service())+": "+w.block(methods))
	}
	return preamble + "\nexport interface Tools " + w.block(services) + "\n" + strings.Join(w.aliases, "")
}

func (c Catalog) byService() [][]Tool {
	groups := map[string][]Tool{}
	for _, t := range c.Tools {
		groups[t.service()] = append(groups[t.service()], t)
	}
	var all [][]Tool
	for _, name := range names(groups) {
		all = append(all, groups[name])
	}
	return all
}

// effectLabel says what a caller must know before using the tool.
func (t Tool) effectLabel() string {
	kind := "read"
	if t.Class.Irreversible() {
		kind = "irreversible"
	}
	if t.Approval {
		kind += ", needs approval"
	}
	return "[" + kind + "]"
}

// A declarer writes JSON Schemas as TypeScript types.
type declarer struct {
	docs      int // how much of a field's description to keep
	multiline bool
	aliases   []string // a declaration for each schema that is referred to
	taken     map[string]bool

	// Of the schema being written:
	document
	service string
	named   map[string]string // by reference
}

func (w *declarer) signature(t Tool, options string) string {
	input := inputOf(t)
	optional := "?"
	result := "Untyped"
	args := w.declare(t, t.Input)
	switch listed, ok := input["properties"].(object); {
	case len(as[[]any](input["required"])) > 0 || len(branches(input)) > 0:
		optional = ""
	case ok && len(listed) == 0 && input["additionalProperties"] == nil:
		args = "{ [field: string]: never }" // a tool that lists no arguments takes none
	}
	if t.Output != nil {
		result = w.declare(t, t.Output)
	}
	return fmt.Sprintf("(args%s: %s%s): Promise<%s>", optional, args, options, result)
}

func (w *declarer) declare(t Tool, schema []byte) string {
	w.document = parse(schema)
	w.service = t.service()
	w.named = map[string]string{}
	return w.typeOf(w.root).text
}

// A tsType is a type's text, and whether that needs brackets to be part of another.
type tsType struct {
	text     string
	compound bool
}

var unknown = tsType{text: "unknown"}

func (t tsType) bracketed() string {
	if t.compound {
		return "(" + t.text + ")"
	}
	return t.text
}

// combine joins types with an operator, without repeats. none stands for no types at all.
func combine(types []tsType, operator, none string) tsType {
	var texts []string
	for _, t := range types {
		if !slices.Contains(texts, t.bracketed()) {
			texts = append(texts, t.bracketed())
		}
	}
	if len(texts) == 1 {
		return types[0]
	}
	return tsType{cmp.Or(strings.Join(texts, operator), none), len(texts) > 1}
}

func union[T any](of []T, typeOf func(T) tsType) tsType {
	types := make([]tsType, len(of))
	for i, each := range of {
		if types[i] = typeOf(each); types[i] == unknown {
			return unknown
		}
	}
	return combine(types, " | ", "never")
}

// typeOf intersects what each of a schema's keywords allows.
func (w *declarer) typeOf(schema any) tsType {
	if schema == false {
		return tsType{text: "never"}
	}
	s := as[object](schema)
	var parts []tsType
	if ref, ok := s["$ref"].(string); ok {
		parts = append(parts, w.reference(ref))
	}
	for _, part := range as[[]any](s["allOf"]) {
		parts = append(parts, w.typeOf(part))
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if choices := as[[]any](s[keyword]); len(choices) > 0 {
			parts = append(parts, union(choices, w.typeOf))
		}
	}
	parts = slices.DeleteFunc(parts, func(t tsType) bool { return t == unknown })
	if value, ok := s["const"]; ok {
		parts = append(parts, literal(value))
	} else if values, ok := s["enum"].([]any); ok {
		parts = append(parts, union(values, literal))
	} else if kinds := kinds(s); len(kinds) > 0 && (len(parts) == 0 || s["properties"] != nil || s["items"] != nil) {
		parts = append(parts, union(kinds, func(kind string) tsType { return tsType{text: w.kind(s, kind)} }))
	}
	return combine(parts, " & ", unknown.text)
}

func (w *declarer) kind(s object, kind string) string {
	switch kind {
	case "string", "number", "boolean", "null":
		return kind
	case "integer":
		return "number"
	case "array":
		return w.array(s)
	case "object":
		return w.object(s)
	}
	return unknown.text
}

func (w *declarer) array(s object) string {
	first, rest := elements(s)
	if len(first) == 0 {
		return w.typeOf(rest).bracketed() + "[]"
	}
	var items []string
	for i, item := range first {
		items = append(items, w.typeOf(item).bracketed())
		if float64(i) >= number(s, "minItems", float64(len(first))) {
			items[i] += "?"
		}
	}
	if rest != false && number(s, "maxItems", float64(len(first)+1)) > float64(len(first)) {
		items = append(items, "..."+w.typeOf(rest).bracketed()+"[]")
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// object closes an object that lists its fields, unless it asks for more, so that
// the checker catches a misspelt one.
func (w *declarer) object(s object) string {
	properties := object{}
	more := s["additionalProperties"]
	for _, name := range as[[]any](s["required"]) {
		properties[as[string](name)] = true
	}
	maps.Copy(properties, as[object](s["properties"]))
	var fields []string
	for _, name := range names(properties) {
		colon := "?: "
		if requires(s, name) {
			colon = ": "
		}
		doc := comment(as[string](as[object](properties[name])["description"]), w.docs)
		fields = append(fields, w.documented(doc, key(name)+colon+w.typeOf(properties[name]).text))
	}
	switch {
	case s["patternProperties"] != nil, len(fields) > 0 && more != false && (more != nil || s["properties"] == nil):
		fields = append(fields, "[field: string]: unknown")
	case len(fields) == 0:
		return "{ [field: string]: " + w.typeOf(more).text + " }"
	}
	return w.block(fields)
}

// reference names the type of a schema that is referred to, and declares it once.
func (w *declarer) reference(ref string) tsType {
	if w.named[ref] == "" {
		target := w.resolve(ref)
		if target == nil || w.leadsTo(ref, target, map[string]bool{}) {
			return unknown
		}
		// The underscore keeps it apart from every name that TypeScript has.
		name := unique(w.taken, notWord.ReplaceAllString(w.service, "_")+"_"+cmp.Or(notWord.ReplaceAllString(path.Base(ref), ""), "Root"), "")
		w.named[ref] = name
		declaration := "type " + name + " = " + w.typeOf(target).text + ";\n"
		w.aliases = append(w.aliases, declaration)
	}
	return tsType{text: w.named[ref]}
}

// leadsTo reports whether a schema comes back to ref with no object or array
// between. TypeScript refuses such a type, and it means nothing.
func (w *declarer) leadsTo(ref string, schema any, seen map[string]bool) bool {
	s := as[object](schema)
	next := slices.Concat(branches(s), as[[]any](s["allOf"]))
	if other, ok := s["$ref"].(string); other == ref {
		return true
	} else if ok && !seen[other] {
		seen[other] = true
		next = append(next, w.resolve(other))
	}
	return slices.ContainsFunc(next, func(each any) bool { return w.leadsTo(ref, each, seen) })
}

func (w *declarer) block(members []string) string {
	switch {
	case len(members) == 0:
		return "{}"
	case w.multiline:
		return "{\n  " + strings.ReplaceAll(strings.Join(members, ";\n"), "\n", "\n  ") + ";\n}"
	}
	return "{ " + strings.Join(members, "; ") + " }"
}

func (w *declarer) documented(doc, member string) string {
	switch {
	case doc == "":
		return member
	case w.multiline:
		return doc + "\n" + member
	}
	return doc + " " + member
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_$][\w$]*$`)
	directive  = regexp.MustCompile(`(?i)[@<]+(ts-|jsx|reference|amd-)`)
)

// comment makes a service's words a comment that they cannot end, and that tells the compiler nothing.
func comment(words string, limit int) string {
	if words = text.OneLine(words, limit); words == "" || limit == 0 {
		return ""
	}
	if strings.ContainsAny(words, "@<") { // the pattern is slow, and a large service has megabytes of words
		words = directive.ReplaceAllString(words, "$1")
	}
	return "/** " + strings.ReplaceAll(words, "*/", `*\/`) + " */"
}

func key(name string) string {
	if identifier.MatchString(name) && name != "new" { // which would declare a constructor
		return name
	}
	return literal(name).text
}

// literal returns the type of just one value. A JSON value is one as it stands.
func literal(value any) tsType {
	return tsType{text: directive.ReplaceAllStringFunc(string(encode(value)), strings.NewReplacer("@", `\u0040`, "<", `\u003c`).Replace)}
}
