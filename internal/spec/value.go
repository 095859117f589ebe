package spec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/lapwing/lapwing/internal/text"
)

// A value is a setting as it was written, in YAML or as a flag, with its place.
// Scalars stay text: `until: true` is a command, and `laps: 010` is ten.
type value struct {
	where string // "task.md:3" or "--max-laps"
	key   string // if it is a field of a mapping
	shape shape
	text  string
	items []value // of a list or a mapping
}

type shape int

const (
	scalar shape = iota
	list
	flowList // written in [brackets]
	mapping
)

func (v value) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", v.where, fmt.Errorf(format, args...))
}

const quoteHint = "put the value in single quotes if it holds `: `, ` #` or begins with a symbol"

// maxNesting bounds the brackets open at once, which cost the parser dearly.
const maxNesting = 64

// parseYAML reads a mapping that starts offset lines into the file name.
func parseYAML(name string, offset int, source string) (value, error) {
	top := value{where: fmt.Sprintf("%s:%d", name, offset+1), shape: mapping}
	if len(source) > MaxYAML {
		return top, top.errorf("more than the limit of 64 KiB of YAML")
	}
	if strings.Contains(source, strings.Repeat("[", maxNesting)) || strings.Contains(source, strings.Repeat("{", maxNesting)) {
		return top, top.errorf("brackets nest too deeply")
	}
	file, err := parser.ParseBytes([]byte(source), 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		hint := quoteHint
		if strings.Contains(syntax.GetMessage(), "already defined") {
			return top, fmt.Errorf("%s:%d: a key appears twice; keep one, and give it a list for several values", name, offset+syntax.GetToken().Position.Line)
		} else if strings.Contains(source, "\n\t") {
			hint = "indent with spaces, not tabs"
		} else if strings.Contains(source, "\u00a0") {
			hint = "replace its no-break spaces with plain ones"
		}
		return top, fmt.Errorf("%s:%d: bad YAML: %s; %s", name, offset+syntax.GetToken().Position.Line, syntax.GetMessage(), hint)
	}
	if err != nil {
		return top, top.errorf("bad YAML: %w", err)
	}
	docs := slices.DeleteFunc(file.Docs, func(doc *ast.DocumentNode) bool {
		return doc.Body == nil || doc.Body.Type() == ast.DirectiveType
	})
	if len(docs) == 0 {
		return top, nil
	}
	r := reader{name, offset}
	if len(docs) > 1 {
		return top, r.at(docs[1].Body).errorf("a second YAML document; remove the `---` above it")
	}
	return r.value(docs[0].Body)
}

type reader struct {
	name   string
	offset int
}

func (r reader) at(node ast.Node) value {
	return value{where: fmt.Sprintf("%s:%d", r.name, r.offset+node.GetToken().Position.Line)}
}

func (r reader) value(node ast.Node) (value, error) {
	v := r.at(node)
	switch node := node.(type) {
	case *ast.MappingNode:
		v.shape = mapping
		for _, pair := range node.Values {
			field, err := r.value(pair.Value)
			if err != nil {
				return v, err
			}
			field.where, field.key = r.at(pair.Key).where, pair.Key.GetToken().Value
			v.items = append(v.items, field)
		}
	case *ast.SequenceNode:
		if v.shape = list; node.IsFlowStyle {
			v.shape = flowList
		}
		for _, element := range node.Values {
			item, err := r.value(element)
			if err != nil {
				return v, err
			}
			v.items = append(v.items, item)
		}
	case *ast.LiteralNode:
		v.text = node.Value.Value
	case *ast.NullNode:
	case *ast.TagNode, *ast.AnchorNode, *ast.AliasNode:
		// Read as YAML, `until: ! grep -q TODO x` would lose its "!" and mean the opposite.
		return v, v.errorf("a value that begins with %q needs single quotes around it", node.GetToken().Value[:1])
	default:
		v.text = node.GetToken().Value
	}
	return v, nil
}

// fields calls the setter for each field of a mapping, and refuses any other key.
func fields[T any](v value, into T, setters map[string]func(T, value) error) error {
	if v.shape != mapping {
		return v.errorf("expected `key: value` pairs, with a space after each colon; the keys are %s", strings.Join(slices.Sorted(maps.Keys(setters)), ", "))
	}
	for _, field := range v.items {
		set, ok := setters[field.key]
		if !ok {
			return field.errorf("unknown key %q; %s", field.key, text.Suggest(field.key, slices.Sorted(maps.Keys(setters))))
		}
		if err := set(into, field); err != nil {
			return err
		}
	}
	return nil
}

// many returns the items of a list, or a lone value as a list of one.
func (v value) many() []value {
	if v.shape == list || v.shape == flowList {
		return v.items
	}
	return []value{v}
}

// each reads every one of v's values.
func each[T any](v value, read func(value) (T, error)) ([]T, error) {
	var all []T
	for _, item := range v.many() {
		one, err := read(item)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}
