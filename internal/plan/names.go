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
	count map[string]int
	// failed holds the calls and children that had failed by the last repair.
	// Their numbers are passed over, so each is made again as a call of its own.
	failed map[string]bool
	// retries holds the names that stand for them.
	retries map[string]bool
}

func (n *names) next(what string, args json.RawMessage) string {
	return n.number(what + "/" + digest(args))
}

func (n *names) number(base string) string {
	for retry := false; ; retry = true {
		n.count[base]++
		name := base + "/" + strconv.Itoa(n.count[base])
		if !n.failed[name] {
			if retry {
				n.retries[name] = true
			}
			return name
		}
	}
}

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
