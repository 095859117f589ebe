package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// Options say how to log in. Only Visit is required.
type Options struct {
	// Visit sends the user to the page where they give their consent.
	Visit func(page string)
	// Port is where the browser comes back to, on loopback. Zero is any that is free.
	Port int
	// ClientID and ClientSecret are for a server at which clients cannot register themselves.
	ClientID, ClientSecret string
	// Scopes replace those that the server suggests.
	Scopes []string
}

// Login has the user authorize Lapwing in a browser, and keeps the tokens. header goes to the MCP server alone.
func (a *Account) Login(ctx context.Context, header http.Header, o Options) error {
	if !isPrivate(a.server) {
		return errors.New("its url must begin with https://, or others could read its tokens on their way")
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(o.Port)))
	if err != nil {
		return fmt.Errorf("cannot wait for the browser: %w", err)
	}
	defer func() { _ = listener.Close() }()

	l := login{ID: rand.Text()}
	config := o.handlerConfig("http://" + listener.Addr().String() + callbackPath)
	config.AuthorizationCodeFetcher = func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		page, err := url.Parse(args.URL)
		if err != nil || !isPrivate(page) { // the server chose it, and a program will be asked to open it
			return nil, errors.New("its page for logging in does not begin with https://")
		}
		l.Resource = page.Query().Get("resource")
		o.Visit(page.String())
		return awaitCallback(ctx, listener, page.Query().Get("state"))
	}
	config.NewTokenSource = func(_ context.Context, c *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		l.TokenURL, l.AuthStyle = c.Endpoint.TokenURL, c.Endpoint.AuthStyle
		l.ClientID, l.ClientSecret = c.ClientID, c.ClientSecret
		l.take(token)
		return oauth2.StaticTokenSource(token), nil
	}
	if err := a.authorize(ctx, header, config); err != nil {
		return err
	}
	if l.AccessToken == "" {
		return errors.New("it refuses Lapwing with HTTP 403, and offers no login")
	}
	unlock, err := a.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return a.write(l)
}

func (o Options) handlerConfig(redirect string) *auth.AuthorizationCodeHandlerConfig {
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: redirect, RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		Client: &http.Client{Timeout: requestTimeout},
	}
	if len(o.Scopes) > 0 {
		config.ScopeFilter = func([]string) []string { return o.Scopes }
	}
	if o.ClientID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "Lapwing", RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return config
	}
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: o.ClientID}
	if o.ClientSecret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: o.ClientSecret}
	}
	return config
}

// authorize sends a request with no token, whose refusal says where to log in, and has the SDK go on from there.
func (a *Account) authorize(ctx context.Context, header http.Header, config *auth.AuthorizationCodeHandlerConfig) error {
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return err
	}
	timed, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(timed, http.MethodPost, a.server.String(), strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	if err != nil {
		return err
	}
	request.Header = header.Clone()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	response, err := http.DefaultTransport.RoundTrip(request) // a redirect would take the headers along
	if err != nil {
		return fmt.Errorf("cannot connect to %s: %w", a.server.Host, err)
	}
	_ = response.Body.Close() // only the status and the headers matter
	request.URL = a.resource(timed, response.Header)
	err = handler.Authorize(ctx, request, response)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return errors.New("it gave no token: " + describeRefusal(refusal))
	}
	if err != nil && strings.Contains(err.Error(), "regist") { // the SDK's errors have no types
		return fmt.Errorf("%w; if it uses OAuth, register an app with it, and pass --client-id", err)
	}
	return err
}

// resource returns the URL that the server knows itself by, which the SDK compares exactly.
// A query is seldom part of that, and may be private, so it stays only if the server names it.
func (a *Account) resource(ctx context.Context, refusal http.Header) *url.URL {
	bare := *a.server
	bare.RawQuery = ""
	if bare == *a.server {
		return a.server
	}
	challenges, _ := oauthex.ParseWWWAuthenticate(refusal.Values("WWW-Authenticate")) // the SDK reports a bad one
	for _, c := range challenges {
		metadata, err := oauthex.GetProtectedResourceMetadata(ctx, c.Params["resource_metadata"], a.server.String(), http.DefaultClient)
		if err == nil && metadata != nil {
			return a.server
		}
	}
	return &bare
}

// isPrivate reports whether what is sent to u is encrypted, or stays on this machine.
func isPrivate(u *url.URL) bool {
	local := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	return u.Scheme == "https" || u.Scheme == "http" && local
}
