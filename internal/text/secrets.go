package text

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// minSecret is the length below which a value is too ordinary to strike out.
const minSecret = 8

var secretName = regexp.MustCompile(`(?i)(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|CREDENTIALS?)(_|$)`)

var urlPassword = regexp.MustCompile(`^[\w+.-]+://(?:[^/:]*:([^/]*)@|.*[?&]password=([^&]*))`)

// Secrets strikes known secret values out of text. A nil *Secrets knows none.
type Secrets struct{ replacer *strings.Replacer }

// SecretsIn finds the secrets among NAME=value pairs: the values of names such
// as API_KEY, and passwords in URLs.
func SecretsIn(env []string) *Secrets {
	names := map[string]string{}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if written := urlPassword.FindStringSubmatch(value); written != nil {
			value = written[1] + written[2]
			decoded, _ := url.PathUnescape(value)
			value += "\n" + decoded
		} else if !secretName.MatchString(name) || strings.HasSuffix(name, "_FILE") || strings.HasSuffix(name, "_PATH") {
			continue
		}
		for line := range strings.Lines(value) { // output is cleaned a line at a time
			if line = strings.TrimSpace(line); len(line) >= minSecret {
				names[line] = name
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
	for _, value := range slices.SortedFunc(maps.Keys(names), longestFirst) {
		pairs = append(pairs, value, "[secret "+names[value]+"]")
	}
	return &Secrets{strings.NewReplacer(pairs...)}
}

// Strike returns s with no known secret in it.
func (s *Secrets) Strike(text string) string {
	if s == nil {
		return text
	}
	return s.replacer.Replace(text)
}

// Clean returns s printable, and with no known secret in it.
func (s *Secrets) Clean(text string) string { return s.Strike(Printable(text)) }
