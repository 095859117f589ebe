package service

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/cache"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// An openAPI is a service whose tools are the operations of an OpenAPI 3 document.
type openAPI struct {
	config   spec.Service
	dir      string
	endpoint endpoint
	cache    *cache.Cache
	secrets  *text.Secrets
}

func (o *openAPI) close() {}

var methods = []string{"connect", "delete", "get", "head", "options", "patch", "post", "put", "trace"}

func (o *openAPI) list(ctx context.Context, wanted selection) ([]Tool, error) {
	source, err := o.source(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot read its OpenAPI document: %w", err)
	}
	key := o.listKey(source, wanted)
	if tools, found := o.cachedTools(key); found {
		return tools, nil
	}
	if !o.isFetched() {
		plain, err := text.Decode(source, o.config.OpenAPI)
		if err != nil {
			return nil, fmt.Errorf("cannot read its OpenAPI document: %w", err)
		}
		source = []byte(plain)
	}
	d, err := readOpenAPI(source)
	if err != nil {
		return nil, err
	}
	tools := o.tools(d, wanted)
	o.cacheTools(key, tools)
	return tools, nil
}

// tools describes a document's operations. Only those that are wanted get the schema
// of their result, since in a large API those are nine tenths of the whole.
func (o *openAPI) tools(d document, wanted selection) []Tool {
	var tools []Tool
	var operations []object // of the tools at the same index
	paths := as[object](as[object](d.root)["paths"])
	for _, route := range names(paths) {
		item, _ := d.follow(paths[route]) // one that leads nowhere has no operations
		for _, method := range methods {
			if as[object](item[method]) == nil || !strings.HasPrefix(route, "/") {
				continue
			}
			if t, ok := o.tool(d, method, route, item); ok {
				tools = append(tools, t)
				operations = append(operations, as[object](item[method]))
			}
		}
	}
	nameByRoute(tools)
	wanted = wanted.among(Catalog{Tools: tools}.Names())
	for i, t := range tools {
		if wanted.has(t.Name) {
			tools[i].Output = d.extract(d.resultSchema(operations[i]), "writeOnly", maxResultDefinitions)
		}
	}
	return tools
}

// nameByRoute names the tools whose operationId is missing, shared, or not fit to be a name.
func nameByRoute(tools []Tool) {
	uses := map[string]int{}
	taken := map[string]bool{}
	for _, t := range tools {
		uses[t.Name]++
		taken[t.Name] = true
	}
	for i, t := range tools {
		if t.Name == "" || uses[t.Name] > 1 || t.Name != text.OneLine(t.Name, maxName) {
			name := notWord.ReplaceAllString(strings.ToLower(t.Operation.Method)+t.Operation.Path, "_")
			tools[i].Name = unique(taken, strings.Trim(name, "_"), "_")
		}
	}
}

// unique returns name, with a number after it if it is taken, and takes that.
func unique(taken map[string]bool, name, separator string) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = name + separator + strconv.Itoa(n)
	}
	taken[free] = true
	return free
}

// maxDocument is the size of the largest OpenAPI file. One that is fetched is a reply, and has that limit.
const maxDocument = 256 << 20

// isFetched reports whether the document is at a URL, and not in a file.
func (o *openAPI) isFetched() bool {
	u, err := url.Parse(o.config.OpenAPI)
	return err == nil && isWeb(u)
}

func (o *openAPI) source(ctx context.Context) ([]byte, error) {
	where := o.config.OpenAPI
	if !o.isFetched() {
		if !filepath.IsAbs(where) {
			where = filepath.Join(o.dir, where)
		}
		return files.Read(os.OpenFile, where, maxDocument)
	}
	ctx, cancel := withTimeout(ctx, startTimeout(o.config))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, where, nil)
	if err != nil {
		return nil, err
	}
	source, _, err := o.endpoint.fetch(request, false)
	return source, err
}

var notWord = regexp.MustCompile(`[^A-Za-z0-9]+`)

// tool describes an operation, but for its result, unless it requires a kind of body that Lapwing cannot send.
func (o *openAPI) tool(d document, method, route string, item object) (Tool, bool) {
	op := as[object](item[method])
	method = strings.ToUpper(method)
	t := Tool{
		Name:        as[string](op["operationId"]),
		Description: cmp.Or(strings.TrimSpace(as[string](op["summary"])+"\n\n"+as[string](op["description"])), method+" "+route),
		Operation:   &Operation{Method: method, Path: route, NotFound: as[object](op["responses"])["404"] != nil},
	}
	if method == http.MethodGet || method == http.MethodHead {
		t.Class = engine.Read
	}
	body, bodyErr := d.follow(op["requestBody"])
	parameters, parametersErr := d.parameters(op, item)
	if err := cmp.Or(bodyErr, parametersErr); err != nil {
		t.Unusable = err.Error()
		t.Description = "Cannot be called: " + t.Unusable + "."
		t.Input = encode(object{"type": "object"})
		return t, true
	}

	properties := object{}
	required := []any{}
	argument := func(name string, described object, schema any, needed bool) {
		property := schemaOf(schema)
		properties[name] = property
		if description := as[string](described["description"]); description != "" {
			property["description"] = description
		}
		if needed {
			required = append(required, name)
		}
	}
	content := as[object](body["content"])
	t.Operation.Body = bodyType(content)
	if t.Operation.Body != "" {
		media := as[object](content[t.Operation.Body])
		argument(bodyArgument, body, media["schema"], body["required"] == true)
		if isForm(t.Operation.Body) {
			t.Operation.Fields = d.formFields(media)
		}
	} else if body["required"] == true {
		return t, false
	}
	for _, p := range parameters {
		parameter, schema := parameterOf(op, p)
		if parameter.In == "header" && strings.EqualFold(parameter.Name, "Accept") { // it may choose the API's version
			t.Operation.Accept = as[string](d.flatten(schema)["default"])
		}
		if o.isConfigured(parameter) {
			continue
		}
		// Such a name may be repeated, though a document may give only the type of one value, as PagerDuty's does.
		if parameter.In == "query" && strings.HasSuffix(parameter.Name, "[]") && !slices.Contains(kinds(d.flatten(schema)), "array") {
			schema = object{"anyOf": []any{schemaOf(schema), object{"type": "array", "items": schemaOf(schema)}}}
		}
		if properties[parameter.Name] != nil {
			parameter.Argument = parameter.In + "_" + parameter.Name
		}
		argument(parameter.Argument, p, schema, p["required"] == true || parameter.In == "path")
		t.Operation.Parameters = append(t.Operation.Parameters, parameter)
	}
	input := object{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
	t.Input = d.extract(input, "readOnly", maxArgumentDefinitions)
	return t, true
}

// parameters returns an operation's own, and those of its path that it does not
// replace. They come in the order in which they may claim a name.
func (d document) parameters(op, item object) (all []object, _ error) {
	for _, in := range []string{"path", "query", "header"} {
		seen := map[string]bool{}
		for _, listed := range slices.Concat(as[[]any](op["parameters"]), as[[]any](item["parameters"])) {
			p, err := d.follow(listed)
			if err != nil {
				return nil, err
			}
			if name := as[string](p["name"]); p["in"] == in && !seen[name] {
				all = append(all, p)
				seen[name] = true
			}
		}
	}
	return all, nil
}

// isConfigured reports whether a parameter is the configuration's to give, and not a caller's.
func (o *openAPI) isConfigured(p Parameter) bool {
	switch p.In {
	case "header":
		name := http.CanonicalHeaderKey(p.Name)
		return o.endpoint.header[name] != nil || slices.Contains([]string{"Accept", "Authorization", "Content-Type", "Cookie", "Host"}, name)
	case "query":
		return o.endpoint.url.Query().Has(p.Name)
	}
	return false
}

func parameterOf(op, p object) (_ Parameter, schema any) {
	name := as[string](p["name"])
	parameter := Parameter{Argument: name, Name: name, In: as[string](p["in"])}
	content := as[object](p["content"])
	if mediaType := jsonType(content); mediaType != "" {
		parameter.Style = styleJSON
		return parameter, as[object](content[mediaType])["schema"]
	}
	usual := styleSimple
	if parameter.In == "query" {
		usual = styleForm
	}
	parameter.Style, parameter.Explode = styleOf(p, usual)
	// GitHub's document leaves this unsaid, but its client joins a list with commas.
	if op["x-github"] != nil && p["explode"] == nil && !strings.HasSuffix(name, "[]") {
		parameter.Explode = false
	}
	return parameter, p["schema"]
}

// styleOf reads how a parameter or a form's field is written.
func styleOf(p object, usual string) (style string, explode bool) {
	style = cmp.Or(as[string](p["style"]), usual)
	if explode, ok := p["explode"].(bool); ok {
		return style, explode
	}
	return style, style == styleForm
}

// formFields says how to write each field that a form declares.
func (d document) formFields(media object) map[string]Parameter {
	fields := map[string]Parameter{}
	for name := range as[object](d.flatten(media["schema"])["properties"]) {
		fields[name] = Parameter{Style: styleItems}
	}
	for name, encoding := range as[object](media["encoding"]) {
		field := Parameter{Style: styleItems}
		switch encoding := as[object](encoding); {
		case encoding["style"] != nil || encoding["explode"] != nil:
			field.Style, field.Explode = styleOf(encoding, styleForm)
		case isJSON(as[string](encoding["contentType"])):
			field.Style = styleJSON
		}
		fields[name] = field
	}
	return fields
}

// schemaOf copies a schema out of the document.
func schemaOf(schema any) object {
	if schema, ok := clone(schema).(object); ok {
		return schema
	}
	return object{}
}

// essence is a media type without its parameters.
func essence(mediaType string) string {
	mediaType, _, _ = strings.Cut(strings.ToLower(mediaType), ";")
	return strings.TrimSpace(mediaType)
}

func isJSON(mediaType string) bool {
	return strings.HasSuffix(essence(mediaType), "/json") || strings.HasSuffix(essence(mediaType), "+json")
}

func isForm(mediaType string) bool { return essence(mediaType) == "application/x-www-form-urlencoded" }

func isText(mediaType string) bool { return strings.HasPrefix(mediaType, "text/") }

func pick(content object, wanted func(mediaType string) bool) string {
	for _, mediaType := range names(content) {
		if wanted(mediaType) && !strings.Contains(mediaType, "*") {
			return mediaType
		}
	}
	return ""
}

func jsonType(content object) string { return pick(content, isJSON) }

func bodyType(content object) string {
	return cmp.Or(jsonType(content), pick(content, isForm), pick(content, isText))
}

// resultSchema covers every success that an operation documents.
func (d document) resultSchema(op object) object {
	var schemas []any
	responses := as[object](op["responses"])
	for _, status := range names(responses) {
		if !strings.HasPrefix(status, "2") {
			continue
		}
		response, _ := d.follow(responses[status]) // one that leads nowhere documents no content
		content := as[object](response["content"])
		schema := object{"type": "null"}
		if mediaType := jsonType(content); mediaType != "" {
			schema = schemaOf(as[object](content[mediaType])["schema"])
		} else if status != "204" {
			return object{}
		}
		if !slices.ContainsFunc(schemas, func(s any) bool { return slices.Equal(encode(s), encode(schema)) }) {
			schemas = append(schemas, schema)
		}
	}
	switch len(schemas) {
	case 0:
		return object{}
	case 1:
		return as[object](schemas[0])
	}
	return object{"anyOf": schemas}
}
