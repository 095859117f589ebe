package retryafter

import (
	"net/http"
	"testing"
	"time"
)

// No header makes a wait negative or endless, and none but a rate limit's gives one.
func FuzzWait(f *testing.F) {
	f.Add(429, "1e400", "", "0", "1767225600000", "Thu, 01 Jan 2026 00:00:00 GMT")
	f.Add(403, "Fri, 31 Dec 9999 23:59:59 GMT", "NaN", "", "0001-01-01T00:00:00Z", "")
	f.Add(403, "", "-1", "0", "Inf", "")
	f.Fuzz(func(t *testing.T, status int, after, afterMillis, remaining, reset, date string) {
		header := http.Header{}
		header.Set("Retry-After", after)
		header.Set("Retry-After-Ms", afterMillis)
		header.Set("X-RateLimit-Remaining", remaining)
		header.Set("X-RateLimit-Reset", reset)
		header.Set("Date", date)
		now := time.Unix(1_767_225_600, 0)
		wait, limited := RateLimit(status, header, "", now)
		asked := Parse(header, now)
		if min(wait, asked) < 0 || max(wait, asked) > longestWait+time.Second || wait > 0 && !limited {
			t.Errorf("it waits %v or %v, and is limited: %v", wait, asked, limited)
		}
	})
}
