package gateway

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAServersTokenGoesOnlyToItsOwnAddress(t *testing.T) {
	const token = "made-up-token-of-a-server"
	var leaked atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { leaked.Store(true) }))
	defer elsewhere.Close()
	own := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
			return
		}
		_, _ = io.WriteString(w, r.RequestURI+" "+r.Header.Get("X-Tenant")+" "+r.Header.Get("X-Project"))
	}))
	defer own.Close()
	g, err := Listen(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	header := http.Header{"X-Tenant": {"Bearer " + token}, "X-Project": {"acme-production-eu"}}
	server := Server{ID: "a", URL: own.URL + "/mcp", Header: header, Secrets: []string{token}}
	g.Serve(Config{Servers: []Server{server}, Transport: http.DefaultTransport})

	for request, want := range map[string]string{
		"POST ?admin=1":  "/mcp Bearer " + StandIn + " acme-production-eu",
		"POST /../admin": "no such route",
		"PUT ":           "no such method",
		"DELETE ":        "redirects elsewhere",
	} {
		method, rest, _ := strings.Cut(request, " ")
		r := httptest.NewRequestWithContext(t.Context(), method, g.ServerURL(server)+rest, nil)
		reply := httptest.NewRecorder()
		g.handle(reply, r)
		if !strings.Contains(reply.Body.String(), want) || leaked.Load() {
			t.Errorf("%s: got %s; leaked: %t", request, reply.Body, leaked.Load())
		}
	}
}
