package engine

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
)

// A Rule judges a call before it is made. An error denies, unless it is a *Retry, on which
// the call waits and is judged again, or a *Failure with a code, with which it fails.
type Rule func(ctx context.Context, d CallEvent) (Ruling, error)

// A Ruling is a rule's answer. The zero value allows.
type Ruling struct {
	Deny, Ask bool
	Reason    string
	// Facts are what it read, whatever it answered. See facts.go.
	Facts []Fact
}

// RuleDenial begins the error of a call that a rule denied. The reason follows.
const RuleDenial = "denied by a rule: "

// A CallEvent is a call to a tool, as rules see it.
type CallEvent struct {
	Run, Call, Tool string
	Args            json.RawMessage // absent when its end is told
	Local           bool            // it works inside the workspace
	// Approved is why the rules asked for a person, who has then approved the call.
	Approved string
	Over     bool // it has its receipt
	Failed   bool
	// InDoubt marks a failed call that may have happened all the same. Before its end, it
	// marks a retry that stands for such a call, whose tool and arguments it has.
	InDoubt bool
	Result  json.RawMessage

	reused bool // its result is that of a call in another run
}

// A RuleCopy judges as a run's Rule does, by a history of its own.
type RuleCopy struct {
	Rule    Rule
	Observe func(CallEvent)
	Close   func()
}

// A runRule is the Rule of one run's toolbox.
type runRule struct {
	run   string
	judge Rule
	copy  func() RuleCopy
}

// ruleChain are the rules of a run and of every run above it, and their observers.
type ruleChain struct {
	rules     []runRule
	observers []func(CallEvent)
}

func (o ruleChain) observe(d CallEvent) {
	for _, observe := range o.observers {
		observe(d)
	}
}

// observe tells the observers of one of the run's own calls.
func (r *Run) observe(d CallEvent) {
	if c := r.calls[d.Call]; c != nil && !d.Over {
		d.InDoubt = c.inherited > 0
	}
	r.ruleChain.observe(d)
}

// observeNotDone tells them that p has not happened, unless it is to be sent again without being judged.
func (r *Run) observeNotDone(p *Pending) {
	if !p.permitted {
		r.observe(notDoneEvent(r.id, p.Name, p.entry.tool))
	}
}

// with adds those of a run's own toolbox.
func (o ruleChain) with(run string, toolbox Toolbox) ruleChain {
	if toolbox.Rule != nil {
		o.rules = append(slices.Clip(o.rules), runRule{run, toolbox.Rule, toolbox.CopyRule})
	}
	if toolbox.Observe != nil {
		o.observers = append(slices.Clip(o.observers), toolbox.Observe)
	}
	return o
}

// observePast tells an observer what a run, and those beneath it, have done so far.
// What a preview has done counts only within it.
func (e *Engine) observePast(id string, inPreview bool, observe func(CallEvent)) error {
	begun := map[[2]string]string{}             // each call's tool
	asked := map[[2]string]*Request{}           // one that then begins was approved
	doubted := map[[2]string]CallEvent{}        // by request: what it would mean that its call did not happen
	withheld := map[[2]string]json.RawMessage{} // arguments
	skip := func(s Start) bool { return s.Preview && !inPreview }
	return e.walkTree(id, skip, func(run string, r Record) {
		call := [2]string{run, r.Call}
		switch {
		case IsClosing(r.Call), r.Child != "":
		case r.Kind == KindRequest:
			asked[call] = r.Request
			if r.Request.Kind == InDoubt {
				doubted[[2]string{run, r.Request.ID}] = notDoneEvent(run, r.Call, r.Tool)
			}
		case r.Kind == KindDecision && r.Decision.Kind == NotDone:
			if event, known := doubted[[2]string{run, r.Decision.Request}]; known {
				observe(event)
			}
		case r.Kind == KindWithheld:
			withheld[call] = r.Payload
		case r.Kind == KindAbsent:
			observe(notDoneEvent(run, r.Call, begun[call]))
		case r.Kind == KindReopen, r.Kind == KindIntent && !slices.Contains([]string{ToolTimer, ToolNote, ToolPerson}, r.Tool):
			begun[call] = r.Tool
			observe(CallEvent{
				Run: run, Call: r.Call, Tool: r.Tool, Args: r.Payload,
				Approved: asked[call].rulesReason(), InDoubt: r.Kind == KindReopen, reused: r.StandIn == Reused,
			})
		case r.Kind == KindReceipt:
			if begun[call] != "" {
				observe(r.endEvent(run))
			}
			if r.MadeBy != "" {
				begin, end := r.sharedEvents(withheld[call])
				if !strings.HasPrefix(begin.Run+"/", id+"/") { // or else this walk comes to it
					observe(begin)
					observe(end)
				}
			}
			delete(withheld, call)
			delete(begun, call)
			delete(asked, call)
		}
	})
}

// needsApproval follows the tool's name in a request for approval. The rules' reason, if any, comes after it.
const needsApproval = " needs approval"

// withReason adds a rule's reason to why a call needs approval. A person is shown those of every run above the call.
func withReason(why, reason string) string {
	switch {
	case why == "", why == needsApproval:
		return needsApproval + ": " + reason
	case strings.HasSuffix(why, ": "+reason), strings.HasSuffix(why, "\n"+reason):
		return why
	}
	return why + "\n" + reason
}

// rulesReason returns why the rules raised q, if they did.
func (q *Request) rulesReason() string {
	if q == nil || q.Kind != Approval {
		return ""
	}
	_, reason, _ := strings.Cut(q.Text, needsApproval+": ")
	return reason
}

// endEvent is the end of the call whose receipt r is.
func (r Record) endEvent(run string) CallEvent {
	return CallEvent{Run: run, Call: r.Call, Tool: r.Tool, Over: true, Failed: r.Error != "" && r.Code != CodeBadResult, InDoubt: r.Doubt, Result: r.Payload}
}

// notDoneEvent ends the attempts in doubt that a lookup or a person has found not to have happened. The call may begin again.
func notDoneEvent(run, call, tool string) CallEvent {
	return CallEvent{Run: run, Call: call, Tool: tool, Over: true, Failed: true}
}
