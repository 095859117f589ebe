package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/text"
)

// An identity is an effect that the plan has named with once.
type identity struct {
	args    string // their digest
	result  json.RawMessage
	err     error
	pending bool
	sharers []request // of a result that is pending
}

func onceName(q request) string {
	quoted, _ := json.Marshal(q.Once) // a string always encodes
	return q.Tool + engine.OnceMark + digest(quoted)
}

// onlyOnce makes an effect once for its identity. A call with the same arguments
// shares the result, and one with others needs a person. One that fails leaves the
// identity free, though the next call begins in doubt if it may have happened.
// The engine holds the first call to what the other runs of the tree have done.
func (p *plan) onlyOnce(q request, tool service.Tool) {
	key := onceName(q)
	args := digest(q.Args)
	first := p.once[key]
	same := func(name string) bool { return strings.HasPrefix(name, key+"/"+args) }
	if earlier := p.repeats.identities[key]; first == nil && len(earlier) > 0 && !slices.ContainsFunc(earlier, same) {
		p.repeats.match(earlier[0]) // the person who is asked about this one knows of it
		first = &identity{}
	}
	switch {
	case first == nil:
		p.once[key] = &identity{args: args, pending: true}
		if p.OnceScope != "" && tool.Class.Irreversible() && len(p.repeats.identities[key]) == 0 {
			p.askOtherRuns(q, tool)
		} else {
			p.callFirst(q, tool, 0)
		}
	case first.args != args:
		p.again(q, tool, "with other arguments", p.forward(q))
	case first.pending:
		first.sharers = append(first.sharers, q)
	default:
		p.replyWithoutCall(q, first.result, first.err)
	}
}

// callFirst makes the call for an identity that is free, with the nth key that the whole tree of runs has for it.
//
// A receiver may answer a key with the refusal that it gave before. But another run may have had
// the effect under that key, so a repair moves on to the next only once this one is refused again.
func (p *plan) callFirst(q request, tool service.Tool, n int) {
	key := onceName(q)
	base := key + "/" + digest(q.Args)
	call := p.toolCall(q, tool, p.names.number(base))
	call.Retries = p.repeats.takeOpen(call.Name, key)
	if tool.Class.Irreversible() && !p.DryRun {
		call.Once = text.Head(q.Once, 200)
	}
	if tool.Class == engine.Keyed {
		call.Key = p.run.TreeKey(base + strings.Repeat("/next", n))
	}
	p.callTool(q, tool, call, func(call *engine.Pending) {
		if call.Refused() && call.Key != "" && n < p.repeats.repair && p.names.failed[base+"/1"] {
			p.callFirst(q, tool, n+1)
			return
		}
		p.settleIdentity(q, call)
	})
}

// settleIdentity gives the result of an identity's first call to all that asked for it.
func (p *plan) settleIdentity(q request, call *engine.Pending) {
	var result json.RawMessage
	err := call.Result(&result)
	p.repeats.keepIfUnsure(onceName(q), call)
	p.shareResult(q, result, err)
}

func (p *plan) shareResult(q request, result json.RawMessage, err error) {
	first := p.once[onceName(q)]
	if err != nil && engine.FailureCode(err) != engine.CodeBadResult {
		delete(p.once, onceName(q))
	}
	first.result, first.err = service.QuoteLongIntegers(result), err
	p.reply(q, first.result, err)
	for _, sharer := range first.sharers {
		p.replyWithoutCall(sharer, first.result, err)
	}
	first.pending, first.sharers = false, nil
}

// claimCalls begins the name of a call that asks what other runs have done for an identity.
const claimCalls = "claim"

// askOtherRuns makes the call for an identity, unless another run in its scope has.
// The question is asked afresh after a repair, since others may have acted while the run lay failed.
func (p *plan) askOtherRuns(q request, tool service.Tool) {
	name := p.names.number(fmt.Sprint(claimCalls, "/", p.repeats.repair))
	p.call(engine.Call{Name: name, Tool: program.ToolCache, Args: cached{Once: onceName(q)}, Free: true}, func(call *engine.Pending) {
		var other *otherCall
		switch err := call.Result(&other); {
		case err != nil:
			p.shareResult(q, nil, err)
		case other == nil:
			p.callFirst(q, tool, 0)
		case other.Done && other.Args == digest(q.Args):
			p.shareResult(q, other.Result, nil)
		case other.Done:
			p.again(q, tool, "with other arguments, in run "+other.Run, func(call *engine.Pending) { p.settleIdentity(q, call) })
		default:
			p.again(q, tool, "or is about to be, in run "+other.Run+", and may have happened", func(call *engine.Pending) { p.settleIdentity(q, call) })
		}
	})
}

// again asks a person whether an effect may happen a second time for its identity.
func (p *plan) again(q request, tool service.Tool, how string, then func(*engine.Pending)) {
	call := p.toolCall(q, tool, p.names.number(onceName(q)+"/"+digest(q.Args)))
	summary := fmt.Sprintf("%s has been called already for %q, %s. Approving calls it a second time, with:", tool.Name, text.Head(q.Once, 200), how)
	subject := engine.Subject{Summary: summary, Calls: []engine.QuotedCall{{Tool: tool.Name, Args: string(q.Args)}}}
	ask := engine.AskAbout(call.Name+"/again", engine.Approval, summary+" "+text.Head(string(q.Args), 2000), subject)
	ask.Final = true
	if p.DryRun {
		ask.StandIn = &engine.StandIn{Source: engine.MadeUp}
	}
	p.call(ask, func(verdict *engine.Pending) {
		if verdict.Result(nil) != nil {
			then(verdict) // the refusal is its result
			return
		}
		p.repeats.match(call.Name)
		p.call(call, then)
	})
}
