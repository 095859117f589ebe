package mcpconfig

import (
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/lapwing/lapwing/internal/text"
)

const token = "madeUp0madeUp1madeUp2madeUp3"

func TestATokenIsCutOutWhereverItIsWritten(t *testing.T) {
	for _, entry := range []string{
		`"env": {"NOTION": "TOKEN", "ROOT": "/srv/kept"}`,
		`"environment": {"DB": "postgres://kept:TOKEN@db/shop"}`,
		`"headers": {"X-Tenant": "TOKEN", "X-Other": "${kept_variable}"}`,
		`"args": ["kept", "--api-key", "a/TOKEN"]`,
		`"command": ["kept", "--pass=a/TOKEN"]`,
		`"args": ["kept", "https://example.com/s/TOKEN/mcp"]`,
		`"url": "https://kept.example/mcp?k=TOKEN"`,
	} {
		settings := "\ufeff// mine\n" + `{"z": 1, "mcpServers": {"a": {` + strings.ReplaceAll(entry, "TOKEN", token) + `},}, "a": 2}`
		clean := WithoutTokens(settings, "")
		if strings.Contains(clean, token) || !strings.Contains(clean, "kept") || !strings.HasSuffix(clean, `"a": 2}`) {
			t.Errorf("%s gives %s", entry, clean)
		}
		if got := WithoutTokens(settings, settings); got != settings {
			t.Errorf("once committed, %s gives %s", entry, got)
		}
	}
}

// In either format, a disabled server keeps no token, and its neighbour is as it was. Any text can be edited.
func FuzzEdit(f *testing.F) {
	f.Add("a.b", `{"mcp": {"a": {"args": [1, "-k", null]}, "b": 2}} // \`)
	f.Add(`"`, "[mcp.a]\nurl = 'http://%'\nx = nan")
	f.Fuzz(func(t *testing.T, name, value string) {
		WithoutTokens(value, "")
		name, value = strings.ToValidUTF8(name, ""), strings.ToValidUTF8(value, "")
		settings := map[string]any{"mcp": Table{
			name + "off": {"command": value, "env": map[string]any{name: value + token}},
			name + "on":  {"url": value},
		}}
		asTOML, err := toml.Marshal(settings)
		if err != nil || strings.Contains(name+value, token) {
			return
		}
		for _, source := range []string{string(asTOML), string(text.JSON(settings))} {
			edited := Edit(source, "mcp", func(table Table) { table[name+"off"].Disable() })
			if strings.Contains(edited, token) || Read(edited, "mcp")[name+"on"]["url"] != value {
				t.Errorf("%q gives %q", source, edited)
			}
		}
	})
}

func TestAnOrdinaryHeaderIsNoToken(t *testing.T) {
	headers := map[string]any{
		"Content-Type": "application/json", "Accept": "application/json, text/event-stream", "X-Project": "acme-production-eu",
		"Authorization": "Bearer of-any-form", "X-Api-Key": "another-form",
	}
	if got := strings.Join(Server{"headers": headers}.Tokens(), "|"); got != "Bearer of-any-form|another-form|of-any-form" {
		t.Errorf("got %s", got)
	}
}
