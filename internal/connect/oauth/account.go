// Package oauth logs a user in to a remote MCP server, and keeps the tokens fresh.
//
// Tokens are kept in the state folder, which no sandbox can read. No error of this package holds one.
package oauth

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/oauth2"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/text"
)

// An Account is a user's login to one service, if there is one. Any number of
// goroutines and processes may use it at once.
type Account struct {
	service string
	server  *url.URL
	path    string

	mu      sync.Mutex
	seen    []string // every secret that this process has read, as NAME=value
	secrets *text.Secrets
}

// NewAccount names a login in the folder dir. It belongs to the service's whole URL as well as
// to its name, so that no setting can send its tokens elsewhere. It reads nothing yet.
func NewAccount(dir, service string, server *url.URL) *Account {
	sum := sha256.Sum256([]byte(service + " " + server.String()))
	return &Account{service: service, server: server, path: filepath.Join(dir, hex.EncodeToString(sum[:16]))}
}

// A login is what the account's file holds.
type login struct {
	// ID is random, and outlasts every renewal. OAuth has no way to ask whose a token is, so no two logins are taken to be one account's.
	ID string `json:"id,omitempty"`

	TokenURL     string           `json:"token_url"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style,omitempty"`
	Resource     string           `json:"resource"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitempty"`

	AccessToken  string    `json:"access_token"`
	RefreshToken string    `json:"refresh_token,omitempty"`
	Expiry       time.Time `json:"expiry,omitzero"`
	RenewAt      time.Time `json:"renew_at,omitzero"`
}

// renewalMargin keeps a token from expiring on its way to the server.
const renewalMargin = 30 * time.Second

func (l *login) take(token *oauth2.Token) {
	l.AccessToken = token.AccessToken
	l.RefreshToken = token.RefreshToken
	l.Expiry = token.Expiry
	l.RenewAt = time.Time{}
	if !token.Expiry.IsZero() {
		l.RenewAt = token.Expiry.Add(-min(renewalMargin, time.Until(token.Expiry)/2))
	}
}

// ErrLoginNeeded means that only the user, by logging in, can get a token.
var ErrLoginNeeded = errors.New("it needs a login")

// LoginNeeded returns an ErrLoginNeeded that gives the reason, and the command to run.
func (a *Account) LoginNeeded(reason string) error {
	return fmt.Errorf("%w (%s); run `lapwing login %s`", ErrLoginNeeded, reason, a.service)
}

// read returns the zero login if there is none.
func (a *Account) read() (l login, _ error) {
	data, err := os.ReadFile(a.path)
	if errors.Is(err, os.ErrNotExist) {
		return login{}, nil
	}
	if err != nil {
		return login{}, fmt.Errorf("cannot read its login: %w", err)
	}
	if json.Unmarshal(data, &l) != nil {
		return login{}, a.LoginNeeded("the last one is damaged")
	}
	a.remember(l)
	return l, nil
}

// write needs the lock.
func (a *Account) write(l login) error {
	a.remember(l)
	if err := files.Write(a.path, text.JSON(l), 0o600); err != nil {
		return fmt.Errorf("cannot keep its login: %w", err)
	}
	return nil
}

// lock makes the caller the only one, in any process, that may change the login.
func (a *Account) lock(ctx context.Context) (unlock func(), _ error) {
	const poll = 20 * time.Millisecond
	if err := os.MkdirAll(filepath.Dir(a.path), 0o700); err != nil {
		return nil, fmt.Errorf("cannot lock its login: %w", err)
	}
	lock := flock.New(a.path + ".lock")
	if _, err := lock.TryLockContext(ctx, poll); err != nil {
		return nil, fmt.Errorf("cannot lock its login: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}

// Forget removes the login, and reports whether there was one.
func (a *Account) Forget(ctx context.Context) (bool, error) {
	unlock, err := a.lock(ctx) // or a renewal under way would bring it back
	if err != nil {
		return false, err
	}
	defer unlock()
	err = os.Remove(a.path)
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (a *Account) remember(l login) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, pair := range []string{"ACCESS_TOKEN=" + l.AccessToken, "REFRESH_TOKEN=" + l.RefreshToken, "CLIENT_SECRET=" + l.ClientSecret} {
		if !slices.Contains(a.seen, pair) {
			a.seen = append(a.seen, pair)
			a.secrets = text.SecretsIn(a.seen)
		}
	}
}

// Secrets strikes out every token that this process has used, for a server that repeats one.
// A nil *Account has none.
func (a *Account) Secrets() *text.Secrets {
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.secrets
}
