package service

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/oauth"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// An environment is NAME=value pairs, of which the last counts.
type environment []string

// inherited is all that a command gets of the environment without asking.
var inherited = []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TZ", "TMPDIR"}

func (e environment) minimal() environment {
	return slices.DeleteFunc(append(environment{}, e...), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !slices.Contains(inherited, name)
	})
}

// Variables returns what decides which accounts the calls of some services reach: those of their variables that
// are set, and their logins, as [engine.LoginPrefix] says. It starts nothing.
func (p *Pool) Variables(sets []map[string]spec.Service) map[string]string {
	values := map[string]string{}
	logins := map[string][]string{} // two services of one name may have different URLs
	for _, services := range sets {
		for _, name := range variableNames(services) {
			if value, set := text.LookupEnv(p.environment(), name); set {
				values[name] = value
			}
		}
		for name, c := range services {
			if l, err := p.linkWithAccount("", name, c); err == nil {
				logins[name] = append(logins[name], l.remote.account.LoginID())
			}
		}
	}
	for name, ids := range logins {
		values[engine.LoginPrefix+name] = oauth.JoinIDs(ids)
	}
	return values
}

func (p *Pool) environment() environment {
	if p.Env == nil {
		return os.Environ()
	}
	return p.Env
}

// variableNames returns the names of the variables that services read.
func variableNames(services map[string]spec.Service) (names []string) {
	for _, s := range services {
		settings := append([]string{s.URL, s.OpenAPI}, s.Command...)
		for _, named := range []map[string]string{s.Env, s.Headers} {
			for _, value := range named {
				settings = append(settings, value)
			}
		}
		for _, setting := range settings {
			names = append(names, spec.VariablesIn(setting)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// expand returns c with its variables read, and the secrets to strike from what
// the service says: e's own, and any variable that stands where a credential would.
func (e environment) expand(c spec.Service) (spec.Service, *text.Secrets, error) {
	var missing, secrets []string
	read := func(name, value string) string {
		hidden := spec.VariablesIn(strings.Join(spec.SecretParts(name, value), " "))
		return spec.Expand(value, func(name string) string {
			value, ok := text.LookupEnv(e, name)
			if !ok {
				missing = append(missing, name)
			} else if slices.Contains(hidden, name) {
				secrets = append(secrets, name+"_SECRET="+value)
			}
			return value
		})
	}
	written := append([]string{""}, c.Command...)
	c.Command = slices.Clone(c.Command)
	c.Env = maps.Clone(c.Env)
	c.Headers = maps.Clone(c.Headers)
	for i, word := range c.Command {
		c.Command[i] = read(written[i], word)
	}
	for _, settings := range []map[string]string{c.Env, c.Headers} {
		for name, value := range settings {
			settings[name] = read(name, value)
		}
	}
	c.URL, c.OpenAPI = read("", c.URL), read("", c.OpenAPI)
	if len(missing) > 0 {
		return c, nil, fmt.Errorf("the variable %s is not set; export it, or write $$ for a dollar sign", slices.Min(missing))
	}
	return c, text.SecretsIn(append(secrets, e...)), nil
}

// StrikeJSON removes secrets from a JSON value, however its strings are escaped.
func StrikeJSON(secrets *text.Secrets, raw json.RawMessage) json.RawMessage {
	if secrets == nil || len(raw) == 0 {
		return raw
	}
	value, _ := decode(raw) // what is not JSON becomes null
	struck := string(encode(strike(secrets, value)))
	if again := secrets.Strike(struck); again != struck { // a number held one
		return encode(again)
	}
	return json.RawMessage(struck)
}

// strike removes secrets from every string in a decoded JSON value.
func strike(secrets *text.Secrets, value any) any {
	if secrets == nil {
		return value
	}
	switch v := value.(type) {
	case string:
		return secrets.Strike(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = strike(secrets, item)
		}
		return items
	case object:
		fields := make(object, len(v))
		for name, field := range v {
			fields[secrets.Strike(name)] = strike(secrets, field)
		}
		return fields
	}
	return value
}
