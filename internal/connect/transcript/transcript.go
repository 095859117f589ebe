// Package transcript is what an agent said and did in a lap, in one form for every kind of agent.
// It is for people to read: no flow waits for it, and no agent is shown it.
package transcript

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

// A Kind says what an entry is of.
type Kind string

// The kinds of entry.
const (
	Words      Kind = "words"       // the agent's own
	ToolCall   Kind = "tool_call"   // Text is what the tool works on, such as a command or a path
	ToolResult Kind = "tool_result" // Text is what the tool gave back
	Output     Kind = "output"      // one line that a plain command printed
	Gap        Kind = "gap"         // Text says what was left out here
)

// An Entry is one thing that an agent said or did.
type Entry struct {
	At   int64  `json:"at"` // Unix milliseconds
	Kind Kind   `json:"kind"`
	Tool string `json:"tool,omitempty"`
	Text string `json:"text"`
	// Input has a call's other arguments, each as "name: value".
	Input string `json:"input,omitempty"`
	// Failed marks a result that is an error or a refusal.
	Failed bool `json:"failed,omitempty"`
}

const (
	// MaxText bounds an entry's Text, and its Input, in bytes. A longer one keeps its beginning and its end.
	MaxText = 8 << 10
	maxTool = 100
)

// Clean returns e printable, bounded and without secrets. It strikes before it cuts, or half of one could be left.
func (e Entry) Clean(secrets *text.Secrets) Entry {
	clean := func(s string) string { return text.StrikeKeys(secrets.Clean(s)) }
	e = e.withoutSecretFiles()
	e.Tool = text.OneLine(clean(e.Tool), maxTool)
	e.Text = clean(e.Text)
	e.Input = clean(e.Input)
	return e.cut(MaxText)
}

func (e Entry) cut(limit int) Entry {
	e.Text = cutMiddle(e.Text, limit)
	e.Input = cutMiddle(e.Input, limit)
	return e
}

func cutMiddle(s string, limit int) string {
	const noteRoom = 64
	s = strings.TrimRight(strings.TrimLeft(s, "\n"), " \t\n")
	if len(s) <= limit {
		return s
	}
	half := (limit - noteRoom) / 2
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", text.Head(s, half), len(s)-2*half, text.Tail(s, half))
}

// subjectNames are the usual names of the argument that says what a tool works on, the most telling first.
var subjectNames = []string{"command", "pattern", "file_path", "filePath", "path", "dir_path", "url", "query", "description", "note", "task", "question", "reason"}

// Call returns the entry for a tool call whose arguments are JSON.
func Call(tool string, arguments []byte) Entry {
	e := Entry{Kind: ToolCall, Tool: tool}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		e.Input = string(arguments)
		return e
	}
	fields, _ := value.(map[string]any)
	for _, name := range subjectNames {
		if subject, _ := fields[name].(string); subject != "" {
			e.Text = subject
			delete(fields, name)
			break
		}
	}
	var input strings.Builder
	writeArguments(&input, "", value)
	e.Input = input.String()
	return e
}

// writeArguments writes strings as they are, since JSON's escapes would hide a secret from being struck out.
func writeArguments(out *strings.Builder, name string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			writeArguments(out, name, value[name])
		}
	case []any:
		for _, item := range value {
			writeArguments(out, name, item)
			name = "" // a long name for each of many items would outgrow the input
		}
	default:
		if name != "" {
			out.WriteString(name + ": ")
		}
		fmt.Fprintln(out, value)
	}
}
