package model

import "time"

// An ErrorKind says what to do about an Error.
type ErrorKind string

// The kinds, with what to do about each.
const (
	BadKey      ErrorKind = "bad_key"      // no key, a wrong one, or no credit: stop
	Overflow    ErrorKind = "overflow"     // the request exceeds the context: compact
	RateLimited ErrorKind = "rate_limited" // wait, for RetryAfter if it is set
	Transient   ErrorKind = "transient"    // the provider or the connection failed: try again
	Invalid     ErrorKind = "invalid"      // the request or the model's name is wrong: stop
)

// An Error is a failed attempt. No key appears in it.
type Error struct {
	Kind       ErrorKind     `json:"kind,omitempty"`
	Message    string        `json:"message,omitempty"`
	RetryAfter time.Duration `json:"retry_after,omitempty"`
	// Usage is known to be spent. More may be, unless Unbilled says that
	// surely nothing was.
	Usage    Usage `json:"usage,omitzero"`
	Unbilled bool  `json:"unbilled,omitempty"`
}

func (e *Error) Error() string { return e.Message }
