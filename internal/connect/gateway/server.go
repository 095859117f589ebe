package gateway

import (
	"bytes"
	"crypto/subtle"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/lapwing/lapwing/internal/machine/sandbox"
)

const maxRedirects = 5

// A Server is a remote MCP server of the agent's own. The gateway keeps its URL and its headers, since either may hold a token.
type Server struct {
	ID     string // tells it from the others, and is shown to the agent
	URL    string
	Header http.Header
	// Secrets are those in its URL and its headers. They are struck out of its replies.
	Secrets []string
}

// ServerURL returns what an agent uses in place of the server's own URL.
func (g *Gateway) ServerURL(s Server) string { return "http://" + g.Address() + g.serverPath(s) }

func (g *Gateway) serverPath(s Server) string { return "/" + g.secret + "/mcp/" + s.ID }

func (g *Gateway) serverFor(r *http.Request) (Server, bool) {
	for _, s := range g.config.Servers {
		if subtle.ConstantTimeCompare([]byte(r.URL.Path), []byte(g.serverPath(s))) == 1 {
			return s, true
		}
	}
	return Server{}, false
}

// passToServer sends a request to the server's one address, so that its token opens nothing else on that host.
func (g *Gateway) passToServer(w http.ResponseWriter, r *http.Request, s Server) error {
	if !slices.Contains([]string{http.MethodGet, http.MethodPost, http.MethodDelete}, r.Method) {
		return refuse(http.StatusMethodNotAllowed, "MCP has no such method")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil {
		return refuse(http.StatusRequestEntityTooLarge, "the request cannot be read: %v", err)
	}
	out, err := http.NewRequestWithContext(r.Context(), r.Method, s.URL, bytes.NewReader(body))
	if err != nil {
		return refuse(http.StatusBadRequest, "the address of this MCP server is not a URL")
	}
	out.Header = (&exchange{in: r, body: body}).header()
	maps.Copy(out.Header, s.Header)

	sent := credentials{secrets: s.Secrets}
	client := http.Client{Transport: g.config.Transport, CheckRedirect: withinOrigin}
	response, err := client.Do(out)
	if failed, ok := errors.AsType[*url.Error](err); ok { // which quotes the URL
		err = failed.Err
	}
	if errors.Is(err, sandbox.ErrRefused) {
		return refuse(http.StatusForbidden, "%v", err)
	}
	if err != nil {
		return refuse(http.StatusBadGateway, "no answer from %s: %s", out.URL.Host, sent.strike([]byte(err.Error())))
	}
	defer func() { _ = response.Body.Close() }()
	if err := relay(w, response, sent, func([]byte) bool { return true }); err != nil {
		breakOff(w)
	}
	return nil
}

// withinOrigin lets a server add a slash to its path, as many do, but not send the token elsewhere.
func withinOrigin(next *http.Request, earlier []*http.Request) error {
	first := earlier[0].URL
	if next.URL.Scheme != first.Scheme || next.URL.Host != first.Host || len(earlier) > maxRedirects {
		return errors.New("it redirects elsewhere; put its new address in the agent's settings")
	}
	return nil
}
