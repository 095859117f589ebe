package web

import (
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
)

const maxBody = 1 << 20

// With Trusted Types required and no policy allowed, no string can become markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

var headers = map[string]string{
	"Content-Security-Policy":      policy,
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"Referrer-Policy":              "no-referrer",
	"Cache-Control":                "no-store",
}

// sameOriginOnly turns away other sites, whether they come by their own origin or by a
// name that they have pointed at this machine.
func sameOriginOnly(public []*url.URL, next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	names := []string{"localhost"}
	for _, address := range public {
		names = append(names, address.Hostname())
		// A proxy may put its own Host on a request. parsePublicURL has checked the origin.
		_ = origins.AddTrustedOrigin(address.Scheme + "://" + address.Host)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		host := (&url.URL{Host: r.Host}).Hostname()
		if _, err := netip.ParseAddr(host); err != nil && !slices.Contains(names, strings.ToLower(host)) {
			complain(w, http.StatusForbidden, "the page is served only by IP address, as localhost, or at the address that `lapwing serve --public-url` gives")
		} else if err := origins.Check(r); err != nil {
			complain(w, http.StatusForbidden, err.Error())
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

// parsePublicURL reads the address at which a tunnel or proxy offers the page.
func parsePublicURL(given string) (*url.URL, error) {
	u, err := url.Parse(given)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(given, "?#") {
		return nil, engine.Refuse("--public-url: give an address such as https://lapwing.example.com, with no login, query or fragment")
	}
	if strings.Trim(u.Path, "/") != "" {
		return nil, engine.Refuse("--public-url: give the page a host name or port of its own, with no path: every other page at %s could read its token", u.Host)
	}
	u.Host = strings.ToLower(u.Host)
	return u, nil
}

// withToken asks for the token in a header. A cookie would go to every port of
// the host, and so to any server that an agent starts there.
func withToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			complain(w, http.StatusUnauthorized, "send the token of this `lapwing serve`, as Authorization: Bearer TOKEN")
			return
		}
		next.ServeHTTP(w, r)
	})
}
