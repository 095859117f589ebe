package gateway

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/lapwing/lapwing/internal/machine/sandbox"
)

// maxRequest is above what any provider takes, in bytes.
const maxRequest = 64 << 20

// freeRequests are those about models that every provider answers for nothing.
var freeRequests = regexp.MustCompile(`^(GET ` + version + `/models(/\w[\w.-]*)?|` +
	`POST ` + version + `(/messages/count_tokens|/responses/input_tokens|/models/\w[\w.-]*:countTokens))$`)

// A refusal is an answer of the gateway's own.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// statusOf returns the status with which an error is answered.
func statusOf(err error) int {
	if own, ok := errors.AsType[*refusal](err); ok {
		return own.status
	}
	return http.StatusBadGateway
}

// An exchange is one request, on its way through the gateway.
type exchange struct {
	in    *http.Request
	route *Route
	path  string // below the route's URL, and still escaped
	body  []byte

	sent    credentials
	written atomic.Bool // the provider may have got it
}

func (g *Gateway) handle(w http.ResponseWriter, r *http.Request) {
	if !g.begin() {
		writeError(w, refuse(http.StatusServiceUnavailable, "it is closing"))
		return
	}
	defer g.underWay.Done()
	if err := g.pass(w, r); err != nil {
		writeError(w, err)
	}
}

// pass sends a request on and its reply back. An error means that nothing has been written.
func (g *Gateway) pass(w http.ResponseWriter, r *http.Request) error {
	if server, found := g.serverFor(r); found {
		return g.passToServer(w, r, server)
	}
	x, err := g.exchangeFor(r)
	if err != nil {
		return err
	}
	if r.Header.Get("Upgrade") != "" { // on this status, a client falls back to HTTP
		return refuse(http.StatusUpgradeRequired, "it does not pass WebSockets on")
	}
	x.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil {
		return refuse(http.StatusRequestEntityTooLarge, "the request cannot be read: %v", err)
	}

	call := r.Method + " " + x.path
	if freeRequests.MatchString(call) || slices.Contains(x.route.Reads, call) {
		return g.passFree(w, x)
	}
	for _, f := range formats {
		if r.Method == http.MethodPost && f.path.MatchString(x.path) {
			failure, err := g.passMetered(w, x, f)
			if err != nil {
				failure = Failure{Status: statusOf(err), Message: err.Error()}
			}
			if !errors.Is(err, context.Canceled) && g.ctx.Err() == nil { // a request that was given up says nothing of its provider
				g.noteOutcome(failure)
			}
			return err
		}
	}
	return refuse(http.StatusNotFound, "%.200s is no request to a model. A program that needs more of the API must get the real key: name its variable in `env`", call)
}

// exchangeFor finds the route in a path of the form /SECRET/ROUTE/REST.
func (g *Gateway) exchangeFor(r *http.Request) (*exchange, error) {
	secret, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/"), "/")
	id, rest, _ := strings.Cut(rest, "/")
	i := slices.IndexFunc(g.config.Routes, func(route Route) bool { return route.id() == id })
	if i < 0 || subtle.ConstantTimeCompare([]byte(secret), []byte(g.secret)) != 1 {
		return nil, refuse(http.StatusNotFound, "it has no such route")
	}
	rest = strings.ReplaceAll(strings.TrimLeft(rest, "/"), "%3A", ":")
	return &exchange{in: r, route: &g.config.Routes[i], path: "/" + rest}, nil
}

func (g *Gateway) passFree(w http.ResponseWriter, x *exchange) error {
	response, err := g.send(x)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if err := relay(w, response, x.sent, func([]byte) bool { return true }); err != nil {
		breakOff(w)
	}
	return nil
}

// send makes the request to the provider, and once more with a renewed key if that is refused.
func (g *Gateway) send(x *exchange) (*http.Response, error) {
	response, err := g.sendWithout(x, "")
	if err != nil || response.StatusCode != http.StatusUnauthorized || x.sent.token == "" {
		return response, err
	}
	_ = response.Body.Close()
	x.written.Store(false)
	return g.sendWithout(x, x.sent.token)
}

// sendWithout makes the request once. It follows no redirect, which would take the key elsewhere.
func (g *Gateway) sendWithout(x *exchange, rejectedToken string) (*http.Response, error) {
	address, err := x.address()
	if err != nil {
		return nil, err
	}
	ctx := httptrace.WithClientTrace(g.ctx, &httptrace.ClientTrace{WroteHeaders: func() { x.written.Store(true) }})
	out, err := http.NewRequestWithContext(ctx, x.in.Method, address.String(), bytes.NewReader(x.body))
	if err != nil {
		return nil, err
	}
	out.Header = x.header()
	if user := address.User; user != nil && out.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		out.SetBasicAuth(user.Username(), password)
	}
	x.sent, err = g.authorize(out, x.route, rejectedToken)
	if err != nil {
		return nil, err
	}
	response, err := sendWatched(g.config.Transport, out)
	if errors.Is(err, sandbox.ErrRefused) {
		return nil, refuse(http.StatusForbidden, "%v", err)
	}
	if err != nil {
		return nil, refuse(http.StatusBadGateway, "no answer from %s: %s", address.Host, x.sent.strike([]byte(err.Error())))
	}
	return response, nil
}

func (x *exchange) address() (*url.URL, error) {
	base, err := url.Parse(x.route.URL)
	if err != nil || base.Host == "" {
		return nil, refuse(http.StatusBadRequest, "the address of %s is not a URL", x.route.Name)
	}
	query := base.Query()
	for name, values := range x.in.URL.Query() {
		// With these, Google's servers change the method, or leave the usage out of a reply.
		if !strings.HasPrefix(name, "$") && name != "fields" {
			query[name] = values
		}
	}
	address := base.JoinPath(x.path)
	address.Path = "/" + strings.TrimPrefix(address.Path, "/")
	address.RawQuery = query.Encode()
	return address, nil
}

// droppedHeaders are for one connection only, or would have the provider read the request
// otherwise than the gateway has.
var droppedHeaders = []string{
	"Connection", "Keep-Alive", "Proxy-Authorization", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Expect", "Content-Length",
	"X-Http-Method-Override", "X-Http-Method", "X-Method-Override", "X-Original-Url", "X-Rewrite-Url", "X-Goog-Fieldmask",
}

func (x *exchange) header() http.Header {
	header := x.in.Header.Clone()
	for _, name := range droppedHeaders {
		header.Del(name)
	}
	header.Set("Accept-Encoding", "identity") // the reply has to be read
	if len(x.body) > 0 {
		header.Set("Content-Type", "application/json")
	}
	return header
}

// writeError answers in a form that the clients of all the formats can read.
func writeError(w http.ResponseWriter, err error) {
	status := statusOf(err)
	w.Header().Set("Content-Type", "application/json")
	if status < http.StatusInternalServerError {
		w.Header().Set("X-Should-Retry", "false")
	}
	w.WriteHeader(status)
	details := map[string]any{"type": "gateway_error", "code": status, "message": "Lapwing's gateway: " + err.Error()}
	_ = json.NewEncoder(w).Encode(map[string]any{"type": "error", "error": details}) // the client may have gone
}
