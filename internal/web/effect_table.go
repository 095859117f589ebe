package web

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
)

// An effectTable is a list that waits to be signed. Every value in it is text, so that no reader of JSON rounds one.
type effectTable struct {
	Effects []effectRow `json:"effects"`
	Guessed []effectRow `json:"guessed"`
	// Later says when a person will be asked for the guessed effects.
	Later   string      `json:"later,omitempty"`
	Denied  []effectRow `json:"denied"`
	Unknown []string    `json:"unknown"`
}

type effectRow struct {
	Tool string `json:"tool"`
	// Args are names and values, in order. Arguments that are no object are one value with no name.
	Args [][2]string `json:"args"`
	Note string      `json:"note,omitempty"`
	// Amounts are what it adds to each of its tool's sums.
	Amounts map[string]string `json:"amounts,omitempty"`
}

func tableOf(list engine.List) *effectTable {
	table := &effectTable{Effects: rowsOf(list.Effects), Guessed: rowsOf(list.Guessed), Denied: rowsOf(list.Denied), Unknown: append([]string{}, list.Unknown...)}
	for i, effect := range list.Effects {
		table.Effects[i].Amounts = flow.Amounts(effect)
	}
	if len(list.Guessed) > 0 {
		table.Later = flow.LaterRequests(list.Guessed)
	}
	return table
}

func rowsOf(effects []engine.Effect) []effectRow {
	rows := make([]effectRow, len(effects))
	for i, effect := range effects {
		rows[i] = effectRow{Tool: effect.Tool, Args: argumentsOf(effect.Args), Note: effect.Note}
	}
	return rows
}

func argumentsOf(raw json.RawMessage) [][2]string {
	args := [][2]string{}
	if len(raw) == 0 {
		return args
	}
	object := gjson.ParseBytes(raw)
	if !object.IsObject() || !gjson.ValidBytes(raw) {
		return append(args, [2]string{"", pretty(raw)})
	}
	for name, value := range object.ForEach {
		args = append(args, [2]string{name.Str, cellOf(value)})
	}
	return args
}

// cellOf writes a value as JSON, but a string without its quotes where it could pass for nothing else.
func cellOf(value gjson.Result) string {
	plain := value.Str != "" && value.Str == strings.TrimSpace(value.Str) && !gjson.Valid(value.Str) && !strings.ContainsRune(value.Str, '\uFFFD')
	switch {
	case value.Type == gjson.String && plain:
		return value.Str
	case value.Type == gjson.String, value.Type == gjson.JSON:
		return pretty(json.RawMessage(value.Raw))
	}
	return value.Raw
}
