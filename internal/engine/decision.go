package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
)

// A Request is something that only a person can settle.
type Request struct {
	// ID is "q1", or "2/q1" as seen from the parent of the child run that made it.
	ID   string          `json:"id"`
	Kind Cause           `json:"kind"`
	Text string          `json:"text"`
	Call string          `json:"call,omitempty"`
	Tool string          `json:"tool,omitempty"`
	Args json.RawMessage `json:"args,omitempty"`
	// Subject is set if there is more to look at than Text holds.
	Subject *Subject `json:"subject,omitempty"`
	// List is set if the request is to sign one.
	*List
}

// A DecisionKind is a person's answer to a request.
type DecisionKind string

// The kinds of decision. Done and NotDone say whether an effect in doubt happened.
const (
	Approve DecisionKind = "approve"
	Reject  DecisionKind = "reject"
	Answer  DecisionKind = "answer"
	Done    DecisionKind = "done"
	NotDone DecisionKind = "not_done"
)

var decisionKinds = map[Cause][]DecisionKind{
	Approval: {Approve, Reject},
	Question: {Answer, Reject},
	Stalled:  {Answer, Approve, Reject},
	InDoubt:  {Done, NotDone},
}

// Takes reports whether v is an answer to requests of this kind.
func (q Request) Takes(v DecisionKind) bool { return slices.Contains(decisionKinds[q.Kind], v) }

// A Decision is a person's signed answer to one request.
type Decision struct {
	Request   string       `json:"request"`
	Kind      DecisionKind `json:"verdict"`
	Text      string       `json:"text,omitempty"`   // an answer, or a reason
	Result    string       `json:"result,omitempty"` // for Done: the call's result, as JSON
	Struck    []int        `json:"struck,omitempty"` // for Approve: the entries of a list that are left out, from 1
	Signer    string       `json:"signer"`           // the public key
	Signature []byte       `json:"signature"`
}

// A request is a Request as the history keeps it.
type request struct {
	Request
	entry    *entry
	decision *Decision
	payload  json.RawMessage // its arguments or its list, until it is decided

	// All that is kept of a list once it is decided.
	keys    []string
	strikes map[string][]bool // see strikeOrder
	preview string
	further bool
	repairs int // of its run, before it was raised
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// signed returns the bytes that a decision's signature covers. They hold the
// run's seed and the whole request, so the signature is good for nothing else.
func (h *history) signed(q *request, d *Decision) []byte {
	signed := ssh.Marshal(struct{ Purpose, Seed, Run, ID, Kind, Text, Call, Tool, Args, Verdict, Answer, Result string }{
		"lapwing decision 1", h.start.Seed, h.id, q.ID, string(q.Kind), q.Text, q.Call, q.Tool, string(q.payload),
		string(d.Kind), d.Text, d.Result,
	})
	if q.Subject != nil {
		signed = append(signed, q.Subject.signed()...)
	}
	if len(d.Struck) > 0 {
		signed = fmt.Append(signed, "struck", d.Struck)
	}
	return signed
}

func (h *history) sign(q *request, d *Decision, signer ssh.Signer) (err error) {
	d.Signer, d.Signature, err = sign(signer, h.signed(q, d))
	return err
}

// check returns the request that d settles, or why it settles none.
func (h *history) check(d *Decision) (*request, error) {
	q := h.request(d.Request)
	switch {
	case q == nil:
		return nil, fmt.Errorf("run %s has no request %s", h.id, d.Request)
	case q.decision != nil:
		return nil, fmt.Errorf("request %s is already decided", q.ID)
	case q.entry.request != q:
		return nil, fmt.Errorf("request %s is closed: its call ended without it", q.ID)
	case !q.Takes(d.Kind):
		return nil, fmt.Errorf("request %s (%s) cannot be settled by %s", q.ID, q.Kind, d.Kind)
	case d.Result != "" && !json.Valid([]byte(d.Result)):
		return nil, errors.New("the result is not JSON")
	case len(d.Struck) > 0 && (q.List == nil || d.Kind != Approve):
		return nil, fmt.Errorf("only an approval of a list of effects can strike some out, and request %s is not being approved as one", q.ID)
	case len(d.Struck) > 0 && (slices.Min(d.Struck) < 1 || slices.Max(d.Struck) > len(q.keys)):
		return nil, fmt.Errorf("the effects of request %s are numbered from 1 to %d", q.ID, len(q.keys))
	}
	key, trusted := h.start.approver(d.Signer)
	if !trusted {
		return nil, fmt.Errorf("the decision is not signed by an approver of run %s", h.id)
	}
	if !verify(key, h.signed(q, d), d.Signature) {
		return nil, fmt.Errorf("the signature is not for this decision on request %s", q.ID)
	}
	return q, nil
}

// request finds a request by its id, which is "q" and its place among them.
func (h *history) request(id string) *request {
	if n, _ := strconv.Atoi(strings.TrimPrefix(id, "q")); n >= 1 && n <= len(h.requests) && h.requests[n-1].ID == id {
		return h.requests[n-1]
	}
	return nil
}

func (h *history) applyRequest(r *Record) error {
	q := &request{Request: *r.Request, entry: h.entry(r.Call), payload: r.Payload}
	q.Call, q.Tool, q.Args = r.Call, r.Tool, r.Payload
	list, err := ListIn(*r)
	if err != nil {
		return err
	}
	q.List = list
	if list != nil {
		q.Args, q.preview, q.further, q.repairs = nil, list.Preview, r.Further, h.repair.Number
		q.keys = make([]string, len(list.Effects))
		for i, effect := range list.Effects {
			q.keys[i] = effect.Key()
		}
	}
	q.entry.request = q
	h.requests = append(h.requests, q)
	return nil
}

func (h *history) applyDecision(d *Decision) error {
	q, err := h.check(d)
	if err != nil {
		return err
	}
	q.decision, h.since.decided = d, true
	c := q.entry
	switch d.Kind {
	case NotDone:
		h.neverHappened(c)
		c.resetAttempts()
	case Approve:
		c.approved, c.approvedFor = digest(q.Args), q.Text
	}
	if len(d.Struck) > 0 {
		q.strikes = strikesIn(q, d.Struck)
	}
	q.List, q.payload = nil, nil
	return nil
}

// pending returns the undecided requests of the run and of the runs beneath it.
func (h *history) pending() []Request {
	var pending []Request
	for _, q := range h.requests {
		if q.decision == nil && q.entry.request == q {
			pending = append(pending, q.Request)
		}
	}
	for _, child := range h.openChildren() {
		for _, q := range child.pending() {
			q.ID = strings.TrimPrefix(child.id, h.id+"/") + "/" + q.ID
			pending = append(pending, q)
		}
	}
	return pending
}

func (w *writer) raise(call, tool string, args json.RawMessage, kind Cause, text string, b builtin) {
	q := &Request{ID: fmt.Sprintf("q%d", len(w.requests)+1), Kind: kind, Text: asStored(text), Subject: b.subject.stored()}
	w.record(Record{Kind: KindRequest, Call: call, Tool: tool, Payload: args, Request: q, Further: b.ahead != nil})
}

// ask has a call wait for a person.
func (r *Run) ask(p *Pending, kind Cause, text string) {
	if r.closing { // nobody would come to answer
		r.fail(p, &Failure{Message: text}, Usage{})
		return
	}
	r.withhold(p)
	if !r.replaying() {
		r.raise(p.Name, p.Tool, p.args, kind, text, p.builtin)
	}
	r.blocked = append(r.blocked, p)
}

func rejection(d *Decision) string {
	return strings.TrimSuffix("rejected by a person: "+d.Text, ": ")
}

// decided holds a call back while a person has yet to answer for it, and then
// acts on what they said.
func (r *Run) decided(p *Pending) bool {
	q := p.entry.request
	switch {
	case q == nil:
		return true
	case q.decision == nil && r.failing && q.Kind != InDoubt:
		r.deny(p, "the run failed before anyone decided")
	case q.decision == nil:
		r.blocked = append(r.blocked, p)
	case q.decision.Kind == Reject:
		r.deny(p, rejection(q.decision))
	case q.decision.Kind == Done:
		r.finish(p, Record{Payload: json.RawMessage(q.decision.Result), Usage: p.entry.reserved})
	case p.builtin.ask != "":
		r.succeed(p, Reply{Value: q.decision.Text})
	case q.decision.Kind == NotDone:
		r.observeNotDone(p)
		return true
	default: // approved
		return true
	}
	return false
}
