package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// An effect that has an identity (Call.Once) is made once in a tree of runs. A flow knows what its
// own run has done. This file tells a call what the other runs have. Calls with one identity take
// turns (turns.go), so each finds how the one before it ended, and no other call waits for them.

// OnceMark is in the name of every call that has an identity: TOOL/once-ID/ARGUMENTS/N, where
// ID and ARGUMENTS are digests. The journal has the identity nowhere else.
const OnceMark = "/once-"

// SplitOnce returns the identity and the digest of the arguments in a call's name, if it has them.
func SplitOnce(call string) (identity, args string, ok bool) {
	tool, rest, ok := strings.Cut(call, OnceMark)
	if !ok {
		return "", "", false
	}
	id, rest, _ := strings.Cut(rest, "/")
	args, _, _ = strings.Cut(rest, "/")
	return tool + OnceMark + id, args, true
}

// identityOf is SplitOnce for a call to a tool. A request that is named after such a call has no identity.
func identityOf(tool, call string) (identity, args string) {
	if rest, ok := strings.CutPrefix(call, tool); ok && strings.HasPrefix(rest, OnceMark) {
		identity, args, _ = SplitOnce(call)
	}
	return identity, args
}

// An identityTable has what a tree of runs has done for each identity. A preview has its own, since nothing
// in it happens. It is read from the journal when a call first needs it, and each commit then adds to it.
type identityTable struct {
	root    string
	preview bool

	mu    sync.Mutex
	calls map[string][]*onceCall // by identity; nil until it is read
}

// A onceCall is a call for an identity that is under way, has happened, or may have.
type onceCall struct {
	run, name string
	args      string // their digest
	key       string
	sent      int64
	doubt     bool    // an attempt ended in an error, and may have happened
	receipt   *Record // if it has happened
}

// openIdentities gives the run the table of the run above it, or a new one.
func (r *Run) openIdentities() {
	switch a := r.account; {
	case a.identities != nil:
	case a.parent != nil && a.parent.identities.preview == r.start.Preview:
		a.identities = a.parent.identities
	default:
		a.identities = &identityTable{root: r.id, preview: r.start.Preview}
	}
}

// committed takes in records that have just been put on disk. The first reading may have seen them too.
func (t *identityTable) committed(run string, records []Record) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.calls == nil {
		return
	}
	for _, r := range records {
		t.note(run, r)
	}
}

func (t *identityTable) note(run string, r Record) {
	identity, args := identityOf(r.Tool, r.Call)
	if identity == "" {
		return
	}
	calls := t.calls[identity]
	name := cmp.Or(r.Retries, r.Call) // a retry takes the place of the call that it follows
	i := slices.IndexFunc(calls, func(c *onceCall) bool { return c.run == run && c.name == name })
	switch {
	case r.Kind == KindIntent && i < 0 && (t.preview || r.Class.Irreversible()):
		t.calls[identity] = append(calls, &onceCall{run: run, name: r.Call, args: args, key: r.Key, sent: r.At})
	case i < 0:
	case r.Kind == KindReopen:
		calls[i].name = r.Call
	case r.Kind == KindIntent && (r.Key != calls[i].key || args != calls[i].args):
		calls[i].args, calls[i].key, calls[i].sent = args, r.Key, r.At
	case r.Kind != KindReceipt:
	case r.Error == "" || r.Code == CodeBadResult:
		calls[i].receipt = &Record{Payload: bytes.Clone(r.Payload), Error: r.Error, Code: r.Code}
	case r.Doubt:
		calls[i].doubt = true
	default:
		t.calls[identity] = slices.Delete(calls, i, i+1)
	}
}

// inOtherRuns returns the calls for p's identity that have happened in other runs, or may have.
// If the journal cannot be read, the run stops.
func (r *Run) inOtherRuns(p *Pending) (others []onceCall) {
	t := r.account.identities
	if t.root == r.id && len(r.children) == 0 { // as in most plans, which so never read their journal for this
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.calls == nil {
		t.calls = map[string][]*onceCall{}
		apart := func(s Start) bool { return s.Preview != t.preview }
		if err := r.engine.walkTree(t.root, apart, t.note); err != nil {
			t.calls = nil
			r.err = cmp.Or(r.err, err)
		}
	}
	identity, _ := identityOf(p.Tool, p.Name)
	for _, c := range t.calls[identity] {
		if c.run != r.id && (c.receipt != nil || c.doubt) {
			others = append(others, *c)
		}
	}
	return others
}

// heedsOtherRuns is false for a call whose own attempt is in doubt, since that has kept its turn.
func (r *Run) heedsOtherRuns(p *Pending) bool {
	return p.Once != "" && p.entry.lost() == 0 && !r.replaying()
}

// shareResult ends p with the result that another run has for the same call, and reports whether it did.
// A retry in doubt has it only if they have one key. Otherwise there may have been two effects.
func (r *Run) shareResult(p *Pending) bool {
	if !r.heedsOtherRuns(p) {
		return false
	}
	c := p.entry
	_, args := identityOf(p.Tool, p.Name)
	for _, other := range r.inOtherRuns(p) {
		if other.receipt != nil && other.args == args && (c.unknown == 0 || c.class == Keyed && c.key == other.key) {
			receipt := *other.receipt
			receipt.StandIn = Reused
			if c.attempts == 0 {
				receipt.MadeBy = other.run + " " + other.name
				r.observeShared(p, receipt)
			}
			r.finish(p, receipt)
			return true
		}
	}
	return false
}

// observeShared tells the observers of the call whose result p gets, in place of p. One that has heard of it already so counts it once.
func (r *Run) observeShared(p *Pending, receipt Record) {
	r.withhold(p) // a resume needs the arguments
	if p.permitted {
		p.permitted = false
		r.observe(notDoneEvent(r.id, p.Name, p.Tool))
	}
	receipt.Tool = p.Tool
	begin, end := receipt.sharedEvents(p.args)
	r.ruleChain.observe(begin)
	r.ruleChain.observe(end)
}

// sharedEvents are the beginning and the end of the call that a receipt has its result from.
func (r Record) sharedEvents(args json.RawMessage) (begin, end CallEvent) {
	run, call, _ := strings.Cut(r.MadeBy, " ")
	end = r.endEvent(run)
	end.Call = call
	return CallEvent{Run: run, Call: call, Tool: r.Tool, Args: args}, end
}

// stillToDo lets a call go on once it has the turn for its identity, unless the call before it has
// had the effect by then. If it could be a second effect all the same, permit asks a person.
func (r *Run) stillToDo(p *Pending) bool {
	if !r.heedsOtherRuns(p) {
		return true
	}
	p.identity, _ = identityOf(p.Tool, p.Name)
	if r.start.Preview { // it waits for nothing real, and nothing real for it
		p.identity += " " + r.account.identities.root
	}
	if !r.takeIdentity(p) || r.shareResult(p) {
		return false
	}
	second := r.whySecond(p)
	p.permitted = p.permitted && second == p.second
	p.second = second
	return r.err == nil
}

// A secondEffect says why a call could be the second effect for its identity.
type secondEffect struct {
	why     string
	inDoubt bool // the first may or may not have happened, which no preview can have shown
}

// whySecond says why p could be a second effect for its identity, if it could. A doubt comes before any other reason.
func (r *Run) whySecond(p *Pending) (second secondEffect) {
	for _, other := range r.inOtherRuns(p) {
		age := time.Since(time.UnixMilli(other.sent))
		keyIsKept := age >= 0 && age < cmp.Or(p.tool.KeyTTL, DefaultKeyTTL)
		if p.tool.Class == Keyed && other.key == r.keyFor(p) && keyIsKept { // its receiver drops a duplicate
			continue
		}
		where := "run " + other.run
		if r.defersApproval(p) { // the runs of a preview are not the real ones
			where = "another run"
		}
		const why = "%s has called it already for %q, %s. Approving calls it a second time"
		if other.receipt == nil {
			return secondEffect{why: fmt.Sprintf(why, where, p.Once, "and may have happened"), inDoubt: true}
		}
		second.why = cmp.Or(second.why, fmt.Sprintf(why, where, p.Once, "with other arguments"))
	}
	return second
}
