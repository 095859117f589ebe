package text

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

const keyMark = "[secret]"

var (
	privateKey = lazy.Regexp(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*?-----END [A-Z ]*-----`)
	// cutPrivateKey matches a header with no footer, and the lines of base64 after it, whatever numbers or escapes
	// stand between them. It goes no further, since prose may only mention a header.
	cutPrivateKey = lazy.Regexp(`(?sm)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-*(?:.{0,120}?[A-Za-z0-9+/]{32,}=*|\W{1,4}[A-Za-z0-9+/]+=*$)*`)
	loginInAnURL  = lazy.Regexp(`://[^/\s"':]*:([^/\s"']+)@`)
	// keyInText also finds a key after an escape such as \n, where no word seems to begin.
	keyInText  = lazy.Regexp(`(?:\b|\\[nrt])(` + wellKnownKeys + `)`)
	jsonString = lazy.Regexp(`"(?:[^"\\]|\\.)*"`)
)

// keyHints has a part of everything that StrikeKeys finds, in lower case. Most text has none, and is spared the slow patterns.
var keyHints = []string{
	"private key", "@", "sk-", "k_live_", "k_test_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "akia", "eyj",
	"password=", "passwd=", "pwd=", "secret=", "token=", "key=", "authorization:",
}

func mayHoldKey(s string) bool {
	s = strings.ToLower(s)
	return slices.ContainsFunc(keyHints, func(hint string) bool { return strings.Contains(s, hint) })
}

// PasswordInURL returns the password of the first URL in s that has one, or nothing.
func PasswordInURL(s string) string {
	login := loginInAnURL().FindStringSubmatch(s)
	if login == nil {
		return ""
	}
	return login[1]
}

// StrikeKeys strikes out what is a secret by its shape, though nobody has named it: what
// [SecretsWithin] finds, passwords in URLs, and private keys, with or without their end.
func StrikeKeys(s string) string {
	if !mayHoldKey(s) {
		return s
	}
	return strikeKeys(s)
}

// StrikeKeysInJSON is StrikeKeys for each string in some JSON, which stays valid. So does any JSON within a string.
func StrikeKeysInJSON(raw []byte) []byte {
	mayHold := func(b []byte) bool {
		return bytes.Contains(b, []byte(`\u`)) || mayHoldKey(string(b))
	}
	if !mayHold(raw) {
		return raw
	}
	return jsonString().ReplaceAllFunc(raw, func(quoted []byte) []byte {
		var s string
		if !mayHold(quoted) || json.Unmarshal(quoted, &s) != nil {
			return quoted
		}
		if struck := strikeKeysInString(s); struck != s {
			return JSON(struck)
		}
		return quoted
	})
}

func strikeKeysInString(s string) string {
	if json.Valid([]byte(s)) { // such as a tool call's arguments
		return string(StrikeKeysInJSON([]byte(s)))
	}
	return StrikeKeys(s)
}

func strikeKeys(s string) string {
	s = privateKey().ReplaceAllLiteralString(s, keyMark)
	s = cutPrivateKey().ReplaceAllLiteralString(s, keyMark)
	s = strikeGroups(loginInAnURL(), s)
	s = strikeGroups(keyInText(), s)
	if !strings.ContainsAny(s, "=:") { // the last pattern is the slowest
		return s
	}
	return strikeGroups(namedInside, s)
}

// strikeGroups strikes out what a pattern captures, unless that is a mark or a variable that stands for the secret.
func strikeGroups(pattern *regexp.Regexp, s string) string {
	var out strings.Builder
	done := 0
	for _, match := range pattern.FindAllStringSubmatchIndex(s, -1) {
		for i := 2; i < len(match); i += 2 {
			start, end := match[i], match[i+1]
			if start < 0 || s[start] == '$' || strings.HasPrefix(s[start:], "[secret") {
				continue
			}
			out.WriteString(s[done:start])
			out.WriteString(keyMark)
			done = end
		}
	}
	return out.String() + s[done:]
}
