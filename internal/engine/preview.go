package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A preview is a tree of runs in which no effect is executed. Each goes down the call path as far
// as its intent, and gets a stand-in for its result. list.go holds a run to the list that comes of it.

// A StandIn is the result of a call that is judged, journaled and not made.
type StandIn struct {
	Result any
	Source StandInSource

	failure *Failure // in place of a result, if the call that is reused failed
}

// A StandInSource says where a stand-in came from.
type StandInSource string

// The sources.
const (
	MadeUp StandInSource = "made_up" // by Lapwing
	Mocked StandInSource = "mocked"  // by the user
	Reused StandInSource = "reused"  // from the same call in another run
)

// Previewing reports whether the run is a preview, or is beneath one.
func (r *Run) Previewing() bool { return r.start.Preview }

// isEffect reports whether p is a call to an irreversible tool.
func (p *Pending) isEffect() bool {
	return !p.isBuiltin() && p.tool.Execute != nil && p.tool.Class.Irreversible()
}

// holds reports whether p is an effect that a preview keeps from being made.
func (r *Run) holds(p *Pending) bool { return r.start.Preview && p.isEffect() }

// passesOver reports whether a preview must not make p, whether or not it is an effect: nobody
// has given the approval that it needs, or its work would outlast the preview.
func (r *Run) passesOver(p *Pending) bool {
	return r.start.Preview && (p.approval != "" || p.tool.Outlasts)
}

// serveStandIn is the body of a call that is not to be made. It reports whether p was one.
func (r *Run) serveStandIn(p *Pending) bool {
	if p.StandIn == nil && r.holds(p) {
		p.StandIn = &StandIn{Source: MadeUp}
		if p.tool.MakeUp != nil {
			result, err := p.tool.MakeUp(p.args)
			if err != nil {
				r.fail(p, &Failure{Code: FailureCode(err), Message: err.Error()}, Usage{})
				return true
			}
			p.StandIn.Result = result
		}
	}
	if p.StandIn == nil && r.start.Preview && p.builtin.ask != "" {
		p.StandIn = &StandIn{Result: "(a made-up answer)", Source: MadeUp}
	}
	if p.StandIn == nil && r.passesOver(p) {
		p.StandIn = &StandIn{Source: MadeUp}
	}
	if p.StandIn == nil {
		return false
	}
	// The intent and the receipt are committed together, so nothing is ever in doubt.
	intent := Record{Class: Read, StandIn: p.StandIn.Source, Reason: p.approval, Caveat: p.caveat, Held: r.holds(p) && !p.isReused()}
	intent.Guessed = intent.Held && p.Guessed
	switch {
	case !r.reserve(p, &intent):
	case p.StandIn.failure != nil:
		r.fail(p, p.StandIn.failure, Usage{})
	default:
		r.succeed(p, Reply{Value: p.StandIn.Result})
	}
	return true
}

// forPreview returns the rules that bind a preview from above, and a function that closes them.
//
// Nothing that it does may count towards their limits, yet it must be judged as if its effects had
// happened. So it has copies, which hear of what has really been begun, and then of its own calls.
func (o ruleChain) forPreview(e *Engine, preview string) (chain ruleChain, closeAll func(), err error) {
	var copies []RuleCopy
	for _, rule := range o.rules {
		toolbox := Toolbox{Rule: rule.judge}
		if rule.copy != nil {
			own := rule.copy()
			copies = append(copies, own)
			toolbox = Toolbox{Rule: own.Rule, Observe: exceptReused(own.Observe)}
			err = errors.Join(err, e.observePast(rule.run, false, own.Observe), e.observePast(preview, true, toolbox.Observe))
		}
		toolbox.Rule = exceptLocal(toolbox.Rule)
		chain = chain.with(rule.run, toolbox)
	}
	closeAll = func() {
		for _, own := range copies {
			own.Close()
		}
	}
	return chain, closeAll, err
}

// exceptReused keeps from an observer the calls that it has heard of as the real run's.
func exceptReused(observe func(CallEvent)) func(CallEvent) {
	return func(d CallEvent) {
		if !d.reused {
			observe(d)
		}
	}
}

// exceptLocal keeps a rule from judging a preview's files, which are in a copy.
func exceptLocal(rule Rule) Rule {
	return func(ctx context.Context, d CallEvent) (Ruling, error) {
		if d.Local {
			return Ruling{}, nil
		}
		return rule(ctx, d)
	}
}

// readPreview returns what a preview that has ended would have done.
func (e *Engine) readPreview(id string, end Outcome) (*List, error) {
	list := &List{Preview: id, Effects: []Effect{}}
	stoodIn := map[string]int{}
	withheld := map[[2]string]Effect{}
	err := e.Walk(id, func(run string, r Record) {
		call := [2]string{run, r.Call}
		switch {
		case r.Kind == KindIntent && r.Held:
			effect := Effect{Tool: r.Tool, Args: r.Payload, Note: r.Reason, Caveat: r.Caveat, Item: r.Item}
			if r.Guessed {
				list.Guessed = append(list.Guessed, effect)
			} else {
				list.Effects = append(list.Effects, effect)
			}
			stoodIn["the results of "+r.Tool]++
		case r.Kind == KindIntent && r.Tool == ToolPerson:
			stoodIn["what a person will answer"]++
		case r.Kind == KindIntent && r.StandIn != "" && r.StandIn != Reused:
			stoodIn["what comes of "+describePassedOver(r)]++
		case r.Kind == KindWithheld:
			withheld[call] = Effect{Tool: r.Tool, Args: r.Payload}
		case r.Kind == KindReceipt:
			effect, isEffect := withheld[call]
			delete(withheld, call)
			if r.Error != "" && (isEffect || strings.HasPrefix(r.Error, RuleDenial)) {
				list.Denied = append(list.Denied, Effect{Tool: r.Tool, Args: effect.Args, Note: r.Error})
			}
		}
	})
	for _, what := range slices.Sorted(maps.Keys(stoodIn)) {
		list.Unknown = append(list.Unknown, fmt.Sprintf("%s (%d)", what, stoodIn[what]))
	}
	if end.State != Succeeded {
		list.Unknown = append(list.Unknown, fmt.Sprintf("what would have followed, since the preview ended as %s: %s", end, end.Detail))
	}
	return list, err
}

// describePassedOver names, by its intent, a call that a preview did not make.
func describePassedOver(intent Record) string {
	switch {
	case intent.Tool == ToolNote: // the flow made no call, and names it for what it left out
		what, _, _ := strings.Cut(intent.Call, "/")
		return what
	case intent.Reason != "":
		return intent.Tool + ", since " + intent.Reason
	}
	return intent.Tool
}

// argsOrEmpty is args, or an empty object if there are none.
func argsOrEmpty(args json.RawMessage) json.RawMessage {
	if len(args) == 0 {
		return json.RawMessage("{}")
	}
	return args
}
