// Package gateway stands between an agent and its model, outside the sandbox. The agent
// has stand-in keys, and the gateway puts the real ones in their place. It passes on only
// requests to a model, and reserves the most that each could cost before it does.
// It holds the tokens of the agent's remote MCP servers too.
package gateway

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/lapwing/lapwing/internal/connect/model"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/spec"
)

// closeGrace is how long a reply may take to end once its agent has gone. One that
// ends is charged what it used, and not all that was reserved for it.
const closeGrace = 2 * time.Second

// A Meter is the budget that requests draw on. [engine.Meter] documents it.
type Meter interface {
	Reserve(ctx context.Context, least, most engine.Usage) (reserved engine.Usage, settle func(used engine.Usage), err error)
}

// A Config says where a gateway leads, and who pays.
type Config struct {
	Routes    []Route
	Servers   []Server
	Transport http.RoundTripper
	Meter     Meter
	// Facts returns what is known of a model on a route.
	Facts func(route Route, model string) spec.ModelFacts
	// SpareLogins is a folder, hidden from agents, for renewed logins that cannot be saved in their own files.
	SpareLogins string
}

// Spend is what the requests through a gateway came to.
type Spend struct {
	Requests int
	Model    string // that of the first request
	Tokens   model.Usage
	Cost     int64 // in the unit of engine.Cost
	// Last is how the latest request failed, if it did.
	Last Failure
	// Refused is set once a request did not fit the budget. No request is passed on after it.
	Refused *engine.OverBudget
	// Unsaved tells the user of a renewed login that is not in its file.
	Unsaved string
}

// A Gateway serves one agent's process, and all that it starts.
type Gateway struct {
	listener net.Listener
	// secret begins every path, since other users of the machine can reach the port too.
	secret string

	config  Config
	server  *http.Server
	prompts promptMemory

	// ctx bounds the requests to providers. They outlast a client that hangs up, or an
	// agent could make replies unmeasurable at will.
	ctx    context.Context
	cancel context.CancelFunc

	mu       sync.Mutex
	closed   bool
	underWay sync.WaitGroup
	spend    Spend
	losses   map[string]int // by host, as for maxLosses

	onFailure func(Failure)
}

// Listen takes a port on loopback. It comes before Serve, because a sandbox must know
// the port, and the gateway reaches providers by way of that sandbox's rules.
func Listen(ctx context.Context) (*Gateway, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("open the gateway for models: %w", err)
	}
	g := &Gateway{listener: listener, secret: rand.Text(), losses: map[string]int{}}
	g.ctx, g.cancel = context.WithCancel(ctx)
	g.server = &http.Server{Handler: http.HandlerFunc(g.handle), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	return g, nil
}

// Address returns the host and port.
func (g *Gateway) Address() string { return g.listener.Addr().String() }

// URL returns what an agent uses in place of the route's own URL.
func (g *Gateway) URL(route Route) string {
	return "http://" + g.Address() + "/" + g.secret + "/" + route.id()
}

// Serve answers requests in the background, until Close.
func (g *Gateway) Serve(config Config) {
	g.config = config
	for _, login := range g.logins() {
		if config.SpareLogins != "" {
			login.useSpare(config.SpareLogins)
		}
	}
	go func() { _ = g.server.Serve(g.listener) }() // it returns only when closed
}

// Close returns once every request is settled. It may be called again.
func (g *Gateway) Close() Spend {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	_ = g.server.Close()
	_ = g.listener.Close() // the server knows of it only after Serve

	impatience := time.AfterFunc(closeGrace, g.cancel)
	g.underWay.Wait()
	impatience.Stop()
	g.cancel()
	problem := g.saveRenewals()

	g.mu.Lock()
	defer g.mu.Unlock()
	g.spend.Unsaved = problem
	return g.spend
}

// saveRenewals tries once more to save the logins that were renewed, since the process may be about to end.
func (g *Gateway) saveRenewals() (problem string) {
	for _, login := range g.logins() {
		if err := login.saveRenewal(); err != nil {
			problem = err.Error()
		}
	}
	return problem
}

func (g *Gateway) logins() (logins []*Login) {
	for _, route := range g.config.Routes {
		for _, key := range route.Keys {
			if key.Login != nil {
				logins = append(logins, key.Login)
			}
		}
	}
	return logins
}

// begin counts a request as under way, unless the gateway is closed.
func (g *Gateway) begin() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.underWay.Add(1)
	}
	return !g.closed
}
