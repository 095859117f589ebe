package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A rule may read the world before it rules: whether an order is still pending, say. This file
// journals what it read, and has a call wait while that cannot be read. A call that has had to wait
// is judged again, and turns.go keeps the run's own effects from making a fact stale.

// A Fact is one call to a read tool that a rule made.
type Fact struct {
	Tool   string          `json:"tool"`
	Args   json.RawMessage `json:"args"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  string          `json:"error,omitempty"`
}

// RemarkFacts names the remark that holds a Judged.
const RemarkFacts = "facts"

// Judged is what the rules read in order to judge one call.
type Judged struct {
	Call  string `json:"call"`
	Facts []Fact `json:"facts"`
}

// noteFacts journals what a rule read for p. The remark is on disk no later than p's intent.
func (r *Run) noteFacts(p *Pending, facts []Fact) {
	if len(facts) == 0 {
		return
	}
	encoded, _ := json.Marshal(Judged{Call: p.Name, Facts: facts}) // a rule's facts are valid JSON
	r.record(Record{Kind: KindRemark, Call: RemarkFacts, Payload: encoded})
	for _, fact := range facts {
		p.facts = append(p.facts, callKey(fact.Tool, fact.Args, ""))
	}
	slices.Sort(p.facts)
	p.facts = slices.Compact(p.facts)
}

// reasonChanged reports whether a person approved p for another reason than the facts, or other runs, give by this time.
func (p *Pending) reasonChanged(why string) bool {
	return (len(p.facts) > 0 || p.second.why != "") && p.entry.approvedFor != asStored(p.Tool+why)
}

// quickPostponements is how often a call waits out a rate limit before its run may sleep. A call
// has few attempts while its run is awake, and hours' worth while it sleeps.
const quickPostponements = 3

// unjudged deals with a call whose rules ended in an error. It is not made, but an outage is no denial.
func (r *Run) unjudged(p *Pending, err error) {
	const why = "a rule could not be checked: "
	c := p.entry
	failure, _ := errors.AsType[*Failure](err)
	retry, _ := errors.AsType[*Retry](err)
	switch {
	case failure != nil && failure.Code != "":
		r.fail(p, &Failure{Code: failure.Code, Message: why + err.Error()}, Usage{})
	case retry == nil:
		r.deny(p, why+err.Error())
	case c.outOfAttempts():
		r.fail(p, &Failure{Code: retry.Code, Message: fmt.Sprintf("%s%s (gave up after %d attempts)", why, err, c.faults+c.parks+1)}, Usage{})
	default:
		pause := retry.After
		if pause <= 0 {
			pause = backoff(c.faults + c.parks)
		}
		r.withhold(p)
		r.record(Record{
			Kind: KindPostponed, Call: p.Name, Error: asStored(why + err.Error()), Code: asStored(retry.Code),
			Wake: time.Now().Add(pause).UnixMilli(), Park: retry.Park || retry.After > 0 && c.faults >= quickPostponements,
		})
		r.todo = append(r.todo, p)
	}
}
