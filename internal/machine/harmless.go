package machine

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

var (
	switchValue = lazy.Regexp(`(?i)^(true|false|yes|no|on|off|null|none|0|1|)$`)
	// plainValue matches a short value, a word, a relative path, and a line of cron.
	plainValue = lazy.Regexp(`^(.{0,7}|[a-zA-Z]{1,12}|(\.|\.\.|~)/\S*|([\d*/,-]+ ){4,5}[\d*/,-]+)$`)
	reference  = lazy.Regexp(`\$\{\w+\}`)
	// settingName matches the last word of a name that says what kind of setting it holds.
	settingName = lazy.Regexp(`(?i)(^|_)(NAME|TITLE|HOSTS?|HOSTNAME|SERVERS?|ADDR|ADDRESS|PORT|ENV|ENVIRONMENT|MODE|LEVEL|LOG|DEBUG|REGION|MODEL|VERSION|LOCALE|LANG|TZ|TIMEZONE|ZONE|` +
		`DIR|PATH|FILE|MODULE|APP|DRIVER|BACKEND|ENGINE|PROVIDER|FORMAT|TYPE|BUCKET|DATABASE|DB|SCHEMA|TABLE|QUEUE|TOPIC|PREFIX|USER|USERNAME|EMAIL|FROM|DOMAIN|ORIGINS?|` +
		`PROFILES?|PROJECT|TIMEOUT|TTL|SIZE|LIMIT|MS|SECONDS|OPTS|OPTIONS|ARGS|FEATURES)$`)
	longWord = lazy.Regexp(`[A-Za-z0-9]{16,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	// bareLogin matches an address that has a password and no scheme, as MySQL's do.
	bareLogin = lazy.Regexp(`^[^\s/:@]+:[^\s/@]+@`)
)

// isHarmless reports whether a variable is plainly no secret. Secrets go by any name, such
// as STRIPE_SK, so one that cannot be told from a secret is taken for one.
func isHarmless(name, value string) bool {
	switch {
	case switchValue().MatchString(value):
		return true
	case text.IsSecretName(name), text.HoldsKey(value), bareLogin().MatchString(value):
		return false
	case plainValue().MatchString(reference().ReplaceAllString(value, "")), isLocalPath(value):
		return true
	}
	if address, err := url.Parse(value); err == nil && address.Scheme != "" && strings.Contains(value, "://") {
		return !holdsToken(strings.TrimPrefix(value, address.Scheme+"://"+address.Host)) // a webhook's secret is its path
	}
	return settingName().MatchString(name) && !holdsToken(value)
}

// isLocalPath tells a path from a key that happens to begin with a slash.
func isLocalPath(value string) bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(value, "/"), "/")
	return filepath.IsAbs(value) && exists("/"+top)
}

// holdsToken reports whether s has a long word in it that looks random.
func holdsToken(s string) bool {
	return slices.ContainsFunc(longWord().FindAllString(s, -1), func(word string) bool {
		return strings.ContainsFunc(word, unicode.IsDigit)
	})
}
