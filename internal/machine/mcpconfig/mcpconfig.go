// Package mcpconfig reads and edits the MCP servers in an agent CLI's settings. All the CLIs have
// a table of servers by name, in JSON or TOML, and differ only in the names of some fields.
package mcpconfig

import (
	"encoding/json"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
	"github.com/tidwall/sjson"

	"github.com/lapwing/lapwing/internal/text"
)

// A Table has servers by their names.
type Table map[string]Server

// TableNames are those under which the CLIs list servers.
var TableNames = []string{"mcpServers", "mcp_servers", "mcp"}

// Read returns the table at a path in some settings, as gjson writes paths. It is empty if they cannot be read.
func Read(settings, path string) (found Table) {
	Edit(settings, path, func(t Table) { found = t })
	return found
}

// Edit returns some settings with a change to the table at a path. If it changes nothing, they keep their comments and layout.
func Edit(settings, path string, change func(Table)) string {
	if !strings.Contains(settings, "mcp") {
		return settings
	}
	source := []byte(strings.TrimPrefix(settings, "\ufeff"))
	if plain := pretty.Spec(source); gjson.ValidBytes(plain) {
		return editJSON(settings, plain, path, change)
	}
	var all map[string]any
	if toml.Unmarshal(source, &all) != nil || !apply(all[path], change) {
		return settings
	}
	edited, _ := toml.Marshal(all) // it holds only what TOML has given, and strings
	return string(edited)
}

// editJSON leaves all but the table in its order, which decides among OpenCode's permissions.
func editJSON(settings string, plain []byte, path string, change func(Table)) string {
	decoder := json.NewDecoder(strings.NewReader(gjson.GetBytes(plain, path).Raw))
	decoder.UseNumber()
	var table any
	if decoder.Decode(&table) != nil || !apply(table, change) {
		return settings
	}
	edited, _ := sjson.SetRawBytes(plain, path, text.JSON(table)) // the only error is a bad path
	return string(edited)
}

// apply changes a decoded table in place, and reports whether that made a difference.
func apply(decoded any, change func(Table)) bool {
	entries, _ := decoded.(map[string]any)
	before := string(text.JSON(entries))
	table := Table{}
	for name, entry := range entries {
		if fields, ok := entry.(map[string]any); ok {
			table[name] = fields
		}
	}
	change(table)
	for name, entry := range entries {
		if _, wasServer := entry.(map[string]any); wasServer && table[name] == nil {
			delete(entries, name)
		}
	}
	return string(text.JSON(entries)) != before
}

// WithoutTokens returns any CLI's settings with its servers' tokens cut out, other than those that are in committed.
func WithoutTokens(settings, committed string) string {
	for _, path := range TableNames {
		settings = Edit(settings, path, func(table Table) {
			for _, server := range table {
				for _, token := range server.Tokens() {
					if !strings.Contains(committed, token) {
						cutOut(map[string]any(server), token)
					}
				}
			}
		})
	}
	return settings
}

func cutOut(value any, token string) any {
	switch value := value.(type) {
	case string:
		return strings.ReplaceAll(value, token, "")
	case []any:
		for i, item := range value {
			value[i] = cutOut(item, token)
		}
	case map[string]any:
		for name, field := range value {
			value[name] = cutOut(field, token)
		}
	}
	return value
}
