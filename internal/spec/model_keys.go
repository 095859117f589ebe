package spec

import (
	"slices"
	"strings"
	"unicode"
)

// configModels reads what lapwing.yaml knows of models, key by key over those already there.
func (s *Spec) configModels(v value) error {
	if v.shape != mapping {
		return v.errorf("expected a model's name, a colon, and its facts, as in `compat/llama: {context: 8192}`")
	}
	models := merged(s.Models)
	for _, item := range v.items {
		provider, _, found := strings.Cut(item.key, "/")
		if !found || !slices.Contains(s.known.Providers, provider) {
			return item.errorf("%q is not PROVIDER/NAME, where the provider is one of %s", item.key, strings.Join(s.known.Providers, ", "))
		}
		known := modelKeys
		if provider != CLIProvider {
			known = httpModelKeys
		}
		facts := models[item.key]
		earlier := facts.Endpoint
		if err := fields(item, &facts, known); err != nil {
			return err
		}
		if !sameOrigin(earlier.URL, facts.Endpoint.URL) {
			if err := checkEndpointRestated(item, earlier); err != nil {
				return err
			}
		}
		models[item.key] = facts
	}
	s.Models = models
	return nil
}

// The fewest tokens that a model may be said to take, and to give.
const (
	minContext = 2000
	minOutput  = 64
)

var modelKeys = map[string]func(*ModelFacts, value) error{
	"price":      price,
	"context":    func(f *ModelFacts, v value) error { return set(&f.Context, v, tokens(minContext)) },
	"max_output": func(f *ModelFacts, v value) error { return set(&f.MaxOutput, v, tokens(minOutput)) },
}

// httpModelKeys is all that can be said of a model that Lapwing itself sends requests to.
var httpModelKeys = with(modelKeys, map[string]func(*ModelFacts, value) error{
	"url":     func(f *ModelFacts, v value) error { return set(&f.Endpoint.URL, v, serviceURL) },
	"key":     func(f *ModelFacts, v value) error { return set(&f.Endpoint.KeyVariable, v, keyVariable) },
	"headers": modelHeaders,
})

func tokens(least int64) func(value) (int64, error) {
	return func(v value) (int64, error) { return v.count(least) }
}

// keyVariable wants the dollar sign, since some keys would pass for a variable's name.
func keyVariable(v value) (string, error) {
	if v.shape == scalar && v.text == "" { // a profile removes the key
		return "", nil
	}
	names := VariablesIn(v.text)
	if len(names) != 1 || variable.FindString(v.text) != v.text {
		return "", v.errorf("the journal would keep a key; put it in an environment variable, and write $NAME here")
	}
	if err := checkSecretVariables(names...); err != nil {
		return "", v.errorf("%w", err)
	}
	return names[0], nil
}

func modelHeaders(f *ModelFacts, v value) error {
	if err := headers(&f.Endpoint.Headers, v); err != nil {
		return err
	}
	for _, item := range v.items {
		if strings.ContainsFunc(strings.TrimSpace(item.text), unicode.IsControl) {
			return item.errorf("a header's value must be one line of text")
		}
		if err := checkHeader(item.key, item.text); err != nil {
			return item.errorf("%w", err)
		}
	}
	return nil
}

// price reads US dollars a million tokens. Cached input costs as other input unless it says otherwise.
func price(f *ModelFacts, v value) error {
	given := map[string]float64{}
	rate := func(given map[string]float64, v value) error {
		v.text = strings.TrimPrefix(strings.TrimSpace(v.text), "$")
		n, err := v.number()
		if err != nil || *n < 0 || *n > 1e6 {
			return v.bad("a price in US dollars a million tokens, such as 3 or 0.25")
		}
		given[v.key] = *n
		return nil
	}
	err := fields(v, given, map[string]func(map[string]float64, value) error{"input": rate, "output": rate, "cache_read": rate, "cache_write": rate})
	for _, key := range []string{"input", "output", "cache_read", "cache_write"} {
		if _, ok := given[key]; !ok && strings.HasPrefix(key, "cache") {
			given[key] = given["input"]
		} else if !ok && err == nil {
			err = v.errorf("the price has no %s; give both, as in {input: 3, output: 15}", key)
		}
	}
	f.Price = &Price{Input: given["input"], Output: given["output"], CacheRead: given["cache_read"], CacheWrite: given["cache_write"]}
	return err
}
