package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/spec"
)

// The bounds on a list of tools.
const (
	maxPages = 1000
	maxTools = 10_000
)

// An mcpService is an MCP server, over either transport.
type mcpService struct {
	sessions
	config spec.Service
}

func newMCP(c spec.Service, connect func(context.Context) (connection, error)) *mcpService {
	m := &mcpService{config: c}
	m.life, m.end = context.WithCancel(context.Background())
	m.connect = func(ctx context.Context) (connection, error) {
		ctx, cancel := withTimeout(ctx, startTimeout(c))
		defer cancel()
		return connect(ctx)
	}
	return m
}

func withTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, d, fmt.Errorf("no reply in %s", d))
}

// handshake opens a session in which the server can ask nothing of Lapwing, and
// the SDK never calls a tool again because the server asked it to.
func handshake(ctx context.Context, transport mcp.Transport, version string) (*mcp.ClientSession, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "lapwing", Version: "1"}, &mcp.ClientOptions{
		Capabilities:   &mcp.ClientCapabilities{},
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	return client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
}

func (m *mcpService) list(ctx context.Context, _ selection) ([]Tool, error) {
	tools, err := m.listOnce(ctx)
	if errors.Is(err, errSessionExpired) { // no engine is here to try again
		return m.listOnce(ctx)
	}
	return tools, err
}

func (m *mcpService) listOnce(ctx context.Context) ([]Tool, error) {
	s, err := m.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer s.release()
	ctx, cancel := withTimeout(ctx, startTimeout(m.config))
	defer cancel()
	defer context.AfterFunc(m.life, cancel)()
	tools, err := listTools(ctx, s.ClientSession)
	if err == nil {
		return tools, nil
	}
	err = s.explainFailure(ctx, err)
	if status, ok := errors.AsType[*statusError](err); ok && s.hasExpired(ctx, status) {
		s.retire()
		err = errSessionExpired
	}
	return nil, fmt.Errorf("cannot list its tools: %w", err)
}

var errSessionExpired = errors.New("its session has expired")

// hasExpired reports whether a request was refused because the server no longer knows the session.
// The protocol says so with 404, but many servers use 400, in words of their own. A refusal of
// the session, and not of the request, is told by a ping's meeting the same.
func (c connection) hasExpired(ctx context.Context, refusal *statusError) bool {
	switch {
	case c.ID() == "":
		return false
	case refusal.code == http.StatusNotFound:
		return true
	case refusal.code != http.StatusBadRequest && refusal.code != http.StatusGone:
		return false
	}
	return c.pingRefusal(ctx) == refusal.code
}

// pingRefusal returns the HTTP status with which a ping is refused, or 0.
func (c connection) pingRefusal(ctx context.Context) int {
	d := &delivery{}
	_ = c.Ping(context.WithValue(ctx, deliveryKey{}, d), nil) // d says what became of it
	if refusal := d.refusal.Load(); refusal != nil {
		return refusal.code
	}
	return 0
}

// isStale reports whether a server that used to answer the session's pings no longer knows it.
func (m *mcpService) isStale(ctx context.Context, c connection) bool {
	if !c.answersPings {
		return false
	}
	ctx, cancel := withTimeout(ctx, callTimeout(m.config)) // apart from the call's, which a slow ping must not shorten
	defer cancel()
	defer context.AfterFunc(m.life, cancel)()
	code := c.pingRefusal(ctx)
	return code == http.StatusNotFound || code == http.StatusBadRequest || code == http.StatusGone
}

func listTools(ctx context.Context, s *mcp.ClientSession) ([]Tool, error) {
	var tools []Tool
	var cursor string
	for page := 0; page < maxPages && len(tools) <= maxTools; page++ {
		list, err := s.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		for _, listed := range list.Tools {
			t := Tool{Name: listed.Name, Description: cmp.Or(listed.Description, listed.Title), Input: encode(object{"type": "object"})}
			if listed.InputSchema != nil {
				t.Input = encode(listed.InputSchema)
			}
			if listed.OutputSchema != nil {
				t.Output = encode(listed.OutputSchema)
			}
			if listed.Annotations != nil && listed.Annotations.ReadOnlyHint {
				t.Class = engine.Read
			}
			tools = append(tools, t)
		}
		if cursor = list.NextCursor; cursor == "" {
			return tools, nil
		}
	}
	return nil, fmt.Errorf("the list goes on past %d pages or %d tools", maxPages, maxTools)
}

// A delivery follows one call down through the SDK, whose errors do not say
// whether a request left, to the transport, which knows.
type delivery struct {
	effect  bool
	claimed atomic.Bool
	sent    atomic.Bool
	refusal atomic.Pointer[statusError]
}

type deliveryKey struct{}

// claimDelivery returns the delivery that ctx carries, to the first message that asks.
// Later ones, such as a cancellation, are not the call.
func claimDelivery(ctx context.Context) (d *delivery, first bool) {
	d, _ = ctx.Value(deliveryKey{}).(*delivery)
	return d, d != nil && d.claimed.CompareAndSwap(false, true)
}

func (m *mcpService) call(ctx context.Context, t Tool, args object, _ string) (any, error) {
	s, err := m.acquire(ctx)
	if err != nil {
		return nil, unsent(err)
	}
	defer s.release()
	if t.Class == engine.Opaque && m.isStale(ctx, s.connection) { // to learn it from the call would leave a doubt for a person
		s.retire()
		return nil, unsent(errSessionExpired)
	}
	d := &delivery{effect: t.Class.Irreversible()}
	timed, cancel := withTimeout(context.WithValue(ctx, deliveryKey{}, d), callTimeout(m.config))
	defer cancel()
	defer context.AfterFunc(m.life, cancel)()

	reply, err := s.CallTool(timed, &mcp.CallToolParams{Name: t.ownName(), Arguments: args})
	if err == nil {
		return mcpResult(t, reply)
	}
	if status := d.refusal.Load(); status != nil {
		if !status.busy {
			defer s.retire()
		}
		if !s.hasExpired(timed, status) {
			return nil, status.engineError()
		}
		if d.effect && status.code != http.StatusNotFound { // the server may have acted, and then lost the session
			return nil, fmt.Errorf("%w, and %w", status, errSessionExpired)
		}
		return nil, unsent(errSessionExpired)
	}
	if refusal := rpcError(err); refusal != nil && d.sent.Load() {
		message := fmt.Sprintf("%s (JSON-RPC error %d)", refusal.Message, refusal.Code)
		if d.effect && refusal.Code == jsonrpc.CodeInternalError { // as HTTP 500 is: it may have acted first
			return nil, errors.New(message)
		}
		if refusal.Code > jsonrpc.CodeInvalidRequest || refusal.Code < jsonrpc.CodeParseError { // the server's own, such as a timeout
			return nil, unsureFailure(CodeRPCError, message)
		}
		return nil, failure(CodeRPCError, message)
	}
	if d.effect || ctx.Err() == nil { // a cancelled read is no sign of a broken session
		s.retire()
	}
	err = s.explainFailure(timed, err)
	if !d.sent.Load() {
		return nil, unsent(err)
	}
	return nil, err
}

// rpcError returns the error that a server replied with, if err is one. The SDK
// reports errors of its own in the same type, wrapped deeper or under two codes.
func rpcError(err error) *jsonrpc.Error {
	const closing, rejected = -32004, -32005
	reply := as[*jsonrpc.Error](errors.Unwrap(err))
	if reply == nil || reply.Code == closing || reply.Code == rejected {
		return nil
	}
	return reply
}

// explainFailure says why a request got no reply, with the end of the server's output.
func (c connection) explainFailure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if cause, ok := errors.AsType[*transportError](err); ok {
		err = cause.error
	}
	if c.server != nil {
		return errors.New(err.Error() + c.server.outputTail())
	}
	return err
}

// A transportError is a transport's own account of a failure, which the SDK wraps in noise.
type transportError struct{ error }

// mcpResult returns a reply's structured content, or else its text, or else its blocks.
func mcpResult(t Tool, reply *mcp.CallToolResult) (any, error) {
	var texts []string
	for _, block := range reply.Content {
		if block, ok := block.(*mcp.TextContent); ok {
			texts = append(texts, block.Text)
		}
	}
	said := strings.Join(texts, "\n")
	structured := toJSONValue(reply.StructuredContent)
	switch {
	case reply.IsError && said == "" && structured != nil:
		return nil, unsureFailure(CodeToolError, string(encode(structured)))
	case reply.IsError:
		return nil, unsureFailure(CodeToolError, cmp.Or(said, "it failed, and gave no reason"))
	case reply.NeedsInput():
		return nil, unsureFailure(CodeToolError, "it wants more input from its client, which Lapwing does not give")
	case structured != nil:
		return structured, nil
	case len(texts) < len(reply.Content):
		return toJSONValue(reply.Content), nil
	}
	if t.Output != nil { // some servers give a structured result only as text
		if value, err := decode([]byte(said)); err == nil {
			return value, nil
		}
	}
	return said, nil
}
