package mcpconfig

import (
	"net/url"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// A Server is one entry of a table. Changes to it are changes to the settings.
type Server map[string]any

// The CLIs' names for the same fields.
var (
	urlFields    = []string{"httpUrl", "url"}
	headerFields = []string{"headers", "http_headers"}
	envFields    = []string{"env", "environment"}
)

var (
	reference = lazy.Regexp(`\$\{|\{(env|file):|(^|[\s=])\$[A-Z_][A-Z0-9_]*$`)
	// loginHeader matches the "name: value" of a credential whose name would not mark a variable as secret.
	loginHeader = lazy.Regexp(`(?i)^[^:]*(auth|cookie|session|signature|jwt)|: (bearer|basic|token) `)
	// opaque matches a word that is too long to be a name, if it has a digit too.
	opaque = lazy.Regexp(`^[\w+=.-]{20,}$`)
)

// IsReference reports whether the CLI puts a variable or a file into a value.
func IsReference(value string) bool { return reference().MatchString(value) }

func isOpaque(word string) bool {
	return opaque().MatchString(word) && strings.ContainsAny(word, "0123456789") && !strings.HasPrefix(word, "--")
}

// URL returns that of a remote server, or nothing.
func (s Server) URL() string {
	for _, field := range urlFields {
		if address, _ := s[field].(string); address != "" {
			return address
		}
	}
	return ""
}

// SetURL changes the address of a remote server.
func (s Server) SetURL(address string) {
	for _, field := range urlFields {
		if s[field] != nil {
			s[field] = address
		}
	}
}

// Headers returns those that are sent to a remote server.
func (s Server) Headers() map[string]string { return s.values(headerFields...) }

// DeleteHeader removes one of them.
func (s Server) DeleteHeader(name string) {
	for _, field := range headerFields {
		headers, _ := s[field].(map[string]any)
		delete(headers, name)
	}
}

// values returns the text in the tables under some fields.
func (s Server) values(fields ...string) map[string]string {
	all := map[string]string{}
	for _, field := range fields {
		table, _ := s[field].(map[string]any)
		for name, value := range table {
			if value, ok := value.(string); ok {
				all[name] = value
			}
		}
	}
	return all
}

// words returns a local server's arguments.
func (s Server) words() (words []string) {
	for _, field := range []string{"command", "args"} {
		list, _ := s[field].([]any)
		for _, item := range list {
			word, _ := item.(string)
			words = append(words, word)
		}
	}
	return words
}

// MayHoldToken reports whether the entry has anything that could be, or lead to, a credential of any form.
func (s Server) MayHoldToken() bool {
	hasValues := len(s.values(envFields...)) > 0 || len(s.Headers()) > 0
	return hasValues || len(s.Tokens()) > 0 || slices.ContainsFunc(append(s.words(), s.URL()), IsReference)
}

// Tokens returns what is written in the entry and looks like a credential, the longest first.
func (s Server) Tokens() []string {
	bearer, _ := s["bearer_token"].(string)
	tokens := append(tokensInURL(s.URL()), bearer, s.values("oauth")["clientSecret"])
	for name, value := range s.Headers() {
		tokens = append(tokens, tokensInHeader(name, value)...)
	}
	for name, value := range s.values(envFields...) {
		tokens = append(tokens, tokensIn(name, value)...)
	}
	flag := ""
	for _, word := range s.words() {
		if name, value, joined := strings.Cut(word, "="); joined && !strings.Contains(name, "/") {
			tokens = append(tokens, tokensIn(name, value)...)
		}
		tokens = append(tokens, tokensIn(flag, word)...)
		flag = ""
		if strings.HasPrefix(word, "-") {
			flag = word
		}
	}
	tokens = slices.DeleteFunc(tokens, func(token string) bool { return len(token) < text.MinSecret || IsReference(token) })
	slices.SortFunc(tokens, func(a, b string) int { return len(b) - len(a) })
	return tokens
}

// tokensIn returns the credentials in the value of a variable or a flag.
func tokensIn(name, value string) []string {
	if text.IsSecretName(name) || isOpaque(value) || name == "--header" {
		return []string{value}
	}
	return append(text.SecretsWithin(value), tokensInURL(value)...)
}

// tokensInHeader returns the credentials in a header. One may be quoted without the scheme before it.
func tokensInHeader(name, value string) []string {
	switch {
	case IsReference(value):
		return nil
	case text.IsSecretName(name), loginHeader().MatchString(name + ": " + value):
		return slices.Compact(append(strings.Fields(value), value))
	}
	return tokensIn(name, value)
}

func tokensInURL(address string) []string {
	tokens := []string{text.PasswordInURL(address)}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return tokens
	}
	for _, part := range append(strings.Split(parsed.EscapedPath(), "/"), parsed.User.Username()) {
		if isOpaque(part) {
			tokens = append(tokens, part)
		}
	}
	for pair := range strings.SplitSeq(parsed.RawQuery, "&") {
		if name, value, _ := strings.Cut(pair, "="); text.IsSecretName(name) || isOpaque(value) {
			tokens = append(tokens, value)
		}
	}
	return tokens
}

// Disable turns the server off, and leaves only enough for the entry to be valid when it is merged with one from other settings.
func (s Server) Disable() {
	for field, value := range s {
		_, isList := value.([]any)
		switch {
		case field == "type":
		case field == "command" && isList:
			s[field] = []any{"false"}
		case field == "command":
			s[field] = "false"
		case slices.Contains(urlFields, field):
			s[field] = "http://disabled.invalid"
		default:
			delete(s, field)
		}
	}
	s["enabled"] = false
}
