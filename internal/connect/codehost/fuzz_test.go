package codehost

import (
	"net/url"
	"strings"
	"testing"
)

// A remote's or an issue's URL gives a server with no login in it, and a repository whose web address means the same.
func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"git@github.com:o/n.git", "https://u:p@Host:8443/sub/o/n/issues/12#c", "ssh://git@[::1]:22/o/n", "[a]:o/n", "ssh://:]:/o/n", "http://h/o/%2e%2e"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		a, err := parseAddress(raw)
		if issue, _, notIssue := parseIssue(raw, address{}, errAddress); notIssue == nil {
			a, err = issue, nil
		}
		if err != nil {
			return
		}
		web := a.server() + "/" + a.owner + "/" + a.name
		u, err := url.Parse(web)
		if err != nil || u.User != nil || u.RawQuery+u.Fragment != "" || strings.Contains(u.Path+"/", "/../") {
			t.Fatalf("%+v is at %s: %v", a, web, err)
		}
		again, err := parseAddress(web + ".git")
		if err != nil || again.owner != a.owner || again.name != a.name || again.server() != a.server() {
			t.Fatalf("%+v is at %s, which is %+v: %v", a, web, again, err)
		}
	})
}
