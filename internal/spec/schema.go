package spec

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// SchemaURL returns where the JSON Schema of a document, SpecTable or ConfigTable, is published.
func SchemaURL(document string) string {
	return "https://raw.githubusercontent.com/lapwing/lapwing/main/schema/" + document + ".json"
}

// Schema returns the JSON Schema of a document, SpecTable or ConfigTable. It is in draft 7, which editors know best.
func (r Reader) Schema(document string) ([]byte, error) {
	tables := r.Tables()
	definitions := object{}
	for _, table := range tables {
		if document == SpecTable && table.ConfigOnly {
			continue
		}
		schema := table.schema(tables)
		if table.Name == document {
			schema["type"] = []string{"object", "null"} // it may be empty, or all comments
		}
		definitions[table.Name] = schema
	}
	title := ConfigFile
	if document == SpecTable {
		title = "The front matter of a Lapwing spec"
	}

	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(object{
		"$schema":     "http://json-schema.org/draft-07/schema#",
		"$id":         SchemaURL(document),
		"title":       title,
		"allOf":       []object{tableType(document).schema},
		"definitions": definitions,
	})
	return out.Bytes(), err
}

func (t Table) schema(all []Table) object {
	properties := object{}
	for _, key := range t.Keys {
		properties[key.Name] = key.schema()
	}
	for _, other := range all {
		for _, key := range other.Keys {
			if slices.Contains(t.Shares, other.Name) || slices.Contains(t.Shares, other.Name+"."+key.Name) {
				properties[key.Name] = object{"$ref": "#/definitions/" + other.Name + "/properties/" + key.Name}
			}
		}
	}
	schema := object{"type": "object", "properties": properties, "additionalProperties": false}
	if len(t.Required) > 0 {
		schema["required"] = t.Required
	}

	var clashes []object
	isSet := object{"not": anyOf(object{"const": false}, oneWord(offWords))}
	for _, pair := range exclusiveKeys {
		if properties[pair[0]] != nil {
			clashes = append(clashes, object{"type": "object", "required": pair, "properties": object{pair[0]: isSet, pair[1]: isSet}})
		}
	}
	if len(clashes) > 0 {
		schema["not"] = anyOf(clashes...)
	}
	return schema
}

func (k Key) schema() object {
	schema := maps.Clone(k.Type.schema)
	if schema["$ref"] != nil { // in draft 7, whatever stands beside it is ignored
		schema = object{"allOf": []object{schema}}
	}
	schema["description"] = k.Description()
	if k.Default != nil {
		schema["default"] = k.Default
	}
	return schema
}

var flagValueName = regexp.MustCompile("`[A-Z]{2,}`")

// Description returns the key's help as prose, with no name for a flag's value.
func (k Key) Description() string {
	return flagValueName.ReplaceAllStringFunc(k.Help, func(name string) string {
		return strings.ToLower(strings.ReplaceAll(name, "`", ""))
	})
}
