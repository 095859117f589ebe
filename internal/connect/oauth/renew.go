package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/lapwing/lapwing/internal/text"
)

// requestTimeout bounds each request of a login or a renewal.
const requestTimeout = 30 * time.Second

// Token returns the access token, which it renews first if that is due. With no login it returns "".
// The file is read each time, so a run that is under way meets a logout, or another login, at once.
func (a *Account) Token(ctx context.Context) (string, error) {
	l, err := a.readBound(ctx)
	if err != nil {
		return "", err
	}
	if l.RefreshToken == "" || l.RenewAt.IsZero() || time.Now().Before(l.RenewAt) {
		return l.AccessToken, nil
	}
	token, err := a.Renew(ctx, l.AccessToken)
	if err != nil && time.Now().Before(l.Expiry) {
		return l.AccessToken, nil
	}
	return token, err
}

// Renew returns a token to replace one that is stale. A refresh token may be good only once, and
// a second use may end the login. So one process renews, and the others wait and take its token.
func (a *Account) Renew(ctx context.Context, stale string) (string, error) {
	unlock, err := a.lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	l, err := a.readBound(ctx)
	switch {
	case err != nil:
		return "", err
	case l.AccessToken != "" && l.AccessToken != stale:
		return l.AccessToken, nil
	case l.RefreshToken == "":
		return "", a.LoginNeeded("the last one has ended")
	}
	// The server may have spent the refresh token already, so its reply must be heard.
	token, err := l.refresh(context.WithoutCancel(ctx))
	if err != nil {
		return "", a.explainRefresh(err)
	}
	l.take(token)
	return l.AccessToken, a.write(l)
}

// refresh goes through clientcredentials, since oauth2.Config cannot send the resource, which MCP requires.
func (l login) refresh(ctx context.Context) (*oauth2.Token, error) {
	config := clientcredentials.Config{
		ClientID: l.ClientID, ClientSecret: l.ClientSecret, TokenURL: l.TokenURL, AuthStyle: l.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {l.RefreshToken}, "resource": {l.Resource}},
	}
	// A redirect would take the refresh token along.
	client := &http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
}

// explainRefresh tells a login that has ended from a server that is only away.
func (a *Account) explainRefresh(err error) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return fmt.Errorf("cannot renew its login: %s", a.Secrets().Clean(err.Error()))
	}
	reason := a.Secrets().Clean(describeRefusal(refusal))
	if status := refusal.Response.StatusCode; status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
		return errors.New("cannot renew its login: " + reason)
	}
	return a.LoginNeeded("its renewal was refused: " + reason)
}

// describeRefusal leaves out the reply's body, where a token endpoint may have put a token.
func describeRefusal(refusal *oauth2.RetrieveError) string {
	return text.OneLine(fmt.Sprintf("HTTP %d %s", refusal.Response.StatusCode, refusal.ErrorCode), 100)
}
