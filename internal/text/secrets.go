package text

import (
	"bytes"
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// MinSecret is the length below which a value is too ordinary to strike out.
const MinSecret = 8

var (
	// secretName matches a name in upper case, with an underscore between its words.
	secretName = regexp.MustCompile(`(^|_)(KEY|TOKEN|PASS|AUTH_IDENT)(_|$)|_(SK|PAT|PW|PWD|PIN|SALT|AUTH|AUTH_CONFIG|AUTH_TOKENS)$|TOKEN$|APIKEY|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL`)
	// aboutSecret matches the name of something that only goes with a secret, such as its place or its lifetime.
	aboutSecret = regexp.MustCompile(`^GIT_CONFIG_KEY_|_(FILE|PATH|PREFIX|NAME|TYPE|ALGORITHM|LENGTH|SIZE|TTL|TIMEOUT|SECONDS|MINUTES|DAYS)$`)
	wordBreak   = regexp.MustCompile(`([a-z])([A-Z])|[^A-Za-z0-9]`)
	urlPassword = regexp.MustCompile(`^[\w+.-]+://(?:[^/:]*:([^/]*)@|.*[?&]password=([^&]*))`)
	// namedInside matches a secret that has a name of its own within a value, as in a connection string.
	namedInside  = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:password|passwd|pwd|secret|token|api[-_]?key|accountkey|sharedaccesskey)=([^;&\s"']+)|authorization: *\w+ ([^\s"']+)`)
	wellKnownKey = regexp.MustCompile(`\b(?:` + wellKnownKeys + `)`)
)

// wellKnownKeys matches keys that announce themselves. Each has one of keyHints in it.
const wellKnownKeys = `sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{10,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|xox[a-z]-[\w-]{10,}|` +
	`AKIA[A-Z0-9]{16}|eyJ[\w-]{10,}\.eyJ[\w.-]*`

// IsSecretName reports whether a variable's name says that it holds a secret.
func IsSecretName(name string) bool {
	name = strings.ToUpper(wordBreak.ReplaceAllString(name, "${1}_${2}"))
	return secretName.MatchString(name) && !aboutSecret.MatchString(name)
}

// IsSecret reports whether a variable holds a secret, by its name or by its value.
func IsSecret(name, value string) bool { return IsSecretName(name) || secretLines(name, value) != "" }

// HoldsKey reports whether s has a private key in it, or the key of a well-known service.
func HoldsKey(s string) bool {
	return wellKnownKey.MatchString(s) || strings.Contains(s, "PRIVATE KEY-----")
}

// SecretsWithin returns the parts of a value that are secret whatever its variable is called.
func SecretsWithin(value string) []string {
	parts := wellKnownKey.FindAllString(value, -1)
	for _, match := range namedInside.FindAllStringSubmatch(value, -1) {
		parts = append(parts, match[1]+match[2])
	}
	return parts
}

// Secrets strikes known secret values out of text. A nil *Secrets knows none.
type Secrets struct {
	values   []string
	replacer *strings.Replacer
}

// SecretsIn finds the secrets among NAME=value pairs: the values of names such
// as API_KEY, well-known keys, and passwords in URLs and connection strings.
// Of the pairs in certain, the whole value is one, whatever it looks like.
func SecretsIn(env []string, certain ...string) *Secrets {
	names := map[string]string{}
	add := func(name, secret string) {
		for line := range strings.Lines(secret) { // output is cleaned a line at a time
			if line = strings.TrimSpace(line); len(line) >= MinSecret {
				names[line] = name
			}
		}
	}
	for _, pair := range certain {
		name, value, _ := strings.Cut(pair, "=")
		add(name, value)
	}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		add(name, secretLines(name, value))
	}
	if len(names) == 0 {
		return nil
	}
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
	values := slices.SortedFunc(maps.Keys(names), longestFirst)
	for _, value := range values {
		pairs = append(pairs, value, "[secret "+names[value]+"]")
	}
	return &Secrets{values, strings.NewReplacer(pairs...)}
}

// secretLines returns what is secret in a variable, a piece to a line.
func secretLines(name, value string) string {
	if match := urlPassword.FindStringSubmatch(value); match != nil {
		written := match[1] + match[2]
		decoded, _ := url.PathUnescape(written)
		return written + "\n" + decoded
	}
	if IsSecretName(name) {
		return value
	}
	return strings.Join(SecretsWithin(value), "\n")
}

// Strike returns s with no known secret in it.
func (s *Secrets) Strike(text string) string {
	if s == nil {
		return text
	}
	return s.replacer.Replace(text)
}

// OccurIn reports whether data holds a known secret, as it is or as [JSON] writes it in a string.
func (s *Secrets) OccurIn(data []byte) bool {
	if s == nil {
		return false
	}
	return slices.ContainsFunc(s.values, func(value string) bool {
		quoted := JSON(value)
		return bytes.Contains(data, []byte(value)) || bytes.Contains(data, quoted[1:len(quoted)-1])
	})
}

// CleanCut is Clean for text whose end was cut off. It also drops what may be the first part of a secret there.
func (s *Secrets) CleanCut(text string) string {
	text = s.Clean(text)
	if s == nil {
		return text
	}
	longest := 0
	for _, value := range s.values {
		for n := min(len(value), len(text)); n > longest; n-- {
			if strings.HasSuffix(text, value[:n]) {
				longest = n
			}
		}
	}
	return text[:len(text)-longest]
}

// Clean returns s printable, and with no known secret in it.
func (s *Secrets) Clean(text string) string { return s.Strike(Printable(text)) }
