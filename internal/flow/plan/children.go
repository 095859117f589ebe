package plan

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"github.com/tidwall/sjson"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/agent"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// A childError is a child run that did not succeed, which is for the plan to handle.
type childError struct {
	run     string
	cause   engine.Cause
	message string
}

func (e childError) Error() string { return e.message }

// child drives a child run, and replies with what result makes of it if it succeeds.
func (p *plan) child(q request, name string, start engine.Start, result func(engine.Ended) any) {
	call := engine.Child(name, start)
	call.Item = p.childItem(q)
	canGoOn := q.Op == "plan" || q.Op == "bootstrap" // an agent would not do the same again
	if canGoOn {
		call.Key = childIdentity(q)
		call.Retries = p.repeats.takeOpen(name, call.Key+call.Item, call.Key)
	}
	begin := func(then func(*engine.Pending)) { p.call(call, then) }
	if len(p.Catalog.Only(start.Grant).Irreversible()) > 0 {
		begin = func(then func(*engine.Pending)) { p.callUnlessRepeat(call, then) }
	}
	reply := func(call *engine.Pending) {
		var ended engine.Ended
		if err := call.Result(&ended); err != nil {
			p.reply(q, nil, err)
		} else if ended.State != engine.Succeeded {
			message := fmt.Sprintf("run %s is %s (%s): %s", ended.ID, ended.State, ended.Cause, text.Head(ended.Detail, 2000))
			retries := call.Key
			if string(ended.Output) == struckOutput && ended.Cause == engine.Denied {
				ended.Cause = engine.CodeStruck
				retries += call.Item // another item with the same arguments has entries of its own
			}
			if canGoOn && ended.MustGoOn() {
				p.repeats.addOpen(retries, call.Name)
			}
			p.reply(q, nil, childError{ended.ID, ended.Cause, message})
		} else {
			p.reply(q, result(ended), nil)
		}
	}
	if program.ChangesFiles(start.Grant) {
		p.write(reply, begin)
	} else {
		begin(reply)
	}
}

// childIdentity is the same for requests that differ only in the child's allowance, which a repair may raise.
func childIdentity(q request) string {
	args, _ := sjson.DeleteBytes(slices.Clone(q.Args), "budget") // they have been read as JSON
	return q.Op + "/" + digest(args)
}

// prepareSuffix ends the name of the call that readies a child.
const prepareSuffix = "/prepare"

// prepare makes the call that readies a child, and then has begin start it under the name given.
func prepare[T any](p *plan, q request, tool string, args any, begin func(name string, prepared T) error) {
	name := p.names.next(q.Op, q.Args)
	p.call(engine.Call{Name: name + prepareSuffix, Tool: tool, Args: args, Free: true}, func(call *engine.Pending) {
		var prepared T
		if err := call.Result(&prepared); err != nil {
			p.replyWithoutCall(q, nil, err) // for the step that the child would have cost
		} else if err := begin(name, prepared); err != nil {
			p.reply(q, nil, err)
		}
	})
}

// allowance reads a child's budget, which has a limit on steps even if the plan gives none.
func allowance(limits json.RawMessage, steps int64) (engine.Budget, error) {
	budget, err := spec.Allowance(limits)
	if _, ok := budget[engine.Steps]; !ok {
		budget[engine.Steps] = engine.Limit{Max: steps, Default: true}
	}
	return budget, err
}

type agentArgs struct {
	Task, Model    string
	Uses           []string
	Schema, Budget json.RawMessage
}

const agentSteps = 1000

func (p *plan) agent(q request, args agentArgs) error {
	grant, err := p.World.Grant(args.Uses, p.held())
	if err != nil {
		return err
	}
	budget, err := allowance(args.Budget, agentSteps)
	if err != nil {
		return err
	}
	if p.DryRun {
		return p.simulate(q, p.madeUpWords(q, args.Schema))
	}
	in := agent.Input{Task: args.Task, World: p.World, Leads: true, Plans: slices.Contains(args.Uses, program.UsePlan)}
	if in.Models, err = p.models(args.Model); err != nil {
		return err
	}
	if len(args.Schema) > 0 {
		in.Task += "\n\nWhen you are done: " + asJSON(args.Schema)
	}
	start, err := in.Start(grant, budget)
	if err == nil {
		p.child(q, p.names.next(q.Op, q.Args), start, func(ended engine.Ended) any {
			var out agent.Output
			_ = json.Unmarshal(ended.Output, &out) // it is the agent's flow that wrote it
			return &out.Words
		})
	}
	return err
}

type planArgs struct {
	Path, Source  string
	Uses          []string
	Input, Budget json.RawMessage
}

func (p *plan) plan(q request, args planArgs) error {
	var twinArgs planArgs
	_ = json.Unmarshal(p.twin.otherArgs(q), &twinArgs) // there are none unless they differ
	budget, err := allowance(args.Budget, program.Steps)
	draft := program.Draft{Path: path.Join(path.Dir(p.Source.Entry), args.Path), Source: args.Source, Input: args.Input, Held: p.held()}
	if args.Uses != nil && err == nil {
		draft.Held, err = p.World.Grant(args.Uses, draft.Held)
	}
	if err != nil {
		return err
	}
	prepare(p, q, program.ToolCheck, draft, func(name string, checked program.Checked) error {
		child := program.Program{World: p.World, Source: checked.Source, Input: args.Input, TwinInput: twinArgs.Input}
		if args.Source == "" {
			child.Root = p.Root
		}
		start, err := child.Start(checked.Grant, budget)
		if err == nil {
			p.child(q, name, start, func(ended engine.Ended) any { return ended.Output })
		}
		return err
	})
	return nil
}

type bootstrapArgs struct {
	Task   string
	Uses   []string
	Budget json.RawMessage
}

func (p *plan) bootstrap(q request, args bootstrapArgs) error {
	if err := p.needs(q, program.ToolSurvey); err != nil {
		return err
	}
	budget, err := allowance(args.Budget, program.Steps)
	if err != nil {
		return err
	}
	grant := p.held()
	if args.Uses != nil {
		grant, err = p.World.Grant(append(args.Uses, program.UseBootstrap), grant)
		if err != nil {
			return err
		}
	}
	if p.DryRun {
		return p.simulate(q, nil)
	}
	if p.run.Previewing() { // it will have a preview and a list of its own
		return p.passOver(q, p.names.next(q.Op, q.Args), nil)
	}
	start, err := program.Task{Text: args.Task, World: p.World, Budget: budget}.Start(grant)
	if err == nil {
		p.child(q, p.names.next(q.Op, q.Args), start, func(ended engine.Ended) any { return ended.Output })
	}
	return err
}

type loopResult struct {
	Run   string `json:"run"`
	Laps  int64  `json:"laps"`
	Words string `json:"words"`
	// Commit is what it landed as, if it went through a queue and changed anything.
	Commit string `json:"commit,omitempty"`
}

// A Prepared is a child's start as a call's result, since its input has no place in its own JSON.
type Prepared struct {
	Start engine.Start    `json:"start"`
	Input json.RawMessage `json:"input"`
}

func (p *plan) loop(q request) error {
	if err := p.needs(q, toolLoop); err != nil {
		return err
	}
	if p.DryRun {
		return p.simulate(q, loopResult{Run: "made-up", Laps: 1})
	}
	if p.Ahead || p.NoCommands {
		return p.passOver(q, p.names.next(q.Op, q.Args), loopResult{Run: "made-up", Laps: 1})
	}
	prepare(p, q, toolLoop, q.Args, func(name string, prepared Prepared) error {
		prepared.Start.Input = prepared.Input
		if p.queue != nil {
			return p.enqueue(q, name, prepared.Start)
		}
		p.child(q, name, prepared.Start, func(ended engine.Ended) any {
			result := loopResult{Run: ended.ID, Laps: ended.Used[engine.Laps]}
			_ = json.Unmarshal(ended.Output, &result.Words) // a silent agent leaves none
			return result
		})
		return nil
	})
	return nil
}
