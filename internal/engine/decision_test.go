package engine

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/lapwing/lapwing/internal/journal"
)

func TestEachKindOfSSHKeyDecides(t *testing.T) {
	_, ed, errEd := ed25519.GenerateKey(rand.Reader)
	ec, errEC := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rs, errRSA := rsa.GenerateKey(rand.Reader, 2048)
	must(t, errors.Join(errEd, errEC, errRSA))
	for _, key := range []any{ed, ec, rs} {
		signer, err := ssh.NewSignerFromKey(key)
		must(t, err)
		subscene(t, signer.PublicKey().Type(), func(g *rig) {
			start := g.flow("main", nil, inTurn(Ask("a", Question, "which \xff?")))
			start.Approvers = slices.Concat([]string{"not a key"}, start.Approvers, listed(signer))
			g.make("r", start)
			g.drive("needs_human/question")
			must(g, g.Decide(g.Context(), "r", Decision{Request: "q1", Kind: Answer, Text: "this \xff"}, signer))
			equal(g, "answer", string(g.drive("succeeded/completed").Output), "\"this \uFFFD\"")
		})
	}
}

func TestSeveralRequestsAreDecidedTogether(t *testing.T) {
	scene(t, func(g *rig) {
		g.begin(nil, together(Ask("a", Approval, "a"), Ask("b", Approval, "b"), Ask("c", Approval, "c")))
		g.drive("needs_human/approval")
		d := Decision{Request: "q1", Kind: Approve}
		g.refused(g.Decide(g.Context(), "r", d, approver, "q9"), "q9")
		must(g, g.Decide(g.Context(), "r", d, approver, "q3"))
		s, err := g.Status("r")
		must(g, err)
		equal(g, "open", fmt.Sprint(len(s.Requests), " ", s.Requests[0].ID), "1 q2")
	})
}

func TestEachRequestTakesOnlyItsOwnVerdicts(t *testing.T) {
	for kind, takes := range map[Cause]map[DecisionKind]string{
		Approval: {Approve: "succeeded/completed", Reject: "failed/denied"},
		Question: {Answer: "succeeded/completed", Reject: "failed/denied"},
		Stalled:  {Answer: "succeeded/completed", Approve: "succeeded/completed", Reject: "failed/denied"},
		InDoubt:  {Done: "succeeded/completed", NotDone: "succeeded/completed"},
	} {
		for _, v := range []DecisionKind{Approve, Reject, Answer, Done, NotDone, "maybe"} {
			subscene(t, fmt.Sprint(kind, " ", v), func(g *rig) {
				c := Ask("a", kind, "?")
				if kind == InDoubt {
					g.tool("send", Tool{}, failing(1, errLost))
					c = call("a", "send")
				}
				g.begin(nil, inTurn(c))
				g.drive("needs_human/" + string(kind))
				err := g.Decide(g.Context(), "r", Decision{Request: "q1", Kind: v}, approver)
				if takes[v] == "" {
					g.refused(err, "cannot be settled")
				} else {
					must(g, err)
					g.drive(takes[v])
				}
			})
		}
	}
}

func TestDecideRefusesWhatSettlesNothing(t *testing.T) {
	scene(t, func(g *rig) {
		g.tool("send", Tool{}, failing(1, errLost))
		g.begin(nil, inTurn(call("a", "send")))
		g.drive("needs_human/in_doubt")
		before := g.dump("r")
		g.refused(g.Decide(g.Context(), "r", Decision{Request: "q1", Kind: Done}, stranger), "not signed by an approver")
		g.refused(g.Decide(g.Context(), "r", Decision{Request: "q2", Kind: Done}, approver), "no request q2")
		g.refused(g.Decide(g.Context(), "r", Decision{Request: "q1", Kind: Done, Result: "{"}, approver), "not JSON")
		err := g.Decide(g.Context(), "other", Decision{Request: "../r/q1", Kind: Done}, approver)
		equal(g, "a path to another run leads nowhere", errors.Is(err, journal.ErrNotFound), true)
		equal(g, "journal", g.dump("r"), before)
		g.decide("q1", Done)
		g.refused(g.Decide(g.Context(), "r", Decision{Request: "q1", Kind: NotDone}, approver), "already decided")
	})
}

// signedFor returns a decision that is sound for one request of one run.
func (g *rig) signedFor(id, request string, v DecisionKind, signer ssh.Signer) Decision {
	h, err := g.load(id)
	must(g, err)
	d := Decision{Request: request, Kind: v}
	must(g, h.sign(h.request(request), &d, signer))
	return d
}

func TestAForgedDecisionCountsForNothing(t *testing.T) {
	setUp := func(g *rig) {
		g.tool("pay", Tool{Approval: true}, echo)
		start := g.flow("main", nil, together(Call{Name: "a", Tool: "pay"}, Call{Name: "b", Tool: "pay"}))
		for _, id := range []string{"r", "twin"} {
			g.make(id, start)
			_, err := g.Drive(g.Context(), id, Options{})
			must(g, err)
		}
	}
	altered := func(request string, v DecisionKind, signer ssh.Signer, alter func(*Decision)) func(*rig) Decision {
		return func(g *rig) Decision {
			d := g.signedFor("r", request, v, signer)
			alter(&d)
			return d
		}
	}
	for name, forge := range map[string]func(*rig) Decision{
		"unsigned":            altered("q1", Approve, approver, func(d *Decision) { d.Signature = nil }),
		"a stranger's":        altered("q1", Approve, stranger, func(*Decision) {}),
		"in another's name":   altered("q1", Approve, stranger, func(d *Decision) { d.Signer = listed(approver)[0] }),
		"verdict changed":     altered("q1", Reject, approver, func(d *Decision) { d.Kind = Approve }),
		"text changed":        altered("q1", Approve, approver, func(d *Decision) { d.Text = "and more" }),
		"result changed":      altered("q1", Approve, approver, func(d *Decision) { d.Result = "1" }),
		"for another request": altered("q2", Approve, approver, func(d *Decision) { d.Request = "q1" }),
		"for another run":     func(g *rig) Decision { return g.signedFor("twin", "q1", Approve, approver) },
		"for an earlier run of this id": func(g *rig) Decision {
			earlier := newRig(g.T, g.TempDir())
			setUp(earlier)
			return earlier.signedFor("r", "q1", Approve, approver)
		},
	} {
		subscene(t, name, func(g *rig) {
			setUp(g)
			d := forge(g)
			g.post(d)
			equal(g, "requests", len(g.drive("needs_human/approval").Requests), 2)
			g.executed("")

			// Written straight into the journal, with a sound chain, it is damage.
			w, err := g.own(newHistory("r", nil))
			must(g, err)
			w.batch = append(w.batch, Record{Kind: KindDecision, Decision: &d})
			must(g, w.commit())
			w.release()
			_, err = g.Drive(g.Context(), "r", Options{})
			equal(g, "damaged", errors.Is(err, journal.ErrDamaged), true)
		})
	}
}

func (g *rig) post(d Decision) {
	body, err := json.Marshal(message{Decision: &d})
	must(g, err)
	_, err = g.disk.Post("r", body)
	must(g, err)
}

func TestADecisionCountsOnce(t *testing.T) {
	scene(t, func(g *rig) {
		g.tool("send", Tool{}, failing(9, errLost))
		g.begin(nil, inTurn(call("a", "send")))
		g.drive("needs_human/in_doubt")
		d := g.signedFor("r", "q1", NotDone, approver)
		for _, d.Request = range []string{"q1", "q1", "q2"} {
			g.post(d)
			g.drive("needs_human/in_doubt")
			g.executed("a a")
		}
	})
}

func TestADecisionReachesARunUnderWay(t *testing.T) {
	scene(t, func(g *rig) {
		g.begin(nil, together(Wait("w", time.Minute), Ask("a", Question, "which \xff?")))
		end := g.background(g.Context(), Options{})
		g.decide("q1", Answer)
		equal(g, "order", string(end("succeeded/completed").Output), `"a w"`)
	})
}
