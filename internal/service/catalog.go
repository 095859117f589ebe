// Package service connects runs to outside tools: MCP servers and OpenAPI services.
package service

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
)

// CodeBadResult is the code of a call that took effect, and whose result cannot be used.
const CodeBadResult = "bad_result"

type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Input       json.RawMessage `json:"input"`
	Output      json.RawMessage `json:"output,omitempty"`
	Class       engine.Class    `json:"class,omitempty"`
	Approval    bool            `json:"approval,omitempty"`
}

type Catalog struct {
	Dir      string            `json:"dir,omitempty"`
	Services map[string]Config `json:"services,omitempty"`
	Tools    []Tool            `json:"tools,omitempty"`
}

func (c Catalog) Only(names []string) Catalog {
	c.Tools = slices.DeleteFunc(slices.Clone(c.Tools), func(t Tool) bool { return !slices.Contains(names, t.Name) })
	return c
}

func (c Catalog) Find(name string) (Tool, bool) {
	if i := slices.IndexFunc(c.Tools, func(t Tool) bool { return t.Name == name }); i >= 0 {
		return c.Tools[i], true
	}
	return Tool{}, false
}

type Pool struct{ Env []string }

func (p *Pool) Discover(ctx context.Context, dir string, services map[string]Config) (Catalog, error) {
	if len(services) > 0 {
		return Catalog{}, errors.ErrUnsupported
	}
	return Catalog{Dir: dir}, nil
}
func (p *Pool) Tools(c Catalog) map[string]engine.Tool { return map[string]engine.Tool{} }
func (p *Pool) Close()                                 {}
func (t Tool) Validate(args json.RawMessage) error     { return errors.ErrUnsupported }
func Sample(schema json.RawMessage) json.RawMessage    { return json.RawMessage(`"text"`) }
func (c Catalog) Declarations() string {
	return "export interface CallOptions { once?: string | number }\nexport interface Tools {}\n"
}
func (c Catalog) Search(query string) string { return "" }
