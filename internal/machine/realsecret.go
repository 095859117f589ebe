package machine

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// A file that appears while a command runs may be the user's or the command's. Only its content tells:
// an agent writes placeholders, and a value that is not plainly one is taken for the user's secret.

var (
	// anySetting matches one in JSON, YAML, TOML or INI. Its groups are the name, and the value with any quotes.
	anySetting = lazy.Regexp(`([\w.-]+)["']?[ \t]*[=:][ \t]*("[^"\n]*"|'[^'\n]*'|[^\s"'{\[/][^\s,]*)`)
	// placeholder matches a value that is a default, stands for another, or has a word that says it is made up.
	placeholder = lazy.Regexp(`(?i)^(|pass|[a-z_-]*(secret|password)[a-z_-]*|postgres|root|admin|guest|\$\w+|\$\{.*|\{\{.*|<.*|\.\.\.)$|` +
		`(^|[^a-z0-9])(test|example|sample|dummy|fake|mock|placeholder|change|replace|your|fill|todo|xxx|insecure|dev|local)[a-z]*\d*($|[^a-z0-9])`)
	// fakeKey is stricter, since a service's real keys may say "test".
	fakeKey    = lazy.Regexp(`(?i)example|dummy|fake|placeholder|x{6}|0{6}|123456`)
	testDotenv = lazy.Regexp(`(?i)(^|[._-])(test|testing|ci|e2e)($|[._-])`)

	// settingsEndings are those of suspected files that often hold only settings. Any other is all secret.
	settingsEndings = strings.Fields(".json .jsonc .yaml .yml .toml .ini .properties .tfvars .npmrc .pypirc .cnf .pem")
)

// holdsRealSecret reports whether a suspected file has a secret in it that does not look made up.
func holdsRealSecret(path, content string) bool {
	if isUnsearchable(path, content) {
		return true
	}
	for line := range strings.Lines(content) {
		if text.HoldsKey(line) && !fakeKey().MatchString(line) {
			return true
		}
	}
	switch {
	case isDotenv(path):
		return !testDotenv().MatchString(filepath.Base(path)) && dotenvHoldsRealSecret(content, samplesBeside(path))
	case slices.Contains(settingsEndings, filepath.Ext(path)), strings.HasSuffix(path, "/.git/config"):
		return slices.ContainsFunc(anySetting().FindAllStringSubmatch(content, -1), func(m []string) bool {
			return isRealSecret(m[1], strings.Trim(m[2], `"'`))
		})
	}
	content = strings.TrimSpace(content)
	return strings.ContainsAny(content, " \n") || !placeholder().MatchString(content)
}

func dotenvHoldsRealSecret(content, samples string) bool {
	source, ok := decodeDotenv(content)
	if !ok {
		return true
	}
	known := map[string]bool{}
	for _, line := range dotenvLines(withoutCR(samples)) {
		known[line.identity()] = true
	}
	return slices.ContainsFunc(dotenvLines(source), func(line dotenvLine) bool {
		isToken := holdsToken(line.value) && !isHarmless(line.name, line.value) && !placeholder().MatchString(line.value)
		return !known[line.identity()] && (isToken || isRealSecret(line.name, line.value))
	})
}

func isRealSecret(name, value string) bool {
	secrets := text.SecretsWithin(value)
	if password := text.PasswordInURL(value); password != "" {
		secrets = []string{password}
	} else if text.IsSecretName(strings.ReplaceAll(name, "-", "_")) && !switchValue().MatchString(value) {
		secrets = []string{value}
	}
	return slices.ContainsFunc(secrets, func(secret string) bool { return !placeholder().MatchString(secret) })
}
