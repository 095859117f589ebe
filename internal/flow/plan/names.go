package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// names gives calls their identities: what is called, a hash of the arguments,
// and the occurrence among identical calls. Position has no part in it, so an
// edited plan still finds its receipts.
type names struct {
	// count has how often each base has been numbered. It drops one that has had few calls
	// when they are over, since started can tell of those in far less memory.
	count   map[string]int
	started func(call string) bool
	// failed holds the calls and children that had failed by the last repair.
	// Their numbers are passed over, so each is made again as a call of its own.
	failed map[string]bool
	// scope sets apart the calls of verify, which no receipt from before a repair may answer.
	scope string
}

func (n *names) next(what string, args json.RawMessage) string {
	return n.number(what + "/" + n.scope + digest(args))
}

func (n *names) number(base string) string {
	count, counted := n.count[base]
	for {
		count++
		name := numbered(base, count)
		if !n.failed[name] && (counted || !n.started(name)) {
			n.count[base] = count
			return name
		}
	}
}

func numbered(base string, count int) string { return base + "/" + strconv.Itoa(count) }

// fewCalls is the most that are quick to count again, one by one.
const fewCalls = 8

// forget is told of each call that is over.
func (n *names) forget(call string) {
	base := baseOf(call)
	count := n.count[base]
	if count == 0 || count > fewCalls {
		return
	}
	for i := 1; i <= count; i++ {
		if name := numbered(base, i); name != call && !n.failed[name] && !n.started(name) { // it was given out, and is held back
			return
		}
	}
	delete(n.count, base)
}

// baseOf returns a call's name without its number.
func baseOf(name string) string { return name[:max(strings.LastIndexByte(name, '/'), 0)] }

// digest is the same for JSON that differs only in the order of its keys: it is a
// hash of the canonical form of RFC 8785.
func digest(args json.RawMessage) string {
	canonical := jsontext.Value(args).Clone()
	_ = canonical.Canonicalize() // what has no such form, such as half a surrogate pair, stays as it is
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:12])
}

// What returns what a call of a plan is a call of: "shop.refund", "infer", "log".
func What(call string) string {
	what, _, _ := strings.Cut(call, "/")
	return what
}
