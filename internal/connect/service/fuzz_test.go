package service

import (
	"encoding/json"
	"net/url"
	"os"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/lapwing/lapwing/internal/spec"
)

var fuzzBase = url.URL{Scheme: "https", Host: "api.example", Path: "/v1/", RawQuery: "tenant=a"}

// mustDeclare requires a catalog's declarations to be TypeScript that holds only types.
func mustDeclare(t *testing.T, tools ...Tool) {
	t.Helper()
	declarations := Catalog{Tools: tools}.Declarations()
	result := api.Transform(declarations, api.TransformOptions{Loader: api.LoaderTS})
	if len(result.Errors) > 0 || len(result.Code) > 0 {
		t.Fatalf("%v, and the code %q, from:\n%s", result.Errors, result.Code, declarations)
	}
}

// Any document gives the same tools each time, with names of their own and schemas that stand alone, and no call leaves its base.
func FuzzOpenAPI(f *testing.F) {
	bank, err := os.ReadFile("testdata/bank.yaml")
	must(f, err)
	f.Add(bank)
	f.Add([]byte(`{openapi: 3, paths: {"/a/{b}": {parameters: [{$ref: "#/p"}], get: {operationId: a}, put: {operationId: a, responses: {200: {$ref: "#/r"}}}}},
		p: {in: path, name: b, style: label}, r: {content: {application/json: {schema: {$ref: "#/s"}}}}, s: {nullable: true, oneOf: [{$ref: "#/s"}]}}`))
	f.Add([]byte(`{openapi: 3, paths: {"/a#b?c=/{d}": {post: {requestBody: {content: {application/x-www-form-urlencoded: {schema: {properties: {e: {}}}}}}}}}}`))
	o := &openAPI{endpoint: endpoint{url: &fuzzBase}}
	f.Fuzz(func(t *testing.T, source []byte) {
		d, err := readOpenAPI(source)
		if err != nil {
			return
		}
		tools := o.tools(d, nil)
		if again := o.tools(d, nil); !reflect.DeepEqual(tools, again) {
			t.Fatalf("%s\nand then\n%s", encode(tools), encode(again))
		}
		listed := map[string]Tool{}
		for _, tool := range tools {
			if _, twice := listed[tool.Name]; twice || tool.Name == "" || !json.Valid(tool.Input) || !json.Valid(tool.Output) {
				t.Fatalf("%+v", tool)
			}
			args, _ := decode(Sample(tool.Input))
			request, err := tool.Operation.request(t.Context(), fuzzBase, as[object](args))
			if err == nil && (request.URL.Host != fuzzBase.Host || !strings.HasPrefix(request.URL.Path, fuzzBase.Path) || request.URL.Query().Get("tenant") != "a") {
				t.Fatalf("%s goes to %s", tool.Name, request.URL)
			}
			own := tool.Name
			tool.Name = "s." + own
			listed[own] = tool
		}
		classified, err := classify(listed, spec.Service{})
		must(t, err)
		mustDeclare(t, classified...)
	})
}

// Whatever a value holds, in whatever style, it stays in its own step of the path, and a string arrives as it was.
func FuzzArguments(f *testing.F) {
	f.Add(`"a/../b?c=d&e#f %2e"`, uint8(0), true)
	f.Add(`{"a": [1e3, {"b": null}], "c&d": "."}`, uint8(3), false)
	f.Add(`["", "."]`, uint8(2), true)
	styles := []string{styleSimple, styleForm, "label", "matrix", "deepObject", "spaceDelimited", "pipeDelimited", styleJSON, styleItems}
	f.Fuzz(func(t *testing.T, written string, choice uint8, explode bool) {
		value, err := decode([]byte(written))
		if err != nil || checkMagnitudes(value) != nil {
			value = strings.ToValidUTF8(written, "")
		}
		style := styles[int(choice)%len(styles)]
		op := Operation{Method: "POST", Path: "/a/{p}/z", Parameters: []Parameter{
			{Argument: "v", Name: "p", In: "path", Style: style, Explode: explode},
			{Argument: "v", Name: "q", In: "query", Style: style, Explode: explode},
		}}
		request, err := op.request(t.Context(), fuzzBase, object{"v": value})
		if err != nil {
			return
		}
		steps := strings.Split(request.URL.EscapedPath(), "/")
		query, err := url.ParseQuery(request.URL.RawQuery)
		if err != nil || len(steps) != 5 || steps[4] != "z" || steps[3] == "" || request.URL.Fragment != "" || query.Get("tenant") != "a" {
			t.Fatalf("%s, %v", request.URL, err)
		}
		if s, ok := value.(string); ok && style == styleSimple && (request.URL.Path != "/v1/a/"+s+"/z" || query.Get("q") != s) {
			t.Fatalf("%q is sent as %s", s, request.URL)
		}
	})
}

var schemaSeeds = [][2]string{
	{`{"type":"object","properties":{"a":{"type":["integer","null"],"minimum":2},"b":{"$ref":"#"}},"required":["a"],"additionalProperties":false}`, `{"a":3,"b":{"a":null}}`},
	{`{"$defs":{"p":{"oneOf":[{"$ref":"#/$defs/c"}]},"c":{"allOf":[{"$ref":"#/$defs/p"},{"properties":{"k":{"const":"c"}}}]}},"$ref":"#/$defs/p"}`, `{"k":"c"}`},
	{`{"type":"array","items":[{"enum":["*/",1.0]},{"type":"string","pattern":"^a+b{2}$","minLength":5}],"minItems":1,"nullable":true}`, `[1,"aaabb"]`},
	{`{"type":"number","minimum":1e308,"multipleOf":1e-308}`, `12345678901234567890`},
	{`{"type":"string","minLength":-1e300,"description":"*/ @ts-ignore"}`, `"a"`},
}

// Any schema has a declaration and a sample, and a value that fits it is no surprise to a plan.
func FuzzSchema(f *testing.F) {
	for _, seed := range schemaSeeds {
		f.Add([]byte(seed[0]), []byte(seed[1]))
	}
	f.Fuzz(func(t *testing.T, schema, value []byte) {
		if !json.Valid(schema) || !json.Valid(value) {
			return
		}
		tool := Tool{Name: "s.t", Input: schema, Output: schema}
		mustDeclare(t, tool)
		sample := Sample(schema)
		if !json.Valid(sample) || string(sample) != string(Sample(schema)) {
			t.Fatalf("the sample is %q", sample)
		}
		_ = FieldsOf(schema).Cover(value, true) // it only must end
		differences := tool.ResultType().Differences(value)
		if len(differences) > 0 && tool.ValidateResult(value) == nil {
			t.Fatalf("it fits, and yet: %+v", differences)
		}
	})
}

// A result reaches a plan with no integer that JavaScript would round, and goes back to a service as it came.
func FuzzLongIntegers(f *testing.F) {
	f.Add([]byte(`[9007199254740992, -9007199254740993, 9007199254740991, 1.0000000000000001, 12345678901234567e2]`))
	list := Tool{Input: []byte(`{"properties": {"ids": {"items": {"type": "number"}}}}`)}
	f.Fuzz(func(t *testing.T, ids []byte) {
		var numbers []json.Number
		if json.Unmarshal(ids, &numbers) != nil || !utf8.Valid(ids) {
			return
		}
		came := encode(object{"ids": numbers})
		held, err := decode(QuoteLongIntegers(came))
		must(t, err)
		must(t, list.CheckUnrounded(encode(held)))
		list.restoreIntegers(as[object](held))
		like(t, string(encode(held)), string(came))
	})
}

// A lookup's reply counts as "it did not happen" only if it says so in as many words.
func FuzzLookupReply(f *testing.F) {
	f.Add(`{"found": false}`, true)
	f.Add(`{"found": true, "result": {"found": false}}`, false)
	tool := Tool{Lookup: &Tool{}}
	f.Fuzz(func(t *testing.T, written string, asText bool) {
		reply, _ := decode([]byte(written))
		if _, isText := reply.(string); isText {
			return
		}
		said := as[object](reply)["found"]
		if asText {
			reply = written
		}
		if _, found, err := tool.readLookupReply(reply, nil); err == nil && said != found {
			t.Fatalf("found is %v", found)
		}
	})
}
