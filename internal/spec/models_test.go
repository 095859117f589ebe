package spec

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func readModels(s Spec, layer string) (Spec, error) {
	s.known.Providers = []string{"compat", CLIProvider}
	v, err := parseYAML(ConfigFile, 0, layer)
	if err != nil {
		return s, err
	}
	err = s.configModels(v)
	return s, err
}

func TestModelsAndAProfileOverThem(t *testing.T) {
	base, err := readModels(Spec{}, `
compat/a:
  url: https://gateway.example/v1
  key: ${GATEWAY_KEY}
  headers: {X-Team: $TEAM, Helicone-Auth: Bearer $LOG_TOKEN}
compat/b: {url: $B_URL, context: 8192}`)
	if err != nil {
		t.Fatal(err)
	}
	over, err := readModels(base, "compat/a: {max_output: 100, headers: {X-Team: testers}}")
	if err != nil {
		t.Fatal(err)
	}
	want := func(team string, maxOutput int64) map[string]ModelFacts {
		headers := map[string]string{"X-Team": team, "Helicone-Auth": "Bearer $LOG_TOKEN"}
		return map[string]ModelFacts{
			"compat/a": {MaxOutput: maxOutput, Endpoint: Endpoint{URL: "https://gateway.example/v1", KeyVariable: "GATEWAY_KEY", Headers: headers}},
			"compat/b": {Context: 8192, Endpoint: Endpoint{URL: "$B_URL"}},
		}
	}
	if !reflect.DeepEqual(base.Models, want("$TEAM", 0)) || !reflect.DeepEqual(over.Models, want("testers", 100)) {
		t.Errorf("read %+v\nand then %+v", base.Models, over.Models)
	}
}

func TestBadSettingsOfAModel(t *testing.T) {
	const secret = "made_up_0123456789"
	for settings, want := range map[string]string{
		"compat/a: {key: " + secret + "}":                            "write $NAME",
		"compat/a: {key: $A_KEY-" + secret + "}":                     "write $NAME",
		"compat/a: {key: [$A_KEY]}":                                  "write $NAME",
		"compat/a: {key: $GROQ}":                                     "ends in _KEY",
		"compat/a: {headers: {Authorization: " + secret + "}}":       "write $NAME",
		"compat/a: {headers: {X-Virtual-Key: " + secret + "}}":       "write $NAME",
		"compat/a: {headers: {X-Login: Bearer " + secret + "}}":      "write $NAME",
		"compat/a: {headers: {Helicone-Auth: $HELICONE}}":            "ends in _KEY",
		`compat/a: {headers: {X-Team: "a\nb"}}`:                      "one line",
		"compat/a: {headers: {X Team: a}}":                           "cannot be a name",
		"compat/a: {url: 'https://me:" + secret + "@host.example/'}": "write $NAME",
		"compat/a: {url: host.example}":                              "begins with http",
		"cli/claude: {url: https://host.example}":                    `unknown key "url"`,
	} {
		_, err := readModels(Spec{}, settings)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.HasPrefix(got, ConfigFile+":1") || strings.Contains(got, secret) {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}
}

func TestAModelsKeyDoesNotFollowAProfileToAnotherOrigin(t *testing.T) {
	base, err := readModels(Spec{}, "compat/a: {key: $LIVE_KEY, headers: {Helicone-Auth: Bearer $LOG_TOKEN}}")
	if err != nil {
		t.Fatal(err)
	}
	for profile, want := range map[string]string{"": "set key in the profile", "key: $TEST_KEY": "set headers.Helicone-Auth in the profile"} {
		if _, err := readModels(base, "compat/a: {url: $TEST_URL, "+profile+"}"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", profile, err, want)
		}
	}
	over, err := readModels(base, "compat/a: {url: $TEST_URL, key: '', headers: {Helicone-Auth: ''}}")
	if got := over.Models["compat/a"].Endpoint; err != nil || got.KeyVariable != "" || len(got.Headers) > 0 {
		t.Errorf("got %+v, %v", got, err)
	}
}
