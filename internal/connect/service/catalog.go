// Package service connects runs to outside tools: MCP servers and OpenAPI services.
//
// A Pool discovers a Catalog, which is plain data that a run pins in its journal.
// From a Catalog come a plan's declarations and, with a Pool, the engine's tools.
//
//	call.go, lookup.go, effects.go   what every tool shares: attempts, lookups and classes
//	mcp.go, session.go               MCP, over stdio.go and process.go or over streamable.go
//	login.go                         OAuth for an MCP server's URL
//	document.go, openapi.go          OpenAPI: a document as tools
//	selection.go, listcache.go       no more of a listing than is used, and none made twice
//	operation.go, style.go           OpenAPI: a call as a request
//	schema.go, declare.go, sample.go JSON Schemas: read, written as TypeScript, and made up for dry runs
//	validate.go, integer.go          arguments, which are checked strictly
//	shape.go, difference.go          results, which are only compared with their types
package service

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/spec"
)

// A Catalog is a set of tools, with all that calling them needs but the secrets.
type Catalog struct {
	Dir      string                  `json:"dir,omitempty"` // where commands run
	Services map[string]spec.Service `json:"services,omitempty"`
	Tools    []Tool                  `json:"tools,omitempty"` // sorted by name
}

// A Tool is one thing that a service can do.
type Tool struct {
	Name        string          `json:"name"` // "shop.refund"; the service's name ends at the first dot
	Description string          `json:"description,omitempty"`
	Input       json.RawMessage `json:"input"`            // a JSON Schema, without the key argument
	Output      json.RawMessage `json:"output,omitempty"` // a JSON Schema, or nil
	Class       engine.Class    `json:"class,omitempty"`
	Approval    bool            `json:"approval,omitempty"`

	// KeyArgument is the path through the arguments to where the key goes.
	KeyArgument []string      `json:"key_argument,omitempty"`
	KeyHeader   string        `json:"key_header,omitempty"`
	KeyTTL      time.Duration `json:"key_ttl,omitempty"`
	// Lookup is the tool that finds this one's effects. It is here, and so is
	// kept with this tool, whether or not a run may call it by itself.
	Lookup   *Tool         `json:"lookup,omitempty"`
	InFlight time.Duration `json:"in_flight,omitempty"`

	Operation *Operation `json:"operation,omitempty"` // nil for MCP
	// Unusable says why every call is refused, if a mistake in its document leaves no way to make one.
	Unusable string `json:"unusable,omitempty"`
}

func (t Tool) service() string {
	service, _, _ := strings.Cut(t.Name, ".")
	return service
}

// ownName is what the tool's service calls it.
func (t Tool) ownName() string {
	_, name, _ := strings.Cut(t.Name, ".")
	return name
}

// Only returns the catalog of the named tools and their services.
func (c Catalog) Only(names []string) Catalog {
	only := Catalog{Dir: c.Dir}
	for _, t := range c.Tools {
		if !slices.Contains(names, t.Name) {
			continue
		}
		if only.Services == nil {
			only.Services = map[string]spec.Service{}
		}
		only.Tools = append(only.Tools, t)
		only.Services[t.service()] = c.Services[t.service()]
	}
	return only
}

// Find returns the tool of that name.
func (c Catalog) Find(name string) (Tool, bool) {
	if i := slices.IndexFunc(c.Tools, func(t Tool) bool { return t.Name == name }); i >= 0 {
		return c.Tools[i], true
	}
	return Tool{}, false
}

// Validate reports whether the tool takes args. None, or null, is an empty object.
func (t Tool) Validate(args json.RawMessage) error {
	fits, err := t.compileInput()
	if err != nil {
		return err
	}
	_, err = t.arguments(fits, args)
	return err
}

func (t Tool) compileInput() (validator, error) {
	if t.Unusable != "" {
		return nil, errors.New(t.Unusable)
	}
	return compile(t.Input)
}

// arguments decodes and checks a call's arguments.
func (t Tool) arguments(fits validator, raw json.RawMessage) (object, error) {
	value, err := decode(raw)
	if value == nil {
		value = object{}
	}
	args, ok := value.(object)
	if err != nil || !ok {
		return nil, errors.New("the arguments are not a JSON object")
	}
	if _, given := at(args, t.KeyArgument); given && len(t.KeyArgument) > 0 {
		return nil, errors.New("the argument " + strings.Join(t.KeyArgument, ".") + " is the idempotency key, which Lapwing fills in; leave it out")
	}
	if mayHoldLongNumber(raw) {
		t.restoreIntegers(args)
	}
	return args, fits(args)
}

// ValidateResult says how a result does not fit the tool's output schema, if it has one.
func (t Tool) ValidateResult(result json.RawMessage) error {
	if len(t.Output) == 0 {
		return nil
	}
	fits, err := compile(t.Output)
	if err != nil {
		return err
	}
	value, err := decode(result)
	if err != nil {
		return err
	}
	return fits(value)
}
