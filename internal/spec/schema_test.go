package spec

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/lapwing/lapwing/internal/engine"
)

const repository = "../.."

// published compiles a schema as it is committed. A test in package cli keeps that up to date.
func published(t *testing.T, document string) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(repository, "schema", document+".json"))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// validate reads YAML as an editor does, with numbers and booleans typed.
func validate(schema *jsonschema.Schema, source string) error {
	data, err := yaml.YAMLToJSON([]byte(source))
	if err != nil {
		return err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return err
	}
	return schema.Validate(document)
}

// loadDocument reads source as a spec's front matter or as lapwing.yaml, with any profile p.
func loadDocument(dir, document, source string) (Spec, error) {
	s := testReader.defaults(dir)
	root, err := parseYAML(document, 0, source)
	if err != nil {
		return s, err
	}
	if document == SpecTable {
		err = s.apply(root, specKeys)
		return s, err
	}
	if err := s.apply(root, configKeys); err != nil || s.profiles == nil {
		return s, err
	}
	err = s.useProfile([]Flag{flag("profile", "p")})
	return s, err
}

func TestSchemasArePublishedUnderTheModulesPath(t *testing.T) {
	module := strings.TrimSuffix(reflect.TypeFor[Spec]().PkgPath(), "/internal/spec")
	want := "https://raw.githubusercontent.com/" + strings.TrimPrefix(module, "github.com/") + "/main/schema/spec.json"
	if got := SchemaURL(SpecTable); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// places has, for each table, a lapwing.yaml with a place for such a mapping.
var places = map[string]string{
	"budget": "budget: %s", "check": "until: %s", "score": "until: {run: x, score: %s}", "task": "tasks: [%s]",
	"reviewer": "review: %s", "substitute": "fallback: %s", "notification": "notify: %s", "limits": "limits: %s",
	"profile": "profiles: {p: %s}", "service": "tools: {s: %s}", "effect": "tools: {s: {command: x, effects: {e: %s}}}",
	"model": "models: {openai/m: %s}", "price": "models: {openai/m: {price: %s}}", SpecTable: "%s", ConfigTable: "%s",
}

func TestTheKeysThatAreDescribedAreThoseThatAreRead(t *testing.T) {
	tables := testReader.Tables()
	for _, table := range tables {
		document := ConfigTable
		if table.Name == SpecTable {
			document = SpecTable
		}
		_, err := loadDocument(t.TempDir(), document, fmt.Sprintf(places[table.Name], "{no_such_key_as_this: 1}"))
		_, offered, _ := strings.Cut(fmt.Sprint(err), "use one of ")
		read := slices.DeleteFunc(regexp.MustCompile(`\w+`).FindAllString(offered, -1), func(word string) bool { return word == "and" })
		described := slices.Sorted(maps.Keys(table.schema(tables)["properties"].(object)))
		if !slices.Equal(read, described) {
			t.Errorf("%s: describe.go has %v, and the loader says: %v", table.Name, described, err)
		}
	}
}

func TestTheDefaultsThatAreDescribedAreTheLoaders(t *testing.T) {
	dir := t.TempDir()
	want := testReader.defaults(dir)
	for _, table := range testReader.Tables() {
		for _, key := range table.Keys {
			if key.Default == nil || table.Name != SpecTable && table.Name != "budget" { // other packages fill in the rest
				continue
			}
			got, err := loadDocument(dir, SpecTable, fmt.Sprintf(places[table.Name], fmt.Sprintf("{%s: %v}", key.Name, key.Default)))
			sameLimit := func(d engine.Dimension) bool { return got.Budget.Max(d) == want.Budget.Max(d) }
			sameBudget := !slices.ContainsFunc(engine.Dimensions[:], func(d engine.Dimension) bool { return !sameLimit(d) })
			got.Budget = want.Budget
			if err != nil || !sameBudget || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: %v is not the default (%v)", key.Name, key.Default, err)
			}
		}
	}
}

func TestSchemaAndLoaderAgree(t *testing.T) {
	// Each line is a document. Both schemas take the good ones, and refuse the bad.
	const good = `# yaml-language-server: $schema=schema/config.json
until: true
until: [a, {run: b, repeat: 3, timeout: 1h 30m, report: off}]
until: {run: a, score: 80%, hidden: yes}
until: {run: a, score: {max: -1.5, pattern: '(\d+)'}, hidden: [TODO.md]}
{agent: Claude, model: opus, fallback: [codex, openai/gpt, {agent_cmd: x}, "acp:a b"]}
agent: "acp:gemini"
budget: {laps: "5", steps: 1_000, time: 1.5d, tokens: None, cost: $2.50, effects: 0, lap_time: 90S}
{allow_green: true, work_first: no}
{protect: a, editable: [b, 2024], uses: []}
{sandbox: off, network: none, writable: ~, readable: [TODO.md]}
{sandbox: false, network: [default, "*.example.com", "localhost:80", "[::1]:80"]}
env: [A, B=c d]
env: {A: 1, B: }
limits: {memory: 1.5 GiB, disk: none, processes: 8}
{tasks: TODO.md, jobs: 64, issue: 42, pr: on}
tasks: [{id: 1, prompt: a, budget: {laps: 2}}, {prompt: b, after: 1, until: c}]
tasks: {prompt: a}
review: codex
review: {agent_cmd: x, prompt: y}
notify: [say done, "https://example.com/hook", {url: $HOOK}]`
	const bad = `gate: a
prompt: a
until:
until: []
until: " "
until: [[a]]
until: {timeout: 5m}
until: {run: a, repeats: 2}
until: {run: a, repeat: 10001}
until: {run: a, score: high}
agent: cluade
agent: "acp:"
{agent: claude, agent_cmd: x}
{allow_green: true, work_first: yes}
fallback: gpt
budget: 5
budget: {laps: 0}
budget: {laps: 1.5}
budget: {laps: none}
budget: {time: 30}
budget: {time: 1d2h}
budget: {cost: 0}
budget: {cost: 5 USD}
commit: maybe
sandbox: docker
network: off
network: "https://example.com"
env: [A B]
limits: {memory: 4096}
limits: {memory: "1,5GB"}
limits: {processes: 7}
jobs: 65
tasks: []
tasks: [{until: a}]
tasks: [{prompt: a, agent: claude}]
review: look for races
review: {uses: a}
notify: {run: a, url: $B}
notify: {}
[until]`
	// Only lapwing.yaml takes these.
	const goodConfig = `tools: {shop: {command: python3 shop.py, env: {A: $B}, effects: {"get_*": read, pay: {key_argument: k, key_ttl: 1h}}}}
tools: {api: {openapi: a.json, url: $API, headers: {X-Team: 1}, trust_hints: true}}
models: {compat/llama: {url: "http://localhost:1", key: $A_KEY, context: 8192, price: {input: 0, output: $1.5}}}
models: {cli/claude: {max_output: 64}}
profiles: {p: {agent: codex, tools: {shop: {command: [a, 1]}}}}`
	const badConfig = `tools: {files: {command: a}}
tools: {1st: {command: a}}
tools: {shop: {command: []}}
tools: {shop: {url: example.com}}
tools: {shop: {command: a, effects: {pay: write}}}
models: {llama: {context: 8192}}
models: {cli/claude: {url: "http://localhost:1"}}
models: {openai/a: {key: abc}}
models: {openai/a: {price: {input: 1}}}
profiles: {p: {approvers: []}}
profiles: [p]`

	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "TODO.md"), []byte("- [ ] a\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		document, sources string
		accepted          bool
	}{
		{SpecTable, good, true}, {SpecTable, bad + "\n" + goodConfig, false},
		{ConfigTable, good + "\n" + goodConfig, true}, {ConfigTable, bad + "\n" + badConfig, false},
	} {
		schema := published(t, c.document)
		for source := range strings.Lines(c.sources) {
			if _, err := loadDocument(dir, c.document, source); (err == nil) != c.accepted {
				t.Errorf("%s %q: the loader says %v", c.document, source, err)
			}
			if err := validate(schema, source); (err == nil) != c.accepted {
				t.Errorf("%s %q: the schema says %v", c.document, source, err)
			}
		}
	}
}

var fenced = regexp.MustCompile("(?ms)^```(yaml|markdown)\n(.*?)^```")

// isSettings tells settings from the other YAML in the docs: workflows, harnesses and the front matter of rules files.
func isSettings(source string) bool {
	var top map[string]any
	if err := yaml.Unmarshal([]byte(source), &top); err != nil || top["on"] != nil || top["kind"] != nil {
		return false
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(top)), func(key string) bool { return configKeys[key] != nil })
}

func TestEverySpecAndConfigInTheRepositoryFitsItsSchema(t *testing.T) {
	schemas := map[string]*jsonschema.Schema{SpecTable: published(t, SpecTable), ConfigTable: published(t, ConfigTable)}
	checked := map[string]int{}
	check := func(path, document, source string) {
		if document == SpecTable {
			source, _, _, _ = split(path, source)
		}
		if filepath.Base(path) != ConfigFile && !isSettings(source) {
			return
		}
		checked[document]++
		if err := validate(schemas[document], source); err != nil {
			t.Errorf("%s: %v\n%s", path, err, source)
		}
	}
	err := filepath.WalkDir(repository, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case entry.Name() != ConfigFile && filepath.Ext(path) != ".md":
			return nil
		}
		data, err := os.ReadFile(path)
		if entry.Name() == ConfigFile {
			check(path, ConfigTable, string(data))
			return err
		}
		check(path, SpecTable, string(data))
		for _, block := range fenced.FindAllStringSubmatch(string(data), -1) {
			check(path, map[string]string{"yaml": ConfigTable, "markdown": SpecTable}[block[1]], block[2])
		}
		return err
	})
	if err != nil || checked[SpecTable] < 8 || checked[ConfigTable] < 8 {
		t.Errorf("checked only %v: %v", checked, err)
	}
}
