package service

import (
	"context"
	"errors"
	"sync"

	"github.com/lapwing/lapwing/internal/connect/oauth"
	"github.com/lapwing/lapwing/internal/engine"
)

// An attempt ends in one of four ways, and an effect's safety rests on telling them apart:
//
//	a result          it happened
//	*engine.Failure   the receiver said no, or it was never fit to send; Unsure if it may have acted first
//	*engine.Retry     it surely did not reach the receiver
//	any other error   nobody knows

// The codes of failures. An HTTP status has one of its own, such as "http_404",
// and a result that cannot be used has engine.CodeBadResult.
const (
	CodeBadArguments = "bad_arguments" // nothing was sent
	CodeUnavailable  = "unavailable"   // nothing was sent: the service cannot be started, reached or used
	CodeToolError    = "tool_error"    // MCP's isError
	CodeRPCError     = "rpc_error"     // a JSON-RPC error
)

// maxReply is the size of the largest reply, in bytes.
const maxReply = 16 << 20

func failure(code, message string) error { return &engine.Failure{Code: code, Message: message} }

// unsureFailure is a receiver's error that may have come after it acted.
func unsureFailure(code, message string) error {
	return &engine.Failure{Code: code, Message: message, Unsure: true}
}

// unsent is the error of an attempt that surely did not reach its receiver.
func unsent(err error) error {
	if status, ok := errors.AsType[*statusError](err); ok && status.busy { // a handshake met a rate limit
		return status.engineError()
	}
	if errors.Is(err, oauth.ErrLoginNeeded) { // trying again cannot help
		return failure(CodeUnavailable, err.Error())
	}
	return &engine.Retry{Code: CodeUnavailable, Message: err.Error(), Stop: errors.Is(err, oauth.ErrOtherLogin)}
}

// quickAttempts is how many meet a rate limit before the run sleeps between them. The engine
// gives a call few attempts while it is awake, and hours' worth while it sleeps.
const quickAttempts = 3

// A caller makes the calls of one tool.
type caller struct {
	tool  Tool
	link  func() (*link, error)
	input func() (validator, error)
}

func newCaller(t Tool, link func() (*link, error)) *caller {
	return &caller{tool: t, link: sync.OnceValues(link), input: sync.OnceValues(t.compileInput)}
}

func (c *caller) execute(ctx context.Context, a engine.Attempt) (engine.Reply, error) {
	l, err := c.link()
	if errors.Is(err, errClosed) {
		return engine.Reply{}, c.explain(&link{}, unsent(err))
	} else if err != nil {
		return engine.Reply{}, c.explain(&link{}, failure(CodeUnavailable, err.Error()))
	}
	result, err := c.attempt(ctx, l, a)
	if retry, ok := errors.AsType[*engine.Retry](err); ok && retry.Code != CodeUnavailable && a.Number > quickAttempts {
		retry.Park = true
	}
	if err != nil {
		return engine.Reply{}, c.explain(l, err)
	}
	return engine.Reply{Value: encode(l.strike(result))}, nil
}

func (c *caller) attempt(ctx context.Context, l *link, a engine.Attempt) (any, error) {
	input, err := c.input()
	if err != nil {
		return nil, failure(CodeUnavailable, err.Error())
	}
	args, err := c.tool.arguments(input, a.Args)
	if err != nil {
		return nil, failure(CodeBadArguments, "bad arguments: "+err.Error())
	}
	return l.send(ctx, c.tool, args, a.Key)
}

// send fills in the key, and makes the call.
func (l *link) send(ctx context.Context, t Tool, args object, key string) (any, error) {
	if len(t.KeyArgument) > 0 {
		put(args, t.KeyArgument, key)
	}
	return l.call(ctx, t, args, key)
}

// explain names the tool in an error, and strikes secrets from it. Its kind stays.
func (c *caller) explain(l *link, err error) error {
	message := c.tool.Name + ": " + l.clean(err.Error())
	if engine.FailureCode(err) == engine.CodeBadResult && !c.tool.Class.Irreversible() {
		return failure(CodeToolError, message) // a read is safe to make again
	}
	return reword(err, message)
}

// reword returns an error of the same kind with another message.
func reword(err error, message string) error {
	if f, ok := errors.AsType[*engine.Failure](err); ok {
		return &engine.Failure{Code: f.Code, Message: message, Unsure: f.Unsure}
	}
	if r, ok := errors.AsType[*engine.Retry](err); ok {
		explained := *r
		explained.Message = message
		return &explained
	}
	return errors.New(message)
}
