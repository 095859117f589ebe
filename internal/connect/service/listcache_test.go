package service

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/machine/cache"
	"github.com/lapwing/lapwing/internal/spec"
)

func TestACachedCatalogIsTheOneThatWouldBeMade(t *testing.T) {
	dir, cached := t.TempDir(), t.TempDir()
	bank, err := os.ReadFile("testdata/bank.yaml")
	must(t, err)
	const secret = `hunter2"hunter2`
	withSecret := `{"openapi": "3.0.0", "paths": {"/a": {"get": {"parameters": [{"in": "query", "name": "q", "schema": {"default": "hunter2\u0022hunter2"}}]}}}}`
	for _, c := range []struct {
		document string
		service  spec.Service
		uses     []string
		entries  int
	}{
		{document: string(bank), entries: 1},
		{document: string(bank), service: spec.Service{TrustHints: true}, entries: 1},
		{document: string(bank), service: spec.Service{Headers: map[string]string{"X-Trace": "$TOKEN"}}, entries: 2},
		{document: string(bank), uses: []string{"s.pay"}, entries: 3},
		{document: strings.ReplaceAll(string(bank), "amount", "sum"), entries: 4},
		{document: withSecret, entries: 4},
	} {
		must(t, os.WriteFile(filepath.Join(dir, "api"), []byte(c.document), 0o600))
		c.service.OpenAPI, c.service.URL = "api", "http://127.0.0.1:1"
		discover := func(kept *cache.Cache) string {
			pool := newPool(t, "TOKEN="+secret)
			pool.Cache = kept
			catalog, err := pool.DiscoverUsed(t.Context(), dir, map[string]spec.Service{"s": c.service}, c.uses)
			must(t, err)
			return string(encode(catalog))
		}
		want := discover(nil)
		like(t, discover(cache.New(cached)), want)
		like(t, discover(cache.New(cached)), want)
		entries, err := os.ReadDir(cached)
		must(t, err)
		if len(entries) != c.entries || strings.Contains(want, "hunter2") {
			t.Errorf("the cache has %d entries, and should have %d, after %s", len(entries), c.entries, want)
		}
	}
}

func TestOnlyTheToolsThatAreUsedAreListed(t *testing.T) {
	services := map[string]spec.Service{
		"s":      {OpenAPI: "bank.yaml", URL: "http://127.0.0.1:1", Effects: map[string]spec.Effect{"credit": {KeyArgument: "key", Lookup: "findPayment"}}},
		"unused": {Command: []string{"no-such-program"}},
	}
	discover := func(uses ...string) Catalog {
		catalog, err := newPool(t).DiscoverUsed(t.Context(), "testdata", services, uses)
		must(t, err)
		return catalog
	}
	all := discover("s.*")
	like(t, string(encode(discover("s.credit", "sh"))), string(encode(all.Only([]string{"s.credit"}))))
	like(t, fmt.Sprint(discover("s.misspelt").Names()), fmt.Sprint(all.Names()))
}
