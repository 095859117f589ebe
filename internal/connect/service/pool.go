package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/lapwing/lapwing/internal/connect/oauth"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine/cache"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// A Pool holds a process's connections to services, each made when first needed
// and shared by every run. The zero value is ready, and safe for concurrent use.
type Pool struct {
	// Env is where variables are read. Nil is the process's own environment.
	Env []string
	// Logins is the folder of the user's OAuth logins. With none, no service has a login.
	Logins string
	// Cache, if set, keeps the tools of OpenAPI documents.
	Cache *cache.Cache
	// ProgramRecords, if set, is the folder in which HoldPrograms keeps digests for other processes.
	ProgramRecords string
	// Bytecode, if set, is the folder in which Python servers keep theirs.
	Bytecode string

	mu     sync.Mutex
	links  map[string]*link
	closed bool

	programs heldPrograms
}

// A link is a service with its variables read.
type link struct {
	backend
	secrets *text.Secrets
	remote  endpoint // of an MCP server with a URL
}

// A backend speaks one protocol. Its errors mean what engine.Tool says they do.
type backend interface {
	// list returns tools under their own names, with the class that the service hints at.
	// Those that are not wanted may lack their Output.
	list(ctx context.Context, wanted selection) ([]Tool, error)
	// call sends one request, once. key is for the tool's KeyHeader, if it has one.
	call(ctx context.Context, t Tool, args object, key string) (any, error)
	close()
}

var errClosed = errors.New("its connection is closed")

// link returns the shared link to a service. It starts nothing.
func (p *Pool) link(dir, name string, c spec.Service) (*link, error) {
	c.Effects = nil
	c.TrustHints = false
	id := string(encode([]any{dir, name, c}))
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errClosed
	}
	if l := p.links[id]; l != nil {
		return l, nil
	}
	env := p.environment()
	if err := c.Validate(); err != nil {
		return nil, err
	}
	c, secrets, err := env.expand(c)
	if err != nil {
		return nil, err
	}
	l := &link{secrets: secrets}
	if len(c.Command) > 0 {
		base := append(env.minimal(), pythonSettings(dir, c.Command, p.Bytecode)...)
		l.backend = newMCP(c, command{c.Command, dir, base, c.Env, secrets, p.checkPrograms}.connect)
	} else if endpoint, err := newEndpoint(c); err != nil {
		return nil, err
	} else if c.OpenAPI != "" {
		l.backend = &openAPI{config: c, dir: dir, endpoint: endpoint, cache: p.Cache, secrets: secrets}
	} else {
		if p.Logins != "" && !endpoint.hasCredential() {
			endpoint.account = oauth.NewAccount(p.Logins, name, endpoint.url)
		}
		l.remote = endpoint
		l.backend = newMCP(c, endpoint.connect)
	}
	if p.links == nil {
		p.links = map[string]*link{}
	}
	p.links[id] = l
	return l, nil
}

// Discover lists the tools of services, whose commands run in dir. It calls none of them.
func (p *Pool) Discover(ctx context.Context, dir string, services map[string]spec.Service) (Catalog, error) {
	return p.DiscoverUsed(ctx, dir, services, nil)
}

// DiscoverUsed is Discover for the tools that uses names, as "shop.refund" or "shop.*", or for all if it is nil.
// It starts no other service. One that lacks a tool which is named gives all that it has.
func (p *Pool) DiscoverUsed(ctx context.Context, dir string, services map[string]spec.Service, uses []string) (Catalog, error) {
	services = maps.Clone(services)
	found := make([][]Tool, len(services))
	group, ctx := errgroup.WithContext(ctx)
	for i, name := range names(services) {
		settings := services[name]
		wanted, used := selectionOf(name, uses)
		if !used {
			delete(services, name)
			continue
		}
		group.Go(func() (err error) {
			if found[i], err = p.discover(ctx, dir, name, settings, wanted); err != nil {
				return fmt.Errorf("service %s: %w", name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return Catalog{}, err
	}
	tools := slices.Concat(found...)
	slices.SortFunc(tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	return Catalog{Dir: dir, Services: services, Tools: tools}, nil
}

// A ListError says that a service did not list its tools.
type ListError struct {
	message string
	// AsCall is the error of a call that met the same: an *engine.Retry, or an *engine.Failure if waiting cannot help.
	AsCall error
}

func (e *ListError) Error() string { return e.message }

// maxName is the length of the longest tool name, in bytes.
const maxName = 256

func (p *Pool) discover(ctx context.Context, dir, service string, c spec.Service, wanted selection) ([]Tool, error) {
	l, err := p.link(dir, service, c)
	if err != nil {
		return nil, err
	}
	tools, err := l.list(ctx, wanted)
	if err != nil {
		return nil, &ListError{message: l.clean(err.Error()), AsCall: reword(unsent(err), l.clean(err.Error()))}
	}
	listed := map[string]Tool{}
	for _, t := range tools {
		name := t.Name
		if _, twice := listed[name]; twice {
			return nil, fmt.Errorf("two of its tools are named %q", name)
		}
		if name == "" || name != text.OneLine(l.clean(name), maxName) {
			return nil, fmt.Errorf("%q is no name for a tool", text.Head(l.clean(name), 80))
		}
		t.Name = service + "." + name
		t.Description = l.redact(t.Description)
		t.Input = l.strikeSchema(t.Input)
		t.Output = l.strikeSchema(t.Output)
		listed[name] = t
	}
	// All are classified, so that a mistake in `effects` is found whichever are wanted.
	tools, err = classify(listed, c)
	wanted = wanted.among(names(listed))
	return slices.DeleteFunc(tools, func(t Tool) bool { return !wanted.has(t.ownName()) }), err
}

// maxMessage is how much of an error is kept, in bytes.
const maxMessage = 8 << 10

func (l *link) clean(message string) string { return text.Head(l.redact(message), maxMessage) }

// redact returns text printable, and without the service's secrets or its login's.
func (l *link) redact(s string) string { return l.remote.account.Secrets().Strike(l.secrets.Clean(s)) }

// strike removes the same from a decoded JSON value.
func (l *link) strike(value any) any {
	return strike(l.remote.account.Secrets(), strike(l.secrets, value))
}

// strikeSchema removes them from a schema that encode wrote. Few hold any, and to decode them all would take seconds.
func (l *link) strikeSchema(schema json.RawMessage) json.RawMessage {
	if !l.secrets.OccurIn(schema) && !l.remote.account.Secrets().OccurIn(schema) {
		return schema
	}
	return encode(l.strike(toJSONValue(schema)))
}

// Tools returns the engine's tools for a catalog, by name. It starts nothing.
func (p *Pool) Tools(c Catalog) map[string]engine.Tool {
	tools := make(map[string]engine.Tool, len(c.Tools))
	for _, t := range c.Tools {
		caller := newCaller(t, func() (*link, error) { return p.link(c.Dir, t.service(), c.Services[t.service()]) })
		tool := engine.Tool{Class: t.Class, Execute: caller.execute, KeyTTL: t.KeyTTL, Approval: t.Approval, MakeUp: caller.makeUp}
		if t.Lookup != nil {
			tool.Lookup = caller.lookUp
			tool.InFlight = t.InFlight
		}
		tools[t.Name] = tool
	}
	return tools
}

// Close ends every server that the pool started, and waits for them to go.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	var closing sync.WaitGroup
	for _, l := range p.links {
		closing.Go(l.close)
	}
	closing.Wait()
}
