package spec

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

// readTools applies each layer in turn, as lapwing.yaml and then a profile.
func readTools(s Spec, layers ...string) (Spec, error) {
	for _, layer := range layers {
		v, err := parseYAML(ConfigFile, 0, layer)
		if err == nil {
			err = s.configTools(v)
		}
		if err != nil {
			return s, err
		}
	}
	return s, nil
}

const someTools = `
shop:
  command: python3 shop.py --token $SHOP_TOKEN
  env: {TENANT: live, SORT_KEY: created_at, API_KEY: "${KEY}"}
  timeout: 90s
  effects:
    get_*: read
    get_paid: opaque
    refund: {key_argument: key, key_ttl: 24h}
    credit: {key_argument: key, lookup: find_credit, in_flight: 10s, approval: true}
bank:
  openapi: bank.yaml
  url: https://bank.example
  headers: {Authorization: Bearer $BANK}
  trust_hints: true
  effects: {pay: {key_header: Idempotency-Key}}
`

func TestToolsAndAProfileOverThem(t *testing.T) {
	shop := Service{
		Command: []string{"python3", "shop.py", "--token", "$SHOP_TOKEN"}, Timeout: 90 * time.Second,
		Env: map[string]string{"TENANT": "live", "SORT_KEY": "created_at", "API_KEY": "${KEY}"},
		Effects: map[string]Effect{
			"get_*": {Read: true}, "get_paid": {}, "refund": {KeyArgument: "key", KeyTTL: 24 * time.Hour},
			"credit": {KeyArgument: "key", Lookup: "find_credit", InFlight: 10 * time.Second, Approval: true},
		},
	}
	bank := Service{
		OpenAPI: "bank.yaml", URL: "https://bank.example", Headers: map[string]string{"Authorization": "Bearer $BANK"},
		TrustHints: true, Effects: map[string]Effect{"pay": {KeyHeader: "Idempotency-Key"}},
	}
	check := func(s Spec, err error) {
		t.Helper()
		if want := map[string]Service{"shop": shop, "bank": bank}; err != nil || !reflect.DeepEqual(s.Services, want) {
			t.Fatalf("read %+v, %v\nwant %+v", s.Services, err, want)
		}
	}
	base, err := readTools(Spec{}, someTools)
	tenant, tenantErr := readTools(base, "shop: {env: {TENANT: test}, effects: {refund: opaque}}")
	check(base, err)

	shop.Env["TENANT"], shop.Effects["refund"] = "test", Effect{}
	check(tenant, tenantErr)

	shop.Command, shop.Env, shop.URL, bank.URL = nil, nil, "$SHOP_URL", "https://bank.example/test"
	check(readTools(tenant, "shop: {url: $SHOP_URL}\nbank: {url: https://bank.example/test}"))

	bank.Command, bank.OpenAPI, bank.URL, bank.Headers = []string{"./fake", "a b"}, "", "", nil
	check(readTools(tenant, "shop: {url: $SHOP_URL}\nbank: {command: [./fake, a b]}"))
}

func TestCredentialsDoNotFollowAProfileToAnotherOrigin(t *testing.T) {
	const live = "s: {url: 'https://live.example/v1', headers: {Authorization: Bearer $LIVE, X-Version: '2'}}"
	const refused = "set headers.Authorization in the profile"
	for profile, want := range map[string]string{
		"url: 'https://test.example/v1'":                                      refused,
		"url: 'http://live.example/v1'":                                       refused,
		"url: 'https://live.example:8443/v1'":                                 refused,
		"url: $TEST_URL, headers: {X-Version: '3'}":                           refused,
		"url: 'https://live.example/v2'":                                      "map[Authorization:Bearer $LIVE X-Version:2]",
		"url: 'https://test.example', headers: {authorization: Bearer $TEST}": "map[X-Version:2 authorization:Bearer $TEST]",
		"url: 'https://test.example', headers: {Authorization: ''}":           "map[X-Version:2]",
	} {
		s, err := readTools(Spec{}, live, "s: {"+profile+"}")
		got := fmt.Sprint(s.Services["s"].Headers)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s\n got %s\nwant %s", profile, got, want)
		}
	}
}

func TestMistakesInTools(t *testing.T) {
	const run, web, credential = "s:\n  command: x\n  ", "s:\n  url: http://x\n  ", "this looks like a credential"
	for source, want := range map[string]string{
		"[shop]":                          "1: expected a service's name",
		"a.b: {command: x}":               `1: "a.b" is no name`,
		"files: {command: x}":             `1: the name "files" is Lapwing's own`,
		"s: {timeout: 1s}":                "1: s: say where the service is",
		"s: {openapi: a.yaml}":            "1: s: `openapi` needs `url`",
		"s: {url: localhost}":             `1: "localhost" is not a URL`,
		"s: {command: []}":                "1: the command is blank",
		"s: {command: a | b}":             "1: no shell reads this",
		run + "url: http://x":             "1: s: `command` cannot be used with",
		run + "headers: {A: b}":           "1: s: `headers` are for a url",
		web + "env: {A: b}":               "1: s: `env` is for a command",
		run + "efects: {}":                `3: unknown key "efects"; did you mean "effects"?`,
		run + "env: {A=B: c}":             `3: "A=B" cannot be a name`,
		run + "effects: {a: write}":       `3: "write" is not an effect`,
		run + "effects: {'a[': read}":     `3: "a[" is not a glob`,
		run + "effects: {a: {lookup: b}}": "3: a: `lookup` and `key_ttl` need",
		run + "effects: {a: {read: true, key_argument: k}}":  "3: a: a read needs no key",
		run + "env: {API_KEY: hunter2hunter2}":               "3: " + credential,
		run + "env: {DB: 'postgres://me:hunter2hunter2@db'}": "3: " + credential,
		run + "env: {X: sk_test_hunter2hunter2}":             "3: " + credential,
		web + "headers: {Authorization: Bearer hunter2}":     "3: " + credential,
		"s: {url: 'http://x?access_token=hunter2hunter2'}":   "1: " + credential,
		"s: {command: [x, --password, hunter2hunter2]}":      "1: " + credential,
		"s: {command: x --api-key=hunter2hunter2}":           "1: " + credential,
	} {
		_, err := readTools(Spec{}, source)
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "lapwing.yaml:"+want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}
