package spec

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A Type describes the values that a key takes. Its schema errs towards accepting: what depends
// on another key, another layer or the file system is for the loader to refuse.
type Type struct {
	// Label names the type in Markdown.
	Label string
	// Boolean and List say how a flag takes it.
	Boolean, List bool

	schema object
}

type object = map[string]any

const (
	digits        = `\s*\+?[0-9_]+\s*`
	decimalNumber = `([0-9]+\.?[0-9]*|\.[0-9]+)`
	signedNumber  = `[+-]?` + decimalNumber + `([eE][+-]?[0-9]+)?`
	offWords      = "false|no|off"
	booleanWords  = "true|yes|on|" + offWords
)

// The loader reads every scalar as text, so `until: true` is a command and `laps: "5"` is a number.
var (
	textType  = Type{Label: "string", schema: object{"type": []string{"string", "number", "boolean"}, "pattern": `\S`}}
	valueType = Type{Label: "string", schema: object{"type": []string{"string", "number", "boolean", "null"}}}
	// A bare ~ is null to YAML, and the home folder to the loader.
	pathType = Type{Label: "path", schema: object{"type": []string{"string", "number", "boolean", "null"}, "pattern": `\S`}}

	booleanType = Type{Label: "boolean", Boolean: true, schema: anyOf(object{"type": "boolean"}, oneWord(booleanWords))}
	noneType    = Type{Label: "`none`", schema: anyOf(object{"enum": []string{"none"}}, oneWord("none"))}
	sandboxType = Type{Label: "string", schema: anyOf(object{"enum": []string{"auto", "off"}}, booleanType.schema, oneWord("auto"))}

	numberType   = Type{Label: "number", schema: anyOf(object{"type": "number"}, matching(signedNumber+"%?"))}
	dollarsType  = Type{Label: "number", schema: anyOf(object{"type": "number", "exclusiveMinimum": 0}, matching(`\$?`+decimalNumber))}
	priceType    = Type{Label: "number", schema: anyOf(object{"type": "number", "minimum": 0}, matching(`\$?`+signedNumber))}
	durationType = Type{Label: "duration", schema: matching(`( *` + decimalNumber + ` *(` + anyCase("ns|us|ms|s|m|h") + `|µs))+ *|` + decimalNumber + ` *[dD]`)}
	sizeType     = Type{Label: "size", schema: anyOf(object{"type": "number", "minimum": 1_000_000}, matching(decimalNumber+` *([kKmMgGtTpPeE][iI]?)?[bB]?`))}

	urlType       = Type{Label: "URL", schema: matching(`(https?://|\$).*`)}
	variableType  = Type{Label: "`$NAME`", schema: matching(`\$\{?[A-Za-z_]\w*\}?`)}
	modelNameType = Type{Label: "string", schema: matching(`.*/.*`)}
	argvType      = Type{Label: "string or list", schema: anyOf(textType.schema, object{"type": "array", "minItems": 1, "items": valueType.schema})}
	hostType      = Type{Label: "string", schema: anyOf(
		object{"enum": []string{"default", string(NetworkOpen), string(NetworkNone)}},
		object{"type": "string", "pattern": `^[\w.:*\[\]-]+$`, "not": oneWord(booleanWords + "|all")},
	)}
)

func anyOf(schemas ...object) object { return object{"anyOf": schemas} }

func matching(pattern string) object {
	return object{"type": "string", "pattern": "^(" + pattern + ")$"}
}

// oneWord matches any of some words, which are parted by |, in either case.
func oneWord(words string) object { return matching(anyCase(words)) }

// anyCase stands in for (?i), which the regular expressions of JSON Schema lack.
func anyCase(words string) string {
	var pattern strings.Builder
	for _, r := range words {
		if unicode.IsLetter(r) {
			pattern.WriteString("[" + string(r) + string(unicode.ToUpper(r)) + "]")
		} else {
			pattern.WriteRune(r)
		}
	}
	return pattern.String()
}

// countType is a whole number from least to most. A most of 0 is no limit.
func countType(least, most int) Type {
	integer := object{"type": "integer", "minimum": least}
	if most > 0 {
		integer["maximum"] = most
	}
	return Type{Label: "integer", schema: anyOf(integer, matching(digits))}
}

func enumType(words ...string) Type {
	return Type{Label: "`" + strings.Join(words, "`, `") + "`", schema: object{"enum": words}}
}

func tableType(name string) Type {
	return Type{Label: "[" + name + "](#" + name + ")", schema: object{"$ref": "#/definitions/" + name}}
}

func either(types ...Type) Type {
	var labels []string
	var schemas []object
	for _, t := range types {
		labels = append(labels, t.Label)
		schemas = append(schemas, t.schema)
	}
	return Type{Label: strings.Join(slices.Compact(labels), " or "), schema: anyOf(schemas...)}
}

// listOf is a list, for which a lone item may stand.
func listOf(item Type) Type { return boundedListOf(item, object{}) }

func boundedListOf(item Type, bounds object) Type {
	array := object{"type": "array", "items": item.schema}
	maps.Copy(array, bounds)
	return Type{Label: "list of " + item.Label, List: true, schema: anyOf(item.schema, array)}
}

// mapOf is a mapping whose keys the user chooses. They must match the pattern names, if there is one.
func mapOf(item Type, names string) Type {
	schema := object{"type": "object", "additionalProperties": item.schema}
	if names != "" {
		schema["propertyNames"] = object{"pattern": names}
	}
	return Type{Label: "map of " + item.Label, schema: schema}
}

func gateType() Type {
	return boundedListOf(either(textType, tableType("check")), object{"minItems": 1, "maxItems": maxChecks})
}

func tasksType() Type {
	return either(Type{Label: "path", schema: textType.schema}, boundedListOf(tableType("task"), object{"minItems": 1, "maxItems": maxTasks}))
}

func notificationType() Type {
	t := tableType("notification")
	t.schema = object{"allOf": []object{t.schema}, "minProperties": 1, "maxProperties": 1}
	return t
}

func envType() Type {
	entry := Type{schema: object{"type": "string", "pattern": `^[A-Za-z_]\w*(=|$)`}}
	return Type{Label: "list or map", schema: anyOf(listOf(entry).schema, mapOf(valueType, variableName.String()).schema)}
}

func servicesType() Type {
	t := mapOf(tableType("service"), "")
	t.schema["propertyNames"] = object{"pattern": serviceName.String(), "not": object{"enum": ReservedServices}}
	return t
}

func (r Reader) agentType() Type {
	return Type{Label: "string", schema: anyOf(object{"enum": r.Agents}, oneWord(strings.Join(r.Agents, "|")), matching(ACPPrefix+`\s*\S[\s\S]*`))}
}

func (r Reader) modelsType() Type {
	var providers []string
	for _, name := range r.Providers {
		providers = append(providers, regexp.QuoteMeta(name))
	}
	model := tableType("model")
	t := mapOf(model, "^("+strings.Join(providers, "|")+")/")
	t.schema["patternProperties"] = object{
		"^" + CLIProvider + "/": object{"allOf": []object{model.schema}, "propertyNames": object{"enum": slices.Sorted(maps.Keys(modelKeys))}},
	}
	return t
}
