package spec

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	serviceName = regexp.MustCompile(`^[A-Za-z][\w-]*$`)
	headerName  = regexp.MustCompile(`^\w[\w.-]*$`)
)

// configTools reads the outside tools of lapwing.yaml, key by key over those already there.
func (s *Spec) configTools(v value) error {
	if v.shape != mapping {
		return v.errorf("expected a service's name, a colon, and its settings, as in `shop: {command: [python3, shop.py]}`")
	}
	services := merged(s.Services)
	for _, item := range v.items {
		switch {
		case !serviceName.MatchString(item.key):
			return item.errorf("%q is no name for a service; begin with a letter, and go on with letters, digits, _ and -", item.key)
		case slices.Contains(ReservedServices, item.key):
			return item.errorf("the name %q is Lapwing's own; call the service something else", item.key)
		}
		c := services[item.key]
		earlier := c
		for _, field := range item.items { // a new transport leaves nothing of another kind
			switch field.key {
			case "command":
				c.URL, c.OpenAPI, c.Headers = "", "", nil
			case "url", "openapi":
				c.Command, c.Env = nil, nil
			}
		}
		if err := fields(item, &c, serviceKeys); err != nil {
			return err
		}
		if err := c.Validate(); err != nil {
			return item.errorf("%s: %w", item.key, err)
		}
		if c.URL != "" && !sameOrigin(earlier.URL, c.URL) {
			if err := checkHeadersRestated(item, earlier.Headers); err != nil {
				return err
			}
		}
		services[item.key] = c
		s.commands = append(slices.Clip(s.commands), c.Command)
	}
	s.Services = services
	return nil
}

// merged returns a copy of an earlier layer's map, for a later layer to add to.
func merged[V any](earlier map[string]V) map[string]V {
	m := map[string]V{}
	maps.Copy(m, earlier)
	return m
}

var serviceKeys = map[string]func(*Service, value) error{
	"command":     func(c *Service, v value) error { return set(&c.Command, v, argv) },
	"url":         func(c *Service, v value) error { return set(&c.URL, v, serviceURL) },
	"openapi":     func(c *Service, v value) error { return set(&c.OpenAPI, v, location) },
	"env":         func(c *Service, v value) error { return namedValues(&c.Env, v, variableName) },
	"headers":     func(c *Service, v value) error { return headers(&c.Headers, v) },
	"timeout":     func(c *Service, v value) error { return set(&c.Timeout, v, value.duration) },
	"trust_hints": func(c *Service, v value) error { return set(&c.TrustHints, v, value.boolean) },
	"effects":     toolEffects,
}

var effectKeys = map[string]func(*Effect, value) error{
	"read":         func(e *Effect, v value) error { return set(&e.Read, v, value.boolean) },
	"approval":     func(e *Effect, v value) error { return set(&e.Approval, v, value.boolean) },
	"key_argument": func(e *Effect, v value) error { return set(&e.KeyArgument, v, value.word) },
	"key_ttl":      func(e *Effect, v value) error { return set(&e.KeyTTL, v, value.duration) },
	"lookup":       func(e *Effect, v value) error { return set(&e.Lookup, v, value.word) },
	"in_flight":    func(e *Effect, v value) error { return set(&e.InFlight, v, value.duration) },
	"key_header": func(e *Effect, v value) error {
		e.KeyHeader = v.text
		if !headerName.MatchString(v.text) {
			return v.bad("a header's name, such as Idempotency-Key")
		}
		return nil
	},
}

// noCredential refuses a value that is not plain text, or that the journal must not keep.
func noCredential(name string, v value) error {
	if v.shape != scalar {
		return v.errorf("expected one value; %s", quoteHint)
	}
	if err := CheckLiteral(name, v.text); err != nil {
		return v.errorf("%w", err)
	}
	return nil
}

// argv reads a program and its arguments: a list, or plain words on a line.
func argv(v value) ([]string, error) {
	items := v.many()
	if v.shape == scalar {
		if strings.ContainsAny(v.text, "'\"\\|&;<>`") {
			return nil, v.errorf("no shell reads this command; write it as a list, as in [python3, shop.py]")
		}
		items = nil
		for word := range strings.FieldsSeq(v.text) {
			items = append(items, value{where: v.where, text: word})
		}
	}
	var words []string
	var option string
	for _, item := range items {
		if err := noCredential(option, item); err != nil {
			return nil, err
		}
		words, option = append(words, item.text), ""
		if strings.HasPrefix(item.text, "-") {
			option = item.text
		}
	}
	if len(words) == 0 || strings.TrimSpace(words[0]) == "" {
		return nil, v.errorf("the command is blank; fill it in")
	}
	return words, nil
}

func location(v value) (string, error) {
	if err := noCredential("", v); err != nil {
		return "", err
	}
	return v.word()
}

func serviceURL(v value) (string, error) {
	url, err := location(v)
	if err != nil {
		return "", err
	}
	if !strings.HasPrefix(url, "http://") && !strings.HasPrefix(url, "https://") && !strings.HasPrefix(url, "$") {
		return "", v.bad("a URL that begins with http:// or https://")
	}
	return url, nil
}

func namedValues(into *map[string]string, v value, name *regexp.Regexp) error {
	if v.shape != mapping {
		return v.errorf("expected `NAME: value` pairs, as in `{TOKEN: $SHOP_TOKEN}`")
	}
	*into = merged(*into)
	for _, item := range v.items {
		if !name.MatchString(item.key) {
			return item.errorf("%q cannot be a name in %s", item.key, v.key)
		}
		if err := noCredential(item.key, item); err != nil {
			return err
		}
		(*into)[item.key] = item.text
	}
	return nil
}

// headers reads headers over those of an earlier layer. An empty value removes one of those.
func headers(into *map[string]string, v value) error {
	earlier := *into
	if err := namedValues(into, v, headerName); err != nil {
		return err
	}
	for _, item := range v.items {
		for name := range earlier {
			if !strings.EqualFold(name, item.key) { // HTTP ignores the case
				continue
			}
			delete(*into, name)
			delete(*into, item.key)
			if item.text != "" {
				(*into)[item.key] = item.text
			}
		}
	}
	return nil
}

func toolEffects(c *Service, v value) error {
	if v.shape != mapping {
		return v.errorf("expected a tool's name, a colon, and its effect, as in `orders: read`")
	}
	c.Effects = merged(c.Effects)
	for _, item := range v.items {
		if _, err := path.Match(item.key, ""); err != nil {
			return item.errorf("%q is not a glob; close its brackets", item.key)
		}
		effect := Effect{Read: item.text == "read"}
		if item.shape == mapping {
			if err := fields(item, &effect, effectKeys); err != nil {
				return err
			}
		} else if !effect.Read && item.text != "opaque" {
			return item.bad("an effect; write read, opaque, or settings such as {key_argument: key}")
		}
		if err := effect.Validate(); err != nil {
			return item.errorf("%s: %w", item.key, err)
		}
		c.Effects[item.key] = effect
	}
	return nil
}
