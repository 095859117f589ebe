package service

import "time"

// A Config describes one service. It is pinned in the journal, so it never holds a
// secret: its values name variables, as $NAME or ${NAME}, which are read only at use.
type Config struct {
	Command []string          `json:"command,omitempty"` // MCP over stdio
	URL     string            `json:"url,omitempty"`     // MCP over streamable HTTP, or the base of OpenAPI
	OpenAPI string            `json:"openapi,omitempty"` // a file or URL
	Env     map[string]string `json:"env,omitempty"`     // for a command
	Headers map[string]string `json:"headers,omitempty"` // for a URL
	Timeout time.Duration     `json:"timeout,omitempty"` // of one call; zero is a minute
}
