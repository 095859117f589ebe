package service

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// A document is a whole JSON Schema, within which references resolve.
type document struct{ root any }

func parse(schema json.RawMessage) document {
	root, _ := decode(schema)
	walk(root, modernize)
	d := document{root}
	d.breakInheritanceCycles()
	return d
}

// walk visits a schema and every schema within it, innermost first.
func walk(schema any, visit func(object)) {
	switch s := schema.(type) {
	case []any:
		for _, each := range s {
			walk(each, visit)
		}
	case object:
		for _, keyword := range []string{"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"} {
			named := as[object](s[keyword])
			if len(named) == 0 { // as nearly always, and to sort nothing is not free
				continue
			}
			for _, name := range names(named) {
				walk(named[name], visit)
			}
		}
		for _, keyword := range []string{"items", "prefixItems", "additionalItems", "contains", "additionalProperties", "propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"} {
			walk(s[keyword], visit)
		}
		visit(s)
	}
}

var exclusiveBounds = map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}

// modernize rewrites what OpenAPI 3.0 and draft 4 say differently.
func modernize(s object) {
	for exclusive, bound := range exclusiveBounds {
		if on, old := s[exclusive].(bool); old {
			delete(s, exclusive)
			if on && s[bound] != nil {
				s[exclusive] = s[bound]
				delete(s, bound)
			}
		}
	}
	if _, old := s["required"].(bool); old {
		delete(s, "required")
	}
	nullable := s["nullable"] == true
	delete(s, "nullable")
	switch kind, typed := s["type"].(string); {
	case !nullable:
	case typed && kind != "null" && s["enum"] == nil && len(branches(s)) == 0 && s["allOf"] == nil:
		s["type"] = []any{kind, "null"}
	default:
		rest := maps.Clone(s)
		maps.DeleteFunc(s, func(keyword string, _ any) bool {
			return !slices.Contains([]string{"description", "readOnly", "writeOnly", "$schema", "$defs", "definitions"}, keyword)
		})
		maps.DeleteFunc(rest, func(keyword string, _ any) bool { return s[keyword] != nil })
		s["anyOf"] = []any{rest, object{"type": "null"}}
	}
}

// resolve returns the schema that a local reference points at, or nil.
func (d document) resolve(ref string) any {
	pointer, err := url.PathUnescape(ref)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" {
		return nil
	}
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
	}
	schema, _ := at(d.root, steps[1:])
	return schema
}

// flatten returns a copy of a schema with its $ref and allOf merged into it.
func (d document) flatten(schema any) object {
	flat := object{}
	properties := object{}
	seen := map[string]bool{}
	var required []any
	var merge func(s object)
	merge = func(s object) {
		if ref, ok := s["$ref"].(string); ok && !seen[ref] {
			seen[ref] = true
			merge(as[object](d.resolve(ref)))
		}
		for _, part := range as[[]any](s["allOf"]) {
			merge(as[object](part))
		}
		maps.Copy(flat, s)
		for name, property := range as[object](s["properties"]) {
			if earlier, ok := properties[name]; ok {
				property = object{"allOf": []any{earlier, property}}
			}
			properties[name] = property
		}
		for _, name := range as[[]any](s["required"]) {
			if name, ok := name.(string); ok && !slices.Contains(required, any(name)) {
				required = append(required, name)
			}
		}
	}
	merge(as[object](schema))
	delete(flat, "$ref")
	delete(flat, "allOf")
	if len(properties) > 0 {
		flat["properties"] = properties
	}
	if len(required) > 0 {
		flat["required"] = required
	}
	return flat
}

func branches(s object) []any { return slices.Concat(as[[]any](s["anyOf"]), as[[]any](s["oneOf"])) }

func requires(s object, name string) bool {
	return slices.Contains(as[[]any](s["required"]), any(name))
}

func unrequire(s object, name string) {
	if requires(s, name) {
		s["required"] = slices.DeleteFunc(slices.Clone(as[[]any](s["required"])), func(n any) bool { return n == any(name) })
	}
}

// kinds returns the JSON types that a schema names, or that its keywords imply.
func kinds(s object) (all []string) {
	if kind, ok := s["type"].(string); ok {
		return []string{kind}
	}
	for _, kind := range as[[]any](s["type"]) {
		all = append(all, as[string](kind))
	}
	switch {
	case all != nil:
	case s["properties"] != nil || s["additionalProperties"] != nil:
		return []string{"object"}
	case s["items"] != nil || s["prefixItems"] != nil:
		return []string{"array"}
	}
	return all
}

// elements returns the schemas of an array's first items, and of the rest.
func elements(s object) (first []any, rest any) {
	if tuple, old := s["items"].([]any); old {
		return tuple, s["additionalItems"]
	}
	return as[[]any](s["prefixItems"]), s["items"]
}
