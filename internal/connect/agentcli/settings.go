package agentcli

import (
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/lapwing/lapwing/internal/text"
)

// A Handler is a hook, as a CLI's JSON settings have it.
type Handler struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int64  `json:"timeout"` // in the CLI's own unit
}

// NewHandler returns a hook that runs a shell command, for a CLI that counts timeouts in unit.
func NewHandler(command string, timeout, unit time.Duration) Handler {
	return Handler{Type: "command", Command: command, Timeout: int64(timeout / unit)}
}

// Group returns what settings list under an event, in order to run h at each one.
func (h Handler) Group() any { return map[string]any{"hooks": []Handler{h}} }

// ReadSettings reads a CLI's JSON settings, which may hold comments. A file that cannot be read has none.
func ReadSettings(path string) gjson.Result {
	source, _ := text.ReadFile(path, path)
	return gjson.ParseBytes(pretty.Spec([]byte(source)))
}

// ListIn returns the list of strings at a path in a CLI's JSON settings.
func ListIn(file, path string) (list []string) {
	for _, item := range ReadSettings(file).Get(path).Array() {
		list = append(list, item.Str)
	}
	return list
}
